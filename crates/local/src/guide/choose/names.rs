//! A name that the user has given, and that no search has been made for.
//!
//! A small model searches the wrong list, or by a value of its own, and then answers from any record.

use super::Chooser;
use crate::guide::grounding::has_word;
use crate::guide::highlights;
use crate::guide::notation::Action;
use crate::guide::records::{self, Record};
use crate::guide::scratchpad::CALL;
use crate::guide::suppliers::search;
use crate::guide::titles::{FULL_NAME, NAME};
use crate::guide::{orders, picks, referents, suppliers};
use serde_json::Map;
use yoke_transcript::{Result, ToolSpec};

/// How many tools are tried with one name.
const MAX_SEARCHES: usize = 2;

impl Chooser<'_> {
    /// A search for a name that no result has, with the likeliest tool that has not had it.
    pub(super) fn search_for_name(&mut self) -> Result<Vec<Action>> {
        let (question, facts) = (self.situation.question(), self.situation.facts());
        let Some(name) = self.unseen_name(&question) else { return Ok(Vec::new()) };
        let searches = facts.iter().filter(|fact| fact.action.to_string().contains(name));
        let searches = Vec::from_iter(searches);
        if facts.is_empty()
            || self.situation.has_changed()
            || !self.may_explore()
            || searches.len() >= MAX_SEARCHES
            || searches.iter().any(|fact| !fact.is_fruitless())
            || facts.iter().any(|fact| fact.action.gives_exact_text())
        {
            return Ok(Vec::new());
        }
        let tools = self.ranked(&self.draft.and(CALL))?.into_iter().map(|(_, tool)| tool);
        let mut untried = tools.filter(|tool| {
            self.situation.is_harmless(tool)
                && searches.iter().all(|fact| fact.action.name != tool.name)
        });
        Ok(Vec::from_iter(untried.find_map(|tool| search(tool, name))))
    }

    /// A list that may tell whose id a result has under the user's own word, as `managerId` is for
    /// "the manager". The model searches for that word instead.
    pub(super) fn look_for_role(&mut self) -> Result<Vec<Action>> {
        let is_unresolved = |(_, id): &(String, String)| {
            !records::lists_with(self.situation, id).iter().flatten().any(|record| record.is_of(id))
        };
        if !self.may_explore() || !highlights::roles(self.situation).iter().any(is_unresolved) {
            return Ok(Vec::new());
        }
        let mut tools = self.ranked(&self.draft.and(CALL))?.into_iter().map(|(_, tool)| tool);
        let list = tools.find(|tool| suppliers::is_list_of_people(self.situation, tool));
        Ok(Vec::from_iter(
            list.map(|list| Action { name: list.name.clone(), arguments: Map::new() }),
        ))
    }

    /// The search that gives an id by which a first look could be narrowed to the person in the request.
    pub(super) fn search_before(&self, tool: &ToolSpec, look: &Action) -> Option<Action> {
        let question = self.situation.question();
        let name = self.unseen_name(&question).filter(|name| !look.to_string().contains(name))?;
        let mut unused = tool.parameters().filter(|(name, _)| !look.arguments.contains_key(*name));
        let searches = suppliers::untried_looks(self.situation);
        unused.find_map(|(parameter, _)| {
            let kind = suppliers::nouns(parameter);
            let is_for_it = |other: &&&ToolSpec| {
                other.name != tool.name && !kind.is_disjoint(&suppliers::nouns(&other.name))
            };
            searches.iter().filter(is_for_it).find_map(|other| search(other, name))
        })
    }

    /// The tool held to the records with a name from the request, if its first look is at another.
    /// Failing a name, any word that only one record has will do.
    pub(super) fn held_to_named(&self, tool: &ToolSpec, look: &Action) -> Option<ToolSpec> {
        if self.situation.has_called(&tool.name) {
            return None;
        }
        let question = self.situation.question();
        let (parameter, item) = picks::item(self.situation, look)?;
        let records = records::peers_of(self.situation, &item);
        let own = records.iter().find(|record| record.has(&item))?;
        let names = Vec::from_iter(NAME.captures_iter(&question).map(|name| name[1].to_string()));
        let has_name = |record: &Record| names.iter().any(|name| has_word(&record.text(), name));
        // What follows "except" in a sentence may go on past an "and".
        let plain = question.split(['.', '?', '!']).flat_map(|sentence| {
            orders::clauses(sentence).take_while(|clause| !referents::is_roundabout(clause))
        });
        let described = if records.iter().any(has_name) {
            Vec::new()
        } else {
            referents::named_in(&records, &Vec::from_iter(plain).join(". "))
        };
        let is_named = |record: &Record| has_name(record) || described.contains(&record);
        if is_named(own) || !tool.requires(parameter) {
            return None;
        }
        let named = records.iter().filter(|record| is_named(record));
        let items = named.filter_map(|record| own.counterpart_in(record, &item));
        suppliers::held_to(tool, parameter, items.collect())
    }

    fn unseen_name<'q>(&self, question: &'q str) -> Option<&'q str> {
        let found = self.situation.found();
        names(question).find(|name| !name.split(' ').any(|word| has_word(&found, word)))
    }
}

/// The names of two words. A longer one may start with the verb of its sentence.
fn names(text: &str) -> impl Iterator<Item = &str> {
    FULL_NAME.find_iter(text).filter_map(|found| {
        let is_at_start = found.start() == 0 || text[..found.start()].ends_with(". ");
        let (_, rest) = found.as_str().split_once(' ')?;
        if is_at_start { rest.contains(' ').then_some(rest) } else { Some(found.as_str()) }
    })
}

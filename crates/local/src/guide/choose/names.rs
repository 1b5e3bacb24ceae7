//! A name that the user has given, and that no search has been made for.
//!
//! A small model searches the wrong list, or by a value of its own, and then answers from any record.

use super::Chooser;
use crate::guide::grounding::{has_word, spelt_out};
use crate::guide::leads;
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::scratchpad::CALL;
use crate::guide::titles::FULL_NAME;
use serde_json::Map;
use yoke_transcript::{Result, ToolSpec};

/// How many tools are tried with one name.
const MAX_SEARCHES: usize = 2;

static SEARCH_BOX: Pattern = pattern!(r"\A(q|query|search|term|keywords?|(\w+ )?name)\z");

impl Chooser<'_> {
    /// A search for a name that no result has, with the likeliest tool that has not had it.
    pub(super) fn search_for_name(&mut self) -> Result<Vec<Action>> {
        let (question, found) = (self.situation.question(), self.situation.found());
        let facts = self.situation.facts();
        let Some(name) =
            names(&question).find(|name| !name.split(' ').any(|word| has_word(&found, word)))
        else {
            return Ok(Vec::new());
        };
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
}

/// The names of two words. A longer one may start with the verb of its sentence.
fn names(text: &str) -> impl Iterator<Item = &str> {
    FULL_NAME.find_iter(text).filter_map(|found| {
        let is_at_start = found.start() == 0 || text[..found.start()].ends_with(". ");
        let (_, rest) = found.as_str().split_once(' ')?;
        if is_at_start { rest.contains(' ').then_some(rest) } else { Some(found.as_str()) }
    })
}

/// A call with the name, of a tool that takes one and needs nothing else.
fn search(tool: &ToolSpec, name: &str) -> Option<Action> {
    let is_for_names = |(parameter, schema): &(&String, &serde_json::Value)| {
        SEARCH_BOX.is_match(&spelt_out(parameter))
            && schema["type"] == "string"
            && schema["enum"].is_null()
    };
    let (parameter, _) = tool.parameters().find(is_for_names)?;
    let arguments = Map::from_iter([(parameter.clone(), name.into())]);
    let needs_no_more = leads::required(tool).all(|required| required == parameter);
    needs_no_more.then(|| Action { name: tool.name.clone(), arguments })
}

//! Values that are real, and belong to something other than what their parameter takes.

use super::{Vetter, leftovers};
use crate::guide::grounding::{
    content_words, has_word, is_identifier, is_same_form, looks_like_reference, runs, spelt_out,
    takes_id,
};
use crate::guide::notation::Action;
use crate::guide::situation::{Fact, facts_in};
use crate::guide::{leads, owners, picks, records, suppliers};
use serde_json::Value;
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

impl Vetter<'_> {
    /// A real id that cannot be the one for this change: another errand's or another person's, or the
    /// very one that is to be replaced.
    pub(super) fn misplaced_id<'a>(&self, tool: &ToolSpec, action: &'a Action) -> Option<&'a str> {
        if self.situation.is_harmless(tool) {
            return None;
        }
        let is_misplaced = |(name, value): &(&String, &Value)| {
            let id = records::as_text(value);
            (takes_id(tool, name) || looks_like_reference(&id))
                && (owners::is_anothers(self.situation, action, &id)
                    || self.is_taken_blindly(name, &id)
                    || (self.can_be_looked_up(tool, name)
                        && (leftovers::is_about_another(self.situation, &tool.name, &id)
                            || owners::is_in_another_role(self.situation, name, &id)
                            || self.would_stay(action, name))))
        };
        action.arguments.iter().find(is_misplaced).map(|(name, _)| &name[..])
    }

    /// Whether an id is one of several that other things' records refer to, and the list that says what
    /// they stand for is unread.
    pub(super) fn is_taken_blindly(&self, name: &str, id: &str) -> bool {
        picks::is_only_referred_to(self.situation, id)
            && picks::has_rival(self.situation, id)
            && !self.said.has_identifier(id)
            && suppliers::list_of(self.situation, name).is_some()
    }

    /// An id that is only the user's figure for another parameter.
    pub(super) fn borrowed_id<'a>(&self, tool: &ToolSpec, action: &'a Action) -> Option<&'a str> {
        let is_borrowed = |(name, value): &(&String, &Value)| {
            let text = records::as_text(value);
            takes_id(tool, name)
                && action
                    .arguments
                    .iter()
                    .any(|(other, same)| !takes_id(tool, other) && same == *value)
                && value.is_number()
                && self.situation.said().matches(&text).count() == 1
                && records::all_fields(self.situation).iter().all(|(_, found)| *found != text)
        };
        action.arguments.iter().find(is_borrowed).map(|(name, _)| &name[..])
    }

    /// Whether an id joins its prefix to the number of another id, as "T339" does beside "B-339".
    pub(super) fn has_borrowed_number(&self, id: &str) -> bool {
        let [prefix, number] = &runs(id)[..] else { return false };
        let found = self.situation.found();
        let words = found.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').map(runs);
        let holders = Vec::from_iter(words.filter(|parts| parts.last() == Some(number)));
        !self.said.has_identifier(id)
            && !holders.is_empty()
            && holders.iter().all(|parts| parts.len() > 1 && !parts.contains(prefix))
    }

    /// Whether results give this value for something else, as a car's plate where its ticket is wanted.
    pub(super) fn is_of_another_kind(&self, tool: &ToolSpec, name: &str, value: &str) -> bool {
        let own = records::values_named(self.situation, name);
        if !own.is_empty() {
            let is_unlike = |id: &String| looks_like_reference(id) && !is_same_form(id, value);
            return own.iter().all(is_unlike)
                && !records::values_beside(self.situation, name, value).is_empty();
        }
        let fields = records::all_fields(self.situation);
        let labels = Vec::from_iter(fields.iter().filter(|(_, found)| found == value));
        let is_for_another = |(label, _): &&(String, String)| {
            let noun = suppliers::nouns(label);
            let mut parameters = self.situation.request.tools.iter().flat_map(ToolSpec::parameters);
            !noun.is_empty()
                && !suppliers::can_fill_role(label, name)
                && noun.is_disjoint(&suppliers::nouns(name))
                && parameters.any(|(other, _)| records::is_same_name(other, label))
        };
        let is_found_id = is_identifier(name, "") && !self.said.has_identifier(value);
        (looks_like_reference(value) || is_found_id)
            && !labels.is_empty()
            && labels.iter().all(is_for_another)
            && self.can_be_looked_up(tool, name)
    }

    /// Whether the user has given this figure only for another kind of id, as "card 4421" is no loan's.
    pub(super) fn is_said_of_another(&self, name: &str, id: &str) -> bool {
        let kind = suppliers::nouns(name);
        if !is_identifier(name, "") || kind.is_empty() {
            return false;
        }
        let parameters = self.situation.request.tools.iter().flat_map(ToolSpec::parameters);
        let ids = parameters.filter(|(other, _)| is_identifier(other, ""));
        let kinds: HashSet<String> = ids.flat_map(|(other, _)| suppliers::nouns(other)).collect();
        let other_kinds = &kinds - &kind;
        let words = runs(&self.situation.said());
        let mut before = words.windows(2).filter(|pair| pair[1] == id).peekable();
        before.peek().is_some()
            && before.all(|pair| !content_words(&pair[0]).is_disjoint(&other_kinds))
            && !has_word(&self.situation.found(), id)
            && suppliers::is_listed_by_any(self.situation, name)
    }

    /// Whether a bare `id`, whose kind only its tool tells, is from a list of other things, while a
    /// list of the right ones is unread.
    pub(super) fn is_from_another_list(&self, tool: &ToolSpec, name: &str, id: &str) -> bool {
        let tool_name = spelt_out(&tool.name);
        let object = suppliers::nouns(tool_name.rsplit(' ').next().unwrap_or_default());
        let kind = &suppliers::kind_of(tool, name) | &object;
        let is_about_others = |fact: &Fact| {
            let topic =
                self.situation.tool(&fact.action.name).map(leads::topic).unwrap_or_default();
            fact.is_harmless
                && kind.is_disjoint(&topic)
                && kind.is_disjoint(&content_words(&fact.result))
        };
        let finds = facts_in(&self.situation.entries).filter(|fact| !fact.failed);
        let mut sources = finds.filter(|fact| has_word(&fact.result, id)).peekable();
        let lists_them = |look: &&ToolSpec| {
            !object.is_disjoint(&suppliers::nouns(&look.name)) && !look.requires(name)
        };
        name == "id"
            && !self.said.has_identifier(id)
            && sources.peek().is_some()
            && sources.all(is_about_others)
            && suppliers::untried_looks(self.situation).iter().any(lists_them)
    }

    /// Whether an id heads only results about other things, as a customer's does where an order's is
    /// wanted, and a look for the right kind is yet to be tried.
    pub(super) fn is_from_another_search(&self, name: &str, id: &str) -> bool {
        let noun = suppliers::nouns(name);
        let facts = facts_in(&self.situation.entries).filter(|fact| has_word(&fact.result, id));
        let sources = Vec::from_iter(facts);
        let is_about_others = |fact: &&Fact| {
            noun.is_disjoint(&suppliers::nouns(&format!("{} {}", fact.action.name, fact.result)))
                && fact.result.lines().any(|line| line.starts_with(id))
        };
        let takes_it = |look: &&ToolSpec| {
            let is_for_source = |(parameter, _): (&String, &Value)| {
                let own = suppliers::nouns(parameter);
                is_identifier(parameter, "")
                    && sources
                        .iter()
                        .any(|fact| !own.is_disjoint(&suppliers::nouns(&fact.action.name)))
            };
            !noun.is_disjoint(&suppliers::nouns(&look.name)) && look.parameters().any(is_for_source)
        };
        is_identifier(name, "")
            && !self.said.has_identifier(id)
            && sources.iter().all(is_about_others)
            && suppliers::untried_looks(self.situation).iter().any(takes_it)
    }
}

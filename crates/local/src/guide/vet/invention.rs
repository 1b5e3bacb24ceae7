//! Values that code alone can tell to be made up.

use super::{Vetter, leftovers};
use crate::guide::grounding::{
    Known, has_word, is_composed, is_identifier, looks_like_reference, runs, spelt_out, takes_code,
    takes_id,
};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::situation::{Fact, facts_in};
use crate::guide::{leads, paraphrases, records, suppliers};
use serde_json::Value;
use yoke_transcript::ToolSpec;

/// The end of a telephone number, which stays the same under any prefix.
const LOCAL_DIGITS: usize = 7;
/// How a model writes a folder that it does not know.
const PLACEHOLDER_PATH: &str = "/path/to/";

impl Vetter<'_> {
    /// A parameter whose value can only have been made up.
    pub(super) fn invented(&self, tool: &ToolSpec, action: &Action) -> Option<String> {
        let id = action.arguments.iter().find(|(name, value)| self.is_invented(tool, name, value));
        let name = id.map(|(name, _)| &name[..]).or_else(|| self.baseless_number(tool, action));
        let name = name.or_else(|| self.borrowed_id(tool, action));
        let name = name.or_else(|| leftovers::from_earlier_clause(self.situation, action));
        let name = name.or_else(|| leftovers::from_earlier_errand(self.situation, action));
        let name = name.or_else(|| self.misplaced_id(tool, action));
        name.filter(|_| self.guidance.grounding).map(String::from)
    }

    /// A number in a first look, before any figure has come up. Another look may yet supply it.
    fn baseless_number<'t>(&self, tool: &'t ToolSpec, action: &Action) -> Option<&'t str> {
        let has_other_look =
            self.situation.is_harmless(tool) && self.situation.request.harmless_tools.len() > 1;
        if !has_other_look || !self.situation.facts().is_empty() || self.known.has_numbers() {
            return None;
        }
        // 0 and 1 are where a list starts.
        let is_baseless =
            |name: &&str| action.arguments[*name].as_f64().is_some_and(|number| number.abs() > 1.0);
        self.known.shares(tool, &action.arguments).map(|(name, _)| name).find(is_baseless)
    }

    pub(super) fn is_invented(&self, tool: &ToolSpec, name: &str, value: &Value) -> bool {
        let is_look = self.situation.is_harmless(tool);
        let is_choice = tool.input_schema["properties"][name]["enum"].is_array();
        if is_choice
            && (is_look || paraphrases::is_implied(&self.situation.said(), tool, name, value))
        {
            return false;
        }
        let text = match value {
            Value::Array(items) => {
                return items.iter().any(|item| self.is_invented(tool, name, item));
            }
            Value::String(text) => text.clone(),
            Value::Number(number) if is_identifier(name, "") => number.to_string(),
            Value::Number(number) if self.numbers_a_thing(tool, name) => {
                return !self.has_bare_id(&number.to_string());
            }
            _ => return false,
        };
        let is_placeholder = |text: &str| text.contains(PLACEHOLDER_PATH);
        if (!is_look && self.is_refused(name, value, &text))
            || (!is_composed(name)
                && is_placeholder(&text)
                && !is_placeholder(&self.situation.said()))
        {
            return true;
        }
        // A `code` may be a program's text, or a booking's.
        let is_free =
            (!is_composed(name) || (name == "code" && looks_like_reference(&text))) && !is_choice;
        if is_free
            && (self.is_of_another_kind(tool, name, &text)
                || self.is_said_of_another(name, &text)
                || self.is_from_another_search(name, &text)
                || self.is_from_another_list(tool, name, &text)
                || self.is_unlisted_name(tool, name, &text))
        {
            return true;
        }
        if is_free && !is_look && self.is_made_up_for_change(tool, name, &text) {
            return true;
        }
        // A code may be common knowledge, as a country's is, unless a tool lists them.
        let is_listed = suppliers::is_listed(self.situation, name);
        let has_looks = !self.situation.request.harmless_tools.is_empty();
        let is_reference = is_free
            && looks_like_reference(&text)
            && has_looks
            && (!is_look || self.can_be_looked_up(tool, name));
        let is_listed_key = is_listed && (takes_code(tool, name) || takes_id(tool, name));
        if !(is_identifier(name, &text) || is_listed_key || is_reference) {
            return false;
        } else if text.len() < 3 && text.chars().all(char::is_numeric) {
            return !self.has_bare_id(&text);
        } else if is_reference && self.has_borrowed_number(&text) {
            return true;
        }
        // The user's word for a thing is seldom its id, so a look comes first if there can be one.
        let is_word = !text.contains(|c: char| c.is_ascii_digit() || c == '@')
            && !self.is_lettered_id(tool, name, &text);
        if is_word {
            let mut ids = records::values_named(self.situation, name);
            // A service that numbers its other things is unlikely to take a word for this one.
            if ids.is_empty()
                && !is_look
                && is_identifier(name, "")
                && !self.found.has_identifier(&text)
            {
                let fields = records::all_fields(self.situation).into_iter();
                let others = fields.filter(|(label, _)| is_identifier(label, ""));
                ids.extend(others.map(|(_, id)| id));
            }
            if !ids.is_empty() && ids.iter().all(|id| id.contains(char::is_numeric)) {
                return true;
            }
        }
        let has_found_nothing = self.situation.facts().iter().all(|fact| fact.is_fruitless());
        let can_look = is_listed
            || (has_looks && self.situation.facts().is_empty())
            || ((has_found_nothing || !is_look) && self.can_be_looked_up(tool, name));
        !(if is_word && can_look { &self.found } else { &self.known }).has_identifier(&text)
    }

    /// Whether a value with no digits is an id all the same: the user calls it one, a result has it under
    /// this name, or it is written as codes are. Capitals may be a firm's name, so they do only for a look.
    fn is_lettered_id(&self, tool: &ToolSpec, name: &str, value: &str) -> bool {
        static CALLED_ID: Pattern =
            pattern!(r#"\b(?:ids?|identifier)(?:(?: is|:| =)? +['"“‘`]?| of ['"“‘`])([\w-]+)"#);
        static CAPITALS: Pattern = pattern!(r"(?-i)\A[A-Z]{5,}\z");
        let (said, found) = (self.situation.said(), self.situation.found());
        let is_shouted = !self.situation.question().contains(char::is_lowercase);
        let is_code = CAPITALS.is_match(value) && self.situation.is_harmless(tool) && !is_shouted;
        (is_code && (said.contains(value) || found.contains(value)))
            || (value.contains('_') && said.contains(value))
            || CALLED_ID.captures_iter(&said).any(|id| id[1] == *value)
            || (is_identifier(name, "")
                && records::values_named(self.situation, name).iter().any(|id| id == value))
    }

    /// Whether a number says which thing is meant, as `ticket` does for `void_ticket` beside `list_tickets`.
    pub(super) fn numbers_a_thing(&self, tool: &ToolSpec, name: &str) -> bool {
        let noun = suppliers::nouns(name);
        let lists_them = |look: &ToolSpec| {
            self.situation.is_harmless(look)
                && suppliers::nouns(&look.name) == &noun | &suppliers::nouns("list")
        };
        let is_its_subject = tool.input_schema["properties"][name]["type"] == "integer"
            && noun.is_subset(&suppliers::nouns(&tool.name))
            && self.situation.request.tools.iter().any(lists_them);
        let is_for_same_things = |look: &ToolSpec| {
            self.situation.is_harmless(look)
                && has_word(&spelt_out(&look.name), "list")
                && !suppliers::nouns(&look.name).is_disjoint(&suppliers::nouns(&tool.name))
        };
        let is_bare =
            name == "number" && self.situation.request.tools.iter().any(is_for_same_things);
        takes_id(tool, name) || is_its_subject || is_bare
    }

    /// Whether a look has failed over this very value, and the user has not given it.
    fn is_refused(&self, name: &str, value: &Value, text: &str) -> bool {
        static UNKNOWN: Pattern = pattern!(r"not found|no such|unknown|does not exist|there is no");
        let has_refused_it = |fact: &&Fact| {
            fact.is_harmless
                && fact.failed
                && fact.action.arguments.get(name) == Some(value)
                && fact.result.contains(text)
                && (!self.known.has_identifier(text) || UNKNOWN.is_match(&fact.result))
        };
        // An id may be real, and be another kind of thing's.
        let given = if is_identifier(name, "") { &self.said } else { &self.known };
        !given.has_identifier(text) && self.situation.facts().iter().any(has_refused_it)
    }

    /// A telephone number that nobody has given, or a name where the parameter's note asks for an id.
    fn is_made_up_for_change(&self, tool: &ToolSpec, name: &str, text: &str) -> bool {
        static TELEPHONE: Pattern = pattern!(r"phone|mobile|\btel\b|fax");
        let digits: String = text.chars().filter(char::is_ascii_digit).collect();
        if TELEPHONE.is_match(name) && digits.len() >= LOCAL_DIGITS {
            return !self.known.has_identifier(&digits[digits.len() - LOCAL_DIGITS..]);
        }
        let is_name = digits.is_empty() && !self.is_lettered_id(tool, name, text);
        let is_phrase = text.trim().contains(' ')
            && !self.found.has_identifier(text)
            && !has_word(&self.situation.said(), "id");
        (takes_id(tool, name) && is_name && (is_phrase || self.can_be_looked_up(tool, name)))
            || self.is_guessed_path(tool, name, text)
    }

    /// Whether a path must lead to something that exists, and no look has shown that name in that folder.
    fn is_guessed_path(&self, tool: &ToolSpec, name: &str, path: &str) -> bool {
        static ON_EXISTING: Pattern =
            pattern!(r"\b(archive|copy|delete|move|remove|rename|revoke|share|trash)\b");
        let Some((folder, file)) = path.trim_end_matches('/').rsplit_once('/') else {
            return false;
        };
        let has_shown_it = |fact: &Fact| {
            let about = Known::of(&format!("{} {}", fact.action, fact.result));
            !fact.failed
                && Known::of(&fact.result).has_identifier(file)
                && (runs(folder).is_empty() || about.has_identifier(folder))
        };
        ON_EXISTING.is_match(&spelt_out(&tool.name))
            && leads::required(tool).next().is_some_and(|first| first == name)
            && !self.situation.request.harmless_tools.is_empty()
            && !self.said.has_identifier(path)
            && !facts_in(&self.situation.entries).any(has_shown_it)
    }

    /// Any date, count or error has some number in it, so such an id must stand alone in a good result.
    fn has_bare_id(&self, id: &str) -> bool {
        static COUNT: Pattern = pattern!(r"\b\d+ (out )?of \d+\b");
        let has_it = |fact: &Fact| has_word(&COUNT.replace_all(&fact.result, ""), id);
        let mut results = facts_in(&self.situation.entries).filter(|fact| !fact.failed);
        self.said.has_identifier(id) || results.any(has_it)
    }

    /// Whether a parameter takes the name of a thing that a look lists, and nobody has said this one.
    fn is_unlisted_name(&self, tool: &ToolSpec, name: &str, text: &str) -> bool {
        tool.requires(name)
            && !self.known.has_identifier(text)
            && suppliers::list_of(self.situation, name).is_some()
    }

    pub(super) fn can_be_looked_up(&self, tool: &ToolSpec, name: &str) -> bool {
        !suppliers::looks_for(self.situation, tool, name).is_empty()
    }
}

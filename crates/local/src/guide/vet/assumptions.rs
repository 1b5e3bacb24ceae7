//! Values with which the model fills a gap in the request: any day, or one that is there already.

use super::Vetter;
use crate::guide::grounding::{
    COPIED, Known, addresses, has_word, is_composed, looks_like_reference, spelt_out,
};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::situation::facts_in;
use crate::guide::{comparison, conditions, days, files, records};
use serde_json::Value;
use std::collections::HashSet;

static TIME: Pattern = pattern!(r"(?:\A|[T ])(\d\d?:\d\d)");
static SETTING: Pattern = pattern!(r"\b(set|update|change|assign)\b");

impl Vetter<'_> {
    /// The first parameter with any such value that code can tell.
    pub(super) fn filler<'a>(&self, action: &'a Action) -> Option<&'a str> {
        self.doubled(action)
            .or_else(|| self.present_value(action))
            .or_else(|| self.present_moment(action))
            .or_else(|| self.assumed_time(action))
            .or_else(|| self.assumed_name(action))
            .or_else(|| self.text_with_new_number(action))
    }

    /// Left without a date, the model takes today's or any other, and then vouches for it.
    pub(super) fn is_assumed_day(&self, value: &Value) -> bool {
        let Some(text) = value.as_str() else { return false };
        !days::dates_in(text).is_empty()
            && comparison::has_new_date(text, &self.situation.found())
            && !conditions::speaks_of_a_day(&self.situation.said())
    }

    /// The first parameter with a time of day, if no result has that and the user has not spoken of any.
    fn assumed_time<'a>(&self, action: &'a Action) -> Option<&'a str> {
        let (name, time) = action.arguments.iter().find_map(|(name, value)| {
            let text = value.as_str().filter(|_| !is_composed(name))?;
            Some((name, TIME.captures(text)?.get(1)?.as_str()))
        })?;
        let is_given = self.situation.found().contains(time.trim_start_matches('0'))
            || conditions::speaks_of_a_time(&self.situation.shown_talk());
        (!is_given).then_some(name)
    }

    /// Whether a day with a time is in no result as a whole, and the user has given no figure. Each of
    /// its figures is in some record, so it would pass for a copy.
    pub(super) fn is_pieced_together(&self, value: &Value) -> bool {
        value.as_str().is_some_and(|text| {
            TIME.is_match(text)
                && !days::dates_in(text).is_empty()
                && !self.said.has_numbers()
                && !self.found.has_identifier(text)
        })
    }

    /// A new name with a word that nobody has given, unless the user leaves it to the model. It makes one
    /// up from the old name, so most of it passes for a copy.
    fn assumed_name<'a>(&self, action: &'a Action) -> Option<&'a str> {
        static LEFT_OPEN: Pattern = pattern!(
            r"\b(something|anything|suggest|choose|pick|you like|think of|after|case|prefix|suffix)\b|rename\b.*\b(to|so|with)\b"
        );
        static NEW_NAME: Pattern = pattern!(r"\b(name|title|new|to)\b");
        let (name, value) =
            action.arguments.iter().rfind(|(name, _)| NEW_NAME.is_match(&spelt_out(name)))?;
        let text = value.as_str()?;
        let has_new_word = self.known.shared_words(text) < Known::of(text).shared_words(text);
        let is_assumed = has_word(&spelt_out(&action.name), "rename")
            && !LEFT_OPEN.is_match(&self.situation.question())
            && (has_new_word || !self.known.has_identifier(text));
        is_assumed.then_some(name)
    }

    /// A text with a code or a reference that nobody has given, as the model writes for one that it lacks.
    fn text_with_new_number<'a>(&self, action: &'a Action) -> Option<&'a str> {
        static REFERENCE: Pattern = pattern!(
            r"(?:#|\b(?:number|code|id|pin|ref|reference|build|ticket|invoice)(?: is|:)? )(\d{4,})\b"
        );
        let is_new = |number: &str| !self.known.has_identifier(number);
        let has_new_number = |(name, value): &(&String, &Value)| {
            let text = value.as_str().filter(|_| is_composed(name)).unwrap_or_default();
            REFERENCE.captures_iter(text).any(|found| is_new(&found[1]))
        };
        let is_free_writing = files::is_built_in_call(action) || action.gives_exact_text();
        let name = action.arguments.iter().find(has_new_number).map(|(name, _)| &name[..]);
        name.filter(|_| !is_free_writing)
    }

    /// A parameter that repeats an earlier one's address or reference, as a forwarding to itself does.
    fn doubled<'a>(&self, action: &'a Action) -> Option<&'a str> {
        /// One place may well serve for two of these.
        static PLACE: Pattern = pattern!(r"address|bill|ship|location|return|drop");
        let said = self.situation.said();
        let mut seen = HashSet::new();
        let is_doubled = |(name, value): &(&String, &'a Value)| {
            value.as_str().filter(|_| !is_composed(name)).is_some_and(|text| {
                (addresses(text).eq([text]) || looks_like_reference(text))
                    && !seen.insert(text)
                    && (text.contains('@') || !PLACE.is_match(name))
                    && said.matches(text).count() < 2
            })
        };
        action.arguments.iter().find(is_doubled).map(|(name, _)| &name[..])
    }

    /// A parameter that would be set to what its item has already, with no new value from the user.
    fn present_value<'a>(&self, action: &'a Action) -> Option<&'a str> {
        /// With one of these, the user may have said where the new value is to be found.
        static COPYING: Pattern = pattern!(r"\b(to|as|same|match|copy|use|back)\b");
        let question = self.situation.question();
        let (name, value) = action.arguments.iter().next_back()?;
        let present = self.present_state(action)?.share(value, name)?;
        let (text, item) = (value.as_str()?, records::as_text(action.arguments.values().next()?));
        let is_same_field = records::values_beside(self.situation, name, &item) == [text];
        let is_unsaid = self.said.share(value, name) == Some(0.0) && !COPYING.is_match(&question);
        let changes_nothing = is_same_field
            && !facts_in(&self.situation.entries).any(|fact| fact.has_taken_effect())
            && !conditions::selects(&question)
            && !self.said.has_identifier(text);
        let is_kept = SETTING.is_match(&spelt_out(&action.name))
            && present > COPIED
            && (is_unsaid || changes_nothing)
            && !conditions::is_conditional(&question);
        is_kept.then_some(name)
    }

    /// A parameter that would move an item to the very day and time that it has.
    fn present_moment<'a>(&self, action: &'a Action) -> Option<&'a str> {
        static MOVING: Pattern = pattern!(r"\b(move|postpone|reschedule)\b");
        let (name, value) = action.arguments.iter().next_back()?;
        let moment = value.as_str().filter(|text| !days::dates_in(text).is_empty())?;
        let stays = MOVING.is_match(&spelt_out(&action.name))
            && self.present_state(action)?.has_identifier(moment)
            && !self.said.has_numbers()
            && !conditions::speaks_of_a_day(&self.situation.question())
            && !facts_in(&self.situation.entries).any(|fact| fact.has_taken_effect());
        stays.then_some(name)
    }

    /// Whether a call would set its last parameter to the id that its item has already.
    pub(super) fn would_stay(&self, action: &Action, parameter: &str) -> bool {
        let Some((name, id)) = action.arguments.iter().next_back() else { return false };
        let id = &records::as_text(id);
        name == parameter
            && SETTING.is_match(&spelt_out(&action.name))
            && !self.said.has_identifier(id)
            && self.present_state(action).is_some_and(|state| state.has_identifier(id))
    }

    /// Whether a figure that the user has not given is what the call's item has already.
    pub(super) fn would_keep(&self, action: &Action, figure: f64) -> bool {
        !self.said.has_number(figure)
            && self.present_state(action).is_some_and(|state| state.has_number(figure))
    }

    /// What the first line or record about it says of the item, in a call that takes an item and a value.
    fn present_state(&self, action: &Action) -> Option<Known> {
        let [item, _] = Vec::from_iter(action.arguments.values())[..] else { return None };
        let item = records::as_text(item);
        let mut lines = facts_in(&self.situation.entries).flat_map(|fact| fact.result.lines());
        let is_about_it = |line: &&str| {
            has_word(line, &item) && records::lists_in(line).iter().all(|list| list.len() < 2)
        };
        lines.find(is_about_it).map(Known::of).or_else(|| {
            let mut listed = records::peers_of(self.situation, &item).into_iter();
            Some(Known::of(&listed.find(|record| record.has(&item))?.text()))
        })
    }
}

//! Values that give way to the user's own, before a call is judged.

use super::Vetter;
use crate::guide::conditions::TODAY;
use crate::guide::grounding::{
    content_words, has_word, is_composed, is_identifier, looks_like_reference, spelt_out,
};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::reason::Source;
use crate::guide::referents::{self, Referent};
use crate::guide::situation::facts_in;
use crate::guide::writer::Writer;
use crate::guide::{
    comparison, conditions, days, paraphrases, picks, records, scratchpad, suppliers,
};
use chrono::{Datelike, NaiveDate};
use serde_json::Value;
use yoke_transcript::{Result, ToolSpec};

impl Vetter<'_> {
    /// Drops what the model has copied from beside an id, as in "L-73 Theo" or ":20".
    pub(super) fn trim_ids(&self, action: &mut Action) {
        for (name, value) in &mut action.arguments {
            let Some(text) = value.as_str().filter(|_| is_identifier(name, "")) else { continue };
            if let Some(id) = text.strip_prefix([':', '=']).map(str::trim_start)
                && records::all_fields(self.situation).iter().any(|(_, found)| found == id)
            {
                *value = id.into();
            } else if let Some((id, rest)) = text.split_once(' ')
                && looks_like_reference(id)
                && !rest.contains(char::is_numeric)
                && rest.contains(char::is_lowercase)
                && !self.said.has_identifier(text)
                && !records::all_fields(self.situation)
                    .iter()
                    .any(|(label, found)| found == text && is_identifier(label, ""))
            {
                *value = id.into();
            }
        }
    }

    /// Gives an id the case that it has in the results, since most services tell "m38" from "M38".
    pub(super) fn take_found_case(&self, action: &mut Action) {
        let (found, said) = (self.situation.found(), self.situation.said());
        let is_in_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        for (name, value) in &mut action.arguments {
            if let Some(id) = value.as_str()
                && is_identifier(name, "")
                && !found.contains(id)
                && !said.contains(id)
                && let Some(real) =
                    found.split(|c| !is_in_word(c)).find(|it| it.eq_ignore_ascii_case(id))
                && looks_like_reference(real)
            {
                *value = real.into();
            }
        }
    }

    /// Drops today's date as a filter that nobody has asked for. The model fills any date with it.
    pub(super) fn drop_todays_date(&self, tool: &ToolSpec, look: &mut Action) {
        let today = comparison::dates(&scratchpad::today());
        let is_guess =
            |text: &str| comparison::dates(text) == today && !self.known.has_identifier(text);
        if !TODAY.is_match(&self.situation.said()) {
            look.arguments
                .retain(|name, value| tool.requires(name) || !value.as_str().is_some_and(is_guess));
        }
    }

    /// Puts the one choice that the user has said in place of another from the same fixed list. Where a
    /// tool sets something, they may have said what it is now. Where it takes a text, the word may be of that.
    pub(super) fn take_said_choice(&self, tool: &ToolSpec, change: &mut Action) {
        static RULING_OUT: Pattern =
            pattern!(r"n't|\b(not?|never|without|instead|except|but|than|from|was|were)\b");
        static STATE: Pattern = pattern!(
            r"\b(set|update|change|edit|mark|move|switch|status|state|stage|level|mode|priority|severity|urgency|role|to)\b"
        );
        let question = self.situation.question();
        let has_text = change.arguments.keys().any(|name| is_composed(name));
        if has_text || RULING_OUT.is_match(&question) || self.failure_of(tool).is_some() {
            return;
        }
        for (name, schema) in tool.parameters() {
            let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let is_said =
                |choice: &&str| choice.len() > 2 && has_word(&question, &spelt_out(choice));
            if let [said] = Vec::from_iter(choices.filter(is_said))[..]
                && let Some(written) = change.arguments.get_mut(name)
                && self.known.share(written, name) == Some(0.0)
                && !paraphrases::is_implied(&question, tool, name, written)
                && !has_word(&self.situation.found(), said)
                && !STATE.is_match(&format!("{} {}", spelt_out(&tool.name), spelt_out(name)))
            {
                *written = said.into();
            }
        }
    }

    /// Where a change picks one item and the user has named another, puts that one in its place. A
    /// record may have a user's word by chance, so short of its title the model must arrive at it too.
    pub(super) fn take_named_items(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &mut Action,
    ) -> Result<()> {
        // The user has named their first choice too, and that has been turned down.
        if self.situation.has_called(&tool.name) && self.situation.is_only_fallback(&tool.name) {
            return Ok(());
        }
        let written = action.clone();
        for (name, item) in picks::items(self.situation, &written) {
            if self.guidance.grounding
                && (is_identifier(name, &item) || looks_like_reference(&item))
                && let Referent::Other(meant) = referents::of(self.situation, &written, &item)
                && (referents::is_titled(self.situation, &written, &item, &meant)
                    || matches!(
                        self.reasoner.source(writer, tool, &written, name)?,
                        Source::Conversation(stated)
                            if has_word(&stated, &meant) && !has_word(&stated, &item)
                    ))
                && let Some(value) = suppliers::typed(tool, name, meant)
            {
                action.arguments[name] = value;
            }
        }
        Ok(())
    }

    /// Gives a date the user's year, where it has a year from nowhere and their day and month, or
    /// follows their only date. The model drifts to the years that it was trained on.
    pub(super) fn take_given_year(&self, action: &mut Action) {
        if conditions::shifts_year(&self.situation.question()) {
            return;
        }
        let given = days::dates_in(&self.situation.said());
        for value in action.arguments.values_mut() {
            let Some(text) = value.as_str() else { continue };
            let [written] = days::dates_in(text)[..] else { continue };
            let is_same_day = |date: &&NaiveDate| written.with_year(date.year()) == Some(**date);
            // In "from 1 April 2033 to 3 April", the second date has the year of the first. One that is
            // only months before it may be right.
            let of_only_year = || match given[..] {
                [only]
                    if (only - written).num_days() > 366
                        && only <= written.with_year(only.year())? =>
                {
                    Some(only)
                }
                _ => None,
            };
            if !self.known.has_number(written.year().into())
                && let Some(dated) = given.iter().find(is_same_day).copied().or_else(of_only_year)
                && let Some(meant) = written.with_year(dated.year())
            {
                *value = text.replace(&written.to_string(), &meant.to_string()).into();
            }
        }
    }

    /// Puts the text of the last such change in place of one that the model has added to or made up,
    /// where the user wants "the same" for another item.
    pub(super) fn take_same_text(&self, action: &mut Action) {
        static SAME: Pattern = pattern!(r"\bsame( \w+)? (for|on|with|again)\b");
        static ADDITION: Pattern = pattern!(r"\b(add|append|mention|say|tell|but|plus)\b");
        let question = self.situation.question();
        let changes = facts_in(&self.situation.entries).filter(|fact| fact.has_taken_effect());
        let earlier = changes.filter(|fact| fact.action.name == action.name).last();
        let Some(earlier) =
            earlier.filter(|_| SAME.is_match(&question) && !ADDITION.is_match(&question))
        else {
            return;
        };
        for (name, value) in &mut action.arguments {
            let old = earlier.action.arguments.get(name).and_then(Value::as_str);
            let Some((new, old)) = value.as_str().zip(old) else { continue };
            // In "the same for Bo", a greeting rightly gets the new name.
            let added = &content_words(new) - &content_words(old);
            let is_made_up = is_composed(name)
                && self.said.has_identifier(old)
                && added.is_disjoint(&content_words(&question));
            if old.contains(' ')
                && (has_word(new, old) || is_made_up)
                && !self.known.has_identifier(new)
            {
                *value = old.into();
            }
        }
    }

    /// Puts the date of the record in place of today's, where the user has said "the same day".
    pub(super) fn take_same_day(&self, action: &mut Action) {
        static SAME_DAY: Pattern =
            pattern!(r"\b(the same|that) (day|date|morning|afternoon|evening|night)\b");
        let question = self.situation.question();
        if !SAME_DAY.is_match(&question) || TODAY.is_match(&question) {
            return;
        }
        let mut found = days::dates_in(&self.situation.found());
        found.dedup();
        let [meant] = found[..] else { return };
        let today = days::dates_in(&scratchpad::today());
        if days::dates_in(&question) != today {
            let is_today = |value: &&mut Value| today.iter().any(|day| **value == day.to_string());
            for value in action.arguments.values_mut().filter(is_today) {
                *value = meant.to_string().into();
            }
        }
    }

    /// Where a call has a date from a result, and the user has given one that no call has had, puts
    /// theirs in its place if the model arrives at it too.
    pub(super) fn take_given_date(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &mut Action,
    ) -> Result<()> {
        let [given] = days::dates_in(&self.situation.question())[..] else { return Ok(()) };
        let earlier = self.situation.facts().into_iter().map(|fact| &fact.action);
        let own_calls = earlier.filter(|call| call.name == tool.name).chain([&*action]);
        let written: String = own_calls.map(Action::to_string).collect();
        if !self.guidance.grounding || days::dates_in(&written).contains(&given) {
            return Ok(());
        }
        let found = days::dates_in(&self.situation.found());
        let is_copied =
            |(_, value): &(&String, &Value)| found.iter().any(|date| **value == date.to_string());
        let Some((name, _)) = action.arguments.iter().find(is_copied) else { return Ok(()) };
        let name = name.clone();
        if days::dates_in(&self.reasoner.value(writer, tool, action, &name)?) == [given] {
            action.arguments[&name] = given.to_string().into();
        }
        Ok(())
    }
}

//! Where a call's arguments come from.

use super::{Verdict, Vetter};
use crate::guide::check::Objection;
use crate::guide::grounding::{
    Known, addresses, content_words, has_word, is_composed, looks_like_reference, spelt_out,
};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::reason::Source;
use crate::guide::referents::{self, Referent};
use crate::guide::situation::facts_in;
use crate::guide::writer::Writer;
use crate::guide::{
    arithmetic, comparison, conditions, days, files, leads, owners, picks, records, suppliers,
};
use serde_json::Value;
use std::collections::HashSet;
use yoke_transcript::{Result, ToolSpec};

/// A value with less of it in the conversation than this may have been made up.
const COPIED: f32 = 0.5;

static SETTING: Pattern = pattern!(r"\b(set|update|change|assign)\b");

impl Vetter<'_> {
    /// A look with a wrong value costs little, so only a tool's first one is questioned, and only for
    /// a value with nothing of the conversation in it. A file that exists is not made up.
    pub(super) fn fault_of_look(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<Option<Verdict>> {
        if !self.guidance.grounding
            || self.situation.has_called(&tool.name)
            || files::reads_a_listed_one(self.situation, action)
        {
            return Ok(None);
        }
        for (name, share) in self.known.shares(tool, &action.arguments) {
            if share == 0.0
                && !is_composed(name)
                && self.reasoner.source(writer, tool, action, name)? == Source::User
            {
                return Ok(Some(Verdict::Missing(name.into())));
            }
        }
        Ok(None)
    }

    pub(super) fn fault_of_change(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &mut Action,
    ) -> Result<Option<Verdict>> {
        if !self.guidance.grounding {
            return Ok(None);
        }
        let missing = self.doubled(action).or_else(|| self.present_value(action));
        let missing = missing.or_else(|| self.assumed_time(action));
        if let Some(name) = missing.or_else(|| owners::stand_in(self.situation, action)) {
            return Ok(Some(Verdict::Missing(name.into())));
        }
        let selects = conditions::selects(&self.situation.question());
        if !selects && let Some(fault) = self.fault_of_pick(writer, tool, action)? {
            return Ok(Some(fault));
        }
        for (name, share) in Vec::from_iter(self.known.shares(tool, &action.arguments)) {
            let amount =
                action.arguments[name].as_f64().filter(|_| !self.numbers_a_thing(tool, name));
            if let Some(fault) = amount.and_then(|_| self.fault_of_amount(tool, action, name)) {
                return Ok(Some(fault));
            } else if !is_composed(name) && self.is_assumed_day(&action.arguments[name]) {
                return Ok(Some(Verdict::Missing(name.into())));
            }
            let is_doubtful = share < COPIED && !is_composed(name);
            // Asked for the figure of one item among several, the model may add them all up.
            let is_of_item = selects
                && amount.is_some_and(|amount| {
                    self.found.has_number(amount) && !self.said.has_number(amount)
                });
            if !is_doubtful && (amount.is_none() || is_of_item || self.failure_of(tool).is_some()) {
                continue;
            }
            let stated = match self.reasoner.source(writer, tool, action, name)? {
                Source::Conversation(stated) => part_for(&stated, action, amount).unwrap_or(stated),
                Source::Look => return Ok(Some(Verdict::Invented(name.into()))),
                Source::User if amount.is_some_and(|amount| self.said.has_number(amount)) => {
                    continue;
                }
                Source::User => return Ok(Some(Verdict::Missing(name.into()))),
            };
            // A model that doubts the change answers 0, which nobody has asked for.
            let is_void = |number: &f64| *number == 0.0 && !is_doubtful;
            let derived = amount.and(arithmetic::outcome(&stated)).filter(|n| !is_void(n));
            // Between two numbers from results, the steps are the better judge. But for a setting they
            // tend to copy its present value.
            let is_found = |number: Option<f64>| number.is_some_and(|n| self.found.has_number(n));
            let is_setting = spelt_out(&tool.name).split(' ').any(|word| word == "set");
            let is_sole = arithmetic::numbers(&stated).count() == 1;
            let overrules = |n: f64| is_setting && is_sole && !self.would_keep(action, n);
            let has_failed =
                self.situation.facts().iter().any(|it| it.failed && it.action == *action);
            let are_steps_trusted = is_found(amount)
                && !has_failed
                && is_found(derived)
                && !derived.is_some_and(overrules);
            let agreement = Known::of(&stated).share(&action.arguments[name], name);
            match derived.and_then(|derived| as_argument(tool, name, derived)) {
                Some(number) if !are_steps_trusted => action.arguments[name] = number,
                None if is_doubtful && agreement.is_some_and(|share| share < COPIED) => {
                    // "A week later" is worked out here, where the steps count from today.
                    let is_worked_out = days::dates_in(&stated).len() == 1
                        && conditions::speaks_of_a_day(&self.situation.question());
                    return Ok(Some(if is_worked_out {
                        Verdict::Misstated(name.into(), stated)
                    } else {
                        Verdict::Missing(name.into())
                    }));
                }
                _ => {}
            }
        }
        self.fault_of_choice(writer, tool, action)
    }

    /// Asks where an item comes from that the user's words do not single out.
    fn fault_of_pick(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<Option<Verdict>> {
        let Some((name, item)) = picks::item(self.situation, action) else { return Ok(None) };
        let is_open = (!action.arguments[name].is_number() || self.numbers_a_thing(tool, name))
            && !self.situation.has_called(&tool.name)
            && picks::has_rival(self.situation, &item)
            && referents::of(self.situation, action, &item) != Referent::This;
        if !is_open {
            return Ok(None);
        }
        let (source, reason) = self.reasoner.source_and_reason(writer, tool, action, name)?;
        Ok(match source {
            // The user is asked only for what no look can tell.
            Source::User
                if picks::is_only_referred_to(self.situation, &item)
                    && suppliers::is_listed(self.situation, name) =>
            {
                Some(Verdict::Invented(name.into()))
            }
            Source::User => Some(Verdict::Objection(Objection::Ambiguous(name.into()))),
            Source::Look => Some(Verdict::Invented(name.into())),
            Source::Conversation(stated) => {
                let meant = referents::stated_instead(self.situation, &item, &stated)
                    .or_else(|| referents::concluded_instead(self.situation, &item, &reason));
                meant
                    .map(|meant| Verdict::Objection(Objection::WrongItem(name.into(), vec![meant])))
            }
        })
    }

    /// Why, by the user's words alone, no amount can be known yet.
    fn fault_of_amount(&self, tool: &ToolSpec, action: &Action, name: &str) -> Option<Verdict> {
        let question = self.situation.question();
        if !self.said.has_numbers() && conditions::leaves_amount_open(&question, &tool.name) {
            Some(Verdict::Missing(name.into()))
        } else if self.awaits_level(tool, name) {
            Some(Verdict::Invented(name.into()))
        } else if conditions::gives_difference(&question, &tool.name)
            && leads::can_look_closer(self.situation, action)
        {
            let claim = format!("{} is the right {}", action.arguments[name], spelt_out(name));
            Some(Verdict::Objection(Objection::Unchecked(claim)))
        } else {
            None
        }
    }

    /// Whether an amount can only be had from the present level, which no look has shown yet.
    fn awaits_level(&self, tool: &ToolSpec, name: &str) -> bool {
        conditions::sets_level(&self.situation.question(), &tool.name)
            && !self.found.has_numbers()
            && !suppliers::looks_for(self.situation, tool, name).is_empty()
    }

    /// Left without a date, the model takes today's or any other, and then vouches for it.
    pub(super) fn is_assumed_day(&self, value: &Value) -> bool {
        let Some(text) = value.as_str() else { return false };
        !days::dates_in(text).is_empty()
            && comparison::has_new_date(text, &self.situation.found())
            && !conditions::speaks_of_a_day(&self.situation.said())
    }

    /// The first parameter with a time of day, if no result has that and the user has not spoken of any.
    pub(super) fn assumed_time<'a>(&self, action: &'a Action) -> Option<&'a str> {
        static TIME: Pattern = pattern!(r"(?:\A|[T ])(\d\d?:\d\d)");
        let (name, time) = action.arguments.iter().find_map(|(name, value)| {
            let text = value.as_str().filter(|_| !is_composed(name))?;
            Some((name, TIME.captures(text)?.get(1)?.as_str()))
        })?;
        let is_given = self.situation.found().contains(time.trim_start_matches('0'))
            || conditions::speaks_of_a_time(&self.situation.shown_talk());
        (!is_given).then_some(name)
    }

    /// A parameter that repeats an earlier one's address or reference, as a forwarding to itself does.
    pub(super) fn doubled<'a>(&self, action: &'a Action) -> Option<&'a str> {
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
    pub(super) fn present_value<'a>(&self, action: &'a Action) -> Option<&'a str> {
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
            && !conditions::CONDITION.is_match(&question);
        is_kept.then_some(name)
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
    fn would_keep(&self, action: &Action, figure: f64) -> bool {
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

    /// A value from a fixed list is valid, and may still be a guess.
    fn fault_of_choice(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<Option<Verdict>> {
        for (name, schema) in tool.parameters() {
            let value = action.arguments.get(name).filter(|value| value.is_string());
            let share = value.and_then(|value| self.known.share(value, name));
            // "Edit" speaks for `editor`.
            let is_implied = value.and_then(Value::as_str).is_some_and(|choice| {
                let said = content_words(&self.situation.question());
                said.iter().any(|word| word.len() > 3 && choice.to_lowercase().starts_with(word))
            });
            if !schema["enum"].is_array()
                || share != Some(0.0)
                || is_implied
                || self.failure_of(tool).is_some()
            {
                continue;
            } else if leads::can_look_closer(self.situation, action) {
                let claim = format!("{} is the right {}", action.arguments[name], spelt_out(name));
                return Ok(Some(Verdict::Objection(Objection::Unchecked(claim))));
            } else if self.reasoner.source(writer, tool, action, name)? == Source::User {
                return Ok(Some(Verdict::Missing(name.clone())));
            }
        }
        Ok(None)
    }
}

/// What a statement such as "5 for z1, 20 for z2" has for the item of this call. If that is unclear,
/// a part with the call's own amount counts, since the last figure may be another item's.
fn part_for(statement: &str, action: &Action, amount: Option<f64>) -> Option<String> {
    if statement.matches(" for ").count() < 2 {
        return None;
    }
    let parts = statement.split(", ").flat_map(|part| part.split(" and "));
    let parts = Vec::from_iter(parts.filter_map(|part| part.split_once(" for ")));
    let items = Vec::from_iter(action.arguments.values().filter_map(Value::as_str));
    let is_plain = !statement.contains(['=', '+']);
    let by_item = parts
        .iter()
        .find(|(_, subject)| is_plain && items.iter().any(|item| has_word(subject, item)));
    let by_amount =
        || parts.iter().find(|(value, _)| amount.is_some() && arithmetic::outcome(value) == amount);
    by_item.or_else(by_amount).map(|(value, _)| value.to_string())
}

/// The number as JSON, if the parameter's schema allows it.
fn as_argument(tool: &ToolSpec, name: &str, number: f64) -> Option<Value> {
    let schema = &tool.input_schema["properties"][name];
    let is_in_range = schema["minimum"].as_f64().is_none_or(|least| number >= least)
        && schema["maximum"].as_f64().is_none_or(|most| number <= most);
    let is_whole = number.fract() == 0.0;
    let value = if is_whole { Value::from(number as i64) } else { Value::from(number) };
    (is_in_range && (is_whole || schema["type"] != "integer")).then_some(value)
}

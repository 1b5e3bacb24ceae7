//! Where a call's arguments come from.

use super::{Verdict, Vetter, replies};
use crate::guide::check::Objection;
use crate::guide::grounding::{COPIED, Known, has_word, is_composed, spelt_out};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::reason::Source;
use crate::guide::referents::{self, Referent};
use crate::guide::writer::Writer;
use crate::guide::{
    arithmetic, conditions, days, files, leads, owners, paraphrases, picks, suppliers,
};
use serde_json::Value;
use yoke_transcript::{Result, ToolSpec};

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
                && self.reasoner.source(writer, tool, action, name)?.is_user()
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
        if let Some(name) = self.filler(action) {
            return self.lack_of(writer, tool, action, name).map(Some);
        } else if let Some(name) = owners::stand_in(self.situation, action) {
            return Ok(Some(Verdict::Missing(name.into())));
        }
        if let Some((name, meant)) = replies::forgotten_item(self.situation, action) {
            return Ok(Some(Verdict::Objection(Objection::WrongItem(name, vec![meant]))));
        }
        let question = self.situation.question();
        let selects = conditions::selects(&question);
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
            let is_implied =
                paraphrases::is_implied(&question, tool, name, &action.arguments[name]);
            let is_copied = share >= COPIED && !self.is_pieced_together(&action.arguments[name]);
            let is_doubtful = !is_copied && !is_composed(name) && !is_implied;
            // Asked for the figure of one item among several, the model may add them all up.
            let is_of_item = selects
                && amount.is_some_and(|amount| {
                    self.found.has_number(amount) && !self.said.has_number(amount)
                });
            let is_first_choice = amount.is_some_and(|amount| self.said.has_number(amount))
                && self.situation.awaits_first_choice(&tool.name);
            let is_settled = is_of_item || is_first_choice || self.failure_of(tool).is_some();
            if !is_doubtful && (amount.is_none() || is_settled) {
                continue;
            }
            let stated = match self.reasoner.source(writer, tool, action, name)? {
                Source::Conversation(stated) => part_for(&stated, action, amount).unwrap_or(stated),
                Source::Look => return Ok(Some(Verdict::Invented(name.into()))),
                Source::User { .. }
                    if is_implied || amount.is_some_and(|n| self.said.has_number(n)) =>
                {
                    continue;
                }
                Source::User { may_be_found: true } => {
                    return Ok(Some(Verdict::Invented(name.into())));
                }
                Source::User { .. } => return Ok(Some(Verdict::Missing(name.into()))),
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
                        && conditions::speaks_of_a_day(&question);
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

    /// Whether a value that is no more than a filler is to be looked up or asked for. The user may have
    /// said where it is, as in "the time that Bo suggested".
    fn lack_of(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
        name: &str,
    ) -> Result<Verdict> {
        static REPORTED: Pattern =
            pattern!(r"\b(wrote|e?mailed|messaged|texted|suggested|proposed)\b");
        let may_be_found = self.situation.has_untried_look()
            && match self.reasoner.source(writer, tool, action, name)? {
                Source::Look => true,
                Source::User { may_be_found } => may_be_found,
                Source::Conversation(_) => REPORTED.is_match(&self.situation.question()),
            };
        Ok(if may_be_found {
            Verdict::Invented(name.into())
        } else {
            Verdict::Missing(name.into())
        })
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
            && !conditions::accepts_any(&self.situation.question())
            && picks::has_rival(self.situation, &item)
            && referents::of(self.situation, action, &item) != Referent::This;
        if !is_open {
            return Ok(None);
        }
        let (source, reason) = self.reasoner.source_and_reason(writer, tool, action, name)?;
        Ok(match source {
            // The user is asked only for what no look can tell.
            Source::User { .. }
                if picks::is_only_referred_to(self.situation, &item)
                    && suppliers::is_listed(self.situation, name) =>
            {
                Some(Verdict::Invented(name.into()))
            }
            Source::User { .. } => Some(Verdict::Objection(Objection::Ambiguous(name.into()))),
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

    /// A value from a fixed list is valid, and may still be a guess.
    fn fault_of_choice(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<Option<Verdict>> {
        if self.failure_of(tool).is_some() {
            return Ok(None);
        }
        let question = self.situation.question();
        for (name, _) in tool.parameters().filter(|(_, schema)| schema["enum"].is_array()) {
            let Some(value) = action.arguments.get(name).filter(|value| value.is_string()) else {
                continue;
            };
            // The list with the call's item may show any of the choices.
            let items = picks::items(self.situation, action);
            let is_beside_item = !items.is_empty() && items.iter().all(|(other, _)| other != name);
            let source = if is_beside_item { &self.said } else { &self.known };
            if source.share(value, name) != Some(0.0)
                || paraphrases::is_implied(&question, tool, name, value)
            {
                continue;
            } else if leads::can_look_closer(self.situation, action) {
                let claim = format!("{} is the right {}", action.arguments[name], spelt_out(name));
                return Ok(Some(Verdict::Objection(Objection::Unchecked(claim))));
            } else if self.reasoner.source(writer, tool, action, name)?.is_user() {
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

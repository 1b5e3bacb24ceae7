//! Whether an order covers a call, apart from any condition.

use super::{ASKED_FOR, CONDITIONAL, CONTENDER, Checker, EVIDENT, LIKELY, PLAIN, SELECTIVE};
use crate::guide::grounding::{Known, has_word, is_code, is_composed, is_identifier, spelt_out};
use crate::guide::notation::Action;
use crate::guide::referents::Referent;
use crate::guide::writer::Writer;
use crate::guide::{conditions, goals, orders, picks, records, referents, titles};
use serde_json::Value;
use yoke_transcript::Result;

/// The least odds of a second tool under a condition, where no reason of the model's can rule it out.
const FURTHER_TOOL: f32 = 0.6;
const PROBABLE: f32 = 0.7;

impl Checker<'_> {
    /// The call's tool has these `odds` of being meant.
    pub(super) fn is_covered(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        kind: &str,
        odds: f32,
        pick_fits: bool,
    ) -> Result<bool> {
        let is_further_kind = self.is_further_kind(action);
        let has_item = picks::item(self.situation, action).is_some();
        let is_named = pick_fits || referents::are_named(self.situation, action);
        let is_picked = has_item && !is_named && !conditions::selects(&self.situation.question());
        let is_new_clause = orders::is_for_new_clause(self.situation, action);
        let is_evident = match kind {
            PLAIN if !is_picked && self.is_correction(action) => true,
            PLAIN if odds >= ASKED_FOR && self.is_dictated(action) => true,
            // The tool has passed already, and the user's words give the item.
            PLAIN
                if self.situation.has_called(&action.name)
                    && (pick_fits || (is_named && is_new_clause)) =>
            {
                odds >= ASKED_FOR
            }
            PLAIN => odds > EVIDENT && !is_further_kind && !is_picked,
            // The item is judged next, so it is enough that the tool has already passed.
            SELECTIVE if self.situation.has_called(&action.name) && has_item => odds >= ASKED_FOR,
            SELECTIVE => odds > 0.5 && !is_further_kind,
            _ => odds >= ASKED_FOR && !is_further_kind,
        };
        if is_evident {
            return Ok(true);
        }
        let (sure, reason) = self.reasoner.is_wanted(writer, action)?;
        // The model holds it against a call that it has a condition, or a text that the user did
        // not spell out.
        let has_text = action.arguments.keys().any(|name| is_composed(name));
        if has_text && odds > 0.5 {
            return Ok(sure > LIKELY);
        }
        let is_new_part =
            is_further_kind && (is_new_clause || orders::half_made_move(self.situation).is_some());
        let is_about_it = !is_further_kind || is_new_part || self.speaks_of(&reason, &action.name);
        if kind == CONDITIONAL {
            return Ok(sure > LIKELY && is_about_it && (!is_further_kind || odds > FURTHER_TOOL));
        }
        // The model is about as sure of a wrong call as of a right one, so the user's words weigh more.
        let is_backed = if is_further_kind { is_new_part } else { is_named };
        let is_mentioned = is_new_part && orders::mentions(self.situation, &action.name);
        let least = if (is_backed && odds > 0.5) || (is_mentioned && odds >= ASKED_FOR) {
            LIKELY
        } else if !is_further_kind && !is_picked && odds > CONTENDER {
            PROBABLE
        } else {
            EVIDENT
        };
        Ok(sure > least && is_about_it)
    }

    /// Whether a call is the last change again, with a new value only where its error names the
    /// parameter, or has both values from a fixed list.
    /// Another address, text or command would make it another call. So would another item, unless the
    /// error offers it and the user has named its record.
    pub fn is_correction(&self, action: &Action) -> bool {
        let last = self.situation.changes().pop();
        let last = last.filter(|last| last.failed && !last.was_denied());
        let Some(failure) = last.filter(|last| last.action.name == action.name) else {
            return false;
        };
        // Without a limit that it had, or with a flag such as `force`, a change does more.
        let is_kept =
            |name: &String| action.arguments.contains_key(name) || has_word(&failure.result, name);
        let is_in_error = |value: &Value| has_word(&failure.result, &records::as_text(value));
        let is_allowed = |(name, value): (&String, &Value)| {
            let text = records::as_text(value);
            let refused = failure.action.arguments.get(name);
            let is_mere_setting = *value != true
                && !is_composed(name)
                && !is_code(name)
                && !is_identifier(name, &text);
            let is_offered = refused.is_some_and(is_in_error) && is_in_error(value);
            let is_meant_item =
                is_offered && referents::of(self.situation, action, &text) == Referent::This;
            let schema = self.situation.tool(&action.name).map(|tool| &tool.input_schema);
            let is_choice =
                schema.is_some_and(|it| goals::choices(&it["properties"][name]).contains(&text));
            refused == Some(value)
                || (is_mere_setting
                    && (has_word(&failure.result, name) || (is_offered && is_choice)))
                || is_meant_item
        };
        failure.action.arguments.keys().all(is_kept) && action.arguments.iter().all(is_allowed)
    }

    fn is_dictated(&self, action: &Action) -> bool {
        let mut named = Vec::new();
        if referents::are_named(self.situation, action) {
            named.extend(picks::items(self.situation, action).into_iter().map(|(_, item)| item));
        }
        let names_items = |clause: &str| {
            named.iter().all(|item| {
                let records = records::peers_of(self.situation, item);
                titles::titled_in(&records, clause).iter().any(|(record, _)| record.has(item))
            })
        };
        orders::is_dictated(self.situation, action, &named, names_items)
    }

    /// Whether a change was made in this turn, and with another tool.
    pub(super) fn is_further_kind(&self, action: &Action) -> bool {
        self.situation.has_changed() && !self.situation.has_called(&action.name)
    }

    /// Whether a reason has a word that sets this tool apart from those that have been used. One
    /// that does not is about the change that was already made.
    fn speaks_of(&self, reason: &str, tool: &str) -> bool {
        let changes = self.situation.changes();
        let used = Vec::from_iter(changes.iter().map(|fact| &fact.action.name[..])).join(" ");
        let (used, tool) = (spelt_out(&used), spelt_out(tool));
        Known::of(&format!("{used} {reason}")).shared_words(&tool)
            > Known::of(&used).shared_words(&tool)
    }
}

//! Several calls of one tool in a step.

use super::{COPIED_SEQUEL, Chooser};
use crate::guide::check::Objection;
use crate::guide::grounding::{content_words, takes_id};
use crate::guide::notation::Action;
use crate::guide::paging;
use crate::guide::records::as_text;
use crate::guide::referents::{self, Referent};
use crate::guide::scratchpad::CALL;
use crate::guide::vet::Verdict;
use crate::guide::{closer, conditions, excess, orders, picks, sieve, suppliers};
use serde_json::{Value, json};
use yoke_transcript::{Result, ToolSpec};

/// Left alone, a model can list calls without end.
const MAX_CALLS_IN_STEP: usize = 8;
/// Unless it is a look with copied arguments, a further call must be this likely.
const WANTS_SEQUEL: f32 = 0.5;

impl Chooser<'_> {
    /// Adds the further calls of the same tool that the model would list. A call of another tool
    /// waits for the next step, because it may need this one's result.
    pub(super) fn with_sequels(
        &mut self,
        tool: &ToolSpec,
        first: Action,
        kind: &Verdict,
    ) -> Result<Vec<Action>> {
        let question = self.situation.question();
        // A second choice has to wait for the result of the first.
        if *kind == Verdict::Change
            && (self.situation.is_only_fallback(&tool.name) || excess::is_for_one_best(&question))
        {
            return Ok(vec![first]);
        } else if *kind == Verdict::Look && first.arguments.is_empty() {
            // With a filter, the same look could only show a part of this one's result.
            return Ok(vec![first]);
        } else if *kind == Verdict::Look
            && let Some(looks) = closer::at_each_like(self.situation, tool, &first)
        {
            return Ok(looks);
        } else if *kind == Verdict::Change
            && let Some(others) = self.for_other_items(tool, &first)?
        {
            return Ok([first].into_iter().chain(others).collect());
        }
        let least_grounded = self.vetter.grounded(tool, &first).min(COPIED_SEQUEL);
        let is_safe_to_try =
            *kind == Verdict::Look && least_grounded > 0.0 && self.situation.mentions_several();
        let least = if is_safe_to_try { self.guidance.more_above } else { WANTS_SEQUEL };
        let mut draft = self.draft.and(CALL);
        let mut listed = vec![first.clone()];
        let mut calls = vec![first];
        while let Some(last) = listed.last().filter(|_| listed.len() < MAX_CALLS_IN_STEP) {
            let p_more =
                self.writer.prefers(&draft, &format!(" {last};"), &format!(" {last}\n"))?;
            if p_more < least {
                break;
            }
            draft.reply += &format!(" {last};");
            if self.ranked(&draft)?.first().is_none_or(|(_, next)| next.name != tool.name) {
                break;
            }
            let Some(mut next) = self.write(&draft, tool)? else { break };
            // Pressed for one more call, a model recombines the values that it has used, or goes on
            // from the item that the user named to the rest of its list.
            let is_idle = p_more < WANTS_SEQUEL
                && (!next.has_value_beyond(tool, &listed)
                    || (self.is_singled_out(&listed[0]) && !self.is_singled_out(&next)));
            // Only a result tells whether there is another page, or a search needs other words.
            let is_early = paging::is_same_list(last, &next)
                || (p_more < WANTS_SEQUEL && listed.iter().any(|look| is_same_search(look, &next)));
            if is_idle
                || (*kind == Verdict::Look && is_early)
                || listed.contains(&next)
                || self.vetter.grounded(tool, &next) < least_grounded
            {
                break;
            }
            match self.vetter.verdict(self.writer, tool, &mut next)? {
                verdict if verdict == *kind && !calls.contains(&next) => calls.push(next.clone()),
                Verdict::Objection(Objection::Unmet(_) | Objection::WrongItem(..)) => {}
                _ => break,
            }
            listed.push(next);
        }
        Ok(calls)
    }

    /// A change like this one for each other item that fits, if the user wants it for all of a list.
    pub(super) fn for_other_items(
        &mut self,
        tool: &ToolSpec,
        change: &Action,
    ) -> Result<Option<Vec<Action>>> {
        if !self.guidance.check || self.vetter.file_to_revise(change).is_some() {
            return Ok(None);
        }
        let sifted = sieve::sift(self.writer, self.situation, change)?;
        let Some(sifted) = sifted.filter(|sifted| sifted.is_for_each) else { return Ok(None) };
        // The same order gives each item to the same person, or puts it in the same place.
        let mut tool_for_others = tool.clone();
        for (name, id) in &change.arguments {
            if *name != sifted.parameter
                && takes_id(tool, name)
                && self.is_named_for_all(change, id)
            {
                tool_for_others.input_schema["properties"][name]["enum"] = json!([id]);
            }
        }
        let mut calls = Vec::new();
        for item in sifted.others {
            if calls.len() + 1 < MAX_CALLS_IN_STEP
                && let Some(held) =
                    suppliers::held_to(&tool_for_others, &sifted.parameter, vec![item])
                && let Some(mut call) = self.write(&self.draft.and(CALL), &held)?
                && self.verdict(tool, &mut call)? == Verdict::Change
            {
                calls.push(call);
            }
        }
        Ok(Some(calls))
    }

    /// Whether the user has named the record with this id, and means it for all items alike.
    fn is_named_for_all(&self, change: &Action, id: &Value) -> bool {
        let question = self.situation.question();
        referents::of(self.situation, change, &as_text(id)) == Referent::This
            && orders::is_single(&question)
            && !conditions::gives_each_its_own(&question)
    }

    fn is_singled_out(&self, action: &Action) -> bool {
        picks::item(self.situation, action)
            .is_some_and(|(_, item)| picks::is_singled_out(self.situation, &item))
    }
}

/// Whether two looks differ only in a search text, and one has all the words of the other.
fn is_same_search(this: &Action, that: &Action) -> bool {
    let words = |look: &Action| {
        let [(name, text)] = Vec::from_iter(&look.arguments)[..] else { return None };
        suppliers::is_search_box(name).then(|| content_words(&as_text(text)))
    };
    let both = words(this).zip(words(that));
    both.is_some_and(|(this, that)| this.is_subset(&that) || that.is_subset(&this))
}

//! What is tried in place of a call that has a made-up id, or that was made already.

use super::Chooser;
use crate::guide::grounding::Known;
use crate::guide::leads;
use crate::guide::notation::{Action, result_line};
use crate::guide::scratchpad::CALL;
use crate::guide::vet::Verdict;
use yoke_transcript::{Result, ToolSpec};

const FIX_TOKENS: usize = 32;

impl Chooser<'_> {
    /// A call of the tool that should have the id for this parameter.
    pub(super) fn look_up(&mut self, parameter: &str) -> Result<Option<Action>> {
        let supplier = leads::supplier(self.situation, parameter).filter(|_| self.may_explore());
        let Some(tool) = supplier else { return Ok(None) };
        let Some(mut look) = self.write(&self.draft.and(CALL), tool)? else { return Ok(None) };
        Ok((self.verdict(tool, &mut look)? == Verdict::Look).then_some(look))
    }

    /// Another call of the tool, in place of one that was made already or has a made-up id.
    pub(super) fn rewrite(
        &mut self,
        tool: &ToolSpec,
        action: &Action,
        verdict: &Verdict,
    ) -> Result<Option<Action>> {
        // Held to a list, a model picks from it even if nothing fits. So the user's word must be there.
        if let Verdict::Invented(name) = verdict
            && let Some(word) = action.arguments.get(name).and_then(|value| value.as_str())
            && Known::of(&self.situation.found()).has_identifier(word)
            && let Some(held) = leads::with_known_ids(self.situation, tool, name)
        {
            return self.write(&self.draft.and(CALL), &held);
        }
        let facts = self.situation.facts();
        if let Some(failure) = facts.last().filter(|last| last.failed && last.action == *action) {
            let mut draft = self.draft.and(&format!(
                "The error says: {}\nSo the corrected value is",
                result_line(&failure.result)
            ));
            draft.reply += &(self.writer.line(&draft, FIX_TOKENS)? + "\n");
            return self.write(&draft.and(CALL), tool);
        }
        let may_look = self.situation.is_harmless(tool) && self.may_explore();
        match leads::with_unused_values(self.situation, tool, action) {
            Some(held) if may_look && !self.is_satisfied()? => {
                self.write(&self.draft.and(CALL), &held)
            }
            _ => Ok(None),
        }
    }
}

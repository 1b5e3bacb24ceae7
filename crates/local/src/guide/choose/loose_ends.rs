//! What is left of a request when the model would stop. Each call gets the same checks as any other.

use super::Chooser;
use crate::guide::notation::Action;
use crate::guide::scratchpad::{ANSWER, CALL};
use crate::guide::vet::Verdict;
use crate::guide::{orders, passed_over, suppliers};
use yoke_transcript::{Result, ToolSpec};

/// How many items that the model has passed over are put to it in one step.
const MAX_ITEMS: usize = 4;

impl Chooser<'_> {
    pub(super) fn forgotten_calls(&mut self) -> Result<Vec<Action>> {
        for find in [Self::forgotten_items, Self::forgotten_tool, Self::forgotten_clause] {
            let calls = find(self)?;
            if !calls.is_empty() {
                return Ok(calls);
            }
        }
        Ok(Vec::new())
    }

    /// A change again, for items like those that it was made for.
    fn forgotten_items(&mut self) -> Result<Vec<Action>> {
        for tool in &self.situation.request.tools {
            let Some((name, items)) = passed_over::items(self.situation, tool) else { continue };
            let mut calls = Vec::new();
            for item in items.into_iter().take(MAX_ITEMS) {
                if let Some(held) = suppliers::held_to(tool, name, vec![item])
                    && let Some(mut call) = self.write(&self.draft.and(CALL), &held)?
                    && self.verdict(tool, &mut call)? == Verdict::Change
                {
                    calls.push(call);
                }
            }
            if !calls.is_empty() {
                return Ok(calls);
            }
        }
        Ok(Vec::new())
    }

    fn forgotten_tool(&mut self) -> Result<Vec<Action>> {
        let is_open = |tool: &&ToolSpec| self.skips.iter().all(|(skip, _)| skip.name != tool.name);
        match orders::outstanding(self.situation).filter(is_open) {
            Some(tool) => Ok(self.first_that_passes(vec![(1.0, tool)], false)?.into_calls()),
            None => Ok(Vec::new()),
        }
    }

    /// Reminds the model of a part whose figures it has not used. It may still decline.
    fn forgotten_clause(&mut self) -> Result<Vec<Action>> {
        let Some(clause) = orders::untouched_clause(self.situation) else { return Ok(Vec::new()) };
        let reminded = self.draft.and(&format!("Not done yet: {clause}\n"));
        let p_call = self.writer.prefers(&reminded, CALL, ANSWER)?;
        if p_call < self.guidance.again_above {
            return Ok(Vec::new());
        }
        self.draft = reminded;
        self.is_satisfied = Some(false);
        Ok(self.best_calls(p_call, false)?.into_calls())
    }
}

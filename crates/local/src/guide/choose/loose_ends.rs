//! What is left of a request when the model would stop. Each call gets the same checks as any other.

use super::Chooser;
use crate::guide::conditions::is_conditional;
use crate::guide::grounding::takes_id;
use crate::guide::notation::Action;
use crate::guide::scratchpad::{ANSWER, CALL};
use crate::guide::{leads, orders};
use yoke_transcript::{Result, ToolSpec};

impl Chooser<'_> {
    pub(super) fn forgotten_calls(&mut self) -> Result<Vec<Action>> {
        for find in [
            Self::forgotten_file,
            Self::forgotten_items,
            Self::forgotten_tool,
            Self::forgotten_clause,
            Self::search_for_name,
            Self::forgotten_look,
        ] {
            let calls = find(self)?;
            if !calls.is_empty() {
                return Ok(calls);
            }
        }
        Ok(Vec::new())
    }

    /// A change again, for the other items that fit.
    fn forgotten_items(&mut self) -> Result<Vec<Action>> {
        let changes = self.situation.changes();
        for tool in &self.situation.request.tools {
            let last = changes.iter().rfind(|fact| fact.action.name == tool.name);
            if let Some(last) = last.filter(|last| !last.failed)
                && let Some(calls) = self.for_other_items(tool, &last.action)?
                && !calls.is_empty()
            {
                return Ok(calls);
            }
        }
        Ok(Vec::new())
    }

    pub(super) fn forgotten_tool(&mut self) -> Result<Vec<Action>> {
        orders::outstanding(self.situation).map_or(Ok(Vec::new()), |tool| self.calls_for(tool))
    }

    /// The change that the model meant to make before it had to look an id up. Pressed for one that
    /// takes more than ids, it would make up the values.
    pub fn deferred_change(&mut self) -> Result<Vec<Action>> {
        let meant = self.vetter.first_sight(self.writer)?;
        let tool = self.situation.changing_tools().find(|tool| Some(&tool.name[..]) == meant);
        let takes_only_ids =
            |tool: &&ToolSpec| leads::required(tool).all(|name| takes_id(tool, name));
        tool.filter(takes_only_ids).map_or(Ok(Vec::new()), |tool| self.calls_for(tool))
    }

    /// A look that the deferred change still needs. After a list, the model may answer about that
    /// instead. The change itself is left out, since there may be a good reason not to make it.
    fn forgotten_look(&mut self) -> Result<Vec<Action>> {
        if self.lack.is_some()
            || !self.skips.is_empty()
            || self.situation.facts().is_empty()
            || is_conditional(&self.situation.question())
            || !self.awaits_change()?
        {
            return Ok(Vec::new());
        }
        let mut calls = self.deferred_change()?;
        calls.retain(|call| self.situation.request.harmless_tools.contains(&call.name));
        Ok(calls)
    }

    /// Calls of this tool, or the look that they need, unless it was skipped in this step.
    pub fn calls_for(&mut self, tool: &ToolSpec) -> Result<Vec<Action>> {
        if self.skips.iter().any(|(skip, _)| skip.name == tool.name) {
            return Ok(Vec::new());
        }
        Ok(self.first_that_passes(vec![(1.0, tool)], false)?.into_calls())
    }

    /// Reminds the model of a part whose figures it has not used, or of a move's other half. It may still decline.
    fn forgotten_clause(&mut self) -> Result<Vec<Action>> {
        let clause = orders::untouched_clause(self.situation)
            .or_else(|| orders::half_made_move(self.situation));
        let Some(clause) = clause else { return Ok(Vec::new()) };
        let reminded = self.draft.and(&format!("Not done yet: {clause}\n"));
        let p_call = self.writer.prefers(&reminded, CALL, ANSWER)?;
        if p_call < self.guidance.again_above {
            return Ok(Vec::new());
        }
        self.draft = reminded;
        self.completeness = Some(0.0);
        Ok(self.best_calls(p_call, false)?.into_calls())
    }
}

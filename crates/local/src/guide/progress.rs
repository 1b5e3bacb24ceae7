//! Which tools are worth a try after a result. Nothing here runs the model.
//!
//! The model seldom sees that a result calls for another look, so a harmless tool may be tried
//! even when it would stop. A tool that changes something is tried only if the model asks for it.

use super::grounding::Known;
use super::situation::Fact;
use crate::guidance::Guidance;
use yoke_model::Request;
use yoke_transcript::ToolSpec;

const MAX_FAILURES: usize = 3;
/// After this many results, another call is made only if the model asks for it.
const MAX_EXPLORED: usize = 4;

/// A tool worth a try.
pub struct Lead {
    pub tool: ToolSpec,
    /// The model itself asks for it.
    pub is_wanted: bool,
    /// The question has a word of its description, and it has not worked yet.
    pub is_named: bool,
    /// There is a reason to call it, even with no argument from a result.
    pub needs_no_result: bool,
}

/// How far the turn has come.
pub struct TurnProgress<'a> {
    facts: &'a [Fact],
    last: &'a Fact,
    request: &'a Request,
    /// How many calls have worked.
    found: usize,
    named: Vec<&'a ToolSpec>,
    /// The last call needed no earlier result, so it may have found what the one before it lacked.
    last_stands_alone: bool,
}

impl<'a> TurnProgress<'a> {
    /// Nothing, if no further call is worth making.
    pub fn of(facts: &'a [Fact], request: &'a Request, asked: &Known) -> Option<Self> {
        let last = facts.last()?;
        let found = facts.iter().filter(|fact| !fact.failed).count();
        let last_stands_alone = asked.share(&last.arguments, "") == Some(1.0);
        let mut progress =
            Self { facts, last, request, found, named: Vec::new(), last_stands_alone };
        progress.named = request
            .tools
            .iter()
            .filter(|tool| !progress.has_worked(tool) && asked.touches(tool, &request.tools))
            .collect();
        let is_dead_end = progress.last_look_failed() && !progress.is_unfinished();
        if facts.len() - found >= MAX_FAILURES || is_dead_end {
            return None;
        }
        Some(progress)
    }

    pub fn last_look_failed(&self) -> bool {
        self.last.failed && self.last.is_harmless
    }

    fn last_change_failed(&self) -> bool {
        self.last.failed && !self.last.is_harmless
    }

    fn has_changed(&self) -> bool {
        self.facts.iter().any(|fact| !fact.failed && !fact.is_harmless)
    }

    fn has_worked(&self, tool: &ToolSpec) -> bool {
        self.facts.iter().any(|fact| fact.name == tool.name && !fact.failed)
    }

    fn is_harmless(&self, tool: &ToolSpec) -> bool {
        self.request.harmless_tools.contains(&tool.name)
    }

    fn is_unfinished(&self) -> bool {
        self.found <= 1 || !self.named.is_empty()
    }

    /// The tools to try, in order. `ranked` has the probability of each, given that there is another
    /// call, and `p_continue` the probability that there is.
    pub fn leads(
        &self,
        ranked: Vec<(f32, ToolSpec)>,
        p_continue: f32,
        guidance: &Guidance,
    ) -> Vec<Lead> {
        let lead = |(p, tool): (f32, ToolSpec)| {
            let is_wanted = self.is_wanted(&tool, p, p_continue, guidance);
            let is_named = self.named.contains(&&tool);
            let needs_no_result =
                self.last.failed || is_named || guidance.has_choices(self.request, &tool);
            if !is_wanted && !self.is_worth_a_look(&tool, p, guidance) {
                return None;
            }
            Some(Lead { tool, is_wanted, is_named, needs_no_result })
        };
        let mut leads: Vec<Lead> = ranked.into_iter().filter_map(lead).collect();
        // When a change has failed, another way to make it comes before another look.
        if self.last_change_failed() {
            leads.sort_by_key(|lead| {
                lead.tool.name == self.last.name || self.is_harmless(&lead.tool)
            });
        }
        leads.truncate(guidance.tries);
        leads
    }

    fn is_wanted(&self, tool: &ToolSpec, p: f32, p_continue: f32, guidance: &Guidance) -> bool {
        let is_named = self.named.contains(&tool);
        if self.has_worked(tool) && !self.is_harmless(tool) {
            // Repeating a change with slightly different arguments, such as buying twice, is the
            // costliest mistake, so it has a threshold of its own.
            return p_continue * p > guidance.more_above;
        }
        let is_idle_look = self.has_changed() && self.is_harmless(tool) && !is_named;
        let is_retry = (self.last.failed && p > 2.0 * guidance.again_above)
            || (self.last_change_failed() && is_named);
        (p_continue * p > guidance.again_above && !is_idle_look) || is_retry
    }

    fn is_worth_a_look(&self, tool: &ToolSpec, p: f32, guidance: &Guidance) -> bool {
        if !guidance.explore
            || !self.is_harmless(tool)
            || self.has_changed()
            || self.found >= MAX_EXPLORED
        {
            return false;
        } else if !self.has_worked(tool) {
            return self.is_unfinished();
        }
        let has_new_subject =
            self.found == 2 && self.last.name != tool.name && self.last_stands_alone;
        p > guidance.again_above
            && (self.found == 1 || has_new_subject || guidance.has_choices(self.request, tool))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;
    use serde_json::json;

    /// The tools that are tried after these calls, if the model ranks all alike.
    fn tried(calls: &[(&str, bool)], p_continue: f32) -> Vec<String> {
        let mut request = Request::default();
        request.tools =
            ["seats", "reviews", "buy"].map(|name| ToolSpec::new(name, "", json!({}))).into();
        request.harmless_tools = vec!["seats".into(), "reviews".into()];
        let fact = |&(name, failed): &(&str, bool)| Fact {
            name: name.into(),
            arguments: json!({}),
            result: String::new(),
            failed,
            is_harmless: name != "buy",
        };
        let facts: Vec<Fact> = calls.iter().map(fact).collect();
        let guidance = Profile::choose("", Some("smollm2"))
            .unwrap()
            .guidance(&Default::default())
            .unwrap()
            .unwrap();
        let ranked = request.tools.iter().map(|tool| (0.33, tool.clone())).collect();
        let leads = TurnProgress::of(&facts, &request, &Known::of("Tonight?"))
            .map(|progress| progress.leads(ranked, p_continue, &guidance));
        leads.into_iter().flatten().map(|lead| lead.tool.name).collect()
    }

    #[test]
    fn only_harmless_tools_are_tried_when_the_model_would_stop() {
        assert_eq!(tried(&[("seats", false)], 0.0), ["seats", "reviews"]);
        assert_eq!(tried(&[("seats", false)], 0.9), ["seats", "reviews", "buy"]);
    }

    #[test]
    fn a_purchase_or_three_failures_end_the_search() {
        assert!(tried(&[("seats", false), ("buy", false)], 0.9).is_empty());
        assert!(tried(&[("seats", true); 3], 0.9).is_empty());
    }
}

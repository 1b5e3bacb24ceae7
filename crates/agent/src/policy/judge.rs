//! The order in which rules, limits, hooks and the level of autonomy get their say about a call.

use super::allowance::{self, Allowance};
use super::prices::{Cost, Prices};
use super::rules::{CompiledRule, Cover, Subject, Then};
use crate::grants::{Grant, Grants};
use crate::settings::Settings;
use crate::settings::tables::Autonomy;
use serde_json::{Value, json};
use yoke_text::word;
use yoke_tools::{Assessment, ExtraAccess, HostPattern, Workspace};
use yoke_transcript::{Basis, Effect, HookRun, Result, Ruling};

/// Sums of prices such as 0.1 are not exact.
const ROUNDING: f64 = 1e-9;

pub struct Policy {
    rules: Vec<CompiledRule>,
    pub prices: Prices,
}

/// All that is known about one valid call.
pub struct Case<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub assessment: &'a Assessment,
    pub settings: &'a Settings,
    pub workspace: &'a Workspace,
    /// What a person allowed "always".
    pub grants: &'a Grants,
    /// Nothing, if the tool has no price.
    pub cost: Option<Cost>,
    /// What earlier calls spent or reserved.
    pub spent: f64,
    /// Says which budget leaves no room for this call.
    pub exhausted_budget: Option<String>,
    /// It repeats an irreversible call from work that was rolled back.
    pub repeats_irreversible: bool,
    /// What the `PreToolUse` hooks said, once that is verified.
    pub hooks: Option<&'a HookRun>,
    /// Plan mode or the limits of a named subagent forbid it, for this reason.
    pub barred: Option<(Basis, &'static str)>,
    /// Which of the values that direct it are not the user's, and where they came from.
    pub flow_question: Option<String>,
}

/// What the policy says about a call.
#[derive(Debug, PartialEq)]
pub struct PolicyAnswer {
    pub ruling: Ruling,
    pub basis: Basis,
    pub reason: String,
    /// For a question: what a person could allow so that it is not asked again.
    pub offer: Option<Grant>,
    /// A deny rule or the hard cap may apply, and that cannot be worked out. No hook may allow it.
    pub is_in_doubt: bool,
}

impl PolicyAnswer {
    fn new(ruling: Ruling, basis: Basis, reason: impl Into<String>) -> Self {
        Self { ruling, basis, reason: reason.into(), offer: None, is_in_doubt: false }
    }

    fn ask(basis: Basis, reason: impl Into<String>) -> Self {
        Self::new(Ruling::Ask, basis, reason)
    }

    fn deny(basis: Basis, reason: impl Into<String>) -> Self {
        Self::new(Ruling::Deny, basis, reason)
    }

    fn offering(self, offer: Option<Grant>) -> Self {
        Self { offer, ..self }
    }
}

impl<'a> Case<'a> {
    /// The cost, if it is a number that can be counted with.
    pub fn known_cost(&self) -> Option<f64> {
        self.cost.clone()?.ok().filter(|cost| cost.is_finite())
    }

    /// The call as rules see it. With no `cost`, a condition on it cannot be evaluated.
    fn subject(&self, cost: Option<f64>) -> Subject<'a> {
        let mut variables =
            json!({"args": self.arguments, "vars": self.settings.vars, "tool": self.tool});
        if let Some(cost) = cost {
            variables["cost"] = cost.into();
        }
        Subject {
            tool: self.tool,
            assessment: self.assessment,
            variables,
            workspace: self.workspace,
        }
    }

    /// The cost, if it takes the total over `limit`.
    fn cost_over(&self, limit: f64) -> Option<f64> {
        self.known_cost().filter(|&cost| cost > 0.0 && self.spent + cost > limit + ROUNDING)
    }

    fn hooks_say(&self, ruling: Ruling) -> Option<&'a HookRun> {
        self.hooks.filter(|hooks| hooks.permission == Some(ruling))
    }
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let rules = settings.rules.iter().map(CompiledRule::new).collect::<Result<_>>()?;
        Ok(Self { rules, prices: Prices::default() })
    }

    /// The first check that has something to say decides. Refusals come first, so that nothing
    /// later, be it a rule, a hook or a person, can lift one.
    pub fn judge(&self, case: &Case<'_>) -> PolicyAnswer {
        let cost = if case.cost.is_some() { case.known_cost() } else { Some(0.0) };
        let subject = case.subject(cost);
        let guards = self.guards(&subject);
        let rules = self.rules_and_grants(case);
        let answer = refusal(case, &guards)
            .or_else(|| suggestion(case))
            .or_else(|| rule_question(&guards))
            .or_else(|| sandbox_question(case, &rules, &subject))
            .or_else(|| price_question(case))
            .or_else(|| self.other_question(case))
            .or_else(|| by_allow_rules(&rules, &subject))
            .unwrap_or_else(|| by_autonomy(case));
        with_flow_question(case, PolicyAnswer { is_in_doubt: is_in_doubt(case, &guards), ..answer })
    }

    /// Whether the call is refused whatever it costs, so that its price need not be looked up.
    pub fn refuses_at_any_cost(&self, case: &Case<'_>) -> bool {
        refusal(case, &self.guards(&case.subject(None))).is_some()
    }

    /// The widest access that rules give a call, whether it asks for any or not.
    pub fn granted_access(&self, case: &Case<'_>) -> Option<ExtraAccess> {
        let subject = case.subject(Some(0.0));
        let rules = self.rules_and_grants(case);
        let widest_first = [ExtraAccess::Outside, ExtraAccess::Network];
        widest_first.into_iter().find(|&access| allowance::grants(&rules, &subject, access))
    }

    /// Each rule that refuses or asks, with whether it covers the call.
    fn guards(&self, subject: &Subject<'_>) -> Vec<(&CompiledRule, Cover)> {
        let guards = self.rules.iter().filter(|rule| rule.rule.then != Then::Allow);
        guards.map(|rule| (rule, rule.catches_any_part(subject))).collect()
    }

    fn rules_and_grants<'a>(&'a self, case: &Case<'a>) -> Vec<&'a CompiledRule> {
        self.rules.iter().chain(&case.grants.rules).collect()
    }

    /// What else asks at any level of autonomy.
    fn other_question(&self, case: &Case<'_>) -> Option<PolicyAnswer> {
        let script = case.assessment.script.as_ref();
        if let Some(part) = script.and_then(|script| script.unclear.as_ref())
            && self.rules.iter().any(|rule| rule.rule.command.is_some())
        {
            let reason = format!("`{part}` cannot be checked against the rules");
            return Some(PolicyAnswer::ask(Basis::UnclearCommand, reason));
        }
        if case.repeats_irreversible {
            let reason = "this irreversible call already ran in work that was rolled back";
            return Some(PolicyAnswer::ask(Basis::Repeat, reason));
        }
        let hooks = case.hooks_say(Ruling::Ask)?;
        let reason = if hooks.reason.is_empty() { "a hook asks for this" } else { &hooks.reason };
        Some(PolicyAnswer::ask(Basis::Hook, reason))
    }
}

/// No rule, grant or hook settles this question. One answer settles all that is asked about a call,
/// so any other question is a part of it.
fn with_flow_question(case: &Case<'_>, answer: PolicyAnswer) -> PolicyAnswer {
    let reason = match (&case.flow_question, answer.ruling) {
        (Some(question), Ruling::Allow) => question.clone(),
        (Some(question), Ruling::Ask) => format!("{question}; also, {}", answer.reason),
        _ => return answer,
    };
    PolicyAnswer { is_in_doubt: true, ..PolicyAnswer::ask(Basis::Flow, reason) }
}

fn basis_of(rule: &CompiledRule) -> Basis {
    Basis::Rule(rule.rule.to_string())
}

fn refusal(case: &Case<'_>, guards: &[(&CompiledRule, Cover)]) -> Option<PolicyAnswer> {
    for (guard, cover) in guards {
        let rule = &guard.rule;
        if rule.then == Then::Deny && *cover == Cover::Yes {
            let reason = rule.reason.clone().unwrap_or_else(|| format!("the rule is: {rule}"));
            return Some(PolicyAnswer::deny(basis_of(guard), reason));
        }
    }
    if let Some((basis, reason)) = &case.barred {
        return Some(PolicyAnswer::deny(basis.clone(), *reason));
    }
    if let Some(message) = &case.exhausted_budget {
        return Some(PolicyAnswer::deny(Basis::Budget, message));
    }
    if let Some(reason) = &case.assessment.blocked {
        return Some(PolicyAnswer::deny(Basis::Sandbox, reason));
    }
    if let Some(cap) = case.settings.limits.hard_cap
        && let Some(cost) = case.cost_over(cap)
    {
        let spent = case.spent;
        let reason = format!("it costs {cost}, and {spent} of the hard cap of {cap} is spent");
        return Some(PolicyAnswer::deny(Basis::HardCap, reason));
    }
    let hooks = case.hooks.filter(|hooks| hooks.blocked)?;
    Some(PolicyAnswer::deny(Basis::Hook, &hooks.reason))
}

fn is_in_doubt(case: &Case<'_>, guards: &[(&CompiledRule, Cover)]) -> bool {
    let is_unclear = case.assessment.script.as_ref().is_some_and(|script| script.unclear.is_some());
    let mut deny_rules = guards.iter().filter(|(guard, _)| guard.rule.then == Then::Deny);
    let may_be_denied = deny_rules.any(|(guard, cover)| {
        matches!(cover, Cover::Maybe(_)) || (is_unclear && guard.rule.command.is_some())
    });
    let has_bad_price = case.cost.is_some() && case.known_cost().is_none_or(|cost| cost < 0.0);
    may_be_denied || (has_bad_price && case.settings.limits.hard_cap.is_some())
}

fn suggestion(case: &Case<'_>) -> Option<PolicyAnswer> {
    let autonomy = case.settings.autonomy;
    if autonomy != Autonomy::Suggest || case.assessment.effect == Effect::Read {
        return None;
    }
    let reason = "it was shown to the user as a suggestion";
    Some(PolicyAnswer::new(Ruling::Suggest, Basis::Autonomy(word(&autonomy)), reason))
}

/// An `ask` rule asks at any level, and so does a guard that cannot be evaluated.
fn rule_question(guards: &[(&CompiledRule, Cover)]) -> Option<PolicyAnswer> {
    guards.iter().find_map(|(guard, cover)| match cover {
        Cover::Yes => {
            let reason = guard.rule.reason.as_deref().unwrap_or("a rule asks for this");
            Some(PolicyAnswer::ask(basis_of(guard), reason))
        }
        Cover::Maybe(cause) => Some(cannot_be_evaluated(guard, cause)),
        Cover::No => None,
    })
}

fn cannot_be_evaluated(rule: &CompiledRule, cause: &str) -> PolicyAnswer {
    PolicyAnswer::ask(basis_of(rule), format!("the rule cannot be evaluated: {cause}"))
}

/// Leaving the sandbox asks at any level, unless a rule or an earlier answer grants just that.
fn sandbox_question(
    case: &Case<'_>,
    rules: &[&CompiledRule],
    subject: &Subject<'_>,
) -> Option<PolicyAnswer> {
    let Assessment { escape, access, hosts, .. } = case.assessment;
    if let Some(escape) = escape {
        let question = PolicyAnswer::ask(Basis::Sandbox, escape);
        let Some(access) = *access else { return Some(question) };
        if !allowance::grants(rules, subject, access) {
            return Some(question.offering(Grant::for_call(case.tool, case.assessment)));
        }
    }
    let new_hosts: Vec<HostPattern> =
        hosts.iter().filter(|host| !case.grants.has_host(host)).cloned().collect();
    if new_hosts.is_empty() {
        return None;
    }
    let names: Vec<String> = new_hosts.iter().map(HostPattern::to_string).collect();
    let question =
        PolicyAnswer::ask(Basis::Hosts, format!("it asks to reach {}", names.join(", ")));
    Some(question.offering(Some(Grant::Hosts(new_hosts))))
}

fn price_question(case: &Case<'_>) -> Option<PolicyAnswer> {
    let unknown = |cause: &str| {
        Some(PolicyAnswer::ask(Basis::Price, format!("its price cannot be worked out: {cause}")))
    };
    match case.cost.as_ref()? {
        Err(cause) => unknown(cause),
        Ok(cost) if !cost.is_finite() => unknown("it is not finite"),
        Ok(cost) if *cost < 0.0 => {
            Some(PolicyAnswer::ask(Basis::Price, format!("its price, {cost}, is negative")))
        }
        Ok(_) => {
            let limit = case.settings.limits.spend?;
            let cost = case.cost_over(limit)?;
            let reason =
                format!("it costs {cost}, and {} of the {limit} allowed is spent", case.spent);
            Some(PolicyAnswer::ask(Basis::Spend, reason))
        }
    }
}

fn by_allow_rules(rules: &[&CompiledRule], subject: &Subject<'_>) -> Option<PolicyAnswer> {
    match allowance::allowance(rules, subject) {
        Allowance::Covered(rule) => Some(PolicyAnswer::new(Ruling::Allow, basis_of(rule), "")),
        Allowance::Unknown(rule, cause) => Some(cannot_be_evaluated(rule, &cause)),
        Allowance::NotCovered => None,
    }
}

/// The question that this asks is the only one that a hook's `allow` or a plain "always" settles.
fn by_autonomy(case: &Case<'_>) -> PolicyAnswer {
    let Settings { autonomy, limits, .. } = case.settings;
    let effect = case.assessment.effect;
    let is_within_spend =
        case.known_cost().is_some_and(|cost| cost == 0.0 || limits.spend.is_some());
    let runs_unasked = match autonomy {
        Autonomy::Alone => true,
        Autonomy::Limit => effect != Effect::Irreversible || is_within_spend,
        Autonomy::Approve | Autonomy::Suggest => effect == Effect::Read,
    };
    let basis = Basis::Autonomy(word(autonomy));
    if runs_unasked {
        return PolicyAnswer::new(Ruling::Allow, basis, "");
    }
    if let Some(hooks) = case.hooks_say(Ruling::Allow) {
        return PolicyAnswer::new(Ruling::Allow, Basis::Hook, &hooks.reason);
    }
    let offer = Grant::for_call(case.tool, case.assessment);
    PolicyAnswer::ask(basis, format!("it is {effect}")).offering(offer)
}

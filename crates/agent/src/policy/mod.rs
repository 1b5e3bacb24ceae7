//! Who decides: the first line that matches wins. Nothing here has an effect.

mod allowance;
pub mod expression;
pub mod rules;

pub use allowance::needs_no_rule;

use crate::grants::{Grant, Grants};
use crate::{Autonomy, Settings};
use expression::Expression;
use rules::{CompiledRule, Cover, Subject, Then};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use yoke_tools::{Assessment, ExtraAccess, HostPattern, Workspace};
use yoke_transcript::{Effect, Result, Ruling};

/// Sums of prices such as 0.1 are not exact.
const ROUNDING: f64 = 1e-9;

pub struct Policy {
    rules: Vec<CompiledRule>,
    prices: BTreeMap<String, Expression>,
}

/// All that is known about one valid call.
pub struct Case<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub assessment: &'a Assessment,
    pub workspace: &'a Workspace,
    /// What earlier calls spent or reserved.
    pub spent: f64,
    /// The budget that leaves no room for this call.
    pub spent_budget: Option<String>,
    /// It repeats an irreversible call from work that was rolled back.
    pub repeats_irreversible: bool,
    /// What a person allowed "always".
    pub grants: &'a Grants,
}

pub struct Finding {
    pub ruling: Ruling,
    pub rule: String,
    pub reason: String,
    pub cost: Option<f64>,
    /// For a question: what a person could allow so that it is not asked again.
    pub offer: Option<Grant>,
}

type Line = (Ruling, String, String);

fn line(ruling: Ruling, rule: &str, reason: impl Into<String>) -> Option<Line> {
    Some((ruling, rule.into(), reason.into()))
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let priced =
            settings.tools.iter().filter_map(|(name, tool)| Some((name, tool.cost.as_ref()?)));
        Ok(Self {
            rules: settings.rules.iter().map(CompiledRule::new).collect::<Result<_>>()?,
            prices: priced
                .map(|(name, cost)| Ok((name.clone(), Expression::from_setting(cost)?)))
                .collect::<Result<_>>()?,
        })
    }

    /// The widest access that rules give a call, whether it asks for any or not.
    pub fn access_for(
        &self,
        tool: &str,
        arguments: &Value,
        assessment: &Assessment,
        grants: &Grants,
        workspace: &Workspace,
        settings: &Settings,
    ) -> Option<ExtraAccess> {
        let variables =
            json!({"args": arguments, "vars": settings.vars, "tool": tool, "cost": 0.0});
        let subject = Subject { tool, assessment, variables, workspace };
        let rules: Vec<&CompiledRule> = self.rules.iter().chain(&grants.rules).collect();
        [ExtraAccess::Outside, ExtraAccess::Network]
            .into_iter()
            .find(|&access| allowance::grants(&rules, &subject, access))
    }

    pub fn judge(&self, case: &Case<'_>, settings: &Settings) -> Finding {
        let mut variables =
            json!({"args": case.arguments, "vars": settings.vars, "tool": case.tool});
        let price = self
            .prices
            .get(case.tool)
            .map(|price| price.number(&variables))
            .or(case.assessment.cost.clone());
        let price = price.map(|price| {
            price.and_then(
                |cost| if cost.is_finite() { Ok(cost) } else { Err("it is not finite".into()) },
            )
        });
        let cost = price.clone().and_then(Result::ok);
        // A price that failed leaves `cost` undefined, so that a rule on it fails too.
        if !matches!(price, Some(Err(_))) {
            variables["cost"] = cost.unwrap_or(0.0).into();
        }
        let subject = Subject {
            tool: case.tool,
            assessment: case.assessment,
            variables,
            workspace: case.workspace,
        };
        let guards = self.rules.iter().filter(|rule| rule.rule.then != Then::Allow);
        let caught: Vec<_> = guards.map(|rule| (rule, rule.catches_any_part(&subject))).collect();
        let finding =
            |(ruling, rule, reason): Line, offer| Finding { ruling, rule, reason, cost, offer };
        if let Some(refusal) = refusal(case, &caught, cost, settings) {
            return finding(refusal, None);
        }
        if settings.autonomy == Autonomy::Suggest && case.assessment.effect != Effect::Read {
            let reason = "it was shown to the user as a suggestion".into();
            return finding((Ruling::Suggest, "autonomy suggest".into(), reason), None);
        }
        if let Some(question) = rule_question(&caught) {
            return finding(question, None);
        }
        let rules: Vec<&CompiledRule> = self.rules.iter().chain(&case.grants.rules).collect();
        if let Some((question, offer)) = sandbox_question(case, &rules, &subject) {
            return finding(question, offer);
        }
        if let Some(line) =
            self.question(case, price, settings).or_else(|| allowance::allows(&rules, &subject))
        {
            return finding(line, None);
        }
        // "Always" works as an allow rule, so it settles only what the table asks.
        let line = table(case.assessment.effect, cost, settings);
        let offer =
            if line.0 == Ruling::Ask { Grant::for_call(case.tool, case.assessment) } else { None };
        finding(line, offer)
    }

    /// What else asks even at `alone`.
    fn question(
        &self,
        case: &Case<'_>,
        price: Option<Result<f64, String>>,
        settings: &Settings,
    ) -> Option<Line> {
        let ask = |rule: &str, reason: String| line(Ruling::Ask, rule, reason);
        let unclear = case.assessment.script.as_ref().and_then(|script| script.unclear.as_ref());
        match (price, settings.limits.spend, unclear) {
            (Some(Err(cause)), ..) => {
                ask("price", format!("its price cannot be worked out: {cause}"))
            }
            (Some(Ok(cost)), ..) if cost < 0.0 => {
                ask("price", format!("its price, {cost}, is negative"))
            }
            (Some(Ok(cost)), Some(spend), _)
                if cost > 0.0 && case.spent + cost > spend + ROUNDING =>
            {
                ask(
                    "limits.spend",
                    format!("it costs {cost}, and {} of the {spend} allowed is spent", case.spent),
                )
            }
            (.., Some(part)) if self.rules.iter().any(|rule| rule.rule.command.is_some()) => {
                ask("command rules", format!("`{part}` cannot be checked against the rules"))
            }
            _ if case.repeats_irreversible => ask(
                "repeat",
                "this irreversible call already ran in work that was rolled back".into(),
            ),
            _ => None,
        }
    }
}

/// An `ask` rule asks at any level, and so does a guard that cannot be evaluated.
fn rule_question(caught: &[(&CompiledRule, Cover)]) -> Option<Line> {
    caught.iter().find_map(|(CompiledRule { rule, .. }, cover)| {
        let reason = match cover {
            Cover::Yes => rule.reason.clone().unwrap_or("a rule asks for this".into()),
            Cover::Maybe(cause) => format!("the rule cannot be evaluated: {cause}"),
            Cover::No => return None,
        };
        line(Ruling::Ask, &rule.to_string(), reason)
    })
}

/// Leaving the sandbox asks at any level, unless a rule or an earlier answer grants just that.
fn sandbox_question(
    case: &Case<'_>,
    rules: &[&CompiledRule],
    subject: &Subject<'_>,
) -> Option<(Line, Option<Grant>)> {
    let Assessment { escape, access, hosts, .. } = case.assessment;
    if let Some(escape) = escape
        && !access.is_some_and(|access| allowance::grants(rules, subject, access))
    {
        let offer = access.and_then(|_| Grant::for_call(case.tool, case.assessment));
        return Some(((Ruling::Ask, "sandbox".into(), escape.clone()), offer));
    }
    let new: Vec<HostPattern> =
        hosts.iter().filter(|host| !case.grants.has_host(host)).cloned().collect();
    if new.is_empty() {
        return None;
    }
    let names: Vec<String> = new.iter().map(HostPattern::to_string).collect();
    let reason = format!("it asks to reach {}", names.join(", "));
    Some(((Ruling::Ask, crate::hosts::RULE.into(), reason), Some(Grant::Hosts(new))))
}

fn refusal(
    case: &Case<'_>,
    caught: &[(&CompiledRule, Cover)],
    cost: Option<f64>,
    settings: &Settings,
) -> Option<Line> {
    let deny = |rule: &str, reason: String| line(Ruling::Deny, rule, reason);
    let denied =
        caught.iter().find(|(rule, cover)| rule.rule.then == Then::Deny && *cover == Cover::Yes);
    match (denied, &case.spent_budget, &case.assessment.blocked, cost.zip(settings.limits.hard_cap))
    {
        (Some((CompiledRule { rule, .. }, _)), ..) => deny(
            &rule.to_string(),
            rule.reason.clone().unwrap_or_else(|| format!("the rule is: {rule}")),
        ),
        (_, Some(spent), ..) => deny("budget", spent.clone()),
        (_, _, Some(blocked), _) => deny("sandbox", blocked.clone()),
        (.., Some((cost, cap))) if cost > 0.0 && case.spent + cost > cap + ROUNDING => deny(
            "limits.hard_cap",
            format!("it costs {cost}, and {} of the hard cap of {cap} is spent", case.spent),
        ),
        _ => None,
    }
}

fn table(effect: Effect, cost: Option<f64>, settings: &Settings) -> Line {
    let within_spend = cost.is_some_and(|cost| cost == 0.0 || settings.limits.spend.is_some());
    let runs = match settings.autonomy {
        _ if effect == Effect::Read => true,
        Autonomy::Alone => true,
        Autonomy::Limit => effect == Effect::Reversible || within_spend,
        Autonomy::Approve | Autonomy::Suggest => false,
    };
    let rule = format!("autonomy {}", yoke_transcript::support::word(&settings.autonomy));
    if runs {
        (Ruling::Allow, rule, String::new())
    } else {
        (Ruling::Ask, rule, format!("it is {effect}"))
    }
}

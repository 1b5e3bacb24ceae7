//! Who decides: the first line that matches wins. Nothing here has an effect.

pub mod expression;
pub mod rules;

use crate::{Autonomy, Settings};
use expression::Expression;
use rules::{CompiledRule, Cover, Subject, Then};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use yoke_tools::{Assessment, Workspace};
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
    pub grants: &'a [CompiledRule],
}

pub struct Finding {
    pub ruling: Ruling,
    pub rule: String,
    pub reason: String,
    pub cost: Option<f64>,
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
        let caught: Vec<_> = self
            .rules
            .iter()
            .filter(|rule| rule.rule.then != Then::Allow)
            .map(|rule| (rule, rule.catches(&subject)))
            .collect();
        let only_shown =
            settings.autonomy == Autonomy::Suggest && case.assessment.effect != Effect::Read;
        let (ruling, rule, reason) = refusal(case, &caught, cost, settings)
            .or_else(|| {
                line(
                    Ruling::Suggest,
                    "autonomy suggest",
                    "it was shown to the user as a suggestion",
                )
                .filter(|_| only_shown)
            })
            .or_else(|| self.question(case, &caught, price, settings))
            .or_else(|| allowance(self.rules.iter().chain(case.grants), &subject))
            .unwrap_or_else(|| table(case.assessment.effect, cost, settings));
        Finding { ruling, rule, reason, cost }
    }

    /// What asks even at `alone`.
    fn question(
        &self,
        case: &Case<'_>,
        caught: &[(&CompiledRule, Cover)],
        price: Option<Result<f64, String>>,
        settings: &Settings,
    ) -> Option<Line> {
        let ask = |rule: &str, reason: String| line(Ruling::Ask, rule, reason);
        for (CompiledRule { rule, .. }, cover) in caught {
            match cover {
                Cover::Yes => {
                    return ask(
                        &rule.to_string(),
                        rule.reason.clone().unwrap_or("a rule asks for this".into()),
                    );
                }
                Cover::Maybe(cause) => {
                    return ask(
                        &rule.to_string(),
                        format!("the rule cannot be evaluated: {cause}"),
                    );
                }
                Cover::No => {}
            }
        }
        let unclear = case.assessment.script.as_ref().and_then(|script| script.unclear.as_ref());
        match (&case.assessment.escape, price, settings.limits.spend, unclear) {
            (Some(escape), ..) => ask("sandbox", escape.clone()),
            (_, Some(Err(cause)), ..) => {
                ask("price", format!("its price cannot be worked out: {cause}"))
            }
            (_, Some(Ok(cost)), ..) if cost < 0.0 => {
                ask("price", format!("its price, {cost}, is negative"))
            }
            (_, Some(Ok(cost)), Some(spend), _)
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

/// A shell command is allowed if each of its parts is allowed or only looks.
fn allowance<'a>(
    rules: impl Iterator<Item = &'a CompiledRule>,
    subject: &Subject<'_>,
) -> Option<Line> {
    let parts = subject.assessment.script.as_ref().map_or(&[][..], |script| &script.commands);
    let is_relevant = |rule: &&CompiledRule| {
        rule.rule.command.is_none() || parts.iter().any(|part| rule.admits_part(part))
    };
    let rules: Vec<_> = rules
        .filter(|rule| rule.rule.then == Then::Allow)
        .filter(is_relevant)
        .map(|rule| (rule, rule.admits(subject)))
        .collect();
    let admitting: Vec<&CompiledRule> =
        rules.iter().filter(|(_, cover)| *cover == Cover::Yes).map(|(rule, _)| *rule).collect();
    let every_part = subject.assessment.script.as_ref().is_some_and(|script| script.is_plain())
        && parts
            .iter()
            .all(|part| part.only_looks() || admitting.iter().any(|rule| rule.admits_part(part)));
    if let Some(allowing) = admitting.iter().find(|rule| rule.rule.command.is_none() || every_part)
    {
        return line(Ruling::Allow, &allowing.rule.to_string(), "");
    }
    rules.iter().find_map(|(rule, cover)| match cover {
        Cover::Maybe(cause) => line(
            Ruling::Ask,
            &rule.rule.to_string(),
            format!("the rule cannot be evaluated: {cause}"),
        ),
        _ => None,
    })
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

//! Making a request's settings fit its model, and saying what had to change.

use crate::device::Sampling;
use crate::facts::{ModelFacts, Parameter, Thinking};
use yoke_transcript::{Error, Result};

/// The efforts that providers have words for, from the least.
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// The smallest budget for thinking, and as much again for the reply.
const ROOM_TO_THINK: u64 = 2048;

/// Refuses a word that is no effort, for a model whose efforts are known.
pub fn check_effort(asked: &Sampling, facts: &ModelFacts) -> Result<()> {
    let (Some(effort), Some(taken)) = (&asked.reasoning_effort, &facts.efforts) else {
        return Ok(());
    };
    if taken.is_empty() || taken.contains(effort) || EFFORTS.contains(&effort.as_str()) {
        return Ok(());
    }
    Err(Error::usage(format!("there is no effort `{effort}`"))
        .hint(format!("use one of: {}", taken.join(", "))))
}

/// The settings that the model takes. Each change is a clause that follows the model's name.
pub fn sampling(asked: &Sampling, facts: &ModelFacts) -> (Sampling, Vec<String>) {
    let mut sampling = asked.clone();
    let mut changes = Vec::new();
    changes.extend(fit_effort(&mut sampling.reasoning_effort, facts));
    let is_cramped = sampling.max_output_tokens.is_some_and(|limit| limit < ROOM_TO_THINK);
    let can_stop = facts.efforts.iter().flatten().any(|effort| effort == "none");
    if let Some(effort) = sampling.reasoning_effort.as_mut().filter(|effort| *effort != "none")
        && facts.thinking == Some(Thinking::Budget)
        && is_cramped
        && can_stop
    {
        *effort = "none".into();
        changes.push(format!("needs an output limit of {ROOM_TO_THINK} to think, so it does not"));
    }
    let thinks = match sampling.reasoning_effort.as_deref() {
        Some(effort) => effort != "none",
        None => facts.thinks_by_default == Some(true),
    };
    let always = facts.refuses.iter().flatten().map(|parameter| (parameter, ""));
    let now = facts.refuses_while_thinking.iter().flatten().filter(|_| thinks);
    for (parameter, when) in always.chain(now.map(|parameter| (parameter, " while it thinks"))) {
        if remove(&mut sampling, *parameter) {
            let name = yoke_text::word(parameter);
            changes.push(format!("takes no `{name}`{when}, so that is left out"));
        }
    }
    let has_both = sampling.temperature.is_some() && sampling.top_p.is_some();
    if has_both && facts.one_sampling_setting == Some(true) {
        sampling.top_p = None;
        changes.push("takes no `top_p` beside `temperature`, so that is left out".into());
    }
    if let (Some(asked), Some(most)) = (sampling.max_output_tokens, facts.max_output)
        && asked > most
    {
        sampling.max_output_tokens = Some(most);
        changes.push(format!("writes at most {most} tokens, so that is the limit"));
    }
    (sampling, changes)
}

/// Says whether the parameter was set.
fn remove(sampling: &mut Sampling, parameter: Parameter) -> bool {
    match parameter {
        Parameter::Temperature => sampling.temperature.take().is_some(),
        Parameter::TopP => sampling.top_p.take().is_some(),
        Parameter::Seed => sampling.seed.take().is_some(),
        Parameter::Stop => !std::mem::take(&mut sampling.stop).is_empty(),
    }
}

fn fit_effort(effort: &mut Option<String>, facts: &ModelFacts) -> Option<String> {
    let taken = facts.efforts.as_ref()?;
    let asked = effort.clone().filter(|asked| !taken.contains(asked))?;
    if taken.is_empty() {
        *effort = None;
        return (asked != "none").then(|| "takes no effort, so that is left out".into());
    }
    let rank = |word: &str| EFFORTS.iter().position(|known| *known == word);
    let wanted = rank(&asked)?;
    let ranks = taken.iter().filter(|word| *word != "none").filter_map(|word| rank(word));
    let nearest = EFFORTS[ranks.min_by_key(|&rank| (rank.abs_diff(wanted), rank < wanted))?];
    *effort = Some(nearest.into());
    Some(format!("has no effort `{asked}`, so it gets `{nearest}`"))
}

//! Making a request's settings fit its model, and saying what had to change.

use crate::device::Sampling;
use crate::facts::{ModelFacts, Parameter};

/// The efforts that providers have words for, from the least.
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// The settings that the model takes. Each change is a clause that follows the model's name.
pub fn sampling(asked: &Sampling, facts: &ModelFacts) -> (Sampling, Vec<String>) {
    let mut sampling = asked.clone();
    let mut changes = Vec::new();
    changes.extend(fit_effort(&mut sampling.reasoning_effort, facts));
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
    // A word that is not ours may be the provider's own, and goes as it is.
    let rank = |word: &str| EFFORTS.iter().position(|known| *known == word);
    let wanted = rank(&asked)?;
    let ranks = taken.iter().filter(|word| *word != "none").filter_map(|word| rank(word));
    let nearest = EFFORTS[ranks.min_by_key(|&rank| (rank.abs_diff(wanted), rank < wanted))?];
    *effort = Some(nearest.into());
    Some(format!("has no effort `{asked}`, so it gets `{nearest}`"))
}

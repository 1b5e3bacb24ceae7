//! The planner's inputs from real trials, and what it predicts beside what they measured.

use super::Inputs;
use crate::{Scorer, Trial};
use serde::Serialize;
use yoke_agent::{Error, Result};

/// One figure, twice.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What it is.
    pub figure: String,
    /// In the trials.
    pub measured: f64,
    /// By the planner.
    pub predicted: f64,
}

/// What the trials say.
pub struct Fit {
    /// The inputs, with those that could be estimated replaced.
    pub inputs: Inputs,
    /// Where the model and the trials agree or not.
    pub rows: Vec<Row>,
}

fn mean<'a>(trials: impl IntoIterator<Item = &'a &'a Trial>, value: impl Fn(&Trial) -> f64) -> f64 {
    let (sum, count) = trials
        .into_iter()
        .fold((0.0, 0.0), |(sum, count), trial| (sum + value(trial), count + 1.0));
    sum / count
}

/// Finds the `p` that gives the measured success over the measured lengths.
pub fn fit(trials: &[Trial], mut inputs: Inputs) -> Result<Fit> {
    let usable: Vec<&Trial> =
        trials.iter().filter(|trial| trial.reward.is_some() && trial.steps.is_some()).collect();
    if usable.is_empty() {
        return Err(Error::usage("no result has both a reward and a count of steps")
            .hint("use the results of `yoke eval`, or pass --p and --steps"));
    }
    let steps = |trial: &Trial| trial.steps.unwrap_or(1).max(1) as f64;
    let passed = |trial: &Trial| f64::from(u8::from(trial.is_success()));
    let success = mean(&usable, passed);
    let narrow = |(low, high): (f64, f64), _| match (low + high) / 2.0 {
        p if mean(&usable, |trial| p.powf(steps(trial))) < success => (p, high),
        p => (low, p),
    };
    inputs.p =
        if success == 0.0 || success == 1.0 { success } else { (0..50).fold((0.0, 1.0), narrow).0 };
    inputs.steps = mean(&usable, steps).round() as u64;
    let tokens = mean(&usable, |trial| trial.input_tokens as f64);
    if tokens > 0.0 {
        inputs.base = mean(&usable, |trial| trial.first_tokens as f64);
        let pairs = mean(&usable, |trial| steps(trial) * (steps(trial) - 1.0) / 2.0);
        inputs.growth = if pairs > 0.0 {
            ((tokens - inputs.base * mean(&usable, steps)) / pairs).max(0.0)
        } else {
            0.0
        };
    }
    let length = inputs.steps as f64;
    let mut rows = Vec::new();
    let mut row = |figure: String, measured: f64, predicted: f64| {
        if measured.is_finite() {
            rows.push(Row { figure, measured, predicted });
        }
    };
    let mut scorer = Scorer::default();
    usable.iter().for_each(|trial| scorer.add("", trial));
    for estimate in scorer.scores(None)?.iter().flat_map(|score| &score.pass_hat).take(8) {
        row(
            format!("pass^{}", estimate.k),
            estimate.value,
            inputs.p.powf(length * estimate.k as f64),
        );
    }
    for (words, is_long) in [("up to", false), ("over", true)] {
        let part = || usable.iter().filter(|trial| (steps(trial) > length) == is_long);
        row(
            format!("success, {words} {length} steps"),
            mean(part(), passed),
            mean(part(), |trial| inputs.p.powf(steps(trial))),
        );
    }
    if tokens > 0.0 {
        row("tokens read per attempt".into(), tokens, inputs.tokens(length));
        row(
            "tokens read per completed task".into(),
            tokens / success,
            inputs.tokens(length) / inputs.p.powf(length),
        );
    }
    Ok(Fit { inputs, rows })
}

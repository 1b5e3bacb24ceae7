//! From trials to pass^k, pass@k, costs and comparisons.

use crate::Trial;
use crate::results::OUTAGE;
use crate::statistics::{all_of, mean_with_interval, sign_flip_p_value};
use serde::Serialize;
use std::collections::BTreeMap;
use yoke_agent::{Error, Result};

/// Unless more is asked for, the curves end here.
const LONGEST_CURVE: u64 = 20;
const SIGNIFICANCE: f64 = 0.05;

/// A chance for one `k`, with its 95% interval over tasks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// How many trials.
    pub k: u64,
    /// The unbiased estimate.
    pub value: f64,
    /// The start of the interval.
    pub low: f64,
    /// Its end.
    pub high: f64,
}

/// What is spent, on average.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spending {
    /// Model turns.
    pub steps: f64,
    /// Tokens read and written.
    pub tokens: f64,
    /// Time on the clock.
    pub seconds: f64,
    /// US dollars.
    pub cost: f64,
}

/// How one variant did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// Its name.
    pub variant: String,
    /// Tasks with at least one finished trial.
    pub tasks: usize,
    /// Finished trials.
    pub trials: u64,
    /// Those that succeeded.
    pub successes: u64,
    /// The mean of the tasks' mean rewards, in which a part of the whole reward counts too.
    pub mean_reward: f64,
    /// The fewest and the most trials that a task has.
    pub trials_per_task: (u64, u64),
    /// Attempts that the provider failed. They count neither for nor against.
    pub outages: u64,
    /// The chance that all of k trials succeed.
    pub pass_hat: Vec<Estimate>,
    /// The chance that at least one does.
    pub pass_at: Vec<Estimate>,
    /// For a trial, if the results say.
    pub per_attempt: Option<Spending>,
    /// All that was spent, over the successes; nothing without one.
    pub per_completed: Option<Spending>,
    /// The share of the tokens read that came from a cache.
    pub cache_hit_rate: Option<f64>,
    /// Failed trials by cause.
    pub failures: BTreeMap<String, u64>,
    /// Successes and trials for each `kind` of task.
    pub kinds: BTreeMap<String, (u64, u64)>,
}

/// Two variants on the tasks that both ran.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The baseline.
    pub first: String,
    /// The other.
    pub second: String,
    /// The tasks that they share.
    pub tasks: usize,
    /// The second's pass^1 less the first's.
    pub difference: f64,
    /// The start of its 95% interval.
    pub low: f64,
    /// Its end.
    pub high: f64,
    /// From a paired permutation test.
    pub p_value: f64,
    /// Chance alone could well give this difference.
    pub is_noise: bool,
    /// The tasks that succeed less often in the second.
    pub broke: Vec<String>,
    /// Those that succeed more often.
    pub fixed: Vec<String>,
}

#[derive(Default)]
struct Tally {
    /// Its source, and its number there. Trials that run at once finish in any order.
    rank: (usize, usize),
    /// Successes and trials.
    tasks: BTreeMap<String, (u64, u64)>,
    /// The sum of each task's rewards.
    rewards: BTreeMap<String, f64>,
    kinds: BTreeMap<String, (u64, u64)>,
    outages: u64,
    spent: Option<Spending>,
    cached: f64,
    read: f64,
    failures: BTreeMap<String, u64>,
}

/// Takes in trials one at a time, in memory that grows only with the tasks.
#[derive(Default)]
pub struct Scorer {
    variants: Vec<(String, Tally)>,
    source: usize,
}

impl Scorer {
    /// Fixes a variant's place in the order. The first is the baseline.
    pub fn expect(&mut self, variant: &str) {
        self.tally(variant, 0);
    }

    /// Puts the variants that are new from now on after those so far.
    pub fn next_source(&mut self) {
        self.source += 1;
    }

    fn tally(&mut self, variant: &str, number: usize) -> &mut Tally {
        let rank = (self.source, number);
        let place =
            self.variants.iter().position(|(name, _)| name == variant).unwrap_or_else(|| {
                let place = self.variants.partition_point(|(_, tally)| tally.rank <= rank);
                self.variants.insert(place, (variant.into(), Tally { rank, ..Tally::default() }));
                place
            });
        &mut self.variants[place].1
    }

    /// Counts a trial for `variant`.
    pub fn add(&mut self, variant: &str, trial: &Trial) {
        let tally = self.tally(variant, trial.variant_number);
        if trial.reward.is_none() {
            tally.outages += u64::from(trial.cause.as_deref().is_none_or(|cause| cause == OUTAGE));
            return;
        }
        *tally.rewards.entry(trial.task_id.clone()).or_default() += trial.reward.unwrap_or(0.0);
        let kind = trial.kind.clone().map(|kind| tally.kinds.entry(kind).or_default());
        for (successes, trials) in
            kind.into_iter().chain([tally.tasks.entry(trial.task_id.clone()).or_default()])
        {
            *successes += u64::from(trial.is_success());
            *trials += 1;
        }
        if !trial.is_success()
            && let Some(cause) = &trial.cause
        {
            *tally.failures.entry(cause.clone()).or_default() += 1;
        }
        if trial.yoke_results > 0 {
            let sum = tally.spent.get_or_insert_default();
            sum.steps += trial.steps.unwrap_or(0) as f64;
            sum.tokens += trial.tokens as f64;
            sum.seconds += trial.seconds;
            sum.cost += trial.cost;
            tally.cached += trial.cached_tokens as f64;
            tally.read += trial.input_tokens as f64;
        }
    }

    /// The scores up to `k`; by default, as far as every task has trials.
    pub fn scores(&self, k: Option<u64>) -> Result<Vec<Score>> {
        self.variants.iter().map(|(name, tally)| tally.score(name, k)).collect()
    }

    /// Each later variant beside the first.
    pub fn comparisons(&self) -> Vec<Comparison> {
        let Some(((first, base), others)) = self.variants.split_first() else { return Vec::new() };
        others.iter().filter_map(|(second, other)| base.compare(other, first, second)).collect()
    }

    /// Each variant beside the baseline's of the same name, or else beside its first.
    pub(crate) fn against(&self, baseline: &Self) -> Vec<Comparison> {
        let compare = |(name, tally): &(String, Tally)| {
            let namesake = baseline.variants.iter().find(|(other, _)| other == name);
            let (variant, base) = namesake.or(baseline.variants.first())?;
            base.compare(tally, format!("baseline {variant}").trim_end(), name)
        };
        self.variants.iter().filter_map(compare).collect()
    }

    pub(crate) fn has_task(&self, id: &str) -> bool {
        self.variants.iter().any(|(_, tally)| tally.tasks.contains_key(id))
    }

    /// What looks like a slip in the results.
    pub fn warnings(&self) -> Vec<String> {
        let mut first_spellings = BTreeMap::new();
        let ids = self.variants.iter().flat_map(|(_, tally)| tally.tasks.keys());
        let twins = ids.filter_map(|id| {
            let first = *first_spellings.entry(id.trim().to_lowercase()).or_insert(id);
            (first != id).then(|| {
                format!(
                    "`{first}` and `{id}` differ only in case or spaces, and count as two tasks"
                )
            })
        });
        let mut warnings: Vec<String> = twins.take(5).collect();
        warnings.dedup();
        warnings
    }
}

impl Tally {
    /// Nothing, if the two have no task in common.
    fn compare(&self, other: &Self, first: &str, second: &str) -> Option<Comparison> {
        let rate = |&(successes, trials): &(u64, u64)| successes as f64 / trials as f64;
        let change = |(task, counts)| Some((task, rate(other.tasks.get(task)?) - rate(counts)));
        let changes: Vec<(&String, f64)> = self.tasks.iter().filter_map(change).collect();
        if changes.is_empty() {
            return None;
        }
        let differences: Vec<f64> = changes.iter().map(|(_, change)| *change).collect();
        let (difference, low, high) = mean_with_interval(&differences, -1.0);
        let p_value = sign_flip_p_value(&differences);
        let tasks_where = |holds: fn(f64) -> bool| {
            changes
                .iter()
                .filter(|(_, change)| holds(*change))
                .map(|(task, _)| task.to_string())
                .collect()
        };
        Some(Comparison {
            first: first.into(),
            second: second.into(),
            tasks: changes.len(),
            difference,
            low,
            high,
            p_value,
            is_noise: p_value >= SIGNIFICANCE,
            broke: tasks_where(|change| change < 0.0),
            fixed: tasks_where(|change| change > 0.0),
        })
    }

    fn score(&self, variant: &str, k: Option<u64>) -> Result<Score> {
        let counts = || self.tasks.values();
        let thinnest = self.tasks.iter().min_by_key(|(_, (_, trials))| *trials);
        let fewest = thinnest.map_or(0, |(_, (_, trials))| *trials);
        if let Some(k) = k
            && k > fewest
            && let Some((task, _)) = thinnest
        {
            return Err(Error::usage(format!(
                "pass^{k} needs {k} trials of every task, and `{task}` has {fewest}"
            ))
            .hint(format!("pass -k {fewest}, or run more trials")));
        }
        let curve = |chance: fn(u64, u64, u64) -> f64| {
            let estimate = |k| {
                let values: Vec<f64> =
                    counts().map(|&(successes, trials)| chance(successes, trials, k)).collect();
                let (value, low, high) = mean_with_interval(&values, 0.0);
                Estimate { k, value, low, high }
            };
            (1..=k.unwrap_or(LONGEST_CURVE).min(fewest)).map(estimate).collect()
        };
        let (successes, trials) =
            counts().fold((0, 0), |sum, counts| (sum.0 + counts.0, sum.1 + counts.1));
        let over = |count: u64| {
            if count == 0 {
                return None;
            }
            let Spending { steps, tokens, seconds, cost } = self.spent?;
            let count = count as f64;
            Some(Spending {
                steps: steps / count,
                tokens: tokens / count,
                seconds: seconds / count,
                cost: cost / count,
            })
        };
        let means =
            self.rewards.values().zip(counts()).map(|(sum, (_, trials))| sum / *trials as f64);
        Ok(Score {
            variant: variant.into(),
            tasks: self.tasks.len(),
            trials,
            successes,
            mean_reward: means.sum::<f64>() / self.tasks.len().max(1) as f64,
            trials_per_task: (fewest, counts().map(|counts| counts.1).max().unwrap_or(0)),
            outages: self.outages,
            pass_hat: curve(all_of),
            pass_at: curve(|successes, trials, k| 1.0 - all_of(trials - successes, trials, k)),
            per_attempt: over(trials),
            per_completed: over(successes),
            cache_hit_rate: if self.read > 0.0 { Some(self.cached / self.read) } else { None },
            failures: self.failures.clone(),
            kinds: self.kinds.clone(),
        })
    }
}

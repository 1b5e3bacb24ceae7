//! The arithmetic of a chain of steps, each of which goes right independently, and a simulation
//! beside it. Real errors are not independent, so this plans and `yoke eval` measures.

mod fit;

pub use fit::{Fit, Row, fit};

use serde::Serialize;
use yoke_agent::{Error, Result};

const MAX_STEPS: u64 = 100_000;
/// A row's simulation is given this many steps in all, and is left out if that is too few.
const SIMULATED_STEPS: f64 = 2e6;
const MAX_RUNS: f64 = 20_000.0;
const MIN_RUNS: f64 = 100.0;

/// What is assumed.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Inputs {
    /// The chance that a step goes right.
    pub p: f64,
    /// Steps in the task.
    pub steps: u64,
    /// The chance that a review catches a mistake in the steps that it covers.
    pub catch: f64,
    /// What a review costs, in steps.
    pub review_cost: f64,
    /// Tokens read in the first step.
    pub base: f64,
    /// Tokens that each step adds.
    pub growth: f64,
    /// What a cached token costs, as a share of a new one.
    pub cached_share: f64,
    /// US dollars for a million tokens read.
    pub price: Option<f64>,
    /// Of the simulation.
    pub seed: u64,
}

/// A chain of some length with no review.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Chain {
    /// Its length.
    pub steps: u64,
    /// The chance that all steps go right.
    pub success: f64,
    /// The same in the simulation.
    pub simulated: Option<f64>,
    /// Tokens read in one attempt.
    pub tokens: f64,
    /// Tokens read for each success.
    pub tokens_per_completed: f64,
    /// The same with a prefix cache, in tokens at the full price.
    pub cached_tokens_per_completed: f64,
    /// US dollars for each success, without and with the cache.
    pub cost_per_completed: Option<(f64, f64)>,
}

/// What one attempt at the task comes to.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Effort {
    /// The chance that the accepted work is right.
    pub success: f64,
    /// Reviews.
    pub reviews: f64,
    /// Steps, those that are redone too.
    pub steps: f64,
}

/// One interval between reviews.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Interval {
    /// Steps between reviews; nothing for no review.
    pub every: Option<u64>,
    /// By the formulas.
    #[serde(flatten)]
    pub effort: Effort,
    /// By the simulation.
    pub simulated: Option<Effort>,
    /// Steps and reviews, in steps, for each success.
    pub work_per_completed: f64,
    /// No interval has less of that.
    pub best: bool,
}

/// All that follows from the inputs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// What was assumed.
    pub inputs: Inputs,
    /// The chance that the task goes right with no review.
    pub success: f64,
    /// The steps at which that falls to a half.
    pub halves_at: Option<f64>,
    /// Chains of several lengths.
    pub chains: Vec<Chain>,
    /// Intervals between reviews.
    pub reviews: Vec<Interval>,
}

impl Inputs {
    /// Tokens read over a number of steps.
    pub fn tokens(&self, steps: f64) -> f64 {
        steps * self.base + self.growth * steps * (steps - 1.0) / 2.0
    }

    /// The length and the number of the full review windows, and then of the shorter last one.
    fn review_windows(&self, every: u64) -> [(u64, u64); 2] {
        [
            (every, self.steps / every),
            (self.steps % every, u64::from(!self.steps.is_multiple_of(every))),
        ]
    }

    fn effort(&self, every: Option<u64>) -> Effort {
        let catch = if every.is_some() { self.catch } else { 0.0 };
        let mut sum = Effort { success: 1.0, reviews: 0.0, steps: 0.0 };
        for (length, count) in self
            .review_windows(every.unwrap_or(self.steps))
            .map(|(length, count)| (length as f64, count as f64))
        {
            let right = self.p.powf(length);
            let accepted = (right + (1.0 - right) * (1.0 - catch)).max(f64::MIN_POSITIVE);
            sum.success *= (right / accepted).powf(count);
            if every.is_some() {
                sum.reviews += count / accepted;
            }
            sum.steps += count * length / accepted;
        }
        sum
    }

    fn simulate(&self, every: Option<u64>) -> Option<Effort> {
        let runs = (SIMULATED_STEPS / self.effort(every).steps).min(MAX_RUNS).floor();
        if runs < MIN_RUNS {
            return None;
        }
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut sum = Effort { success: 0.0, reviews: 0.0, steps: 0.0 };
        for _ in 0..runs as u64 {
            let mut all_right = true;
            for length in self
                .review_windows(every.unwrap_or(self.steps))
                .into_iter()
                .flat_map(|(length, count)| (0..count).map(move |_| length))
            {
                all_right &= loop {
                    let is_right = (0..length).all(|_| random.f64() < self.p);
                    sum.steps += length as f64;
                    if every.is_some() {
                        sum.reviews += 1.0;
                    }
                    if is_right || every.is_none() || random.f64() >= self.catch {
                        break is_right;
                    }
                };
            }
            sum.success += f64::from(u8::from(all_right));
        }
        Some(Effort {
            success: sum.success / runs,
            reviews: sum.reviews / runs,
            steps: sum.steps / runs,
        })
    }

    fn chain(&self, steps: u64) -> Chain {
        let length = steps as f64;
        let shorter = Self { steps, ..*self };
        let success = self.p.powf(length);
        let tokens = self.tokens(length);
        // With a prefix cache each token is paid in full only the first time that it is read. The
        // last step reads all of them, so its prompt is the number of such tokens.
        let new = self.base + self.growth * (length - 1.0);
        let plain = tokens / success;
        let cached = (new + (tokens - new) * self.cached_share) / success;
        Chain {
            steps,
            success,
            simulated: shorter.simulate(None).map(|effort| effort.success),
            tokens,
            tokens_per_completed: plain,
            cached_tokens_per_completed: cached,
            cost_per_completed: self.price.map(|price| (plain * price / 1e6, cached * price / 1e6)),
        }
    }

    fn check(&self) -> Result<()> {
        let shares =
            [("--p", self.p), ("--catch", self.catch), ("--cached-share", self.cached_share)];
        let amounts = [
            ("--base", self.base),
            ("--growth", self.growth),
            ("--review-cost", self.review_cost),
            ("--price", self.price.unwrap_or(0.0)),
        ];
        if let Some((flag, _)) = shares.iter().find(|(_, share)| !(0.0..=1.0).contains(share)) {
            Err(Error::usage(format!("{flag} must be between 0 and 1")).hint("write 95% as 0.95"))
        } else if let Some((flag, _)) =
            amounts.iter().find(|(_, amount)| !(0.0..1e15).contains(amount))
        {
            Err(Error::usage(format!("{flag} must be a number that is not negative")))
        } else if !(1..=MAX_STEPS).contains(&self.steps) {
            Err(Error::usage(format!("--steps must be between 1 and {MAX_STEPS}")))
        } else {
            Ok(())
        }
    }

    /// Works it all out.
    pub fn plan(&self) -> Result<Plan> {
        self.check()?;
        let halves_at = if self.p < 1.0 { Some(0.5_f64.ln() / self.p.ln()) } else { None };
        let half = halves_at
            .map(|steps| steps.ceil() as u64)
            .filter(|steps| (1..=2 * self.steps).contains(steps));
        let short = [1, 2, 5, 10].into_iter().filter(|&steps| steps < self.steps);
        let lengths: std::collections::BTreeSet<u64> =
            short.chain(half).chain([self.steps, 2 * self.steps]).collect();
        let work = |every| {
            let effort = self.effort(every);
            (effort.steps + effort.reviews * self.review_cost) / effort.success
        };
        let all = || [None].into_iter().chain((1..=self.steps).map(Some));
        let best = all()
            .filter(|&every| work(every).is_finite())
            .min_by(|&a, &b| work(a).total_cmp(&work(b)));
        let is_round = |every: u64| {
            every <= 20 || every == self.steps || [50, 100, 200, 500, 1000].contains(&every)
        };
        let interval = |every| Interval {
            every,
            effort: self.effort(every),
            simulated: self.simulate(every),
            work_per_completed: work(every),
            best: Some(every) == best,
        };
        Ok(Plan {
            inputs: *self,
            success: self.effort(None).success,
            halves_at,
            chains: lengths.into_iter().map(|steps| self.chain(steps)).collect(),
            reviews: all()
                .filter(|&every| every.is_none_or(is_round) || Some(every) == best)
                .map(interval)
                .collect(),
        })
    }
}

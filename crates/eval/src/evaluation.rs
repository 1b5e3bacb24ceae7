//! Running a suite: trials side by side, under one budget, going on from where it stopped.

use crate::attempt::{Attempt, Wiring};
use crate::results::{OUTAGE, ResultsFile};
use crate::scratch::Scratch;
use crate::{Suite, Trial, Variant, read_results};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use yoke_agent::tools::BUILTIN_TOOLS;
use yoke_agent::transcript::Interrupt;
use yoke_agent::{Error, OWN_TOOLS, Result, Sources, Transcript};
use yoke_sys::{env, read_user_file};
use yoke_text::digest;

/// After this many outages in a row, the provider is taken to be down.
const MAX_OUTAGES: usize = 10;

/// How an evaluation ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Every trial has a reward.
    Complete,
    /// The provider failed some trials, which the next run repeats.
    Outages,
    /// The overall budget is spent.
    OverBudget,
    /// The user stopped it.
    Interrupted,
}

/// A suite with all that is needed to run it.
#[non_exhaustive]
pub struct Evaluation {
    /// The tasks.
    pub suite: Suite,
    /// Trials of each task.
    pub k: u64,
    /// What to compare; by default, one variant that changes nothing.
    pub variants: Vec<Variant>,
    /// Settings for every trial.
    pub sources: Sources,
    /// Trials at once.
    pub jobs: usize,
    /// US dollars for the whole evaluation, earlier runs of it included.
    pub max_cost: Option<f64>,
    /// Tokens for the whole evaluation.
    pub max_tokens: Option<u64>,
    /// Stops it.
    pub interrupt: Interrupt,
}

/// The overall budget, and what all trials have used of it. It is updated after every record.
struct Budget {
    spent: Mutex<Spent>,
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
    /// Stops every trial that is running.
    stop: Interrupt,
}

#[derive(Clone, Copy, Default)]
struct Spent {
    tokens: f64,
    cost: f64,
}

impl Budget {
    fn charge(&self, tokens: f64, cost: f64) {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        spent.tokens += tokens;
        spent.cost += cost;
    }

    fn is_exhausted(&self) -> bool {
        let Spent { tokens, cost } = *self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        self.max_tokens.is_some_and(|max| tokens >= max as f64)
            || self.max_cost.is_some_and(|max| cost >= max && cost > 0.0)
    }
}

/// How far an evaluation has got.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The places of the trials that have a reward.
    pub done: HashSet<usize>,
    /// The tokens spent, helpers' included.
    pub tokens: f64,
    /// The US dollars spent, helpers' included.
    pub cost: f64,
}

impl Evaluation {
    /// `k` trials of each task, one at a time, with no overall budget.
    pub fn new(suite: Suite, k: u64) -> Self {
        let variants = if suite.variants.is_empty() {
            vec![Variant::default()]
        } else {
            suite.variants.clone()
        };
        Self {
            suite,
            k,
            variants,
            sources: Sources::default(),
            jobs: 1,
            max_cost: None,
            max_tokens: None,
            interrupt: Interrupt::default(),
        }
    }

    /// Splits every variant into one for each value of a setting.
    pub fn vary(&mut self, key: &str, values: &[&str]) -> Result<()> {
        if let Some(twice) =
            (1..values.len()).find(|&place| values[..place].contains(&values[place]))
        {
            return Err(Error::usage(format!("{key} is given `{}` twice", values[twice])));
        }
        let extend = |base: &Variant, value: &str| {
            let assignment = format!("{key}={value}");
            Variant::new(
                format!("{} {assignment}", base.name).trim_start(),
                [base.assignments.clone(), vec![assignment.clone()]].concat(),
            )
        };
        let split = |base| values.iter().map(move |value| extend(base, value));
        self.variants = self.variants.iter().flat_map(split).collect();
        Ok(())
    }

    /// How many trials there are in all.
    pub fn size(&self) -> usize {
        (self.k as usize).saturating_mul(self.trials_per_round())
    }

    /// Whether a trial is one of these. Its folder may also hold those of a wider evaluation.
    pub fn includes(&self, trial: &Trial) -> bool {
        trial.trial < self.k
            && self.variants.iter().any(|variant| variant.name == trial.variant)
            && self.suite.tasks.iter().any(|task| task.id() == trial.task_id)
    }

    fn trials_per_round(&self) -> usize {
        self.suite.tasks.len() * self.variants.len()
    }

    /// The trial at a place in the order. Every task and variant runs once before any runs again,
    /// so that the results are balanced even if the evaluation stops early.
    pub fn attempt(&self, place: usize) -> Attempt<'_> {
        let variant = &self.variants[place % self.variants.len()];
        let task = &self.suite.tasks[place % self.trials_per_round() / self.variants.len()];
        let mut sources = self.suite.sources(task, &self.sources);
        sources.assignments.extend(variant.assignments.clone());
        let config = sources.config.as_deref().and_then(|file| read_user_file(file).ok());
        let fingerprint = digest(format!(
            "{} {:?} {config:?} {:?}",
            task.digest,
            sources.assignments,
            env("YOKE_DEVICE")
        ))[..16]
            .into();
        let number = (place / self.trials_per_round()) as u64;
        let plain =
            |name: &str| name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
        let name = format!(
            "{:.80}-{}-{number}.jsonl",
            plain(task.id()),
            &digest(format!("{}\n{}", variant.name, task.id()))[..8]
        );
        let trial = Trial {
            variant: variant.name.clone(),
            variant_number: place % self.variants.len(),
            task_id: task.id().into(),
            trial: number,
            kind: task.file.kind.clone(),
            transcript: Some(Path::new("transcripts").join(name)),
            fingerprint,
            prompt_digest: task.prompt_digest(),
            ..Trial::default()
        };
        Attempt { task, sources, trial }
    }

    /// Checks every task's settings, and opens every device once. Nothing is spent.
    pub fn check(&self, wiring: Wiring<'_>) -> Result<()> {
        let scratch = Scratch::new()?;
        let mut opened = HashSet::new();
        let mut tools: BTreeSet<String> =
            BUILTIN_TOOLS.iter().chain(&OWN_TOOLS).map(|name| name.to_string()).collect();
        for attempt in (0..self.trials_per_round()).map(|place| self.attempt(place)) {
            let about = |error: Error| error.about(format_args!("task `{}`", attempt.task.id()));
            let (agent, devices) = attempt.rehearse(&scratch, wiring).map_err(about)?;
            tools.extend(agent.tools().iter().map(|tool| tool.spec().name.clone()));
            for device in devices.into_iter().filter(|device| opened.insert(device.clone())) {
                if agent.open_model(&device).map_err(about)?.price.is_none()
                    && self.max_cost.is_some()
                {
                    return Err(Error::usage(format!(
                        "a budget of dollars needs the price of {device}"
                    ))
                    .hint("add it to `prices` in the settings"));
                }
            }
        }
        self.suite.tasks.iter().try_for_each(|task| task.check_tool_names(&tools))
    }

    /// How far the results in `folder` have got. It fails if they are of other tasks or settings.
    pub fn progress(&self, folder: &Path) -> Result<Progress> {
        let firsts = (0..self.trials_per_round()).map(|place| (place, self.attempt(place).trial));
        let known: HashMap<_, _> = firsts
            .map(|(place, trial)| ((trial.variant, trial.task_id), (place, trial.fingerprint)))
            .collect();
        let mut progress = Progress::default();
        let mut stale = None;
        if crate::results::file_at(folder).is_file() {
            read_results(folder, |trial| {
                progress.tokens += trial.tokens as f64 + trial.helper_tokens as f64;
                progress.cost += trial.cost + trial.helper_cost;
                match known.get(&(trial.variant.clone(), trial.task_id.clone())) {
                    _ if trial.reward.is_none() => {}
                    Some((_, fingerprint)) if *fingerprint != trial.fingerprint => {
                        stale = Some(trial.task_id)
                    }
                    Some((place, _)) if trial.trial < self.k => {
                        progress
                            .done
                            .insert(place + trial.trial as usize * self.trials_per_round());
                    }
                    _ => {}
                }
            })?;
        }
        if let Some(task) = stale {
            return Err(Error::usage(format!(
                "{} has results of `{task}` with another text or other settings",
                folder.display()
            ))
            .hint("name a new folder with -o"));
        }
        Ok(progress)
    }

    /// Runs the trials that have no reward in `folder` yet. `finished` hears of each, with how many
    /// then have one. `wiring` turns settings into an agent: `&Agent::new` will do.
    pub fn run(
        &self,
        folder: &Path,
        wiring: Wiring<'_>,
        mut finished: impl FnMut(&Trial, usize),
    ) -> Result<Outcome> {
        let mut results = ResultsFile::open(folder)?;
        std::fs::create_dir_all(folder.join("transcripts"))?;
        let Progress { done, tokens: spent_tokens, cost: spent_cost } = self.progress(folder)?;
        let budget = Arc::new(Budget {
            spent: Mutex::default(),
            max_tokens: self.max_tokens,
            max_cost: self.max_cost,
            stop: Interrupt::default(),
        });
        budget.charge(spent_tokens, spent_cost);
        let next = AtomicUsize::new(0);
        let (sender, trials) = mpsc::sync_channel(self.jobs);
        let mut count = done.len();
        let mut outages = 0;
        let mut failure: Option<Error> = None;
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, self.jobs.clamp(1, self.size().max(1))) {
                let places = std::iter::from_fn(|| {
                    Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&place| {
                        place < self.size() && !budget.stop.is_raised() && !budget.is_exhausted()
                    })
                });
                let run = |place| self.run_one(self.attempt(place), folder, wiring, &budget);
                let mut open = places.filter(|place| !done.contains(place));
                scope.spawn(move || {
                    open.try_for_each(|place| sender.send(run(place)).map_err(drop))
                });
            }
            loop {
                match trials.recv_timeout(Interrupt::POLL).map(|trial: Result<Trial>| {
                    trial.and_then(|trial| results.append(&trial).map(|()| trial))
                }) {
                    Ok(Ok(trial)) => {
                        outages =
                            if trial.cause.as_deref() == Some(OUTAGE) { outages + 1 } else { 0 };
                        count += usize::from(trial.reward.is_some());
                        finished(&trial, count);
                    }
                    Ok(Err(error)) => drop(failure.get_or_insert(error)),
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                    Err(_) => break,
                }
                if self.interrupt.is_raised() || failure.is_some() || outages >= MAX_OUTAGES {
                    budget.stop.raise();
                }
            }
        });
        if let Some(error) = failure {
            return Err(error);
        }
        Ok(if count == self.size() {
            Outcome::Complete
        } else if self.interrupt.is_raised() {
            Outcome::Interrupted
        } else if budget.is_exhausted() {
            Outcome::OverBudget
        } else {
            Outcome::Outages
        })
    }

    fn run_one(
        &self,
        attempt: Attempt<'_>,
        folder: &Path,
        wiring: Wiring<'_>,
        budget: &Arc<Budget>,
    ) -> Result<Trial> {
        let path: PathBuf = folder.join(attempt.trial.transcript.clone().unwrap_or_default());
        // An unfinished trial's workspace is gone, so it starts again.
        let _ = std::fs::remove_file(&path);
        let mut transcript = Transcript::open(path)?;
        let watched_budget = budget.clone();
        let mut charged_tokens: u64 = 0;
        let mut charged_cost: f64 = 0.0;
        transcript.watch(move |_, state| {
            let tokens = state.used().tokens;
            let cost = state.used().cost;
            watched_budget.charge((tokens - charged_tokens) as f64, cost - charged_cost);
            charged_tokens = tokens;
            charged_cost = cost;
            // If this record was the final answer, it has been paid for already, so the trial is
            // allowed to go on to its checks.
            if watched_budget.is_exhausted() && state.answer().is_none() {
                watched_budget.stop.raise();
            }
        });
        attempt
            .run(&mut transcript, wiring, &budget.stop)
            .inspect(|trial| budget.charge(trial.helper_tokens as f64, trial.helper_cost))
    }
}

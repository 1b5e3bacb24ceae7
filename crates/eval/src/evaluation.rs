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
use yoke_agent::transcript::support::{digest, env, read_user_file};
use yoke_agent::{Error, OWN_TOOLS, Result, Sources, Transcript};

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

/// What all trials have used, kept up to date step by step.
struct Purse {
    spent: Mutex<(f64, f64)>,
    most: (Option<u64>, Option<f64>),
    stop: Interrupt,
}

impl Purse {
    fn pay(&self, tokens: f64, cost: f64) {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        *spent = (spent.0 + tokens, spent.1 + cost);
    }

    fn is_empty(&self) -> bool {
        let (tokens, cost) = *self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        self.most.0.is_some_and(|most| tokens >= most as f64)
            || self.most.1.is_some_and(|most| cost >= most && cost > 0.0)
    }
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
        (self.k as usize).saturating_mul(self.round())
    }

    /// Whether a trial is one of these. Its folder may also hold those of a wider evaluation.
    pub fn includes(&self, trial: &Trial) -> bool {
        trial.trial < self.k
            && self.variants.iter().any(|variant| variant.name == trial.variant)
            && self.suite.tasks.iter().any(|task| task.id() == trial.task_id)
    }

    fn round(&self) -> usize {
        self.suite.tasks.len() * self.variants.len()
    }

    /// The trial at a place in the order: round by round, so that a part of the results is balanced.
    #[doc(hidden)]
    pub fn attempt(&self, place: usize) -> Attempt<'_> {
        let (variant, task) = (
            &self.variants[place % self.variants.len()],
            &self.suite.tasks[place % self.round() / self.variants.len()],
        );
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
        let (number, plain) = ((place / self.round()) as u64, |name: &str| {
            name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_")
        });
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
            ..Trial::default()
        };
        Attempt { task, sources, trial }
    }

    /// Checks every task's settings, and opens every device once. Nothing is spent.
    pub fn check(&self, wiring: Wiring<'_>) -> Result<()> {
        let (scratch, mut opened) = (Scratch::new()?, HashSet::new());
        let mut tools: BTreeSet<String> =
            BUILTIN_TOOLS.iter().chain(&OWN_TOOLS).map(|name| name.to_string()).collect();
        for attempt in (0..self.round()).map(|place| self.attempt(place)) {
            let about = |error: Error| error.about(format_args!("task `{}`", attempt.task.id()));
            let (agent, devices) = attempt.rehearse(scratch.root(), wiring).map_err(about)?;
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

    /// Which places have a reward in `folder`, and the tokens and dollars spent there. It fails if
    /// those results are of other tasks or settings.
    #[doc(hidden)]
    pub fn progress(&self, folder: &Path) -> Result<(HashSet<usize>, (f64, f64))> {
        let firsts = (0..self.round()).map(|place| (place, self.attempt(place).trial));
        let known: HashMap<_, _> = firsts
            .map(|(place, trial)| ((trial.variant, trial.task_id), (place, trial.fingerprint)))
            .collect();
        let (mut done, mut spent, mut stale) = (HashSet::new(), (0.0, 0.0), None);
        if crate::results::file_at(folder).is_file() {
            read_results(folder, |trial| {
                spent = (
                    spent.0 + trial.tokens as f64 + trial.helper_tokens as f64,
                    spent.1 + trial.cost + trial.helper_cost,
                );
                match known.get(&(trial.variant.clone(), trial.task_id.clone())) {
                    _ if trial.reward.is_none() => {}
                    Some((_, fingerprint)) if *fingerprint != trial.fingerprint => {
                        stale = Some(trial.task_id)
                    }
                    Some((place, _)) if trial.trial < self.k => {
                        done.extend([place + trial.trial as usize * self.round()])
                    }
                    _ => {}
                }
            })?;
        }
        stale.map_or(Ok((done, spent)), |task| {
            Err(Error::usage(format!(
                "{} has results of `{task}` with another text or other settings",
                folder.display()
            ))
            .hint("name a new folder with -o"))
        })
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
        let (done, spent) = self.progress(folder)?;
        let purse = Arc::new(Purse {
            spent: Mutex::default(),
            most: (self.max_tokens, self.max_cost),
            stop: Interrupt::default(),
        });
        purse.pay(spent.0, spent.1);
        let (next, (sender, trials)) = (AtomicUsize::new(0), mpsc::sync_channel(self.jobs));
        let (mut count, mut outages, mut failure) = (done.len(), 0, None);
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, self.jobs.clamp(1, self.size().max(1))) {
                let places = std::iter::from_fn(|| {
                    Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&place| {
                        place < self.size() && !purse.stop.is_raised() && !purse.is_empty()
                    })
                });
                let run = |place| self.run_one(self.attempt(place), folder, wiring, &purse);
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
                    purse.stop.raise();
                }
            }
        });
        failure.map_or(Ok(()), Err)?;
        Ok(match count == self.size() {
            true => Outcome::Complete,
            false if self.interrupt.is_raised() => Outcome::Interrupted,
            false if purse.is_empty() => Outcome::OverBudget,
            false => Outcome::Outages,
        })
    }

    fn run_one(
        &self,
        attempt: Attempt<'_>,
        folder: &Path,
        wiring: Wiring<'_>,
        purse: &Arc<Purse>,
    ) -> Result<Trial> {
        let path: PathBuf = folder.join(attempt.trial.transcript.clone().unwrap_or_default());
        // An unfinished trial's workspace is gone, so it starts again.
        let _ = std::fs::remove_file(&path);
        let (mut transcript, payer, mut paid) = (Transcript::open(path)?, purse.clone(), (0, 0.0));
        transcript.watch(move |_, state| {
            let before = std::mem::replace(&mut paid, (state.used().tokens, state.used().cost));
            payer.pay((paid.0 - before.0) as f64, paid.1 - before.1);
            // An answer that is paid for is still checked.
            if payer.is_empty() && state.answer().is_none() {
                payer.stop.raise();
            }
        });
        attempt
            .run(&mut transcript, wiring, &purse.stop)
            .inspect(|trial| purse.pay(trial.helper_tokens as f64, trial.helper_cost))
    }
}

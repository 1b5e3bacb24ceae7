//! `yoke-fleet eval`: each trial of a suite as a run, gathered into a folder of results.

use super::arguments::Place;
use super::request::{Request, SettingFlags, Takeover};
use super::submit::follow;
use crate::concurrency::{lock, side_by_side};
use crate::format::TrialOrder;
use crate::output::{print, say};
use crate::snapshots::Mirror;
use crate::store::RunStore;
use crate::temporal::Temporal;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use yoke_agent::{Error, Result, State, new_conversation_id};
use yoke_eval::{Evaluation, ResultsFile, Scorer, Suite, Trial, read_results};
use yoke_sys::{read_user_file, write_atomically};
use yoke_text::digest;

const MAX_TRIALS: usize = 10_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of tasks, or one task's file
    suite: PathBuf,
    /// Trials of each task
    #[arg(short, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    k: u64,
    /// The folder for the results; what it already has is not run again [default: eval-results/SUITE-fleet]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Trials under way at once
    #[arg(short, long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=2000))]
    jobs: u16,
    /// Compare values of a setting, as in --vary protocol=native,react
    #[arg(long, value_name = "KEY=A,B")]
    vary: Vec<String>,
    /// The folder to send, if the suite uses files outside its own
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Start no more trials once this many US dollars are spent
    #[arg(long, value_name = "DOLLARS")]
    total_cost: Option<f64>,
    /// Start no more trials once this many tokens are spent
    #[arg(long, value_name = "N")]
    total_tokens: Option<u64>,
    #[command(flatten)]
    takeover: Takeover,
    #[command(flatten)]
    settings: SettingFlags,
}

/// The request for each task and variant. Its trials differ only in their rows.
fn requests(evaluation: &Evaluation, root: &Path, store: &RunStore) -> Result<Vec<Request>> {
    let inside = |folder: &Path| {
        folder.strip_prefix(root).map(PathBuf::from).map_err(|_| {
            Error::usage(format!("the suite uses {}, which would not be sent", folder.display()))
                .hint("name a folder that holds both with --root")
        })
    };
    let suite = Mirror::briefly(store, root, Mirror::save_sources)?;
    let request = |place| {
        let mut attempt = evaluation.attempt(place);
        let (text, [own, above]) = attempt.task.source();
        if let Some(file) =
            attempt.sources.config.take().map(|file| file.canonicalize()).transpose()?
        {
            let lowest = (read_user_file(&file)?, file.parent().unwrap_or(root).into());
            attempt.sources.overlays.insert(0, lowest);
        }
        let mut request = Request::new(&attempt.sources, &[own, above, Path::new("")])?;
        for (_, folder) in &mut request.task.overlays {
            *folder = inside(folder)?;
        }
        let workspace = attempt.workspace()?;
        request.task.files = Some(Mirror::briefly(store, workspace.root(), Mirror::save)?);
        request.task.suite = Some(suite.clone());
        request.task.trial = Some(TrialOrder {
            text: text.into(),
            folders: [inside(own)?, inside(above)?],
            row: attempt.trial,
            tools: BTreeSet::new(),
            needs_prices: evaluation.max_cost.is_some(),
        });
        Ok(request)
    };
    let mut requests = (0..evaluation.size() / evaluation.k as usize)
        .map(request)
        .collect::<Result<Vec<Request>>>()?;
    let tools: BTreeSet<String> = requests.iter().flat_map(|each| each.tools.clone()).collect();
    for trial in requests.iter_mut().filter_map(|each| each.task.trial.as_mut()) {
        trial.tools.clone_from(&tools);
    }
    Ok(requests)
}

/// A random name for the evaluation in `folder`, by which its runs are found again.
fn name_of(folder: &Path) -> Result<String> {
    let file = folder.join(".fleet");
    if !file.exists() {
        write_atomically(&file, new_conversation_id()?.as_bytes())?;
    }
    Ok(read_user_file(&file)?)
}

fn collect(
    run: &str,
    (store, temporal): &(RunStore, Temporal),
    mut row: Trial,
    folder: &Path,
) -> Result<Trial> {
    follow(run, store, temporal)?;
    let whole = store.transcript(run)?;
    write_atomically(
        &folder.join(row.transcript.clone().unwrap_or_default()),
        whole.lines.as_bytes(),
    )?;
    if let Some(finished) = whole.header.trial {
        return Ok(finished);
    }
    // The run was cancelled, or its settings were refused. A row without a reward is recorded.
    // Such rows are counted in a run's id, so the next try starts a new run.
    let state = State::read(whole.lines.as_bytes())?;
    row.detail = state
        .stop()
        .map(|stop| stop.hint.iter().fold(Error::usage(&stop.message), Error::hint).to_string());
    row.yoke_results = yoke_eval::RESULTS_VERSION;
    row.cause = Some("interrupted".into());
    Ok(row)
}

pub fn run(args: &Args, place: &Place) -> Result<u8> {
    let mut evaluation = Evaluation::new(Suite::read(&args.suite)?, args.k);
    evaluation.sources = args.settings.sources();
    evaluation.max_cost = args.total_cost;
    for axis in &args.vary {
        let (key, values) =
            axis.split_once('=').ok_or_else(|| Error::usage(format!("`{axis}` is not KEY=A,B")))?;
        evaluation.vary(key, &Vec::from_iter(values.split(',')))?;
    }
    if evaluation.size() > MAX_TRIALS {
        return Err(Error::usage(format!("that is over the limit of {MAX_TRIALS} trials")));
    }
    let fleet = place.open()?;
    let suite = args.suite.canonicalize()?;
    let [_, own_folder] = evaluation.suite.tasks[0].source().1;
    let root = args.root.as_deref().unwrap_or(own_folder);
    let root = root.canonicalize().map_err(|cause| Error::usage(cause).about(root.display()))?;
    let requests = requests(&evaluation, &root, &fleet.0)?;
    let default = format!("eval-results/{}-fleet", suite.file_stem().unwrap_or_default().display());
    let folder = args.output.clone().unwrap_or(default.into());
    let results = ResultsFile::open(&folder)?;
    let name = name_of(&folder)?;
    let progress = evaluation.progress(&folder)?;
    let done = progress.done;
    let mut tries = HashMap::new();
    read_results(&folder, |row| {
        *tries.entry(row.transcript).or_insert(0) += usize::from(row.reward.is_none())
    })?;
    say(format_args!(
        "{} of {} trials are left; after Ctrl-C the same command goes on",
        evaluation.size() - done.len(),
        evaluation.size()
    ));
    let ledger = Mutex::new((results, (progress.tokens, progress.cost)));
    let halts = Mutex::new(None);
    let is_spent = |(tokens, cost): (f64, f64)| {
        args.total_tokens.is_some_and(|most| tokens >= most as f64)
            || args.total_cost.is_some_and(|most| cost >= most && cost > 0.0)
    };
    side_by_side(0..evaluation.size(), args.jobs.into(), |place| {
        if done.contains(&place) || is_spent(lock(&ledger).1) || lock(&halts).is_some() {
            return Ok(());
        }
        let mut request = requests[place % requests.len()].clone();
        let row = evaluation.attempt(place).trial;
        request.task.trial.iter_mut().for_each(|trial| trial.row = row.clone());
        let earlier = tries.get(&row.transcript).copied().unwrap_or(0);
        let which = serde_json::json!((&name, earlier, &row.transcript, &row.fingerprint));
        let run = format!("eval-{}", &digest(which.to_string())[..20]);
        // A trial that is under way keeps what it was sent, though the folder has changed since.
        if let Some(sent) = fleet.0.find_task(&run)? {
            request.task = sent;
        }
        request.submit(&run, &fleet, &args.takeover)?;
        let row = collect(&run, &fleet, row, &folder)?;
        if row.reward.is_none() {
            lock(&halts).get_or_insert(format!(
                "task `{}`: {}",
                row.task_id,
                row.detail.as_deref().unwrap_or("cancelled")
            ));
        }
        let (results, spent) = &mut *lock(&ledger);
        *spent = (
            spent.0 + (row.tokens + row.helper_tokens) as f64,
            spent.1 + row.cost + row.helper_cost,
        );
        results.append(&row)
    })?;
    let halt = lock(&halts).take();
    conclude(&evaluation, &folder, halt)
}

fn conclude(evaluation: &Evaluation, folder: &Path, halt: Option<String>) -> Result<u8> {
    if let Some(why) = halt {
        say(why);
        return Err(Error::failed("the evaluation is not complete")
            .hint("the same command goes on with it"));
    } else if evaluation.progress(folder)?.done.len() < evaluation.size() {
        say("the overall budget is spent, so the evaluation is not complete");
        return Ok(3);
    }
    let mut scorer = Scorer::default();
    read_results(folder, |trial| {
        if evaluation.includes(&trial) {
            scorer.add(&trial.variant, &trial);
        }
    })?;
    for score in scorer.scores(None)? {
        print(
            format!("{} {} of {} trials succeeded\n", score.variant, score.successes, score.trials)
                .trim_start(),
        )?;
    }
    say(format_args!("`yoke score` and `yoke report` read {}", folder.display()));
    Ok(0)
}

//! `yoke eval`: runs each task of a suite k times, and scores the trials.

use super::baseline::BaselineFlags;
use super::data_flags::DataFlags;
use super::score::report_scores;
use crate::options::{Options, check_finite};
use crate::terminal::{eprint_faint, quoted, say, warn};
use crate::{signals, wiring};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use yoke_agent::{Error, Result};
use yoke_eval::{Evaluation, Outcome, Scorer, Task, Trial, read_results, write_junit};
use yoke_text::{clip, printable};

const MAX_TRIALS: usize = 100_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of tasks, one task's file, or a data set as .csv or .jsonl
    suite: PathBuf,
    /// Run this shell command as the agent: it gets the prompt on stdin, and prints its answer
    #[arg(long, value_name = "COMMAND")]
    agent: Option<String>,
    /// Run only the first N tasks
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Trials of each task
    #[arg(short, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    k: u64,
    /// The folder for the results; what it already has is not run again [default: eval-results/SUITE-N]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Trials at once [default: 4, or 1 with a local model]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Compare values of a setting, as in --vary protocol=native,react; so does -d, given twice. `\,` is a comma
    #[arg(long, value_name = "KEY=A,B")]
    vary: Vec<String>,
    /// Run only this variant of suite.toml; may be repeated
    #[arg(long = "variant", value_name = "NAME")]
    variants: Vec<String>,
    /// Run only this task; may be repeated
    #[arg(long = "task", value_name = "NAME")]
    tasks: Vec<String>,
    /// US dollars for the whole evaluation; --max-cost is for each trial
    #[arg(long, value_name = "DOLLARS")]
    total_cost: Option<f64>,
    /// Tokens for the whole evaluation
    #[arg(long, value_name = "N")]
    total_tokens: Option<u64>,
    /// Exit with 1 if pass^1 is below this, such as 0.8
    #[arg(long, value_name = "SHARE", value_parser = super::score::share)]
    min_pass: Option<f64>,
    /// Write the trials as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    options: Options,
}

/// Keeps the items that are named, or all if none is.
fn select<T>(items: &mut Vec<T>, names: &[String], name_of: impl Fn(&T) -> &str) -> Result<()> {
    if let Some(unknown) = names.iter().find(|name| items.iter().all(|item| name_of(item) != *name))
    {
        let known: Vec<&str> = items.iter().map(&name_of).collect();
        return Err(Error::usage(format!("the suite has no `{unknown}`"))
            .hint(format!("choose from: {}", clip(&known.join(", "), 500))));
    }
    items.retain(|item| names.is_empty() || names.iter().any(|name| name == name_of(item)));
    Ok(())
}

/// The values of `--vary`. A comma parts them, unless it is written `\,` or stands in brackets or
/// double quotes. One that a space follows is prose, if some other comma has none.
fn split_values(text: &str) -> Vec<String> {
    let mut commas = Vec::new();
    let mut depth = 0_usize;
    let mut is_quoted = false;
    for (place, c) in text.char_indices().filter(|(place, _)| !text[..*place].ends_with('\\')) {
        match c {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => commas.push(place),
            _ => {}
        }
    }
    let is_tight = |place: &usize| !text[place + 1..].starts_with(' ');
    if commas.iter().any(is_tight) {
        commas.retain(is_tight);
    }
    let starts = [0].into_iter().chain(commas.iter().map(|comma| comma + 1));
    let ends = commas.iter().copied().chain([text.len()]);
    starts.zip(ends).map(|(start, end)| text[start..end].replace("\\,", ",")).collect()
}

impl Args {
    fn evaluation(&self) -> Result<Evaluation> {
        check_finite(&[self.total_cost])?;
        let mut evaluation = Evaluation::new(self.data.read_suite(&self.suite)?, self.k);
        select(&mut evaluation.suite.tasks, &self.tasks, |task| task.id())?;
        evaluation.suite.tasks.truncate(self.limit.map_or(usize::MAX, |limit| limit as usize));
        if let Some(command) = &self.agent {
            evaluation.suite.use_agent(command)?;
        }
        if let Some(baseline) = &self.baseline.path {
            evaluation.suite.hide(baseline);
        }
        select(&mut evaluation.variants, &self.variants, |variant| &variant.name)?;
        if let devices @ [_, _, ..] = self.options.devices() {
            evaluation.vary("device", &Vec::from_iter(devices.iter().map(String::as_str)))?;
        }
        for axis in &self.vary {
            let (key, values) = axis
                .split_once('=')
                .ok_or_else(|| Error::usage(format!("`{axis}` is not KEY=A,B")))?;
            evaluation
                .vary(key, &Vec::from_iter(split_values(values).iter().map(String::as_str)))?;
        }
        if evaluation.size() > MAX_TRIALS {
            return Err(Error::usage(format!("that is over the limit of {MAX_TRIALS} trials")));
        }
        evaluation.sources = self.options.sources()?;
        evaluation.interrupt = signals::interrupt();
        evaluation.max_cost = self.total_cost;
        evaluation.max_tokens = self.total_tokens;
        Ok(evaluation)
    }

    /// The last folder of this suite if that evaluation is unfinished, else a new one.
    fn folder(&self, evaluation: &Evaluation) -> Result<PathBuf> {
        let name = self
            .suite
            .canonicalize()?
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_string();
        let numbered = |number: usize| Path::new("eval-results").join(format!("{name}-{number}"));
        let last = (1..).take_while(|&number| numbered(number).exists()).count();
        let can_resume = numbered(last).join(UNFINISHED).exists()
            && evaluation.progress(&numbered(last)).is_ok();
        let number = if can_resume { last } else { last + 1 };
        Ok(self.output.clone().unwrap_or_else(|| numbered(number)))
    }
}

/// This file marks a folder whose evaluation has trials left.
const UNFINISHED: &str = ".unfinished";

pub fn run(args: &Args) -> Result<u8> {
    let mut evaluation = args.evaluation()?;
    let baseline = args.baseline.read()?;
    if let Some(baseline) = &baseline
        && !evaluation.suite.tasks.iter().any(|task| baseline.has_task(task.id()))
    {
        return Err(Error::usage("the baseline has none of these tasks")
            .hint("name results of the same suite"));
    }
    let has_changed =
        |task: &&Task| baseline.as_ref().is_some_and(|base| base.has_other_prompt(task));
    let changed: Vec<&str> =
        evaluation.suite.tasks.iter().filter(has_changed).map(Task::id).collect();
    if !changed.is_empty() {
        warn(format_args!(
            "these tasks had another prompt in the baseline: {}",
            clip(&changed.join(", "), 300)
        ));
    }
    let is_local = std::sync::atomic::AtomicBool::new(false);
    let warned = std::sync::Mutex::new(std::collections::HashSet::<String>::new());
    evaluation.check(&|settings| {
        let is_new =
            |warning: &&String| warned.lock().is_ok_and(|mut all| all.insert(warning.to_string()));
        settings.warnings().iter().filter(is_new).for_each(warn);
        is_local.fetch_or(
            settings.catalog().resolve(&settings.device).starts_with("local/"),
            std::sync::atomic::Ordering::Relaxed,
        );
        wiring::unattended_agent(settings)
    })?;
    evaluation.jobs = args.jobs.map_or(if is_local.into_inner() { 1 } else { 4 }, usize::from);
    let folder = args.folder(&evaluation)?;
    let done = evaluation.progress(&folder)?.done.len();
    if done > 0 {
        say(format_args!(
            "continuing {}, which has {done} of {} trials",
            folder.display(),
            evaluation.size()
        ));
    }
    if let Some(file) = &args.junit {
        // The file is created now, so that an unwritable path fails before any trial runs.
        let made = std::fs::create_dir_all(file.parent().unwrap_or(file))
            .and_then(|()| std::fs::write(file, ""));
        made.map_err(|cause| Error::file("write", file, cause))?;
    }
    let marked =
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join(UNFINISHED), ""));
    marked.map_err(|cause| Error::file("write to", &folder, cause))?;
    baseline.iter().try_for_each(|baseline| baseline.save_in(&folder))?;
    signals::catch_signals()?;
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} trials, {elapsed}, about {eta} left")
            .map_err(Error::failed)?;
    let bar =
        ProgressBar::new(evaluation.size() as u64).with_style(style).with_position(done as u64);
    bar.tick();
    let outcome = evaluation.run(&folder, &wiring::unattended_agent, |trial, done| {
        bar.set_position(done as u64);
        if !trial.is_success() {
            bar.suspend(|| eprint_faint(&describe(trial)));
        }
    });
    bar.finish_and_clear();
    let outcome = outcome?;
    if outcome == Outcome::Complete {
        std::fs::remove_file(folder.join(UNFINISHED))?;
    }
    let mut scorer = Scorer::default();
    for variant in &evaluation.variants {
        scorer.expect(&variant.name);
    }
    read_results(&folder, |trial| {
        if evaluation.includes(&trial) {
            scorer.add(&trial.variant, &trial);
        }
    })?;
    if let Some(file) = &args.junit {
        write_junit(&folder, file, |trial| evaluation.includes(trial))?;
    }
    let against_baseline = baseline.map(|baseline| baseline.compare(&scorer)).unwrap_or_default();
    let is_below =
        report_scores(&scorer, &against_baseline, None, args.min_pass, args.json, Some(&folder))?;
    let score_code = u8::from(args.baseline.fails(&against_baseline) || is_below);
    say(format_args!("for a page of it all: yoke report {}", quoted(folder.display())));
    let (code, why) = match outcome {
        Outcome::Complete => return Ok(score_code),
        Outcome::Interrupted => (130, "interrupted"),
        Outcome::OverBudget => (3, "the overall budget is spent"),
        _ => (1, "the provider or the judge failed some trials"),
    };
    say(format_args!("{why}, so the evaluation is not complete; the same command goes on with it"));
    Ok(code)
}

fn describe(trial: &Trial) -> String {
    let cause = trial.cause.as_deref().unwrap_or_default();
    let detail = trial.detail.as_deref().unwrap_or_default();
    let name = format!("{} {} #{}", trial.variant, trial.task_id, trial.trial);
    format!("{}: {cause}: {}\n", printable(name.trim_start()), crate::progress::first_line(detail))
}

#[cfg(test)]
mod tests {
    use super::split_values;

    #[test]
    fn a_value_can_hold_a_comma() {
        let cases: [(&str, &[&str]); 6] = [
            ("native,react", &["native", "react"]),
            ("5, 10", &["5", " 10"]),
            ("Think, then answer.,Be brief.", &["Think, then answer.", "Be brief."]),
            (r"a\,b,c", &["a,b", "c"]),
            (r#"["read","bash"],[]"#, &[r#"["read","bash"]"#, "[]"]),
            (r#""a,b","c""#, &[r#""a,b""#, r#""c""#]),
        ];
        for (text, expected) in cases {
            assert_eq!(split_values(text), expected);
        }
    }
}

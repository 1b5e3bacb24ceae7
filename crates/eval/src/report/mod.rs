//! One self-contained HTML page. All that models and tools said reaches it as JSON, never as markup.

mod trace;

use crate::baseline::BASELINE_FILE;
use crate::results::{FILE_NAME, file_at};
use crate::{Baseline, Scorer, Trial, read_results};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Component, Path};
use yoke_agent::{Error, Result};

/// Traces past this size in all are left out, those of successes first.
const MAX_TRACE_BYTES: usize = 24 << 20;

/// The page for an evaluation's folder, a results file or a transcript.
pub fn report(path: &Path) -> Result<String> {
    let saved = file_at(path).with_file_name(BASELINE_FILE);
    let is_its_own = saved.is_file() && file_at(path).ends_with(FILE_NAME);
    let baseline = if is_its_own { Some(Baseline::read(&saved)?) } else { None };
    page(path, baseline.as_ref())
}

/// The same, with a comparison against earlier results.
pub fn report_against(path: &Path, baseline: &Baseline) -> Result<String> {
    page(path, Some(baseline))
}

fn page(path: &Path, baseline: Option<&Baseline>) -> Result<String> {
    let mut trials = Vec::new();
    let read = read_results(path, |trial| trials.push(trial));
    let mut data = match read {
        Ok(()) if trials.is_empty() => {
            return Err(Error::usage(format!("{} is empty", path.display()))
                .hint("name the folder of `yoke eval`, or a transcript"));
        }
        Ok(()) => evaluation(trials, file_at(path).parent().unwrap_or(path), baseline)?,
        Err(error) if !trials.is_empty() || !path.is_file() => return Err(error),
        Err(error) => transcript(path).map_err(|as_transcript| {
            Error::usage(format!(
                "{}; nor is it a transcript: {}",
                error.message(),
                as_transcript.message()
            ))
        })?,
    };
    data["title"] =
        std::path::absolute(path)?.file_name().unwrap_or_default().to_string_lossy().into();
    let page = include_str!("page.html").replace("/*STYLE*/", include_str!("page.css"));
    let page =
        page.replace("/*SCRIPT*/", concat!(include_str!("charts.js"), include_str!("page.js")));
    Ok(page.replace("/*DATA*/", &data.to_string().replace('<', "\\u003c")))
}

fn transcript(path: &Path) -> Result<Value> {
    let (state, shown) = trace::read(path)?;
    let mut trial = Trial {
        task_id: state.goal().unwrap_or_default().chars().take(80).collect(),
        seconds: state.used().seconds,
        ..Trial::default()
    };
    crate::attempt::measure(&mut trial, &state);
    Ok(json!({"scores": [], "comparisons": [], "trials": [merged(&trial, shown)]}))
}

fn merged(trial: &Trial, mut shown: Value) -> Value {
    for (key, value) in json!(trial).as_object().into_iter().flatten() {
        let is_ours = ["steps", "tokens", "seconds", "cost"].contains(&key.as_str());
        if ["variant", "task_id", "trial", "reward", "cause", "detail"].contains(&key.as_str())
            || (is_ours && trial.yoke_results > 0)
        {
            shown[key] = value.clone();
        }
    }
    shown
}

fn evaluation(trials: Vec<Trial>, folder: &Path, baseline: Option<&Baseline>) -> Result<Value> {
    let mut scorer = Scorer::default();
    let mut latest = BTreeMap::new();
    for (place, trial) in trials.iter().enumerate() {
        scorer.add(&trial.variant, trial);
        // A trial that yoke ran again after an outage has several rows, and only the last is shown.
        // Rows of other programs may have no trial number, so each of them is kept.
        latest.insert(
            (
                &trial.task_id,
                &trial.variant,
                trial.trial,
                if trial.yoke_results > 0 { 0 } else { place },
            ),
            place,
        );
    }
    let mut kept: Vec<(usize, &Trial)> =
        latest.into_values().map(|place| &trials[place]).enumerate().collect();
    kept.sort_by_key(|(_, trial)| trial.is_success());
    let mut room = MAX_TRACE_BYTES;
    let mut rows = vec![Value::Null; kept.len()];
    for (place, trial) in kept {
        // Someone else's results must not pull a file from elsewhere into the page.
        let file = trial
            .transcript
            .as_ref()
            .filter(|file| file.components().all(|part| matches!(part, Component::Normal(_))));
        let read = file.and_then(|file| trace::read(&folder.join(file)).ok());
        let mut shown =
            read.map_or_else(|| json!({"context": [], "trace": null}), |(_, shown)| shown);
        match room.checked_sub(shown["trace"].to_string().len()) {
            Some(left) => room = left,
            None => shown["trace"] = Value::Null,
        }
        rows[place] = merged(trial, shown);
    }
    let mut comparisons = baseline.map(|baseline| baseline.compare(&scorer)).unwrap_or_default();
    comparisons.extend(scorer.comparisons());
    Ok(json!({"scores": scorer.scores(None)?, "comparisons": comparisons, "trials": rows}))
}

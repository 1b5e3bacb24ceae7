//! `yoke score`: works out pass^k and costs from the results of any harness.

use super::baseline::BaselineFlags;
use crate::terminal::{display, print_json, table};
use serde_json::json;
use std::path::{Path, PathBuf};
use yoke_agent::{Error, Result};
use yoke_eval::{Comparison, Estimate, Score, Scorer, Spending, read_results};
use yoke_text::clip;

#[derive(clap::Args)]
pub struct Args {
    /// JSON or JSON Lines with `task_id` and `reward`, or the folder of `yoke eval`; several are compared
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The highest k [default: the fewest trials that a task has, up to 20]
    #[arg(short, value_parser = clap::value_parser!(u64).range(1..))]
    k: Option<u64>,
    /// Exit with 1 if pass^1 is below this, such as 0.8
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_pass: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    baseline: BaselineFlags,
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("write a number between 0 and 1, such as 0.8")
}

pub fn run(args: &Args) -> Result<u8> {
    let mut scorer = Scorer::default();
    for (place, file) in args.files.iter().enumerate() {
        let again = if args.files[..place].contains(file) {
            format!(" ({})", place + 1)
        } else {
            String::new()
        };
        let prefix = if args.files.len() > 1 {
            format!("{}{again} ", file.display())
        } else {
            String::new()
        };
        scorer.next_source();
        let mut count = 0;
        read_results(file, |trial| {
            scorer.add(format!("{prefix}{}", trial.variant).trim_end(), &trial);
            count += 1;
        })?;
        if count == 0 {
            return Err(Error::usage(format!("{} holds no result", file.display()))
                .hint("each result needs a `task_id` and a `reward`"));
        }
    }
    let mut against_baseline = Vec::new();
    if let Some(baseline) = args.baseline.read()? {
        against_baseline = baseline.compare(&scorer);
        if against_baseline.is_empty() {
            return Err(Error::usage("the baseline has none of these tasks")
                .hint("name results of the same suite"));
        }
    }
    let is_below =
        report_scores(&scorer, &against_baseline, args.k, args.min_pass, args.json, None)?;
    Ok(u8::from(args.baseline.fails(&against_baseline) || is_below))
}

/// Prints the scores, and says whether one is below `min_pass`.
pub fn report_scores(
    scorer: &Scorer,
    against_baseline: &[Comparison],
    k: Option<u64>,
    min_pass: Option<f64>,
    as_json: bool,
    folder: Option<&Path>,
) -> Result<bool> {
    let scores = scorer.scores(k)?;
    scorer.warnings().iter().for_each(crate::terminal::warn);
    let comparisons = [against_baseline, &scorer.comparisons()].concat();
    if as_json {
        print_json(
            &json!({"scores": scores, "comparisons": comparisons, "results": folder.map(Path::to_string_lossy)}),
        )?;
    } else {
        scores.iter().try_for_each(print_score)?;
        display(String::from_iter(comparisons.iter().map(format_comparison)))?;
        let is_compared = |name: &str| comparisons.iter().any(|pair| pair.second == name);
        for alone in scores.iter().skip(1).filter(|score| !is_compared(&score.variant)) {
            display(format!(
                "{} and {} have no task in common\n",
                alone.variant, scores[0].variant
            ))?;
        }
    }
    let pass = |score: &Score| score.pass_hat.first().map_or(0.0, |first| first.value);
    let below = min_pass
        .and_then(|least| Some((least, scores.iter().find(|score| pass(score) < least - 1e-9)?)));
    if let Some((least, score)) = below {
        crate::terminal::say(
            format!(
                "pass^1 is {:.3}, below the {least} of --min-pass {}",
                pass(score),
                score.variant
            )
            .trim_end(),
        );
    }
    Ok(below.is_some())
}

/// Such as "1 task" and "2 tasks".
pub fn pluralize(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

fn print_score(score: &Score) -> Result<()> {
    let name =
        if score.variant.is_empty() { String::new() } else { format!("{}: ", score.variant) };
    display(format!(
        "{name}{}, {}, {}\n",
        pluralize(score.tasks as u64, "task"),
        pluralize(score.trials, "trial"),
        pluralize(score.successes, "success")
    ))?;
    let cells = |estimate: &Estimate| {
        [format!("{:.3}", estimate.value), format!("{:.3} to {:.3}", estimate.low, estimate.high)]
    };
    let rows = score.pass_hat.iter().zip(&score.pass_at).map(|(all, any)| {
        let [all_value, all_range] = cells(all);
        let [any_value, any_range] = cells(any);
        [all.k.to_string(), all_value, all_range, any_value, any_range]
    });
    table(["k", "pass^k", "95% interval", "pass@k", "95% interval"], rows)?;
    let spent = |spent: Spending| {
        format!(
            "{:.1} steps, {:.0} tokens, {:.2} s, ${:.4}",
            spent.steps, spent.tokens, spent.seconds, spent.cost
        )
    };
    let (fewest, most) = score.trials_per_task;
    let mut details = String::new();
    let mut add = |label: &str, text: &str| details += &format!("{label:20}{text}\n");
    // Only rewards between 0 and 1 make it differ.
    if score.pass_hat.first().is_some_and(|first| (first.value - score.mean_reward).abs() > 1e-5) {
        add("mean reward", &format!("{:.3}; only a reward of 1 is a success", score.mean_reward));
    }
    if fewest < most {
        let text = format!(
            "tasks have {fewest} to {most} trials; each task counts once, and k ends at {fewest}"
        );
        add("uneven", &text);
    }
    if let Some(per_attempt) = score.per_attempt {
        add("per attempt", &spent(per_attempt));
        let per_completed =
            score.per_completed.map_or("undefined, as no trial succeeded".into(), spent);
        add("per completed task", &per_completed);
    }
    if let Some(rate) = score.cache_hit_rate {
        add("cache hits", &format!("{:.0}% of the tokens read", rate * 100.0));
    }
    if !score.kinds.is_empty() {
        let kinds =
            score.kinds.iter().map(|(kind, (passed, all))| format!("{kind} {passed}/{all}"));
        add("by kind", &Vec::from_iter(kinds).join(", "));
    }
    if !score.failures.is_empty() {
        let failures = score.failures.iter().map(|(cause, count)| format!("{cause} {count}"));
        add("failures", &Vec::from_iter(failures).join(", "));
    }
    if score.outages > 0 {
        add("outages", &format!("{}, not counted as failures", score.outages));
    }
    display(details + "\n")
}

fn format_comparison(comparison: &Comparison) -> String {
    let Comparison { first, second, tasks, difference, low, high, p_value, .. } = comparison;
    let tasks = pluralize(*tasks as u64, "task");
    let verdict = if comparison.is_noise {
        "this could be only noise"
    } else {
        "this is more than chance explains"
    };
    let listed = |label: &str, tasks: &[String]| match tasks.len() {
        0 => String::new(),
        count => {
            format!("  {label} {count}: {}\n", clip(&tasks.join(", "), 2000).replace('\n', " "))
        }
    };
    let lists = listed("broke", &comparison.broke) + &listed("fixed", &comparison.fixed);
    let second = if second.is_empty() { "this" } else { second };
    format!(
        "{second} against {first}, paired over {tasks}: {difference:+.3} in pass^1 ({low:+.3} to {high:+.3}, p = {p_value:.3}); {verdict}\n{lists}"
    )
}

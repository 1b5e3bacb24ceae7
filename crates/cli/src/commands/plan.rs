//! `yoke plan`: estimates the success rate and the cost of a chain of steps.

use crate::terminal::{display, print_json, table};
use std::collections::BTreeSet;
use std::path::PathBuf;
use yoke_agent::{Error, Result};
use yoke_eval::plan::{Chain, Inputs, Interval, Plan, Row, fit};
use yoke_eval::read_results;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The chance that one step goes right
    #[arg(long, required_unless_present = "from")]
    p: Option<f64>,
    /// Steps in the task [default: 20]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// The chance that a review catches a bad stretch
    #[arg(long, value_name = "Q", default_value_t = 0.9)]
    catch: f64,
    /// What one review costs, in steps
    #[arg(long, value_name = "STEPS", default_value_t = 1.0)]
    review_cost: f64,
    /// Tokens read in the first step [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    base: Option<f64>,
    /// Tokens that each step adds [default: 800]
    #[arg(long, value_name = "TOKENS")]
    growth: Option<f64>,
    /// What a cached token costs, as a share of a new one
    #[arg(long, value_name = "SHARE", default_value_t = 0.1)]
    cached_share: f64,
    /// US dollars for a million tokens read
    #[arg(long, value_name = "DOLLARS")]
    price: Option<f64>,
    /// The seed of the simulation
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Estimate p, steps, base and growth from these results, and show measured beside predicted
    #[arg(long, value_name = "RESULTS")]
    from: Option<PathBuf>,
    /// Use this variant of the results
    #[arg(long, value_name = "NAME", requires = "from")]
    variant: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let Args { catch, review_cost, cached_share, price, seed, .. } = *args;
    let mut inputs = Inputs {
        p: 1.0,
        steps: 20,
        base: 2000.0,
        growth: 800.0,
        catch,
        review_cost,
        cached_share,
        price,
        seed,
    };
    let mut rows = Vec::new();
    if let Some(results) = &args.from {
        let mut trials = Vec::new();
        read_results(results, |trial| trials.push(trial))?;
        let names = BTreeSet::from_iter(trials.iter().map(|trial| format!("`{}`", trial.variant)));
        let is_mixed = names.len() > 1;
        let names = Vec::from_iter(names).join(", ");
        let hint = format!("give --variant one of {names}");
        trials.retain(|trial| args.variant.as_ref().is_none_or(|name| *name == trial.variant));
        match &args.variant {
            None if is_mixed => {
                return Err(Error::usage("the results have several variants").hint(hint));
            }
            Some(name) if trials.is_empty() => {
                return Err(
                    Error::usage(format!("the results have no variant `{name}`")).hint(hint)
                );
            }
            _ => {}
        }
        let fitted = fit(&trials, inputs)?;
        inputs = fitted.inputs;
        rows = fitted.rows;
    }
    inputs.p = args.p.unwrap_or(inputs.p);
    inputs.steps = args.steps.unwrap_or(inputs.steps);
    inputs.base = args.base.unwrap_or(inputs.base);
    inputs.growth = args.growth.unwrap_or(inputs.growth);
    let plan = inputs.plan()?;
    if args.json {
        let mut all = serde_json::json!(plan);
        all["measured"] = serde_json::json!(rows);
        return print_json(&all).map(|()| 0);
    }
    print_plan(&plan, &rows).map(|()| 0)
}

/// Formats a number to about three significant digits, with commas between thousands.
fn amount(number: f64) -> String {
    if !number.is_finite() || number > 1e300 {
        return "endless".into();
    }
    match number {
        1e12.. => format!("{number:.1e}"),
        999_500.0.. => format!("{:.1} million", number / 1e6),
        1e4.. => format!("{},000", (number / 1e3).round()),
        1e3.. => format!("{},{:03}", number.round() as u64 / 1000, number.round() as u64 % 1000),
        _ => format!("{number:.1}"),
    }
}

fn print_plan(plan: &Plan, measured: &[Row]) -> Result<()> {
    let Inputs { p, steps, catch, base, growth, cached_share, review_cost, .. } = plan.inputs;
    let halves = plan
        .halves_at
        .map_or("It never halves.".into(), |steps| format!("It halves every {steps:.1} steps."));
    display(format!(
        "With p = {}, {steps} steps succeed {:.1}% of the time. {halves}\n\n\
         Without review, reading {base:.0} tokens at first and {growth:.0} more each step; a cached token costs {cached_share}:\n",
        (p * 1e6).round() / 1e6,
        plan.success * 100.0
    ))?;
    let chain = |chain: &Chain| {
        let dollars = |cost: Option<f64>| {
            cost.filter(|cost| cost.is_finite())
                .map(|cost| format!(" (${cost:.2})"))
                .unwrap_or_default()
        };
        let (plain, cached) = chain.cost_per_completed.unzip();
        [
            chain.steps.to_string(),
            format!("{:.2}", chain.success),
            chain.simulated.map_or("-".into(), |share| format!("{share:.2}")),
            amount(chain.tokens),
            amount(chain.tokens_per_completed) + &dollars(plain),
            amount(chain.cached_tokens_per_completed) + &dollars(cached),
        ]
    };
    table(
        ["steps", "success", "simulated", "tokens read", "per completed task", "with a cache"],
        plan.chains.iter().map(chain),
    )?;
    display(format!(
        "\nWith reviews that catch {catch} of bad stretches and cost {review_cost} step each (simulated in brackets):\n"
    ))?;
    let interval = |row: &Interval| {
        let both = |show: fn(&yoke_eval::plan::Effort) -> String| {
            show(&row.effort)
                + &row.simulated.map(|effort| format!(" ({})", show(&effort))).unwrap_or_default()
        };
        [
            row.every.map_or("never".into(), |every| format!("every {every}")),
            both(|effort| format!("{:.1}%", effort.success * 100.0)),
            both(|effort| amount(effort.reviews)),
            both(|effort| amount(effort.steps)),
            amount(row.work_per_completed) + if row.best { "  ← best" } else { "" },
        ]
    };
    table(
        ["review", "success", "reviews", "steps", "work per completed task"],
        plan.reviews.iter().map(interval),
    )?;
    if measured.is_empty() {
        return Ok(());
    }
    display("\nThe prediction takes all tasks to be alike, and errors to be independent:\n")?;
    let figure = |number: f64| if number <= 1.0 { format!("{number:.3}") } else { amount(number) };
    table(
        ["figure", "measured", "predicted"],
        measured
            .iter()
            .map(|row| [row.figure.clone(), figure(row.measured), figure(row.predicted)]),
    )
}

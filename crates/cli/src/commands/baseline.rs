//! The flags with which `eval` and `score` compare results with earlier ones.

use crate::terminal::say;
use std::path::PathBuf;
use yoke_agent::Result;
use yoke_eval::{Baseline, Comparison};

#[derive(clap::Args)]
#[group(skip)]
pub struct BaselineFlags {
    /// Compare task by task with these earlier results: a folder of `yoke eval`, or a file
    #[arg(long = "baseline", value_name = "RESULTS")]
    pub path: Option<PathBuf>,
    /// Exit with 1 if this has happened since the baseline
    #[arg(long, value_name = "WHAT", requires = "path")]
    fail_on: Option<Regression>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Regression {
    /// Any task succeeds less often
    Broken,
    /// pass^1 is lower
    Lower,
    /// pass^1 is lower by more than chance explains
    Significant,
}

impl BaselineFlags {
    pub fn read(&self) -> Result<Option<Baseline>> {
        self.path.as_deref().map(Baseline::read).transpose()
    }

    /// Says so and returns true, if the comparisons with the baseline show what `--fail-on` names.
    pub fn fails(&self, comparisons: &[Comparison]) -> bool {
        let Some(regression) = self.fail_on else { return false };
        let has_regressed = |comparison: &Comparison| {
            let is_lower = comparison.difference < -1e-9;
            match regression {
                Regression::Broken => !comparison.broke.is_empty(),
                Regression::Lower => is_lower,
                Regression::Significant => is_lower && !comparison.is_noise,
            }
        };
        let fails = comparisons.iter().any(has_regressed);
        if fails {
            say("the results are worse than the baseline, by the measure of --fail-on");
        }
        fails
    }
}

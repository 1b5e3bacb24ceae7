//! Measures an agent: trials, pass^k, cost per completed task, a planner, reports and replay.
//!
//! ```
//! use yoke_eval::{Scorer, Trial};
//!
//! let mut scorer = Scorer::default();
//! for reward in [1.0, 1.0, 1.0, 0.0] {
//!     scorer.add("", &Trial::new("book-a-flight", reward));
//! }
//! let score = &scorer.scores(None)?[0];
//! // Three of the six pairs of trials succeed twice.
//! assert_eq!(score.pass_hat[1].value, 0.5);
//! # Ok::<(), yoke_agent::Error>(())
//! ```

mod answers;
mod atif;
mod attempt;
mod baseline;
mod check;
mod data;
mod evaluation;
mod helpers;
mod isolation;
mod junit;
mod outside;
pub mod plan;
pub mod replay;
mod report;
mod results;
mod score;
mod scratch;
mod statistics;
mod suite;
mod user;

pub use atif::atif;
pub use baseline::Baseline;
pub use data::{DataOptions, Scoring, is_data_set};
pub use evaluation::{Evaluation, Outcome, Progress};
pub use junit::write_junit;
pub use report::{report, report_against};
pub use results::{RESULTS_VERSION, Trial, read_results};
pub use score::{Comparison, Estimate, Score, Scorer, Spending};
pub use suite::{Suite, Task, Variant};
pub use {attempt::Attempt, attempt::Play, results::ResultsFile, scratch::Scratch};

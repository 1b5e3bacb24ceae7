//! Earlier results, to compare with task by task.

use crate::{Comparison, Scorer, Task, read_results};
use std::collections::HashMap;
use std::path::Path;
use yoke_agent::{Error, Result};
use yoke_text::json_line;

/// An evaluation keeps its baseline under this name, for its report.
pub const BASELINE_FILE: &str = "baseline.jsonl";

/// Results that others are compared with.
pub struct Baseline {
    scorer: Scorer,
    rows: String,
    /// By the id of its task, where the results have one.
    prompt_digests: HashMap<String, String>,
}

impl Baseline {
    /// Reads the results of any harness, as [`read_results`] does.
    pub fn read(path: &Path) -> Result<Self> {
        let mut baseline =
            Self { scorer: Scorer::default(), rows: String::new(), prompt_digests: HashMap::new() };
        read_results(path, |mut trial| {
            baseline.scorer.add(&trial.variant, &trial);
            if !trial.prompt_digest.is_empty() {
                baseline.prompt_digests.insert(trial.task_id.clone(), trial.prompt_digest.clone());
            }
            trial.yoke_results = crate::RESULTS_VERSION;
            // Its detail may give away an answer.
            trial.detail = None;
            baseline.rows += &json_line(&trial);
        })?;
        if baseline.rows.is_empty() {
            return Err(Error::usage(format!("{} holds no result", path.display()))
                .hint("each result needs a `task_id` and a `reward`"));
        }
        Ok(baseline)
    }

    /// Whether it has a result for this task.
    pub fn has_task(&self, id: &str) -> bool {
        self.scorer.has_task(id)
    }

    /// Whether it has this task's id with another prompt, as after rows were numbered anew.
    pub fn has_other_prompt(&self, task: &Task) -> bool {
        self.prompt_digests.get(task.id()).is_some_and(|known| *known != task.prompt_digest())
    }

    /// Each variant beside the baseline's of the same name, or else beside its first.
    pub fn compare(&self, scorer: &Scorer) -> Vec<Comparison> {
        scorer.against(&self.scorer)
    }

    /// Keeps it in the folder of an evaluation, where the report finds it.
    pub fn save_in(&self, folder: &Path) -> Result<()> {
        let file = folder.join(BASELINE_FILE);
        std::fs::write(&file, &self.rows).map_err(|cause| Error::file("write", &file, cause))
    }
}

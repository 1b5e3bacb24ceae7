//! Noticing a model that goes round in circles.

use crate::Step;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Counts calls by tool, arguments and result since the model last learnt something new. Running
/// the same tests after each new edit is therefore no repeat, and neither is a poll that changes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Repeats {
    seen: HashSet<u64>,
    since_new_result: HashMap<u64, usize>,
    /// How often the calls of the last step have been made.
    pub count: usize,
}

impl Repeats {
    pub fn observe(&mut self, step: &Step) {
        let mut prints = Vec::with_capacity(step.calls.len());
        for (call, state) in step.each_call() {
            if state.outcome.as_ref().is_some_and(|outcome| outcome.waiting) {
                continue;
            }
            let mut hasher = DefaultHasher::new();
            call.name.hash(&mut hasher);
            // A JSON object hashes the same in any key order.
            match serde_json::from_str::<Value>(&call.arguments_json) {
                Ok(arguments) => arguments.hash(&mut hasher),
                Err(_) => call.arguments_json.trim().hash(&mut hasher),
            }
            for part in state.outcome.iter().flat_map(|outcome| &outcome.content) {
                (part.as_text(), part.image.as_ref().map(|image| &image.data)).hash(&mut hasher);
            }
            prints.push(hasher.finish());
        }
        prints.sort_unstable();
        prints.dedup();
        if prints.iter().filter(|&&print| self.seen.insert(print)).count() > 0 {
            self.since_new_result.clear();
        }
        let counts = prints.iter().map(|&print| {
            let count = self.since_new_result.entry(print).or_default();
            *count += 1;
            *count
        });
        self.count = counts.min().unwrap_or(0);
    }
}

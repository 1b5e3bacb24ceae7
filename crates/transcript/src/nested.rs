//! Events for work that happens inside one call: a script, or a subagent.

use crate::{Call, is_default};
use std::path::PathBuf;

record_struct! {
    /// What a script took in and gave out since its last segment. Replaying the segments rebuilds it.
    ///
    /// Its calls join its step after the model's own, and take the next free indexes there.
    #[serde(default)]
    ScriptLeg {
        /// The step of the `execute` call.
        pub step: usize,
        /// That call's place in its step.
        pub index: usize,
        /// The seed of `Math.random`; only in the first segment.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub seed: Option<u32>,
        /// The script began without the variables of earlier ones; only in the first segment.
        #[serde(skip_serializing_if = "is_default")]
        pub reset: bool,
        /// The script's calls and timers, counted from 0, in the order in which they finished.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub took: Vec<usize>,
        /// The clock's readings in milliseconds since 1970, each with how often it was read.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub clock: Vec<(u64, u64)>,
        /// The calls that it made.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub calls: Vec<Call>,
        /// The time that it took, without any wait for a person.
        #[serde(skip_serializing_if = "is_default")]
        pub latency_ms: u64,
        /// A digest of how it ended. Only a script that has one leaves variables.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub digest: Option<String>,
    }
}

record_struct! {
    /// A subagent's transcript, and all that it has used so far. The latest for a call counts.
    #[serde(default)]
    Delegation {
        /// The step of the `delegate` call.
        pub step: usize,
        /// That call's place in its step.
        pub index: usize,
        /// The subagent's own file.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub transcript: Option<PathBuf>,
        /// Its model turns.
        pub steps: u64,
        /// Its calls.
        pub tool_calls: u64,
        /// Its tokens.
        pub tokens: u64,
        /// What its model cost, in US dollars.
        pub cost: f64,
        /// What its tools spent.
        pub spend: f64,
        /// The irreversible calls that it or its own subagents have started or finished since the
        /// last such event. In a [`Step`](crate::Step), all of them.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub irreversible: Vec<IrreversibleCall>,
        /// It or its own subagents have started a call that does more than read.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub has_changed: bool,
    }
}

record_struct! {
    /// A call that has started and cannot be taken back.
    #[serde(default)]
    IrreversibleCall {
        /// `STEP.INDEX` in the transcript that has it, after those of the subagents on the way.
        pub place: String,
        /// The call.
        pub call: Call,
        /// The start of its result; empty until there is one.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub result: String,
    }
}

/// One segment of a script, from one wait to the next.
pub type ScriptSegment = ScriptLeg;

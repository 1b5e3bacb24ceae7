//! A call between its recorded intent and its recorded result.

use super::call::ValidCall;
use super::hosts::HostGate;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};
use yoke_tools::{CallContext, HeldOutput, Output};
use yoke_transcript::HostDecision;

/// Who gets a call's result, which decides what is kept of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// The model reads text.
    Model,
    /// A script takes data in place of the text, and far more of it.
    Script,
    /// A person or an MCP client made the call, and gets both.
    Caller,
}

/// A call whose intent is recorded, with all that it needs to run on any thread.
pub struct StartedCall<'a> {
    pub call: ValidCall,
    pub context: CallContext<'a>,
    pub reader: Reader,
    pub network_hosts: Option<Arc<HostGate>>,
}

/// A call that has run, and whose result is not recorded yet.
pub struct FinishedCall {
    pub call: ValidCall,
    pub reader: Reader,
    pub output: Output,
    pub latency: Duration,
    /// What was decided about hosts while it ran.
    pub hosts: Vec<HostDecision>,
    /// The whole of an output that was too long for the result.
    pub held_output: Option<HeldOutput>,
}

impl FinishedCall {
    /// For a call that something else than its tool has run: a script, a subagent or the host.
    pub fn new(call: ValidCall, reader: Reader, output: Output, latency: Duration) -> Self {
        Self { call, reader, output, latency, hosts: Vec::new(), held_output: None }
    }
}

impl StartedCall<'_> {
    /// Runs the tool. A read that was interrupted gets no result, so that it is repeated.
    pub fn run(self) -> Option<FinishedCall> {
        let Self { call, context, reader, network_hosts } = self;
        let _span =
            tracing::info_span!("call", tool = call.tool_name(), call.step, call.index).entered();
        let start = Instant::now();
        let output = catch_unwind(AssertUnwindSafe(|| call.tool.call(&call.arguments, &context)))
            .unwrap_or_else(|_| Output::error("The tool crashed. It may have taken effect."));
        if output.is_error && call.is_read() && context.interrupt.is_raised() {
            return None;
        }
        Some(FinishedCall {
            hosts: network_hosts.map(|gate| gate.take_decisions()).unwrap_or_default(),
            held_output: context.held_output,
            ..FinishedCall::new(call, reader, output, start.elapsed())
        })
    }
}

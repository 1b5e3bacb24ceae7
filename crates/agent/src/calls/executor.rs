//! The executor: from an allowed call to its recorded intent, and from its output to its recorded
//! result. Whoever runs the call does so between [`Executor::begin`] and [`Executor::finish`].

use super::call::{ValidCall, open_call, open_step};
use super::hosts::HostGate;
use super::pending::PendingCall;
use super::results;
use super::started::{FinishedCall, Reader, StartedCall};
use crate::conversation::Conversation;
use crate::hooks::hook::HookInput;
use crate::hooks::runner::Findings;
use crate::tool_names::BASH;
use crate::{budget, habits};
use std::sync::Arc;
use yoke_tools::{CallContext, HeldOutput, ResultStyle};
use yoke_transcript::{
    Error, HookEvent, Intent, Outcome, Part, Result, State, StreamEvent, Transcript,
};

/// The most calls that run at once.
pub const MAX_PARALLEL: usize = 32;
/// The most that one result hands to a script.
const MAX_SCRIPT_RESULT_BYTES: usize = 8 << 20;
const WITHHELD: &str = "The call ran, but its result is withheld, since the hooks that check it \
    did not finish.";

/// Serves one batch of calls, one script, or one group of subagents.
pub struct Executor<'a> {
    pub conversation: &'a Conversation,
    /// Whether a host program is there to take calls of hosted tools.
    has_host: bool,
    handed_out: Vec<PendingCall>,
    /// Why the run must end. Calls that are running still get their results.
    stop: Option<Error>,
}

impl<'a> Executor<'a> {
    pub fn new(conversation: &'a Conversation, has_host: bool) -> Self {
        Self { conversation, has_host, handed_out: Vec::new(), stop: None }
    }

    /// Records the intent to run a call. Unless it only reads, that is on disk before this returns.
    pub fn begin(
        &self,
        transcript: &mut Transcript,
        call: ValidCall,
        reader: Reader,
    ) -> Result<StartedCall<'a>> {
        let conversation = self.conversation;
        conversation.interrupt.check()?;
        if call.tool.is_hosted() && !self.has_host {
            return Err(Error::usage(format!(
                "only the host can run the tool `{}`",
                call.tool_name()
            ))
            .hint("call `begin_calls` and `complete_call` in place of `act`"));
        }
        transcript.append(Intent::now(call.step, call.index, call.assessment.effect))?;
        if !call.is_read() {
            transcript.sync()?;
        }
        let state = transcript.state();
        let mut context = self.context_for(reader);
        context.call_id = call.id.clone();
        context.granted_files = call.assessment.outside_files.clone();
        context.time_left = budget::time_left(state, &conversation.budget());
        context.style = self.style_for(state, &call, reader);
        // A hook may take a secret out of the result, so with one nothing is shown before it has run.
        if context.held_output.is_none() {
            let (listener, step, index) = (conversation.listener.clone(), call.step, call.index);
            context.show_output = Some(Arc::new(move |text: &str| {
                listener.send(&StreamEvent::Output { step, index, text: text.into() });
            }));
        }
        // Reading a background job's output has no script. It needs the gate for network hosts too,
        // since the job's questions about them wait for such a call.
        let may_connect =
            call.tool_name() == BASH && (!call.is_read() || call.assessment.script.is_none());
        let mut network_hosts = None;
        if may_connect {
            let gate = Arc::new(HostGate::new(conversation, state, &call));
            context.host_approver = Some(gate.clone());
            network_hosts = Some(gate);
        }
        Ok(StartedCall { call, context, reader, network_hosts })
    }

    /// Leaves a call of a hosted tool to the host program.
    pub fn hand_out(&mut self, started: StartedCall<'_>) {
        let pending = PendingCall::new(started);
        let mut with_host = self.conversation.with_host.borrow_mut();
        with_host.retain(|_, token| token.strong_count() > 0);
        with_host.insert((pending.step(), pending.index()), Arc::downgrade(&pending.token));
        self.handed_out.push(pending);
    }

    /// Bounds a call's output, shows it to the `PostToolUse` hooks, and records what they leave.
    pub fn finish(
        &mut self,
        transcript: &mut Transcript,
        mut finished: FinishedCall,
    ) -> Result<()> {
        let conversation = self.conversation;
        let mut context = self.context_for(finished.reader);
        if finished.held_output.is_some() {
            context.held_output = finished.held_output.take();
        }
        let mut outcome = results::outcome_of(&mut finished, &context);
        let FinishedCall { call, reader, .. } = finished;
        let findings = self.run_post_tool_hooks(transcript.state(), &call, &outcome);
        let is_replaced = replace_result(&findings, &mut outcome, &self.context_for(reader));
        if let Some(held) = &context.held_output
            && !is_replaced
            && let Err(error) = held.keep()
        {
            conversation
                .listener
                .warn([format!("a long output was not kept: {}", error.message())]);
        }
        if findings.changes_anything() {
            let mut record = findings.record.clone();
            record.index = Some(call.index);
            record.context = findings.output.context.clone();
            record.replaced = is_replaced;
            transcript.append(record)?;
        }
        if let Err(stop) = findings.check_stop() {
            self.stop_after_running_calls(stop);
        }
        // A script would take additions for a part of its data, so they go with its own result.
        let step = open_step(transcript.state())?;
        if reader != Reader::Script {
            results::bound_step(step, &mut outcome);
            results::add_hook_notes(step, &mut outcome);
        } else if transcript.path().is_some() && !conversation.workspace.is_remote {
            results::keep_apart(&conversation.workspace, step, &mut outcome);
        }
        if reader == Reader::Model && conversation.settings.agents_md == Some(true) {
            let workspace = &conversation.workspace;
            let warnings =
                results::add_instructions(workspace, transcript.state(), &call, &mut outcome);
            conversation.listener.warn(warnings);
        }
        transcript.append(outcome)
    }

    /// Ends the run, but only in [`end`](Self::end), so that no running call loses its result.
    pub fn stop_after_running_calls(&mut self, stop: Error) {
        self.stop.get_or_insert(stop);
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    /// Returns the calls for the host program, or fails if a hook or the user has ended the run.
    pub fn end(mut self, state: &State) -> Result<Vec<PendingCall>> {
        if let Some(stop) = self.stop {
            return Err(stop);
        }
        self.conversation.interrupt.check()?;
        // A script that passed a limit has closed its calls.
        let is_open = |index| open_call(state, index).is_ok_and(|(_, call)| call.outcome.is_none());
        self.handed_out.retain(|pending| is_open(pending.index()));
        Ok(self.handed_out)
    }

    fn context_for(&self, reader: Reader) -> CallContext<'a> {
        let mut context = self.conversation.call_context();
        if reader == Reader::Script {
            context.output_limit = MAX_SCRIPT_RESULT_BYTES;
        }
        let events = [HookEvent::PostToolUse, HookEvent::PostToolUseFailure];
        if events.into_iter().any(|event| self.conversation.has_hooks(event)) {
            context.held_output = Some(HeldOutput::default());
        }
        context
    }

    /// `yoke act` need not be given the device, so the transcript says which model made the call.
    fn style_for(&self, state: &State, call: &ValidCall, reader: Reader) -> ResultStyle {
        let mut offered = state.context().into_iter().flat_map(|context| &context.tools);
        let is_guided =
            offered.any(|spec| Some(spec.description.as_str()) == call.tool.plain_description());
        if reader != Reader::Model || is_guided {
            return ResultStyle::Brief;
        }
        let settings = &self.conversation.settings;
        let recorded =
            state.open_step().and_then(|step| step.message.meta.as_ref()?.device.as_ref());
        let is_expected = || habits::expects_line_numbers(recorded.unwrap_or(&settings.device));
        if settings.line_numbers.unwrap_or_else(is_expected) {
            ResultStyle::Numbered
        } else {
            ResultStyle::Plain
        }
    }

    fn run_post_tool_hooks(&self, state: &State, call: &ValidCall, outcome: &Outcome) -> Findings {
        let event =
            if outcome.is_error { HookEvent::PostToolUseFailure } else { HookEvent::PostToolUse };
        if !self.conversation.has_hooks(event) {
            return Findings::none(event);
        }
        let findings = self.conversation.run_hooks(HookInput {
            call: Some(call.for_hooks()),
            result: Some(outcome.clone()),
            ..self.conversation.hook_input(event, state)
        });
        // An interrupted hook might have taken a secret out, so the result is withheld.
        findings
            .unwrap_or_else(|_| Findings { has_blocking_failure: true, ..Findings::none(event) })
    }
}

/// Puts a hook's text in the place of the result, if one gave any, and says whether one did.
fn replace_result(findings: &Findings, outcome: &mut Outcome, context: &CallContext<'_>) -> bool {
    let text = match &findings.output.result {
        _ if findings.has_blocking_failure => WITHHELD,
        Some(text) => text,
        None => return false,
    };
    outcome.content = vec![Part::text(text)];
    outcome.is_error |= findings.has_blocking_failure;
    outcome.extra.remove(results::DATA_KEY);
    let mut context = context.clone();
    context.held_output = None;
    results::bound(outcome, &context);
    true
}

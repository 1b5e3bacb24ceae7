//! The hooks on the conversation as a whole: its start, each prompt, each answer, and its end.

use crate::conversation::Conversation;
use crate::hooks::hook::HookInput;
use crate::hooks::runner::Findings;
use yoke_transcript::{Error, ErrorCode, HookEvent, Interrupt, Message, Result, Transcript};

/// The source of the messages that hooks add.
const HOOK: &str = "hook";

/// Runs the hooks for the start of the conversation, if they have not run or it was just reopened.
pub fn start(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    let state = transcript.state();
    if conversation.is_session_starting || !state.has_session_started() {
        let cause = if state.steps().is_empty() { "startup" } else { "resume" };
        run_start_hooks(conversation, transcript, cause)?;
    }
    conversation.is_session_starting = false;
    Ok(())
}

pub fn run_start_hooks(
    conversation: &Conversation,
    transcript: &mut Transcript,
    cause: &str,
) -> Result<()> {
    let is_subagent = conversation.parent.is_some();
    let event = if is_subagent { HookEvent::SubagentStart } else { HookEvent::SessionStart };
    if !conversation.has_hooks(event) {
        return Ok(());
    }
    let input = conversation.hook_input(event, transcript.state());
    let findings = conversation.run_hooks(HookInput { cause, ..input })?;
    if findings.has_blocking_failure {
        return Err(blocking_failure(&findings));
    }
    // There is nothing here to turn down, so an objection is only for the user.
    if findings.output.is_block() {
        conversation.listener.notice(&findings.output.reason);
    }
    record_with_context(transcript, &findings)
}

/// Shows the `UserPromptSubmit` hooks each message of the user's that no model has seen.
pub fn check_prompts(conversation: &Conversation, transcript: &mut Transcript) -> Result<()> {
    // A subagent's task is the model's, and the hooks on `delegate` have seen it.
    if conversation.parent.is_some() || !conversation.has_hooks(HookEvent::UserPromptSubmit) {
        return Ok(());
    }
    for (number, message) in transcript.state().unchecked_prompts().to_vec() {
        let input = conversation.hook_input(HookEvent::UserPromptSubmit, transcript.state());
        let mut findings = conversation.run_hooks(HookInput { text: &message.text(), ..input })?;
        findings.record.message = Some(number);
        // A hook that ends the run over a message does not want the model to see it later.
        if let Some(reason) = findings.record.stop.take() {
            findings.record.blocked = true;
            if findings.record.reason.is_empty() {
                findings.record.reason = reason;
            }
        }
        if !findings.record.blocked {
            record_with_context(transcript, &findings)?;
            continue;
        }
        if transcript.state().goal_number() != Some(number) {
            let reason = &findings.record.reason;
            conversation.listener.notice(format!("a hook kept a message from the model: {reason}"));
        }
        transcript.append(findings.record)?;
    }
    Ok(())
}

/// Shows the answer to the `Stop` hooks. If they turn it down, the model reads why and goes on.
pub fn check_answer(conversation: &Conversation, transcript: &mut Transcript) -> Result<()> {
    let Some(answer) = transcript.state().answer() else { return Ok(()) };
    let input = conversation.hook_input(conversation.answer_event(), transcript.state());
    let mut findings = conversation.run_hooks(HookInput { text: &answer, ..input })?;
    // The model cannot mend a hook, so it is not sent back to work for one that fails.
    if findings.has_blocking_failure {
        transcript.append(findings.record.clone())?;
        return Err(blocking_failure(&findings));
    }
    // The run is ending anyway, so a hook that ends it only overrules those that object.
    if let Some(reason) = findings.record.stop.take() {
        findings.record.blocked = false;
        if !reason.is_empty() {
            conversation.listener.notice(reason);
        }
    }
    if !findings.record.blocked {
        return record_with_context(transcript, &findings);
    }
    let feedback = format!("A hook did not accept your answer: {}", findings.record.reason);
    transcript.append(findings.record)?;
    transcript.append(Message::feedback(HOOK, feedback))
}

/// Runs the `SessionEnd` hooks. They run after Ctrl-C too, and nothing that they say is recorded.
pub fn end(conversation: &mut Conversation, transcript: &Transcript, reason: &str) {
    if !conversation.has_hooks(HookEvent::SessionEnd) || transcript.state().is_empty() {
        return;
    }
    conversation.attach(transcript);
    let input = conversation.hook_input(HookEvent::SessionEnd, transcript.state());
    let never_raised = Interrupt::default();
    let _ = conversation.run_hooks(HookInput { cause: reason, interrupt: &never_raised, ..input });
}

/// The context goes first: after a crash in between, the hooks run again and nothing is lost.
fn record_with_context(transcript: &mut Transcript, findings: &Findings) -> Result<()> {
    if !findings.output.context.is_empty() {
        transcript.append(Message::note(HOOK, &findings.output.context))?;
    }
    transcript.append(findings.record.clone())?;
    findings.check_stop()
}

fn blocking_failure(findings: &Findings) -> Error {
    Error::failed(&findings.output.reason)
        .with_code(ErrorCode::Hook)
        .hint("mend the hook, and continue the run")
}

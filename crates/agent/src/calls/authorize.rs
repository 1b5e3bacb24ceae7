//! Getting a call ready to run: hooks, the gate, a question if need be, and a checkpoint.

use super::admission::{Admission, Course, MAY_HAVE_RUN, admit};
use super::asker::Reply;
use super::call::{ValidCall, failure, open_call, open_step};
use super::clobbering::overwrite_refusal;
use super::gate::{Judged, UNPROVEN_APPROVAL};
use crate::approval::{Answer, Question};
use crate::conversation::Conversation;
use crate::grants::{self, Grant};
use crate::history::checkpoints;
use crate::hooks::hook::HookInput;
use crate::hooks::runner::Findings;
use crate::offer::selection::Kind;
use crate::settings::tables::OnAsk;
use crate::signer::Claim;
use crate::tool_names::CALL;
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use yoke_tools::checkpoint::Recording;
use yoke_tools::{Assessment, Workspace};
use yoke_transcript::{
    Call, Checkpoint, Decider, Decision, Effect, HookEvent, NOT_RUN, Outcome, Result, Ruling,
    State, Transcript,
};

/// What has become of a call that was put up to run.
pub enum Clearance {
    /// It may start now, and a checkpoint stands behind it if it needs one.
    Run(Box<ValidCall>),
    /// It has a result, which may be a refusal.
    Settled,
    /// A person must answer, or the host program is still running it.
    Waiting,
}

/// Clears a call of the open step to run, or gives it the result that says why it will not.
pub fn authorize(
    conversation: &Conversation,
    transcript: &mut Transcript,
    index: usize,
    course: Course,
) -> Result<Clearance> {
    let step = open_step(transcript.state())?.number;
    let mut admission = admit(open_call(transcript.state(), index)?.1, course);
    tracing::debug!(step, index, ?admission, "admitting a call");
    if admission != Admission::Finished
        && course == Course::Continue
        && conversation.is_with_host(step, index)
    {
        return Ok(Clearance::Waiting);
    }
    if admission == Admission::Run {
        // An unsigned `allow` is only an audit record, so the policy is applied again.
        if let Some(call) = decide(conversation, transcript, index)?
            && let Some(call) = take_checkpoint(conversation, transcript, call)?
        {
            let workspace = &conversation.workspace;
            if let Some(why) = overwrite_refusal(workspace, transcript.state(), &call) {
                transcript.append(failure(step, index, &why))?;
                return Ok(Clearance::Settled);
            }
            return Ok(Clearance::Run(Box::new(call)));
        }
        // `decide` has recorded a refusal or a question, which changes the admission.
        admission = admit(open_call(transcript.state(), index)?.1, course);
    }
    if admission == Admission::Repeat
        && let Some(call) = decide(conversation, transcript, index)?
        && is_safe_to_repeat(&call, course)
        && hooks_allow_repeat(conversation, transcript.state(), &call)?
        && let Some(call) = take_checkpoint(conversation, transcript, call)?
    {
        return Ok(Clearance::Run(Box::new(call)));
    }
    let message = match &admission {
        Admission::Finished => return Ok(Clearance::Settled),
        // `Run` is left only if `decide` withheld the call and recorded nothing new.
        Admission::Run | Admission::Wait => return Ok(Clearance::Waiting),
        Admission::Repeat | Admission::MayHaveRun => MAY_HAVE_RUN,
        Admission::Refuse(message) => message,
    };
    close_inner_calls(transcript, index, NOT_RUN)?;
    transcript.append(failure(step, index, message))?;
    Ok(Clearance::Settled)
}

/// A script or a subagent goes on from its record, unless the user has moved on.
fn is_safe_to_repeat(call: &ValidCall, course: Course) -> bool {
    let is_done_here = call.kind == Kind::Plain && !call.tool.is_hosted();
    call.is_read() && (course == Course::Continue || is_done_here)
}

/// An intent is not signed, so it is no proof that the `PreToolUse` hooks have seen the call.
fn hooks_allow_repeat(
    conversation: &Conversation,
    state: &State,
    call: &ValidCall,
) -> Result<bool> {
    if conversation.gate().verified_hooks(open_step(state)?, call.index).is_some() {
        return Ok(true);
    }
    let input = conversation.hook_input(HookEvent::PreToolUse, state);
    let said = conversation.run_hooks(HookInput { call: Some(call.for_hooks()), ..input })?.output;
    let is_unchanged = said.arguments.is_none_or(|arguments| arguments == call.arguments);
    Ok(is_unchanged && matches!(said.ruling, None | Some(Ruling::Allow)))
}

/// Gives a result to each call of a script that is over. `not_run` is for those that never began.
pub fn close_inner_calls(transcript: &mut Transcript, script: usize, not_run: &str) -> Result<()> {
    let step = open_step(transcript.state())?;
    let mut outcomes: Vec<Outcome> = Vec::new();
    for (index, inner) in step.calls_of(script).filter(|(_, inner)| inner.state.outcome.is_none()) {
        let message = if inner.state.intent.is_some() { MAY_HAVE_RUN } else { not_run };
        outcomes.push(failure(step.number, index, message));
    }
    outcomes.into_iter().try_for_each(|outcome| transcript.append(outcome))
}

/// Decides on a call of the open step, records the decision if it is new, and returns the call if
/// it is allowed.
pub fn decide(
    conversation: &Conversation,
    transcript: &mut Transcript,
    index: usize,
) -> Result<Option<ValidCall>> {
    decide_with(conversation, transcript, index, None)
}

/// `no_checkpoint` says why no checkpoint could be taken for the call, if one was tried.
fn decide_with(
    conversation: &Conversation,
    transcript: &mut Transcript,
    index: usize,
    no_checkpoint: Option<&str>,
) -> Result<Option<ValidCall>> {
    run_pre_tool_hooks(conversation, transcript, index)?;
    // Subagents run side by side, and must not each be granted the last of a limit.
    let _family_lock = conversation.parent.as_ref().map(|parent| parent.member.lock_budget());
    let gate = conversation.gate();
    let state = transcript.state();
    let Judged { mut decision, call, offer, is_in_doubt } =
        gate.judge(state, open_step(state)?, index, no_checkpoint);
    let (written, progress) = open_call(state, index)?;
    let is_refused = !matches!(decision.decision, Ruling::Allow | Ruling::Ask);
    if !is_refused && gate.is_approved(written, progress, &decision) {
        return Ok(call);
    }
    if let (Ruling::Ask, Some(call)) = (decision.decision, &call) {
        if gate.has_unproven_approval(written, progress) {
            decision.reason += UNPROVEN_APPROVAL;
        }
        let reply = match ask_hooks(conversation, transcript, call, is_in_doubt)? {
            Some(answer) => Reply { answer, by: Decider::Hook },
            None => ask_person(conversation, transcript.state(), call, &decision, offer.as_ref())?,
        };
        let (written, _) = open_call(transcript.state(), index)?;
        apply_reply(conversation, written, &mut decision, offer.as_ref(), reply)?;
    }
    tracing::info!(tool = decision.tool, ruling = ?decision.decision, rule = decision.rule, "decided");
    let is_allowed = decision.decision == Ruling::Allow;
    if open_call(transcript.state(), index)?.1.decision.as_deref() != Some(&decision) {
        transcript.append(decision)?;
    }
    Ok(if is_allowed { call } else { None })
}

/// Runs the `PreToolUse` hooks, once for each valid call. What they say is a signed record, which
/// the gate reads; a rewrite in it takes the place of the call.
fn run_pre_tool_hooks(
    conversation: &Conversation,
    transcript: &mut Transcript,
    index: usize,
) -> Result<()> {
    let state = transcript.state();
    let step = open_step(state)?;
    let (_, progress) = open_call(state, index)?;
    let has_record = progress.hook.is_some();
    if progress.has_started() || !(has_record || conversation.has_hooks(HookEvent::PreToolUse)) {
        return Ok(());
    }
    let gate = conversation.gate();
    if gate.verified_hooks(step, index).is_some() {
        return Ok(());
    }
    let Some(proposed) = step.proposed_call(index) else { return Ok(()) };
    let valid = gate.validate(state, step, index, proposed).ok();
    let mut findings = match &valid {
        Some(call) => {
            let input = conversation.hook_input(HookEvent::PreToolUse, state);
            conversation.run_hooks(HookInput { call: Some(call.for_hooks()), ..input })?
        }
        None => Findings::none(HookEvent::PreToolUse),
    };
    // A record that is not this user's is replaced even if no hook ran, to void its rewrite.
    if findings.record.by.is_empty() && !has_record {
        return Ok(());
    }
    let record = &mut findings.record;
    record.step = step.number;
    record.index = Some(index);
    record.context = findings.output.context.clone();
    if let (Some(arguments), Some(call)) = (&findings.output.arguments, &valid)
        && !record.blocked
    {
        let is_wrapped = proposed.name == CALL && call.tool_name() != CALL;
        let wrapped = json!({"name": call.tool_name(), "arguments": arguments});
        record.arguments = Some(if is_wrapped { &wrapped } else { arguments }.to_string());
    }
    let claim = Claim::hooks(&conversation.workspace.conversation, proposed, record);
    record.mac = conversation.shared().signer.sign(&claim)?;
    transcript.append(record.clone())?;
    findings.check_stop()
}

/// Puts the question to a person, or to the approver that speaks for one.
fn ask_person(
    conversation: &Conversation,
    state: &State,
    call: &ValidCall,
    decision: &Decision,
    offer: Option<&Grant>,
) -> Result<Reply> {
    let was_waiting = open_call(state, call.index)?.1.is_waiting();
    if !was_waiting && conversation.settings.on_ask != OnAsk::Deny {
        let text = format!("yoke needs your permission to use {}", call.tool_name());
        let input = conversation.hook_input(HookEvent::Notification, state);
        conversation.run_hooks(HookInput { text: &text, cause: "permission_prompt", ..input })?;
    }
    let mut context = conversation.call_context();
    context.call_id = call.id.clone();
    let question = Question {
        step: call.step,
        index: call.index,
        tool: decision.tool.clone(),
        arguments: call.arguments.clone(),
        effect: call.assessment.effect,
        cost: decision.cost,
        rule: decision.rule.clone(),
        reason: decision.reason.clone(),
        preview: call.tool.preview(&call.arguments, &context),
        always: offer.map(Grant::to_string),
        always_rule: decision.offer.clone(),
        hosts: call.assessment.hosts.iter().map(ToString::to_string).collect(),
        from_subagent: conversation.parent.is_some(),
    };
    let reply = conversation.asker().ask(&question);
    if reply.answer == Answer::Defer
        && question.from_subagent
        && !conversation.interrupt.is_raised()
    {
        let obstacle = "which a subagent cannot wait for; leave it to the main agent";
        return Ok(Reply::unanswered(&question, obstacle));
    }
    Ok(reply)
}

/// The answer of the `PermissionRequest` hooks, if they give one that counts.
fn ask_hooks(
    conversation: &Conversation,
    transcript: &mut Transcript,
    call: &ValidCall,
    is_in_doubt: bool,
) -> Result<Option<Answer>> {
    let input = conversation.hook_input(HookEvent::PermissionRequest, transcript.state());
    let mut findings =
        conversation.run_hooks(HookInput { call: Some(call.for_hooks()), ..input })?;
    if findings.changes_anything() {
        findings.record.index = Some(call.index);
        transcript.append(findings.record.clone())?;
    }
    findings.check_stop()?;
    let output = findings.output;
    // A hook that allows other arguments has not allowed these.
    let is_about_this_call = output.arguments.is_none_or(|arguments| arguments == call.arguments);
    Ok(match output.ruling {
        Some(Ruling::Deny) => Some(Answer::Deny(output.reason)),
        Some(Ruling::Allow) if is_about_this_call && !is_in_doubt => Some(Answer::Allow),
        _ => None,
    })
}

/// Turns a question into the decision of whoever answered it, and keeps what they allowed "always".
pub fn apply_reply(
    conversation: &Conversation,
    call: &Call,
    decision: &mut Decision,
    offer: Option<&Grant>,
    reply: Reply,
) -> Result<()> {
    if reply.answer == Answer::Defer {
        return Ok(());
    }
    let workspace = &conversation.workspace;
    decision.by = reply.by.name().into();
    decision.mac = None;
    decision.offer = None;
    decision.always = None;
    match (reply.answer, offer) {
        (Answer::Deny(reason), _) => {
            decision.decision = Ruling::Deny;
            decision.reason = reason;
            decision.unanswered = reply.by == Decider::Policy;
            return Ok(());
        }
        (Answer::AllowInConversation, Some(grant)) => decision.always = Some(grant.to_string()),
        (Answer::AllowInProject, Some(grant)) => {
            grants::add_to_project(workspace.folders(), workspace.root(), grant)?;
        }
        _ => {}
    }
    decision.decision = Ruling::Allow;
    let claim = Claim::approval(&workspace.conversation, call, decision);
    decision.mac = conversation.shared().signer.sign(&claim)?;
    Ok(())
}

/// Puts a checkpoint behind a call that may change files. If it needs one and none can be had, it
/// is judged again as irreversible.
fn take_checkpoint(
    conversation: &Conversation,
    transcript: &mut Transcript,
    mut call: ValidCall,
) -> Result<Option<ValidCall>> {
    let mut new = Vec::new();
    let saved = save_for(conversation, transcript.state(), &mut call, &mut new);
    new.into_iter().try_for_each(|checkpoint| transcript.append(checkpoint))?;
    match saved {
        Ok(()) => {}
        Err(error) if call.assessment.needs_checkpoint => {
            let why = error.message();
            conversation.listener.notice(format!("{why}; changes count as irreversible"));
            return decide_with(conversation, transcript, call.index, Some(why));
        }
        // The tool has a way back of its own, and a subagent's calls are judged one by one.
        Err(error) => tracing::warn!("no checkpoint was taken: {}", error.message()),
    }
    Ok(Some(call))
}

/// Saves what a call may change, adds the checkpoints that this takes to `new`, and starts recording.
fn save_for(
    conversation: &Conversation,
    state: &State,
    call: &mut ValidCall,
    new: &mut Vec<Checkpoint>,
) -> Result<()> {
    let workspace = &conversation.workspace;
    let assessment = &call.assessment;
    if assessment.spares_files {
        return Ok(());
    }
    let is_subagent = conversation.parent.is_some();
    let overwritten = assessment.overwrites.iter().chain(&assessment.also_overwrites);
    let files: Vec<&Path> =
        overwritten.map(|file| file.as_path()).filter(|file| !workspace.is_scratch(file)).collect();
    // What a subagent changes must be within reach of its parent's undo.
    let may_change_files = assessment.needs_checkpoint
        || assessment.effect == Effect::Reversible
        || (call.kind == Kind::Delegate && workspace.model_writes);
    let turn_start = state.turn().first().map_or(call.step, |first| first.number);
    if may_change_files {
        *new = checkpoints::take(workspace, state, call.step, &files, is_subagent)?;
    } else if call.is_read()
        || (!is_subagent && checkpoints::since_step(state, turn_start).is_empty())
    {
        return Ok(());
    } else if !is_subagent {
        checkpoints::resume_journal(workspace, state)?;
    }
    if !call.is_read() {
        call.recording = Some(Arc::new(start_recording(workspace, assessment, &files)?));
    }
    Ok(())
}

/// Journals what changes from now on as the conversation's own, until the recording is dropped.
fn start_recording(
    workspace: &Workspace,
    assessment: &Assessment,
    files: &[&Path],
) -> Result<Recording> {
    let recording = workspace.recorder.begin_call();
    files.iter().try_for_each(|file| workspace.recorder.before_write(file))?;
    // A file tool names its files, and the sandbox reports those of a command.
    if assessment.overwrites.is_none() && assessment.script.is_none() {
        workspace.recorder.before_any_change();
    }
    Ok(recording)
}

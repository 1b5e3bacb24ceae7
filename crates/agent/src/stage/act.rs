//! The stage that runs the calls of the open step, and hands their results to the model.

use super::session;
use crate::calls::admission::Course;
use crate::calls::authorize::{Clearance, authorize, decide};
use crate::calls::call::{ValidCall, call_id, open_call, open_step};
use crate::calls::executor::{Executor, MAX_PARALLEL};
use crate::calls::pending::PendingCall;
use crate::calls::started::{Reader, StartedCall};
use crate::conversation::Conversation;
use crate::delegate::subagents::{RunLoop, run_subagents};
use crate::next::Next;
use crate::offer::selection::Kind;
use crate::script::run::run_script;
use crate::tool_names::DELEGATE;
use crate::tracing_spans::Progress;
use std::sync::mpsc;
use yoke_tools::Output;
use yoke_transcript::{CallResult, Error, Message, Result, Role, Stop, Transcript};

/// How the calls of a step are to be run.
#[derive(Clone, Copy)]
pub struct Plan {
    pub course: Course,
    pub reader: Reader,
    /// Calls of hosted tools are returned, for the host program to run.
    pub has_host: bool,
    /// The loop that a subagent runs.
    pub run_loop: RunLoop,
}

pub fn act(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    plan: Plan,
) -> Result<Vec<PendingCall>> {
    if !matches!(conversation.next(transcript.state()), Next::Gate | Next::Act) {
        return Ok(Vec::new());
    }
    conversation.run_stage("act", transcript, |conversation, transcript| {
        // A loop may leave out the gate, so this stage does its work too.
        if transcript.state().open_step().is_none() {
            session::check_answer(conversation, transcript)?;
            return Ok(Vec::new());
        }
        run_calls(conversation, transcript, plan)
    })
}

/// Takes the calls of the open step in order. Once all have results, it appends the message that
/// gives them to the model. Returns the calls that the host program is to run.
pub fn run_calls(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    plan: Plan,
) -> Result<Vec<PendingCall>> {
    conversation.load_tools_for(transcript.state())?;
    if plan.course == Course::Continue && !plan.has_host {
        refuse_if_host_has_calls(conversation)?;
    }
    let count = open_step(transcript.state())?.calls.len();
    let mut for_host = Vec::new();
    let mut batch: Vec<ValidCall> = Vec::new();
    for index in 0..count {
        // Subagents spend budget and change files, so a later call is judged only after them.
        let has_subagents = batch.first().is_some_and(|call| call.kind == Kind::Delegate);
        if has_subagents && open_call(transcript.state(), index)?.0.name != DELEGATE {
            run_batch(conversation, transcript, std::mem::take(&mut batch), plan)?;
        }
        let call = match authorize(conversation, transcript, index, plan.course)? {
            Clearance::Run(call) => *call,
            Clearance::Settled => continue,
            Clearance::Waiting => break,
        };
        if !can_join(&batch, &call) {
            for_host.extend(run_batch(conversation, transcript, std::mem::take(&mut batch), plan)?);
        }
        // What is left for the host comes before this call, which may depend on it.
        if !for_host.is_empty() {
            break;
        }
        if runs_beside_others(&call) {
            batch.push(call);
            continue;
        }
        // A call that can change things runs alone. It has no result yet if it is hosted, or a
        // script that waits.
        for_host.extend(run_batch(conversation, transcript, vec![call], plan)?);
        if open_call(transcript.state(), index)?.1.outcome.is_none() {
            break;
        }
    }
    for_host.extend(run_batch(conversation, transcript, batch, plan)?);
    if for_host.is_empty() {
        close_step(conversation, transcript)?;
    }
    Ok(for_host)
}

/// Reads that stand next to each other run together, and so do subagents.
fn runs_beside_others(call: &ValidCall) -> bool {
    call.is_read() && call.kind != Kind::Script
}

fn can_join(batch: &[ValidCall], call: &ValidCall) -> bool {
    runs_beside_others(call)
        && batch.len() < MAX_PARALLEL
        && batch.iter().all(|other| other.kind == call.kind)
}

/// Without this, a loop that calls `act` would spin until the host is done.
fn refuse_if_host_has_calls(conversation: &Conversation) -> Result<()> {
    if conversation.with_host.borrow().values().any(|token| token.strong_count() > 0) {
        return Err(Error::usage("the host is still running a call")
            .hint("pass it to `complete_call`, or drop it"));
    }
    Ok(())
}

/// Begins, runs and finishes calls of one kind, side by side. Returns those for the host program.
fn run_batch(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    mut calls: Vec<ValidCall>,
    plan: Plan,
) -> Result<Vec<PendingCall>> {
    match calls.first().map(|call| call.kind) {
        None => return Ok(Vec::new()),
        Some(Kind::Plain) => {}
        Some(Kind::Script) => {
            return run_script(
                conversation,
                transcript,
                calls.remove(0),
                plan.reader,
                plan.has_host,
            );
        }
        Some(Kind::Delegate) => {
            run_subagents(conversation, transcript, calls, plan.reader, plan.run_loop)?;
            return Ok(Vec::new());
        }
    }
    let mut executor = Executor::new(conversation, plan.has_host);
    let mut own = Vec::new();
    for call in calls {
        let started = executor.begin(transcript, call, plan.reader)?;
        if started.call.tool.is_hosted() {
            executor.hand_out(started);
        } else {
            own.push(started);
        }
    }
    if own.len() > 1 {
        run_on_threads(&mut executor, transcript, own)?;
    } else if let Some(started) = own.pop()
        && let Some(finished) = started.run()
    {
        executor.finish(transcript, finished)?;
    }
    executor.end(transcript.state())
}

fn run_on_threads(
    executor: &mut Executor<'_>,
    transcript: &mut Transcript,
    calls: Vec<StartedCall<'_>>,
) -> Result<()> {
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for call in calls {
            let sender = sender.clone();
            // Nobody listens once an earlier result could not be recorded.
            scope.spawn(move || drop(sender.send(call.run())));
        }
        drop(sender);
        results.iter().flatten().try_for_each(|finished| executor.finish(transcript, finished))
    })
}

/// Gives the model the results if all are there. Otherwise it decides on the calls that nobody has
/// looked at, so that a person can answer all questions at once.
fn close_step(conversation: &Conversation, transcript: &mut Transcript) -> Result<()> {
    let step = open_step(transcript.state())?;
    let mut results = Vec::new();
    let mut undecided = Vec::new();
    for (index, (call, progress)) in step.each_call().enumerate() {
        if let Some(outcome) = &progress.outcome {
            results
                .push(CallResult::new(&call.id, outcome.content.clone(), outcome.is_error).into());
        } else if progress.is_untouched() {
            undecided.push(index);
        }
    }
    if results.len() == step.calls.len() {
        return transcript.append(Message::new(Role::User, results));
    }
    for index in undecided {
        decide(conversation, transcript, index)?;
    }
    Ok(())
}

/// Records the result of a call that the host program has run. An interrupt does not keep it from
/// being recorded, since the call has had its effect.
pub fn complete_call(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    pending: PendingCall,
    output: Output,
) -> Result<()> {
    conversation.attach(transcript);
    let state = transcript.state();
    let id = call_id(&conversation.workspace.conversation, pending.step(), pending.index());
    let is_open = id == pending.id()
        && state.open_step().is_some_and(|step| step.number == pending.step())
        && open_call(state, pending.index()).is_ok_and(|(_, call)| call.outcome.is_none());
    if !is_open {
        let place = format!("{}.{}", pending.step(), pending.index());
        return Err(Error::usage(format!("call {place} is not open in this transcript"))
            .hint("complete each call before the conversation gets another message"));
    }
    let before = Progress::of(conversation, state);
    let mut executor = Executor::new(conversation, true);
    executor.finish(transcript, pending.finished(output))?;
    if let Err(stop) = executor.end(transcript.state()) {
        transcript.append(Stop::from(&stop))?;
    }
    before.send_new_spans(conversation, transcript.state());
    Ok(())
}

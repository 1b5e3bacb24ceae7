//! Running subagents side by side. One that was interrupted goes on from its own transcript.

use super::family::Member;
use super::reporter::Reporter;
use super::shared_model::SharedModel;
use crate::calls::call::{ValidCall, open_call, open_step};
use crate::calls::executor::Executor;
use crate::calls::started::{FinishedCall, Reader};
use crate::conversation::{Conversation, Parent};
use crate::flow::provenance::Provenance;
use crate::next::Next;
use crate::review_window;
use crate::settings::ContextChange;
use crate::settings::tables::ReviewSettings;
use crate::signer::new_conversation_id;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::Instant;
use yoke_tools::Output;
use yoke_transcript::{Delegation, Error, Message, Record, Result, State, Transcript, Used};

const WORK_IS_LOST: &str = "it was interrupted, and its transcript is gone. Its work may have taken \
    effect: check before you repeat it.";

/// Takes a conversation to its end.
pub type RunLoop = fn(&mut Conversation, &mut Transcript) -> Result<Next>;

/// What a subagent's thread sends to its parent's.
enum Report {
    Record(Record),
    Finished(Box<FinishedCall>),
}

/// What subagents use of the parent's open model. They open the rest themselves.
enum Sharing {
    Nothing,
    /// The program gave the model, or it is local and would be loaded once for each subagent.
    Model(SharedModel),
    /// Only the fallback is local.
    Fallback(SharedModel),
}

pub fn run_subagents(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    calls: Vec<ValidCall>,
    reader: Reader,
    run_loop: RunLoop,
) -> Result<()> {
    let sharing = share_model(conversation)?;
    let ran = run_family(conversation, transcript, calls, reader, run_loop, &sharing);
    match (sharing, &mut conversation.model) {
        (Sharing::Model(shared), model) => *model = shared.take(),
        (Sharing::Fallback(shared), Some(model)) => model.fallback = shared.take().map(Box::new),
        _ => {}
    }
    ran
}

fn share_model(conversation: &mut Conversation) -> Result<Sharing> {
    let settings = conversation.settings.clone();
    let catalog = settings.catalog();
    let is_local = |device: &String| catalog.resolve(device).starts_with("local/");
    if settings.delegate.device.is_some() {
        return Ok(Sharing::Nothing);
    }
    if conversation.is_model_given || is_local(&settings.device) {
        conversation.model()?;
        let model = conversation.model.take();
        return Ok(model.map_or(Sharing::Nothing, |model| Sharing::Model(SharedModel::new(model))));
    }
    if settings.fallback_device.as_ref().is_some_and(is_local)
        && let Some(fallback) = conversation.model()?.fallback.take()
    {
        return Ok(Sharing::Fallback(SharedModel::new(*fallback)));
    }
    Ok(Sharing::Nothing)
}

fn run_family(
    conversation: &Conversation,
    transcript: &mut Transcript,
    calls: Vec<ValidCall>,
    reader: Reader,
    run_loop: RunLoop,
    sharing: &Sharing,
) -> Result<()> {
    let mut executor = Executor::new(conversation, false);
    let base = used_without(transcript.state(), &calls)?;
    let above = conversation.parent.as_ref().map(|parent| parent.member.clone());
    let members = Member::family(base, calls.len(), above);
    let (sender, reports) = channel();
    // All are opened before any starts, so that each is judged with what the others have used.
    let mut opened = Vec::new();
    for (call, member) in calls.into_iter().zip(members) {
        let is_resumed = open_call(transcript.state(), call.index)?.1.has_started();
        executor.begin(transcript, call.clone(), reader)?;
        let own_transcript =
            open_transcript(conversation, transcript, &call, is_resumed, &member, &sender);
        let subagent = new_subagent(conversation, transcript.state(), &call, member, sharing);
        opened.push((call, own_transcript, subagent));
    }
    std::thread::scope(|scope| {
        for (call, own_transcript, subagent) in opened {
            let sender = sender.clone();
            scope.spawn(move || {
                let start = Instant::now();
                let work = || work_on(subagent?, own_transcript?, &call, run_loop);
                let output = work().unwrap_or_else(|error| {
                    Some(Output::error(format!("The subagent failed: {}", error.message())))
                });
                if let Some(output) = output {
                    let finished = FinishedCall::new(call, reader, output, start.elapsed());
                    // Nobody listens once a record could not be written.
                    let _ = sender.send(Report::Finished(Box::new(finished)));
                }
            });
        }
        drop(sender);
        let recorded = reports.iter().try_for_each(|report| match report {
            Report::Record(record) => transcript.append(record),
            Report::Finished(finished) => executor.finish(transcript, *finished),
        });
        if recorded.is_err() {
            conversation.interrupt.raise();
        }
        recorded
    })?;
    executor.end(transcript.state()).map(drop)
}

/// What the parent has used, less what these subagents had used before they were interrupted.
fn used_without(state: &State, calls: &[ValidCall]) -> Result<Used> {
    let mut used = state.used().clone();
    let updates = open_step(state)?.delegations.iter();
    for update in updates.filter(|update| calls.iter().any(|call| call.index == update.index)) {
        used.steps = used.steps.saturating_sub(update.steps);
        used.tool_calls = used.tool_calls.saturating_sub(update.tool_calls);
        used.tokens = used.tokens.saturating_sub(update.tokens);
        used.cost -= update.cost;
        used.spend -= update.spend;
    }
    Ok(used)
}

/// The file that the parent links, or a new one. A call's id alone would not do: it repeats in a
/// transcript that was copied or written by hand.
fn transcript_file(parent: &Conversation, state: &State, call: &ValidCall) -> Result<PathBuf> {
    let folder = parent.workspace.folders().state.join("transcripts");
    std::fs::create_dir_all(&folder)?;
    let prefix = format!("subagent-{}", &call.id[..16]);
    let linked = open_step(state)?.delegations.iter().find(|update| update.index == call.index);
    let name = linked.and_then(|update| update.transcript.as_deref()?.file_name()?.to_str());
    Ok(match name {
        Some(name) if name.starts_with(&prefix) => folder.join(name),
        _ => folder.join(format!("{prefix}-{}.jsonl", new_conversation_id()?)),
    })
}

/// Opens a subagent's transcript, whose progress reaches the family and the parent.
fn open_transcript(
    parent: &Conversation,
    parent_transcript: &mut Transcript,
    call: &ValidCall,
    is_resumed: bool,
    member: &Member,
    sender: &Sender<Report>,
) -> Result<Transcript> {
    let mut own = match parent_transcript.path() {
        Some(_) => Transcript::open(transcript_file(parent, parent_transcript.state(), call)?)?,
        None => Transcript::in_memory(),
    };
    // To start anew would repeat its effects. With a file, the link tells whether it had any.
    let updates = &open_step(parent_transcript.state())?.delegations;
    let has_worked = updates.iter().any(|update| update.index == call.index && update.steps > 0);
    if own.state().is_empty() && (has_worked || (is_resumed && own.path().is_none())) {
        return Err(Error::failed(WORK_IS_LOST));
    }
    let mut link = Delegation::default();
    link.step = call.step;
    link.index = call.index;
    link.transcript = own.path().map(PathBuf::from);
    // After a crash, only this link keeps the subagent's work from being done twice.
    if link.transcript.is_some() && own.state().is_empty() {
        parent_transcript.append(link.clone())?;
        parent_transcript.sync()?;
    }
    let mut reporter = Reporter::new(member.clone(), link);
    if let Some(update) = reporter.on_open(own.state()) {
        parent_transcript.append(update)?;
    }
    let sender = sender.clone();
    own.watch(move |record, state| {
        for record in reporter.on_record(record, state) {
            let _ = sender.send(Report::Record(record));
        }
    });
    Ok(own)
}

/// A subagent is another conversation on the same runtime.
fn new_subagent(
    parent: &Conversation,
    state: &State,
    call: &ValidCall,
    member: Member,
    sharing: &Sharing,
) -> Result<Conversation> {
    if member.depth() > parent.settings.delegate.max_depth {
        return Err(Error::usage("`delegate.max_depth` allows no subagent here"));
    }
    let mut settings = (*parent.settings).clone();
    settings.review = ReviewSettings::default();
    let mut named = parent.tools.iter().flat_map(|loaded| &loaded.subagents);
    let role = named.find(|role| call.arguments["agent"] == role.name).cloned();
    let own_device = role.as_ref().and_then(|role| role.device.clone());
    let device = own_device.or(settings.delegate.device.take());
    if let Some(device) = &device {
        settings.device = device.clone();
    }
    let mut subagent = Conversation::new(parent.runtime.clone(), Arc::new(settings))?;
    subagent.is_model_given = device.is_some() || matches!(sharing, Sharing::Model(_));
    subagent.model = match (sharing, &device) {
        (_, Some(device)) => Some(parent.open_model(device)?),
        (Sharing::Model(shared), None) => Some(shared.clone().into()),
        (Sharing::Fallback(shared), None) => {
            let mut model = parent.open_model(&parent.settings.device)?;
            model.fallback = Some(Box::new(shared.clone().into()));
            Some(model)
        }
        (Sharing::Nothing, None) => None,
    };
    let mut rolled_back_calls = parent.gate().rolled_back_above.to_vec();
    rolled_back_calls
        .extend(review_window::rolled_back_calls(state).into_iter().map(|done| done.call));
    let mut heard = Provenance::default();
    if parent.settings.guard_flow {
        heard = Provenance::of(state, call.step, &parent.settings, parent.gate().heard_above);
    }
    subagent.trace =
        parent.trace.as_ref().map(|trace| trace.under_call(state, call.step, call.index));
    subagent.parent = Some(Parent {
        heard,
        member,
        session_id: parent.session_id().into(),
        rolled_back_calls,
        roles: parent.offer().roles.iter().chain(&role).cloned().collect(),
        only_reads: parent.is_planning || role.as_ref().is_some_and(|role| role.only_reads),
        role,
    });
    subagent.context_change = ContextChange::None;
    subagent.tools = parent.tools.clone();
    subagent.approver = parent.approver.clone();
    subagent.listener = parent.listener.for_notices_only();
    subagent.interrupt = parent.interrupt.clone();
    subagent.workspace.recorder = parent.workspace.recorder.clone();
    subagent.workspace.tag = parent.workspace.tag.clone();
    subagent.workspace.protect_like(&parent.workspace);
    Ok(subagent)
}

/// What the parent reads; nothing after Ctrl-C, so that the work can go on later.
fn work_on(
    mut subagent: Conversation,
    mut transcript: Transcript,
    call: &ValidCall,
    run_loop: RunLoop,
) -> Result<Option<Output>> {
    if transcript.state().is_empty() {
        transcript.append(Message::user(call.arguments["task"].as_str().unwrap_or_default()))?;
    }
    let end = run_loop(&mut subagent, &mut transcript)?;
    if let (Next::Done, Some(answer)) = (&end, transcript.state().answer()) {
        return Ok(Some(Output::text(answer)));
    }
    if subagent.interrupt.is_raised() {
        return Ok(None);
    }
    let why = match end {
        Next::Stopped(stop) => format!(": {}", stop.message),
        _ => String::new(),
    };
    Ok(Some(Output::error(format!("The subagent stopped before it had an answer{why}."))))
}

//! The model's turn.

use super::{context, session};
use crate::conversation::Conversation;
use crate::hints;
use crate::next::Next;
use crate::tracing_spans::Progress;
use std::sync::Arc;
use yoke_model::{Request, Sink};
use yoke_transcript::{
    Fold, Message, Record, Result, State, Stop, StopReason, StreamEvent, ToolSpec, Transcript,
};

pub fn llm(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    if out_of_turn(conversation, transcript.state()) == Some(StreamEvent::Skip) {
        return Ok(());
    }
    conversation.run_stage("llm", transcript, |conversation, transcript| {
        prepare_turn(conversation, transcript)?;
        claim_step(conversation, transcript.state());
        let listener = conversation.listener.clone();
        let mut fold = Fold::default();
        let mut reply = None;
        propose(conversation, transcript.state(), &mut |event| {
            listener.send(&event);
            reply = fold.push(event);
        });
        reply.map_or(Ok(()), |record| transcript.append(record))
    })
}

/// Records all that must come before the model's turn: the context, a change of settings, and what
/// hooks say about the start and the prompt.
pub fn prepare_turn(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    if out_of_turn(conversation, transcript.state()).is_some() {
        return Ok(());
    }
    if conversation.settings.mcp.values().any(|server| server.required && !server.disabled) {
        conversation.load_tools(false)?;
    }
    conversation.refresh_tools();
    match context::new_context(conversation, transcript.state())? {
        Some(context) => transcript.append(context)?,
        None => context::record_settings(conversation, transcript)?,
    }
    session::start(conversation, transcript)?;
    session::check_prompts(conversation, transcript)
}

/// Subagents run side by side, and must not each take the last step of the budget.
fn claim_step(conversation: &Conversation, state: &State) {
    let Some(parent) = &conversation.parent else { return };
    let _family_lock = parent.member.lock_budget();
    if out_of_turn(conversation, state).is_none() {
        let mut used = state.used().clone();
        used.steps = used.steps.saturating_add(1);
        parent.member.publish(&used);
    }
}

/// Streams the model's turn without recording it. The last event is `End`, `Error` or `Skip`.
pub fn propose(conversation: &mut Conversation, state: &State, sink: Sink<'_>) {
    if let Some(event) = out_of_turn(conversation, state) {
        return sink(event);
    }
    let request = next_request(conversation, state);
    if let Err(error) = request.and_then(|request| stream(conversation, &request, sink)) {
        sink(StreamEvent::Error(Stop::from(&error)));
    }
}

/// The same for a caller that records the reply itself, so that no stage sends its span.
pub fn propose_alone(conversation: &mut Conversation, state: &State, sink: Sink<'_>) {
    if conversation.trace.is_none() {
        return propose(conversation, state, sink);
    }
    let before = Progress::of(conversation, state);
    let mut after = state.clone();
    let mut fold = Fold::default();
    propose(conversation, state, &mut |event| {
        fold.push(event.clone()).iter().for_each(|record| after.apply(record));
        sink(event);
    });
    before.send_new_spans(conversation, &after);
}

pub fn next_request(conversation: &mut Conversation, state: &State) -> Result<Request> {
    let is_guided = conversation.model()?.device().is_guided();
    if is_guided || state.context().is_none() {
        conversation.load_tools(false)?;
    }
    let mut request = match state.context() {
        Some(context) => request(conversation, state, &context.system, context.tools.clone()),
        None => {
            let context = context::for_model(conversation, None, is_guided);
            request(conversation, state, &context.system, context.tools)
        }
    };
    if is_guided {
        hints::add(conversation, &mut request, state);
    }
    Ok(request)
}

/// What to say in place of a turn, if it is not the model's. A shell loop that lacks the stage that
/// is due would spin for ever, so that case is an error and not a skip.
pub fn out_of_turn(conversation: &Conversation, state: &State) -> Option<StreamEvent> {
    let missing_stage = |stage: &str, why: &str| {
        let hint = format!("add `yoke {stage}` to the loop");
        Some(StreamEvent::Error(Stop::new(StopReason::Error, why, &hint)))
    };
    match (conversation.next(state), state.stop()) {
        (Next::Model | Next::Compact, None) => None,
        (Next::Compact, Some(overflow)) => missing_stage("compact", &overflow.message),
        (Next::Review, _) => missing_stage("review", "a review is due"),
        (Next::Stopped(stop), None) => Some(StreamEvent::Error(stop)),
        _ => Some(StreamEvent::Skip),
    }
}

pub fn request(
    conversation: &Conversation,
    state: &State,
    system: &str,
    tools: Vec<ToolSpec>,
) -> Request {
    let mut request = Request::default();
    if !system.is_empty() {
        request.messages.push(Arc::new(Message::system(system)));
    }
    request.messages.extend(state.view());
    request.tools = tools;
    request.turns_taken = state.steps().len();
    request.sampling = conversation.settings.sampling.clone();
    request.schema = conversation.answer_schema().map(|schema| schema.schema.clone());
    request.interrupt = conversation.interrupt.clone();
    request
}

/// Streams one reply. An answer that breaks the settings' `schema` ends with a fault.
pub fn stream(conversation: &mut Conversation, request: &Request, sink: Sink<'_>) -> Result<()> {
    let schema = conversation.answer_schema().cloned();
    let model = conversation.model()?;
    let Some(schema) = schema else { return model.stream(request, sink) };
    let mut fold = Fold::default();
    model.stream(request, &mut |mut event| {
        if let Some(Record::Message(message)) = fold.push(event.clone())
            && let StreamEvent::End { meta } = &mut event
            && message.calls().next().is_none()
            && let Err(fault) = schema.value_in(&message.text())
        {
            meta.get_or_insert_default().fault.get_or_insert(fault);
        }
        sink(event);
    })
}

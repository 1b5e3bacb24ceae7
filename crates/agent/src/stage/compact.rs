//! Keeping the view inside the window. Old bulky results go first, then old steps are summarised.

use super::{context, session};
use crate::compaction::{kept, record, summary};
use crate::conversation::Conversation;
use crate::hooks::hook::HookInput;
use crate::next::Next;
use crate::window::{self, BYTES_PER_TOKEN, ceiling, estimate};
use std::sync::Arc;
use yoke_transcript::{Cut, Error, ErrorCode, HookEvent, Message, Result, Role, State, Transcript};

const OLD_RESULT_BYTES: usize = 300;
/// With no window known, a summary starts with pieces for this one, and halves them if it must.
const ASSUMED_WINDOW: u64 = 32_000;

/// The window that the view is cut to fit, in tokens.
#[derive(Clone, Copy)]
struct Target {
    window: u64,
    /// An overflow showed this size, so the cut records it for later turns.
    is_learnt: bool,
}

impl Target {
    fn cut(self, to: usize, text: impl Into<String>) -> Cut {
        let mut cut = Cut::new(1, to, text.into());
        cut.window = self.is_learnt.then_some(self.window);
        cut
    }
}

pub fn compact(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    if conversation.next(transcript.state()) != Next::Compact {
        return Ok(());
    }
    conversation.run_stage("compact", transcript, |conversation, transcript| {
        // A summary shows a model the prompt, so the hooks on prompts come first.
        session::check_prompts(conversation, transcript)?;
        // A window that is too small may be that of a device that is no longer used.
        if transcript.state().stop().is_none()
            && transcript.state().context().is_some_and(|context| context.window.is_some())
            && let Some(context) = context::new_context(conversation, transcript.state())?
        {
            transcript.append(context)?;
        }
        if conversation.next(transcript.state()) != Next::Compact {
            return Ok(());
        }
        between_hooks(conversation, transcript, "auto", shrink)
    })
}

/// Summarises all but the recent steps, however much room there is.
pub fn compact_now(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    conversation.run_stage("compact", transcript, |conversation, transcript| {
        session::check_prompts(conversation, transcript)?;
        between_hooks(conversation, transcript, "manual", |conversation, transcript| {
            let state = transcript.state();
            let size = estimate(state);
            let window =
                window::size(state, &conversation.settings).unwrap_or(size.max(ASSUMED_WINDOW));
            let to = last_old_message(state, size.min(window) / 4);
            let target = Target { window, is_learnt: false };
            summarise(conversation, transcript, to, target)?.into_text()
        })
    })
}

/// Runs `work`, which returns its summary if it wrote one, with the hooks before and after it.
fn between_hooks(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    cause: &str,
    work: impl FnOnce(&mut Conversation, &mut Transcript) -> Result<Option<String>>,
) -> Result<()> {
    let input = conversation.hook_input(HookEvent::PreCompact, transcript.state());
    let before = conversation.run_hooks(HookInput { cause, ..input })?;
    if before.changes_anything() {
        transcript.append(before.record.clone())?;
    }
    before.check_stop()?;
    if before.output.is_block() {
        return Err(Error::failed(format!("a hook blocked compaction: {}", before.output.reason))
            .with_code(ErrorCode::Hook)
            .hint("start a new conversation, or use a model with a larger window"));
    }
    let summary = work(conversation, transcript)?;
    let input = conversation.hook_input(HookEvent::PostCompact, transcript.state());
    let text = summary.as_deref().unwrap_or_default();
    let after = conversation.run_hooks(HookInput { cause, text, ..input })?;
    if after.changes_anything() {
        transcript.append(after.record.clone())?;
    }
    after.check_stop()?;
    // What the hooks told the model at the start is gone from the view.
    if summary.is_some() {
        session::run_start_hooks(conversation, transcript, "compact")?;
    }
    Ok(())
}

/// Cuts ever more until the view fits. Returns the last summary, if one was needed.
fn shrink(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<Option<String>> {
    let state = transcript.state();
    let before = estimate(state);
    let overflow = state.stop().cloned();
    let mut window = window::size(state, &conversation.settings).unwrap_or(before);
    // A request that we took to fit was refused, so our count of its tokens is too low.
    if overflow.is_some() && (before <= ceiling(window) || state.overflows() > 1) {
        window = window.min(before);
    }
    let target = Target { window, is_learnt: overflow.is_some() };
    let taken = window::fixed_tokens(state)
        + summary::max_tokens(window)
        + kept::user_words(state, window).tokens;
    let mut old =
        last_old_message(state, (ceiling(window).saturating_sub(taken) / 2).min(window / 4));
    // The recent steps' own text or arguments may be too much, whatever is dropped of their results.
    let all = state.message_count();
    let recent = window::tokens_in(state, old + 1..=all, OLD_RESULT_BYTES);
    if taken + recent > ceiling(window) && !state.turn().is_empty() && recent > window / 8 {
        old = all;
    }
    let mut summary = None;
    // The summary comes first, so that nothing has been cut if it fails.
    let without_results = window::fixed_tokens(state)
        + window::tokens_in(state, 1..=old, OLD_RESULT_BYTES)
        + window::tokens_in(state, old + 1..=all, usize::MAX);
    if without_results > window / 2 {
        summary = match summarise(conversation, transcript, old, target)? {
            Summarised::EmptyReply if without_results <= ceiling(window) => None,
            other => other.into_text()?,
        };
    }
    if summary.is_none() {
        drop_results(conversation, transcript, old, OLD_RESULT_BYTES, target)?;
    }
    let mut bytes = (window * BYTES_PER_TOKEN / 3) as usize;
    while estimate(transcript.state()) > ceiling(window) && bytes >= OLD_RESULT_BYTES {
        drop_results(conversation, transcript, all, bytes, target)?;
        bytes /= 2;
    }
    if let Some(overflow) = overflow
        && estimate(transcript.state()) >= before
    {
        let message = format!("{}; the task and the tools alone do not fit", overflow.message);
        return Err(Error::failed(message)
            .hint("shorten the task, offer fewer tools, or use a model with a larger window"));
    }
    Ok(summary)
}

/// Cuts each result up to message `to` to its first `bytes`. Skills stay whole.
fn drop_results(
    conversation: &Conversation,
    transcript: &mut Transcript,
    to: usize,
    bytes: usize,
    target: Target,
) -> Result<()> {
    let state = transcript.state();
    let place = record::keep_for_lookup(&conversation.workspace, state, to)
        .map_or(String::new(), |folder| format!(" It is in {}/.", folder.display()));
    let mut cut =
        target.cut(to, format!("[The rest of this result was dropped to save space.{place}]"));
    let skills = kept::loaded_skills(state, to, target.window);
    cut.keep = skills.iter().map(|(step, _)| step.message_number + 1).collect();
    cut.results_over = Some(bytes);
    transcript.append(cut)
}

enum Summarised {
    /// The messages were replaced with this summary.
    Done(String),
    /// The messages hold no work of the model's.
    NothingToDo,
    EmptyReply,
}

impl Summarised {
    fn into_text(self) -> Result<Option<String>> {
        match self {
            Self::Done(text) => Ok(Some(text)),
            Self::NothingToDo => Ok(None),
            Self::EmptyReply => {
                Err(Error::failed("the model wrote no summary, so nothing was cut")
                    .hint("continue to try again, or use a model with a larger window"))
            }
        }
    }
}

/// Replaces the messages up to `to` with a summary, but for the user's own where there is room.
fn summarise(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    to: usize,
    target: Target,
) -> Result<Summarised> {
    let state = transcript.state();
    if !state
        .numbered_view()
        .any(|(number, message)| number <= to && message.role == Role::Assistant)
    {
        return Ok(Summarised::NothingToDo);
    }
    let record: String = record::texts(state, to).into_iter().map(|(_, text)| text).collect();
    let Some(summary) = summary::write(conversation, &record, target.window, state.steps().len())?
    else {
        return Ok(Summarised::EmptyReply);
    };
    let mut words = kept::user_words(state, target.window);
    words.whole.retain(|&number| number <= to);
    let mut text = String::new();
    if let Some(excerpt) = &words.excerpt {
        text += &format!("From the user's first message:\n{excerpt}\n\n");
    }
    if words.whole.iter().any(|&number| Some(number) != state.goal_number()) {
        text += "The user's earlier messages are above, without the work that followed each.\n";
    }
    text += &format!("Summary of the earlier work:\n{}", summary.text);
    for (_, skill) in kept::loaded_skills(state, to, target.window) {
        text += &format!("\n\nA skill that you loaded:\n{skill}");
    }
    if let Some(folder) = record::keep_for_lookup(&conversation.workspace, state, to) {
        text += &format!("\n\nEach earlier message is a file in {}/.", folder.display());
    }
    let mut cut = target.cut(to, text);
    cut.keep = words.whole;
    cut.meta = Some(summary.meta);
    transcript.append(cut)?;
    Ok(Summarised::Done(summary.text))
}

/// The last message before the recent ones. Those take up to `room` tokens, start with a model's
/// message so that no call is parted from its results, and hold at least the last step.
fn last_old_message(state: &State, room: u64) -> usize {
    let view: Vec<(usize, Arc<Message>)> = state.numbered_view().collect();
    let mut used = 0;
    let mut first_recent = None;
    for (number, message) in view.iter().rev() {
        used += window::tokens(message);
        if used > room && first_recent.is_some() {
            break;
        }
        if message.role == Role::Assistant || message.is_prompt() {
            first_recent = Some(*number);
        }
    }
    first_recent.map_or(0, |number| number - 1)
}

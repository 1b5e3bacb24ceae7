//! How much of the model's context window the next request takes.

use crate::settings::Settings;
use std::ops::RangeInclusive;
use std::sync::Arc;
use yoke_text::json_line;
use yoke_transcript::{Context, Message, Part, State};

/// Prose has about four bytes a token and code about three, so this errs on the safe side.
pub const BYTES_PER_TOKEN: u64 = 3;
const IMAGE_TOKENS: u64 = 1200;
/// What a message or a call adds around its text.
const FRAME_BYTES: usize = 60;
const MAX_OVERFLOWS: usize = 3;

fn part_bytes(part: &Part) -> usize {
    let mut bytes = part.as_text().map_or(0, str::len);
    if let Some(call) = &part.function_call {
        bytes += FRAME_BYTES + call.name.len() + call.arguments_json.len();
    }
    if let Some(result) = &part.function_result {
        bytes += FRAME_BYTES + result.content.iter().map(part_bytes).sum::<usize>();
    }
    if part.image.is_some() {
        bytes += (IMAGE_TOKENS * BYTES_PER_TOKEN) as usize;
    }
    bytes
}

/// About how many tokens a message has.
pub fn tokens(message: &Message) -> u64 {
    let bytes = FRAME_BYTES + message.content.iter().map(part_bytes).sum::<usize>();
    bytes as u64 / BYTES_PER_TOKEN
}

/// About how many tokens the system text and the tools have.
pub fn fixed_tokens(state: &State) -> u64 {
    let bytes = |context: &Context| context.system.len() + json_line(&context.tools).len();
    state.context().map_or(0, bytes) as u64 / BYTES_PER_TOKEN
}

/// About how many tokens these messages of the view would have with each result cut to `bytes`.
pub fn tokens_in(state: &State, numbers: RangeInclusive<usize>, bytes: usize) -> u64 {
    let size = |(_, message): (usize, Arc<Message>)| {
        let sizes =
            message.results().map(|result| result.content.iter().map(part_bytes).sum::<usize>());
        let dropped: usize = sizes.map(|size| size.saturating_sub(bytes)).sum();
        tokens(&message) - dropped as u64 / BYTES_PER_TOKEN
    };
    state.numbered_view().filter(|(number, _)| numbers.contains(number)).map(size).sum()
}

/// About how many tokens the next request has.
pub fn estimate(state: &State) -> u64 {
    let messages: u64 = state.numbered_view().map(|(_, message)| tokens(&message)).sum();
    let from_bytes = fixed_tokens(state) + messages;
    from_bytes.max(from_server_count(state).unwrap_or(0))
}

/// The server's count for the last request, plus what came after. A cut outdates that count.
fn from_server_count(state: &State) -> Option<u64> {
    let step = state.steps().last()?;
    if step.message_number <= state.last_cut() {
        return None;
    }
    let counted = step.message.meta.as_ref()?.usage.as_ref()?.input_tokens;
    let later = state.numbered_view().filter(|(number, _)| *number >= step.message_number);
    Some(counted.saturating_add(later.map(|(_, message)| tokens(&message)).sum()))
}

/// The smallest window that the settings, the device or an overflow has named.
pub fn size(state: &State, settings: &Settings) -> Option<u64> {
    let named = settings.window.or(state.context().and_then(|context| context.window));
    let overflowed = state.stop().and_then(|stop| stop.window);
    [named, state.window(), overflowed].into_iter().flatten().min()
}

/// The most that a request should take. A fifth of the window is left for the reply.
pub fn ceiling(window: u64) -> u64 {
    window - window / 5
}

/// Whether the next request is over the ceiling, and compaction has something new to work on.
pub fn needs_compaction(state: &State, settings: &Settings) -> bool {
    let may_help = state.last_cut() < state.message_count() && !state.steps().is_empty();
    may_help && size(state, settings).is_some_and(|window| estimate(state) > ceiling(window))
}

/// Whether another compaction is worth trying after the server refused a request as too long.
pub fn may_retry_overflow(state: &State) -> bool {
    state.overflows() <= MAX_OVERFLOWS && !state.steps().is_empty()
}

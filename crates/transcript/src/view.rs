//! What the model sees of the messages.

use crate::{CallResult, Cut, Message, Part, Role, Step};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

const NO_RESULT: &str = "This call was interrupted and has no result. It may have taken effect.";
/// What the model reads about a call that a new message overtook.
pub const NOT_RUN: &str = "This call was not run, because the user sent a new message.";

/// A slot for each message, by its number, until a cut leaves nothing to show there. A cut then
/// costs only as much as what it removes, however long the file is.
#[derive(Debug, Clone, Default)]
pub(crate) struct View {
    slots: BTreeMap<usize, Slot>,
    messages: usize,
}

#[derive(Debug, Clone, Default)]
struct Slot {
    /// Gone once it is cut.
    message: Option<Arc<Message>>,
    /// What the harness shows after it: a reminder, missing results, or a cut's text.
    after: Option<Arc<Message>>,
}

impl View {
    pub fn len(&self) -> usize {
        self.messages
    }

    pub fn push(&mut self, message: Arc<Message>) {
        self.messages += 1;
        self.slots.insert(self.messages, Slot { message: Some(message), after: None });
    }

    pub fn shows(&self, number: usize) -> bool {
        self.slots.get(&number).is_some_and(|slot| slot.message.is_some())
    }

    pub fn results_after(&self, number: usize) -> impl Iterator<Item = &CallResult> {
        self.slots.range(number + 1..).flat_map(|(_, slot)| &slot.message).flat_map(|m| m.results())
    }

    /// Adds a note to the last message. After results it goes inside the last one, since some
    /// servers refuse a user message there.
    pub fn annotate(&mut self, note: Option<&str>) {
        let (Some(note), Some(slot)) = (note, self.slots.get_mut(&self.messages)) else { return };
        let Some(message) = &mut slot.message else { return };
        match message.content.iter().rposition(|part| part.function_result.is_some()) {
            Some(last) => {
                if let Some(result) = &mut Arc::make_mut(message).content[last].function_result {
                    result.content.push(Part::text(note));
                }
            }
            None => slot.after = Some(Arc::new(Message::feedback("format", note))),
        }
    }

    /// Answers the calls of a step that a new message overtook, from what the events say.
    pub fn finish_abandoned(&mut self, step: &Step) {
        let delivered = match_results(&step.message, self.results_after(step.message_number));
        let missing = step.each_call().zip(delivered).filter(|(_, delivered)| delivered.is_none());
        let results = missing.map(|((call, state), _)| {
            let (content, is_error) = match (&state.outcome, &state.intent, &state.decision) {
                (Some(outcome), ..) => (outcome.content.clone(), outcome.is_error),
                (None, None, Some(_)) => (vec![Part::text(NOT_RUN)], true),
                _ => (vec![Part::text(NO_RESULT)], true),
            };
            CallResult::new(&call.id, content, is_error).into()
        });
        let results = Arc::new(Message::new(Role::User, results.collect()));
        self.slots.entry(self.messages).or_default().after = Some(results);
    }

    /// `reminder` follows the text of a cut that removes messages.
    pub fn cut(&mut self, cut: &Cut, reminder: &str) {
        let from = cut.from.max(1);
        let to = cut.to.min(self.len());
        if from > to {
            return;
        }
        let mut emptied = Vec::new();
        for (&number, slot) in self.slots.range_mut(from..=to) {
            let is_system =
                slot.message.as_ref().is_some_and(|message| message.role == Role::System);
            let stays = is_system || cut.keep.contains(&number);
            match (cut.results_over, &mut slot.message) {
                (Some(limit), Some(message)) if !stays => drop_results(message, limit, &cut.text),
                (Some(_), _) => {}
                (None, _) if stays => slot.after = None,
                (None, _) => emptied.push(number),
            }
        }
        for number in emptied {
            self.slots.remove(&number);
        }
        if cut.results_over.is_none() {
            let text = format!("{}{reminder}", cut.text);
            self.slots.entry(to).or_default().after =
                (!text.is_empty()).then(|| Arc::new(Message::feedback("cut", text)));
        }
        self.void_signatures(from);
    }

    /// Drops the signatures, from message `from` on, that cover a prefix which has just changed.
    pub fn void_signatures(&mut self, from: usize) {
        for message in self.slots.range_mut(from..).flat_map(|(_, slot)| &mut slot.message) {
            if message.reasoning.iter().any(|block| block.bound) {
                Arc::make_mut(message).reasoning.retain(|block| !block.bound);
            }
        }
    }

    /// Drops all the reasoning so far.
    pub fn drop_reasoning(&mut self) {
        for message in self.slots.values_mut().flat_map(|slot| &mut slot.message) {
            if !message.reasoning.is_empty() {
                Arc::make_mut(message).reasoning.clear();
            }
        }
    }

    /// Puts a note in the place of each picture so far.
    pub fn drop_pictures(&mut self) {
        for slot in self.slots.values_mut() {
            let messages = slot.message.iter_mut().chain(&mut slot.after);
            for message in messages.filter(|message| message.has_pictures()) {
                Arc::make_mut(message).drop_refused_pictures();
            }
        }
    }

    /// Takes out one message that the model has not seen.
    pub fn withhold(&mut self, number: usize) {
        if let Some(slot) = self.slots.get_mut(&number) {
            slot.message = None;
        }
    }

    pub fn numbered(&self) -> impl Iterator<Item = (usize, Arc<Message>)> {
        self.slots.iter().flat_map(|(&n, slot)| {
            slot.message.iter().chain(&slot.after).map(move |m| (n, m.clone()))
        })
    }
}

/// Replaces each result of over `limit` bytes with its beginning and `text`.
fn drop_results(message: &mut Arc<Message>, limit: usize, text: &str) {
    let is_bulky = |result: &CallResult| {
        result.content.iter().any(|part| part.image.is_some()) || result.text().len() > limit
    };
    if !message.results().any(is_bulky) {
        return;
    }
    let parts = Arc::make_mut(message).content.iter_mut();
    for result in parts.flat_map(|part| &mut part.function_result).filter(|result| is_bulky(result))
    {
        let whole = result.text();
        let head = &whole[..whole.floor_char_boundary(limit.saturating_sub(text.len() + 1))];
        result.content = vec![Part::text(format!("{head}\n{text}"))];
    }
}

/// Each call's result: the first unused one with its id.
pub(crate) fn match_results<'a>(
    asking: &Message,
    results: impl Iterator<Item = &'a CallResult>,
) -> Vec<Option<&'a CallResult>> {
    let mut by_id: HashMap<&str, VecDeque<&CallResult>> = HashMap::new();
    for result in results {
        by_id.entry(&result.call_id).or_default().push_back(result);
    }
    asking.calls().map(|call| by_id.get_mut(call.id.as_str())?.pop_front()).collect()
}

/// Makes a history that every server accepts: a message with calls is followed by one message that
/// holds exactly their results, in call order. A result with no call becomes text.
pub fn pair_up(messages: impl IntoIterator<Item = Arc<Message>>) -> Vec<Arc<Message>> {
    let mut messages = messages.into_iter().peekable();
    let mut paired = Vec::new();
    while let Some(message) = messages.next() {
        if message.role != Role::Assistant || message.calls().next().is_none() {
            paired.extend(without_results(message, &[]));
            continue;
        }
        let mut replies = Vec::new();
        while let Some(reply) = messages.next_if(|next| next.role != Role::Assistant) {
            replies.push(reply);
        }
        paired.push(message.clone());
        if let [only] = replies.as_slice()
            && only.content.iter().all(|part| part.function_result.is_some())
            && message.calls().map(|call| &call.id).eq(only.results().map(|result| &result.call_id))
        {
            paired.extend(replies);
            continue;
        }
        let matched = match_results(&message, replies.iter().flat_map(|reply| reply.results()));
        let results = message.calls().zip(&matched).map(|(call, result)| match result {
            Some(result) => Part::from((*result).clone()),
            None => CallResult::new(&call.id, vec![Part::text(NO_RESULT)], true).into(),
        });
        paired.push(Arc::new(Message::new(Role::User, results.collect())));
        paired.extend(replies.iter().filter_map(|reply| without_results(reply.clone(), &matched)));
    }
    paired
}

/// The message less the results in `used`, with any others turned into text.
fn without_results(message: Arc<Message>, used: &[Option<&CallResult>]) -> Option<Arc<Message>> {
    if message.results().next().is_none() {
        return Some(message);
    }
    let parts = message.content.iter().filter_map(|part| match part.function_result.as_deref() {
        Some(result) if used.iter().flatten().any(|used| std::ptr::eq(*used, result)) => None,
        Some(result) => Some(Part::text(format!("Result of an earlier call: {}", result.text()))),
        None => Some(part.clone()),
    });
    let content: Vec<Part> = parts.collect();
    (!content.is_empty()).then(|| Arc::new(Message { content, ..Message::feedback("result", "") }))
}

//! The conversation that a reader builds up from a log, and its form as records.
//!
//! A result is filed under its call, wherever the log has it. Each reply is therefore followed by
//! exactly its results, and a cut never comes between the two.

use super::Imported;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use yoke_text::{clip, printable};
use yoke_transcript::{
    Call, CallResult, Cut, Error, Message, Meta, Part, Reasoning, Record, Result, Role,
};

/// The `meta.source` of what the other program said in the user's role.
const SOURCE: &str = "import";
const NO_RESULT: &str = "This call was interrupted and has no result. It may have taken effect.";
const SHARED_RESULT: &str = "This edit was made together with the one before it. See that result.";

/// Why a part of a log is not in the transcript.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    Abandoned,
    Sidechain,
    Setup,
    Private,
    EmptyReply,
    StrayResult,
    EncryptedSummary,
}

impl LeftOut {
    fn describe(self) -> &'static str {
        match self {
            Self::Abandoned => "messages on abandoned branches",
            Self::Sidechain => "messages of subagents",
            Self::Setup => "the other program's own instructions and reminders",
            Self::Private => "commands that the user kept from the model",
            Self::EmptyReply => "empty or failed replies",
            Self::StrayResult => "results that have no call",
            Self::EncryptedSummary => "compactions with no readable summary",
        }
    }
}

/// What a part of a message in the user's role really is.
#[derive(Clone, Copy)]
pub enum Voice {
    /// The user's own words.
    User,
    /// News from the program, such as a command's output.
    Note,
    /// The program's word that the reply before it is unfinished.
    Interruption,
    /// The program's account of its own tools and sandbox, which would mislead a model in yoke.
    Setup,
}

/// A place in the conversation, for a later compaction to refer to.
#[derive(Clone, Copy)]
pub struct Mark(usize);

/// A summary in the place of earlier messages.
#[derive(Default)]
pub struct Compaction {
    pub summary: String,
    /// All from here on stays.
    pub kept_from: Option<Mark>,
    /// Earlier prompts that stay too.
    pub kept_prompts: Vec<Mark>,
    /// What writing the summary took.
    pub meta: Option<Meta>,
}

enum Item {
    Message(Message),
    Note(Vec<Part>),
    Reply(Reply),
    Compaction(Box<Compaction>),
}

struct Reply {
    message: Message,
    /// One for each call, in order.
    results: Vec<CallResult>,
}

#[derive(Default)]
pub struct History {
    /// The folder that the session began in.
    pub workspace: Option<String>,
    items: Vec<Item>,
    /// The place of the latest reply in `items`.
    latest_reply: Option<usize>,
    /// By the log's id: the place of the call's reply, and those of its results in that reply.
    open_calls: HashMap<String, (usize, Range<usize>)>,
    left_out: BTreeMap<LeftOut, usize>,
    unknown: BTreeMap<String, usize>,
    warnings: Vec<String>,
}

impl History {
    /// The place of whatever is added next.
    pub fn mark(&self) -> Mark {
        Mark(self.items.len())
    }

    /// Adds a message in the user's role. It returns the place of the prompt, if it holds one.
    pub fn add_user_parts(
        &mut self,
        parts: Vec<Part>,
        voice_of: fn(&str) -> Voice,
    ) -> Option<Mark> {
        let mut prompt = Vec::new();
        for part in parts {
            match part.as_text().map_or(Voice::User, voice_of) {
                Voice::User => prompt.push(part),
                Voice::Note => self.add_note(vec![part]),
                Voice::Interruption => self.add_interruption(part),
                Voice::Setup => self.leave_out(LeftOut::Setup),
            }
        }
        if prompt.is_empty() {
            return None;
        }
        let place = self.mark();
        self.items.push(Item::Message(Message::new(Role::User, prompt)));
        Some(place)
    }

    /// Adds what the user said while the model was at work.
    pub fn add_steering(&mut self, parts: Vec<Part>) {
        if !parts.is_empty() {
            self.items.push(Item::Message(Message::new(Role::User, parts).into_steering()));
        }
    }

    pub fn add_note(&mut self, parts: Vec<Part>) {
        if !parts.is_empty() {
            self.items.push(Item::Note(parts));
        }
    }

    /// After this, the text of the latest reply is not a final answer.
    pub fn add_interruption(&mut self, part: Part) {
        let mut message = Message::feedback(SOURCE, "");
        message.content = vec![part];
        self.items.push(Item::Message(message));
    }

    pub fn add_compaction(&mut self, compaction: Compaction) {
        self.items.push(Item::Compaction(Box::new(compaction)));
    }

    /// Starts the reply that thinking, text and calls are added to from here on.
    pub fn start_reply(&mut self, meta: Meta) {
        let mut message = Message::new(Role::Assistant, Vec::new());
        message.meta = Some(Box::new(meta));
        self.latest_reply = Some(self.items.len());
        self.items.push(Item::Reply(Reply { message, results: Vec::new() }));
    }

    fn reply(&mut self) -> Option<&mut Reply> {
        match &mut self.items[self.latest_reply?] {
            Item::Reply(reply) => Some(reply),
            _ => None,
        }
    }

    pub fn reply_meta(&mut self) -> Option<&mut Meta> {
        self.reply()?.message.meta.as_deref_mut()
    }

    /// Keeps only the text. A signature holds for the other program's account, system text and tools.
    pub fn add_thinking(&mut self, text: &str) {
        if let Some(reply) = self.reply()
            && !text.trim().is_empty()
        {
            reply.message.reasoning.push(Reasoning::text(text));
        }
    }

    pub fn add_reply_parts(&mut self, parts: impl IntoIterator<Item = Part>) {
        if let Some(reply) = self.reply() {
            reply.message.content.extend(parts);
        }
    }

    /// Adds the calls that the log's call `id` has become. They count as interrupted until their
    /// result comes.
    pub fn add_calls(&mut self, id: &str, calls: Vec<Call>) {
        let Some(place) = self.latest_reply else { return };
        let Some(reply) = self.reply() else { return };
        let first = reply.results.len();
        for call in calls {
            reply.results.push(CallResult::new(&call.id, vec![Part::text(NO_RESULT)], true));
            reply.message.content.push(call.into());
        }
        let results = first..reply.results.len();
        self.open_calls.insert(id.into(), (place, results));
    }

    pub fn add_result(&mut self, id: &str, mut content: Vec<Part>, is_error: bool) {
        let Some((place, results)) = self.open_calls.remove(id) else {
            return self.leave_out(LeftOut::StrayResult);
        };
        let Item::Reply(reply) = &mut self.items[place] else { return };
        for result in &mut reply.results[results] {
            result.content = std::mem::replace(&mut content, vec![Part::text(SHARED_RESULT)]);
            result.is_error = is_error;
        }
    }

    pub fn leave_out(&mut self, reason: LeftOut) {
        *self.left_out.entry(reason).or_default() += 1;
    }

    /// Counts an entry or a block of a type that is not read.
    pub fn skip_unknown(&mut self, kind: &str) {
        *self.unknown.entry(clip(kind, 60).into()).or_default() += 1;
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub fn finish(mut self) -> Result<Imported> {
        let mut writer = Writer::default();
        let last_reply = self.items.iter().rposition(|item| match item {
            Item::Reply(reply) => !reply.message.content.is_empty(),
            _ => false,
        });
        for (place, item) in std::mem::take(&mut self.items).into_iter().enumerate() {
            writer.messages_before.push(writer.messages);
            match item {
                Item::Message(message) => writer.write(message),
                Item::Note(parts) => writer.write_note(parts, Some(place) > last_reply),
                // yoke would take it for an invalid proposal, and tell the model so.
                Item::Reply(reply) if reply.message.content.is_empty() => {
                    self.leave_out(LeftOut::EmptyReply);
                }
                Item::Reply(reply) => writer.write_reply(reply),
                Item::Compaction(compaction) => writer.write_cut(*compaction),
            }
        }
        if writer.messages == 0 {
            return Err(Error::usage("the log has no messages").hint("choose another session"));
        }
        Ok(Imported { records: writer.records, warnings: self.into_warnings() })
    }

    fn into_warnings(self) -> Vec<String> {
        let mut warnings = self.warnings;
        for (reason, count) in self.left_out {
            warnings.push(format!("left out {}: {count}", reason.describe()));
        }
        if !self.unknown.is_empty() {
            let kinds = self.unknown.iter().map(|(kind, count)| format!("`{kind}` ({count})"));
            let kinds = Vec::from_iter(kinds).join(", ");
            warnings.push(format!("left out types that yoke does not read: {}", printable(&kinds)));
        }
        if !self.open_calls.is_empty() {
            let count = self.open_calls.len();
            warnings.push(format!("calls with no result, which will not be run: {count}"));
        }
        warnings
    }
}

/// Writes records, and counts the messages among them, since a cut names messages by number.
#[derive(Default)]
struct Writer {
    records: Vec<Record>,
    messages: usize,
    /// For each item so far, how many messages come before it.
    messages_before: Vec<usize>,
    /// The last message of the latest cut.
    cut_to: usize,
}

impl Writer {
    fn write(&mut self, message: Message) {
        self.records.push(message.into());
        self.messages += 1;
    }

    /// A note after the last reply, such as the echo of `/exit`, leaves the conversation answered.
    fn write_note(&mut self, parts: Vec<Part>, is_after_last_reply: bool) {
        let mut message = if is_after_last_reply {
            Message::note(SOURCE, "")
        } else {
            Message::feedback(SOURCE, "")
        };
        message.content = parts;
        self.write(message);
    }

    fn write_reply(&mut self, reply: Reply) {
        self.write(reply.message);
        if !reply.results.is_empty() {
            let results = reply.results.into_iter().map(Part::from).collect();
            self.write(Message::new(Role::User, results));
        }
    }

    fn write_cut(&mut self, compaction: Compaction) {
        let to = match compaction.kept_from {
            // What an earlier cut took cannot come back, and its summary must go.
            Some(Mark(place)) => self.messages_before[place].max(self.cut_to),
            None => self.messages,
        };
        if to == 0 {
            // A session can begin with the summary of another, and then there is nothing to cut.
            return self.write(Message::feedback(SOURCE, compaction.summary));
        }
        let mut cut = Cut::new(1, to, compaction.summary);
        for Mark(place) in compaction.kept_prompts {
            cut.keep.push(self.messages_before[place] + 1);
        }
        cut.meta = compaction.meta;
        self.cut_to = to;
        self.records.push(cut.into());
    }
}

//! Messages: what the user, the model and the tools said.

use crate::is_default;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The `source` of what the user says while the model is at work.
const STEER: &str = "steer";

/// Who wrote a message. Tool results are written as the user.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// Instructions for the model.
    #[serde(rename = "CHAT_ROLE_SYSTEM")]
    System,
    /// The user, or the harness on the user's behalf.
    #[default]
    #[serde(rename = "CHAT_ROLE_USER")]
    User,
    /// The model.
    #[serde(rename = "CHAT_ROLE_ASSISTANT")]
    Assistant,
}

record_struct! {
    /// One message of the conversation.
    Message {
        /// Who wrote it.
        pub role: Role,
        /// What was said and called.
        #[serde(default)]
        pub content: Vec<Part>,
        /// The model's thinking, and its provider's signatures.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub reasoning: Vec<Reasoning>,
        /// How the message came about.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub meta: Option<Box<Meta>>,
    }
}

record_struct! {
    /// One piece of a message. Exactly one field is set, unless its kind is unknown.
    #[serde(rename_all = "camelCase")]
    Part {
        /// Plain text.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub text: Option<Box<Text>>,
        /// A call that the model proposes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub function_call: Option<Box<Call>>,
        /// What a call returned.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub function_result: Option<Box<CallResult>>,
        /// A picture.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub image: Option<Box<Image>>,
    }
}

record_struct! {
    /// Plain text.
    Text {
        /// The text itself.
        pub text: String,
    }
}

record_struct! {
    /// A call that the model proposes.
    #[serde(rename_all = "camelCase")]
    Call {
        /// The provider's id. It need not be unique.
        #[serde(default)]
        pub id: String,
        /// The tool's name.
        pub name: String,
        /// The arguments as the model wrote them, which may not be valid JSON.
        #[serde(default)]
        pub arguments_json: String,
    }
}

record_struct! {
    /// What a call returned.
    #[serde(rename_all = "camelCase")]
    CallResult {
        /// The id of the call.
        #[serde(default)]
        pub call_id: String,
        /// Text and images.
        #[serde(default)]
        pub content: Vec<Part>,
        /// The call failed or was refused.
        #[serde(default, skip_serializing_if = "is_default")]
        pub is_error: bool,
    }
}

record_struct! {
    /// A picture, inline.
    #[serde(rename_all = "camelCase")]
    Image {
        /// Such as `image/png`.
        pub mime_type: String,
        /// The bytes in base64.
        pub data: String,
    }
}

record_struct! {
    /// A block of thinking, or opaque data that a provider wants back.
    Reasoning {
        /// What the model thought, if it is readable.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub text: String,
        /// The driver that understands `data`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub format: Option<String>,
        /// The provider's own block or signature, unchanged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub data: Option<Value>,
        /// The index of the content part that this block precedes or signs.
        #[serde(default, skip_serializing_if = "is_default")]
        pub part: usize,
        /// The signature covers the whole conversation before it, so a cut voids it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub bound: bool,
    }
}

record_struct! {
    /// How a message came about.
    Meta {
        /// The device that wrote it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub device: Option<String>,
        /// The tokens that it took.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub usage: Option<Usage>,
        /// What the tokens cost, in US dollars, if the price is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub cost: Option<f64>,
        /// When the turn began, in milliseconds since 1970.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub time: Option<u64>,
        /// How long the turn took.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub latency_ms: Option<u64>,
        /// The part of that spent reading the prompt, if the device knows it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub read_ms: Option<u64>,
        /// Why the model stopped: `stop`, `tool_calls`, `length`, or the provider's own word.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub stop_reason: Option<String>,
        /// Why the reply is not a valid proposal, in words for the model.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub fault: Option<String>,
        /// The provider refused the reasoning of earlier turns, so the model no longer sees it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub reasoning_refused: bool,
        /// The provider refused a picture, so the model sees a note in place of each so far.
        #[serde(default, skip_serializing_if = "is_default")]
        pub pictures_refused: bool,
        /// The stage that wrote this user message. With it, the message is not a new prompt.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub source: Option<String>,
    }
}

record_struct! {
    /// Tokens read and written in one turn.
    #[serde(default)]
    Usage {
        /// All tokens read, cached or not.
        pub input_tokens: u64,
        /// All tokens written, thinking included.
        pub output_tokens: u64,
        /// The part of the input that came from a cache.
        #[serde(skip_serializing_if = "is_default")]
        pub cached_tokens: u64,
        /// The part of the input that was written to a cache.
        #[serde(skip_serializing_if = "is_default")]
        pub cache_write_tokens: u64,
        /// The part of the output that was thinking.
        #[serde(skip_serializing_if = "is_default")]
        pub reasoning_tokens: u64,
    }
}

impl Message {
    /// Whether it has a picture, of its own or in a result.
    pub fn has_pictures(&self) -> bool {
        let in_results = self.results().flat_map(|result| &result.content);
        self.content.iter().chain(in_results).any(|part| part.image.is_some())
    }

    /// Puts another part in the place of each picture.
    pub fn replace_pictures(&mut self, mut replacement: impl FnMut(&Image) -> Part) {
        let mut replace = |part: &mut Part| {
            if let Some(image) = &part.image {
                *part = replacement(image);
            }
        };
        for part in &mut self.content {
            replace(part);
            if let Some(result) = &mut part.function_result {
                result.content.iter_mut().for_each(&mut replace);
            }
        }
    }

    /// Puts a note in the place of each picture, as after [`Meta::pictures_refused`].
    pub fn drop_refused_pictures(&mut self) {
        self.replace_pictures(|_| {
            Part::text("[A picture is left out here: the provider refused it.]")
        });
    }

    /// A message with the given parts.
    pub fn new(role: Role, content: Vec<Part>) -> Self {
        Self { role, content, ..Self::default() }
    }

    /// A user's text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, vec![Part::text(text)])
    }

    /// Instructions for the model.
    pub fn system(text: impl Into<String>) -> Self {
        Self::new(Role::System, vec![Part::text(text)])
    }

    /// A model's text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, vec![Part::text(text)])
    }

    /// Text for the model from the stage `source`. It does not start a new user turn.
    pub fn feedback(source: &str, text: impl Into<String>) -> Self {
        let meta = Meta { source: Some(source.into()), ..Meta::default() };
        Self { meta: Some(Box::new(meta)), ..Self::user(text) }
    }

    /// Text for the model from the stage `source`, which leaves an answered conversation answered.
    pub fn note(source: &str, text: impl Into<String>) -> Self {
        Self { role: Role::System, ..Self::feedback(source, text) }
    }

    /// Marks a user's message as said in the middle of a turn, which it does not end.
    #[must_use]
    pub fn into_steering(mut self) -> Self {
        self.meta.get_or_insert_default().source = Some(STEER.into());
        self
    }

    /// Whether the user said this in the middle of a turn.
    pub fn is_steering(&self) -> bool {
        self.meta.as_ref().is_some_and(|meta| meta.source.as_deref() == Some(STEER))
    }

    /// The text parts, joined by line feeds.
    pub fn text(&self) -> String {
        join_text(&self.content)
    }

    /// The readable thinking, joined by line feeds.
    pub fn thought(&self) -> String {
        let texts = self.reasoning.iter().map(|block| block.text.trim());
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.content.iter().filter_map(|part| part.function_call.as_deref())
    }

    /// The results, in order.
    pub fn results(&self) -> impl Iterator<Item = &CallResult> {
        self.content.iter().filter_map(|part| part.function_result.as_deref())
    }

    /// Whether this message starts a user turn.
    pub fn is_prompt(&self) -> bool {
        self.role == Role::User
            && self.results().next().is_none()
            && self.meta.as_ref().is_none_or(|meta| meta.source.is_none())
    }

    /// Whether the output limit cut the message short.
    pub fn was_cut_short(&self) -> bool {
        self.meta.as_ref().is_some_and(|meta| meta.stop_reason.as_deref() == Some("length"))
    }
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        let text = Text { text: text.into(), ..Text::default() };
        Self { text: Some(Box::new(text)), ..Self::default() }
    }

    /// An image part; `data` is base64.
    pub fn image(mime_type: impl Into<String>, data: impl Into<String>) -> Self {
        let image = Image { mime_type: mime_type.into(), data: data.into(), ..Image::default() };
        Self { image: Some(Box::new(image)), ..Self::default() }
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        self.text.as_ref().map(|text| text.text.as_str())
    }
}

impl From<Call> for Part {
    fn from(call: Call) -> Self {
        Self { function_call: Some(Box::new(call)), ..Self::default() }
    }
}

impl From<CallResult> for Part {
    fn from(result: CallResult) -> Self {
        Self { function_result: Some(Box::new(result)), ..Self::default() }
    }
}

impl Call {
    /// A call. Blank arguments become `{}`.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        let mut arguments_json = arguments.into();
        if arguments_json.trim().is_empty() {
            arguments_json = "{}".into();
        }
        Self { id: id.into(), name: name.into(), arguments_json, ..Self::default() }
    }

    /// The arguments as an object; empty if the model wrote anything else, since servers refuse
    /// a history that holds broken JSON.
    pub fn arguments(&self) -> Map<String, Value> {
        serde_json::from_str(&self.arguments_json).unwrap_or_default()
    }
}

impl CallResult {
    /// The result of the call `call_id`.
    pub fn new(call_id: impl Into<String>, content: Vec<Part>, is_error: bool) -> Self {
        Self { call_id: call_id.into(), content, is_error, ..Self::default() }
    }

    /// The text parts, joined by line feeds.
    pub fn text(&self) -> String {
        join_text(&self.content)
    }
}

impl Reasoning {
    /// Readable thinking with nothing to send back.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Data that only the driver `format` understands.
    pub fn opaque(format: &str, data: Value) -> Self {
        Self { format: Some(format.into()), data: Some(data), ..Self::default() }
    }
}

impl Usage {
    /// Counts with no cached or reasoning tokens.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }
}

pub(crate) fn join_text(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n")
}

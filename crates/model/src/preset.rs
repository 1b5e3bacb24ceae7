//! What differs between servers, as data.

use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::time::Duration;

/// The API that a server speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Driver {
    /// OpenAI's Chat Completions.
    #[default]
    Openai,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Ollama's own chat API.
    Ollama,
    /// Raw text completion.
    Completions,
    /// Amazon Bedrock's Converse.
    Bedrock,
}

/// A cloud, which has its own form of URL and its own chain of credentials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cloud {
    /// Amazon Bedrock.
    Aws,
    /// Azure OpenAI.
    Azure,
    /// Google's Vertex AI.
    Google,
}

impl Cloud {
    /// The variables in which its chain of credentials may find a secret.
    pub fn secret_variables(self) -> &'static [&'static str] {
        match self {
            Self::Aws => {
                &["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"]
            }
            Self::Azure => &["AZURE_CLIENT_SECRET", "IDENTITY_HEADER"],
            Self::Google => &[],
        }
    }
}

/// A server: its API, where it is, and its quirks.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Preset {
    /// The API.
    pub driver: Driver,
    /// Where the API is.
    pub base_url: String,
    /// A variable that overrides `base_url`.
    pub base_url_env: Option<String>,
    /// The variable that holds the key.
    pub key_env: Option<String>,
    /// A program that prints the key.
    pub key_command: Vec<String>,
    /// The server works without a key.
    pub key_optional: bool,
    /// The header that holds the bare key, in place of the API's own.
    pub key_header: Option<String>,
    /// The cloud whose credentials are used if there is no key.
    pub cloud: Option<Cloud>,
    /// The cloud's region, in place of its variables.
    pub region: Option<String>,
    /// The regions that are known to exist.
    pub regions: Vec<String>,
    /// Google's project, in place of its variables.
    pub project: Option<String>,
    /// The model that is offered to a new user who has this server's key.
    pub default_model: Option<String>,
    /// The server at `base_url` also has the Responses API, for the models that need it.
    pub has_responses: bool,
    /// The context window in tokens.
    pub window: Option<u64>,
    /// The field for the output limit, if it is not `max_tokens`.
    pub max_tokens_field: Option<String>,
    /// The field for the seed, if it is not `seed`.
    pub seed_field: Option<String>,
    /// The field in which the server wants its reasoning back.
    pub echo_reasoning: Option<String>,
    /// The server caches Claude's prompts only as far as a `cache_control` on a block.
    pub cache_markers: bool,
    /// The server takes a `prompt_cache_key`.
    pub cache_key: bool,
    /// The server takes the effort as `reasoning.effort`.
    pub nested_effort: bool,
    /// The server refuses `eager_input_streaming` on a tool.
    pub no_eager_input: bool,
    /// The server refuses `stream_options`.
    pub no_stream_options: bool,
    /// The server at `base_url` refuses stop strings.
    pub no_stop: bool,
    /// Call ids must be nine letters or digits.
    pub short_ids: bool,
    /// The server refuses a user message right after a tool result.
    pub no_user_after_tool: bool,
    /// The server does not follow `$ref` in a schema.
    pub inline_references: bool,
    /// The server cannot take an answer schema.
    pub no_schema: bool,
    /// The server cannot take an answer schema together with tools.
    pub no_schema_with_tools: bool,
    /// What turns thinking off, in place of the effort `none`.
    pub no_thinking: Map<String, Value>,
    /// Headers added to each request.
    pub headers: BTreeMap<String, String>,
    /// Fields added to each request.
    pub body: Map<String, Value>,
}

/// How long to wait for a server, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Timeouts {
    /// For the first token; a local server may read a long prompt slowly.
    pub first_token: f64,
    /// For any sign of life after that. Pings alone keep a reply going for as long as `first_token`.
    pub idle: f64,
    /// In all, for a server that is overloaded or limits the rate.
    pub overload: f64,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { first_token: 600.0, idle: 300.0, overload: 600.0 }
    }
}

/// A number of seconds from the settings or a server, however large or wrong it is.
pub(crate) fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(1e9)).unwrap_or_default()
}

//! One model on one server, and the URL of its requests.

use crate::facts::{Maker, ModelFacts};
use crate::preset::{Cloud, Driver, Preset, Timeouts};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::fmt::Display;
use yoke_transcript::Message;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Vertex writes a model's version after `@`.
const NOT_IN_VERTEX_NAME: &AsciiSet = &UNRESERVED.remove(b'@');

/// All that a driver knows of where its request goes.
#[derive(Debug, Clone, Default)]
pub struct Endpoint {
    /// The device's name, as `PRESET/MODEL`.
    pub name: String,
    pub model: String,
    pub url: BaseUrl,
    /// As it holds for this model and URL.
    pub preset: Preset,
    pub facts: ModelFacts,
    pub maker: Option<Maker>,
    pub timeouts: Timeouts,
}

impl Endpoint {
    /// Whether the message is a reply of this device's.
    pub fn wrote(&self, message: &Message) -> bool {
        message.meta.as_ref().and_then(|meta| meta.device.as_ref()) == Some(&self.name)
    }

    pub fn is_vertex(&self) -> bool {
        self.preset.cloud == Some(Cloud::Google)
    }

    /// The model's name as one segment of a path.
    pub fn model_in_path(&self) -> impl Display {
        let name = self.model.strip_prefix("models/").unwrap_or(&self.model);
        utf8_percent_encode(name, if self.is_vertex() { NOT_IN_VERTEX_NAME } else { UNRESERVED })
    }

    /// The model's own output limit, for an API that needs one or has a low default. A limit that
    /// leaves little of the window would have the server refuse a long prompt.
    pub fn default_output_limit(&self) -> Option<u64> {
        let leaves_room = |limit: &u64| self.facts.window.is_none_or(|window| *limit <= window / 2);
        self.facts.max_output.filter(leaves_room)
    }
}

/// A URL to which a request adds its path.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BaseUrl {
    /// All before the query, with no slash at its end.
    pub stem: String,
    pub query: Option<String>,
}

impl BaseUrl {
    /// Reads a URL as users write it. They often leave in what the driver adds.
    pub fn new(written: &str, driver: Driver) -> Self {
        let (stem, query) = written.trim().split_once('?').unwrap_or((written.trim(), ""));
        let added_by_driver: &[&str] = match driver {
            Driver::Openai | Driver::Responses => &["/chat/completions", "/responses"],
            Driver::Anthropic => &["/v1/messages", "/v1"],
            Driver::Gemini => &["/v1beta1", "/v1beta", "/v1"],
            Driver::Ollama => &["/api/chat", "/api", "/v1"],
            Driver::Completions | Driver::Bedrock => &[],
        };
        let stem = stem.trim_end_matches('/');
        let stem = added_by_driver.iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(stem);
        let stem = if driver == Driver::Ollama && !stem.contains("://") {
            format!("http://{stem}{}", if stem.contains(':') { "" } else { ":11434" })
        } else {
            stem.into()
        };
        Self { stem, query: (!query.is_empty()).then(|| query.into()) }
    }

    /// The URL of a request. `path` may have a query of its own.
    pub fn join(&self, path: &str) -> String {
        let Some(query) = &self.query else { return format!("{}{path}", self.stem) };
        format!("{}{path}{}{query}", self.stem, if path.contains('?') { '&' } else { '?' })
    }

    /// Only Azure has this parameter.
    pub fn has_api_version(&self) -> bool {
        self.query.as_ref().is_some_and(|query| query.contains("api-version="))
    }

    pub fn host(&self) -> Option<String> {
        url::Url::parse(&self.stem).ok()?.host_str().map(String::from)
    }
}

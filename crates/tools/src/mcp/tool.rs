//! A server's tool, behind the trait that every tool has.

use super::{Ask, Server};
use crate::CallContext;
use crate::tool::{Assessment, Output, Tool, text};
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_transcript::{Effect, Part, ToolSpec};

/// 5 MiB in base64.
const MAX_IMAGE_CHARACTERS: usize = 7 << 20;
const MAX_IMAGES: usize = 4;

pub struct McpTool {
    server: Arc<Server>,
    own_name: String,
    spec: ToolSpec,
    output_schema: Option<Value>,
    effect: Effect,
    /// It is ours, and stands for the server's resources.
    reads_resources: bool,
}

impl McpTool {
    pub const READ_RESOURCE: &str = "read_resource";

    pub fn new(server: &Arc<Server>, mut listed: Value) -> Self {
        let settings = &server.settings;
        let own_name = text(&listed, "name").to_string();
        let effect = match settings.effects.get(&own_name) {
            Some(declared) => *declared,
            None if settings.trust_hints && listed["annotations"]["readOnlyHint"] == true => {
                Effect::Read
            }
            None => Effect::Irreversible,
        };
        let mut schema = listed["inputSchema"].take();
        if let Some(fields) = schema.as_object_mut() {
            fields.entry("type").or_insert("object".into());
            fields.entry("properties").or_insert(json!({}));
        }
        Self {
            spec: ToolSpec::new(
                format!("mcp__{}__{own_name}", server.name()),
                text(&listed, "description"),
                schema,
            ),
            output_schema: listed.get_mut("outputSchema").map(Value::take),
            effect,
            server: server.clone(),
            own_name,
            reads_resources: false,
        }
    }

    pub fn own_name(&self) -> &str {
        &self.own_name
    }

    pub fn for_resources(server: &Arc<Server>) -> Self {
        let listed = json!({
            "name": Self::READ_RESOURCE,
            "description": "Read one of this server's resources, or with no uri, list them.",
            "inputSchema": {"properties": {"uri": {"type": "string"}}},
            "annotations": {"readOnlyHint": true},
        });
        Self { reads_resources: true, ..Self::new(server, listed) }
    }
}

impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn output_schema(&self) -> Option<&Value> {
        self.output_schema.as_ref()
    }

    fn server(&self) -> Option<(&str, &str)> {
        Some((self.server.name(), &self.own_name))
    }

    fn is_harmless(&self) -> bool {
        self.effect == Effect::Read && self.price().is_none()
    }

    fn may_be_harmless(&self) -> bool {
        let settings = &self.server.settings;
        !settings.trust_hints
            && !settings.effects.contains_key(&self.own_name)
            && self.price().is_none()
    }

    fn price(&self) -> Option<&Value> {
        self.server.settings.costs.get(&self.own_name)
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        Assessment {
            paths: context.workspace.paths_named(arguments, &self.server.settings.folder),
            ..self.effect.into()
        }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let ask = match (self.reads_resources, arguments["uri"].as_str()) {
            (false, _) => Ask::Call(self.own_name.clone(), arguments.clone()),
            (true, Some(uri)) => Ask::Resource(uri.into()),
            (true, None) => Ask::Resources,
        };
        match self.server.ask(ask, context) {
            Ok(list @ Value::Array(_)) => {
                Output::text(context.bounded(&list.to_string(), context.output_limit))
            }
            Ok(reply) => output_of(reply, context),
            Err(error) => Output::error(format!("Error from {}", error.message())),
        }
    }
}

/// Whether the text has every value of the data. Most servers give both, and the model needs one.
fn is_said_in(data: &Value, text: &str) -> bool {
    /// Each value is searched for in the whole text, so larger data is only compared as JSON.
    const MAX_VALUES: usize = 1000;
    if serde_json::from_str::<Value>(text).is_ok_and(|said| said == *data || said == data["result"])
    {
        return true;
    }
    let mut pending = vec![data];
    for _ in 0..MAX_VALUES {
        match pending.pop() {
            None => return true,
            Some(Value::Array(items)) => pending.extend(items),
            Some(Value::Object(fields)) => pending.extend(fields.values()),
            Some(Value::String(value)) if text.contains(value) => {}
            Some(value) if text.contains(&value.to_string()) => {}
            Some(_) => return false,
        }
    }
    false
}

fn output_of(mut reply: Value, context: &CallContext<'_>) -> Output {
    let structured =
        reply.get_mut("structuredContent").map(Value::take).filter(|data| !data.is_null());
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for item in ["content", "contents"].iter().filter_map(|key| reply[key].as_array()).flatten() {
        let item = item.get("resource").unwrap_or(item);
        let kind = text(item, "mimeType");
        let data = item["data"].as_str().or(item["blob"].as_str());
        let is_picture = ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&kind);
        match (item["text"].as_str(), data) {
            (Some(text), _) => texts.push(text.to_string()),
            (_, Some(data))
                if is_picture
                    && data.len() <= MAX_IMAGE_CHARACTERS
                    && images.len() < MAX_IMAGES =>
            {
                images.push(Part::image(kind, data));
            }
            (_, Some(data)) => {
                texts.push(format!("[{} bytes of {kind} are left out]", data.len() / 4 * 3))
            }
            _ => texts.push(format!("[resource {}: {}]", text(item, "name"), text(item, "uri"))),
        }
    }
    let mut words = match (&structured, texts.join("\n")) {
        (Some(data), words) if words.is_empty() => data.to_string(),
        (Some(data), words) if !is_said_in(data, &words) => format!("{words}\n{data}"),
        (_, words) => words,
    };
    if words.is_empty() {
        words = if images.is_empty() { "(no output)" } else { "A picture." }.into();
    }
    let words = context.bounded(&words, context.output_limit);
    let content = [Part::text(words)].into_iter().chain(images).collect();
    Output { content, is_error: reply["isError"] == true, structured, ..Output::default() }
}

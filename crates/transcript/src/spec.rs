//! What is known about a tool before it runs.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What a call can do to the world.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing, so it may run in parallel and be repeated.
    Read,
    /// Its changes can be taken back.
    Reversible,
    /// Its changes stand.
    #[default]
    Irreversible,
}

impl std::fmt::Display for Effect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&yoke_text::word(self))
    }
}

record_struct! {
    /// A tool as the model sees it.
    ToolSpec {
        /// The name that calls use.
        pub name: String,
        /// What it does, and when to use it.
        #[serde(default)]
        pub description: String,
        /// The JSON Schema of its arguments.
        #[serde(default)]
        pub input_schema: Value,
    }
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
    ) -> Self {
        Self { name: name.into(), description: description.into(), input_schema, ..Self::default() }
    }

    /// Reads a JSON array of tools in yoke's, OpenAI's or MCP's spelling.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let bad = |message: String| {
            Error::usage(message).hint("write a JSON array of {name, description, input_schema}")
        };
        let value: Value = serde_json::from_str(text).map_err(|error| bad(error.to_string()))?;
        let list = value.get("tools").unwrap_or(&value).as_array();
        let mut tools: Vec<Self> = Vec::new();
        for (place, entry) in
            list.ok_or_else(|| bad("this is not a list".into()))?.iter().enumerate()
        {
            let entry = entry.get("function").unwrap_or(entry);
            let name = entry["name"].as_str().filter(|name| !name.is_empty());
            let name = name.ok_or_else(|| bad(format!("tool {} has no name", place + 1)))?;
            let keys = ["input_schema", "inputSchema", "parameters"];
            let schema = keys.iter().map(|key| &entry[key]).find(|schema| !schema.is_null());
            let schema =
                schema.cloned().unwrap_or_else(|| json!({"type": "object", "properties": {}}));
            if !schema.is_object() {
                return Err(bad(format!("the schema of `{name}` is not an object")));
            }
            if tools.iter().any(|tool| tool.name == name) {
                return Err(bad(format!("two tools are named `{name}`")));
            }
            tools.push(Self::new(name, entry["description"].as_str().unwrap_or_default(), schema));
        }
        Ok(tools)
    }

    /// The parameters' names and schemas, in declared order.
    pub fn parameters(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.input_schema["properties"].as_object().into_iter().flatten()
    }

    /// Whether the schema requires the parameter.
    pub fn requires(&self, parameter: &str) -> bool {
        self.input_schema["required"].as_array().into_iter().flatten().any(|name| name == parameter)
    }
}

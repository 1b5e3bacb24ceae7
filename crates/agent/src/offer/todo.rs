//! `todo`: the model's to-do list. The list is in the call's result, so it outlives compaction.

use crate::tool_names::TODO;
use serde::Deserialize;
use serde_json::{Value, json};
use yoke_tools::{Assessment, CallContext, Output, Tool};
use yoke_transcript::{Effect, Todo, TodoStatus, ToolSpec};

const ABOUT: &str = "Replace your to-do list, which the user sees. Use it for work of three or more \
    steps, and update it as you finish each.";

pub struct TodoTool(ToolSpec);

impl TodoTool {
    pub fn new() -> Self {
        let status = json!({"enum": ["pending", "in_progress", "completed"]});
        let item = json!({
            "type": "object",
            "properties": {"text": {"type": "string", "maxLength": 500}, "status": status},
            "required": ["text", "status"],
        });
        let items = json!({"type": "array", "items": item, "maxItems": 50});
        let schema =
            json!({"type": "object", "properties": {"items": items}, "required": ["items"]});
        Self(ToolSpec::new(TODO, ABOUT, schema))
    }
}

impl Tool for TodoTool {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    /// Models that were trained on Claude Code's or codex's tool use its names.
    fn normalize(&self, arguments: &mut Value) -> Result<(), String> {
        let first_of =
            |value: &Value, keys: [&str; 3]| keys.iter().find_map(|key| value.get(key).cloned());
        if let Some(Value::Array(items)) = first_of(arguments, ["items", "todos", "plan"]) {
            let item = |item: &Value| {
                let status = item.get("status").cloned().unwrap_or("pending".into());
                json!({"text": first_of(item, ["text", "content", "step"]), "status": status})
            };
            *arguments = json!({"items": Vec::from_iter(items.iter().map(item))});
        }
        Ok(())
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Read.into()
    }

    fn is_harmless(&self) -> bool {
        true
    }

    fn call(&self, arguments: &Value, _: &CallContext<'_>) -> Output {
        let todos = Vec::<Todo>::deserialize(&arguments["items"]).unwrap_or_default();
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let mut output = Output::text(format!("{done} of {} done.", todos.len()));
        output.todos = Some(todos);
        output
    }
}

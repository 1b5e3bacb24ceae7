//! The tools that the agent adds itself: search, `call_tool`, scripts and subagents.

use super::todo::TodoTool;
use crate::discovery::subagents::NamedSubagent;
use crate::hooks::claude::SUBAGENT_TYPE;
use crate::script::names::function_of;
use crate::tool_names::{CALL, DELEGATE, EXECUTE, SEARCH};
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};
use yoke_text::{clip, json_line};
use yoke_tools::search::{Embed, Index};
use yoke_tools::{Assessment, CallContext, Output, Tool};
use yoke_transcript::{Effect, ToolSpec};

const DEFAULT_RESULTS: usize = 5;
/// The descriptions of all named subagents together get about this many characters.
const SUBAGENT_LIST_CHARACTERS: usize = 4000;
const EXECUTE_ABOUT: &str = "Run TypeScript that calls tools, as in `await tools.NAME({…})`. Only its last expression and \
    console.log come back, so filter large results in the script. Promise.all runs calls at once, a failed call throws, and \
    top-level variables stay for later scripts. No imports.";
const DELEGATE_ABOUT: &str = "Give a task to a subagent with your tools, which sees nothing of this conversation, and get \
    its answer. Several run at once.";

pub fn own_tools(
    search: Search,
    has_delegate: bool,
    subagents: &[Arc<NamedSubagent>],
) -> Vec<Arc<dyn Tool>> {
    let text = json!({"type": "string"});
    let anything = json!({"type": "object", "additionalProperties": true});
    let call_about = "Call a tool that tool_search found.";
    let mut specs = vec![
        spec(CALL, call_about, json!({"name": text, "arguments": anything}), "name"),
        spec(EXECUTE, EXECUTE_ABOUT, json!({"code": text}), "code"),
    ];
    if has_delegate || !subagents.is_empty() {
        specs.push(delegate_spec(subagents));
    }
    let mut tools: Vec<Arc<dyn Tool>> = vec![Arc::new(search)];
    for spec in specs {
        tools.push(Arc::new(Nesting(spec)));
    }
    tools.push(Arc::new(TodoTool::new()));
    tools
}

fn delegate_spec(subagents: &[Arc<NamedSubagent>]) -> ToolSpec {
    let mut about = DELEGATE_ABOUT.to_string();
    let mut properties = json!({"task": {"type": "string"}});
    if !subagents.is_empty() {
        about += " Set `agent` if one of these fits the task:";
        let room = (SUBAGENT_LIST_CHARACTERS / subagents.len()).clamp(60, 400);
        for subagent in subagents {
            about += &format!("\n- {}: {}", subagent.name, clip(&subagent.description, room));
        }
        let names: Vec<&String> = subagents.iter().map(|subagent| &subagent.name).collect();
        properties["agent"] = json!({"type": "string", "enum": names});
    }
    spec(DELEGATE, &about, properties, "task")
}

fn spec(name: &str, description: &str, properties: Value, required: &str) -> ToolSpec {
    let schema = json!({"type": "object", "properties": properties, "required": [required]});
    ToolSpec::new(name, description, schema)
}

/// A tool that the agent runs itself. It counts as a read, since it does nothing but make calls,
/// which are judged and recorded one by one.
struct Nesting(ToolSpec);

impl Tool for Nesting {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    /// Commands that were written for Claude Code tell the model to use its names.
    fn normalize(&self, arguments: &mut Value) -> Result<(), String> {
        if self.0.name == DELEGATE
            && let Some(fields) = arguments.as_object_mut()
            && !fields.contains_key("task")
            && let Some(task) = fields.remove("prompt")
        {
            fields.remove("description");
            fields.insert("task".into(), task);
            let agent = fields.remove("subagent_type").filter(|agent| agent != SUBAGENT_TYPE);
            fields.extend(agent.map(|agent| ("agent".into(), agent)));
        }
        Ok(())
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Read.into()
    }

    fn call(&self, _: &Value, _: &CallContext<'_>) -> Output {
        Output::error("Only the agent can run this tool.")
    }
}

pub struct Search {
    spec: ToolSpec,
    tools: Vec<Arc<dyn Tool>>,
    index: OnceLock<Index>,
    model: Option<Arc<dyn Embed>>,
}

impl Search {
    /// `tools` are those whose definitions may stay out of the prompt.
    pub fn new(tools: Vec<Arc<dyn Tool>>, model: Option<Arc<dyn Embed>>) -> Self {
        let mut servers: Vec<&str> =
            tools.iter().filter_map(|tool| Some(tool.server()?.0)).collect();
        servers.dedup();
        let mut about = format!(
            "Find tools by keywords, and get their definitions. There are {} more tools",
            tools.len()
        );
        if !servers.is_empty() {
            about += &format!(", from {}", clip(&servers.join(", "), 400));
        }
        about.push('.');
        let limit = json!({"type": "integer", "minimum": 1, "maximum": 20});
        let properties = json!({"query": {"type": "string"}, "limit": limit});
        Self {
            spec: spec(SEARCH, &about, properties, "query"),
            tools,
            index: OnceLock::new(),
            model,
        }
    }
}

fn definition(tool: &dyn Tool) -> String {
    let spec = tool.spec();
    json_line(&json!({
        "name": spec.name,
        "description": clip(&spec.description, 2000),
        "input_schema": spec.input_schema,
        "in_scripts": function_of(tool, false).signature(),
    }))
}

impl Tool for Search {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Read.into()
    }

    fn is_harmless(&self) -> bool {
        true
    }

    /// A definition is given whole or not at all.
    fn bounds_own_output(&self) -> bool {
        true
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let index =
            self.index.get_or_init(|| Index::new(self.tools.iter().map(|tool| tool.spec())));
        let count = arguments["limit"].as_u64().map_or(DEFAULT_RESULTS, |count| count as usize);
        let query = arguments["query"].as_str().unwrap_or_default();
        let mut text = String::new();
        let places =
            match self.model.as_ref().map(|model| index.search_with(query, count, &**model)) {
                Some(Ok(places)) => places,
                Some(Err(error)) => {
                    text = format!("[Only words were searched: {}]\n", error.message());
                    index.search(query, count)
                }
                None => index.search(query, count),
            };
        for (rank, place) in places.into_iter().enumerate() {
            let line = definition(&*self.tools[place]);
            if rank == 0 || text.len() + line.len() <= context.output_limit {
                text += &line;
            }
        }
        if text.is_empty() {
            return Output::text("No tool matches. Try other words.");
        }
        Output::text(text.trim_end())
    }
}

//! Tools that are defined by JSON, as a program in another language would send them.

use crate::CallContext;
use crate::tool::{Assessment, Output, Tool};
use serde::Deserialize;
use serde_json::{Value, json};
use yoke_transcript::{Effect, Error, Result, ToolSpec};

type Run = Box<dyn Fn(&Value, &CallContext<'_>) -> Output + Send + Sync>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default, alias = "inputSchema", alias = "parameters")]
    input_schema: Option<Value>,
    #[serde(default, alias = "outputSchema")]
    output_schema: Option<Value>,
    #[serde(default)]
    effect: Effect,
    #[serde(default)]
    cost: Option<Value>,
}

/// A tool that [`from_json`] or [`hosted`] made.
pub struct JsonTool {
    spec: ToolSpec,
    output_schema: Option<Value>,
    effect: Effect,
    price: Option<Value>,
    /// Nothing, if the host program runs it.
    run: Option<Run>,
}

/// Makes a tool of a definition and a closure. The definition has `name`, and may have
/// `description`, `input_schema`, `output_schema`, `effect` and `cost`, as a table under `[tools]`.
pub fn from_json(
    definition: &Value,
    run: impl Fn(&Value, &CallContext<'_>) -> Output + Send + Sync + 'static,
) -> Result<JsonTool> {
    Ok(JsonTool { run: Some(Box::new(run)), ..hosted(definition)? })
}

/// Makes a tool that the host program runs itself, between the two phases of a call. The definition
/// is that of [`from_json`].
pub fn hosted(definition: &Value) -> Result<JsonTool> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::usage(format!("a tool's definition is invalid: {cause}"))
            .hint("give {name, description, input_schema, effect, cost}")
    };
    let definition = Definition::deserialize(definition).map_err(|cause| invalid(&cause))?;
    if definition.name.is_empty() {
        return Err(invalid(&"its name is empty"));
    }
    let schema = definition.input_schema.unwrap_or(json!({"type": "object", "properties": {}}));
    Ok(JsonTool {
        spec: ToolSpec::new(definition.name, definition.description, schema),
        output_schema: definition.output_schema,
        effect: definition.effect,
        price: definition.cost,
        run: None,
    })
}

impl Tool for JsonTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        let paths = context.workspace.paths_named(arguments, context.workspace.root());
        Assessment { paths, ..self.effect.into() }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        match &self.run {
            Some(run) => run(arguments, context),
            None => Output::error("Only the host program can run this tool."),
        }
    }

    fn output_schema(&self) -> Option<&Value> {
        self.output_schema.as_ref()
    }

    fn price(&self) -> Option<&Value> {
        self.price.as_ref()
    }

    fn is_harmless(&self) -> bool {
        self.effect == Effect::Read && self.price.is_none()
    }

    fn may_be_harmless(&self) -> bool {
        self.effect == Effect::default() && self.price.is_none()
    }

    fn is_hosted(&self) -> bool {
        self.run.is_none()
    }
}

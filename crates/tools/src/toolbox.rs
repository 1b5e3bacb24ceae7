//! The tools on offer, and the check of a call against its schema.

use crate::{Tool, fetch, files, remember, shell};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use yoke_text::{clip, lenient_json, nearest_few, schema};
use yoke_transcript::{Call, Error, Result, ToolSpec};

/// The names that [`Toolbox::add_builtin`] knows.
pub const BUILTIN_TOOLS: &[&str] =
    &["read", "write", "edit", "bash", "remember", "fetch", "apply_patch"];

/// With more tools than this, an error names only the nearest.
const MAX_LISTED: usize = 30;

/// The tools on offer, in the order in which the model sees them.
#[derive(Default, Clone)]
pub struct Toolbox {
    entries: Vec<Arc<Entry>>,
    places: HashMap<String, usize>,
}

struct Entry {
    tool: Arc<dyn Tool>,
    validator: OnceLock<Result<jsonschema::Validator, String>>,
}

impl Entry {
    fn schema(&self) -> Value {
        let declared = &self.tool.spec().input_schema;
        if self.tool.server().is_some() { declared.clone() } else { schema::closed(declared) }
    }

    fn validator(&self) -> Result<&jsonschema::Validator, &String> {
        let compile = || jsonschema::validator_for(&self.schema());
        self.validator.get_or_init(|| compile().map_err(|error| error.to_string())).as_ref()
    }
}

impl Toolbox {
    /// Adds a tool, unless its name is taken or its schema is invalid.
    pub fn add(&mut self, tool: impl Tool + 'static) -> Result<()> {
        let entry = Entry { tool: Arc::new(tool), validator: OnceLock::new() };
        let name = &entry.tool.spec().name;
        if let Err(cause) = entry.validator() {
            return Err(Error::usage(format!("the input_schema of `{name}` is invalid: {cause}"))
                .hint("write a JSON Schema for an object; remote $ref is not followed"));
        }
        self.insert(entry)
    }

    /// Adds a tool whose schema is known to be valid, and is compiled only if it is called.
    pub fn add_checked(&mut self, tool: Arc<dyn Tool>) -> Result<()> {
        self.insert(Entry { tool, validator: OnceLock::new() })
    }

    fn insert(&mut self, entry: Entry) -> Result<()> {
        let name = &entry.tool.spec().name;
        if self.places.contains_key(name) {
            return Err(Error::usage(format!("two tools are named `{name}`"))
                .hint("rename one, or leave it out of `builtin_tools`"));
        }
        self.places.insert(name.clone(), self.entries.len());
        self.entries.push(Arc::new(entry));
        Ok(())
    }

    /// Adds one of [`BUILTIN_TOOLS`].
    pub fn add_builtin(&mut self, name: &str) -> Result<()> {
        let tool: Arc<dyn Tool> = match name {
            _ if self.get(name).is_some() => return Ok(()),
            "read" => Arc::new(files::Read::new()),
            "write" => Arc::new(files::Change::write()),
            "edit" => Arc::new(files::Change::edit()),
            "apply_patch" => Arc::new(files::ApplyPatch::new()),
            "bash" => Arc::new(shell::Bash::new()),
            "remember" => Arc::new(remember::tool()),
            "fetch" => Arc::new(fetch::Fetch::new()),
            _ => {
                return Err(Error::usage(format!("there is no built-in tool `{name}`"))
                    .hint(format!("choose from: {}, delegate", BUILTIN_TOOLS.join(", "))));
            }
        };
        self.add_checked(tool)
    }

    /// The tool of that name.
    pub fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.places.get(name).map(|&place| &self.entries[place].tool)
    }

    /// Every tool.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.entries.iter().map(|entry| &entry.tool)
    }

    /// What the model is told about every tool.
    pub fn specs(&self) -> Vec<ToolSpec> {
        self.iter().map(|tool| tool.spec().clone()).collect()
    }

    /// The same for a weak model, which fills every optional argument with something made up.
    pub fn plain_specs(&self) -> Vec<ToolSpec> {
        let plain = |tool: &Arc<dyn Tool>| {
            let (mut spec, Some(description)) = (tool.spec().clone(), tool.plain_description())
            else {
                return tool.spec().clone();
            };
            let required = tool.spec().parameters().filter(|(name, _)| tool.spec().requires(name));
            spec.input_schema["properties"] = required
                .map(|(name, schema)| (name, serde_json::json!({"type": schema["type"]})))
                .collect();
            spec.description = description.into();
            spec
        };
        self.iter().map(plain).collect()
    }

    /// The tool of a call and its checked arguments, or what is wrong, in words for the model.
    pub fn check(&self, call: &Call) -> Result<(Arc<dyn Tool>, Value), String> {
        let entry =
            &self.entries[*self.places.get(&call.name).ok_or_else(|| self.unknown(&call.name))?];
        let (name, declared) = (&call.name, &entry.tool.spec().input_schema);
        let json = if call.arguments_json.trim().is_empty() { "{}" } else { &call.arguments_json };
        let mut arguments = lenient_json(json).ok_or_else(|| {
            let cause = serde_json::from_str::<Value>(json)
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default();
            format!(
                "The arguments of {name} are not valid JSON ({cause}). Send the whole call again."
            )
        })?;
        let closed = entry.schema();
        // The first pass decodes arguments that came as a string, and the second mends renamed ones.
        schema::coerce(&mut arguments, &closed, declared);
        entry
            .tool
            .normalize(&mut arguments)
            .map_err(|fault| format!("Invalid arguments for {name}: {fault}."))?;
        schema::coerce(&mut arguments, &closed, declared);
        let faults = faults(entry.validator().map_err(Clone::clone)?, &arguments);
        if faults.is_empty() {
            return Ok((entry.tool.clone(), arguments));
        }
        Err(format!(
            "Invalid arguments for {name}: {faults}. Expected: {}",
            signature(entry.tool.spec())
        ))
    }

    fn unknown(&self, name: &str) -> String {
        let names: Vec<&str> = self.iter().map(|tool| tool.spec().name.as_str()).collect();
        // A model often leaves out the server's prefix.
        let spellings: Vec<&str> = self
            .iter()
            .map(|tool| match tool.server() {
                Some((_, own)) if !name.starts_with("mcp__") => own,
                _ => tool.spec().name.as_str(),
            })
            .collect();
        let count = if names.len() > MAX_LISTED { 5 } else { 1 };
        let mut best = nearest_few(name, spellings.iter().copied(), count);
        best.dedup();
        let mut near: Vec<&str> = Vec::new();
        for wanted in best {
            let places = (0..names.len()).filter(|&place| spellings[place] == wanted);
            near.extend(places.map(|place| names[place]));
        }
        near.truncate(5);
        let guess = (!near.is_empty()).then(|| format!(" Did you mean {}?", near.join(" or ")));
        let list = match names.len() {
            0 => "The tools are: none.".into(),
            count if count > MAX_LISTED => format!("There are {count} tools."),
            _ => format!("The tools are: {}.", clip(&names.join(", "), 1000)),
        };
        format!("Unknown tool {:?}.{} {list}", clip(name, 100), guess.unwrap_or_default())
    }

    /// Makes a check of values against a schema. It returns the faults, or nothing.
    pub fn schema_check(
        schema: &Value,
    ) -> Result<impl Fn(&Value) -> Option<String> + Send + Sync + use<>> {
        let validator = jsonschema::validator_for(schema)
            .map_err(|cause| Error::usage(format!("the schema is invalid: {cause}")))?;
        Ok(move |value: &Value| Some(faults(&validator, value)).filter(|faults| !faults.is_empty()))
    }
}

fn faults(validator: &jsonschema::Validator, value: &Value) -> String {
    let describe = |fault: jsonschema::ValidationError<'_>| {
        let field = fault.instance_path().to_string().trim_start_matches('/').replace('/', ".");
        let words = fault.masked_with(clip(&fault.instance().to_string(), 80)).to_string();
        if field.is_empty() { words } else { format!("`{field}`: {words}") }
    };
    validator
        .iter_errors(value)
        .take(8)
        .map(|fault| clip(&describe(fault), 400).into_owned())
        .collect::<Vec<_>>()
        .join("; ")
}

fn signature(spec: &ToolSpec) -> String {
    let field = |(name, schema): (&String, &Value)| {
        format!(
            "{name}{}: {}",
            if spec.requires(name) { "" } else { "?" },
            schema["type"].as_str().unwrap_or("value")
        )
    };
    format!("{{{}}}", spec.parameters().map(field).collect::<Vec<_>>().join(", "))
}

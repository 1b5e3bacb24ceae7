//! JSON Schemas in the forms that providers take. Calls and answers are checked against the whole.

use super::json::list;
use serde_json::{Map, Value, json};
use yoke_text::schema::{inline_references, referent};
use yoke_transcript::ToolSpec;

type Fields = Map<String, Value>;

/// OpenAI, Anthropic and Bedrock refuse some or all of these at the root of a tool's schema.
const NOT_AT_ROOT: [&str; 10] =
    ["oneOf", "anyOf", "allOf", "not", "if", "then", "else", "enum", "const", "$ref"];
/// References can make a small schema stand for a vast one.
const MAX_PARTS: usize = 500;
const STRING_FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// A tool's schema as a plain object that names every argument.
pub fn parameters(tool: &ToolSpec, inline: bool) -> Value {
    let declared = &tool.input_schema;
    // A reference into a part that is taken away below would lead nowhere.
    let inline = inline || refers_into_choice(declared);
    let root = if inline { inline_references(declared, declared) } else { declared.clone() };
    let mut fields = root.as_object().cloned().unwrap_or_default();
    if NOT_AT_ROOT.iter().any(|key| fields.contains_key(*key)) {
        let Arguments { forms, required, choices } = Arguments::of(
            &root,
            &mut Walk { root: &root, within: Vec::new(), parts_left: MAX_PARTS },
        );
        fields.retain(|key, _| !NOT_AT_ROOT.contains(&key.as_str()));
        let property = |(name, mut forms): (String, Vec<Value>)| {
            (name, if forms.len() == 1 { forms.remove(0) } else { json!({"anyOf": forms}) })
        };
        fields.insert("properties".into(), forms.into_iter().map(property).collect());
        fields.insert("required".into(), required.into());
        for choice in choices {
            describe(&mut fields, &format!("Give one of these sets of arguments: {choice}."));
        }
    }
    fields.insert("type".into(), "object".into());
    if !fields.get("properties").is_some_and(Value::is_object) {
        fields.insert("properties".into(), json!({}));
    }
    with_items(fields.into())
}

fn refers_into_choice(schema: &Value) -> bool {
    let first_step = schema["$ref"].as_str().and_then(|target| target.split('/').nth(1));
    first_step.is_some_and(|step| NOT_AT_ROOT.contains(&step))
        || list(schema).any(refers_into_choice)
        || schema.as_object().is_some_and(|fields| fields.values().any(refers_into_choice))
}

/// What a schema and its parts say of an object's properties.
#[derive(Default)]
struct Arguments {
    /// Each name, with the different schemas that the parts give it.
    forms: Vec<(String, Vec<Value>)>,
    required: Vec<Value>,
    /// For each choice between parts, the arguments that each of them needs.
    choices: Vec<String>,
}

struct Walk<'a> {
    root: &'a Value,
    /// The schemas that the current one is a part of, since a schema may refer to itself.
    within: Vec<&'a Value>,
    parts_left: usize,
}

impl Arguments {
    fn of<'a>(schema: &'a Value, walk: &mut Walk<'a>) -> Self {
        let mut all = Self::default();
        if walk.parts_left == 0 || walk.within.iter().any(|outer| std::ptr::eq(*outer, schema)) {
            return all;
        }
        walk.parts_left -= 1;
        walk.within.push(schema);
        for (name, form) in schema["properties"].as_object().into_iter().flatten() {
            all.add_form(name, form);
        }
        all.require(list(&schema["required"]).cloned());
        for part in list(&schema["allOf"]).chain(referent(schema, walk.root)) {
            let part = Self::of(part, walk);
            all.add_forms(&part);
            all.require(part.required);
            all.choices.extend(part.choices);
        }
        for part in ["then", "else"].iter().filter_map(|key| schema.get(key)) {
            all.add_forms(&Self::of(part, walk));
        }
        for key in ["oneOf", "anyOf"] {
            let parts: Vec<_> = list(&schema[key]).map(|part| Self::of(part, walk)).collect();
            all.add_choice(&parts);
        }
        walk.within.pop();
        all
    }

    fn add_choice(&mut self, parts: &[Self]) {
        let Some(first) = parts.first() else { return };
        parts.iter().for_each(|part| self.add_forms(part));
        let is_in_all = |name: &&Value| parts.iter().all(|part| part.required.contains(name));
        self.require(first.required.iter().filter(is_in_all).cloned());
        if parts.iter().any(|part| part.required != first.required) {
            let sets: Vec<_> = parts.iter().map(Self::required_in_words).collect();
            self.choices.push(sets.join(" or "));
        }
    }

    /// Such as `(kind="file", path)`.
    fn required_in_words(&self) -> String {
        let in_words = |name: &str| {
            let forms = self.forms.iter().find(|(known, _)| known == name);
            match forms.and_then(|(_, forms)| forms[0].get("const")) {
                Some(value) => format!("{name}={value}"),
                None => name.into(),
            }
        };
        let names: Vec<_> = self.required.iter().filter_map(Value::as_str).map(in_words).collect();
        format!("({})", names.join(", "))
    }

    fn add_forms(&mut self, part: &Self) {
        for (name, forms) in &part.forms {
            forms.iter().for_each(|form| self.add_form(name, form));
        }
    }

    fn add_form(&mut self, name: &str, form: &Value) {
        match self.forms.iter_mut().find(|(known, _)| known == name) {
            Some((_, forms)) if forms.contains(form) => {}
            Some((_, forms)) => forms.push(form.clone()),
            None => self.forms.push((name.into(), vec![form.clone()])),
        }
    }

    fn require(&mut self, names: impl IntoIterator<Item = Value>) {
        for name in names {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
    }
}

fn describe(fields: &mut Fields, more: &str) {
    let description = match fields.get("description").and_then(Value::as_str) {
        Some(before) => format!("{before}\n\n{more}"),
        None => more.into(),
    };
    fields.insert("description".into(), description.into());
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || list(&schema["type"]).any(|kind| kind == name)
}

/// OpenAI and Gemini refuse an array that does not say what it holds.
pub fn with_items(mut schema: Value) -> Value {
    let is_array = has_type(&schema, "array");
    let Some(fields) = schema.as_object_mut() else { return schema };
    if is_array {
        fields.entry("items").or_insert(json!({}));
    }
    let complete = |schema: &mut Value| *schema = with_items(schema.take());
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(complete);
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(schemas)) => {
                schemas.iter_mut().for_each(complete)
            }
            ("items" | "additionalProperties", schema) => complete(schema),
            _ => {}
        }
    }
    schema
}

/// An answer's schema as Anthropic's SDK sends it: what the API cannot enforce is put in words.
/// Nothing, if a part has no type, which the API has no way to say.
pub fn for_claude(schema: &Value) -> Option<Value> {
    let mut rest = schema.as_object()?.clone();
    let mut kept = Fields::new();
    let each = |named: &Fields| -> Option<Value> {
        named.iter().map(|(name, schema)| Some((name.clone(), for_claude(schema)?))).collect()
    };
    for key in ["$defs", "definitions"] {
        if let Some(Value::Object(named)) = rest.shift_remove(key) {
            kept.insert(key.into(), each(&named)?);
        }
    }
    let mut keep = |key: &str| kept.extend(rest.shift_remove_entry(key));
    if schema.get("$ref").is_some() {
        ["$ref", "description"].into_iter().for_each(keep);
        return Some(kept.into());
    }
    let is_plain = |value: &Value| !value.is_object() && !value.is_array();
    let has_enum = list(&schema["enum"]).next().is_some() && list(&schema["enum"]).all(is_plain);
    let has_const = schema.get("const").is_some_and(is_plain);
    let has_literals = has_enum || has_const;
    let is = |name| !has_literals && has_type(schema, name);
    let has_format = STRING_FORMATS.iter().any(|format| schema["format"] == *format);
    for (key, is_kept) in [
        ("enum", has_enum),
        ("const", has_const),
        ("description", true),
        ("title", true),
        ("required", is("object")),
        ("format", is("string") && has_format),
        ("minItems", is("array") && schema["minItems"].as_u64().is_some_and(|least| least <= 1)),
    ] {
        if is_kept {
            keep(key);
        }
    }
    let parts = [("anyOf", "anyOf"), ("oneOf", "anyOf"), ("allOf", "allOf")];
    match parts.into_iter().find(|(key, _)| schema[key].is_array()) {
        Some((key, sent_as)) => {
            kept.insert(sent_as.into(), list(&schema[key]).map(for_claude).collect::<Option<_>>()?);
        }
        None if has_literals => {}
        None => drop(kept.insert("type".into(), schema.get("type")?.clone())),
    }
    rest.retain(|key, _| !["type", "anyOf", "oneOf", "allOf"].contains(&key.as_str()));
    if is("object") {
        let properties = rest.shift_remove("properties").unwrap_or(json!({}));
        kept.insert("properties".into(), each(properties.as_object()?)?);
        rest.shift_remove("additionalProperties");
        kept.insert("additionalProperties".into(), false.into());
    }
    if is("array")
        && let Some(items) = rest.shift_remove("items")
    {
        kept.insert("items".into(), for_claude(&items)?);
    }
    if !rest.is_empty() {
        let in_words = |(key, value): (&String, &Value)| match value {
            Value::String(text) => format!("{key}: {text}"),
            _ => format!("{key}: {value}"),
        };
        let words: Vec<_> = rest.iter().map(in_words).collect();
        describe(&mut kept, &format!("{{{}}}", words.join(", ")));
    }
    Some(kept.into())
}

/// Whether OpenAI's strict mode takes the schema as it is. Only then does the server enforce it.
pub fn is_strict(schema: &Value) -> bool {
    const MAX_DEPTH: usize = 5;
    fn check(schema: &Value, depth: usize) -> bool {
        let Some(fields) = schema.as_object().filter(|_| depth <= MAX_DEPTH) else { return false };
        let is_taken = |(key, value): (&String, &Value)| match key.as_str() {
            "type" | "description" | "title" | "enum" | "required" | "additionalProperties" => true,
            "items" => check(value, depth + 1),
            "properties" => value.as_object().is_some_and(|named| {
                let is_required = |name: &str| list(&schema["required"]).any(|known| known == name);
                named.iter().all(|(name, schema)| is_required(name) && check(schema, depth + 1))
            }),
            _ => false,
        };
        let is_closed =
            schema["additionalProperties"] == false && fields.contains_key("properties");
        fields.contains_key("type")
            && fields.iter().all(is_taken)
            && (!has_type(schema, "object") || is_closed)
            && (!has_type(schema, "array") || fields.contains_key("items"))
    }
    check(schema, 0)
}

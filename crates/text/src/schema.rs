//! The little that must be known about JSON Schema outside a validator.

use crate::json::lenient_json;
use serde_json::Value;

/// References are followed this deep, since a schema may refer to itself.
const MAX_DEPTH: usize = 32;

/// The schema with unknown top-level arguments refused, unless it says what to do with them.
pub fn closed(schema: &Value) -> Value {
    let mut schema = schema.clone();
    let open = ["additionalProperties", "unevaluatedProperties", "patternProperties"];
    let composed = ["allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas"];
    if let Some(fields) = schema.as_object_mut() {
        fields.entry("type").or_insert("object".into());
        if !open.iter().any(|key| fields.contains_key(*key)) {
            let is_composed = composed.iter().any(|key| fields.contains_key(*key));
            fields.insert(open[usize::from(is_composed)].into(), false.into());
        }
    }
    schema
}

/// What a local `$ref` in `schema` points to.
pub fn referent<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
}

/// The plain schemas that `schema` is a choice between.
fn branches<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let mut plain = Vec::new();
    let mut open = vec![schema];
    for _ in 0..MAX_DEPTH {
        let Some(schema) = open.pop() else { break };
        let choices = ["anyOf", "oneOf"].iter().find_map(|key| schema[key].as_array());
        match (referent(schema, root), choices) {
            (Some(target), _) => open.push(target),
            (None, Some(choices)) if schema["type"].is_null() => open.extend(choices),
            _ => plain.push(schema),
        }
    }
    plain
}

fn has_type(schema: &Value, value: &Value) -> bool {
    let matches = |name: &Value| match name.as_str().unwrap_or_default() {
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => value.is_null(),
    };
    match &schema["type"] {
        Value::Null => true,
        Value::Array(names) => names.iter().any(matches),
        name => matches(name),
    }
}

/// Whether `value` has a type that the schema allows. Nothing else is checked.
pub fn fits(value: &Value, schema: &Value, root: &Value) -> bool {
    branches(schema, root).iter().any(|branch| has_type(branch, value))
}

/// Mends what has one reading only: JSON sent as a string, one object for a list of them, and
/// null for an optional field. A field that may be a string is never decoded.
pub fn coerce(value: &mut Value, schema: &Value, root: &Value) {
    coerce_within(value, schema, root, MAX_DEPTH);
}

fn coerce_within(value: &mut Value, schema: &Value, root: &Value, depth: usize) {
    let Some(depth) = depth.checked_sub(1) else { return };
    if !fits(value, schema, root) {
        let decoded = match &*value {
            Value::String(text) => {
                lenient_json(text).or_else(|| text.to_lowercase().parse().ok().map(Value::Bool))
            }
            other => Some(other.clone()),
        };
        let listed = decoded.clone().filter(Value::is_object).map(|one| Value::Array(vec![one]));
        match decoded.into_iter().chain(listed).find(|reading| fits(reading, schema, root)) {
            Some(reading) => *value = reading,
            None => return,
        }
    }
    let branches = branches(schema, root);
    let fitting: Vec<_> = branches.into_iter().filter(|branch| has_type(branch, value)).collect();
    let [schema] = fitting[..] else { return };
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            let Some(declared) = schema["properties"].get(name) else { return true };
            let is_required =
                schema["required"].as_array().into_iter().flatten().any(|key| key == name);
            let stays = !field.is_null() || is_required || fits(field, declared, root);
            coerce_within(field, declared, root, depth);
            stays
        }),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| coerce_within(item, &schema["items"], root, depth))
        }
        Value::Number(number) if number.is_f64() && schema["type"] == "integer" => {
            if let Some(whole) = number.as_f64().filter(|whole| whole.abs() < 9e15) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

/// The schema with its local references replaced by what they point to. Past a few levels, a
/// schema that refers to itself allows any object.
pub fn inline_references(schema: &Value, root: &Value) -> Value {
    inline(schema, root, 4)
}

fn inline(schema: &Value, root: &Value, jumps: usize) -> Value {
    let Some(fields) = schema.as_object() else {
        return match schema {
            Value::Array(schemas) => {
                schemas.iter().map(|schema| inline(schema, root, jumps)).collect()
            }
            other => other.clone(),
        };
    };
    let target = referent(schema, root).map(|target| match jumps.checked_sub(1) {
        Some(jumps) => inline(target, root, jumps),
        None => serde_json::json!({"type": "object"}),
    });
    let mut inlined = target.and_then(|target| target.as_object().cloned()).unwrap_or_default();
    for (key, value) in fields {
        let value = match (key.as_str(), value) {
            ("$ref" | "$defs" | "definitions" | "$schema" | "$id", _) => continue,
            // The keys of these are the user's names, which may look like keywords.
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                Value::Object(
                    named
                        .iter()
                        .map(|(name, schema)| (name.clone(), inline(schema, root, jumps)))
                        .collect(),
                )
            }
            ("enum" | "const" | "default" | "examples", data) => data.clone(),
            (_, other) => inline(other, root, jumps),
        };
        inlined.insert(key.clone(), value);
    }
    Value::Object(inlined)
}

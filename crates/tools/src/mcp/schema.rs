//! A server's schema, less what cannot be checked here. The server checks its arguments itself, so
//! a keyword is not worth a tool.

use serde_json::{Value, json};
use yoke_text::schema::referent;

/// Past this many faults, only the names of the arguments are kept.
const MAX_REMOVALS: usize = 50;

/// A schema that compiles, and why it differs from the server's, if it does.
pub fn checkable(declared: &Value) -> (Value, Option<String>) {
    let Err(first) = jsonschema::validator_for(declared) else { return (declared.clone(), None) };
    let mut schema = declared.clone();
    remove_outside_references(&mut schema, declared);
    for _ in 0..MAX_REMOVALS {
        let Err(error) = jsonschema::validator_for(&schema) else {
            return (schema, Some(first.to_string()));
        };
        let place = error.instance_path().to_string();
        if remove_at(&mut schema, &place).is_none() {
            break;
        }
    }
    (names_only(declared), Some(first.to_string()))
}

/// Another document is never fetched, be it a schema or a dialect.
fn remove_outside_references(schema: &mut Value, root: &Value) {
    let is_dangling = schema["$ref"].is_string() && referent(schema, root).is_none();
    match schema {
        Value::Object(fields) => {
            fields.retain(|key, value| match key.as_str() {
                "$ref" => !is_dangling,
                "$schema" => !value.is_string(),
                _ => true,
            });
            fields.values_mut().for_each(|inner| remove_outside_references(inner, root));
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|inner| remove_outside_references(inner, root))
        }
        _ => {}
    }
}

/// Removes the keyword at a JSON pointer. An argument keeps its name, and loses its schema.
fn remove_at(schema: &mut Value, pointer: &str) -> Option<()> {
    let (parent, key) = pointer.rsplit_once('/')?;
    if parent.ends_with("/properties") && schema.pointer(pointer)? != &json!({}) {
        *schema.pointer_mut(pointer)? = json!({});
        return Some(());
    }
    match schema.pointer_mut(parent)? {
        Value::Object(fields) => {
            fields.shift_remove(&key.replace("~1", "/").replace("~0", "~")).map(drop)
        }
        _ => remove_at(schema, parent),
    }
}

fn names_only(declared: &Value) -> Value {
    let argument = |(name, schema): (&String, &Value)| match schema["description"].as_str() {
        Some(description) => (name.clone(), json!({"description": description})),
        None => (name.clone(), json!({})),
    };
    let arguments = declared["properties"].as_object().into_iter().flatten();
    json!({"type": "object", "properties": arguments.map(argument).collect::<serde_json::Map<_, _>>()})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keyword_that_cannot_be_checked_is_lost() {
        let with = |a: Value| json!({"type": "object", "properties": {"a": a, "b": {"type": "integer"}}, "required": ["b"]});
        let text = json!({"type": "string"});
        for (declared, kept) in [
            (json!({"type": "string", "pattern": "(unclosed"}), text.clone()),
            (json!({"type": "string", "required": true}), text.clone()),
            (json!({"type": "string", "$ref": "https://example.com/a.json"}), text.clone()),
            (json!({"type": "string", "$ref": "#/$defs/missing"}), text.clone()),
            (json!({"type": "number", "exclusiveMinimum": true}), json!({"type": "number"})),
            (json!({"type": "any", "description": "d"}), json!({"description": "d"})),
            (json!({"type": "array", "items": [text]}), json!({"type": "array"})),
            (json!("string"), json!({})),
        ] {
            let (schema, fault) = checkable(&with(declared.clone()));
            assert_eq!(schema, with(kept), "{declared}");
            assert!(fault.is_some());
        }
        assert_eq!(checkable(&with(text.clone())), (with(text), None));
    }
}

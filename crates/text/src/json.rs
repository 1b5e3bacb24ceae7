//! Writing JSON, and reading it as models write it.

use serde::Serialize;
use serde::de::{DeserializeOwned, value};
use serde_json::Value;

/// A value as one line of JSON.
pub fn json_line(value: &impl Serialize) -> String {
    // Only a path that is not UTF-8 can fail, and settings refuse those.
    let mut line = serde_json::to_string(value).unwrap_or_default();
    line.push('\n');
    line
}

/// The name that a unit variant has in the file format.
pub fn word(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().trim_matches('"').into()
}

/// The unit variant that has this name in the file format.
pub fn from_word<T: DeserializeOwned>(word: &str) -> Option<T> {
    T::deserialize(value::StrDeserializer::<value::Error>::new(word)).ok()
}

/// The JSON value at the start of `text`, and the text after it. Raw line feeds and tabs inside
/// strings are accepted. Nothing is ever closed for the writer: half a call must not run.
pub fn leading_json(text: &str) -> Option<(Value, &str)> {
    let text = text.trim_start();
    let mut escaped = String::new();
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut after_backslash = false;
    if !text.starts_with(['{', '[', '"']) {
        return None;
    }
    for (place, c) in text.char_indices() {
        match c {
            '\0'..='\x1f' if in_string => escaped += &format!("\\u{:04x}", c as u32),
            _ => escaped.push(c),
        }
        match c {
            _ if after_backslash => after_backslash = false,
            '\\' if in_string => after_backslash = true,
            '"' => in_string = !in_string,
            '{' | '[' if !in_string => depth += 1,
            '}' | ']' if !in_string => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 && !in_string {
            return Some((serde_json::from_str(&escaped).ok()?, &text[place + 1..]));
        }
    }
    None
}

/// The whole text as one JSON value, by the rules of [`leading_json`].
pub fn lenient_json(text: &str) -> Option<Value> {
    let lenient = || leading_json(text).filter(|(_, rest)| rest.trim().is_empty());
    serde_json::from_str(text).ok().or_else(|| Some(lenient()?.0))
}

/// JSON as Python's `json.dumps` writes it, which is what models were trained on.
pub fn spaced_json(value: &Value) -> String {
    let join = |items: Vec<String>| items.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", join(items.iter().map(spaced_json).collect())),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), spaced_json(value))
            };
            format!("{{{}}}", join(fields.iter().map(field).collect()))
        }
        scalar => scalar.to_string(),
    }
}

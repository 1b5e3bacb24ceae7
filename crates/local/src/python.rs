//! Values as Python prints them, since templates were written for its Jinja.

use serde_json::Value;

/// What `repr` gives.
pub fn repr(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(repr).collect())),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| format!("{}: {}", quoted(key), repr(value));
            format!("{{{}}}", joined(fields.iter().map(field).collect()))
        }
    }
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escape = |c: char| match c {
        '\n' => "\\n".into(),
        '\r' => "\\r".into(),
        '\t' => "\\t".into(),
        _ if c == '\\' || c == quote => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", c as u32),
        _ => c.to_string(),
    };
    format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_printed_as_by_python() {
        let value = serde_json::json!({"a": [1, 2.5, null, true], "it's": "\"°C\" isn't\n\\"});
        assert_eq!(
            super::repr(&value),
            r#"{'a': [1, 2.5, None, True], "it's": '"°C" isn\'t\n\\'}"#
        );
    }
}

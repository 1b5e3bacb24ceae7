//! Reading a settings file of another program: JSON with comments, or TOML.

use jsonc_parser::ParseOptions;
use serde_json::Value;
use std::path::Path;
use yoke_sys::read_user_file;
use yoke_text::lookalike_hint;
use yoke_transcript::{Error, Result};

/// The file's content. An error names its line.
pub fn read(path: &Path) -> Result<Value> {
    let text = read_user_file(path)?;
    let is_toml = path.extension().is_some_and(|ending| ending == "toml");
    parse(&text, is_toml).map_err(|(offset, cause)| {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let hint = lookalike_hint(&text, offset).unwrap_or("correct that line".into());
        Error::usage(cause).about(format_args!("{} line {line}", path.display())).hint(hint)
    })
}

/// An error is the offset of the fault, and what it is.
fn parse(text: &str, is_toml: bool) -> Result<Value, (usize, String)> {
    if is_toml {
        return toml::from_str(text).map_err(|error: toml::de::Error| {
            (error.span().map_or(0, |span| span.start), error.message().trim().into())
        });
    }
    // As in VS Code: comments and a comma after the last item, and nothing else that JSON lacks.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    jsonc_parser::parse_to_serde_value(text, &options)
        .map_err(|error| (error.range().start, error.kind().to_string()))
}

/// Changes every string in a value.
pub fn change_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| change_texts(field, change)),
        _ => {}
    }
}

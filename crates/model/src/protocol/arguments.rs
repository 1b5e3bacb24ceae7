//! From `59, fahrenheit, celsius` to named, typed arguments, and back.

use serde_json::{Map, Value};
use yoke_text::{leading_json, lenient_json, schema, spaced_json};
use yoke_transcript::ToolSpec;

/// The value in the type that the tool declares for `parameter`, where it can be read so.
pub fn typed(mut value: Value, tool: Option<&ToolSpec>, parameter: &str) -> Value {
    if let Some(root) = tool.map(|tool| &tool.input_schema) {
        schema::coerce(&mut value, &root["properties"][parameter], root);
    }
    value
}

/// Reads a JSON object, or values in declared order, of which the last takes any spare commas.
pub fn parse(text: &str, tool: Option<&ToolSpec>) -> Value {
    let text = text.trim();
    let names: Vec<&str> =
        tool.into_iter().flat_map(ToolSpec::parameters).map(|(name, _)| name.as_str()).collect();
    if let Some(mut object) = lenient_json(text).filter(Value::is_object) {
        // An object with none of the tool's names may be the value of its only parameter.
        if names.len() != 1
            || object.get(names[0]).is_some()
            || !typed(text.into(), tool, names[0]).is_object()
        {
            if let Some(tool) = tool {
                schema::coerce(&mut object, &tool.input_schema, &tool.input_schema);
            }
            return object;
        }
    }
    let Some(tool) = tool else { return Map::new().into() };
    if names.is_empty() || text.is_empty() {
        return Map::new().into();
    }
    let commas = top_level_commas(text);
    let reading = |pieces: usize| -> Map<String, Value> {
        let starts = std::iter::once(0).chain(commas.iter().map(|comma| comma + 1));
        let ends = commas[..pieces - 1].iter().copied().chain([text.len()]);
        let pieces = starts.zip(ends).map(|(start, end)| text[start..end].trim());
        pieces.zip(&names).map(|(piece, name)| named_value(piece, name, &names, tool)).collect()
    };
    let root = &tool.input_schema;
    let fits = |reading: &Map<String, Value>| {
        reading.iter().all(|(name, value)| schema::fits(value, &root["properties"][name], root))
    };
    let most = names.len().min(commas.len() + 1);
    let fewest = names.iter().filter(|name| tool.requires(name)).count().clamp(1, most);
    (fewest..=most).rev().map(reading).find(fits).unwrap_or_else(|| reading(most)).into()
}

fn named_value(piece: &str, positional: &str, names: &[&str], tool: &ToolSpec) -> (String, Value) {
    let named = piece.split_once('=').filter(|(name, _)| names.contains(&name.trim()));
    let (name, text) = named.map_or((positional, piece), |(name, text)| (name.trim(), text.trim()));
    let single_quoted = text
        .strip_prefix('\'')
        .and_then(|text| text.strip_suffix('\''))
        .filter(|inner| !inner.contains('\''));
    let value = lenient_json(text)
        .filter(Value::is_string)
        .unwrap_or_else(|| single_quoted.unwrap_or(text).into());
    (name.into(), typed(value, Some(tool), name))
}

/// The commas that are outside any quoted or bracketed value.
fn top_level_commas(text: &str) -> Vec<usize> {
    let mut commas = Vec::new();
    let mut start = 0;
    loop {
        let piece = text[start..].trim_start();
        let keyed = piece
            .split_once('=')
            .filter(|(key, _)| key.chars().all(|c| c.is_alphanumeric() || c == '_'));
        let value = keyed.map_or(piece, |(_, value)| value);
        let after_quote = || value.strip_prefix('\'')?.split_once('\'').map(|(_, rest)| rest);
        let rest = leading_json(value).map(|(_, rest)| rest).or_else(after_quote).unwrap_or(piece);
        let Some(comma) = rest.find(',') else { return commas };
        commas.push(text.len() - rest.len() + comma);
        start = text.len() - rest.len() + comma + 1;
    }
}

/// The shortest text that [`parse`] reads as these arguments.
pub fn positional(arguments: &Map<String, Value>, tool: Option<&ToolSpec>) -> String {
    let declared =
        tool.into_iter().flat_map(ToolSpec::parameters).map_while(|(name, _)| arguments.get(name));
    let values: Vec<String> = declared
        .map(|value| value.as_str().map_or_else(|| spaced_json(value), String::from))
        .collect();
    let (short, object) = (values.join(", "), Value::Object(arguments.clone()));
    if !short.contains(['\n', ']']) && parse(&short, tool) == object {
        short
    } else {
        spaced_json(&object)
    }
}

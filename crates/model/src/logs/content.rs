//! Text and pictures, which the three programs write in ways that can be told apart.

use super::history::History;
use serde_json::Value;
use yoke_transcript::{Error, Part, Result};

/// A field's text; empty if it has none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A field's items; none if it is no list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A count of tokens; zero if there is none.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// The parts of a `content`, which is a text or a list of blocks.
pub fn parts(content: &Value, history: &mut History) -> Result<Vec<Part>> {
    match content {
        Value::Null => Ok(Vec::new()),
        Value::String(words) => Ok(Vec::from_iter(text_part(words))),
        Value::Array(blocks) => {
            Ok(blocks.iter().filter_map(|block| part(block, history)).collect())
        }
        _ => Err(Error::usage("its content is neither a text nor a list")),
    }
}

/// One block as a part. A note stands in for a kind that a transcript cannot hold, such as a PDF.
pub fn part(block: &Value, history: &mut History) -> Option<Part> {
    let kind = text(&block["type"]);
    if matches!(kind, "text" | "input_text" | "output_text") {
        return text_part(text(&block["text"]));
    }
    if matches!(kind, "image" | "input_image")
        && let Some((mime_type, data)) = inline_picture(block)
    {
        return Some(Part::image(mime_type, data));
    }
    history.skip_unknown(kind);
    Some(Part::text(format!("[A part of the type `{kind}` is left out here.]")))
}

/// Nothing for a blank text, which providers refuse.
pub fn text_part(words: &str) -> Option<Part> {
    if words.trim().is_empty() { None } else { Some(Part::text(words)) }
}

/// The type of a picture, and its base64.
fn inline_picture(block: &Value) -> Option<(&str, &str)> {
    if let Some(url) = block["image_url"].as_str() {
        return url.strip_prefix("data:")?.split_once(";base64,");
    }
    if let Some(source) = block.get("source") {
        return Some((source["media_type"].as_str()?, source["data"].as_str()?));
    }
    Some((block["mimeType"].as_str()?, block["data"].as_str()?))
}

/// The name of the tag that opens a text, if the text also ends in a closing tag. The programs wrap
/// in tags what they say in the user's role.
pub fn wrapping_tag(words: &str) -> Option<&str> {
    let words = words.trim();
    if !words.ends_with('>') || !words.contains("</") {
        return None;
    }
    words.strip_prefix('<')?.split(['>', ' ']).next()
}

//! From the text of a log to its entries.

use super::history::History;
use serde_json::{Deserializer, Value};
use yoke_transcript::{Error, Result};

/// One JSON object of a log.
pub struct Entry {
    /// From 1.
    pub line: usize,
    pub json: Value,
}

impl Entry {
    pub fn kind(&self) -> &str {
        self.json["type"].as_str().unwrap_or_default()
    }

    /// Its `timestamp`, in milliseconds since 1970.
    pub fn time(&self) -> Option<u64> {
        let time = humantime::parse_rfc3339(self.json["timestamp"].as_str()?).ok()?;
        time.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis().try_into().ok()
    }

    /// Makes an error name the line of this entry.
    pub fn blame(&self, error: Error) -> Error {
        blame(self.line, error)
    }
}

fn blame(line: usize, error: Error) -> Error {
    error.about(format_args!("line {line}")).hint("fix or delete that line in a copy of the log")
}

/// Every entry. The last line may be torn, since the program may still be writing it.
pub fn read(text: &str, history: &mut History) -> Result<Vec<Entry>> {
    let text = text.trim_end_matches(|c: char| c == '\0' || c.is_ascii_whitespace());
    let mut entries = Vec::new();
    let mut lines = (1..).zip(text.lines()).peekable();
    while let Some((line, source)) = lines.next() {
        let values = match parse(source) {
            Ok(values) => values,
            Err(cause) if cause.is_eof() && lines.peek().is_none() => {
                history.warn(format!("line {line} was cut short, and is skipped"));
                break;
            }
            Err(cause) => {
                let cause = cause.to_string().replace("at line 1 column", "at column");
                return Err(blame(line, Error::usage(format!("it is not JSON: {cause}"))));
            }
        };
        for json in values {
            if !json.is_object() {
                return Err(blame(line, Error::usage("it is not a JSON object")));
            }
            entries.push(Entry { line, json });
        }
    }
    Ok(entries)
}

/// The values of one line. Real logs sometimes lack the line feed between two entries.
fn parse(line: &str) -> serde_json::Result<Vec<Value>> {
    let values = |text: &str| Deserializer::from_str(text).into_iter().collect();
    match values(line) {
        Err(_) => values(&without_lone_surrogates(line)),
        parsed => parsed,
    }
}

/// JavaScript shortens a long output by UTF-16 units, and so can leave half of an emoji behind as
/// an escape such as `\ud83d`. Each becomes the replacement character.
fn without_lone_surrogates(line: &str) -> String {
    let mut mended = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(start) = rest.find('\\') {
        mended += &rest[..start];
        rest = &rest[start..];
        let next = rest.get(6..).and_then(escaped_unit);
        let (length, is_lone) = match (escaped_unit(rest), next) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, false),
            (Some(0xd800..=0xdfff), _) => (6, true),
            _ if rest.starts_with(r"\\") => (2, false),
            _ => (1, false),
        };
        mended += if is_lone { r"\ufffd" } else { &rest[..length] };
        rest = &rest[length..];
    }
    mended + rest
}

/// The UTF-16 unit of the `\uXXXX` that the text starts with.
fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()
}

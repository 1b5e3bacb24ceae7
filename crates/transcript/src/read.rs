//! Reading records from a file that a crash, an editor or `jq .` may have touched.

use crate::{Error, Record, Result};
use serde_json::Value;
use std::io::{BufRead, Read};

/// The longest record that is read.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// Calls `each` for every record, and returns the numbers of the lines that a crash left torn.
///
/// A byte order mark, CRLF, blank lines and records spread over indented lines are accepted. A
/// line that is the beginning of a record, or ends in NULs, is torn, and what is not whole of it is
/// skipped. Anything else is an error.
pub fn read_records(input: impl BufRead, mut each: impl FnMut(Record)) -> Result<Vec<usize>> {
    let mut lines = Lines { input, number: 0 };
    let mut text = Vec::new();
    let mut torn = Vec::new();
    loop {
        text.clear();
        if !lines.read_onto(&mut text)? {
            return Ok(torn);
        }
        let first_line = lines.number;
        if first_line == 1 && (text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff")) {
            return Err(Error::usage("the transcript is UTF-16").hint("save it as UTF-8"));
        }
        let mut parsed = match trim(&text) {
            [] if text.contains(&0) => {
                torn.push(first_line);
                continue;
            }
            [] => continue,
            json => Record::parse(json),
        };
        let unfinished =
            |parsed: &serde_json::Result<Record>| parsed.as_ref().is_err_and(|e| e.is_eof());
        while unfinished(&parsed) && lines.record_continues()? {
            let mut closed = false;
            while !closed && lines.record_continues()? {
                let start = text.len();
                lines.read_onto(&mut text)?;
                closed = text[start] == b'}';
            }
            parsed = Record::parse(trim(&text));
        }
        match parsed {
            Ok(record) => {
                each(record);
                // The NULs stand where a later record was to be.
                if text.trim_ascii_end().ends_with(&[0]) {
                    torn.push(first_line);
                }
            }
            Err(error) if error.is_eof() && trim(&text).starts_with(b"{") => torn.push(first_line),
            Err(error) => return Err(malformed(first_line, trim(&text), &error)),
        }
    }
}

/// Drops a byte order mark, white space, and the NULs that a power cut can leave.
fn trim(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii();
    &line[..line.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn malformed(line: usize, text: &[u8], error: &serde_json::Error) -> Error {
    let hint = match serde_json::from_slice(text) {
        Ok(Value::Array(_)) => "write one record a line: `jq -c '.[]'` unpacks an array",
        Ok(value) if value["role"].as_str().is_some_and(|role| !role.starts_with("CHAT_")) => {
            "`yoke codec import` converts OpenAI and Anthropic messages"
        }
        _ => "fix or delete that line; `yoke codec message --user TEXT` prints a valid one",
    };
    let cause = error.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    Error::usage(format!("line {line} is not a transcript record: {cause}")).hint(hint)
}

struct Lines<R> {
    input: R,
    number: usize,
}

impl<R: BufRead> Lines<R> {
    fn read_onto(&mut self, text: &mut Vec<u8>) -> Result<bool> {
        let room = (MAX_RECORD_BYTES + 1 - text.len()) as u64;
        let read = (&mut self.input).take(room).read_until(b'\n', text)?;
        self.number += 1;
        if text.len() > MAX_RECORD_BYTES {
            let message = format!("line {}: a record is over the limit of 64 MiB", self.number);
            return Err(
                Error::usage(message).hint("put large text in a file for the model to read")
            );
        }
        Ok(read > 0)
    }

    /// A record of our own starts at the margin, so an indented line belongs to the one before.
    fn record_continues(&mut self) -> Result<bool> {
        let next = self.input.fill_buf()?.first();
        Ok(matches!(next, Some(b' ' | b'\t' | b'\r' | b'\n' | b'}' | b']' | b'"')))
    }
}

//! Server-sent events, from bytes split anywhere.

use yoke_transcript::{Error, Result};

/// The longest event that is read.
pub const MAX_EVENT_BYTES: usize = 16 << 20;

/// Yields each event's `data`. Event names are left out, since every API repeats them in the data.
#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    data: Vec<u8>,
    after_cr: bool,
    /// Each line that is a JSON object is an event, as in Ollama's own API.
    bare_lines: bool,
}

impl Parser {
    pub fn new(bare_lines: bool) -> Self {
        Self { bare_lines, ..Self::default() }
    }

    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        each: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_cr) && bytes[0] == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            self.line.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            if self.line.len() + self.data.len() > MAX_EVENT_BYTES {
                return Err(Error::failed("the server sent an event over the limit of 16 MiB"));
            }
            let Some(end) = end else { break };
            self.after_cr = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            self.end_line(each)?;
        }
        Ok(())
    }

    /// Some servers close without the last blank line. Such an event counts if it is whole JSON.
    pub fn finish(mut self, each: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.feed(
            b"\r\r",
            &mut |data| match serde_json::from_slice::<serde::de::IgnoredAny>(data) {
                Ok(_) => each(data),
                Err(_) => Ok(()),
            },
        )
    }

    fn end_line(&mut self, each: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let line = self.line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.line);
        if let Some(value) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
            self.data.push(b'\n');
        } else if self.bare_lines && line.starts_with(b"{") {
            each(line)?;
        } else if line.is_empty() {
            if !self.data.trim_ascii().is_empty() {
                each(self.data.trim_ascii())?;
            }
            self.data.clear();
        }
        self.line.clear();
        Ok(())
    }
}

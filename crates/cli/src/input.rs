//! Reading the user's input: arguments, piped text, pictures and transcripts.

use crate::terminal::{is_readable, say};
use base64::Engine;
use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_agent::State;
use yoke_agent::transcript::{Error, ErrorKind, Part, Result};
use yoke_text::{decode_utf16, image_type};

const MAX_INPUT_BYTES: u64 = 256 << 20;
const MAX_IMAGE_BYTES: u64 = 20 << 20;
/// A parent process may leave a pipe open that it never writes to.
const FIRST_BYTE_WAIT: Duration = Duration::from_secs(3);

pub fn read_stdin() -> Result<Vec<u8>> {
    read_bounded(io::stdin())
}

pub fn read_bounded(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(Error::usage("the input is over the limit of 256 MiB")
            .hint("save it to a file, and name the file in the task"));
    }
    Ok(bytes)
}

pub fn as_text(bytes: &[u8]) -> String {
    decode_utf16(bytes)
        .unwrap_or_else(|| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').into())
}

/// The words as one text, and what is piped in. Without words, or with `-` among them, the pipe is
/// waited for however long it takes.
pub fn words_and_stdin(words: &[String], needs_input: bool) -> Result<(String, Vec<u8>)> {
    let text = words.iter().filter(|word| *word != "-").cloned().collect::<Vec<_>>().join(" ");
    let stdin = io::stdin();
    let is_asked_for = words.iter().any(|word| word == "-");
    if stdin.is_terminal() && !is_asked_for {
        return Ok((text, Vec::new()));
    }
    let waits = is_asked_for || (needs_input && text.is_empty());
    if !waits && !is_readable(&stdin, FIRST_BYTE_WAIT) {
        say(
            "nothing came on stdin in 3 s, so it is left unread; add `-` to wait for it, or `< /dev/null` to skip it",
        );
        return Ok((text, Vec::new()));
    }
    Ok((text, read_stdin()?))
}

pub fn join(words: String, piped: &str) -> String {
    [words.as_str(), piped.trim_end()]
        .into_iter()
        .filter(|text| !text.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn images(paths: &[PathBuf]) -> Result<Vec<Part>> {
    let load = |path: &PathBuf| {
        let mut bytes = Vec::new();
        open(path)?.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes)?;
        let refused = |problem: &str, hint: &str| {
            Error::usage(format!("{} {problem}", path.display())).hint(hint)
        };
        if bytes.len() as u64 > MAX_IMAGE_BYTES {
            return Err(refused(
                "is over the limit of 20 MiB for a picture",
                "save it smaller, or as JPEG",
            ));
        }
        let kind = image_type(&bytes).ok_or_else(|| {
            refused("is not a PNG, JPEG, GIF or WebP picture", "save it as one of those")
        })?;
        Ok(Part::image(kind, base64::engine::general_purpose::STANDARD.encode(bytes)))
    };
    paths.iter().map(load).collect()
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| {
        Error::file("read", path, cause).with_kind(ErrorKind::Usage).hint("check the path")
    })
}

pub fn state_of(path: &Path) -> Result<State> {
    State::read(BufReader::with_capacity(1 << 16, open(path)?))
        .map_err(|error| error.about(path.display()))
}

/// A filter's stdin. A terminal is refused, because waiting on it would look like a hang.
pub fn piped_stdin() -> Result<impl io::BufRead> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("this filter reads from stdin")
            .hint("redirect it, as in `< transcript.jsonl`"));
    }
    Ok(BufReader::with_capacity(1 << 16, io::stdin()))
}

//! Small helpers that yoke's crates share. They are no part of the stable API.

mod folders;
mod json;
pub mod process;
pub mod schema;

pub use folders::{Folder, home};
pub use json::{leading_json, lenient_json, spaced_json};

use crate::{Error, ErrorKind, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

const MAX_USER_FILE_BYTES: u64 = 16 << 20;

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

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}

/// The year, month and day in UTC of a time in milliseconds since 1970.
pub fn date(ms: u64) -> (u64, u64, u64) {
    let (mut year, mut month, mut day) = (1970_u64, 1, (ms / 86_400_000).min(3_000_000));
    loop {
        let is_leap =
            year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
            [month as usize - 1];
        let Some(rest) = day.checked_sub(length) else { return (year, month, day + 1) };
        (day, year, month) = (rest, year + month / 12, month % 12 + 1);
    }
}

/// A time in milliseconds since 1970, as RFC 3339 has it.
pub fn utc(ms: u64) -> String {
    let ((year, month, day), second) = (date(ms), ms / 1000 % 86_400);
    format!(
        "{year}-{month:02}-{day:02}T{:02}:{:02}:{:02}Z",
        second / 3600,
        second / 60 % 60,
        second % 60
    )
}

/// The media type of a picture that models take, by its first bytes.
pub fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        _ if start.starts_with(b"GIF87a") || start.starts_with(b"GIF89a") => Some("image/gif"),
        _ if start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP") => Some("image/webp"),
        _ => None,
    }
}

/// SHA-256 in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A variable that is set and not empty.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Reads a text file that a person wrote, as UTF-8 or marked UTF-16, with plain line feeds.
pub fn read_user_file(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_USER_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|e| {
            Error::file("read", path, e).with_kind(ErrorKind::Usage).hint("check the path")
        })?;
    if bytes.len() as u64 > MAX_USER_FILE_BYTES {
        return Err(Error::usage(format!("{} is over the limit of 16 MiB", path.display())));
    }
    let text = decode_utf16(&bytes).or_else(|| String::from_utf8(bytes).ok()).ok_or_else(|| {
        Error::usage(format!("{} is not UTF-8 text", path.display())).hint("save it as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Decodes text that starts with a UTF-16 byte order mark.
pub fn decode_utf16(bytes: &[u8]) -> Option<String> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return None,
    };
    let units: Vec<u16> = bytes[2..].as_chunks().0.iter().map(|&pair| unit(pair)).collect();
    Some(String::from_utf16_lossy(&units))
}

/// Replaces a private file of yoke's in one step, making its folder if need be.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::file("write", path, cause))
}

/// Makes text safe for a terminal: control codes and direction overrides are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// At most `limit` characters of the text, with a mark where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// The candidate closest to a misspelt name, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_few(name, candidates, 1).pop()
}

/// Up to `count` candidates that are close to a misspelt name, closest first.
pub fn nearest_few<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    let name = clip(name, 200);
    // Edit distance finds slips of the finger; Jaro-Winkler finds names that only start alike.
    let score = |known: &str| {
        strsim::jaro_winkler(&name, known)
            + strsim::normalized_damerau_levenshtein(&name, known) / 2.0
    };
    let scored = candidates.into_iter().map(|known| (score(known), known));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score > 0.75).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    scored.into_iter().rev().take(count).map(|(_, known)| known).collect()
}

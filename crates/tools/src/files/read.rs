//! `read`: a page of a file, a picture, or a folder's listing.

use super::{excerpt, find};
use crate::arguments::Arguments;
use crate::sandbox::Located;
use crate::tool::{Assessment, Output, Tool, text};
use crate::{CallContext, ResultStyle, Workspace};
use base64::Engine;
use serde_json::{Value, json};
use std::io::{self, BufRead, BufReader, Cursor, Read as _};
use std::path::Path;
use yoke_sys::no_links;
use yoke_text::{decode_utf16, image_type};
use yoke_transcript::{Effect, Part, ToolSpec};

const MAX_IMAGE_BYTES: u64 = 5 << 20;
const MAX_UTF16_BYTES: u64 = 32 << 20;
/// How far into a file a page may start. All before it is read to count the lines.
const MAX_SKIPPED_BYTES: u64 = 1 << 30;
const MAX_LISTED: usize = 100_000;
const NOT_UTF8: &str =
    "\n[This file is not UTF-8 text. Each \u{fffd} stands for bytes that cannot be shown.]";

pub struct Read(ToolSpec);

impl Read {
    pub fn new() -> Self {
        let properties = json!({
            "path": {"type": "string"},
            "offset": {"type": "integer", "minimum": 0, "description": "First line, from 1"},
            "limit": {"type": "integer", "minimum": 1, "description": "Number of lines"},
            "column": {"type": "integer", "minimum": 0},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["path"]});
        Self(ToolSpec::new("read", "Read a file, or list a folder.", schema))
    }
}

impl Tool for Read {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn returns_text(&self) -> bool {
        true
    }

    fn plain_description(&self) -> Option<&str> {
        Some(
            "Gets the contents of a file, to find information in it. For a folder, lists its files.",
        )
    }

    fn normalize(&self, arguments: &mut Value) -> Result<(), String> {
        let Some(mut arguments) = Arguments::of(arguments) else { return Ok(()) };
        arguments.rename(&[("file_path", "path"), ("start_line", "offset")])?;
        let Some(last) = arguments.take("end_line") else { return Ok(()) };
        let first = arguments.0.get("offset").and_then(Value::as_u64).unwrap_or(1).max(1);
        let more = last.as_u64().and_then(|last| last.checked_sub(first));
        arguments.set(
            "limit",
            "end_line",
            (more.ok_or("`end_line` must be a line at or after the first")? + 1).into(),
        )
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        let file = file_to_read(text(arguments, "path"), context.workspace);
        Assessment {
            blocked: block(&file, context.workspace),
            paths: vec![file.inside],
            ..Effect::Read.into()
        }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let (workspace, name) = (context.workspace, text(arguments, "path"));
        let file = file_to_read(name, workspace);
        if let Some(why) = block(&file, workspace) {
            return Output::error(why);
        }
        let number = |key: &str| arguments[key].as_u64();
        let page = Page {
            first: number("offset").unwrap_or(1).max(1),
            lines: number("limit").unwrap_or(u64::MAX),
            column: number("column").unwrap_or(0),
            bytes: context.output_limit.max(200),
            is_numbered: context.style == ResultStyle::Numbered && !file.real.is_dir(),
        };
        // This comes first, so that a change in between counts as one that the model has not seen.
        let seen = workspace.see_file(&file.real);
        match read(&file.real, &page) {
            Ok((output, _)) if output.is_error => output,
            Ok((mut output, is_cut)) => {
                output.seen.extend(seen);
                output.seen.iter_mut().for_each(|seen| seen.cut = is_cut);
                output
            }
            Err(error) => Output::error(find::explain(&error, name, workspace)),
        }
    }

    fn is_harmless(&self) -> bool {
        true
    }

    fn existing_path(&self) -> Option<&str> {
        Some("path")
    }
}

/// A name that the sandbox's `/tmp` lacks may be the user's file in the machine's. One that a cache
/// lacks may be something that a command has downloaded.
fn file_to_read(name: &str, workspace: &Workspace) -> Located {
    let mut file = find::existing(name, workspace);
    if file.real.exists() {
        return file;
    }
    let on_machine = workspace.resolve(name);
    if file.is_scratch && on_machine.exists() {
        file.inside.clone_from(&on_machine);
        file.real = on_machine;
        file.is_scratch = false;
    } else if !workspace.boundary().is_in_work_folder(&file.real)
        && let Some(downloaded) = workspace.sandbox().downloaded_file(&file.real)
    {
        file.real = downloaded;
    }
    file
}

fn block(file: &Located, workspace: &Workspace) -> Option<String> {
    let boundary = workspace.boundary();
    let why = boundary.read_block(&file.real).or_else(|| boundary.read_block(&file.inside))?;
    (!file.is_scratch).then(|| format!("{why}. The user can reveal it with sandbox.readable"))
}

struct Page {
    first: u64,
    lines: u64,
    /// Bytes to skip in the first line, for one that is longer than a page.
    column: u64,
    bytes: usize,
    is_numbered: bool,
}

/// The result, and whether it had no room for all that was asked for.
fn read(path: &Path, page: &Page) -> io::Result<(Output, bool)> {
    let file = no_links::open(path)?;
    let about = file.metadata()?;
    if about.is_dir() {
        return page.of(Cursor::new(list(path)?), "(empty folder)");
    }
    let mut reader = BufReader::new(file);
    let (start, mut whole) = (reader.fill_buf()?, Vec::new());
    if about.len() <= MAX_IMAGE_BYTES
        && let Some(kind) = image_type(start)
    {
        reader.read_to_end(&mut whole)?;
        let image = Part::image(kind, base64::engine::general_purpose::STANDARD.encode(whole));
        let content = vec![Part::text(format!("A picture ({kind}).")), image];
        return Ok((Output { content, ..Output::default() }, false));
    }
    if matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) && about.len() <= MAX_UTF16_BYTES {
        reader.read_to_end(&mut whole)?;
        return page.of(Cursor::new(decode_utf16(&whole).unwrap_or_default()), "(empty file)");
    }
    // Some formats begin as text, and only their first bytes tell them apart.
    let known = infer::get(start)
        .filter(|kind| kind.mime_type() == "application/pdf" || start.contains(&0));
    if known.is_some() || start.contains(&0) {
        let kind = known.map_or(String::new(), |kind| format!(" ({})", kind.mime_type()));
        let text = format!("This is a binary file{kind} of {} bytes, not text.", about.len());
        return Ok((Output::error(text), false));
    }
    page.of(reader, "(empty file)")
}

fn list(folder: &Path) -> io::Result<String> {
    let line = |entry: std::fs::DirEntry| {
        format!(
            "{}{}\n",
            entry.file_name().to_string_lossy(),
            if entry.path().is_dir() { "/" } else { "" }
        )
    };
    let entries = std::fs::read_dir(folder)?.flatten().take(MAX_LISTED + 1);
    let mut lines: Vec<String> = entries.map(line).collect();
    if lines.len() > MAX_LISTED {
        return Err(io::Error::other(format!("it has over {MAX_LISTED} entries; use a command")));
    }
    lines.sort();
    Ok(lines.concat())
}

impl Page {
    /// Moves to the page's start, and returns how many lines that passed.
    fn skip(&self, reader: impl BufRead) -> io::Result<u64> {
        let mut reader = reader.take(MAX_SKIPPED_BYTES);
        let mut skipped = 0;
        while skipped + 1 < self.first && reader.skip_until(b'\n')? > 0 {
            skipped += 1;
        }
        io::copy(&mut (&mut reader).take(self.column), &mut io::sink())?;
        if reader.limit() == 0 {
            return Err(io::Error::other(
                "that place is past the limit of 1 GiB; use a command such as tail",
            ));
        }
        Ok(skipped)
    }

    fn of(&self, mut reader: impl BufRead, if_empty: &str) -> io::Result<(Output, bool)> {
        let skipped = self.skip(&mut reader)?;
        let mut bytes = Vec::new();
        reader.take(self.bytes as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.is_empty() {
            let past_end = || {
                Output::error(format!(
                    "There is nothing at line {}: the file has {skipped} lines.",
                    self.first
                ))
            };
            return Ok((if skipped == 0 { Output::nothing(if_empty) } else { past_end() }, false));
        }
        // The numbers take from the page's room too, though never all of it from its first line.
        let number_width = if self.is_numbered {
            excerpt::numbered((self.first as usize).saturating_add(self.bytes), "").len()
        } else {
            0
        };
        let window = &bytes[..bytes.len().min(self.bytes)];
        let all_ends = memchr::memchr_iter(b'\n', window).enumerate();
        let fitting =
            all_ends.take_while(|(earlier, end)| end + earlier * number_width < self.bytes);
        let line_ends: Vec<usize> =
            fitting.map(|(_, end)| end).take(self.lines.try_into().unwrap_or(usize::MAX)).collect();
        let is_full = bytes.len() + line_ends.len().saturating_sub(1) * number_width > self.bytes;
        let has_rest = is_full
            || line_ends.len() as u64 == self.lines
            || line_ends.len() < memchr::memchr_iter(b'\n', window).count();
        let (end, more) = match line_ends.last() {
            Some(&last) if has_rest && last + 1 < bytes.len() => {
                let next = self.first + line_ends.len() as u64;
                (
                    last + 1,
                    format!(
                        "[Lines {}-{}. For more, read with offset {next}.]",
                        self.first,
                        next - 1
                    ),
                )
            }
            None if has_rest => {
                let end = (window.len() - 3..=window.len())
                    .rev()
                    .find(|&end| bytes[end] & 0xc0 != 0x80)
                    .unwrap_or(window.len());
                (
                    end,
                    format!(
                        "\n[This line goes on. For more, read with offset {} and column {}.]",
                        self.first,
                        self.column + end as u64
                    ),
                )
            }
            _ => (bytes.len(), String::new()),
        };
        let is_cut = !more.is_empty() && (line_ends.len() as u64) < self.lines;
        let mut text = String::from_utf8_lossy(&bytes[..end]).replace('\0', "\u{fffd}");
        let notice = if text.as_bytes() == &bytes[..end] { "" } else { NOT_UTF8 };
        if self.is_numbered {
            let lines = (self.first as usize..).zip(text.split_inclusive('\n'));
            text = lines.map(|(number, line)| excerpt::numbered(number, line)).collect();
        }
        Ok((Output::text(text + &more + notice), is_cut))
    }
}

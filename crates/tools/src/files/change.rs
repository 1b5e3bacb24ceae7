//! `write` and `edit`. Both work on bytes and replace the file in one step.

use super::{explain, no_links};
use crate::tool::{Assessment, CallContext, Output, Tool, text};
use memchr::memmem;
use serde_json::{Value, json};
use std::io::{self, Read, Write};
use std::path::Path;
use yoke_transcript::support::{clip, nearest};
use yoke_transcript::{Effect, ToolSpec};

const MAX_EDIT_BYTES: u64 = 64 << 20;

/// A tool that computes a file's new content.
pub struct Change {
    spec: ToolSpec,
    is_edit: bool,
}

impl Change {
    pub fn write() -> Self {
        let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
        let schema =
            json!({"type": "object", "properties": properties, "required": ["path", "content"]});
        Self {
            spec: ToolSpec::new("write", "Create a file, or overwrite it.", schema),
            is_edit: false,
        }
    }

    pub fn edit() -> Self {
        let properties = json!({
            "path": {"type": "string"},
            "old": {"type": "string", "description": "Exact text that is in the file once"},
            "new": {"type": "string"},
            "replace_all": {"type": "boolean"},
        });
        let schema =
            json!({"type": "object", "properties": properties, "required": ["path", "old", "new"]});
        Self { spec: ToolSpec::new("edit", "Replace text in a file.", schema), is_edit: true }
    }

    /// The new content, and what to tell the model.
    fn plan(
        &self,
        path: &Path,
        arguments: &Value,
        context: &CallContext<'_>,
    ) -> Result<(Vec<u8>, String), String> {
        let name = text(arguments, "path");
        if let Some(why) = context.workspace.write_block(path) {
            return Err(why);
        }
        match path.metadata() {
            Ok(about) if !about.is_file() => return Err(format!("{name} is not a regular file.")),
            Ok(about) if about.permissions().readonly() => {
                return Err(format!("{name} is read-only."));
            }
            _ => {}
        }
        if !self.is_edit {
            let content = text(arguments, "content");
            return Ok((content.into(), format!("Wrote {} bytes to {name}.", content.len())));
        }
        let before = content_of(path).map_err(|error| explain(&error, name, context.workspace))?;
        let (after, count) = edit(
            &before,
            text(arguments, "old"),
            text(arguments, "new"),
            arguments["replace_all"] == true,
        )?;
        Ok((
            after,
            format!("Replaced {count} {} in {name}.", if count == 1 { "place" } else { "places" }),
        ))
    }
}

impl Tool for Change {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn returns_text(&self) -> bool {
        true
    }

    fn plain_description(&self) -> Option<&str> {
        Some(if self.is_edit {
            "Changes an old word or value inside a file to a new one."
        } else {
            "Creates a file and saves text to it."
        })
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        let (workspace, path) =
            (context.workspace, context.workspace.resolve(text(arguments, "path")));
        Assessment {
            effect: if workspace.settings.enabled {
                Effect::Reversible
            } else {
                Effect::Irreversible
            },
            needs_checkpoint: true,
            blocked: workspace.write_block(&path),
            overwrites: Some(path.clone()),
            paths: vec![path],
            ..Assessment::default()
        }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let (name, workspace) = (text(arguments, "path"), context.workspace);
        let path = workspace.resolve(name);
        let written = self.plan(&path, arguments, context).and_then(|(content, report)| {
            let fill =
                |file: &mut std::fs::File| file.write_all(&content).and_then(|()| file.sync_data());
            no_links::replace(&path, None, fill)
                .map(|()| report)
                .map_err(|error| explain(&error, name, workspace))
        });
        written.into()
    }

    fn preview(&self, arguments: &Value, context: &CallContext<'_>) -> Option<String> {
        let name = text(arguments, "path");
        let path = context.workspace.resolve(name);
        let (after, _) = self.plan(&path, arguments, context).ok()?;
        Some(crate::checkpoint::unified_diff(name, content_of(&path).ok().as_deref(), Some(&after)))
    }

    fn existing_path(&self) -> Option<&str> {
        self.is_edit.then_some("path")
    }
}

fn content_of(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut content) = (no_links::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_EDIT_BYTES {
        return Err(io::Error::other("it is over the limit of 64 MiB"));
    }
    file.read_to_end(&mut content).map(|_| content)
}

/// The content with `old` replaced, and how often. Every other byte stays as it was.
fn edit(content: &[u8], old: &str, new: &str, all: bool) -> Result<(Vec<u8>, usize), String> {
    if content.starts_with(b"\xff\xfe") || content.starts_with(b"\xfe\xff") {
        return Err("The file's encoding is UTF-16, which edit cannot change safely. Convert it with iconv first.".into());
    } else if std::str::from_utf8(content).is_err() && !(old.is_ascii() && new.is_ascii()) {
        return Err(
            "The file's encoding is not UTF-8, so `old` and `new` must be plain ASCII.".into()
        );
    } else if old.is_empty() {
        return Err(
            "`old` is empty. Give the text to replace, or use write for a whole file.".into()
        );
    } else if old == new {
        return Err("`old` and `new` are the same, so nothing would change.".into());
    }
    // Models write bare line feeds, whatever the file has.
    let line_feeds = memchr::memchr_iter(b'\n', content).count();
    let is_crlf = line_feeds > 0 && memmem::find_iter(content, b"\r\n").count() == line_feeds;
    let adapt = |text: &str| {
        if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
    };
    let (old, new) = (adapt(old), adapt(new));
    let places: Vec<usize> = memmem::find_iter(content, &old).collect();
    let Some(&first) = places.first() else { return Err(not_found(content, &old)) };
    if !all && memmem::find(&content[first + 1..], old.as_bytes()).is_some() {
        return Err(format!(
            "`old` is in the file {} times. Add lines around it to make it unique, or set replace_all.",
            places.len().max(2)
        ));
    }
    let (mut edited, mut from) = (Vec::with_capacity(content.len()), 0);
    for place in &places {
        edited.extend([&content[from..*place], new.as_bytes()].concat());
        from = place + old.len();
    }
    edited.extend(&content[from..]);
    Ok((edited, places.len()))
}

fn not_found(content: &[u8], old: &str) -> String {
    let content = String::from_utf8_lossy(content);
    let wanted = old.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    match nearest(wanted, content.lines().filter(|line| line.len() < 400).take(20_000)) {
        Some(line) => {
            format!("`old` was not found in the file. The closest line is: {}", clip(line, 200))
        }
        None => "`old` was not found in the file. Read the file, and copy the text exactly.".into(),
    }
}

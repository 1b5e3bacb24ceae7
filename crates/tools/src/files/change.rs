//! `write` and `edit`. Both work on bytes and replace the file in one step.

use super::{MAX_EDIT_BYTES, excerpt, find, format, target};
use crate::arguments::Arguments;
use crate::sandbox::Located;
use crate::tool::{Assessment, Output, Tool, text};
use crate::{CallContext, ResultStyle};
use memchr::memmem;
use serde_json::{Value, json};
use std::io::Write;
use std::ops::Range;
use yoke_sys::no_links;
use yoke_text::{clip, digest};
use yoke_transcript::ToolSpec;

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

    fn file(&self, arguments: &Value, context: &CallContext<'_>) -> Located {
        let find = if self.is_edit { find::existing } else { find::for_writing };
        find(text(arguments, "path"), context.workspace)
    }

    /// The new content, and what to tell the model.
    fn plan(
        &self,
        file: &Located,
        arguments: &Value,
        context: &CallContext<'_>,
    ) -> Result<(Vec<u8>, String), String> {
        let name = &find::true_name(text(arguments, "path"), file, context.workspace);
        target::check_kind(&file.real, name)?;
        let links = format::hard_link_note(&file.real, name);
        if !self.is_edit {
            let old = no_links::read(&file.real, MAX_EDIT_BYTES).unwrap_or_default();
            let (content, kept) = format::like(&old, text(arguments, "content"))?;
            let mut report = format!("Wrote {} bytes to {name}.", content.len());
            if !kept.is_empty() {
                report += &format!(" It keeps its {}.", kept.join(" and "));
            }
            return Ok((content, report + &links));
        }
        let before = no_links::read(&file.real, MAX_EDIT_BYTES)
            .map_err(|error| find::explain(&error, name, context.workspace))?;
        let (old, new) = (text(arguments, "old"), text(arguments, "new"));
        let (after, changed) =
            edit(&before, old, new, arguments["replace_all"] == true, context.style)?;
        let places = if changed.len() == 1 { "place" } else { "places" };
        let mut report = format!("Replaced {} {places} in {name}.", changed.len());
        if context.style != ResultStyle::Brief && !after.is_empty() {
            report += &format!("\n{}", excerpt::changed_lines(&after, &changed));
        }
        Ok((after, report + &links))
    }

    fn change(&self, arguments: &Value, context: &CallContext<'_>) -> Result<Output, String> {
        let file = self.file(arguments, context);
        target::check(std::slice::from_ref(&file), context)?;
        let (content, report) = self.plan(&file, arguments, context)?;
        let written = no_links::replace(&file.real, None, |file| {
            file.write_all(&content).and_then(|()| file.sync_data())
        });
        written
            .map_err(|error| find::explain(&error, text(arguments, "path"), context.workspace))?;
        context.workspace.sandbox().note_written(&file.real);
        // An edit shows the model too little to count as reading the file.
        let seen = if self.is_edit {
            None
        } else {
            context.workspace.seen_with(&file.real, digest(&content))
        };
        Ok(Output { seen: Vec::from_iter(seen), ..Output::text(report) })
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

    fn normalize(&self, arguments: &mut Value) -> Result<(), String> {
        let Some(mut arguments) = Arguments::of(arguments) else { return Ok(()) };
        arguments.rename(&[("file_path", "path")])?;
        if !self.is_edit {
            return arguments.rename(&[("file_text", "content")]);
        }
        arguments.ignore(&["instruction"]);
        arguments.rename(&[
            ("old_string", "old"),
            ("old_str", "old"),
            ("new_string", "new"),
            ("new_str", "new"),
            ("allow_multiple", "replace_all"),
        ])
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn writes_workspace(&self) -> bool {
        true
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        target::assess(&[self.file(arguments, context)], context.workspace)
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        self.change(arguments, context).unwrap_or_else(Output::error)
    }

    fn preview(&self, arguments: &Value, context: &CallContext<'_>) -> Option<String> {
        let file = self.file(arguments, context);
        if target::assess(std::slice::from_ref(&file), context.workspace).blocked.is_some() {
            return None;
        }
        let (after, _) = self.plan(&file, arguments, context).ok()?;
        let before = no_links::read(&file.real, MAX_EDIT_BYTES).ok();
        Some(crate::checkpoint::unified_diff(
            text(arguments, "path"),
            before.as_deref(),
            Some(&after),
        ))
    }

    fn existing_path(&self) -> Option<&str> {
        self.is_edit.then_some("path")
    }
}

/// The content with `old` replaced, and where the new text is. Every other byte stays as it was.
fn edit(
    content: &[u8],
    old: &str,
    new: &str,
    all: bool,
    style: ResultStyle,
) -> Result<(Vec<u8>, Vec<Range<usize>>), String> {
    target::check_encoding(content, [old, new].into_iter())?;
    if old.is_empty() {
        return Err(
            "`old` is empty. Give the text to replace, or use write for a whole file.".into()
        );
    } else if old == new {
        return Err("`old` and `new` are the same, so nothing would change.".into());
    }
    // Models write bare line feeds, whatever the file has.
    let is_crlf = format::is_crlf(content);
    let adapt = |text: &str| {
        if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
    };
    let (old, new) = (adapt(old), adapt(new));
    let places: Vec<usize> = memmem::find_iter(content, &old).collect();
    let Some(&first) = places.first() else { return Err(not_found(content, &old, style)) };
    if !all && memmem::find(&content[first + 1..], old.as_bytes()).is_some() {
        let lines = if style == ResultStyle::Brief {
            String::new()
        } else {
            format!(" (lines: {})", excerpt::line_numbers(content, &places))
        };
        return Err(format!(
            "`old` is in the file {} times{lines}. Add lines around it to make it unique, or set replace_all.",
            places.len().max(2)
        ));
    }
    let mut edited = Vec::with_capacity(content.len());
    let mut changed = Vec::new();
    let mut from = 0;
    for place in places {
        edited.extend(&content[from..place]);
        changed.push(edited.len()..edited.len() + new.len());
        edited.extend(new.as_bytes());
        from = place + old.len();
    }
    edited.extend(&content[from..]);
    Ok((edited, changed))
}

fn not_found(content: &[u8], old: &str, style: ResultStyle) -> String {
    let content = String::from_utf8_lossy(content);
    let nearest = match style {
        ResultStyle::Brief => excerpt::nearest_line(&content, old)
            .map(|line| format!("The closest line is: {}", clip(line, 200))),
        _ => excerpt::nearest_match(&content, old),
    };
    let advice = nearest.unwrap_or_else(|| "Read the file, and copy the text exactly.".into());
    format!("`old` was not found in the file. {advice}")
}

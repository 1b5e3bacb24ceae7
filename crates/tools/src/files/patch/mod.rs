//! `apply_patch`: several files changed in one call, all of them or none.

mod parse;
mod search;
mod update;

use super::{MAX_EDIT_BYTES, find, format, target};
use crate::arguments::Arguments;
use crate::sandbox::Located;
use crate::tool::{Assessment, Output, Tool, text};
use crate::{CallContext, FileCall, Workspace};
use parse::{Action, FilePatch, Hunk};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use yoke_sys::{no_links, paths};
use yoke_transcript::ToolSpec;

const ABOUT: &str = "Edit files with a patch, which is applied whole or not at all:
*** Begin Patch
*** Update File: PATH
*** Move to: PATH (optional)
@@ the line of the enclosing function (optional)
 three lines that stay
-a line to remove
+a line to add
*** Add File: PATH
+each line
*** Delete File: PATH
*** End Patch";

pub struct ApplyPatch(ToolSpec);

/// One file's part of a patch, with the files that its names lead to.
struct Step<'a> {
    patch: FilePatch<'a>,
    /// The file whose content is read.
    source: Located,
    /// The file that is written.
    written: Option<(&'a str, Located)>,
    /// What is removed. For a link that is the link, and not the file behind it.
    removed: Option<Located>,
}

/// What is at a path.
#[derive(Clone, PartialEq)]
enum Content {
    Nothing,
    Link(PathBuf),
    /// With its mode, unless it is new.
    File(Vec<u8>, Option<u32>),
}

/// One path, before and after the whole patch.
struct FileChange {
    name: String,
    path: PathBuf,
    before: Content,
    after: Content,
}

impl ApplyPatch {
    pub fn new() -> Self {
        let schema = json!({"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]});
        Self(ToolSpec::new("apply_patch", ABOUT, schema))
    }

    fn apply(arguments: &Value, context: &CallContext<'_>) -> Result<String, String> {
        let steps = steps(arguments, context.workspace)?;
        target::check(&targets(&steps), context)?;
        let changes = plan(&steps, context.workspace)?;
        let replaced = changes.iter().filter(|change| change.after != Content::Nothing);
        let links: String =
            replaced.map(|change| format::hard_link_note(&change.path, &change.name)).collect();
        write_all(&changes)?;
        changes.iter().for_each(|change| context.workspace.sandbox().note_written(&change.path));
        let line = |step: &Step<'_>| match &step.patch.action {
            Action::Add(_) => format!("\nA {}", step.patch.path),
            Action::Delete => format!("\nD {}", step.patch.path),
            Action::Update { move_to, .. } => format!("\nM {}", move_to.unwrap_or(step.patch.path)),
        };
        Ok(format!(
            "Success. Updated the following files:{}{links}",
            steps.iter().map(line).collect::<String>()
        ))
    }
}

impl Tool for ApplyPatch {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn returns_text(&self) -> bool {
        true
    }

    fn normalize(&self, arguments: &mut Value) -> Result<(), String> {
        Arguments::of(arguments).map_or(Ok(()), |mut arguments| {
            arguments.rename(&[("patch", "input"), ("patchText", "input")])
        })
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn writes_workspace(&self) -> bool {
        true
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        // A malformed patch changes nothing, and its call says what is wrong.
        let Ok(steps) = steps(arguments, context.workspace) else {
            return yoke_transcript::Effect::Read.into();
        };
        let file_calls = steps.iter().flat_map(|step| step.file_calls(context.workspace)).collect();
        Assessment { file_calls, ..target::assess(&targets(&steps), context.workspace) }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        Self::apply(arguments, context)
            .map_err(|fault| format!("{fault}\nNo file was changed."))
            .into()
    }

    fn preview(&self, arguments: &Value, context: &CallContext<'_>) -> Option<String> {
        let steps = steps(arguments, context.workspace).ok()?;
        if target::assess(&targets(&steps), context.workspace).blocked.is_some() {
            return None;
        }
        let diff = |change: &FileChange| {
            crate::checkpoint::unified_diff(
                &change.name,
                change.before.bytes(),
                change.after.bytes(),
            )
        };
        Some(plan(&steps, context.workspace).ok()?.iter().map(diff).collect())
    }
}

fn steps<'a>(arguments: &'a Value, workspace: &Workspace) -> Result<Vec<Step<'a>>, String> {
    let step = |patch: FilePatch<'a>| {
        let source = find::for_writing(patch.path, workspace);
        let (written, is_removed) = match &patch.action {
            Action::Delete => (None, true),
            Action::Update { move_to: Some(name), .. } => {
                (Some((*name, find::for_writing(name, workspace))), true)
            }
            Action::Add(_) | Action::Update { .. } => (Some((patch.path, source.clone())), false),
        };
        let removed =
            is_removed.then(|| link_at(patch.path, workspace).unwrap_or_else(|| source.clone()));
        Step { patch, source, written, removed }
    };
    Ok(parse::parse(text(arguments, "input"))?.into_iter().map(step).collect())
}

/// The link that a name is, if it is one.
fn link_at(name: &str, workspace: &Workspace) -> Option<Located> {
    let path = Path::new(name);
    let mut link = workspace.locate(path.parent()?);
    link.inside.push(path.file_name()?);
    link.real.push(path.file_name()?);
    link.real.is_symlink().then_some(link)
}

/// Every file that the patch changes, or moves the content of.
fn targets(steps: &[Step<'_>]) -> Vec<Located> {
    let mut files: Vec<Located> =
        steps.iter().flat_map(Step::targets).map(|(_, file)| file.clone()).collect();
    files.sort_by(|a, b| a.real.cmp(&b.real));
    files.dedup();
    files
}

impl Step<'_> {
    fn targets(&self) -> Vec<(&str, &Located)> {
        let mut files: Vec<(&str, &Located)> =
            self.written.iter().map(|(name, file)| (*name, file)).collect();
        files.extend(self.removed.iter().map(|file| (self.patch.path, file)));
        if self.written.is_some() && !files.iter().any(|(_, file)| **file == self.source) {
            files.push((self.patch.path, &self.source));
        }
        files
    }

    /// The step in the terms of `write` and `edit`, which rules are written in.
    fn file_calls(&self, workspace: &Workspace) -> Vec<FileCall> {
        let (tool, old, new) = match &self.patch.action {
            Action::Add(lines) => ("write", String::new(), joined(lines.iter().copied())),
            Action::Delete => ("write", String::new(), String::new()),
            Action::Update { move_to, hunks } => {
                let tool = if move_to.is_some() { "write" } else { "edit" };
                (
                    tool,
                    joined(hunks.iter().flat_map(Hunk::old_lines)),
                    joined(hunks.iter().flat_map(Hunk::new_lines)),
                )
            }
        };
        let call = |(name, file): (&str, &Located)| FileCall {
            tool,
            arguments: json!({"path": name, "content": new, "old": old, "new": new}),
            assessment: target::assess(std::slice::from_ref(file), workspace),
        };
        self.targets().into_iter().map(call).collect()
    }
}

fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("{line}\n")).collect()
}

impl Content {
    fn read(path: &Path, name: &str) -> Result<Self, String> {
        let Ok(about) = path.symlink_metadata() else { return Ok(Self::Nothing) };
        if let Ok(target) = path.read_link() {
            return Ok(Self::Link(target));
        }
        target::check_kind(path, name)?;
        let bytes = no_links::read(path, MAX_EDIT_BYTES)
            .map_err(|error| format!("Cannot use {name}: {error}."))?;
        Ok(Self::File(bytes, Some(about.mode() & 0o7777)))
    }

    fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Nothing => None,
            Self::Link(target) => Some(target.as_os_str().as_encoded_bytes()),
            Self::File(bytes, _) => Some(bytes),
        }
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Nothing => no_links::remove(path),
            Self::Link(target) => {
                let (folder, name) = no_links::parent(path, true)?;
                Ok(rustix::fs::symlinkat(target, folder, name)?)
            }
            Self::File(bytes, mode) => no_links::replace(path, *mode, |file| {
                file.write_all(bytes).and_then(|()| file.sync_data())
            }),
        }
    }
}

/// Works the whole patch out in memory. A later step sees what the earlier ones did.
fn plan(steps: &[Step<'_>], workspace: &Workspace) -> Result<Vec<FileChange>, String> {
    let mut changes = Vec::new();
    for Step { patch, source, written, removed } in steps {
        let missing = || find::explain(&io::ErrorKind::NotFound.into(), patch.path, workspace);
        let new = match &patch.action {
            Action::Add(lines) => Content::File(joined(lines.iter().copied()).into(), None),
            Action::Delete => Content::Nothing,
            Action::Update { hunks, .. } => {
                let Content::File(bytes, mode) = planned(&mut changes, source, patch.path)? else {
                    return Err(missing());
                };
                let bytes = update::apply(bytes, hunks)
                    .map_err(|fault| format!("In {}: {fault}", patch.path))?;
                Content::File(bytes, *mode)
            }
        };
        if let Some(file) = removed
            && std::mem::replace(planned(&mut changes, file, patch.path)?, Content::Nothing)
                == Content::Nothing
        {
            return Err(missing());
        }
        if let Some((name, file)) = written {
            let place = planned(&mut changes, file, name)?;
            if !matches!(patch.action, Action::Update { move_to: None, .. })
                && *place != Content::Nothing
            {
                return Err(format!(
                    "{name} exists already. Update it, or delete it earlier in the patch."
                ));
            }
            *place = new;
        }
    }
    changes.retain(|change| change.before != change.after);
    Ok(changes)
}

/// What a file holds at this point of the patch.
fn planned<'a>(
    changes: &'a mut Vec<FileChange>,
    file: &Located,
    name: &str,
) -> Result<&'a mut Content, String> {
    let place = match changes.iter().position(|change| change.path == file.real) {
        Some(place) => place,
        None => {
            let before = Content::read(&file.real, name)?;
            changes.push(FileChange {
                name: name.into(),
                path: file.real.clone(),
                after: before.clone(),
                before,
            });
            changes.len() - 1
        }
    };
    Ok(&mut changes[place].after)
}

/// Writes every change or, if one fails, puts the earlier ones back.
fn write_all(changes: &[FileChange]) -> Result<(), String> {
    let mut new_folders = Vec::new();
    for (done, change) in changes.iter().enumerate() {
        let missing: Vec<&Path> =
            change.path.ancestors().skip(1).take_while(|folder| !paths::exists(folder)).collect();
        new_folders.extend(missing.into_iter().rev());
        let Err(cause) = change.after.write(&change.path) else { continue };
        let mut fault = format!("Cannot write {}: {cause}.", change.name);
        for earlier in changes[..done].iter().rev() {
            if let Err(cause) = earlier.before.write(&earlier.path) {
                fault += &format!(
                    " {} could not be put back either ({cause}); `yoke undo` restores it.",
                    earlier.name
                );
            }
        }
        for folder in new_folders.iter().rev() {
            let _ = std::fs::remove_dir(folder);
        }
        return Err(fault);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_in_the_description_is_a_patch() {
        let (_, example) = ABOUT.split_once('\n').unwrap();
        let files = parse::parse(example).unwrap();
        let Action::Update { hunks, .. } = &files[0].action else { panic!("no update") };
        assert_eq!(
            Vec::from_iter(hunks[0].old_lines()),
            ["three lines that stay", "a line to remove"]
        );
        assert_eq!(files.len(), 3);
    }
}

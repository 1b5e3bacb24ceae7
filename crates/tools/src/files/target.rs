//! Whether the files that a call changes may be changed.

use crate::sandbox::{Block, Located};
use crate::{Assessment, CallContext, ExtraAccess, Workspace};
use std::path::Path;
use yoke_transcript::Effect;

/// What changing these files would do.
pub fn assess(files: &[Located], workspace: &Workspace) -> Assessment {
    let effect =
        if workspace.settings().enabled { Effect::Reversible } else { Effect::Irreversible };
    let mut assessment = Assessment { needs_checkpoint: true, ..effect.into() };
    let mut reasons = Vec::new();
    for file in files.iter().filter(|file| !file.is_scratch) {
        match workspace.boundary().write_block(&file.real) {
            Some(Block::Outside(why)) => {
                reasons.push(why);
                assessment.outside_files.push(file.real.clone());
            }
            Some(block) => assessment.blocked = Some(block.to_string()),
            None => {}
        }
    }
    if assessment.blocked.is_none() {
        let real: Vec<&Path> =
            files.iter().filter(|file| !file.is_scratch).map(|file| file.real.as_path()).collect();
        assessment.blocked = workspace.sandbox().git_block(&real).map(|block| block.to_string());
    }
    if !reasons.is_empty() {
        assessment.escape = Some(reasons.join("; "));
        assessment.access = Some(ExtraAccess::Outside);
    }
    assessment.paths = files.iter().map(|file| file.inside.clone()).collect();
    let mut real = files.iter().map(|file| file.real.clone());
    assessment.overwrites = real.next();
    assessment.also_overwrites = real.collect();
    assessment
}

/// Checks again as the call runs, since a job may have changed a link after the policy's look.
pub fn check(files: &[Located], context: &CallContext<'_>) -> Result<(), String> {
    let assessment = assess(files, context.workspace);
    if let Some(why) = assessment.blocked {
        return Err(why);
    }
    match assessment.outside_files.iter().find(|file| !context.granted_files.contains(file)) {
        Some(file) => Err(format!(
            "{} is outside the workspace, so the sandbox blocks changes to it",
            file.display()
        )),
        None => Ok(()),
    }
}

/// Refuses what is there and is no file that its owner lets be changed.
pub fn check_kind(file: &Path, name: &str) -> Result<(), String> {
    match file.metadata() {
        Ok(about) if !about.is_file() => Err(format!("{name} is not a regular file.")),
        Ok(about) if about.permissions().readonly() => Err(format!("{name} is read-only.")),
        _ => Ok(()),
    }
}

/// Refuses text that could not be put into a file without mixing two encodings.
pub fn check_encoding<'a>(
    content: &[u8],
    mut added: impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    if content.starts_with(b"\xff\xfe") || content.starts_with(b"\xfe\xff") {
        Err("The file's encoding is UTF-16, which cannot be changed safely. Convert it with iconv first.".into())
    } else if std::str::from_utf8(content).is_err() && !added.all(str::is_ascii) {
        Err("The file's encoding is not UTF-8, so the old and new text must be plain ASCII.".into())
    } else {
        Ok(())
    }
}

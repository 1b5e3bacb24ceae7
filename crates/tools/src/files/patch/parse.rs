//! Reading a patch in OpenAI's format.

use yoke_text::clip;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const MAX_FILES: usize = 1000;

/// What a patch does to one file.
#[derive(Debug, PartialEq)]
pub struct FilePatch<'a> {
    pub path: &'a str,
    pub action: Action<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Action<'a> {
    Add(Vec<&'a str>),
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Debug, Default, PartialEq)]
pub struct Hunk<'a> {
    /// Lines that come before it, such as that of its class and then that of its method.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub is_at_end: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

impl<'a> Hunk<'a> {
    /// The lines that the file must have.
    pub fn old_lines(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match line {
            Line::Kept(text) | Line::Removed(text) => Some(*text),
            Line::Added(_) => None,
        })
    }

    pub fn new_lines(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match line {
            Line::Kept(text) | Line::Added(text) => Some(*text),
            Line::Removed(_) => None,
        })
    }
}

/// The error is for the model.
pub fn parse(input: &str) -> Result<Vec<FilePatch<'_>>, String> {
    let lines: Vec<&str> = input.trim_start_matches('\u{feff}').lines().collect();
    // Models wrap a patch in a here-document or a code fence.
    let is_wrapping = |line: &&str| {
        let line = line.trim();
        line.is_empty()
            || line.starts_with("```")
            || line.contains("<<")
            || ["EOF", "PATCH"].contains(&line)
    };
    let first = lines
        .iter()
        .position(|line| !is_wrapping(line))
        .filter(|&first| lines[first].trim() == BEGIN);
    let first = first.ok_or(format!(
        "The patch must start with the line `{BEGIN}`; a unified diff will not do."
    ))?;
    let last =
        lines.iter().rposition(|line| !is_wrapping(line)).filter(|&last| lines[last].trim() == END);
    let last = last.ok_or(format!(
        "The patch must end with the line `{END}`. If it was cut off, send it in smaller patches."
    ))?;
    let mut files: Vec<FilePatch<'_>> = Vec::new();
    for number in first + 1..last {
        let is_gap = lines[number].is_empty() && ends_section(&lines[number..]);
        if !is_gap {
            let fault = |why: String| {
                format!("Line {} of the patch, {:?}, {why}.", number + 1, clip(lines[number], 80))
            };
            add_line(&mut files, lines[number]).map_err(fault)?;
        }
        if files.len() > MAX_FILES {
            return Err(format!("A patch may have at most {MAX_FILES} files."));
        }
    }
    for file in &mut files {
        if let Action::Update { move_to, hunks } = &mut file.action {
            hunks.retain(|hunk| !hunk.lines.is_empty());
            let changes = hunks
                .iter()
                .flat_map(|hunk| &hunk.lines)
                .any(|line| !matches!(line, Line::Kept(_)));
            if !changes && move_to.is_none() {
                return Err(format!(
                    "The update of {} has no line that starts with + or -.",
                    file.path
                ));
            }
        }
    }
    if files.is_empty() {
        return Err("The patch names no file.".into());
    }
    Ok(files)
}

/// Whether a few empty lines are all that is left before the next file or hunk.
fn ends_section(rest: &[&str]) -> bool {
    let next = rest.iter().take(20).find(|line| !line.is_empty());
    next.is_some_and(|line| line.starts_with("***") || line.starts_with("@@"))
}

fn add_line<'a>(files: &mut Vec<FilePatch<'a>>, line: &'a str) -> Result<(), String> {
    let after = |label: &str| line.strip_prefix(label).map(str::trim);
    let headers = [
        ("*** Add File:", Action::Add(Vec::new())),
        ("*** Delete File:", Action::Delete),
        ("*** Update File:", Action::Update { move_to: None, hunks: Vec::new() }),
    ];
    for (label, action) in headers {
        match after(label) {
            Some("") => return Err("has no path".into()),
            Some(path) => {
                files.push(FilePatch { path, action });
                return Ok(());
            }
            None => {}
        }
    }
    match files.last_mut().map(|file| &mut file.action) {
        Some(Action::Add(lines)) if line.is_empty() || line.starts_with('+') => {
            lines.push(line.get(1..).unwrap_or_default())
        }
        Some(Action::Add(_)) => {
            return Err("must start with +, as every line of a new file does".into());
        }
        Some(Action::Update { move_to, hunks }) => match after("*** Move to:") {
            Some(path) if !path.is_empty() && hunks.is_empty() && move_to.is_none() => {
                *move_to = Some(path)
            }
            Some(_) => {
                return Err("must have a path, and come right after `*** Update File:`".into());
            }
            None => add_to_update(hunks, line)?,
        },
        Some(Action::Delete) | None => {
            return Err(
                "must be `*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`"
                    .into(),
            );
        }
    }
    Ok(())
}

fn add_to_update<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> Result<(), String> {
    let header = line.strip_prefix("@@");
    if hunks.last().is_none_or(|last| header.is_some() && !last.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    match (header, line.split_at_checked(1)) {
        (Some(header), _) => hunk.anchors.extend(anchor_in(header)),
        _ if line.trim_end() == "*** End of File" => hunk.is_at_end = true,
        _ if line.is_empty() => hunk.lines.push(Line::Kept("")),
        (_, Some((" ", text))) => hunk.lines.push(Line::Kept(text)),
        (_, Some(("-", text))) => hunk.lines.push(Line::Removed(text)),
        (_, Some(("+", text))) => hunk.lines.push(Line::Added(text)),
        _ => return Err("must start with a space (a line that stays), - or +, or be @@".into()),
    }
    Ok(())
}

/// The line that a header names. The numbers of a unified diff's header say nothing here.
fn anchor_in(header: &str) -> Option<&str> {
    let is_numbers = |text: &str| text.chars().all(|c| c.is_ascii_digit() || " -+,".contains(c));
    if header.split_once("@@").is_some_and(|(numbers, _)| is_numbers(numbers)) {
        return None;
    }
    Some(header.trim()).filter(|anchor| !anchor.is_empty())
}

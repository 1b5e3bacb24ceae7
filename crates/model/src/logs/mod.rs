//! The session logs of Claude Code, codex and pi, read as transcripts.
//!
//! ```
//! let log = r#"{"type":"session","version":3,"id":"s","cwd":"/project"}
//! {"type":"message","id":"1","parentId":null,"message":{"role":"user","content":"Hello"}}"#;
//! let imported = yoke_model::logs::import(log)?.expect("this is a log of pi");
//! assert_eq!(imported.records.len(), 2);
//! # Ok::<(), yoke_transcript::Error>(())
//! ```

mod calls;
mod claude;
mod codex;
mod content;
mod history;
mod lines;
mod pi;
#[cfg(test)]
mod tests;
mod tree;

use history::History;
use serde_json::{Value, json};
use yoke_transcript::{Record, Result};

/// A session log as a transcript.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Imported {
    /// An `import` event, and then the messages and cuts. Every call has a result, so none is run
    /// when the conversation goes on.
    pub records: Vec<Record>,
    /// What was left out or mended, in words for the user.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
enum Program {
    Claude,
    Codex,
    Pi,
}

/// Reads a session log, and tells by its content whose it is. It returns nothing for a text that is
/// no such log, and an error that names the line for a log that is damaged.
pub fn import(text: &str) -> Result<Option<Imported>> {
    let text = text.trim_start_matches('\u{feff}');
    let Some(program) = text.lines().find_map(writer_of) else { return Ok(None) };
    let mut history = History::default();
    let entries = lines::read(text, &mut history)?;
    let name = match program {
        Program::Claude => {
            claude::read(&entries, &mut history)?;
            "claude-code"
        }
        Program::Codex => {
            codex::read(&entries, &mut history)?;
            "codex"
        }
        Program::Pi => {
            pi::read(&entries, &mut history)?;
            "pi"
        }
    };
    // A `context` event would choose the folder that tools work in, which a log must not do.
    let mut origin = json!({"event": "import", "from": name});
    if let Some(folder) = &history.workspace {
        origin["workspace"] = folder.as_str().into();
    }
    let mut imported = history.finish()?;
    imported.records.insert(0, Record::Other(origin));
    Ok(Some(imported))
}

/// The program that alone writes a line like this one.
fn writer_of(line: &str) -> Option<Program> {
    let entry: Value = serde_json::from_str(line).ok()?;
    if entry.get("parentUuid").is_some() {
        return Some(Program::Claude);
    }
    // Only the oldest logs of codex have `record_type`.
    if entry.get("record_type").is_some() {
        return Some(Program::Codex);
    }
    match entry["type"].as_str()? {
        "session_meta" | "response_item" => Some(Program::Codex),
        "session" => Some(Program::Pi),
        _ => None,
    }
}

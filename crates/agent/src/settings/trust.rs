//! A project's file can run programs, so until the user accepts it, it may only tighten.

use super::file::Layer;
use super::{Autonomy, Settings, layers::find_project_file};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use yoke_transcript::support::{Folder, digest, write_atomically};
use yoke_transcript::{Error, Result};

fn entry(kind: &str, file: &Path) -> PathBuf {
    Folder::State.path().join(kind).join(&digest(file.as_os_str().as_encoded_bytes())[..32])
}

/// Accepts today's content of `file`, or of the project's `yoke.toml`, and returns its path.
pub fn trust(file: Option<&Path>) -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let path = file
        .filter(|file| !file.is_dir())
        .map(Path::to_path_buf)
        .or_else(|| find_project_file(&here.join(file.unwrap_or(&here))));
    let path = path.ok_or_else(|| {
        Error::usage("there is no yoke.toml here").hint("name the file: yoke trust PATH")
    })?;
    let layer = Layer::read(&path)?;
    let file = layer.folder.join(path.file_name().unwrap_or_default());
    write_atomically(&entry("trusted", &file), digest(&layer.text).as_bytes()).map(|()| file)
}

/// Whether the user has accepted this text of the file.
pub fn is_trusted(file: &Path, text: &str) -> bool {
    std::fs::read_to_string(entry("trusted", file)).is_ok_and(|known| known == digest(text))
}

/// Remembers that the user named this file, so that a conversation may go on with it.
pub fn note_named(file: &Path) {
    if !was_named(file) {
        // If this fails, the file counts as found when the conversation goes on, and says so.
        let _ = write_atomically(&entry("named", file), &[]);
    }
}

pub fn was_named(file: &Path) -> bool {
    entry("named", file).exists()
}

/// Removes whatever would loosen `current`, and returns the names of what was removed.
pub fn keep_only_tightening(keys: &mut Map<String, Value>, current: &Settings) -> Vec<String> {
    let ceilings = json!({"budget": current.budget, "limits": current.limits});
    let mut ignored = Vec::new();
    keys.retain(|key, value| {
        let before = value.clone();
        let stays = match (key.as_str(), &mut *value) {
            ("system", _) => true,
            ("autonomy", level) => {
                Autonomy::deserialize(&*level).is_ok_and(|level| level <= current.autonomy)
            }
            ("rules", Value::Array(rules)) => {
                rules.retain(|rule| rule["then"] != "allow");
                true
            }
            ("sandbox", Value::Object(table)) => {
                table.retain(|name, value| name == "git" && value == "read");
                !table.is_empty()
            }
            ("builtin_tools", Value::Array(names)) => {
                names.retain(|name| current.builtin_tools.iter().any(|known| name == known));
                true
            }
            ("budget" | "limits", Value::Object(table)) => {
                // With no `spend` every purchase asks, so setting one loosens.
                let ceiling = |name: &str| {
                    ceilings[key][name].as_f64().unwrap_or(if name == "spend" {
                        0.0
                    } else {
                        f64::INFINITY
                    })
                };
                table.retain(|name, number| {
                    number.as_f64().is_some_and(|number| number <= ceiling(name))
                });
                true
            }
            _ => false,
        };
        if !stays || *value != before {
            ignored.push(if stays { format!("part of {key}") } else { key.clone() });
        }
        stays
    });
    ignored
}

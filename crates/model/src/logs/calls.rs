//! The other programs' shell and file tools as yoke's, so that rules apply to their calls. Any other
//! call keeps its name and arguments.

use super::content::list;
use serde_json::{Map, Value, json};
use yoke_transcript::{Call, Error, Result};

/// A call's `name`, which a log must have.
pub fn name_of(call: &Value) -> Result<&str> {
    match call["name"].as_str() {
        Some(name) if !name.is_empty() => Ok(name),
        _ => Err(Error::usage("a call has no name")),
    }
}

pub fn from_claude(id: &str, name: &str, given: &Value) -> Vec<Call> {
    let (name, arguments) = match name {
        "Bash" => {
            let mut arguments = pick(given, &[("command", "command")]);
            set_timeout(&mut arguments, &given["timeout"]);
            if given["run_in_background"] == true {
                arguments["background"] = true.into();
            }
            if given["dangerouslyDisableSandbox"] == true {
                arguments["access"] = "outside".into();
            }
            ("bash", arguments)
        }
        "Read" => ("read", read_arguments(given)),
        "Write" => ("write", pick(given, &[("file_path", "path"), ("content", "content")])),
        "Edit" | "MultiEdit" => {
            let names =
                [("old_string", "old"), ("new_string", "new"), ("replace_all", "replace_all")];
            return edits(id, given, "file_path", &names);
        }
        _ => (name, given.clone()),
    };
    vec![call(id, name, &arguments)]
}

/// pi's `bash`, `read` and `write` are already as yoke has them.
pub fn from_pi(id: &str, name: &str, given: &Value) -> Vec<Call> {
    if name == "edit" {
        return edits(id, given, "path", &[("oldText", "old"), ("newText", "new")]);
    }
    vec![call(id, name, given)]
}

/// `workspace` is the folder that the session began in.
pub fn from_codex(id: &str, name: &str, given: &Value, workspace: Option<&str>) -> Call {
    match name {
        "shell" | "shell_command" | "exec_command" | "local_shell" | "container.exec" => {
            codex_command(id, given, workspace).unwrap_or_else(|| call(id, name, given))
        }
        "read_file" => call(id, "read", &read_arguments(given)),
        "view_image" => call(id, "read", &pick(given, &[("path", "path")])),
        _ => call(id, name, given),
    }
}

fn call(id: &str, name: &str, arguments: &Value) -> Call {
    if arguments.is_null() {
        return Call::new(id, name, "{}");
    }
    Call::new(id, name, arguments.to_string())
}

/// Only the arguments that `names` has, each under the second name of its pair.
fn pick(given: &Value, names: &[(&str, &str)]) -> Value {
    let mut picked = Map::new();
    for (theirs, ours) in names {
        if !given[theirs].is_null() {
            picked.insert(ours.to_string(), given[theirs].clone());
        }
    }
    Value::Object(picked)
}

fn read_arguments(given: &Value) -> Value {
    pick(given, &[("file_path", "path"), ("offset", "offset"), ("limit", "limit")])
}

fn set_timeout(arguments: &mut Value, milliseconds: &Value) {
    if let Some(milliseconds) = milliseconds.as_f64()
        && milliseconds > 0.0
    {
        arguments["timeout"] = (milliseconds / 1000.0).into();
    }
}

/// yoke's `edit` makes one replacement, so a call with a list of `edits` becomes one call for each.
fn edits(id: &str, given: &Value, path: &str, names: &[(&str, &str)]) -> Vec<Call> {
    let changes = match list(&given["edits"]) {
        [] => std::slice::from_ref(given),
        changes => changes,
    };
    let mut calls = Vec::new();
    for (number, change) in (1..).zip(changes) {
        let mut arguments = pick(given, &[(path, "path")]);
        for (theirs, ours) in names {
            if let Some(value) = change.get(theirs) {
                arguments[ours] = value.clone();
            }
        }
        let id = if number == 1 { id.to_string() } else { format!("{id}-{number}") };
        calls.push(call(&id, "edit", &arguments));
    }
    calls
}

/// A command of codex as `bash`, or as `apply_patch` if codex itself would take it for a patch.
fn codex_command(id: &str, given: &Value, workspace: Option<&str>) -> Option<Call> {
    let mut command = match given.get("cmd").or(given.get("command"))? {
        Value::String(command) => command.clone(),
        Value::Array(words) => {
            let words: Vec<&str> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
            command_line(&words)
        }
        _ => return None,
    };
    let folder = given["workdir"].as_str().or(given["working_directory"].as_str());
    match folder {
        Some(folder) if !matches!(folder, "" | ".") && Some(folder) != workspace => {
            command = format!("cd {} || exit\n{command}", quote(folder));
        }
        _ => {
            if let Some(patch) = patch_in(&command) {
                return Some(call(id, "apply_patch", &json!({"input": patch})));
            }
        }
    }
    let mut arguments = json!({"command": command});
    set_timeout(&mut arguments, given.get("timeout_ms").unwrap_or(&given["timeout"]));
    if given["sandbox_permissions"] == "require_escalated"
        || given["with_escalated_permissions"] == true
    {
        arguments["access"] = "outside".into();
    }
    Some(call(id, "bash", &arguments))
}

/// A program and its arguments as one line for a shell.
fn command_line(words: &[&str]) -> String {
    let is_shell =
        |program: &str| matches!(program.rsplit('/').next(), Some("bash" | "zsh" | "sh"));
    match words {
        [program, "-c" | "-lc", script] if is_shell(program) => script.to_string(),
        ["apply_patch", patch] => format!("apply_patch <<'EOF'\n{}\nEOF", patch.trim_end()),
        _ => words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "),
    }
}

fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:,+@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    yoke_text::shell_quoted(word)
}

/// The patch of a command that is `apply_patch` with a here-document, and nothing more.
fn patch_in(command: &str) -> Option<&str> {
    let (opening, rest) = command.trim().strip_prefix("apply_patch <<")?.split_once('\n')?;
    let (patch, closing) = rest.rsplit_once('\n')?;
    let delimiter = opening.trim().trim_matches(['\'', '"']);
    if closing != delimiter || patch.lines().any(|line| line == delimiter) {
        return None;
    }
    Some(patch)
}

//! Checking a script before it has any effect: syntax, tools, and types if the compiler is there.

use super::names::{Names, function_of};
use crate::conversation::Conversation;
use crate::settings::tables::CodeSettings;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_code::{Function, GLOBALS, Script, declarations};
use yoke_sys::child;
use yoke_text::clip;
use yoke_tools::Toolbox;
use yoke_tools::sandbox::Access;
use yoke_transcript::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_FAULTS: usize = 8;
/// "Used before its declaration": a script may use the old value of a variable that it declares again.
const NO_FAULT: [&str; 2] = ["TS2448", "TS2454"];

/// The native program behind a `tsc` from npm, whose own `tsc` only starts it through Node.
fn native_compiler(command: &Path) -> Option<PathBuf> {
    let launcher = command.canonicalize().ok()?;
    let package = launcher.parent()?.parent()?;
    let scopes = [
        package.join("node_modules/@typescript"),
        package.with_file_name("@typescript"),
        package.parent()?.into(),
    ];
    let packages = scopes.into_iter().filter(|scope| scope.ends_with("@typescript"));
    let packages =
        packages.flat_map(|scope| std::fs::read_dir(scope).into_iter().flatten().flatten());
    let mut programs =
        packages.flat_map(|package| ["lib/tsc", "lib/tsgo"].map(|name| package.path().join(name)));
    let is_native = launcher.with_file_name("lib.d.ts").exists();
    programs.find(|program| program.is_file()).or(is_native.then_some(launcher))
}

/// The native TypeScript compiler, if it is installed and wanted.
pub fn type_checker(settings: &CodeSettings) -> Option<PathBuf> {
    if !settings.check_types {
        return None;
    }
    if let Some(named) = &settings.compiler {
        return native_compiler(named).or(Some(named.clone()));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut commands = std::env::split_paths(&path)
        .flat_map(|folder| ["tsc", "tsgo"].map(|name| folder.join(name)));
    commands.find_map(|command| native_compiler(&command))
}

/// The error is for the model. `variables` are those that earlier scripts left.
pub fn check_script(
    conversation: &Conversation,
    script: &Script,
    names: &Names,
    variables: &[String],
) -> Result<(), String> {
    let unknown = script.calls().iter().filter(|(path, _)| !names.paths.contains_key(path));
    let mut faults: Vec<String> = unknown
        .take(MAX_FAULTS)
        .map(|(path, line)| script.at_line(*line, &names.unknown(path)))
        .collect();
    if faults.is_empty()
        && let Some(compiler) = type_checker(&conversation.settings.code)
    {
        let globals = globals_for(script, conversation.offer().tools, names, variables);
        match type_faults(conversation, &compiler, script, &globals) {
            Ok(found) => faults = found,
            Err(error) => {
                conversation
                    .listener
                    .warn([format!("types were not checked: {}", error.message())]);
            }
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}

/// Only tools that the script mentions get their full types, since there may be thousands.
fn globals_for(script: &Script, tools: &Toolbox, names: &Names, variables: &[String]) -> String {
    let mentions =
        |word: Option<&String>| word.is_some_and(|word| script.source().contains(word.as_str()));
    let mut functions = Vec::new();
    for (path, name) in names.paths.iter().filter(|(path, _)| mentions(path.first())) {
        let Some(tool) = tools.get(name) else { continue };
        if mentions(path.last()) {
            let mut function = function_of(&**tool, false);
            function.path = path.clone();
            functions.push(function);
        } else {
            functions.push(Function::new(path.clone(), &Value::Null));
        }
    }
    let mut globals = format!("{GLOBALS}{}", declarations(&functions));
    for name in variables {
        globals += &format!("declare var {name}: any;");
        // It may be a class, which is a type as well.
        if name.starts_with(char::is_uppercase) {
            globals += &format!(" type {name}<_A = any, _B = any> = any;");
        }
        globals.push('\n');
    }
    globals
}

fn type_faults(
    conversation: &Conversation,
    compiler: &Path,
    script: &Script,
    globals: &str,
) -> Result<Vec<String>> {
    let parent = conversation.workspace.folders().cache.join("scripts");
    std::fs::create_dir_all(&parent)?;
    let folder = tempfile::tempdir_in(parent)?;
    let config = json!({
        "compilerOptions": {
            "strict": false,
            "noEmit": true,
            "noResolve": true,
            "skipLibCheck": true,
            "target": "esnext",
            "lib": ["esnext"],
            "types": [],
        },
        "files": ["globals.d.ts", "script.ts"],
    });
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text);
    write("tsconfig.json", &config.to_string())?;
    write("globals.d.ts", globals)?;
    write("script.ts", &format!("async () => {{ {}\n}}", script.source()))?;
    let mut command = conversation.workspace.command(compiler, folder.path(), Access::ReadOnly)?;
    command.args(["--pretty", "false", "-p", "."]);
    let run = child::capture(command, &[], TIMEOUT, &conversation.interrupt)?;
    let printed = String::from_utf8_lossy(&run.stdout).replace("\n ", " ");
    if let Some(failure) = run.failure()
        && !printed.contains("script.ts(")
    {
        let compiler = compiler.display();
        return Err(Error::failed(format!("{compiler} failed with {failure} {}", printed.trim())));
    }
    Ok(printed.lines().filter_map(|line| fault_in(line, script)).take(MAX_FAULTS).collect())
}

/// Reads a line such as `script.ts(3,7): error TS2322: …`.
fn fault_in(printed: &str, script: &Script) -> Option<String> {
    let (place, fault) = printed.strip_prefix("script.ts(")?.split_once("): error ")?;
    if NO_FAULT.iter().any(|code| fault.starts_with(code)) {
        return None;
    }
    let line = place.split(',').next()?.parse().ok()?;
    Some(script.at_line(line, &format!("TypeError {}", clip(fault, 600))))
}

//! Checking a script before it has any effect: syntax, tools, and types if the compiler is there.

use super::names::{Names, function_of};
use crate::Agent;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_code::{Function, GLOBALS, Script, declarations};
use yoke_tools::sandbox::Access;
use yoke_transcript::support::{Folder, process};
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

impl Agent {
    /// The native TypeScript compiler, if it is installed and wanted.
    #[doc(hidden)]
    pub fn type_checker(&self) -> Option<PathBuf> {
        let (code, path) = (&self.settings.code, std::env::var_os("PATH").unwrap_or_default());
        let on_path = std::env::split_paths(&path)
            .flat_map(|folder| ["tsc", "tsgo"].map(|name| folder.join(name)));
        match &code.compiler {
            _ if !code.check_types => None,
            Some(named) => native_compiler(named).or(Some(named.clone())),
            None => on_path.into_iter().find_map(|command| native_compiler(&command)),
        }
    }

    /// The declarations that scripts are checked against, with comments.
    #[doc(hidden)]
    pub fn script_types(&mut self, wanted: impl Fn(&str) -> bool) -> String {
        let tools = self.load_tools(false).iter().filter(|tool| wanted(&tool.spec().name));
        declarations(&Vec::from_iter(tools.map(|tool| function_of(&**tool, true))))
    }

    /// `variables` are those that earlier scripts left.
    pub(super) fn check_script(
        &self,
        script: &Script,
        names: &Names,
        variables: &[String],
    ) -> Result<(), String> {
        let unknown = script.calls().iter().filter(|(path, _)| !names.paths.contains_key(path));
        let mut faults: Vec<String> = unknown
            .take(MAX_FAULTS)
            .map(|(path, line)| script.at_line(*line, &names.unknown(path)))
            .collect();
        if let (true, Some(compiler)) = (faults.is_empty(), self.type_checker()) {
            let checked =
                self.type_faults(&compiler, script, &self.globals_for(script, names, variables));
            faults = checked
                .map_err(|error| {
                    self.warn(vec![format!("types were not checked: {}", error.message())])
                })
                .unwrap_or_default();
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
    }

    /// Only tools that the script mentions get their full types, since there may be thousands.
    fn globals_for(&self, script: &Script, names: &Names, variables: &[String]) -> String {
        let mentions = |word: Option<&String>| {
            word.is_some_and(|word| script.source().contains(word.as_str()))
        };
        let functions = names.paths.iter().filter(|(path, _)| mentions(path.first())).filter_map(
            |(path, name)| {
                let mut function = function_of(&**self.tools.get(name)?, false);
                function.path = path.clone();
                Some(if mentions(path.last()) {
                    function
                } else {
                    Function::new(path.clone(), &Value::Null)
                })
            },
        );
        let declare = |name: &String| match name.starts_with(char::is_uppercase) {
            true => format!("declare var {name}: any; type {name}<_A = any, _B = any> = any;\n"),
            false => format!("declare var {name}: any;\n"),
        };
        let variables: String = variables.iter().map(declare).collect();
        format!("{GLOBALS}{}{variables}", declarations(&Vec::from_iter(functions)))
    }

    fn type_faults(&self, compiler: &Path, script: &Script, globals: &str) -> Result<Vec<String>> {
        let parent = Folder::Cache.path().join("scripts");
        std::fs::create_dir_all(&parent)?;
        let folder = tempfile::tempdir_in(parent)?;
        let options = json!({"strict": false, "noEmit": true, "noResolve": true, "skipLibCheck": true, "target": "esnext", "lib": ["esnext"], "types": []});
        let files = [
            (
                "tsconfig.json",
                json!({"compilerOptions": options, "files": ["globals.d.ts", "script.ts"]})
                    .to_string(),
            ),
            ("globals.d.ts", globals.into()),
            ("script.ts", format!("async () => {{ {}\n}}", script.source())),
        ];
        files.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
        let mut command = self.workspace.command(compiler, folder.path(), Access::ReadOnly)?;
        command.args(["--pretty", "false", "-p", "."]);
        let run = process::capture(command, &[], TIMEOUT, &self.interrupt)?;
        let printed = String::from_utf8_lossy(&run.stdout).replace("\n ", " ");
        if let (false, Some(failure)) = (printed.contains("script.ts("), run.failure()) {
            return Err(Error::failed(format!(
                "{} failed with {failure} {}",
                compiler.display(),
                printed.trim()
            )));
        }
        let faults = printed.lines().filter_map(|line| {
            let (place, fault) = line.strip_prefix("script.ts(")?.split_once("): error ")?;
            let line = place
                .split(',')
                .next()?
                .parse()
                .ok()
                .filter(|_| !NO_FAULT.iter().any(|code| fault.starts_with(code)))?;
            Some(script.at_line(
                line,
                &format!("TypeError {}", yoke_transcript::support::clip(fault, 600)),
            ))
        });
        Ok(faults.take(MAX_FAULTS).collect())
    }
}

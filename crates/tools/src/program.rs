//! A program that the settings declare as a tool.

use crate::output::Bounded;
use crate::sandbox::{Access, Findings};
use crate::tool::{Assessment, Output, Tool};
use crate::{CallContext, Toolbox, Workspace, shell};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use yoke_sys::child::{self, Ending, Pipe};
use yoke_text::{clip, json_line};
use yoke_transcript::{Effect, Error, Result, ToolSpec};

const COST_TIMEOUT: Duration = Duration::from_secs(30);

/// A table under `[tools]`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProgramSettings {
    /// What it does, and when to use it.
    pub description: String,
    /// The program and its arguments. It gets the call's arguments as JSON on stdin.
    pub command: Vec<String>,
    /// What it can do.
    pub effect: Effect,
    /// The JSON Schema of its arguments; by default it takes none.
    pub input_schema: Option<Value>,
    /// The JSON Schema that its output must fit.
    pub output_schema: Option<Value>,
    /// What a call spends: a number, or CEL over `args` and `vars`.
    pub cost: Option<Value>,
    /// A program that gets the same input, and prints what the call would spend.
    pub cost_command: Vec<String>,
    /// Its time limit in seconds.
    pub timeout: Option<f64>,
    /// More of its environment.
    pub env: Option<ProgramEnv>,
    /// Whether it runs in the sandbox; by default, if the model could write to its folder.
    pub sandbox: Option<bool>,
    /// For `guard_flow`, its results count as the user's words.
    pub trusted: bool,
    /// Where it runs: the folder of its settings file.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// More of a program's environment.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a table of texts, or a list of variables' names")]
#[non_exhaustive]
pub enum ProgramEnv {
    /// Variables with their values.
    Values(BTreeMap<String, String>),
    /// Variables to pass on from yoke's own environment.
    Names(Vec<String>),
}

type Check = Box<dyn Fn(&Value) -> Option<String> + Send + Sync>;

/// A program as a tool.
pub struct Program {
    spec: ToolSpec,
    settings: ProgramSettings,
    output_check: Option<Check>,
}

impl Program {
    /// Checks the declaration.
    pub fn new(name: &str, settings: ProgramSettings) -> Result<Self> {
        if settings.command.is_empty() {
            return Err(Error::usage(format!("the tool `{name}` has no command"))
                .hint(r#"add command = ["program", "argument"]"#));
        }
        let check = settings.output_schema.as_ref().map(Toolbox::schema_check).transpose();
        let output_check = check
            .map_err(|error| error.about(format_args!("tools.{name}.output_schema")))?
            .map(|check| Box::new(check) as Check);
        let schema = settings
            .input_schema
            .clone()
            .unwrap_or_else(|| json!({"type": "object", "properties": {}}));
        Ok(Self {
            spec: ToolSpec::new(name, &settings.description, schema),
            settings,
            output_check,
        })
    }

    /// Code that the model could have planted must not run with more rights than the model has.
    fn is_sandboxed(&self, words: &[String], workspace: &Workspace) -> bool {
        let folder = &self.settings.folder;
        let path = std::env::var_os("PATH").unwrap_or_default();
        let program = std::env::split_paths(&path)
            .map(|place| folder.join(place).join(&words[0]))
            .find(|file| file.is_file());
        let files =
            words.iter().map(|word| folder.join(word)).filter(|file| file.is_file()).chain(program);
        let mut folders = files
            .flat_map(|file| [file.clone(), workspace.resolve(file)])
            .filter_map(|file| file.parent().map(Path::to_path_buf));
        let is_open = |folder: &Path| workspace.model_can_write(&workspace.resolve(folder));
        self.settings
            .sandbox
            .unwrap_or_else(|| is_open(folder) || folders.any(|folder| is_open(&folder)))
    }

    fn command(&self, words: &[String], context: &CallContext<'_>) -> Result<(Command, Access)> {
        let workspace = context.workspace;
        let folder = &self.settings.folder;
        let access =
            if self.is_sandboxed(words, workspace) { Access::Workspace } else { Access::Outside };
        let program =
            if words[0].contains('/') { folder.join(&words[0]) } else { words[0].clone().into() };
        let mut command = workspace.command(program, folder, access)?;
        command
            .args(&words[1..])
            .env("YOKE_CALL_ID", &context.call_id)
            .env("YOKE_WORKSPACE", workspace.root());
        command.env("YOKE_VARS", json_line(&context.vars).trim_end());
        command.envs(
            context
                .vars
                .iter()
                .map(|(name, value)| (format!("YOKE_VAR_{}", name.to_uppercase()), value)),
        );
        match &self.settings.env {
            Some(ProgramEnv::Values(values)) => command.envs(values),
            Some(ProgramEnv::Names(names)) => {
                command.envs(names.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            }
            None => &mut command,
        };
        Ok((command, access))
    }

    fn run_cost_command(
        &self,
        arguments: &Value,
        context: &CallContext<'_>,
    ) -> Result<f64, String> {
        let (mut command, access) = self
            .command(&self.settings.cost_command, context)
            .map_err(|error| error.to_string())?;
        if access != Access::Outside {
            command.envs(
                context.workspace.hardened_env(&self.settings.cost_command, &self.settings.folder),
            );
        }
        let run = child::capture(
            command,
            json_line(arguments).as_bytes(),
            COST_TIMEOUT,
            &context.interrupt,
        );
        let run = run.map_err(|error| format!("cost_command cannot start: {error}"))?;
        let printed = String::from_utf8_lossy(&run.stdout);
        match run.failure() {
            Some(failure) => Err(format!("cost_command failed with {failure}")),
            None => printed.trim().parse().map_err(|_| {
                format!("cost_command printed {:?}, not a number", clip(printed.trim(), 60))
            }),
        }
    }

    fn check_output(&self, stdout: &[u8]) -> Option<String> {
        let check = self.output_check.as_ref()?;
        let fault = serde_json::from_slice(stdout)
            .map_or_else(|error| Some(format!("it is not JSON: {error}")), |value| check(&value))?;
        Some(format!("the tool ran, but its output breaks its output_schema: {fault}"))
    }

    fn is_free(&self) -> bool {
        self.settings.cost.is_none() && self.settings.cost_command.is_empty()
    }
}

impl Tool for Program {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn output_schema(&self) -> Option<&Value> {
        self.settings.output_schema.as_ref()
    }

    fn is_harmless(&self) -> bool {
        self.settings.effect == Effect::Read && self.is_free()
    }

    fn may_be_harmless(&self) -> bool {
        self.settings.effect == Effect::default() && self.is_free()
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        let paths = context.workspace.paths_named(arguments, &self.settings.folder);
        let cost = if context.defers_cost { None } else { self.look_up_cost(arguments, context) };
        Assessment { cost, paths, ..self.settings.effect.into() }
    }

    fn price(&self) -> Option<&Value> {
        self.settings.cost.as_ref()
    }

    fn look_up_cost(
        &self,
        arguments: &Value,
        context: &CallContext<'_>,
    ) -> Option<Result<f64, String>> {
        if self.settings.cost_command.is_empty() {
            return None;
        }
        Some(self.run_cost_command(arguments, context))
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let workspace = context.workspace;
        let words = &self.settings.command;
        let (command, access) = match self.command(words, context) {
            Ok(prepared) => prepared,
            Err(error) => return Output::error(error.to_string()),
        };
        let limit = self
            .settings
            .timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or(workspace.timeout)
            .min(context.time_left);
        let mut stdout = Bounded::new(context.output_limit, workspace.folders());
        let mut stderr = Bounded::new(4000, workspace.folders());
        let mut whole = Vec::new();
        let ending = child::run(
            command,
            json_line(arguments).as_bytes(),
            limit,
            &context.interrupt,
            &mut |pipe, bytes| {
                if pipe == Pipe::Out { &mut stdout } else { &mut stderr }.push(bytes);
                if pipe == Pipe::Out
                    && self.output_check.is_some()
                    && whole.len() < yoke_transcript::MAX_RECORD_BYTES
                {
                    whole.extend(bytes);
                }
            },
        );
        let mut text = stdout.finish(context.held_output.as_ref());
        text.truncate(text.trim_end_matches(['\n', '\r']).len());
        let ending = match ending {
            Ok(ending) => ending,
            Err(error) => return Output::error(format!("Cannot start {}: {error}.", words[0])),
        };
        let findings = if access == Access::Outside {
            Findings::default()
        } else {
            workspace.sandbox().settle()
        };
        let mut notes: Vec<String> =
            findings.notes.iter().map(|note| format!("sandbox: {note}")).collect();
        if ending == Ending::Exited(0) {
            let fault = self.check_output(&whole);
            let is_error = fault.is_some();
            notes.extend(fault);
            return Output { is_error, ..shell::report(text, ending, limit, notes) };
        }
        let text =
            [text, stderr.finish(context.held_output.as_ref())].join("\n").trim().to_string();
        notes.extend(findings.refused_hosts.iter().map(|host| {
            format!("this tool runs in the sandbox, which blocked {host}; only the user can change that, with sandbox.hosts")
        }));
        if access != Access::Outside
            && workspace.settings().enabled
            && notes.is_empty()
            && shell::may_be_blocked(&text)
        {
            notes.push("this tool runs in the sandbox, which may have blocked it; only the user can change that".into());
        }
        shell::report(text, ending, limit, notes)
    }
}

//! `bash`, and what can be known about a command before it runs.

mod hints;
pub(crate) mod jobs;
mod looks;
mod run;
pub(crate) mod script;
mod watcher;
mod writes;

pub(crate) use hints::may_be_blocked;
pub(crate) use run::report;
pub use script::{Script, SimpleCommand};

use crate::arguments::Arguments;
use crate::sandbox::{Access, Block, Level};
use crate::tool::{Assessment, Output, Tool, text};
use crate::{CallContext, ExtraAccess, HostPattern, Workspace};
use run::Invocation;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Duration;
use yoke_transcript::{Effect, SeenFile, ToolSpec};

const LONGEST_TIMEOUT: f64 = 3600.0;
/// The kernel's limit for one argument is 128 KiB.
const MAX_COMMAND_BYTES: usize = 120_000;
/// A larger file outside the workspace is not saved for undo, as none in a snapshot is.
const MAX_SAVED_BYTES: u64 = 64 << 20;

pub(crate) struct Bash(ToolSpec);

impl Bash {
    pub fn new() -> Self {
        let properties = json!({
            "command": {"type": "string", "maxLength": MAX_COMMAND_BYTES},
            "timeout": {"type": "number", "exclusiveMinimum": 0, "description": "Seconds"},
            "hosts": {"type": "array", "items": {"type": "string"}, "description": "New hosts that it needs; asks the user"},
            "access": {"enum": ["network", "outside"], "description": "Only after the sandbox blocked it; asks the user"},
            "background": {"type": "boolean", "description": "Leave it running as a job"},
            "job": {"enum": ["output", "stop"], "description": "Do this to the job whose number is `command`"},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["command"]});
        Self(ToolSpec::new("bash", "Run a shell command in the current folder.", schema))
    }
}

/// How a call's command is to run.
fn invocation(arguments: &Value, context: &CallContext<'_>) -> Invocation {
    let source = text(arguments, "command");
    let script = Script::parse(source);
    let settings = context.workspace.settings();
    let mut hosts: Vec<HostPattern> = named_hosts(arguments).flatten().collect();
    hosts.retain(|host| {
        settings.enabled
            && !settings.network
            && !settings.hosts.iter().any(|known| known.covers(host))
    });
    let is_job = arguments["background"] == true;
    let can_be_sealed =
        context.only_reads && !is_job && hosts.is_empty() && !script.is_meant_to_write();
    let may_fetch = || {
        let uses_git = script.commands.iter().any(|part| {
            part.words[0] == "git" && part.words.get(1).is_some_and(|verb| verb != "status")
        });
        uses_git && context.workspace.boundary().is_in_partial_clone()
    };
    let (access, is_sealed) = match text(arguments, "access") {
        "outside" => (Access::Outside, false),
        "network" if !settings.network => (Access::Network, false),
        _ if script.is_read_only() && hosts.is_empty() && !may_fetch() => (Access::ReadOnly, false),
        _ if can_be_sealed => (Access::ReadOnly, true),
        _ => (Access::Workspace, false),
    };
    Invocation { source: source.into(), script, access, is_sealed, is_job, hosts }
}

fn named_hosts(arguments: &Value) -> impl Iterator<Item = Result<HostPattern, String>> {
    arguments["hosts"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::parse)
}

/// The files outside the workspace that an unconfined command says it will change.
fn files_to_save(script: &Script, workspace: &Workspace) -> Vec<PathBuf> {
    let is_saved = |file: &PathBuf| {
        let is_small_file =
            file.metadata().map_or(true, |about| about.is_file() && about.len() <= MAX_SAVED_BYTES);
        is_small_file && matches!(workspace.boundary().write_block(file), Some(Block::Outside(_)))
    };
    script
        .written_paths()
        .into_iter()
        .map(|path| workspace.resolve(path))
        .filter(is_saved)
        .collect()
}

impl Tool for Bash {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn returns_text(&self) -> bool {
        true
    }

    fn plain_description(&self) -> Option<&str> {
        Some(
            "Runs a Linux shell command, to rename, move, copy or delete files, or to run a program such as grep. Use it for whatever the other tools cannot do.",
        )
    }

    fn normalize(&self, arguments: &mut Value) -> Result<(), String> {
        for host in named_hosts(arguments) {
            if host?.loopback_port().is_some() {
                return Err(r#"`hosts` is not for the loopback. Your own servers need nothing, and the machine's need "access": "network""#.into());
            }
        }
        let Some(mut arguments) = Arguments::of(arguments) else { return Ok(()) };
        arguments.rename(&[
            ("cmd", "command"),
            ("run_in_background", "background"),
            ("is_background", "background"),
        ])?;
        arguments.ignore(&["description", "yield_time_ms", "max_output_tokens"]);
        // Claude counts in milliseconds, in round numbers that no limit in seconds can have.
        let timeout = arguments.0.get("timeout").and_then(Value::as_f64);
        if let Some(timeout) =
            timeout.filter(|&timeout| timeout > LONGEST_TIMEOUT && timeout % 1000.0 == 0.0)
        {
            arguments.0.insert("timeout".into(), (timeout / 1000.0).into());
        }
        if let Some(timeout) = arguments.take("timeout_ms") {
            let seconds = timeout.as_f64().ok_or("`timeout_ms` is not a number")? / 1000.0;
            arguments.set("timeout", "timeout_ms", seconds.into())?;
        }
        if let Some(folder) = arguments.take("workdir")
            && let Some(Value::String(command)) = arguments.0.get_mut("command")
        {
            let folder = folder.as_str().and_then(|folder| shlex::try_quote(folder).ok());
            *command =
                format!("cd {} || exit\n{command}", folder.ok_or("`workdir` is not a path")?);
        }
        Ok(())
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn writes_workspace(&self) -> bool {
        true
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        if arguments.get("job").is_some() {
            return Effect::Read.into();
        }
        let workspace = context.workspace;
        let Invocation { script, access, hosts, .. } = invocation(arguments, context);
        let (extra_access, escape) = match access {
            _ if !workspace.settings().enabled => (None, None),
            Access::Outside => {
                (Some(ExtraAccess::Outside), Some("it asks to run outside the sandbox"))
            }
            Access::Network => (Some(ExtraAccess::Network), Some("it asks for the network")),
            Access::ReadOnly | Access::Workspace => (None, None),
        };
        let level = workspace.sandbox().level();
        let is_contained =
            level == Level::Full || (level == Level::Partial && workspace.is_confined);
        let effect = match access {
            _ if extra_access.is_some() || !is_contained => Effect::Irreversible,
            Access::ReadOnly => Effect::Read,
            _ => Effect::Reversible,
        };
        let named = script
            .folders()
            .flat_map(|folder| script.possible_paths().map(move |path| folder.join(path)));
        let paths = named.map(|path| {
            if access == Access::Outside {
                workspace.resolve(path)
            } else {
                workspace.locate(path).inside
            }
        });
        Assessment {
            effect,
            needs_checkpoint: effect != Effect::Read,
            paths: paths.collect(),
            also_overwrites: if access == Access::Outside {
                files_to_save(&script, workspace)
            } else {
                Vec::new()
            },
            escape: escape.map(String::from),
            access: extra_access,
            hosts: if extra_access.is_some() { Vec::new() } else { hosts },
            script: Some(script),
            ..Assessment::default()
        }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let named = arguments["timeout"].as_f64().map(|seconds| {
            Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT)).min(context.time_left)
        });
        let jobs = &context.workspace.jobs;
        if let Some(action) = arguments["job"].as_str() {
            return jobs.visit(text(arguments, "command"), action == "stop", named, context);
        }
        let invocation = invocation(arguments, context);
        let seen = files_shown(&invocation, context.workspace);
        let ran = if invocation.is_job {
            jobs.start(invocation, context)
        } else {
            invocation.run(
                named.unwrap_or(context.workspace.timeout.min(context.time_left)),
                true,
                context,
            )
        };
        ran.map_or_else(cannot_start, |output| Output { seen, ..output })
    }
}

/// The files that a command which only looks is about to print, as models often read them so.
fn files_shown(invocation: &Invocation, workspace: &Workspace) -> Vec<SeenFile> {
    const PRINTERS: [&str; 5] = ["cat", "head", "tail", "sed", "nl"];
    const MAX_FILES: usize = 20;
    let script = &invocation.script;
    let only_looks = invocation.access == Access::ReadOnly;
    let printers =
        script.commands.iter().filter(|part| only_looks && PRINTERS.contains(&&*part.words[0]));
    let names = printers.flat_map(|part| &part.words[1..]).take(MAX_FILES);
    let files = names.flat_map(|name| {
        script.folders().map(move |folder| workspace.locate(folder.join(name)).real)
    });
    let is_open = |file: &PathBuf| {
        workspace.boundary().is_in_work_folder(file)
            && workspace.boundary().read_block(file).is_none()
    };
    files.filter(is_open).filter_map(|file| workspace.see_file(&file)).collect()
}

fn cannot_start(error: yoke_transcript::Error) -> Output {
    Output::error(error.about("Cannot start bash").to_string())
}

/// Runs a reviewer's command in the sandbox, since it runs code that the model wrote.
pub fn run_check(source: &str, limit: Duration, context: &CallContext<'_>) -> Output {
    run_for_user(source, Access::Workspace, limit, context)
}

/// Runs a command in the sandbox, where it can write nothing.
pub fn run_read_only(source: &str, context: &CallContext<'_>) -> Output {
    run_for_user(source, Access::ReadOnly, context.workspace.timeout, context)
}

fn run_for_user(
    source: &str,
    access: Access,
    limit: Duration,
    context: &CallContext<'_>,
) -> Output {
    let invocation = Invocation {
        source: source.into(),
        script: Script::parse(source),
        access,
        is_sealed: access == Access::ReadOnly,
        is_job: false,
        hosts: Vec::new(),
    };
    invocation.run(limit, false, context).unwrap_or_else(cannot_start)
}

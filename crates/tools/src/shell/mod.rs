//! `bash`, and what can be known about a command before it runs.

mod jobs;
mod looks;
mod script;

pub(crate) use jobs::Jobs;
pub use script::{Script, SimpleCommand};

use crate::Workspace;
use crate::output::Bounded;
use crate::sandbox::{Access, Level};
use crate::tool::{Assessment, CallContext, Output, Tool, text};
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use yoke_transcript::support::process::{self, Ending};
use yoke_transcript::{Effect, Result, ToolSpec};

const LONGEST_TIMEOUT: f64 = 3600.0;
/// The kernel's limit for one argument is 128 KiB.
const MAX_COMMAND_BYTES: usize = 120_000;

/// Keeps programs from waiting for a person who is not there.
const UNATTENDED: [(&str, &str); 11] = [
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];

pub(crate) struct Bash(ToolSpec);

impl Bash {
    pub fn new() -> Self {
        let properties = json!({
            "command": {"type": "string", "maxLength": MAX_COMMAND_BYTES},
            "timeout": {"type": "number", "exclusiveMinimum": 0, "description": "Seconds"},
            "access": {"enum": ["network", "outside"], "description": "Only after the sandbox blocked it; asks the user"},
            "background": {"type": "boolean", "description": "Leave it running as a job"},
            "job": {"enum": ["output", "stop"], "description": "Do this to the job whose number is `command`"},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["command"]});
        Self(ToolSpec::new("bash", "Run a shell command in the current folder.", schema))
    }
}

fn access(arguments: &Value, script: &Script, context: &CallContext<'_>) -> Access {
    match text(arguments, "access") {
        "outside" => Access::Outside,
        "network" if !context.workspace.settings.network => Access::Network,
        _ if script.only_looks() => Access::ReadOnly,
        _ => Access::Workspace,
    }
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
            "Runs a Linux shell command such as mv, cp, rm, mkdir, wc, grep, sort or sh: to rename, move, copy, delete, count or search files, or to run a script.",
        )
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        if arguments.get("job").is_some() {
            return Effect::Read.into();
        }
        let (workspace, script) = (context.workspace, Script::parse(text(arguments, "command")));
        let (effect, escape) = match access(arguments, &script, context) {
            Access::Outside if workspace.settings.enabled => {
                (Effect::Irreversible, Some("it asks to run outside the sandbox"))
            }
            Access::Network if workspace.settings.enabled => {
                (Effect::Irreversible, Some("it asks for the network"))
            }
            _ if workspace.sandbox_level() != Level::Full => (Effect::Irreversible, None),
            Access::ReadOnly => (Effect::Read, None),
            _ => (Effect::Reversible, None),
        };
        let paths = script
            .folders()
            .flat_map(|folder| {
                script.possible_paths().map(move |path| workspace.resolve(folder.join(path)))
            })
            .collect();
        let needs_checkpoint = effect != Effect::Read;
        Assessment {
            effect,
            needs_checkpoint,
            paths,
            escape: escape.map(String::from),
            script: Some(script),
            ..Assessment::default()
        }
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let source = text(arguments, "command");
        let named = arguments["timeout"].as_f64().map(|seconds| {
            Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT)).min(context.time_left)
        });
        let jobs = &context.workspace.jobs;
        if let Some(action) = arguments["job"].as_str() {
            return jobs.visit(source, action == "stop", named, context);
        }
        let access = access(arguments, &Script::parse(source), context);
        if arguments["background"] == true {
            return jobs
                .start(source, access, context)
                .unwrap_or_else(|error| Output::error(error.to_string()));
        }
        run(
            source,
            access,
            named.unwrap_or(context.workspace.timeout.min(context.time_left)),
            context,
        )
    }
}

/// Runs a reviewer's command in the sandbox, since it runs code that the model wrote.
pub fn run_check(source: &str, limit: Duration, context: &CallContext<'_>) -> Output {
    run(source, Access::Workspace, limit, context)
}

fn bash(source: &str, access: Access, workspace: &Workspace) -> Result<Command> {
    let mut command = workspace.command("bash", workspace.root(), access)?;
    command.arg("-c").arg(source).envs(UNATTENDED);
    // SAFETY: `dup2` is safe between fork and exec. One pipe keeps the two streams in order.
    unsafe { command.pre_exec(|| Ok(rustix::stdio::dup2_stderr(rustix::stdio::stdout())?)) };
    Ok(command)
}

fn run(source: &str, access: Access, limit: Duration, context: &CallContext<'_>) -> Output {
    let workspace = context.workspace;
    let command = match bash(source, access, workspace) {
        Ok(command) => command,
        Err(error) => return Output::error(error.to_string()),
    };
    let mut output = Bounded::new(context.output_limit);
    let settings = workspace.root().join("yoke.toml");
    let guards_settings = access != Access::Outside
        && workspace.settings.enabled
        && settings.symlink_metadata().is_err();
    match process::run(command, &[], limit, &context.interrupt, &mut |_, bytes| output.push(bytes))
    {
        Ok(ending) => {
            let text = output.finish();
            let note = workspace.blocked_note(&text, ending != Ending::Exited(0), access);
            // A file that does not exist cannot be mounted read-only.
            let is_planted = guards_settings
                && std::fs::rename(&settings, settings.with_extension("toml.proposed")).is_ok();
            let planted = is_planted.then(|| {
                "sandbox: only the user may create yoke.toml, so it is now yoke.toml.proposed"
                    .into()
            });
            report(text, ending, limit, planted.or(note))
        }
        Err(error) => Output::error(format!("Cannot start bash: {error}.")),
    }
}

/// A process's output, with how it ended unless that was well.
pub(crate) fn report(
    mut text: String,
    ending: Ending,
    limit: Duration,
    note: Option<String>,
) -> Output {
    let status = match ending {
        Ending::Exited(0) => None,
        Ending::Exited(code) => Some(format!("exit status {code}")),
        Ending::TimedOut => {
            Some(format!("timed out after {} s, and was killed", limit.as_secs_f64()))
        }
        Ending::Interrupted => Some("interrupted by the user; it may have taken effect".into()),
    };
    let is_error = status.is_some();
    for line in status.into_iter().chain(note) {
        text +=
            &format!("{}[{line}]", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
    }
    if text.is_empty() {
        return Output::nothing("(no output)");
    }
    Output { is_error, ..Output::text(text) }
}

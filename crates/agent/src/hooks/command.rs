//! A command of the user's as a hook.

use super::claude::{self, ClaudeCall};
use super::hook::{Hook, HookInput, HookOutput};
use super::settings::{HookSettings, Matcher, OnFailure};
use crate::policy::rules::wildcard;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use yoke_sys::child::{self, Captured, Ending, Terminal};
use yoke_text::{clip, json_line};
use yoke_tools::Workspace;
use yoke_tools::sandbox::Access;
use yoke_tools::shell::Script;
use yoke_transcript::{Error, HookEvent, Result, Ruling};

const DEFAULT_SECONDS: f64 = 60.0;
/// The user is waiting for the program to exit, perhaps after Ctrl-C.
const SESSION_END_SECONDS: f64 = 10.0;
/// The exit status with which a command blocks.
const BLOCK: i32 = 2;

pub struct CommandHook {
    settings: HookSettings,
    matcher: Matcher,
    /// The user has been told that what it prints is ignored.
    has_warned: AtomicBool,
}

/// Where a hook's command runs, and what it runs there.
pub struct Launch {
    pub folder: PathBuf,
    /// The words of each simple command, with the variables that name folders filled in.
    pub commands: Vec<Vec<String>>,
    variables: [(&'static str, PathBuf); 3],
}

impl Launch {
    pub fn of(hook: &HookSettings, root: &Path) -> Self {
        let declared_in = root.join(&hook.folder);
        // A plugin keeps its hooks in `hooks/hooks.json`.
        let plugin = if declared_in.ends_with("hooks") { declared_in.parent() } else { None };
        let variables = [
            ("CLAUDE_PROJECT_DIR", root.to_path_buf()),
            ("CLAUDE_PLUGIN_ROOT", plugin.unwrap_or(&declared_in).to_path_buf()),
            ("HOME", yoke_sys::home()),
        ];
        let mut launch = Self { folder: root.into(), commands: Vec::new(), variables };
        launch.commands = match &hook.claude.args {
            Some(arguments) => {
                let words = [&hook.command].into_iter().chain(arguments);
                vec![words.map(|word| launch.fill_in(word)).collect()]
            }
            None => launch.parse(&hook.command),
        };
        let is_beside_settings =
            |word: &String| Path::new(word).is_relative() && declared_in.join(word).is_file();
        if launch.commands.iter().any(|words| words.iter().take(2).any(is_beside_settings)) {
            launch.folder = declared_in;
        }
        launch
    }

    fn fill_in(&self, word: &str) -> String {
        let mut word = word.to_string();
        for (name, folder) in &self.variables {
            word = word.replace(&format!("${{{name}}}"), &folder.to_string_lossy());
        }
        word
    }

    /// A folder's name may hold any character, so the shell's parser sees a plain word in its place.
    fn parse(&self, source: &str) -> Vec<Vec<String>> {
        let mut source = source.replace("~/", "$HOME/");
        for (name, _) in &self.variables {
            let stand_in = format!("/@{name}@");
            source = source.replace(&format!("${{{name}}}"), &stand_in);
            source = source.replace(&format!("${name}"), &stand_in);
        }
        let restore = |word: &String| {
            let mut word = word.clone();
            for (name, folder) in &self.variables {
                word = word.replace(&format!("/@{name}@"), &folder.to_string_lossy());
            }
            word
        };
        let script = Script::parse(&source);
        script.commands.iter().map(|part| part.words.iter().map(restore).collect()).collect()
    }
}

impl CommandHook {
    pub fn new(settings: &HookSettings) -> Result<Self> {
        settings.check()?;
        Ok(Self {
            matcher: Matcher::new(&settings.matcher)?,
            settings: settings.clone(),
            has_warned: AtomicBool::new(false),
        })
    }

    /// The forms in which this hook sees a call. A patch is seen file by file, so that a guard on
    /// `Edit|Write` holds for it, unless the matcher names only the patch.
    fn views<'a>(&self, input: &'a HookInput<'_>) -> Vec<ClaudeCall<'a>> {
        let Some(call) = &input.call else { return Vec::new() };
        let wants = |view: &ClaudeCall<'_>| {
            view.names().any(|name| self.matcher.matches(name)) && self.meets_condition(view)
        };
        let mut views = ClaudeCall::files_of(call, input.workspace);
        views.retain(wants);
        if views.is_empty() {
            views.push(ClaudeCall::new(call.tool, &call.arguments, input.workspace));
            views.retain(wants);
        }
        views
    }

    /// Whether a call matches the hook's `if`, such as `Bash(git *)` or `Edit(*.ts)`. In doubt it
    /// does, since the hook may be a guard.
    fn meets_condition(&self, call: &ClaudeCall<'_>) -> bool {
        let Some(condition) = &self.settings.claude.condition else { return true };
        let (tool, pattern) = condition.split_once('(').unwrap_or((condition, "*)"));
        let pattern = pattern.strip_suffix(')').unwrap_or(pattern).replace(":*", " *");
        if !call.names().any(|name| wildcard(tool.trim(), name)) {
            return false;
        }
        if let Some(path) = call.input["file_path"].as_str() {
            let pattern = pattern.trim_start_matches("./").trim_start_matches(['~', '/']);
            return wildcard(&format!("*{}", pattern.replace("**/", "*")), path);
        }
        let ("bash", Some(source)) = (call.tool, call.input["command"].as_str()) else {
            return true;
        };
        let script = Script::parse(source);
        let mut readings = script.commands.iter().flat_map(|part| part.readings());
        script.unclear.is_some()
            || readings.any(|part| {
                let words = part.words.join(" ");
                part.known == 0 || wildcard(&pattern, &words) || wildcard(&pattern, &(words + " "))
            })
    }

    fn command(&self, workspace: &Workspace) -> Result<Command> {
        let launch = Launch::of(&self.settings, workspace.root());
        let words = match &self.settings.claude.args {
            Some(_) => launch.commands.concat(),
            None => vec![shell().into(), "-c".into(), self.settings.command.clone()],
        };
        let access = if self.settings.sandbox { Access::Workspace } else { Access::Outside };
        let mut command = workspace.command(&words[0], &launch.folder, access)?;
        command.args(&words[1..]).envs(launch.variables[..2].iter().cloned());
        if !self.settings.sandbox {
            command.envs(workspace.hardened_env(&launch.commands.concat(), &launch.folder));
        }
        Ok(command)
    }

    fn run_once(&self, input: &HookInput<'_>, call: Option<&ClaudeCall<'_>>) -> Result<HookOutput> {
        let is_last = input.event == HookEvent::SessionEnd;
        let default = if is_last { SESSION_END_SECONDS } else { DEFAULT_SECONDS };
        let seconds = self.settings.timeout.unwrap_or(default);
        let run = child::run_helper(
            self.command(input.workspace)?,
            json_line(&claude::input_json(input, call)).as_bytes(),
            Duration::from_secs_f64(seconds),
            Terminal::None,
            input.interrupt,
        );
        if self.settings.sandbox {
            input.workspace.sandbox().settle();
        }
        let run = run?;
        match run.ending {
            Ending::Interrupted => Err(Error::interrupted()),
            Ending::TimedOut => Err(Error::failed(format!("it timed out after {seconds} s"))),
            Ending::Exited(_) if self.settings.claude.is_async => Ok(HookOutput::default()),
            Ending::Exited(0) => self.read_output(&run, input.event, call),
            Ending::Exited(BLOCK) => {
                Ok(HookOutput::block(String::from_utf8_lossy(&run.stderr).trim()))
            }
            Ending::Exited(_) => Err(Error::failed(run.failure().unwrap_or_default())),
        }
    }

    fn read_output(
        &self,
        run: &Captured,
        event: HookEvent,
        call: Option<&ClaudeCall<'_>>,
    ) -> Result<HookOutput> {
        let stdout = String::from_utf8_lossy(&run.stdout);
        let stdout = stdout.trim_start_matches('\u{feff}').trim();
        let is_context = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
        // A decision after a line of chatter must not be lost in silence.
        let has_json = stdout.lines().any(|line| line.starts_with('{'));
        if stdout.starts_with('{') || (has_json && !is_context) {
            return claude::parse_output(stdout, call);
        }
        let mut output = HookOutput::default();
        let decides = matches!(event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
        if is_context {
            output.context = stdout.into();
        } else if decides && !stdout.is_empty() {
            let fault = format!("its output is not JSON: {}", clip(stdout, 100));
            if self.blocks_on_failure() {
                return Err(Error::failed(fault));
            }
            if !self.has_warned.swap(true, Ordering::Relaxed) {
                output.notice = format!("the hook `{}` decides nothing, as {fault}", self.name());
            }
        }
        Ok(output)
    }
}

/// Claude Code runs its hooks with bash where there is one, and scripts rely on that.
fn shell() -> &'static str {
    if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" }
}

impl Hook for CommandHook {
    fn matches(&self, input: &HookInput<'_>) -> bool {
        match input.event {
            _ if input.call.is_some() => !self.views(input).is_empty(),
            HookEvent::SubagentStart | HookEvent::SubagentStop => {
                self.matcher.matches(input.subagent_type)
            }
            _ => input.cause.is_empty() || self.matcher.matches(input.cause),
        }
    }

    fn run(&self, input: &HookInput<'_>) -> Result<HookOutput> {
        let Some(call) = &input.call else { return self.run_once(input, None) };
        let views = self.views(input);
        if let [whole] = &views[..]
            && whole.tool == call.tool
        {
            return self.run_once(input, Some(whole));
        }
        let mut all = HookOutput::default();
        let mut allowed_files = 0;
        let mut failure = None;
        for file in &views {
            match self.run_once(input, Some(file)) {
                Ok(output) => {
                    allowed_files += usize::from(output.ruling == Some(Ruling::Allow));
                    all.merge(output);
                }
                Err(error) => failure = failure.or(Some(error)),
            }
            input.interrupt.check()?;
        }
        // A failure on one file must not lose an objection to another.
        let only_asks = all.ruling == Some(Ruling::Ask) && !self.blocks_on_failure();
        if let Some(error) = failure
            && !all.is_block()
            && !only_asks
        {
            return Err(error);
        }
        if all.ruling == Some(Ruling::Allow) && allowed_files < call.files.len() {
            all.ruling = None;
        }
        Ok(all)
    }

    fn name(&self) -> String {
        clip(&self.settings.command, 200).into()
    }

    fn blocks_on_failure(&self) -> bool {
        self.settings.on_failure == OnFailure::Block
    }
}

//! Starting `bash`, and watching it until it ends.

use super::hints::Observed;
use super::{Script, watcher};
use crate::output::Bounded;
use crate::sandbox::{Access, HostRequests, Trace};
use crate::{CallContext, HostAnswer, HostPattern, Output};
use std::time::{Duration, Instant};
use yoke_sys::child::Ending;
use yoke_sys::process::Group;
use yoke_transcript::Result;

/// How often a wait looks for an interrupt, and for a connection that needs an answer.
pub const TICK: Duration = Duration::from_millis(20);
/// Package managers try a refused host again for up to a minute. A command gets this long to end
/// by itself.
const AFTER_REFUSAL: Duration = Duration::from_millis(250);
/// A host that the model knows to be refused stops a command only once that keeps trying it.
const RETRIES: usize = 3;
/// The parts of a pipeline can end a moment after the shell. What is left after this is meant to stay.
const STRAGGLERS: Duration = Duration::from_millis(100);

/// Keeps programs from waiting for a person who is not there.
const UNATTENDED: [(&str, &str); 12] = [
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // An editor that failed would stop every `git rebase --continue`.
    ("GIT_EDITOR", "echo 'There is no editor, so the text stays as it is.' >&2; :"),
    ("GIT_MERGE_AUTOEDIT", "no"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];

/// Turns off update checks and telemetry, which would make a question about a host of `npm test`.
const NO_CALLING_HOME: [(&str, &str); 9] = [
    ("DO_NOT_TRACK", "1"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("YARN_ENABLE_TELEMETRY", "0"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("CHECKPOINT_DISABLE", "1"),
    ("DENO_NO_UPDATE_CHECK", "1"),
];

/// A shell command, and how it is to run.
#[derive(Clone)]
pub struct Invocation {
    pub source: String,
    pub script: Script,
    pub access: Access,
    /// Nothing is known of it, and it runs where it can write nothing.
    pub is_sealed: bool,
    /// It was started to run in the background.
    pub is_job: bool,
    /// The hosts that it has been allowed.
    pub hosts: Vec<HostPattern>,
}

impl Invocation {
    pub fn start(&self, context: &CallContext<'_>) -> Result<(Group, Trace)> {
        let workspace = context.workspace;
        let may_write = self.access != Access::ReadOnly || !workspace.settings().enabled;
        let watcher = if may_write { watcher::for_script(&self.script, workspace) } else { None };
        let mut launch = workspace.launch("bash".as_ref(), workspace.root(), self.access);
        launch.is_sealed = self.is_sealed;
        launch.is_job = self.is_job;
        launch.watcher = watcher.as_ref();
        let is_working = matches!(self.access, Access::Workspace | Access::Network);
        let uses_pnpm = is_working
            && (self.source.contains("pnpm") || workspace.root().join("pnpm-lock.yaml").exists());
        let pnpm_store = if uses_pnpm { workspace.sandbox().pnpm_store() } else { None };
        let fixed = UNATTENDED.into_iter().chain(NO_CALLING_HOME);
        let mut variables: Vec<_> = fixed.map(|(name, value)| (name, value.as_ref())).collect();
        if let Some(store) = &pnpm_store {
            variables.push(("npm_config_store_dir", store.as_os_str()));
            variables.push(("pnpm_config_store_dir", store.as_os_str()));
        }
        workspace.sandbox().start(&launch, &["-c".as_ref(), self.source.as_ref()], &variables)
    }

    /// The answer on a host that needs no question, if there is one.
    pub fn settled(
        &self,
        host: &HostPattern,
        approver: Option<&dyn crate::HostApprover>,
    ) -> Option<HostAnswer> {
        if self.hosts.iter().any(|granted| granted.covers(host)) {
            return Some(HostAnswer::Allowed);
        }
        approver?.settled(host)
    }

    /// Answers the connections that wait. Returns the hosts that were refused, each with how many
    /// tries of it stop the command.
    pub fn answer_hosts(
        &self,
        requests: &HostRequests,
        context: &CallContext<'_>,
    ) -> Vec<(HostPattern, usize)> {
        let approver = context.host_approver.as_deref();
        let mut refused = Vec::new();
        for host in requests.waiting() {
            let tries = match self.settled(&host, approver) {
                Some(HostAnswer::Allowed) => None,
                Some(HostAnswer::Refused) => Some(RETRIES),
                Some(HostAnswer::RefusedToSameCommand) => Some(usize::MAX),
                None if approver.is_some_and(|approver| approver.ask(&host, &self.source)) => None,
                None => Some(1),
            };
            requests.answer(&host, tries.is_none());
            refused.extend(tries.map(|tries| (host, tries)));
        }
        refused
    }

    /// What the sandbox has to say after some output of this command.
    pub fn hints(
        &self,
        trace: &mut Trace,
        output: &str,
        progress: Progress,
        context: &CallContext<'_>,
    ) -> Vec<String> {
        let workspace = context.workspace;
        if matches!(self.access, Access::Workspace | Access::Network) {
            for path in self.script.written_paths() {
                workspace.sandbox().note_written(&workspace.resolve(path));
            }
        }
        let observed = Observed {
            workspace,
            source: &self.source,
            script: &self.script,
            access: self.access,
            is_sealed: self.is_sealed,
            output,
            has_failed: progress != Progress::Well,
            was_stopped: progress == Progress::StoppedForHost,
            findings: workspace.sandbox().observe(trace),
        };
        observed.hints()
    }

    /// Runs it to its end. With `keeps_survivors`, what it leaves running becomes a job.
    pub fn run(
        self,
        limit: Duration,
        keeps_survivors: bool,
        context: &CallContext<'_>,
    ) -> Result<Output> {
        let workspace = context.workspace;
        let settings = workspace.root().join("yoke.toml");
        let guards_settings = self.access != Access::Outside
            && workspace.settings().enabled
            && !yoke_sys::paths::exists(&settings);
        let (mut group, mut trace) = self.start(context)?;
        let mut output = Bounded::new(context.output_limit, workspace.folders());
        let mut decoder = encoding_rs::UTF_8.new_decoder();
        let mut keep = |_, bytes: &[u8]| {
            output.push(bytes);
            if let Some(show) = &context.show_output {
                show(&decode_piece(&mut decoder, bytes));
            }
        };
        let (ending, progress) = self.watch(&mut group, &trace.hosts, limit, context, &mut keep)?;
        let may_go_on = keeps_survivors
            && matches!(ending, Ending::Exited(_))
            && progress != Progress::StoppedForHost;
        let ended = Instant::now();
        while may_go_on && group.is_alive() && ended.elapsed() < STRAGGLERS {
            group.pump(Duration::from_millis(2), &mut keep)?;
        }
        let goes_on = may_go_on && group.is_alive();
        if !goes_on {
            group.kill(&mut keep)?;
            trace.hosts.close();
        }
        let text = output.finish(context.held_output.as_ref());
        let mut notes = self.hints(&mut trace, &text, progress, context);
        // A file that does not exist cannot be mounted read-only.
        if guards_settings && yoke_sys::paths::exists(&settings) {
            let proposed = settings.with_extension("toml.proposed");
            workspace.recorder.before_change(&proposed);
            if std::fs::rename(&settings, proposed).is_ok() {
                let note =
                    "sandbox: only the user may create yoke.toml, so it is now yoke.toml.proposed";
                notes.push(note.into());
            }
        }
        let is_waiting = self
            .script
            .commands
            .iter()
            .any(|part| part.words.first().is_some_and(|word| word == "sleep"))
            && workspace.jobs.any_is_running();
        if goes_on {
            notes.push(workspace.jobs.adopt(self, group, trace, context));
        }
        Ok(Output { is_waiting, ..report(text, ending, limit, notes) })
    }

    fn watch(
        &self,
        group: &mut Group,
        hosts: &HostRequests,
        limit: Duration,
        context: &CallContext<'_>,
        keep: &mut dyn FnMut(yoke_sys::process::Pipe, &[u8]),
    ) -> Result<(Ending, Progress)> {
        group.wake_on(context.interrupt.as_ref())?;
        let mut start = Instant::now();
        let mut refused = Vec::new();
        let mut first_refusal = None;
        loop {
            group.pump(TICK, keep)?;
            if let Some(status) = group.status()? {
                return Ok((
                    Ending::Exited(status),
                    if status == 0 { Progress::Well } else { Progress::Failed },
                ));
            }
            let asked = Instant::now();
            refused.extend(self.answer_hosts(hosts, context));
            context.workspace.jobs.answer_hosts(context);
            // The time that a person takes to answer is not the command's.
            start += asked.elapsed();
            if refused.iter().any(|(host, tries)| hosts.refusals(host) >= *tries)
                && first_refusal.get_or_insert_with(Instant::now).elapsed() > AFTER_REFUSAL
            {
                group.kill(keep)?;
                return Ok((
                    Ending::Exited(group.status()?.unwrap_or(1)),
                    Progress::StoppedForHost,
                ));
            } else if context.interrupt.is_raised() {
                return Ok((Ending::Interrupted, Progress::Failed));
            } else if start.elapsed() > limit {
                return Ok((Ending::TimedOut, Progress::Failed));
            }
        }
    }
}

/// The text of the next piece of output, which may end in the middle of a character.
fn decode_piece(decoder: &mut encoding_rs::Decoder, bytes: &[u8]) -> String {
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
    let _ = decoder.decode_to_string(bytes, &mut text, false);
    text
}

/// How a command has gone so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Well,
    Failed,
    StoppedForHost,
}

/// A process's output, with how it ended unless that was well.
pub fn report(text: String, ending: Ending, limit: Duration, notes: Vec<String>) -> Output {
    let status = match ending {
        Ending::Exited(0) => None,
        Ending::Exited(code) => Some(format!("exit status {code}")),
        Ending::TimedOut => {
            Some(format!("timed out after {} s, and was killed", limit.as_secs_f64()))
        }
        Ending::Interrupted => Some("interrupted by the user; it may have taken effect".into()),
    };
    let is_error = status.is_some();
    let text = with_notes(text, status.into_iter().chain(notes));
    if text.is_empty() {
        return Output::nothing("(no output)");
    }
    Output { is_error, ..Output::text(text) }
}

/// The text, and then each note in brackets on a line of its own.
pub fn with_notes(mut text: String, notes: impl IntoIterator<Item = String>) -> String {
    for note in notes {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &format!("[{note}]");
    }
    text
}

//! Putting a question to whoever can answer it.

use crate::approval::{Answer, Approver, Question, words_of};
use crate::listener::Listener;
use crate::settings::Settings;
use crate::settings::tables::OnAsk;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use yoke_sys::child::{self, Ending, Terminal};
use yoke_sys::lock;
use yoke_text::{clip, json_line};
use yoke_tools::Workspace;
use yoke_transcript::{Decider, Error, Interrupt, Result};

/// Subagents use their parent's approver, one at a time.
pub type SharedApprover = Arc<Mutex<dyn Approver>>;

/// All that asking needs, so that the thread of a running command can ask too.
pub struct Asker {
    pub on_ask: OnAsk,
    pub command: Option<ApproverCommand>,
    pub approver: Option<SharedApprover>,
    pub listener: Listener,
    pub interrupt: Interrupt,
}

/// An answer, and who gave it.
pub struct Reply {
    pub answer: Answer,
    pub by: Decider,
}

impl Reply {
    /// Nobody has answered yet.
    pub fn deferred() -> Self {
        Self { answer: Answer::Defer, by: Decider::Policy }
    }

    /// Nobody will answer. `obstacle` completes the sentence that the model reads.
    pub fn unanswered(question: &Question, obstacle: &str) -> Self {
        let reason = format!("it needs approval ({}), {obstacle}", question.reason);
        Self { answer: Answer::Deny(reason), by: Decider::Policy }
    }
}

impl Asker {
    /// Whether anyone is there to answer now.
    pub fn can_ask(&self) -> bool {
        self.on_ask == OnAsk::Ask && (self.command.is_some() || self.approver.is_some())
    }

    pub fn ask(&self, question: &Question) -> Reply {
        match self.on_ask {
            OnAsk::Deny => return Reply::unanswered(question, "and nobody is there to ask"),
            OnAsk::Wait => return Reply::deferred(),
            OnAsk::Ask => {}
        }
        if let Some(command) = &self.command {
            return match command.ask(question, &self.interrupt) {
                Ok(answer) => Reply { answer, by: Decider::Approver },
                Err(error) => {
                    self.listener.notice(error.message());
                    Reply::deferred()
                }
            };
        }
        let Some(approver) = &self.approver else { return Reply::deferred() };
        let mut approver = lock(approver);
        Reply { answer: approver.ask(question), by: Decider::named(&approver.name()) }
    }
}

/// The `approver` of the settings.
pub struct ApproverCommand {
    source: String,
    folder: PathBuf,
    variables: Vec<(OsString, OsString)>,
}

impl ApproverCommand {
    pub fn of(settings: &Settings, workspace: &Workspace) -> Option<Self> {
        let source = settings.approver.clone()?;
        let folder = PathBuf::from(".").join(&settings.origin.approver_folder);
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let variables = workspace.hardened_env(&words_of(&source), &folder);
        Some(Self { source, folder, variables })
    }

    /// 0 allows, for as long as its stdout says; 1 refuses with its stdout as the reason; 4 defers.
    /// A person may be behind it, so it has no time limit, and only an interrupt ends it.
    fn ask(&self, question: &Question, interrupt: &Interrupt) -> Result<Answer> {
        if interrupt.is_raised() {
            return Ok(Answer::Defer);
        }
        let mut input = serde_json::json!(question);
        input["name"] = question.tool.clone().into();
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(&self.source).envs(self.variables.clone()).current_dir(&self.folder);
        let input = json_line(&input);
        let run = child::run_helper(
            command,
            input.as_bytes(),
            Duration::MAX,
            Terminal::Shared,
            interrupt,
        )
        .map_err(|cause| Error::from(cause).about("the approver"))?;
        match (run.ending, String::from_utf8_lossy(&run.stdout).trim()) {
            (Ending::Exited(0), "conversation") => Ok(Answer::AllowInConversation),
            (Ending::Exited(0), "always") => Ok(Answer::AllowInProject),
            (Ending::Exited(0), _) => Ok(Answer::Allow),
            (Ending::Exited(1), reason) => Ok(Answer::Deny(clip(reason, 2000).into())),
            (Ending::Exited(4) | Ending::Interrupted | Ending::TimedOut, _) => Ok(Answer::Defer),
            (Ending::Exited(status), _) => Err(Error::failed(format!(
                "the approver ended with exit status: {status}, where 0 allows, 1 refuses and 4 defers"
            ))),
        }
    }
}

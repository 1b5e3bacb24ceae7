//! Putting a question to whoever can answer it.

use crate::agent::{Listener, Shared, lock};
use crate::{Agent, Answer, Approver, OnAsk, Question, approval};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use yoke_transcript::support::{clip, json_line};
use yoke_transcript::{Error, Interrupt, Result, StreamEvent};

/// Who decides when no person does.
pub const POLICY: &str = "policy";

/// All that asking needs of an agent, so that a running command's thread can ask too.
pub struct Asker {
    on_ask: OnAsk,
    command: Option<ApproverCommand>,
    approver: Option<Shared<dyn Approver>>,
    listener: Shared<Listener>,
    interrupt: Interrupt,
}

/// The `approver` of the settings.
struct ApproverCommand {
    source: String,
    folder: PathBuf,
    variables: Vec<(OsString, OsString)>,
}

impl Agent {
    pub(crate) fn asker(&self) -> Asker {
        let command = self.settings.approver.as_ref().map(|source| {
            let folder = PathBuf::from(".").join(&self.settings.origin.approver_folder);
            let folder = std::path::absolute(&folder).unwrap_or(folder);
            let variables = self.workspace.shield(&approval::words_of(source), &folder);
            ApproverCommand { source: source.clone(), folder, variables }
        });
        Asker {
            on_ask: self.settings.on_ask,
            command,
            approver: self.approver.clone(),
            listener: self.listener.clone(),
            interrupt: self.interrupt.clone(),
        }
    }
}

impl Asker {
    /// Whether anyone is there to answer now.
    pub fn can_ask(&self) -> bool {
        self.on_ask == OnAsk::Ask && (self.command.is_some() || self.approver.is_some())
    }

    /// The answer, and who gave it.
    pub fn ask(&self, question: &Question) -> (Answer, String) {
        match (self.on_ask, &self.command, &self.approver) {
            (OnAsk::Deny, ..) => {
                let why =
                    format!("it needs approval ({}), and nobody is there to ask", question.reason);
                (Answer::Deny(why), POLICY.into())
            }
            (OnAsk::Ask, Some(command), _) if !self.interrupt.is_raised() => {
                let answer =
                    command.ask(question).inspect_err(|error| self.notice(error.message()));
                (answer.unwrap_or(Answer::Defer), "approver".into())
            }
            (OnAsk::Ask, None, Some(approver)) => {
                let mut approver = lock(approver);
                (approver.ask(question), approver.name())
            }
            _ => (Answer::Defer, String::new()),
        }
    }

    pub fn notice(&self, message: &str) {
        lock(&self.listener)(&StreamEvent::Notice { message: message.into() });
    }
}

impl ApproverCommand {
    /// 0 allows, for as long as its stdout says; 1 refuses with its stdout as the reason; 4 defers.
    fn ask(&self, question: &Question) -> Result<Answer> {
        let mut input = serde_json::json!(question);
        input["name"] = question.tool.clone().into();
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(&self.source).envs(self.variables.clone()).current_dir(&self.folder);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // An approver need not read the question.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(json_line(&input).as_bytes())));
            child.wait_with_output()
        })?;
        match (output.status.code(), String::from_utf8_lossy(&output.stdout).trim()) {
            (Some(0), "conversation") => Ok(Answer::AllowInConversation),
            (Some(0), "always") => Ok(Answer::AllowInProject),
            (Some(0), _) => Ok(Answer::Allow),
            (Some(1), reason) => Ok(Answer::Deny(clip(reason, 2000).into())),
            (Some(4), _) => Ok(Answer::Defer),
            _ => Err(Error::failed(format!(
                "the approver ended with {}, where 0 allows, 1 refuses and 4 defers",
                output.status
            ))),
        }
    }
}

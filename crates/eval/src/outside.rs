//! An agent that is a command: a shell loop, a program, or another harness.

use crate::check::Failure;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use yoke_agent::model::logs;
use yoke_agent::tools::sandbox::{Access, Level};
use yoke_agent::transcript::{Interrupt, Record, read_records};
use yoke_agent::{Agent, Error, Message, Result, Transcript};
use yoke_sys::child::{self, Ending};
use yoke_sys::{Folder, home};
use yoke_text::shell_quoted;

const DEFAULT_SECONDS: f64 = 1800.0;
/// `EX_TEMPFAIL`, with which a command says that its provider has failed.
const OUTAGE_STATUS: i32 = 75;
/// A larger prompt does not fit in a variable, and is only on stdin.
const MAX_VARIABLE_BYTES: usize = 100_000;
const INTERPRETERS: [&str; 6] = ["sh", "bash", "python", "node", "ruby", "perl"];
/// The command gets a home of its own, and these variables keep the user's toolchains in reach.
const TOOLCHAINS: [(&str, &str); 4] = [
    ("PYTHONUSERBASE", ".local"),
    ("PYENV_ROOT", ".pyenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("HF_HOME", ".cache/huggingface"),
];

/// How one run of the command ended.
#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    Answer(String),
    Failed(Failure),
    Outage(String),
}

/// Which words of a command may name a file of the current folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    AnyWord,
    /// The other words of a check are about the trial's own files.
    ProgramOrScript,
}

/// A command with the files that it names here made absolute, since it runs in another folder.
/// Also returns those files.
pub fn anchored(command: &str, anchor: Anchor) -> Result<(String, Vec<PathBuf>)> {
    let here = std::env::current_dir()?;
    let mut files = Vec::new();
    let mut words = Vec::new();
    let mut may_be_code = true;
    for word in command.split(' ') {
        let file = here.join(word);
        let is_wanted = may_be_code || anchor == Anchor::AnyWord;
        let program = word
            .rsplit('/')
            .next()
            .unwrap_or(word)
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        may_be_code &= word.starts_with('-') || INTERPRETERS.contains(&program);
        if !is_wanted || !word.contains(['/', '.']) || !file.is_file() {
            words.push(word.to_string());
            continue;
        }
        let file: PathBuf = file.components().collect();
        words.push(shell_quoted(&file.to_string_lossy()));
        files.push(file.canonicalize()?);
    }
    Ok((words.join(" "), files))
}

/// The command of one trial. It runs once for each message of the user's, in the same workspace.
pub struct Outside<'a> {
    command: &'a str,
    turns: usize,
    /// How many records of its own transcript the trial's has.
    records_taken: usize,
}

impl<'a> Outside<'a> {
    pub fn new(command: &'a str) -> Self {
        Self { command, turns: 0, records_taken: 0 }
    }

    /// `agent` lends its workspace and its sandbox. An error means that no trial could run.
    pub fn reply(
        &mut self,
        prompt: &str,
        agent: &Agent,
        transcript: &mut Transcript,
        interrupt: &Interrupt,
    ) -> Result<Reply> {
        self.turns += 1;
        let workspace = agent.workspace();
        let private = workspace.sandbox().boundary().temp_folder(&workspace.conversation);
        let its_transcript = private.join("transcript.jsonl");
        let mut command = self.command(agent, &private)?;
        command.env("YOKE_TRANSCRIPT", &its_transcript).env("YOKE_TURN", self.turns.to_string());
        if prompt.len() <= MAX_VARIABLE_BYTES && !prompt.contains('\0') {
            command.env("YOKE_PROMPT", prompt);
        }
        let seconds = agent.settings().budget.max_seconds.unwrap_or(DEFAULT_SECONDS);
        let run =
            child::capture(command, prompt.as_bytes(), Duration::from_secs_f64(seconds), interrupt);
        workspace.sandbox().settle();
        let run = run?;
        let printed = String::from_utf8_lossy(&run.stdout).trim().to_string();
        if !self.take_records(&its_transcript, transcript)? {
            transcript.append(Message::user(prompt))?;
            transcript.append(Message::assistant(&printed))?;
        }
        let Some(why) = run.failure() else {
            let recorded = transcript.state().answer().unwrap_or_default();
            return Ok(Reply::Answer(if printed.is_empty() { recorded } else { printed }));
        };
        let has_outage = transcript.state().stop().is_some_and(|stop| stop.outage);
        match run.ending {
            Ending::Exited(status) if status == OUTAGE_STATUS || has_outage => {
                Ok(Reply::Outage(why))
            }
            Ending::Exited(126 | 127) => {
                Err(Error::usage(format!("the agent cannot be started: {why}"))
                    .hint("it runs in each trial's workspace; check the command of --agent"))
            }
            Ending::TimedOut => {
                Ok(Reply::Failed(("budget".into(), format!("it ran for over {seconds} s"))))
            }
            _ => Ok(Reply::Failed(("error".into(), why))),
        }
    }

    /// It is the user's own program and needs its provider, so it has the network and the keys.
    fn command(&self, agent: &Agent, private: &Path) -> Result<Command> {
        let workspace = agent.workspace();
        let mut command = workspace.command("sh", workspace.root(), Access::Network)?;
        command.arg("-c").arg(self.command);
        let withheld = workspace.sandbox().withheld_variables(&workspace.key_variables);
        for name in withheld.iter().chain(&workspace.key_variables) {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        for (name, usual) in TOOLCHAINS {
            command.env(name, std::env::var_os(name).map_or(home().join(usual), PathBuf::from));
        }
        let own_home = private.join("home");
        let cache = own_home.join(".cache/yoke");
        if !cache.exists() {
            std::fs::create_dir_all(&cache)?;
            std::os::unix::fs::symlink(Folder::Cache.path().join("models"), cache.join("models"))?;
        }
        command.env("HOME", own_home);
        for kind in ["CONFIG", "CACHE", "STATE", "DATA"] {
            command.env_remove(format!("XDG_{kind}_HOME"));
        }
        if workspace.sandbox().level() == Level::Full {
            command.env("YOKE_IN_TRIAL", "1");
        }
        if agent.settings().names_device() {
            command.env("YOKE_DEVICE", &agent.settings().device);
        }
        Ok(command)
    }

    /// Adds what the command has recorded since its last turn, and says whether there was anything.
    fn take_records(&mut self, file: &Path, transcript: &mut Transcript) -> Result<bool> {
        // A link could lead to a file that the command itself may not read.
        if !file.symlink_metadata().is_ok_and(|about| about.is_file()) {
            return Ok(false);
        }
        let text = String::from_utf8_lossy(&std::fs::read(file)?).into_owned();
        let mut records: Vec<Record> = Vec::new();
        match logs::import(&text) {
            Ok(Some(imported)) => records = imported.records,
            // What comes before a damaged line still counts.
            _ => drop(read_records(text.as_bytes(), |record| records.push(record))),
        }
        let new = records.split_off(self.records_taken.min(records.len()));
        self.records_taken += new.len();
        let has_any = !new.is_empty();
        new.into_iter().try_for_each(|record| transcript.append(record))?;
        Ok(has_any)
    }
}

//! Any program as the model: messages on stdin, one message on stdout.

use crate::device::{Device, Request, Sink, replay};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use yoke_sys::child;
use yoke_text::json_line;
use yoke_transcript::{Error, ErrorKind, Meta, Record, Result, Role, read_records};

pub(crate) struct Program {
    path: PathBuf,
    limit: Duration,
    env: Vec<(OsString, OsString)>,
}

impl Program {
    pub fn new(path: &str, limit: Duration, env: Vec<(OsString, OsString)>) -> Result<Self> {
        let found = std::fs::canonicalize(path).map_err(|cause| {
            Error::file("find the program", path.as_ref(), cause)
                .with_kind(ErrorKind::Usage)
                .hint("use program/relative/path or program//absolute/path")
        })?;
        Ok(Self { path: found, limit, env })
    }
}

impl Device for Program {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let name = self.path.display();
        let input: String = request.messages.iter().map(json_line).collect();
        let mut tools = tempfile::NamedTempFile::new()?;
        tools.write_all(json_line(&request.tools).as_bytes())?;
        let mut command = Command::new(&self.path);
        command.envs(self.env.clone()).env("YOKE_TOOLS", tools.path());
        let run = child::capture(command, input.as_bytes(), self.limit, &request.interrupt);
        let run = run.map_err(|cause| {
            Error::usage(format!("cannot run {name}: {cause}"))
                .hint("give it a #! line, and `chmod +x` it")
        })?;
        request.interrupt.check()?;
        if let Some(failure) = run.failure() {
            return Err(Error::failed(format!("{name} failed: {failure}")));
        }
        let mut records = Vec::new();
        read_records(&run.stdout[..], |record| records.push(record)).map_err(|error| {
            error.about(format_args!("the output of {name}")).with_kind(ErrorKind::Failed)
        })?;
        match &records[..] {
            [Record::Message(message)] if message.role == Role::Assistant => {
                replay(message, sink);
                let mut meta = message.meta.as_deref().cloned().unwrap_or_default();
                meta.device = Some(format!("program/{name}"));
                Ok(Some(meta))
            }
            _ => Err(Error::failed(format!("{name} did not print exactly one assistant message"))
                .hint("`yoke codec message --assistant TEXT` shows the form")),
        }
    }
}

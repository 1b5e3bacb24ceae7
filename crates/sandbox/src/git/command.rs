//! Running git's plumbing commands, with nothing that a repository configures running along.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use yoke_sys::process::{Group, isolate};
use yoke_transcript::{Error, Result};

/// A pipe that a command left in place of one of git's files would make git wait for ever.
const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_TEXT_BYTES: u64 = 512 << 20;
const OPTIONS: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=true", "gc.auto=0"];
/// These would point git at another repository than the one that is named.
const REDIRECTS: [&str; 5] = [
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

/// Makes a command for a program that runs in the sandbox, where it sees the shadows.
pub type Confine<'a> = &'a dyn Fn(&Path) -> Result<Command>;

/// The git program, and where it runs.
#[derive(Clone)]
pub struct Git<'a> {
    program: PathBuf,
    /// Stands in for the work tree. With real files in view, git would run filters on them.
    empty_folder: PathBuf,
    confine: Option<Confine<'a>>,
    variables: Vec<(&'static str, OsString)>,
}

impl Git<'_> {
    /// Git outside the sandbox. It must be given only repositories that no command can change.
    pub fn new(program: PathBuf, empty_folder: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&empty_folder)
            .map_err(|cause| Error::file("make", &empty_folder, cause))?;
        Ok(Self { program, empty_folder, confine: None, variables: Vec::new() })
    }

    /// The same git in the sandbox, for reading a shadow.
    pub fn confined<'a>(&self, confine: Confine<'a>) -> Git<'a> {
        Git {
            program: self.program.clone(),
            empty_folder: self.empty_folder.clone(),
            confine: Some(confine),
            variables: self.variables.clone(),
        }
    }

    /// The same git with one more variable.
    pub fn with(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut git = self.clone();
        git.variables.push((name, value.into()));
        git
    }

    /// The same git for the repository whose folder this is.
    pub fn at(&self, git_folder: &Path) -> Self {
        self.with("GIT_DIR", git_folder)
    }

    /// A file with no name, on the disk of yoke's cache.
    pub fn scratch_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(self.empty_folder.parent().unwrap_or(&self.empty_folder))?)
    }

    /// What a command prints.
    pub fn text(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let mut printed = Vec::new();
        self.file(arguments, input)?.take(MAX_TEXT_BYTES).read_to_end(&mut printed)?;
        Ok(String::from_utf8_lossy(&printed).into())
    }

    /// What a command prints, as a file.
    pub fn file(&self, arguments: &[&str], input: &[u8]) -> Result<File> {
        let mut file = self.scratch_file()?;
        file.write_all(input)?;
        self.filter(arguments, file)
    }

    /// What a command prints when it reads `input`.
    pub fn filter(&self, arguments: &[&str], mut input: File) -> Result<File> {
        input.rewind()?;
        let mut output = self.scratch_file()?;
        let mut command = self.command()?;
        command.args(arguments).stdin(input).stdout(output.try_clone()?).stderr(Stdio::piped());
        // A git that was killed with yoke would leave its locks in the user's repository. So one
        // outside the sandbox gets to finish, which it does without yoke: its input is a file.
        let gets_to_finish = self.confine.is_none();
        isolate(&mut command, gets_to_finish);
        let started = if gets_to_finish {
            command.spawn().map(Group::outliving)
        } else {
            Group::spawn(command)
        };
        let mut group = started.map_err(|cause| Error::file("run", &self.program, cause))?;
        let mut complaint = Vec::new();
        let mut keep = |_, bytes: &[u8]| {
            complaint.extend(&bytes[..bytes.len().min(1000 - complaint.len())]);
        };
        let start = Instant::now();
        while group.status()?.is_none() && start.elapsed() < TIME_LIMIT {
            group.pump(Duration::from_secs(1), &mut keep)?;
        }
        group.kill(&mut keep)?;
        if group.status()? != Some(0) {
            let complaint = String::from_utf8_lossy(&complaint).trim().replace('\n', "; ");
            return Err(Error::failed(format!("git {} failed: {complaint}", arguments[0])));
        }
        output.rewind()?;
        Ok(output)
    }

    fn command(&self) -> Result<Command> {
        let mut command = match self.confine {
            Some(confine) => confine(&self.program)?,
            None => Command::new(&self.program),
        };
        for name in REDIRECTS {
            command.env_remove(name);
        }
        command
            .current_dir(&self.empty_folder)
            .env("GIT_DIR", &self.empty_folder)
            .env("GIT_WORK_TREE", &self.empty_folder)
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("LC_ALL", "C")
            .envs(self.variables.clone())
            .args(OPTIONS.iter().flat_map(|option| ["-c", option]));
        Ok(command)
    }
}

//! The folder that the tools work in, and what lies outside their reach.

use crate::helpers::Reach;
use crate::sandbox::{Access, Boundary, Launch, Located, Report, Sandbox, SandboxSettings};
use std::ffi::{OsStr, OsString};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use yoke_checkpoint::Recorder;
use yoke_sys::Folders;
use yoke_transcript::Result;

/// The folder that the tools work in, and the limits that hold for all of them.
#[non_exhaustive]
pub struct Workspace {
    /// This comes first, so that jobs have ended when the sandbox takes its last look.
    pub(crate) jobs: crate::shell::jobs::Jobs,
    sandbox: Sandbox,
    /// Notes which changes to files are the model's. Subagents share their parent's.
    pub recorder: Recorder,
    /// The model has a tool that writes files, so code in a writable folder cannot be trusted.
    pub model_writes: bool,
    /// The most that one result holds, in bytes.
    pub output_limit: usize,
    /// How long a command may run, unless its call says otherwise.
    pub timeout: Duration,
    /// Variables that hold provider keys. No tool gets them unless its settings name them.
    pub key_variables: Vec<String>,
    /// Names the private temp folder, so that a conversation keeps it from one process to the next.
    pub conversation: String,
    /// What `fetch` may reach.
    pub fetch: crate::FetchSettings,
    /// Checkpoints may come from another machine, so none restores a path outside the workspace.
    pub is_remote: bool,
    /// The user's own skills and instructions are not looked for.
    pub is_isolated: bool,
    /// It is thrown away afterwards, and yoke itself runs in a sandbox around it. A command then does
    /// no lasting harm, although no full sandbox can be made inside another.
    pub is_confined: bool,
    /// What the embedding program has attached, so that its tools and hooks can tell conversations
    /// apart. Subagents have their parent's.
    pub tag: serde_json::Value,
}

// A caller may use it inside `catch_unwind`: all that changes in it is behind a lock.
impl UnwindSafe for Workspace {}
impl RefUnwindSafe for Workspace {}

impl Workspace {
    /// A workspace at `root`. Relative paths in `settings` start there.
    pub fn new(root: &Path, settings: SandboxSettings) -> Result<Self> {
        Self::with_folders(root, settings, Folders::from_env())
    }

    /// The same, with yoke's own files in `folders`.
    pub fn with_folders(root: &Path, settings: SandboxSettings, folders: Folders) -> Result<Self> {
        Ok(Self {
            sandbox: Sandbox::new(Boundary::with_folders(root, settings, folders)?),
            recorder: Recorder::default(),
            model_writes: true,
            output_limit: 24_000,
            timeout: Duration::from_secs(120),
            key_variables: Vec::new(),
            conversation: String::new(),
            fetch: crate::FetchSettings::default(),
            is_remote: false,
            is_isolated: false,
            is_confined: false,
            tag: serde_json::Value::Null,
            jobs: crate::shell::jobs::Jobs::default(),
        })
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        self.boundary().root()
    }

    /// yoke's own folders.
    pub fn folders(&self) -> &Folders {
        self.boundary().folders()
    }

    /// The sandbox that its commands run in.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub(crate) fn boundary(&self) -> &Boundary {
        self.sandbox.boundary()
    }

    pub(crate) fn settings(&self) -> &SandboxSettings {
        self.boundary().settings()
    }

    /// Keeps every tool from changing a file or folder, and any link on the way to it.
    pub fn protect(&mut self, path: &Path) {
        self.sandbox.boundary_mut().protect(path);
    }

    /// Keeps every tool from reading or changing a file or folder.
    pub fn hide(&mut self, path: &Path) {
        self.sandbox.boundary_mut().hide(path);
    }

    /// Protects all that another workspace protects.
    pub fn protect_like(&mut self, other: &Self) {
        other.boundary().protected().iter().for_each(|path| self.protect(path));
    }

    /// Protects the files that a command's words name when it runs in `folder`, and the scripts
    /// that those mention in turn.
    pub fn protect_files_of(&mut self, command: &[String], folder: &Path) {
        for file in self.reach().files_of(command, folder) {
            self.protect(&file);
        }
    }

    /// An absolute path with every link followed. Its end need not exist.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.boundary().resolve(path)
    }

    /// Where a path of the model's leads. It has a `/tmp` of its own.
    pub(crate) fn locate(&self, path: impl AsRef<Path>) -> Located {
        self.sandbox.locate(path.as_ref(), &self.conversation)
    }

    /// Whether a resolved path is in the conversation's temp folder, which undo leaves alone.
    pub fn is_scratch(&self, path: &Path) -> bool {
        path.starts_with(self.boundary().temp_folder(&self.conversation))
    }

    /// The files that the arguments of someone else's tool, which runs in `folder`, seem to name.
    pub(crate) fn paths_named(&self, arguments: &serde_json::Value, folder: &Path) -> Vec<PathBuf> {
        let keys = ["path", "paths", "file", "folder", "directory", "source", "destination"];
        let values = keys.iter().map(|key| &arguments[key]);
        let named = values
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |all| all));
        let named = named.filter_map(|path| path.as_str());
        named.flat_map(|path| [self.resolve(path), self.resolve(folder.join(path))]).collect()
    }

    /// The folders from the root of the repository down to the workspace.
    pub fn folders_from_root(&self) -> Vec<&Path> {
        let top = self.boundary().repository_root().unwrap_or(self.root());
        let mut folders: Vec<&Path> =
            self.root().ancestors().take_while(|folder| folder.starts_with(top)).collect();
        folders.reverse();
        folders
    }

    /// Deletes the temp folder of a conversation that will not go on.
    pub fn forget_conversation(&self) {
        yoke_sys::paths::remove(&self.boundary().temp_folder(&self.conversation));
    }

    /// Deletes what yoke keeps about a scratch workspace: its checkpoints and packages.
    pub fn forget(&self) {
        self.boundary().forget();
    }

    /// Where this workspace's checkpoints are kept.
    pub fn checkpoint_folder(&self) -> PathBuf {
        self.boundary().state_folder()
    }

    /// What this machine enforces for this workspace.
    pub fn sandbox_report(&self) -> Report {
        self.sandbox.report(&self.conversation)
    }

    /// A command that will run in `folder` with the given access, and with no provider key.
    pub fn command(
        &self,
        program: impl AsRef<OsStr>,
        folder: &Path,
        access: Access,
    ) -> Result<Command> {
        self.sandbox.command(&self.launch(program.as_ref(), folder, access))
    }

    pub(crate) fn launch<'a>(
        &'a self,
        program: &'a OsStr,
        folder: &'a Path,
        access: Access,
    ) -> Launch<'a> {
        let mut launch = Launch::new(program, folder, access);
        launch.conversation = &self.conversation;
        launch.key_variables = &self.key_variables;
        launch
    }

    /// Whether the model could have put something at this resolved path.
    pub fn model_can_write(&self, path: &Path) -> bool {
        self.reach().includes(path)
    }

    fn reach(&self) -> Reach<'_> {
        Reach { boundary: self.boundary(), model_writes: self.model_writes }
    }

    /// The variables that harden a helper of the user's, such as an approver, whose command has
    /// these words: it does not look for programs or Python modules where the model can write.
    pub fn hardened_env(&self, command: &[String], folder: &Path) -> Vec<(OsString, OsString)> {
        self.reach().hardened_env(command, folder)
    }

    /// An older name of [`hardened_env`](Self::hardened_env).
    pub fn shield(&self, command: &[String], folder: &Path) -> Vec<(OsString, OsString)> {
        self.hardened_env(command, folder)
    }

    /// The first files and folders, nearest first, as relative paths; nothing if there are more
    /// than `limit` at the top.
    pub fn listing(&self, limit: usize) -> Option<Vec<String>> {
        crate::listing::first_files(self.boundary(), limit)
    }
}

impl yoke_checkpoint::Tree for Workspace {
    fn root(&self) -> &Path {
        self.root()
    }

    fn store_folder(&self) -> PathBuf {
        self.checkpoint_folder()
    }

    fn left_out(&self) -> Vec<PathBuf> {
        [self.boundary().protected(), self.boundary().hidden()].concat()
    }

    fn is_secret(&self, file: &Path) -> bool {
        self.boundary().is_secret_env_file(file)
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }
}

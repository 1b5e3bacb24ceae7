//! The folder that the tools work in, and what lies outside their reach.

use crate::sandbox::{Access, Boundary, Launch, Located, Report, Sandbox, SandboxSettings};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use yoke_transcript::Result;

/// The folder that the tools work in, and the limits that hold for all of them.
#[non_exhaustive]
pub struct Workspace {
    /// This comes first, so that jobs have ended when the sandbox takes its last look.
    pub(crate) jobs: crate::shell::Jobs,
    sandbox: Sandbox,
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
    #[doc(hidden)]
    pub is_remote: bool,
}

impl Workspace {
    /// A workspace at `root`. Relative paths in `settings` start there.
    pub fn new(root: &Path, settings: SandboxSettings) -> Result<Self> {
        Ok(Self {
            sandbox: Sandbox::new(Boundary::new(root, settings)?),
            model_writes: true,
            output_limit: 24_000,
            timeout: Duration::from_secs(120),
            key_variables: Vec::new(),
            conversation: String::new(),
            fetch: crate::FetchSettings::default(),
            is_remote: false,
            jobs: crate::shell::Jobs::default(),
        })
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        self.boundary().root()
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
    #[doc(hidden)]
    pub fn protect_like(&mut self, other: &Self) {
        other.boundary().protected().iter().for_each(|path| self.protect(path));
    }

    /// Protects the files that a command's words name when it runs in `folder`, and the scripts
    /// that those mention in turn.
    pub fn protect_files_of(&mut self, command: &[String], folder: &Path) {
        let mut pending: Vec<PathBuf> =
            command.iter().map(|word| folder.join(word)).filter(|path| path.is_file()).collect();
        while let Some(file) = pending.pop() {
            let is_open = self.model_can_write(&self.resolve(&file));
            self.protect(&file);
            if is_open {
                pending.extend(scripts_mentioned(&file));
            }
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
    #[doc(hidden)]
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
    pub(crate) fn folders_from_root(&self) -> Vec<&Path> {
        let top = self.boundary().repository_root().unwrap_or(self.root());
        let mut folders: Vec<&Path> =
            self.root().ancestors().take_while(|folder| folder.starts_with(top)).collect();
        folders.reverse();
        folders
    }

    /// Deletes the temp folder of a conversation that will not go on.
    #[doc(hidden)]
    pub fn forget_conversation(&self) {
        yoke_sys::paths::remove(&self.boundary().temp_folder(&self.conversation));
    }

    /// Deletes what yoke keeps about a scratch workspace: its checkpoints and packages.
    #[doc(hidden)]
    pub fn forget(&self) {
        self.boundary().forget();
    }

    /// Where this workspace's checkpoints are kept.
    #[doc(hidden)]
    pub fn checkpoint_folder(&self) -> PathBuf {
        self.boundary().state_folder()
    }

    /// What this machine enforces for this workspace.
    #[doc(hidden)]
    pub fn sandbox_report(&self) -> Report {
        self.sandbox.report(&self.conversation)
    }

    /// A command that will run in `folder` with the given access, and with no provider key.
    #[doc(hidden)]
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
        self.model_writes && self.settings().enabled && self.boundary().is_writable(path)
    }

    /// The variables that harden a helper of the user's, such as an approver, whose command has
    /// these words: it does not look for programs or Python modules where the model can write.
    pub fn shield(&self, command: &[String], folder: &Path) -> Vec<(OsString, OsString)> {
        let is_open = |folder: &Path| self.model_can_write(&self.resolve(folder));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let safe =
            std::env::join_paths(std::env::split_paths(&path).filter(|folder| !is_open(folder)))
                .unwrap_or_default();
        // Python looks beside its script, or with no script, in the folder that it runs in.
        let script = command
            .iter()
            .map(|word| self.resolve(folder.join(word)))
            .rfind(|file| file.is_file() && (command.len() == 1 || file.extension().is_some()));
        let is_exposed = is_open(script.as_deref().and_then(Path::parent).unwrap_or(folder));
        [("PATH".into(), safe)]
            .into_iter()
            .chain(is_exposed.then(|| ("PYTHONSAFEPATH".into(), "1".into())))
            .collect()
    }

    /// The first files and folders, nearest first, as relative paths; nothing if there are more
    /// than `limit` at the top.
    pub fn listing(&self, limit: usize) -> Option<Vec<String>> {
        let at_depth = |depth| {
            let mut walk = ignore::WalkBuilder::new(self.root());
            let entries = walk
                .max_depth(Some(depth))
                .require_git(false)
                .parents(false)
                .sort_by_file_name(Ord::cmp)
                .build()
                .flatten();
            let shown = entries.filter(|entry| {
                !self.boundary().protected().iter().any(|path| path == entry.path())
            });
            let names = shown.filter_map(|entry| {
                Some(entry.path().strip_prefix(self.root()).ok()?.to_str()?.to_string())
            });
            Some(names.filter(|name| !name.is_empty()).take(limit + 1).collect::<Vec<_>>())
                .filter(|names| names.len() <= limit)
        };
        (1..=4).map_while(at_depth).last()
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

/// The scripts beside `file` whose names are in it: what it may source or import.
fn scripts_mentioned(file: &Path) -> Vec<PathBuf> {
    const ENDINGS: [&str; 6] = ["sh", "py", "js", "mjs", "rb", "pl"];
    let text = file
        .metadata()
        .ok()
        .filter(|about| about.len() < 1 << 18)
        .and_then(|_| std::fs::read_to_string(file).ok())
        .unwrap_or_default();
    let words: std::collections::BTreeSet<&str> =
        text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c)).collect();
    let names = words
        .into_iter()
        .map(|word| word.trim_start_matches('/'))
        .filter(|word| !word.is_empty() && !word.ends_with(['.', '/']));
    let candidates = names.flat_map(|name| {
        ENDINGS.map(|ending| {
            file.with_file_name(format!(
                "{}.{ending}",
                name.trim_end_matches(&format!(".{ending}"))
            ))
        })
    });
    candidates.filter(|candidate| candidate.is_file()).collect()
}

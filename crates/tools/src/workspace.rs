//! The folder that the tools work in, and what lies outside their reach.

use crate::sandbox::{Sandbox, SandboxSettings, secrets};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use yoke_transcript::support::{Folder, digest, home};
use yoke_transcript::{Error, ErrorKind, Result};

const MAX_LINKS: usize = 40;
/// Temp folders and stored output go after this long.
const KEEP: Duration = Duration::from_secs(14 * 86_400);

/// The folder that the tools work in, and the limits that hold for all of them.
#[non_exhaustive]
pub struct Workspace {
    root: PathBuf,
    pub(crate) settings: SandboxSettings,
    /// Read-only, even inside a writable folder.
    pub(crate) protected: Vec<PathBuf>,
    /// Neither readable nor writable.
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) sandbox: Sandbox,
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
    pub(crate) jobs: crate::shell::Jobs,
}

impl Workspace {
    /// A workspace at `root`. Relative paths in `settings` start there.
    pub fn new(root: &Path, mut settings: SandboxSettings) -> Result<Self> {
        let root = root
            .canonicalize()
            .map_err(|cause| Error::file("work in", root, cause).with_kind(ErrorKind::Usage))?;
        for path in settings.writable.iter_mut().chain(&mut settings.readable) {
            *path = resolve(&root, path);
        }
        let hidden = secrets::paths()
            .chain([Folder::State.path(), Folder::Config.path()])
            .map(|path| resolve(&root, &path))
            .collect();
        Ok(Self {
            protected: vec![
                root.join("yoke.toml"),
                root.join(".git"),
                resolve(&root, &Folder::Cache.path()),
            ],
            root,
            settings,
            hidden,
            sandbox: Sandbox::default(),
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
        &self.root
    }

    /// Keeps every tool from changing a file or folder, and any link on the way to it.
    pub fn protect(&mut self, path: &Path) {
        let (target, links) = follow(&self.root, path);
        for path in links.into_iter().chain([target]) {
            if !self.protected.contains(&path) {
                self.protected.push(path);
            }
        }
    }

    /// Keeps every tool from reading or changing a file or folder.
    pub fn hide(&mut self, path: &Path) {
        self.hidden.push(self.resolve(path));
    }

    /// Protects all that another workspace protects.
    #[doc(hidden)]
    pub fn protect_like(&mut self, other: &Self) {
        other.protected.iter().for_each(|path| self.protect(path));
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
        resolve(&self.root, path.as_ref())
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
        let mut below_home = self.root.ancestors().take_while(|folder| *folder != home());
        let depth = below_home.position(|folder| folder.join(".git").exists());
        let mut folders: Vec<&Path> = self.root.ancestors().take(depth.unwrap_or(0) + 1).collect();
        folders.reverse();
        folders
    }

    /// Deletes the temp folder of a conversation that will not go on.
    #[doc(hidden)]
    pub fn forget_conversation(&self) {
        let _ = std::fs::remove_dir_all(self.temp_folder());
    }

    /// Deletes what yoke keeps about a scratch workspace: its checkpoints and packages.
    #[doc(hidden)]
    pub fn forget(&self) {
        for folder in [self.package_cache(), self.checkpoint_folder()] {
            let _ = std::fs::remove_dir_all(folder);
        }
    }

    /// Where this workspace's checkpoints are kept.
    #[doc(hidden)]
    pub fn checkpoint_folder(&self) -> PathBuf {
        Folder::State
            .path()
            .join("checkpoints")
            .join(&digest(self.root.as_os_str().as_encoded_bytes())[..16])
    }

    pub(crate) fn temp_folder(&self) -> PathBuf {
        self.private_folder("tmp", &self.conversation)
    }

    /// One for each workspace, so that one project cannot poison another's packages.
    pub(crate) fn package_cache(&self) -> PathBuf {
        self.private_folder("packages", "")
    }

    fn private_folder(&self, kind: &str, more: &str) -> PathBuf {
        self.protected[2].join(kind).join(&digest(format!("{}\n{more}", self.root.display()))[..12])
    }

    pub(crate) fn writable_roots(&self) -> Vec<PathBuf> {
        [self.root.clone(), self.temp_folder(), self.package_cache()]
            .into_iter()
            .chain(self.settings.writable.clone())
            .collect()
    }

    /// Whether the user opened `path`, which is at or under `closed`, by naming it.
    pub(crate) fn is_opened(&self, path: &Path, closed: &Path, for_writing: bool) -> bool {
        let readable = self.settings.readable.iter().filter(|_| !for_writing).cloned();
        // yoke's own state holds the approval key, so no setting opens it.
        let is_ours = closed == resolve(&self.root, &Folder::State.path());
        let mut opened = self.writable_roots().into_iter().chain(readable);
        opened.any(|open| {
            open.starts_with(closed) && path.starts_with(&open) && !(is_ours && open == closed)
        })
    }

    /// Why a resolved path may not be read.
    pub(crate) fn read_block(&self, path: &Path) -> Option<String> {
        let named = path.ancestors().filter(|path| secrets::is_secret_file(path));
        let mut closed = self
            .hidden
            .iter()
            .map(PathBuf::as_path)
            .filter(|hidden| path.starts_with(hidden))
            .chain(named);
        // A process's files show its environment and memory.
        let is_process = path
            .strip_prefix("/proc")
            .is_ok_and(|rest| rest.to_string_lossy().starts_with(char::is_numeric));
        (self.settings.enabled
            && (is_process || closed.any(|closed| !self.is_opened(path, closed, false))))
        .then(|| format!("{} may hold secrets, so the sandbox blocks it", path.display()))
    }

    /// Why a resolved path may not be changed.
    pub(crate) fn write_block(&self, path: &Path) -> Option<String> {
        let is_git =
            |path: &&Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
        let by_name = path.ancestors().filter(|path| is_git(path) || secrets::is_secret_file(path));
        let mut closed = self
            .protected
            .iter()
            .chain(&self.hidden)
            .map(PathBuf::as_path)
            .filter(|closed| path.starts_with(closed))
            .chain(by_name);
        let why = if !self.settings.enabled {
            return None;
        } else if !self.writable_roots().iter().any(|root| path.starts_with(root)) {
            format!("is outside the workspace {}", self.root.display())
        } else if closed.any(|closed| !self.is_opened(path, closed, true)) {
            "is protected".into()
        } else {
            return None;
        };
        Some(format!("{} {why}, so the sandbox blocks changes to it", path.display()))
    }

    /// Whether the model could have put something at this resolved path.
    pub fn model_can_write(&self, path: &Path) -> bool {
        self.model_writes && self.settings.enabled && self.write_block(path).is_none()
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
            let mut walk = ignore::WalkBuilder::new(&self.root);
            let entries = walk
                .max_depth(Some(depth))
                .require_git(false)
                .parents(false)
                .sort_by_file_name(Ord::cmp)
                .build()
                .flatten();
            let shown =
                entries.filter(|entry| !self.protected.iter().any(|path| path == entry.path()));
            let names = shown.filter_map(|entry| {
                Some(entry.path().strip_prefix(&self.root).ok()?.to_str()?.to_string())
            });
            Some(names.filter(|name| !name.is_empty()).take(limit + 1).collect::<Vec<_>>())
                .filter(|names| names.len() <= limit)
        };
        (1..=4).map_while(at_depth).last()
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

pub(crate) fn resolve(base: &Path, path: &Path) -> PathBuf {
    follow(base, path).0
}

/// Where a path leads, and the links on the way.
fn follow(base: &Path, path: &Path) -> (PathBuf, Vec<PathBuf>) {
    let path = path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| home().join(rest));
    let parts = |path: &Path| {
        path.components().rev().map(|part| part.as_os_str().to_owned()).collect::<Vec<OsString>>()
    };
    let (mut resolved, mut links, mut pending) = (PathBuf::new(), Vec::new(), parts(&path));
    while let Some(part) = pending.pop() {
        match Path::new(&part).components().next() {
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(Component::CurDir) | None => {}
            _ => resolved.push(&part),
        }
        if let (true, Ok(target)) = (links.len() < MAX_LINKS, resolved.read_link()) {
            links.push(resolved.clone());
            resolved.pop();
            pending.extend(parts(&target));
        }
    }
    (resolved, links)
}

/// Deletes the entries of one of yoke's cache folders that have long gone unchanged.
pub(crate) fn sweep(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|about| about.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEEP) {
            let _ = std::fs::remove_file(entry.path())
                .or_else(|_| std::fs::remove_dir_all(entry.path()));
        }
    }
}

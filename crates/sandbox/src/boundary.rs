//! Which paths are open to a model, whether it uses a command or a file tool.

use crate::env_files::{EnvFiles, Project};
use crate::git::{self, Git, Repository};
use crate::{SandboxSettings, secrets};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use yoke_sys::{Folders, home, paths};
use yoke_text::digest;
use yoke_transcript::{Error, ErrorKind, Result};

/// Why a path may not be changed, in words for the model.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Block {
    /// It is outside every writable folder. A person can allow that.
    Outside(String),
    /// It is a secret, or something that decides or that runs outside the sandbox.
    Protected(String),
}

/// A workspace, and what lies outside its tools' reach.
pub struct Boundary {
    root: PathBuf,
    settings: SandboxSettings,
    folders: Folders,
    /// Read-only, even inside a writable folder.
    protected: Vec<PathBuf>,
    /// The paths that `protected` was made from, as they were given.
    protected_names: Vec<PathBuf>,
    /// Neither readable nor writable.
    hidden: Vec<PathBuf>,
    /// The home folder, with links followed.
    pub(crate) real_home: PathBuf,
    /// yoke's cache folder.
    pub(crate) cache: PathBuf,
    /// yoke's state folder.
    pub(crate) state: PathBuf,
    pub(crate) env_files: EnvFiles,
    /// Whose changes to git are being published.
    pub(crate) author: Mutex<String>,
}

impl Project for Boundary {
    fn has_folder(&self, folder: &Path) -> bool {
        self.is_in_work_folder(folder)
            || self.repository_root().is_some_and(|root| folder.starts_with(root))
    }

    fn trusted_git(&self) -> Option<Git<'static>> {
        self.git().ok()
    }

    fn memory_folder(&self) -> PathBuf {
        self.state_folder()
    }
}

impl Boundary {
    /// The boundary of a workspace at `root`. Relative paths in `settings` start there.
    pub fn new(root: &Path, settings: SandboxSettings) -> Result<Self> {
        Self::with_folders(root, settings, Folders::from_env())
    }

    /// The same, with yoke's own files in `folders`.
    pub fn with_folders(
        root: &Path,
        mut settings: SandboxSettings,
        folders: Folders,
    ) -> Result<Self> {
        let root = root
            .canonicalize()
            .map_err(|cause| Error::file("work in", root, cause).with_kind(ErrorKind::Usage))?;
        settings.check()?;
        let resolve = |path: &Path| paths::resolve(&absolute(&root, path));
        for path in settings.writable.iter_mut().chain(&mut settings.readable) {
            *path = resolve(path);
        }
        // The user's usual folders hold an approval key too, whichever are in use here.
        let usual = Folders::from_env();
        let mut own = vec![folders.state.clone(), folders.config.clone()];
        if usual != folders {
            own.extend([usual.state, usual.config]);
        }
        let cache = resolve(&folders.cache);
        Ok(Self {
            hidden: secrets::paths().chain(own).map(|path| resolve(&path)).collect(),
            protected: vec![root.join("yoke.toml"), root.join(".git"), cache.clone()],
            protected_names: Vec::new(),
            real_home: resolve(&home()),
            state: resolve(&folders.state),
            env_files: EnvFiles::default(),
            author: Mutex::default(),
            cache,
            folders,
            settings,
            root,
        })
    }

    /// The same with the sandbox's own files in `cache` and `state` under a folder, in place of yoke's.
    #[must_use]
    pub fn with_own_files_in(mut self, folder: &Path) -> Self {
        self.cache = self.resolve(folder.join("cache"));
        self.state = self.resolve(folder.join("state"));
        self.protected.push(self.cache.clone());
        self.hidden.push(self.state.clone());
        self
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// yoke's own folders.
    pub fn folders(&self) -> &Folders {
        &self.folders
    }

    /// The settings, with their paths resolved.
    pub fn settings(&self) -> &SandboxSettings {
        &self.settings
    }

    /// What is read-only even inside a writable folder.
    pub fn protected(&self) -> &[PathBuf] {
        &self.protected
    }

    /// What is neither readable nor writable, besides `.env` files.
    pub fn hidden(&self) -> &[PathBuf] {
        &self.hidden
    }

    /// Keeps every tool from changing a file or folder, and any link on the way to it.
    pub fn protect(&mut self, path: &Path) {
        // Each stage protects its transcript.
        if self.protected_names.iter().any(|name| name == path) {
            return;
        }
        self.protected_names.push(path.into());
        let (target, links) = paths::follow(&self.absolute(path), |link| link.read_link().ok());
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

    /// A path from the workspace or from `~`, made absolute.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        absolute(&self.root, path.as_ref())
    }

    /// An absolute path with every link followed. Its end need not exist.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        paths::resolve(&self.absolute(path))
    }

    /// The root of the repository that the workspace is in. One in the home folder holds dotfiles,
    /// and does not count.
    pub fn repository_root(&self) -> Option<&Path> {
        let home = home();
        let mut below_home = self.root.ancestors().take_while(|folder| *folder != home);
        below_home.find(|folder| folder.join(".git").exists())
    }

    /// Whether that repository fetches objects as it needs them, so that even `git log` may write.
    pub fn is_in_partial_clone(&self) -> bool {
        let repository = self
            .repository_root()
            .and_then(|root| Repository::open(&root.join(".git"), |_| true).ok());
        repository.is_some_and(|repository| git::is_partial_clone(&repository.common))
    }

    /// What yoke keeps about this workspace and cannot make again, such as its checkpoints.
    pub fn state_folder(&self) -> PathBuf {
        let name = digest(self.root.as_os_str().as_encoded_bytes());
        self.state.join("checkpoints").join(&name[..16])
    }

    /// A conversation's temp folder, which its commands see as `/tmp`.
    pub fn temp_folder(&self, conversation: &str) -> PathBuf {
        self.private_folder("tmp", conversation)
    }

    /// Where a toolchain downloads to if the user has no cache of its kind. There is one for each
    /// workspace, so that one project cannot poison another's packages.
    pub(crate) fn package_cache(&self) -> PathBuf {
        self.private_folder("packages", "")
    }

    /// The sandbox's own files for this workspace. Commands get parts of it mounted elsewhere.
    pub(crate) fn sandbox_folder(&self) -> PathBuf {
        self.private_folder("sandbox", "")
    }

    /// Deletes what yoke keeps about a scratch workspace.
    pub fn forget(&self) {
        for folder in [self.package_cache(), self.sandbox_folder(), self.state_folder()] {
            paths::remove(&folder);
        }
    }

    fn private_folder(&self, kind: &str, more: &str) -> PathBuf {
        self.cache.join(kind).join(&digest(format!("{}\n{more}", self.root.display()))[..12])
    }

    /// The user's folders that may be changed.
    pub(crate) fn work_folders(&self) -> impl Iterator<Item = &Path> {
        [&self.root].into_iter().chain(&self.settings.writable).map(PathBuf::as_path)
    }

    /// Whether a resolved path is in the workspace, or in a folder of `sandbox.writable`.
    pub fn is_in_work_folder(&self, path: &Path) -> bool {
        self.work_folders().any(|folder| path.starts_with(folder))
    }

    /// Whether a path is part of a repository's folder. A bare one may have the workspace inside it.
    pub(crate) fn is_in_git_folder(&self, path: &Path, git_folder: &Path) -> bool {
        let mut nested = self
            .work_folders()
            .filter(|folder| folder.starts_with(git_folder) && *folder != git_folder);
        path.starts_with(git_folder) && !nested.any(|folder| path.starts_with(folder))
    }

    /// Whether the user opened `path`, which is at or under `closed`, by naming it. A cache folder
    /// that is under a closed one can still be read.
    pub(crate) fn is_opened(&self, path: &Path, closed: &Path, for_writing: bool) -> bool {
        let readable = if for_writing { &[][..] } else { &self.settings.readable };
        let cache = Some(&self.cache).filter(|cache| !for_writing && *cache != closed);
        let readable = readable.iter().chain(cache).map(PathBuf::as_path);
        let mut opened = self.work_folders().chain(readable);
        // yoke's own state holds the approval key, so no setting opens all of it.
        opened.any(|open| {
            open.starts_with(closed)
                && path.starts_with(open)
                && !(open == closed && closed == self.state)
        })
    }

    /// Whether a file is an `.env` file or its kin that is hidden. A tracked one is no secret.
    pub fn is_secret_env_file(&self, file: &Path) -> bool {
        secrets::is_env_file(file) && !self.env_files.secret_among(&[file.into()], self).is_empty()
    }

    /// The secret that a resolved path is at or under.
    fn secret_at<'a>(&'a self, path: &'a Path, for_writing: bool) -> Option<&'a Path> {
        let listed =
            self.hidden.iter().map(PathBuf::as_path).filter(|hidden| path.starts_with(hidden));
        let named = path.ancestors().filter(|path| self.is_secret_env_file(path));
        listed.chain(named).find(|secret| !self.is_opened(path, secret, for_writing))
    }

    /// Why a resolved path may not be read.
    pub fn read_block(&self, path: &Path) -> Option<String> {
        // A process's files show its environment and memory.
        let in_proc = path.strip_prefix("/proc");
        let is_process =
            in_proc.is_ok_and(|rest| rest.to_string_lossy().starts_with(char::is_numeric));
        if !self.settings.enabled || (!is_process && self.secret_at(path, false).is_none()) {
            return None;
        }
        Some(format!("{} may hold secrets, so the sandbox blocks it", path.display()))
    }

    /// Why a resolved path may not be changed.
    pub fn write_block(&self, path: &Path) -> Option<Block> {
        if !self.settings.enabled || path.starts_with(self.package_cache()) {
            return None;
        }
        let is_git =
            |path: &&Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
        let listed =
            self.protected.iter().map(PathBuf::as_path).filter(|closed| path.starts_with(closed));
        let is_protected = listed
            .chain(path.ancestors().filter(is_git))
            .any(|closed| !self.is_opened(path, closed, true));
        let is_system = ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder));
        let is_inside = self.is_in_work_folder(path);
        if is_protected || self.secret_at(path, true).is_some() || (is_system && !is_inside) {
            Some(Block::protected(path))
        } else if is_inside {
            None
        } else {
            Some(Block::Outside(format!(
                "{} is outside the workspace {}",
                path.display(),
                self.root.display()
            )))
        }
    }

    /// Whether a command could have put something at this resolved path.
    pub fn is_writable(&self, path: &Path) -> bool {
        let is_scratch =
            ["tmp", "sandbox"].iter().any(|kind| path.starts_with(self.cache.join(kind)));
        is_scratch || self.write_block(path).is_none()
    }

    /// Git, to be run outside the sandbox.
    pub(crate) fn git(&self) -> Result<Git<'static>> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut found = std::env::split_paths(&path)
            .map(|folder| folder.join("git"))
            .filter(|file| file.is_file());
        let is_safe = |file: &PathBuf| {
            file.is_absolute()
                && !self.is_in_work_folder(file)
                && !self.is_writable(&paths::resolve(file))
        };
        let program = found
            .find(is_safe)
            .ok_or_else(|| Error::failed("there is no git on the PATH outside the workspace"))?;
        Git::new(program, self.sandbox_folder().join("empty"))
    }
}

impl Block {
    pub(crate) fn protected(path: &Path) -> Self {
        Self::Protected(format!(
            "{} is protected, so the sandbox blocks changes to it",
            path.display()
        ))
    }
}

impl std::fmt::Display for Block {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Outside(why) | Self::Protected(why)) = self;
        f.write_str(why)
    }
}

fn absolute(root: &Path, path: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| root.join(path), |rest| home().join(rest))
}

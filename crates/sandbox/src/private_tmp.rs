//! The conversation's temp folder in the place of `/tmp`.

use crate::{Boundary, git};
use std::path::{Path, PathBuf};
use yoke_sys::paths;

const TMP: &str = "/tmp";
/// Where a command can read the machine's own `/tmp`.
pub const MACHINE_TMP: &str = "/dev/yoke/tmp";
/// `TMPDIR`, when the machine's folders show in `/tmp`.
const OWN_SUBFOLDER: &str = "/tmp/yoke-tmp";
/// These variables name a folder that is of no use to a command.
const NOT_NEEDED: [&str; 6] = ["TMPDIR", "TMP", "TEMP", "PWD", "OLDPWD", "XDG_RUNTIME_DIR"];

/// Where a path leads for a command.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Located {
    /// The path as a command knows it, with every link followed.
    pub inside: PathBuf,
    /// Where that is on the machine.
    pub real: PathBuf,
    /// It is in the conversation's temp folder.
    pub is_scratch: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PrivateTmp {
    pub folder: PathBuf,
    /// The entries of the machine's `/tmp` that stay in view, since the workspace, the home folder
    /// or a toolchain is in them.
    pub shared: Vec<PathBuf>,
}

impl PrivateTmp {
    /// Nothing, if the user has made all of `/tmp` writable or works there.
    pub fn of(boundary: &Boundary, conversation: &str) -> Option<Self> {
        let tmp = Path::new(TMP);
        if boundary.is_in_work_folder(tmp)
            || boundary.settings().readable.iter().any(|path| path == tmp)
            || !is_plain_folder(tmp)
        {
            return None;
        }
        let mut private = Self { folder: boundary.temp_folder(conversation), shared: Vec::new() };
        let own = [boundary.real_home.clone(), boundary.cache.clone()];
        let repository =
            boundary.repository_root().and_then(|root| git::pointer_target(&root.join(".git")));
        let listed = own
            .iter()
            .chain(&repository)
            .chain(&boundary.settings().readable)
            .map(PathBuf::as_path);
        boundary.work_folders().chain(listed).for_each(|path| private.share(path));
        for (name, value) in
            std::env::vars_os().filter(|(_, value)| value.to_string_lossy().contains("/tmp/"))
        {
            if !NOT_NEEDED.iter().any(|other| name == *other) {
                std::env::split_paths(&value)
                    .filter(|path| path.exists())
                    .for_each(|path| private.share(&path));
            }
        }
        Some(private)
    }

    /// Keeps the entry of the machine's `/tmp` in view that this path is in, if it is in one.
    pub fn share(&mut self, path: &Path) {
        let entry = path.ancestors().find(|entry| entry.parent() == Some(Path::new(TMP)));
        if let Some(entry) = entry.filter(|entry| !self.is_shared(entry) && paths::exists(entry)) {
            self.shared.push(entry.into());
            self.shared.sort();
        }
    }

    fn is_shared(&self, path: &Path) -> bool {
        self.shared.iter().any(|entry| path.starts_with(entry))
    }

    pub fn mount_point(&self) -> &'static Path {
        Path::new(TMP)
    }

    /// `TMPDIR`. A Landlock rule for `/tmp` would hold for a workspace under it too, so commands that
    /// only look can be given no more than a subfolder there.
    pub fn tmpdir(&self) -> &'static Path {
        Path::new(if self.shared.is_empty() { TMP } else { OWN_SUBFOLDER })
    }

    /// Where the temp folder has a path of `/tmp`, shared or not.
    pub fn stored(&self, path: &Path) -> Option<PathBuf> {
        Some(self.folder.iter().chain(path.strip_prefix(TMP).ok()?).collect())
    }

    /// Where a command's path with no links in it is on the machine.
    pub fn real(&self, path: &Path) -> PathBuf {
        if let Ok(rest) = path.strip_prefix(MACHINE_TMP) {
            return Path::new(TMP).iter().chain(rest).collect();
        }
        match self.stored(path) {
            Some(stored) if !self.is_shared(path) => stored,
            _ => path.into(),
        }
    }
}

fn is_plain_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|about| about.is_dir())
}

//! What one kind of command sees of the files, whatever system enforces it.

use crate::git::Shadow;
use crate::private_tmp::{MACHINE_TMP, PrivateTmp};
use crate::repositories::Contents;
use crate::{Boundary, stand_ins};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use yoke_sys::{no_links, paths};
use yoke_text::digest;
use yoke_transcript::{Error, Result};

/// The kinds of command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A command of the model's that is known only to look.
    Look,
    /// Any command of the model's, where it can write nothing.
    Sealed,
    /// A command of the model's that may change the workspace.
    Work,
    /// A program of the user's, such as a declared tool. It has the machine's `/tmp`, read-only.
    Program,
    /// A program of the user's that may write only its temp folder.
    ReadOnlyProgram,
}

impl Mode {
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Look | Self::Sealed | Self::ReadOnlyProgram)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Treatment {
    /// It cannot be renamed, since that would move a protected path out from under its name.
    Pinned,
    ReadOnly,
    Writable,
    /// A secret folder with something open in it. It shows only what is mounted below it.
    Emptied,
    Hidden,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mount {
    pub path: PathBuf,
    pub treatment: Treatment,
    /// What a command finds at the path.
    pub source: PathBuf,
}

impl Mount {
    pub fn in_place(path: PathBuf, treatment: Treatment) -> Self {
        Self { source: path.clone(), path, treatment }
    }
}

/// What a plan is made from.
pub struct Inputs<'a> {
    pub mode: Mode,
    pub boundary: &'a Boundary,
    pub contents: &'a Contents,
    pub conversation: &'a str,
    /// Each overlaid cache with the source to mount there, once the caches have been set up.
    pub cache_mounts: Option<&'a [(PathBuf, PathBuf)]>,
    /// One file can be put in the place of another.
    pub can_mount: bool,
    /// Shadows stand in for the repositories.
    pub has_shadows: bool,
}

/// Tells a file from one that has replaced it. An inode's number alone may be used again.
type Identity = Option<(u64, Option<SystemTime>)>;

fn identity(path: &Path) -> Identity {
    path.symlink_metadata().ok().map(|about| (about.ino(), about.created().ok()))
}

pub struct Plan {
    pub mode: Mode,
    /// Parents come before their children, so that the more specific treatment wins.
    pub mounts: Vec<Mount>,
    /// The folders under which a command may write, wherever no mount forbids it.
    pub writable: Vec<PathBuf>,
    pub tmpdir: PathBuf,
    /// Each stand-in for an `.env` file, with the file that it stands for.
    pub env_stand_ins: Vec<(PathBuf, PathBuf)>,
    watched: Vec<(PathBuf, Identity)>,
}

impl Plan {
    pub fn of(inputs: &Inputs<'_>) -> Result<Self> {
        let Inputs { mode, boundary, contents, conversation, .. } = *inputs;
        let temp = boundary.temp_folder(conversation);
        let mut plan = Self {
            mode,
            mounts: Vec::new(),
            writable: Vec::new(),
            tmpdir: temp.clone(),
            env_stand_ins: Vec::new(),
            watched: Vec::new(),
        };
        let roots = boundary.work_folders().map(PathBuf::from).chain([boundary.package_cache()]);
        for root in roots.filter(|root| paths::exists(root)) {
            plan.open(Mount::in_place(root, Treatment::Writable));
        }
        plan.mounts.push(Mount::in_place(temp.clone(), Treatment::Writable));
        plan.add_caches(inputs);
        let mut read_only = plan.add_secrets(inputs)?;
        read_only.extend(
            boundary.protected().iter().chain(&contents.git_paths).chain(&contents.guards).cloned(),
        );
        plan.add_protected(read_only, inputs)?;
        if inputs.has_shadows {
            contents.shadows.iter().try_for_each(|shadow| plan.add_shadow(shadow, inputs))?;
        }
        plan.add_pins(boundary);
        let is_model_command = matches!(mode, Mode::Look | Mode::Sealed | Mode::Work);
        match PrivateTmp::of(boundary, conversation) {
            Some(private) if is_model_command && inputs.can_mount => {
                plan.add_private_tmp(private, contents)?
            }
            _ => plan.writable.push(temp),
        }
        plan.mounts.sort();
        plan.mounts.dedup();
        plan.fill_emptied_folders(boundary)?;
        for name in [".env", ".git"] {
            plan.watch(&boundary.root().join(name));
        }
        Ok(plan)
    }

    /// An editor that replaces a protected file detaches its mount, and a new one has none.
    pub fn is_current(&self) -> bool {
        self.watched.iter().all(|(path, known)| identity(path) == *known)
    }

    #[cfg(target_os = "linux")]
    pub fn with(&self, treatment: Treatment) -> impl Iterator<Item = &Path> {
        let mounts = self.mounts.iter().filter(move |mount| mount.treatment == treatment);
        mounts.map(|mount| mount.path.as_path())
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        let nearest = self
            .mounts
            .iter()
            .rfind(|mount| mount.treatment != Treatment::Pinned && path.starts_with(&mount.path));
        nearest.is_some_and(|mount| mount.treatment == Treatment::Writable)
    }

    fn watch(&mut self, path: &Path) {
        self.watched.push((path.into(), identity(path)));
    }

    /// Adds a mount that is writable as far as the mode allows.
    fn open(&mut self, mut mount: Mount) {
        if self.mode == Mode::Sealed {
            mount.treatment = Treatment::ReadOnly;
        }
        if !self.mode.is_read_only() {
            self.writable.push(mount.path.clone());
        }
        self.mounts.push(mount);
    }

    fn add_caches(&mut self, inputs: &Inputs<'_>) {
        let overlays = inputs.cache_mounts.unwrap_or_default();
        for (path, source) in overlays.iter().cloned() {
            self.open(Mount { path, source, treatment: Treatment::Writable });
        }
        // An overlay would not show yoke's own later files, such as a long output.
        let own = &inputs.boundary.cache;
        if overlays.iter().any(|(path, _)| own.starts_with(path)) {
            self.mounts.push(Mount::in_place(own.clone(), Treatment::ReadOnly));
        }
    }

    /// Hides the secrets, and returns those that the user has opened for reading.
    fn add_secrets(&mut self, inputs: &Inputs<'_>) -> Result<Vec<PathBuf>> {
        let Inputs { boundary, contents, .. } = *inputs;
        let mut pending: Vec<PathBuf> =
            boundary.hidden().iter().chain(&contents.secret_env_files).cloned().collect();
        let mut opened = Vec::new();
        let mut hidden = Vec::new();
        while let Some(path) = pending.pop() {
            self.watch(&path);
            let readable = boundary.settings().readable.iter().map(PathBuf::as_path);
            let named = boundary.work_folders().chain(readable).chain([boundary.cache.as_path()]);
            let open_inside: Vec<&Path> =
                named.filter(|open| open.starts_with(&path) && *open != path).collect();
            if boundary.is_opened(&path, &path, false) || path == boundary.cache {
                opened.push(path);
            } else if !paths::exists(&path) {
                continue;
            } else if open_inside.is_empty() {
                hidden.push(path);
            } else if inputs.can_mount && !boundary.is_in_work_folder(&path) {
                self.empty(path, &open_inside, boundary);
            } else {
                pending.extend(paths::entries(&path).map(|entry| entry.path()));
            }
        }
        for path in hidden
            .iter()
            .filter(|path| !hidden.iter().any(|outer| path.starts_with(outer) && *path != outer))
        {
            let is_env_file = contents.secret_env_files.contains(path);
            let text = if inputs.can_mount && !path.is_dir() {
                stand_ins::text_for(path, is_env_file)
            } else {
                None
            };
            let Some(text) = text else {
                self.mounts.push(Mount::in_place(path.clone(), Treatment::Hidden));
                continue;
            };
            let name = digest(format!("{}\n{text}", path.display()));
            let source = boundary.sandbox_folder().join("stand-ins").join(&name[..16]);
            if !source.exists() {
                no_links::write(&source, text.as_bytes())
                    .map_err(|cause| Error::file("write", &source, cause))?;
            }
            if is_env_file {
                self.env_stand_ins.push((source.clone(), path.clone()));
            }
            self.mounts.push(Mount { path: path.clone(), treatment: Treatment::ReadOnly, source });
        }
        Ok(opened)
    }

    /// Hides all of a folder but `open_inside`. Hiding its other entries one by one would miss those
    /// that are made while a command runs.
    fn empty(&mut self, folder: PathBuf, open_inside: &[&Path], boundary: &Boundary) {
        for path in open_inside.iter().filter(|path| !boundary.is_in_work_folder(path)) {
            self.watch(path);
            if paths::exists(path) {
                self.mounts.push(Mount::in_place(path.into(), Treatment::ReadOnly));
            }
        }
        self.mounts.push(Mount::in_place(folder, Treatment::Emptied));
    }

    /// Gives each emptied folder a source that holds nothing but the mount points below it.
    fn fill_emptied_folders(&mut self, boundary: &Boundary) -> Result<()> {
        for place in 0..self.mounts.len() {
            let Mount { path: folder, treatment: Treatment::Emptied, .. } = &self.mounts[place]
            else {
                continue;
            };
            let mut points: Vec<&Path> = Vec::new();
            for mount in self.mounts.iter().filter(|mount| mount.treatment != Treatment::Hidden) {
                let Ok(point) = mount.path.strip_prefix(folder) else { continue };
                if mount.path != *folder && !points.iter().any(|outer| point.starts_with(outer)) {
                    points.push(point);
                }
            }
            let name = digest(format!("{folder:?} {points:?}"));
            let source = boundary.sandbox_folder().join("emptied").join(&name[..16]);
            no_links::make_folder(&source).map_err(|cause| Error::file("make", &source, cause))?;
            for point in points {
                make_mount_point(&source.join(point), &source, folder.join(point).is_dir())?;
            }
            self.mounts[place].source = source;
        }
        Ok(())
    }

    fn add_protected(&mut self, paths: Vec<PathBuf>, inputs: &Inputs<'_>) -> Result<()> {
        let Inputs { boundary, contents, .. } = *inputs;
        let shadows = if inputs.has_shadows { &contents.shadows[..] } else { &[] };
        for path in paths {
            if !boundary.is_in_work_folder(&path) || boundary.is_opened(&path, &path, true) {
                continue;
            }
            self.watch(&path);
            // A secret stays hidden, and a shadow brings all that is in it.
            let is_replaced = |mount: &Mount| {
                let is_secret = mount.treatment == Treatment::Hidden
                    || mount.source.starts_with(boundary.sandbox_folder());
                is_secret && path.starts_with(&mount.path)
            };
            let is_shadowed = shadows
                .iter()
                .any(|shadow| boundary.is_in_git_folder(&path, &shadow.repository.common));
            if !paths::exists(&path) || is_shadowed || self.mounts.iter().any(is_replaced) {
                continue;
            }
            if self.mode == Mode::Work
                && inputs.can_mount
                && contents.guards.contains(&path)
                && is_generated(&path)
            {
                let source = private_copy(&path, boundary)
                    .map_err(|cause| Error::file("copy", &path, cause))?;
                self.mounts.push(Mount { path, treatment: Treatment::Writable, source });
            } else {
                self.mounts.push(Mount::in_place(path, Treatment::ReadOnly));
            }
        }
        Ok(())
    }

    fn add_shadow(&mut self, shadow: &Shadow, inputs: &Inputs<'_>) -> Result<()> {
        let Inputs { boundary, contents, .. } = *inputs;
        let common = &shadow.repository.common;
        self.watch(common);
        self.watch(&shadow.copy());
        self.open(Mount {
            path: common.clone(),
            treatment: Treatment::Writable,
            source: shadow.copy(),
        });
        self.mounts.push(Mount {
            path: shadow.real_inside(),
            treatment: Treatment::ReadOnly,
            source: common.clone(),
        });
        for inner in boundary.work_folders().filter_map(|folder| folder.strip_prefix(common).ok()) {
            let mount_point = shadow.copy().join(inner);
            make_mount_point(&mount_point, &shadow.copy(), common.join(inner).is_dir())?;
            self.watch(&mount_point);
        }
        for module in shadow.repository.modules_in(common) {
            let real = common.join(&module);
            let mount_point = shadow.copy().join(&module);
            make_mount_point(&mount_point, &shadow.copy(), true)?;
            self.watch(&mount_point);
            if !contents.shadows.iter().any(|other| other.repository.common == real) {
                self.mounts.push(Mount::in_place(real, Treatment::ReadOnly));
            }
        }
        Ok(())
    }

    fn add_pins(&mut self, boundary: &Boundary) {
        let is_movable = |path: &&Path| {
            boundary.is_in_work_folder(path) && !boundary.work_folders().any(|root| root == *path)
        };
        let ancestors = self
            .mounts
            .iter()
            .flat_map(|mount| mount.path.ancestors().skip(1).take_while(is_movable));
        let pins: Vec<Mount> =
            ancestors.map(|path| Mount::in_place(path.into(), Treatment::Pinned)).collect();
        self.mounts.extend(pins);
    }

    fn add_private_tmp(&mut self, mut private: PrivateTmp, contents: &Contents) -> Result<()> {
        contents.git_paths.iter().for_each(|path| private.share(path));
        let overlaid = self.mounts.iter().filter(|mount| mount.treatment == Treatment::Writable);
        overlaid.for_each(|mount| private.share(&mount.path));
        let tmp = private.mount_point();
        // The machine's own /tmp is mounted at another path, with the same secrets hidden there.
        let is_secret = |mount: &&Mount| {
            matches!(mount.treatment, Treatment::Hidden | Treatment::Emptied)
                || mount.source.parent().is_some_and(|folder| folder.ends_with("stand-ins"))
        };
        let elsewhere = self.mounts.iter().filter(is_secret).filter_map(|mount| {
            let path = Path::new(MACHINE_TMP).join(mount.path.strip_prefix(tmp).ok()?);
            Some(Mount { path, treatment: Treatment::Hidden, source: mount.path.clone() })
        });
        let elsewhere: Vec<Mount> = elsewhere.collect();
        self.mounts.retain(|mount| private.real(&mount.path) == mount.path);
        self.mounts.extend(elsewhere);
        self.mounts.push(Mount {
            path: MACHINE_TMP.into(),
            treatment: Treatment::ReadOnly,
            source: tmp.into(),
        });
        self.mounts.push(Mount {
            path: tmp.into(),
            treatment: Treatment::Writable,
            source: private.folder.clone(),
        });
        for entry in private.shared.iter().map(PathBuf::as_path).chain([private.tmpdir()]) {
            let stored = private.stored(entry).unwrap_or_default();
            let is_folder = entry == private.tmpdir()
                || entry.symlink_metadata().is_ok_and(|about| about.is_dir());
            make_mount_point(&stored, &private.folder, is_folder)?;
            self.watch(&stored);
        }
        self.mounts.extend(
            private.shared.iter().map(|entry| Mount::in_place(entry.clone(), Treatment::ReadOnly)),
        );
        self.tmpdir = private.tmpdir().into();
        self.writable.push(if self.mode == Mode::Look { self.tmpdir.clone() } else { tmp.into() });
        Ok(())
    }
}

/// Makes a folder or a file under `top`, where commands may have put anything in its way.
fn make_mount_point(path: &Path, top: &Path, is_folder: bool) -> Result<()> {
    let make = || {
        let mut parts: Vec<&Path> = path.ancestors().take_while(|part| *part != top).collect();
        while let Some(part) = parts.pop() {
            let wants_folder = is_folder || part != path;
            if part
                .symlink_metadata()
                .is_ok_and(|about| about.is_symlink() || about.is_dir() != wants_folder)
            {
                no_links::remove(part)?;
            }
        }
        match is_folder {
            true => no_links::make_folder(path),
            false if path.exists() => Ok(()),
            false => no_links::write(path, &[]),
        }
    };
    make().map_err(|cause| Error::file("make", path, cause))
}

/// Husky writes its folder of hooks anew in each `npm install`, and marks it so.
fn is_generated(folder: &Path) -> bool {
    no_links::read(&folder.join(".gitignore"), 16).is_ok_and(|rules| rules.trim_ascii() == b"*")
}

/// A copy of a folder's files for commands to change as they like.
fn private_copy(folder: &Path, boundary: &Boundary) -> std::io::Result<PathBuf> {
    let name = digest(folder.as_os_str().as_encoded_bytes());
    let copy = boundary.sandbox_folder().join("hooks").join(&name[..12]);
    no_links::make_folder(&copy)?;
    for stale in paths::entries(&copy) {
        no_links::remove(&stale.path())?;
    }
    for file in paths::entries(folder).filter(|entry| !entry.path().is_dir()) {
        no_links::copy(&file.path(), &copy.join(file.file_name()))?;
    }
    Ok(copy)
}

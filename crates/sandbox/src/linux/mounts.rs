//! Turning a plan into a mount namespace.

use super::helper::{Failure, checked};
use super::namespaces::{self, BLOCKED, Namespaces, STAGE, STAGED_PROC};
use crate::overlay::Overlay;
use crate::plan::{Mount, Treatment};
use rustix::fs::{CWD, Mode};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags};
use rustix::thread::UnshareFlags;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use yoke_transcript::{Error, Result};

/// One mount, with the strings that the helper needs.
struct Step {
    source: CString,
    target: CString,
    treatment: Treatment,
    /// A hidden folder is covered by an empty file system, and not by a copy of another mount.
    is_hidden_folder: bool,
    /// The target is in the private `/dev`, where the helper makes it.
    is_in_dev: bool,
    tree: Option<OwnedFd>,
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

fn path_of(name: &CStr) -> PathBuf {
    name.to_string_lossy().into_owned().into()
}

impl Step {
    fn of(mount: &Mount) -> io::Result<Self> {
        let is_hidden = mount.treatment == Treatment::Hidden;
        Ok(Self {
            source: if is_hidden { BLOCKED.into() } else { c_path(&mount.source)? },
            target: c_path(&mount.path)?,
            treatment: mount.treatment,
            is_hidden_folder: is_hidden && (mount.source.is_dir() || mount.path == path_of(STAGE)),
            is_in_dev: mount.path.starts_with("/dev/yoke") && !is_hidden,
            tree: None,
        })
    }

    fn clone_source(&mut self) -> Result<(), Errno> {
        if self.is_in_dev {
            let _ = rustix::fs::mkdir(&self.target, Mode::RWXU);
        }
        if self.is_hidden_folder {
            return Ok(());
        }
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
        let tree = mount::open_tree(CWD, &self.source, flags)?;
        if self.treatment != Treatment::Writable {
            make_read_only(tree.as_fd(), c"")?;
        }
        self.tree = Some(tree);
        Ok(())
    }

    fn attach(&mut self) -> Result<(), Errno> {
        let attached = match self.tree.take() {
            Some(tree) => mount::move_mount(
                tree,
                c"",
                CWD,
                &self.target,
                MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
            ),
            None => mount::mount(c"tmpfs", &self.target, c"tmpfs", MountFlags::RDONLY, c"mode=000"),
        };
        match attached {
            // What a view does not have needs no hiding.
            Err(Errno::NOENT | Errno::ACCESS) if self.treatment == Treatment::Hidden => Ok(()),
            other => other,
        }
    }
}

/// Makes a mount namespace in which everything is read-only but for the given mounts. Returns it,
/// and its root folder.
pub fn build(
    namespaces: &Namespaces,
    mounts: &[Mount],
    has_own_proc: bool,
) -> Result<[OwnedFd; 2]> {
    let mut all = vec![
        Mount::in_place("/dev/shm".into(), Treatment::Writable),
        Mount::in_place("/dev/pts".into(), Treatment::Writable),
        Mount::in_place(path_of(STAGE), Treatment::Hidden),
    ];
    if has_own_proc {
        all.push(Mount {
            path: "/proc".into(),
            source: path_of(STAGED_PROC),
            treatment: Treatment::ReadOnly,
        });
    }
    all.extend_from_slice(mounts);
    // A folder cannot be renamed while anything is mounted on it, even out of sight. So the pins go
    // first, and the workspace's own mount covers them. In view they would each be a boundary that
    // `rename` and `link` cannot cross.
    all.sort_by_key(|mount| mount.treatment != Treatment::Pinned);
    let mut steps: Vec<Step> = all.iter().map(Step::of).collect::<io::Result<_>>()?;
    let built = namespaces.run_inside(|outbox| {
        let at = |item| move |errno| Failure { item: Some(item), errno };
        namespaces::unshare(UnshareFlags::NEWNS)?;
        outbox.send(namespaces::open(c"/proc/self/ns/mnt")?)?;
        // Every source is taken before any mount can cover it.
        for (item, step) in steps.iter_mut().enumerate() {
            step.clone_source().map_err(at(item))?;
        }
        make_read_only(CWD, c"/")?;
        for (item, step) in steps.iter_mut().enumerate() {
            step.attach().map_err(at(item))?;
        }
        Ok(outbox.send(namespaces::open(c"/")?)?)
    })?;
    let descriptors = built.map_err(|Failure { item, errno }| {
        Error::file("mount", item.map_or(Path::new("/"), |item| &all[item].path), errno.into())
    })?;
    descriptors.try_into().map_err(|_| Error::failed("too many files are open"))
}

/// Mounts an overlay where views can take it from, and returns that path.
pub fn stage_overlay(namespaces: &Namespaces, overlay: &Overlay) -> io::Result<PathBuf> {
    let escaped = |path: &Path| {
        path.to_string_lossy().replace('\\', "\\\\").replace(',', "\\,").replace(':', "\\:")
    };
    // Without `volatile`, the end of the mount would wait until the whole disk is synced.
    let options = CString::new(format!(
        "lowerdir={},upperdir={},workdir={},userxattr,volatile",
        escaped(&overlay.lower),
        escaped(&overlay.upper()),
        escaped(&overlay.work())
    ))?;
    let staged = path_of(STAGE).join(overlay.folder.file_name().unwrap_or_default());
    let target = c_path(&staged)?;
    let mounted = namespaces.run_inside(|_| {
        let _ = rustix::fs::mkdir(&target, Mode::RWXU);
        Ok(mount::mount(c"overlay", &target, c"overlay", MountFlags::empty(), &*options)?)
    })?;
    mounted.map(|_| staged).map_err(|failure| failure.errno.into())
}

fn make_read_only(from: BorrowedFd<'_>, path: &CStr) -> Result<(), Errno> {
    // struct mount_attr: set, clear, propagation, user namespace. Bit 0 is "read-only".
    let attributes: [u64; 4] = [1, 0, 0, 0];
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the path and the attributes outlive the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            from.as_raw_fd(),
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    checked(result).map(drop)
}

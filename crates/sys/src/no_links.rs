//! Opening a resolved path without following any link, so that one swapped in after the check
//! cannot lead outside the workspace.

use rustix::fs::{AtFlags, FileType, Mode, OFlags, mkdirat, openat, renameat, statat, unlinkat};
use rustix::process::Pid;
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// The folder that holds `path`, and the name in it.
pub fn parent(path: &Path, create: bool) -> io::Result<(OwnedFd, &OsStr)> {
    let flags = PASS_THROUGH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = rustix::fs::open("/", flags, Mode::empty())?;
    for part in path.parent().into_iter().flat_map(Path::iter).skip(1) {
        if create {
            let _ = mkdirat(&folder, part, Mode::from_raw_mode(0o777));
        }
        folder = openat(&folder, part, flags, Mode::empty())?;
    }
    Ok((folder, path.file_name().unwrap_or(".".as_ref())))
}

/// Opens a regular file or a folder. Anything else could block or have no end.
pub fn open(path: &Path) -> io::Result<File> {
    let (folder, name) = parent(path, false)?;
    let kind = FileType::from_raw_mode(statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
    if kind != FileType::RegularFile && kind != FileType::Directory {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(openat(
        folder,
        name,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?
    .into())
}

/// Replaces a file in one step with what `fill` writes. With no `mode`, the old file's is kept.
pub fn replace(
    path: &Path,
    mode: Option<u32>,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let (folder, name) = parent(path, true)?;
    let old = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
    let temporary = format!(".yoke-{}-{:?}.tmp", std::process::id(), std::thread::current().id());
    let _ = unlinkat(&folder, &temporary, AtFlags::empty());
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(openat(&folder, &temporary, flags, Mode::from_raw_mode(0o666))?);
    let written = (|| {
        if let Some(old) = &old {
            let _ = std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid));
            copy_attributes(path, &file);
        }
        if let Some(mode) = mode.map(|mode| mode as _).or(old.map(|old| old.st_mode)) {
            rustix::fs::fchmod(&file, Mode::from_raw_mode(mode))?;
        }
        fill(&mut file)?;
        file.flush()?;
        Ok(renameat(&folder, &temporary, &folder, name)?)
    })();
    if written.is_err() {
        let _ = unlinkat(&folder, &temporary, AtFlags::empty());
    }
    written
}

/// Copies the extended attributes, and so any access control list, as far as the system allows.
fn copy_attributes(from: &Path, to: &File) {
    let mut names = [0; 4096];
    let length = rustix::fs::llistxattr(from, &mut names[..]).unwrap_or(0);
    // The kernel drops a program's capabilities when it is written to, and so must a copy.
    let is_kept = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
    for name in names[..length].split(|&byte| byte == 0).filter(is_kept) {
        let mut value = vec![0; 1 << 16];
        if let Ok(length) = rustix::fs::lgetxattr(from, name, &mut value[..]) {
            let _ =
                rustix::fs::fsetxattr(to, name, &value[..length], rustix::fs::XattrFlags::empty());
        }
    }
}

/// Whether this is a temporary file of [`replace`] whose process was killed.
pub fn is_abandoned(name: &OsStr, about: &Metadata) -> bool {
    const LONGEST_WRITE: Duration = Duration::from_secs(86_400);
    let middle = name.to_str().and_then(|name| name.strip_prefix(".yoke-")?.strip_suffix(".tmp"));
    let writer = middle.and_then(|middle| Pid::from_raw(middle.split('-').next()?.parse().ok()?));
    let Some(writer) = writer.filter(|_| about.is_file()) else { return false };
    let age = about.modified().ok().and_then(|time| time.elapsed().ok());
    // The number may be another process's by now.
    rustix::process::test_kill_process(writer) == Err(rustix::io::Errno::SRCH)
        || age.is_some_and(|age| age > LONGEST_WRITE)
}

/// The content of a regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let mut content = Vec::new();
    if file.metadata()?.len() <= limit {
        file.take(limit + 1).read_to_end(&mut content)?;
        if content.len() as u64 <= limit {
            return Ok(content);
        }
    }
    Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20)))
}

/// Replaces a file in one step, and makes the folders on the way to it.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, None, |file| file.write_all(content))
}

/// Copies a regular file or a link, with its mode and the time of its last change.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (source_folder, source_name) = parent(from, false)?;
    if let Ok(target) = rustix::fs::readlinkat(source_folder, source_name, Vec::new()) {
        let (folder, name) = parent(to, true)?;
        let _ = unlinkat(&folder, name, AtFlags::empty());
        return Ok(rustix::fs::symlinkat(target, folder, name)?);
    }
    let mut source = open(from)?;
    let about = source.metadata()?;
    replace(to, Some(about.mode() & 0o777), |file| {
        io::copy(&mut source, file)?;
        file.set_modified(about.modified()?)
    })
}

/// Makes a folder, and those on the way to it.
pub fn make_folder(path: &Path) -> io::Result<()> {
    parent(&path.join("inside"), true).map(drop)
}

/// Deletes a file, a link or a tree. It is no error if nothing is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = parent(path, false).and_then(|(folder, name)| remove_at(&folder, name));
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn remove_at(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let kind = FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
    if kind != FileType::Directory {
        return Ok(unlinkat(folder, name, AtFlags::empty())?);
    }
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let inner = openat(folder, name, flags, Mode::empty())?;
    let _ = rustix::fs::fchmod(&inner, Mode::RWXU);
    let children: Vec<_> = rustix::fs::Dir::read_from(&inner)?.collect::<Result<_, _>>()?;
    for child in children {
        let child = OsStr::from_bytes(child.file_name().to_bytes());
        if child != "." && child != ".." {
            remove_at(&inner, child)?;
        }
    }
    Ok(unlinkat(folder, name, AtFlags::REMOVEDIR)?)
}

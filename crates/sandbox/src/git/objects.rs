//! Moving new objects from a shadow to the real repository.
//!
//! Git trusts a file in `objects` to hold what its name says. So objects travel as a pack, whose
//! reader works out every name anew and checks that nothing is malformed or missing.

use super::{Git, refs};
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use yoke_sys::{no_links, paths};
use yoke_transcript::Result;

/// Faults that old commits of well-known projects have, and that harm nobody.
const STRICT: &str = "--strict=badTimezone=ignore,zeroPaddedFilemode=ignore,zeroPaddedDate=ignore,\
    badDate=ignore,badEmail=ignore,badName=ignore,missingEmail=ignore,missingTaggerEntry=ignore,\
    missingSpaceBeforeDate=ignore,missingSpaceBeforeEmail=ignore,missingNameBeforeEmail=ignore";
/// Fewer objects are stored loose, as `git fetch` does.
const UNPACK_LIMIT: u32 = 100;

/// The objects that a shadow holds itself.
#[derive(Default)]
pub struct NewObjects {
    loose: Vec<String>,
    pack_indexes: Vec<PathBuf>,
    /// Some came from the remote of a partial clone, which promises those that they link to.
    are_promised: bool,
    /// The files and folders that can go once they are published.
    places: Vec<PathBuf>,
}

impl NewObjects {
    pub fn in_shadow(copy: &Path) -> Self {
        let mut new = Self::default();
        for folder in paths::entries(&copy.join("objects")) {
            let start = folder.file_name().to_string_lossy().into_owned();
            if start == "info" {
                continue;
            }
            for file in paths::entries(&folder.path()) {
                let id = format!("{start}{}", file.file_name().to_string_lossy());
                new.are_promised |= id.ends_with(".promisor");
                if refs::is_object_id(&id) {
                    new.loose.push(id);
                } else if start == "pack" && id.ends_with(".idx") {
                    new.pack_indexes.push(file.path());
                }
                new.places.push(file.path());
            }
        }
        new
    }

    pub fn is_empty(&self) -> bool {
        self.loose.is_empty() && self.pack_indexes.is_empty()
    }

    /// Packs them in the sandbox, and stores them outside it.
    pub fn publish(&self, inside: &Git<'_>, outside: &Git<'_>, common: &Path) -> Result<()> {
        let mut ids: String = self.loose.iter().map(|id| format!("{id}\n")).collect();
        for index in &self.pack_indexes {
            let mut listed = String::new();
            inside.filter(&["show-index"], no_links::open(index)?)?.read_to_string(&mut listed)?;
            let packed = listed.lines().filter_map(|line| line.split(' ').nth(1));
            ids.extend(packed.map(|id| format!("{id}\n")));
        }
        // `--local` leaves out what the real repository has already.
        let arguments = ["pack-objects", "--stdout", "--local", "--quiet", "--window=0"];
        let mut pack = inside.file(&arguments, ids.as_bytes())?;
        if !is_partial_clone(common) || count(&mut pack)? == 0 {
            return store(outside, pack, true);
        }
        // A partial clone lacks objects on purpose, so there only each object itself is checked.
        let mut arguments = vec!["index-pack", "--stdin", "--fsck-objects"];
        if self.are_promised {
            arguments.push("--promisor");
        }
        outside.filter(&arguments, pack).map(drop)
    }

    /// Deletes them from the shadow, which borrows them from now on.
    pub fn remove(&self) {
        for place in &self.places {
            let _ = no_links::remove(place);
        }
    }
}

/// Whether the repository fetches objects only when they are needed.
pub fn is_partial_clone(common: &Path) -> bool {
    paths::entries(&common.join("objects/pack"))
        .any(|file| file.path().extension().is_some_and(|ending| ending == "promisor"))
}

/// How many objects a pack has.
pub fn count(pack: &mut File) -> io::Result<u32> {
    let mut header = [0; 12];
    pack.rewind()?;
    pack.read_exact(&mut header)?;
    pack.rewind()?;
    Ok(u32::from_be_bytes([header[8], header[9], header[10], header[11]]))
}

/// Adds a pack's objects to a repository. One that a command made is checked.
pub fn store(git: &Git<'_>, mut pack: File, is_checked: bool) -> Result<()> {
    let mut arguments = match count(&mut pack)? {
        0 => return Ok(()),
        1..UNPACK_LIMIT => vec!["unpack-objects", "-q"],
        _ => vec!["index-pack", "--stdin"],
    };
    if is_checked {
        arguments.push(STRICT);
    }
    git.filter(&arguments, pack).map(drop)
}

/// Moves the files that Git LFS stored in a shadow. Each is named by the hash of its content.
pub fn publish_large_files(copy: &Path, common: &Path) -> Result<()> {
    let children = |entry: std::fs::DirEntry| paths::entries(&entry.path());
    for file in paths::entries(&copy.join("lfs/objects")).flat_map(children).flat_map(children) {
        let name = file.file_name().to_string_lossy().into_owned();
        if !refs::is_object_id(&name) {
            continue;
        }
        let place = common.join("lfs/objects").join(&name[..2]).join(&name[2..4]).join(&name);
        if !place.exists() {
            no_links::replace(&paths::resolve(&place), None, |stored| {
                copy_verified(no_links::open(&file.path())?, stored, &name)
            })?;
        }
        no_links::remove(&file.path())?;
    }
    Ok(())
}

fn copy_verified(mut from: File, to: &mut File, hash: &str) -> io::Result<()> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = from.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
        to.write_all(&buffer[..length])?;
    }
    if hex::encode(hasher.finalize()) != hash {
        return Err(io::Error::other(format!("the LFS file {hash} is damaged")));
    }
    Ok(())
}

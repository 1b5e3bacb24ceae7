//! The index, as a list of entries. The file itself is never published: its caches could make the
//! user's git commit other content than it shows.

use super::Git;
use super::change::{Change, Changes};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use yoke_transcript::{Error, Result};

const GITLINK: &str = "160000";
/// The ids of the empty file, which is what `git add --intent-to-add` records.
const EMPTY_BLOBS: [&str; 2] = ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a936"];
const INTENT_TO_ADD: u32 = 1 << 29;

/// One line `TAG MODE ID STAGE` of a path. A path with a conflict has several.
pub struct Entry<'a> {
    pub skips_worktree: bool,
    mode: &'a str,
    pub id: &'a str,
    stage: &'a str,
}

impl Entry<'_> {
    pub fn is_gitlink(&self) -> bool {
        self.mode == GITLINK
    }
}

pub fn entries(value: Option<&String>) -> impl Iterator<Item = Entry<'_>> {
    value.into_iter().flat_map(|lines| lines.lines()).filter_map(|line| {
        let [tag, mode, id, stage] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some(Entry { skips_worktree: tag == "S", mode, id, stage })
    })
}

/// A line for each entry, with its path after a tab, quoted as git does.
pub fn list(git: &Git<'_>) -> Result<String> {
    git.text(&["ls-files", "--stage", "-t"], &[])
}

/// A path of a listing as it is on disk.
pub fn unquoted(path: &str) -> PathBuf {
    let Some(quoted) = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return path.into();
    };
    let mut bytes = quoted.bytes();
    let mut plain = Vec::new();
    while let Some(byte) = bytes.next() {
        let escaped = if byte == b'\\' { bytes.next() } else { None };
        plain.push(match escaped {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(first & 7, |value, digit| value << 3 | digit & 7)
            }
            Some(letter) => b"abtnvfr"
                .iter()
                .position(|known| *known == letter)
                .map_or(letter, |place| 7 + place as u8),
        });
    }
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(plain).into()
}

/// The entries that a listing has for these paths.
pub fn values<'a>(listing: &'a str, paths: &BTreeSet<&str>) -> BTreeMap<&'a str, String> {
    let mut found = BTreeMap::<&str, String>::new();
    for (entry, path) in listing.lines().filter_map(|line| line.split_once('\t')) {
        if paths.contains(path) {
            *found.entry(path).or_default() += &format!("{entry}\n");
        }
    }
    found
}

pub fn changes(before: &str, after: &str) -> Changes {
    // Most lines are the same in both, and at the ends they need no hashing.
    let mut old: Vec<&str> = before.lines().collect();
    let mut new: Vec<&str> = after.lines().collect();
    while !old.is_empty() && old.last() == new.last() {
        old.pop();
        new.pop();
    }
    let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let [old, new] = [&old, &new].map(|lines| lines[same..].iter().collect::<HashSet<_>>());
    let differing = old.symmetric_difference(&new);
    let paths: BTreeSet<&str> =
        differing.filter_map(|line| Some(line.split_once('\t')?.1)).collect();
    let mut old = values(before, &paths);
    let mut new = values(after, &paths);
    let change = |path: &str| Change { old: old.remove(path), new: new.remove(path) };
    paths.iter().map(|path| path.to_string()).zip(paths.iter().copied().map(change)).collect()
}

/// The paths among `changes` that are only announced, and have no content in the index yet.
pub fn intended(git: &Git<'_>, changes: &Changes) -> Result<Vec<String>> {
    let is_empty = |entry: Entry<'_>| EMPTY_BLOBS.iter().any(|id| entry.id.starts_with(id));
    if !changes.values().any(|change| entries(change.new.as_ref()).any(is_empty)) {
        return Ok(Vec::new());
    }
    let details = git.text(&["ls-files", "--stage", "--debug"], &[])?;
    let mut found = Vec::new();
    let mut path = "";
    for line in details.lines() {
        if !line.starts_with(' ') {
            path = line.split_once('\t').map_or("", |(_, path)| path);
        } else if let Some((_, flags)) = line.split_once("flags: ")
            && u32::from_str_radix(flags, 16).is_ok_and(|flags| flags & INTENT_TO_ADD != 0)
            && changes.contains_key(path)
        {
            found.push(path.into());
        }
    }
    Ok(found)
}

/// Fails if an entry names content that the repository does not have.
pub fn check_objects(git: &Git<'_>, changes: &Changes) -> Result<()> {
    let new = changes.values().flat_map(|change| entries(change.new.as_ref()));
    let needed = new.filter(|entry| !entry.is_gitlink() && !entry.skips_worktree);
    let ids: String = needed.map(|entry| format!("{}\n", entry.id)).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let kinds = git.text(&["cat-file", "--batch-check=%(objecttype)"], ids.as_bytes())?;
    match kinds.lines().find(|kind| *kind != "blob") {
        Some(fault) => {
            Err(Error::failed(format!("the index names an object that is no file: {fault}")))
        }
        None => Ok(()),
    }
}

/// Writes the new entries to the index at `file`. Git takes the lock, and refuses unsafe paths.
pub fn write(git: &Git<'_>, file: &Path, changes: &Changes) -> Result<()> {
    let mut removals = String::new();
    let mut additions = String::new();
    let mut skipped = String::new();
    for (path, change) in changes {
        if let Some(entry) = entries(change.old.as_ref()).next() {
            removals += &format!("0 {}\t{path}\n", "0".repeat(entry.id.len()));
        }
        for Entry { skips_worktree, mode, id, stage } in entries(change.new.as_ref()) {
            additions += &format!("{mode} {id} {stage}\t{path}\n");
            if skips_worktree {
                skipped += &format!("{path}\n");
            }
        }
    }
    let written = file.metadata().and_then(|about| about.modified());
    git.text(&["update-index", "--index-info"], (removals + &additions).as_bytes())?;
    if !skipped.is_empty() {
        git.text(&["update-index", "--skip-worktree", "--stdin"], skipped.as_bytes())?;
    }
    // Git distrusts the cached state of any file that is as new as the index, and reads it again.
    // This git had no work tree to read, so the index keeps its old time and the next git does it.
    if let Ok(written) = written {
        std::fs::File::open(file)?.set_modified(written)?;
    }
    Ok(())
}

/// Which of `files` the work tree at `folder` tracks, each with whether its content is the staged one.
pub fn tracked_files(
    git: &Git<'_>,
    folder: &Path,
    files: &[&Path],
) -> Result<BTreeMap<PathBuf, bool>> {
    let mut arguments = vec!["ls-files", "--stage", "-z", "--"];
    arguments.extend(files.iter().filter_map(|file| file.strip_prefix(folder).ok()?.to_str()));
    let listed = git.with("GIT_LITERAL_PATHSPECS", "1").text(&arguments, &[])?;
    let mut tracked = BTreeMap::new();
    for (entry, path) in listed.split_terminator('\0').filter_map(|line| line.split_once('\t')) {
        let file = folder.join(path);
        let content = yoke_sys::no_links::read(&file, 16 << 20).unwrap_or_default();
        let id = git.text(&["hash-object", "--no-filters", "--stdin"], &content)?;
        tracked.insert(file, entry.split(' ').nth(1) == Some(id.trim()));
    }
    Ok(tracked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_path_is_read_as_git_wrote_it() {
        assert_eq!(unquoted(r#""a/\303\251\t\"\\""#), Path::new("a/é\t\"\\"));
    }

    #[test]
    fn a_change_holds_every_stage_of_its_path() {
        let before = "H 100644 a 0\tgone\nH 100644 b 0\tsame\nM 100644 c 2\tx\nM 100644 d 3\tx\n";
        let after = "H 100644 b 0\tsame\nM 100644 e 2\tx\nM 100644 d 3\tx\n";
        let changes = changes(before, after);
        assert_eq!(Vec::from_iter(changes.keys()), ["gone", "x"]);
        assert_eq!(changes["gone"].new, None);
        assert_eq!(changes["x"].new.as_deref(), Some("M 100644 e 2\nM 100644 d 3\n"));
    }
}

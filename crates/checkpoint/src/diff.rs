//! Changes as unified diffs.

use crate::change::Change;
use crate::manifest::{Entry, Kind};
use crate::objects::copy_and_hash;
use crate::store::Store;
use std::io;
use std::time::Duration;
use yoke_sys::no_links;
use yoke_transcript::Result;

/// A larger file is only named, since comparing its lines takes many times its size in memory.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Once a diff is this long, the rest of the files are only named.
const MAX_TOTAL_BYTES: usize = 32 << 20;

impl Store<'_> {
    /// The changes as one unified diff.
    pub fn diff_all(&self, changes: &[Change]) -> Result<String> {
        let mut text = String::new();
        for change in changes {
            if text.len() < MAX_TOTAL_BYTES && !change.notes.is_incidental {
                text += &self.diff(change)?;
            } else if change.is_file() {
                text += &format!("{}: {}\n", change.path.display(), change.verb());
            }
        }
        Ok(text)
    }

    /// The change as a unified diff.
    pub fn diff(&self, change: &Change) -> Result<String> {
        let name = change.path.to_string_lossy();
        let Change { then, now, .. } = change;
        if let Some(place) = &change.moved_to {
            return Ok(format!("{name} is now at {}\n", place.display()));
        } else if then.has_object() && then.kind == now.kind && then.object == now.object {
            return Ok(format!("{name}: mode {:o} is now {:o}\n", then.mode, now.mode));
        }
        let before = self.saved_content(then);
        let after = self.saved_content(now).or_else(|_| self.present_content(change));
        Ok(match (before, after) {
            (Ok(before), Ok(after)) => unified_diff(&name, before.as_deref(), after.as_deref()),
            (Err(cause), _) | (_, Err(cause)) => {
                format!("{name}: {}, and not shown: {cause}\n", change.verb())
            }
        })
    }

    fn saved_content(&self, entry: &Entry) -> io::Result<Option<Vec<u8>>> {
        if !entry.has_object() {
            return Ok(None);
        }
        match self.objects.read_within(&entry.object, MAX_FILE_BYTES)? {
            Some(content) => Ok(Some(content)),
            None => Err(io::Error::other("it is over the limit of 4 MiB")),
        }
    }

    fn present_content(&self, change: &Change) -> io::Result<Option<Vec<u8>>> {
        let path = self.root().join(&change.path);
        let content = if change.now.kind == Kind::Link {
            path.read_link()?.into_os_string().into_encoded_bytes()
        } else {
            no_links::read(&path, MAX_FILE_BYTES)?
        };
        if copy_and_hash(&content[..], &mut io::sink())? != change.now.object {
            return Err(io::Error::other("it has changed again since"));
        }
        Ok(Some(content))
    }
}

/// A unified diff of a file that may be absent on either side.
pub fn unified_diff(name: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    if before == after {
        return String::new();
    } else if before.iter().chain(&after).any(|content| content.contains(&0)) {
        return format!("Binary file {name} differs\n");
    }
    let label = |side: &str, content: Option<&[u8]>| {
        content.map_or("/dev/null".into(), |_| format!("{side}/{name}"))
    };
    let [old, new] =
        [before, after].map(|content| String::from_utf8_lossy(content.unwrap_or_default()));
    // `diff_lines` would also end a line at a lone carriage return.
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .newline_terminated(true)
        .diff_slices(&old[..], &new[..]);
    format!("--- {}\n+++ {}\n{}", label("a", before), label("b", after), diff.unified_diff())
}

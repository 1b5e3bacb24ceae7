//! Taking one author's change out of a file that someone else has changed since.

use crate::change::Change;
use crate::manifest::{Entry, Kind};
use crate::store::Store;
use similar::{Algorithm, DiffTag};
use std::time::{Duration, Instant};
use yoke_sys::no_links;

const MAX_MERGED_BYTES: u64 = 2 << 20;
/// Merging takes time by the square of the lines that differ.
const MAX_CHANGED_LINES: usize = 5000;
/// A comparison that runs out of time reports more lines than differ, so nothing is merged then.
const COMPARING: Duration = Duration::from_secs(1);

impl Store<'_> {
    /// `change.then`, which someone else made out of `after`, without what led from `before` to `after`.
    pub(crate) fn merge(&self, change: &Change, after: Entry, before: Entry) -> Option<Entry> {
        let theirs = change.then;
        if theirs.kind != after.kind || theirs.kind != before.kind || theirs.kind == Kind::Skipped {
            return None;
        }
        let mode = if theirs.mode == after.mode { before.mode } else { theirs.mode };
        let object = if theirs.object == after.object || theirs.object == before.object {
            before.object
        } else if before.object == after.object {
            theirs.object
        } else if theirs.kind == Kind::File {
            let saved =
                |entry: Entry| self.objects.read_within(&entry.object, MAX_MERGED_BYTES).ok()?;
            let their_text = if theirs.object == change.now.object {
                no_links::read(&self.root().join(&change.path), MAX_MERGED_BYTES).ok()?
            } else {
                saved(theirs)?
            };
            let texts = [saved(after)?, their_text, saved(before)?];
            let is_binary = texts.iter().any(|text| text.contains(&0));
            if is_binary || texts[1..].iter().any(|text| differs_much(&texts[0], text)) {
                return None;
            }
            let merged = diffy::merge_bytes(&texts[0], &texts[1], &texts[2]).ok()?;
            self.objects.put(&merged[..]).ok()?
        } else {
            return None;
        };
        Some(Entry { kind: theirs.kind, mode, stamp: 0, object })
    }
}

fn differs_much(old: &[u8], new: &[u8]) -> bool {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split(|&byte| byte == b'\n')));
    let deadline = Some(Instant::now() + COMPARING);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let changed = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
    changed.map(|step| step.old_range().len() + step.new_range().len()).sum::<usize>()
        > MAX_CHANGED_LINES
}

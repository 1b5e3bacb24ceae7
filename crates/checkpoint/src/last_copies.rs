//! Keeping a new file that may be all that is left of one which cannot go back.

use crate::change::{Cause, Change, Left, Plan};
use crate::journal::Edit;
use crate::manifest::Kind;
use crate::objects::Hash;
use std::collections::HashSet;
use std::ffi::OsStr;

/// A call that removes one file and adds another may have renamed, packed or converted it. So if
/// the first cannot go back, the second stays, and so does any other copy. `calls` are the edits
/// of each call.
pub fn keep(plan: &mut Plan, calls: &[Vec<Edit>]) {
    let is_blocked = |left: &&Left| matches!(left.cause, Cause::Conflict | Cause::NeverSaved);
    let blocked: HashSet<&OsStr> =
        plan.left.iter().filter(is_blocked).map(|left| left.path.as_os_str()).collect();
    let mut contents: HashSet<Hash> = HashSet::new();
    let mut added: HashSet<&OsStr> = HashSet::new();
    for edits in calls {
        let of_blocked = || edits.iter().filter(|edit| blocked.contains(&*edit.path));
        contents.extend(
            of_blocked().filter(|edit| edit.before.has_object()).map(|edit| edit.before.object),
        );
        if of_blocked()
            .any(|edit| edit.after.kind == Kind::Absent && edit.before.kind != Kind::Folder)
        {
            added.extend(
                edits
                    .iter()
                    .filter(|edit| edit.before.kind == Kind::Absent)
                    .map(|edit| &*edit.path),
            );
        }
    }
    let is_last_copy = |change: &mut Change| {
        change.then.kind == Kind::Absent
            && change.now.has_object()
            && (added.contains(change.path.as_os_str()) || contents.contains(&change.now.object))
    };
    let kept: Vec<Change> = plan.changes.extract_if(.., is_last_copy).collect();
    plan.left.extend(kept.into_iter().map(|change| Left::new(change.path, Cause::LastCopy)));
}

//! The first files of a workspace, for a model that cannot find them itself.

use crate::sandbox::Boundary;

const MAX_DEPTH: usize = 4;

/// The files and folders as deep as `limit` entries reach; nothing if there are more at the top.
pub fn first_files(boundary: &Boundary, limit: usize) -> Option<Vec<String>> {
    (1..=MAX_DEPTH).map_while(|depth| down_to(depth, boundary, limit)).last()
}

fn down_to(depth: usize, boundary: &Boundary, limit: usize) -> Option<Vec<String>> {
    let mut walk = ignore::WalkBuilder::new(boundary.root());
    walk.max_depth(Some(depth)).require_git(false).parents(false).sort_by_file_name(Ord::cmp);
    let mut names = Vec::new();
    for entry in walk.build().flatten() {
        let is_protected = boundary.protected().iter().any(|path| path == entry.path());
        let name = entry.path().strip_prefix(boundary.root()).ok().and_then(|name| name.to_str());
        match name {
            Some("") | None => {}
            Some(_) if is_protected => {}
            Some(_) if names.len() == limit => return None,
            Some(name) => names.push(name.to_string()),
        }
    }
    Some(names)
}

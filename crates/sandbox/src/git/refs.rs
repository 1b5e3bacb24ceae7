//! Reading refs from their files. Git itself must not be run on a shadow outside the sandbox.

use super::layout::Listing;
use std::collections::BTreeMap;
use std::path::Path;
use yoke_sys::no_links;
use yoke_transcript::{Error, Result};

const MAX_PACKED_BYTES: u64 = 256 << 20;
pub const SYMBOLIC: &str = "ref: ";

/// Each ref's name, with an object's id or `ref: NAME`.
pub type Refs = BTreeMap<String, String>;

pub fn is_object_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The rules of `git check-ref-format`.
pub fn is_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.starts_with("refs/")
        && name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && !name.contains("..")
        && !name.contains("@{")
        && !name.ends_with('.')
}

/// Whether this is what HEAD or a ref may hold.
pub fn is_value(text: &str) -> bool {
    text.strip_prefix(SYMBOLIC).map_or_else(|| is_object_id(text), is_name)
}

/// Every ref of the repository at `top`. One whose file is unreadable or malformed has that text,
/// for which [`is_value`] is false.
pub fn read(top: &Path, listing: &Listing) -> Result<Refs> {
    let mut refs = Refs::new();
    // Loose refs are read first, as git does: packing writes `packed-refs` and then removes them.
    for name in listing.keys().filter(|name| name.starts_with("refs/")) {
        match no_links::read(&top.join(name), 4096) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            content => {
                let value = String::from_utf8_lossy(&content.unwrap_or_default()).trim().into();
                refs.insert(name.clone(), value);
            }
        }
    }
    let packed = top.join("packed-refs");
    if yoke_sys::paths::exists(&packed) {
        let content = no_links::read(&packed, MAX_PACKED_BYTES)
            .map_err(|cause| Error::failed(format!("packed-refs cannot be read: {cause}")))?;
        for line in String::from_utf8_lossy(&content).lines() {
            match line.split_once(' ') {
                _ if line.starts_with(['#', '^']) => {}
                Some((id, name)) if is_object_id(id) => {
                    refs.entry(name.into()).or_insert_with(|| id.into());
                }
                _ => return Err(Error::failed("packed-refs is damaged")),
            }
        }
    }
    let is_private =
        |name: &str| ["refs/replace/", "refs/bisect/"].iter().any(|start| name.starts_with(start));
    refs.retain(|name, _| is_name(name) && !is_private(name));
    Ok(refs)
}

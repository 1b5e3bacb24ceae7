//! The former home of helpers that now live in `yoke-sys` and `yoke-text`.

#[cfg(unix)]
pub use yoke_sys::child as process;
pub use yoke_sys::{Folder, date, env, home, now_ms, utc};
pub use yoke_text::*;

use crate::error::Result;
use std::path::Path;

/// See [`yoke_sys::read_user_file`].
pub fn read_user_file(path: &Path) -> Result<String> {
    Ok(yoke_sys::read_user_file(path)?)
}

/// See [`yoke_sys::write_atomically`].
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(yoke_sys::write_atomically(path, bytes)?)
}

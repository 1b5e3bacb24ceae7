//! `yoke init`.

use crate::terminal::say;
use std::io::Write;
use std::path::Path;
use yoke_agent::{Error, Result};

pub fn run() -> Result<u8> {
    let path = Path::new("yoke.toml");
    if path.symlink_metadata().is_ok() {
        return Err(
            Error::usage("yoke.toml exists already").hint("edit it, and then run `yoke trust`")
        );
    }
    let written = std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(include_bytes!("init.toml")));
    written.map_err(|cause| Error::file("write", path, cause))?;
    yoke_agent::trust(Some(path))?;
    say("wrote yoke.toml. Run `yoke trust` after each change to it, and `yoke` to start");
    Ok(0)
}

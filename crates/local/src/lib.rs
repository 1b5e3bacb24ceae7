//! llama.cpp as a yoke device: downloads, conversion, chat templates, grammars and the KV cache.
//!
//! ```no_run
//! let device = yoke_local::Local::open("default", &Default::default(), None)?;
//! let model = yoke_model::Model::from(device);
//! # Ok::<(), yoke_transcript::Error>(())
//! ```

mod convert;
mod cpu;
mod device;
mod embed;
mod engine;
mod format;
mod grammar;
mod guidance;
mod guide;
mod hub;
mod inspect;
mod memory;
mod probe;
mod profile;
mod prompt;
mod python;
mod store;
mod template;
mod turn;

pub use cpu::cpu_use;
pub use device::Local;
pub use embed::Embedder;
pub use engine::backend::system_info;
pub use engine::gpu::gpus;
pub use inspect::{Candidate, Completion, Piece, Tokenizer};
pub use store::pull;

/// Tells the user about slow or surprising work.
fn say(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "yoke: {}", yoke_text::printable(&message.to_string()));
}

fn progress_bar(label: &str, bytes: u64) -> indicatif::ProgressBar {
    let style =
        indicatif::ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let bar =
        indicatif::ProgressBar::new(bytes).with_message(yoke_text::printable(label).into_owned());
    bar.with_style(style.expect("the template is valid"))
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// Fails before a long job that would run out of disk.
fn ensure_room(folder: &std::path::Path, bytes: u64) -> yoke_transcript::Result<()> {
    let free = rustix::fs::statvfs(folder)
        .map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    if free >= bytes {
        return Ok(());
    }
    let needed = indicatif::HumanBytes(bytes);
    let free = indicatif::HumanBytes(free);
    Err(yoke_transcript::Error::failed(format!(
        "too little disk space in {}: {needed} needed, {free} free",
        folder.display()
    ))
    .hint("free some space, or point HF_HOME and XDG_CACHE_HOME at a larger disk"))
}

//! Whether a model fits in this machine's memory.

use indicatif::HumanBytes;

/// About what the cache of a short conversation and llama.cpp's buffers take.
pub const WORKING_ROOM: u64 = 1 << 30;

/// Says whether weights of this size fit. One that does not is still fetched, since it may be meant
/// for a GPU or for another machine.
pub fn announce(name: &str, weights: u64) {
    let Some(memory) = installed() else { return };
    let needed = weights.saturating_add(WORKING_ROOM);
    let sizes = format!("about {} of this machine's {}", HumanBytes(needed), HumanBytes(memory));
    if needed <= memory {
        crate::say(format_args!("{name} fits in memory: it needs {sizes}"));
    } else {
        crate::say(format_args!(
            "{name} does not fit in memory: it needs {sizes}; press Ctrl-C to choose a smaller model or quantisation"
        ));
    }
}

/// The machine's memory, or its container's limit if that is lower.
fn installed() -> Option<u64> {
    // SAFETY: `sysconf` only reads a number.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    // SAFETY: as above.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    let physical = u64::try_from(pages).ok()? * u64::try_from(page_size).ok()?;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    Some(limit.and_then(|limit| limit.trim().parse().ok()).unwrap_or(u64::MAX).min(physical))
}

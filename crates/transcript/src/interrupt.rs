//! Asking work in progress to stop.

use crate::error::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use yoke_sys::Flag;

/// A flag that devices and tools watch. Clones share it, and raising it wakes whatever waits.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Flag);

impl Interrupt {
    /// How often a wait looks at a flag that a signal handler sets, since a handler wakes nobody.
    pub const POLL: Duration = Flag::POLL;

    /// Asks the work to stop.
    pub fn raise(&self) {
        self.0.raise();
    }

    /// Lets work start again.
    pub fn lower(&self) {
        self.0.lower();
    }

    /// Whether someone asked the work to stop.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised()
    }

    /// Fails once the flag is raised.
    pub fn check(&self) -> Result<()> {
        if self.is_raised() { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Sleeps, unless the flag is raised first.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        self.0.sleep(duration);
        self.check()
    }
}

/// Wraps a flag that a signal handler sets.
impl From<Arc<AtomicBool>> for Interrupt {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag.into())
    }
}

/// The flag itself, with which a waiter registers to be woken.
impl AsRef<Flag> for Interrupt {
    fn as_ref(&self) -> &Flag {
        &self.0
    }
}

//! Noticing that a command has opened a file.

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Opens {
    notices: Option<OwnedFd>,
    names: BTreeMap<i32, PathBuf>,
}

impl Opens {
    /// Reports `name` whenever `file` is opened. It only feeds a hint, so a failure is let pass.
    pub fn watch(&mut self, file: &Path, name: &Path) {
        if self.notices.is_none() {
            self.notices = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        }
        if let Some(notices) = &self.notices
            && let Ok(watch) = inotify::add_watch(notices, file, WatchFlags::OPEN)
        {
            self.names.insert(watch, name.into());
        }
    }

    /// What was opened since this was last asked.
    pub fn take(&mut self) -> Vec<PathBuf> {
        let Some(notices) = &self.notices else { return Vec::new() };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(notices, &mut buffer);
        let mut opened = Vec::new();
        while let Ok(event) = reader.next() {
            if let Some(name) = self.names.get(&event.wd())
                && event.events().contains(inotify::ReadFlags::OPEN)
                && !opened.contains(name)
            {
                opened.push(name.clone());
            }
        }
        opened
    }
}

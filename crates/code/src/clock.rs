//! The clock that a script sees: recorded readings first, then the real time.

use std::collections::VecDeque;
use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970, each with how often in a row it was read.
pub type Readings = Vec<(u64, u64)>;

#[derive(Default)]
pub struct Clock {
    pub feed: VecDeque<(u64, u64)>,
    pub read: Readings,
}

impl Clock {
    pub fn now(&mut self) -> u64 {
        let real = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let now = match self.feed.pop_front() {
            Some((time, count)) if count > 1 => {
                self.feed.push_front((time, count - 1));
                time
            }
            Some((time, _)) => time,
            None => real().as_millis() as u64,
        };
        match self.read.last_mut() {
            Some((time, count)) if *time == now => *count += 1,
            _ => self.read.push((now, 1)),
        }
        now
    }
}

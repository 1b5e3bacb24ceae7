//! A bound on the time that goes into rebuilding the variables of scripts.
//!
//! A script that is killed takes its interpreter with it, and the next one replays all earlier
//! scripts. Without a bound, many kills would take time by the square of their number.

use std::time::Duration;

/// Rebuilds that take less than this together are never given up.
const FREE: Duration = Duration::from_secs(1);
/// Beyond that, they may take this many times as long as the latest.
const MAX_TIMES: u32 = 3;

/// The rebuilds since the variables were last given up.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rebuilds {
    total: Duration,
    latest: Duration,
}

impl Rebuilds {
    pub fn allow_another(self) -> bool {
        self.total <= FREE + self.latest * MAX_TIMES
    }

    #[must_use]
    pub fn with(self, latest: Duration) -> Self {
        Self { total: self.total + latest, latest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of all rebuilds, and how often the variables go, if every other script is killed.
    fn simulate(pairs: u32, each: Duration) -> (Duration, u32) {
        let mut rebuilds = Rebuilds::default();
        let mut live = Duration::ZERO;
        let mut total = Duration::ZERO;
        let mut resets = 0;
        for _ in 0..pairs {
            live += each;
            if rebuilds.allow_another() {
                rebuilds = rebuilds.with(live);
                total += live;
            } else {
                rebuilds = Rebuilds::default();
                live = Duration::ZERO;
                resets += 1;
            }
        }
        (total, resets)
    }

    #[test]
    fn rebuilding_is_linear_and_cheap_variables_are_kept() {
        let each = Duration::from_millis(300);
        for pairs in [40, 400, 4000] {
            assert!(simulate(pairs, each).0 < each * pairs * 4);
        }
        assert_eq!(simulate(40, Duration::from_millis(1)).1, 0);
    }
}

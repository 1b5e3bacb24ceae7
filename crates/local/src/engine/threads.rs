//! How many threads run the model.
//!
//! llama.cpp's threads spin while they wait for each other. If another program takes a core from one,
//! the rest wait for it at every operation, and two threads become ten times slower than one.

use std::time::{Duration, Instant};

/// Work is judged in stretches of this length, so that a short disturbance does not count.
const STRETCH: Duration = Duration::from_secs(1);
/// After this much work with fewer threads, all are tried again.
const RETRY_AFTER: Duration = Duration::from_secs(30);
/// Threads that get less of their cores than this are sharing them.
const FAIR_SHARE: f64 = 0.8;
/// With fewer preemptions a second, the threads have been waiting for the disk, and not for a core.
const LEAST_PREEMPTIONS: f64 = 20.0;

pub struct Threads {
    pub count: u32,
    most: u32,
    is_fixed: bool,
    stretch: Usage,
    since_change: Duration,
}

/// What the process has used while it ran the model.
#[derive(Default, Clone, Copy)]
struct Usage {
    wall: Duration,
    cpu: Duration,
    preemptions: u64,
}

impl Threads {
    pub fn new(most: u32, is_fixed: bool) -> Self {
        Self {
            count: most,
            most,
            is_fixed,
            stretch: Usage::default(),
            since_change: Duration::ZERO,
        }
    }

    /// Does some work with the present count, and may then change it.
    pub fn watch<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (began, (cpu_before, preemptions_before)) = (Instant::now(), used_so_far());
        let outcome = work();
        let (cpu, preemptions) = used_so_far();
        self.record(Usage {
            wall: began.elapsed(),
            cpu: cpu.saturating_sub(cpu_before),
            preemptions: preemptions.saturating_sub(preemptions_before),
        });
        outcome
    }

    fn record(&mut self, usage: Usage) {
        self.stretch.wall += usage.wall;
        self.stretch.cpu += usage.cpu;
        self.stretch.preemptions += usage.preemptions;
        if self.is_fixed || self.stretch.wall < STRETCH {
            return;
        }
        let Usage { wall, cpu, preemptions } = std::mem::take(&mut self.stretch);
        self.since_change += wall;
        let cores = cpu.div_duration_f64(wall);
        let is_crowded = cores < FAIR_SHARE * f64::from(self.count)
            && preemptions as f64 > LEAST_PREEMPTIONS * wall.as_secs_f64();
        if is_crowded && self.count > 1 {
            (self.count, self.since_change) = ((cores as u32).max(1), Duration::ZERO);
        } else if self.since_change >= RETRY_AFTER {
            (self.count, self.since_change) = (self.most, Duration::ZERO);
        }
    }
}

/// The process's CPU time, and how often one of its threads has had to give up its core.
fn used_so_far() -> (Duration, u64) {
    // SAFETY: the struct has only numbers, and `getrusage` only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    (duration(usage.ru_utime) + duration(usage.ru_stime), usage.ru_nivcsw as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage(seconds: f64, cores: f64, preemptions: u64) -> Usage {
        let wall = Duration::from_secs_f64(seconds);
        Usage { wall, cpu: wall.mul_f64(cores), preemptions }
    }

    #[test]
    fn threads_are_cut_to_the_cores_that_they_get() {
        let cases = [
            ("idle", false, usage(1.0, 3.9, 50), 4),
            ("crowded", false, usage(1.0, 2.4, 200), 2),
            ("starved", false, usage(1.0, 0.3, 200), 1),
            ("briefly crowded", false, usage(0.2, 2.4, 200), 4),
            ("reading the disk", false, usage(1.0, 0.5, 2), 4),
            ("set by the user", true, usage(1.0, 2.4, 200), 4),
        ];
        for (name, is_fixed, used, count) in cases {
            let mut threads = Threads::new(4, is_fixed);
            threads.record(used);
            assert_eq!(threads.count, count, "{name}");
        }
    }

    #[test]
    fn all_threads_are_tried_again_after_a_while() {
        let mut threads = Threads::new(4, false);
        let stretches = [usage(1.0, 1.2, 200), usage(20.0, 0.7, 4000), usage(20.0, 1.0, 0)];
        let counts = stretches.map(|used| {
            threads.record(used);
            threads.count
        });
        assert_eq!(counts, [1, 1, 4]);
    }
}

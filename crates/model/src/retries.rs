//! Whether a failed turn is tried again, and after what wait.

use std::time::Duration;
use yoke_transcript::{Error, ErrorCode, ErrorKind, Result};

/// A hint of up to this is heeded whatever the patience.
const SHORT_HINT: Duration = Duration::from_secs(120);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
const LONGEST_BACKOFF_WHEN_BUSY: Duration = Duration::from_secs(30);

/// The retries of one turn.
pub struct Retries {
    most: u32,
    patience: Duration,
    /// Of faults that count against `most`.
    counted: u32,
    /// Of a busy server, which count against `patience`.
    busy: u32,
    waited: Duration,
}

impl Retries {
    pub fn new(most: u32, patience: Duration) -> Self {
        Self { most, patience, counted: 0, busy: 0, waited: Duration::ZERO }
    }

    /// The wait before the next try and what to tell the user, or the error that ends the turn.
    pub fn after(&mut self, error: Error) -> Result<(Duration, String)> {
        let ErrorKind::Transient { wait: hint } = error.kind() else { return Err(error) };
        let is_busy = matches!(error.code(), ErrorCode::RateLimit | ErrorCode::Overloaded);
        let is_patient = is_busy && !self.patience.is_zero();
        let left = self.patience.saturating_sub(self.waited);
        if let Some(hint) = hint.filter(|hint| *hint > left.max(SHORT_HINT)) {
            let hint = format!(
                "the server asks for a wait of {} s; continue the run then",
                hint.as_secs()
            );
            return Err(error.into_outage().hint(hint));
        }
        let (wait, progress) = match (is_patient, left.is_zero(), self.counted < self.most) {
            (true, false, _) => self.wait_out(hint, left),
            (false, _, true) => self.count(hint),
            _ => return Err(error.into_outage()),
        };
        self.waited += wait;
        let cause = error.message().trim_end_matches('.');
        tracing::info!(code = %error.code(), "retrying: {cause}");
        Ok((wait, format!("{cause}; {progress}")))
    }

    fn count(&mut self, hint: Option<Duration>) -> (Duration, String) {
        let wait = hint.unwrap_or_else(|| backoff(self.counted, LONGEST_BACKOFF));
        self.counted += 1;
        (wait, format!("retry {} of {} in {:.1} s", self.counted, self.most, wait.as_secs_f64()))
    }

    fn wait_out(&mut self, hint: Option<Duration>, left: Duration) -> (Duration, String) {
        let backoff = backoff(self.busy, LONGEST_BACKOFF_WHEN_BUSY).min(left);
        let wait = match hint {
            Some(hint) if self.busy < self.most => hint,
            // A server that keeps saying "at once" must not be asked without pause.
            Some(hint) => hint.max(backoff),
            None => backoff,
        };
        self.busy += 1;
        let seconds = wait.as_secs_f64();
        (
            wait,
            format!("retry {} in {seconds:.1} s, for up to {} s more", self.busy, left.as_secs()),
        )
    }
}

fn backoff(attempt: u32, longest: Duration) -> Duration {
    let doubled = Duration::from_millis(500 << attempt.min(8));
    doubled.min(longest).mul_f64(0.75 + fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(600);

    /// Each wait, in seconds, before a server that always fails in this way is given up.
    fn waits(patience: Duration, code: ErrorCode, hint: Option<u64>) -> Vec<f64> {
        let kind = ErrorKind::Transient { wait: hint.map(Duration::from_secs) };
        let mut retries = Retries::new(3, patience);
        let next = || retries.after(Error::new(kind, "no").with_code(code)).ok();
        std::iter::from_fn(next).map(|(wait, _)| wait.as_secs_f64()).collect()
    }

    #[test]
    fn a_busy_server_is_waited_for_as_long_as_the_patience_lasts() {
        for code in [ErrorCode::Overloaded, ErrorCode::RateLimit] {
            for hint in [None, Some(0)] {
                let waits = waits(PATIENCE, code, hint);
                assert!((waits.iter().sum::<f64>() - 600.0).abs() < 1.0, "{waits:?}");
                assert!(waits.len() < 60 && waits.iter().all(|wait| *wait <= 30.0), "{waits:?}");
            }
        }
    }

    #[test]
    fn a_hint_is_heeded_unless_it_is_past_the_patience() {
        assert_eq!(waits(PATIENCE, ErrorCode::RateLimit, Some(300)), [300.0, 300.0]);
        assert_eq!(waits(PATIENCE, ErrorCode::RateLimit, Some(601)), [0.0; 0]);
        assert_eq!(waits(Duration::ZERO, ErrorCode::RateLimit, Some(120)), [120.0; 3]);
        assert_eq!(waits(Duration::ZERO, ErrorCode::RateLimit, Some(121)), [0.0; 0]);
    }

    #[test]
    fn other_faults_get_only_their_retries() {
        assert_eq!(waits(PATIENCE, ErrorCode::Transient, None).len(), 3);
        assert_eq!(waits(Duration::ZERO, ErrorCode::Overloaded, None).len(), 3);
    }
}

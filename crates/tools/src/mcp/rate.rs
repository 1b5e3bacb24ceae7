//! How many messages a server may send unasked: a token bucket.

use rmcp::RoleClient;
use rmcp::model::JsonRpcMessage;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use std::time::Instant;

/// A message takes one token, and one more for each this many bytes.
const BYTES_PER_TOKEN: f64 = 16_384.0;

pub struct Rate {
    burst: f64,
    per_second: f64,
    tokens: f64,
    refilled: Instant,
}

impl Rate {
    /// Each needs an answer, which stays in memory while the server does not read.
    pub fn of_requests() -> Self {
        Self::new(1000.0, 10.0)
    }

    pub fn of_notifications() -> Self {
        Self::new(10_000.0, 1000.0)
    }

    fn new(burst: f64, per_second: f64) -> Self {
        Self { burst, per_second, tokens: burst, refilled: Instant::now() }
    }

    pub fn admits(&mut self, bytes: usize, now: Instant) -> bool {
        let earned = now.saturating_duration_since(self.refilled).as_secs_f64() * self.per_second;
        self.tokens = (self.tokens + earned).min(self.burst);
        self.refilled = now;
        let price = 1.0 + (bytes as f64 / BYTES_PER_TOKEN).floor();
        if price > self.tokens {
            return false;
        }
        self.tokens -= price;
        true
    }
}

/// A transport that drops what a server sends beyond its rates.
pub struct Throttled<T> {
    inner: T,
    requests: Rate,
    notifications: Rate,
}

impl<T> Throttled<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, requests: Rate::of_requests(), notifications: Rate::of_notifications() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Throttled<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let message = self.inner.receive().await?;
            let rate = match message {
                JsonRpcMessage::Request(_) => &mut self.requests,
                JsonRpcMessage::Notification(_) => &mut self.notifications,
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return Some(message),
            };
            if rate.admits(yoke_text::json_line(&message).len(), Instant::now()) {
                return Some(message);
            }
            tracing::debug!("an MCP server sends too many messages, and one is dropped");
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn a_flood_gets_the_burst_and_then_the_steady_rate() {
        let mut rate = Rate::of_requests();
        let start = Instant::now();
        let mut admitted = |seconds, bytes| {
            let now = start + Duration::from_secs(seconds);
            (0..100_000).filter(|_| rate.admits(bytes, now)).count()
        };
        assert_eq!(admitted(0, 40), 1000);
        assert_eq!(admitted(2, 40), 20);
        assert_eq!(admitted(1000, 1 << 20), 15);
    }
}

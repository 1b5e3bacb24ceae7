//! The time, as records hold it: milliseconds since 1970.

use chrono::{DateTime, Datelike, SecondsFormat, Utc};
use std::time::{SystemTime, UNIX_EPOCH};

/// The end of the year 9999. A transcript can hold any number, and RFC 3339 has four digits.
const LATEST_MS: u64 = 253_402_300_799_999;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}

fn date_time(ms: u64) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(ms.min(LATEST_MS) as i64).unwrap_or_default()
}

/// The year, month and day in UTC of a time in milliseconds since 1970.
pub fn date(ms: u64) -> (u64, u64, u64) {
    let time = date_time(ms);
    (time.year() as u64, time.month().into(), time.day().into())
}

/// A time in milliseconds since 1970, as RFC 3339 has it.
pub fn utc(ms: u64) -> String {
    date_time(ms).to_rfc3339_opts(SecondsFormat::Secs, true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_number_is_a_time() {
        assert_eq!(super::utc(1_709_251_199_999), "2024-02-29T23:59:59Z");
        assert_eq!(super::date(u64::MAX), (9999, 12, 31));
    }
}

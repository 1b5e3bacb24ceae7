//! Appending records to the transcript on stdout.

use yoke_agent::Transcript;
use yoke_agent::transcript::{Record, Result};

/// Appends the records, and returns the exit code for success.
pub fn append_to_stdout(records: impl IntoIterator<Item = impl Into<Record>>) -> Result<u8> {
    let mut transcript = Transcript::on_stdout()?;
    for record in records {
        transcript.append(record)?;
    }
    Ok(0)
}

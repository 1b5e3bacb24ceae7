//! Prints the vector of each line of stdin as JSON, to compare a model with another runtime.
//!
//! ```sh
//! echo hello | cargo run --example embed -- sentence-transformers/all-MiniLM-L6-v2
//! ```

use std::io::Write;
use std::process::ExitCode;
use yoke_local::Embedder;
use yoke_transcript::{Error, Result};

fn run() -> Result<()> {
    let name = std::env::args().nth(1).ok_or_else(|| Error::usage("name an embedding model"))?;
    let input = std::io::read_to_string(std::io::stdin())?;
    let lines: Vec<&str> = input.lines().collect();
    for vector in Embedder::new(&name).embed(&lines)? {
        writeln!(std::io::stdout(), "{}", serde_json::json!(vector))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

//! `yoke report`.

use crate::conversations;
use crate::terminal::{print, say};
use std::io::IsTerminal;
use std::path::PathBuf;
use yoke_agent::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The folder of `yoke eval`, a results file, or a transcript [default: this folder's latest conversation]
    path: Option<PathBuf>,
    /// Where to write the page [default: stdout, or report.html if that is a terminal]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Compare with these earlier results [default: those that `yoke eval` was given]
    #[arg(long, value_name = "RESULTS")]
    baseline: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<u8> {
    let path = args.path.clone().map_or_else(conversations::latest, Ok)?;
    let page = match &args.baseline {
        Some(baseline) => yoke_eval::report_against(&path, &yoke_eval::Baseline::read(baseline)?)?,
        None => yoke_eval::report(&path)?,
    };
    let output = match &args.output {
        Some(output) => output.clone(),
        None if std::io::stdout().is_terminal() => PathBuf::from("report.html"),
        None => return print(page).map(|()| 0),
    };
    let source = if path.is_dir() { path.join("results.jsonl") } else { path };
    if output.canonicalize().ok() == Some(source.canonicalize()?) {
        return Err(Error::usage("the page would overwrite what it is made from")
            .hint("name another file with -o"));
    }
    std::fs::write(&output, page).map_err(|cause| Error::file("write", &output, cause))?;
    say(format_args!("wrote {}", output.display()));
    Ok(0)
}

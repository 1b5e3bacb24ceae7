//! Results as JUnit XML, which CI services show.

use crate::{Trial, read_results};
use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::Path;
use yoke_agent::{Error, Result};

fn escape(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '<' | '>' | '&' | '"' | '\n' | '\t' => format!("&#{};", c as u32),
        // XML has no way to write these.
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => '\u{fffd}'.into(),
        _ => c.into(),
    });
    escaped.collect()
}

/// Writes a test case for each trial that is wanted. One that has no reward even now is an error,
/// not a failure.
pub fn write_junit(
    results: &Path,
    output: &Path,
    is_wanted: impl Fn(&Trial) -> bool,
) -> Result<()> {
    let key = |trial: &Trial| (trial.variant.clone(), trial.task_id.clone(), trial.trial);
    let mut scored = 0;
    let mut failures = 0;
    let mut unscored = BTreeSet::new();
    read_results(results, |trial| match trial.reward {
        _ if !is_wanted(&trial) => {}
        None => drop(unscored.insert(key(&trial))),
        Some(_) => {
            unscored.remove(&key(&trial));
            scored += 1;
            failures += usize::from(!trial.is_success());
        }
    })?;
    let mut file = BufWriter::new(
        std::fs::File::create(output).map_err(|cause| Error::file("write", output, cause))?,
    );
    let tests = scored + unscored.len();
    let errors = unscored.len();
    let mut written = writeln!(
        file,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites><testsuite name=\"yoke\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\">"
    );
    read_results(results, |trial| {
        let text = |text: &Option<String>| escape(text.as_deref().unwrap_or_default());
        let fault = |element: &str| {
            format!(
                "<{element} type=\"{}\" message=\"{}\"/>",
                text(&trial.cause),
                text(&trial.detail)
            )
        };
        let inside = match trial.reward {
            _ if !is_wanted(&trial) => return,
            None if unscored.remove(&key(&trial)) => fault("error"),
            None => return,
            Some(_) if trial.is_success() => String::new(),
            Some(_) => fault("failure"),
        };
        let class = escape(if trial.variant.is_empty() { "yoke" } else { &trial.variant });
        let name = escape(&trial.task_id);
        let number = trial.trial;
        let seconds = trial.seconds;
        if written.is_ok() {
            written = writeln!(
                file,
                "<testcase classname=\"{class}\" name=\"{name} #{number}\" time=\"{seconds:.3}\">{inside}</testcase>"
            );
        }
    })?;
    Ok(written
        .and_then(|()| writeln!(file, "</testsuite></testsuites>"))
        .and_then(|()| file.flush())?)
}

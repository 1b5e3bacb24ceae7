//! The results file: one JSON object for each trial. Anyone's is read; only two fields are needed.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use yoke_agent::transcript::ErrorKind;
use yoke_agent::{Error, Result};
use yoke_text::{decode_utf16, json_line};

/// The version of the format that our own rows name.
pub const RESULTS_VERSION: u32 = 1;
pub const FILE_NAME: &str = "results.jsonl";
pub const OUTAGE: &str = "outage";
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;

/// One trial of one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Trial {
    /// See [`RESULTS_VERSION`]; 0 in the results of other programs.
    pub yoke_results: u32,
    /// The settings that it ran under, if several were compared.
    pub variant: String,
    /// That variant's place among them. Number 0 is the baseline.
    pub variant_number: usize,
    /// Its task.
    pub task_id: String,
    /// Its number, from 0.
    pub trial: u64,
    /// 1 is a success. Nothing, if the provider failed or the trial was cut short.
    pub reward: Option<f64>,
    /// Why it did not succeed, in one word.
    pub cause: Option<String>,
    /// The same in a sentence.
    pub detail: Option<String>,
    /// The task's own label.
    pub kind: Option<String>,
    /// Model turns.
    pub steps: Option<u64>,
    /// Tokens read and written.
    pub tokens: u64,
    /// Tokens read.
    pub input_tokens: u64,
    /// Tokens read from a cache.
    pub cached_tokens: u64,
    /// Tokens read in the first step.
    pub first_tokens: u64,
    /// Time on the clock.
    pub seconds: f64,
    /// What the model cost, in US dollars.
    pub cost: f64,
    /// Tokens of the judge and the played user, which count only against the overall budget.
    pub helper_tokens: u64,
    /// What those cost.
    pub helper_cost: f64,
    /// Its transcript, from the folder of the results.
    pub transcript: Option<PathBuf>,
    /// A digest of its task and settings.
    pub fingerprint: String,
    /// A digest of its prompt alone, by which a comparison notices that an id means another task.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prompt_digest: String,
}

impl Trial {
    /// A trial of which only the reward is known.
    pub fn new(task_id: &str, reward: f64) -> Self {
        Self { task_id: task_id.into(), reward: Some(reward), ..Self::default() }
    }

    /// Whether it earned the whole reward.
    pub fn is_success(&self) -> bool {
        self.reward.is_some_and(|reward| reward >= 1.0 - 1e-6)
    }

    fn from_value(row: Value) -> Result<Self, String> {
        if row.get("yoke_results").is_some() {
            return Self::deserialize(row).map_err(|cause| cause.to_string());
        }
        let task_id = match &row["task_id"] {
            Value::String(name) => name.clone(),
            Value::Number(number) => number.to_string(),
            _ => return Err("it has no `task_id`".into()),
        };
        let reward = match row.get("reward") {
            Some(Value::Bool(passed)) => Some(f64::from(u8::from(*passed))),
            Some(reward @ (Value::Number(_) | Value::Null)) => reward.as_f64(),
            _ => return Err("its `reward` is not a number".into()),
        };
        let turns = row["traj"]
            .as_array()
            .map(|all| all.iter().filter(|turn| turn["role"] == "assistant").count() as u64);
        let trial = row["trial"].as_u64().unwrap_or(0);
        let steps = row["steps"].as_u64().or(turns);
        Ok(Self { task_id, reward, trial, steps, ..Self::default() })
    }
}

/// The results file that `path` is, or holds.
pub fn file_at(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(FILE_NAME) } else { path.into() }
}

/// Whether an evaluation has written to this folder.
pub fn holds_results(folder: &Path) -> bool {
    folder.join(FILE_NAME).is_file() && folder.join("transcripts").is_dir()
}

/// Calls `each` for every trial in a JSON or JSON Lines file, or in the folder of an evaluation.
/// `-` is stdin.
pub fn read_results(path: &Path, mut each: impl FnMut(Trial)) -> Result<()> {
    let path = file_at(path);
    let file = File::open(if path == Path::new("-") { Path::new("/dev/stdin") } else { &path });
    let file = file.map_err(|cause| {
        Error::file("read", &path, cause).with_kind(ErrorKind::Usage).hint("check the path")
    })?;
    let bad = |place: String, cause: String| {
        Error::usage(format!("{}{place}: {cause}", path.display()))
            .hint("each result needs a `task_id` and a `reward`")
    };
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    let mut number = 0;
    let mut is_first = true;
    while (&mut reader).take(MAX_DOCUMENT_BYTES).read_until(b'\n', &mut line)? > 0 {
        number += 1;
        let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line).trim_ascii();
        match serde_json::from_slice::<Value>(text) {
            _ if text.is_empty() => {}
            Ok(row) if row.get("task_id").is_some() || !is_first => {
                each(Trial::from_value(row).map_err(|cause| bad(format!(":{number}"), cause))?);
                is_first = false;
            }
            // A crash while yoke was appending leaves the start of a row. That trial has no
            // result, so the line is skipped.
            Err(cause)
                if cause.is_eof()
                    && text.len() > 1
                    && text.iter().zip(b"{\"yoke_results").all(|(a, b)| a == b) => {}
            Err(cause) if !is_first => {
                return Err(bad(format!(":{number}"), format!("it is not JSON ({cause})")));
            }
            _ => {
                (&mut reader).take(MAX_DOCUMENT_BYTES).read_to_end(&mut line)?;
                let rows = rows_of_document(&line)
                    .map_err(|cause| bad(String::new(), cause.to_string()))?;
                return (1..).zip(rows).try_for_each(|(number, row)| {
                    Trial::from_value(row)
                        .map(&mut each)
                        .map_err(|cause| bad(format!(", result {number}"), cause))
                });
            }
        }
        line.clear();
    }
    Ok(())
}

/// The rows of an array, of an object's `results`, or of objects that span lines.
fn rows_of_document(bytes: &[u8]) -> serde_json::Result<Vec<Value>> {
    let text = decode_utf16(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into());
    let mut rows = Vec::new();
    for value in
        serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<Value>()
    {
        let mut value = value?;
        match value
            .get_mut("results")
            .filter(|all| all.is_array())
            .map(Value::take)
            .unwrap_or(value)
        {
            Value::Array(all) => rows.extend(all),
            row => rows.push(row),
        }
    }
    Ok(rows)
}

/// The results file of an evaluation, with one writer.
pub struct ResultsFile(File);

impl ResultsFile {
    /// Opens or creates it in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let open = std::fs::create_dir_all(folder)
            .and_then(|()| File::options().read(true).append(true).create(true).open(&path));
        let mut file = open.map_err(|cause| Error::file("write", &path, cause))?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::usage(format!("another evaluation is writing {}", path.display()))
                .hint("name another folder with -o"));
        }
        let mut last = [b'\n'];
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
        Ok(Self(file))
    }

    /// Adds one row.
    pub fn append(&mut self, trial: &Trial) -> Result<()> {
        Ok(self.0.write_all(json_line(trial).as_bytes())?)
    }
}

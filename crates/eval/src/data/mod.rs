//! A data set as a suite: each row becomes a task, with a check that its scorer makes.

mod table;

use crate::answers::last_number;
use crate::{Suite, Task};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;
use table::{Row, Table};
use yoke_agent::{Error, Result};
use yoke_text::digest;

const PROMPT_NAMES: [&str; 2] = ["prompt", "question"];
const ANSWER_NAMES: [&str; 2] = ["answer", "target"];
/// An expected answer of this many characters is hardly something that a reply would repeat.
const LONG_ANSWER: usize = 100;

/// How an answer is compared with a row's.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Scoring {
    /// It holds the row's, as whole words.
    #[default]
    Contains,
    /// It is the row's.
    Exact,
    /// Its last number is the last number of the row's.
    Number,
    /// It matches the row's, which is a regular expression.
    Pattern,
    /// It is the same JSON.
    Json,
    /// The calls that the row lists were made.
    Calls,
    /// This shell command exits with 0.
    Command(String),
    /// A model finds that it agrees with the row's; by default the agent's own.
    Judge(Option<String>),
}

/// How to read a data set.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DataOptions {
    /// By default `prompt` or `question`.
    pub prompt_column: Option<String>,
    /// By default `answer` or `target`.
    pub answer_column: Option<String>,
    /// By default `id` or `task_id`. Without one, a task is named after its prompt.
    pub id_column: Option<String>,
    /// How answers are compared.
    pub scoring: Scoring,
    /// The device that plays the user.
    pub user_device: Option<String>,
    /// What that user is told; by default `user` or `instructions`, or else the prompt.
    pub user_column: Option<String>,
}

/// Whether a path names a data set, and not a task or a folder of them.
pub fn is_data_set(path: &Path) -> bool {
    !path.is_dir()
        && table::has_ending(path, &["csv", "tsv", "jsonl", "ndjson", "json", "xlsx", "xls", "ods"])
}

/// The place of each column that is used.
struct Columns {
    prompt: usize,
    answer: Option<usize>,
    id: Option<usize>,
    kind: Option<usize>,
    user: Option<usize>,
}

/// The one column with the name that a flag gives, or else with one of the usual names.
fn find_column(
    table: &Table,
    named: Option<&String>,
    usual: &[&str],
    flag: &str,
) -> Result<Option<usize>> {
    let wanted = named.map_or(usual.to_vec(), |name| vec![name.as_str()]);
    let places = 0..table.columns.len();
    let has_name =
        |place: &usize| wanted.iter().any(|name| is_same_name(name, &table.columns[*place]));
    let mut found: Vec<usize> = places.filter(has_name).collect();
    if found.len() > 1 && named.is_some_and(|name| table.columns.contains(name)) {
        found.retain(|&place| Some(&table.columns[place]) == named);
    }
    match found[..] {
        [] if named.is_some() => Err(missing_column(table, &wanted, flag)),
        [] => Ok(None),
        [only] => Ok(Some(only)),
        _ => {
            let names = found.iter().map(|&place| format!("`{}`", table.columns[place]));
            Err(Error::usage(format!("it has both {}", names.collect::<Vec<_>>().join(" and ")))
                .hint(format!("choose one with {flag}, or rename one")))
        }
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

fn missing_column(table: &Table, wanted: &[&str], flag: &str) -> Error {
    let columns = yoke_text::clip(&table.columns.join(", "), 300).into_owned();
    Error::usage(format!("it has no column `{}`; it has: {columns}", wanted.join("` or `")))
        .hint(format!("the header must be the first row; name another column with {flag}"))
}

impl Columns {
    fn of(table: &Table, options: &DataOptions) -> Result<Self> {
        let prompt =
            find_column(table, options.prompt_column.as_ref(), &PROMPT_NAMES, "--prompt-column")?;
        let prompt =
            prompt.ok_or_else(|| missing_column(table, &PROMPT_NAMES, "--prompt-column"))?;
        let answer =
            find_column(table, options.answer_column.as_ref(), &ANSWER_NAMES, "--answer-column")?;
        if answer.is_none() && !matches!(options.scoring, Scoring::Command(_)) {
            return Err(missing_column(table, &ANSWER_NAMES, "--answer-column"));
        }
        let has_user = options.user_device.is_some();
        let user_names: &[&str] = if has_user { &["user", "instructions"] } else { &[] };
        Ok(Self {
            prompt,
            answer,
            id: find_column(table, options.id_column.as_ref(), &["id", "task_id"], "--id-column")?,
            kind: table.columns.iter().position(|name| is_same_name(name, "kind")),
            user: find_column(table, options.user_column.as_ref(), user_names, "--user-column")?,
        })
    }
}

impl Row {
    fn text(&self, column: Option<usize>) -> String {
        match column.map(|place| &self.cells[place]) {
            Some(Value::String(text)) => text.trim().into(),
            None | Some(Value::Null) => String::new(),
            Some(other) => other.to_string(),
        }
    }
}

impl Suite {
    /// Reads a CSV or JSON Lines file with a task in each row. Also returns warnings.
    pub fn read_data(path: &Path, options: &DataOptions) -> Result<(Self, Vec<String>)> {
        let is_prompt = |name: &str| match &options.prompt_column {
            Some(named) => is_same_name(named, name),
            None => PROMPT_NAMES.iter().any(|usual| is_same_name(usual, name)),
        };
        let table = table::read(path, is_prompt)?;
        if table.rows.is_empty() {
            return Err(Error::usage(format!("{} holds no task", path.display()))
                .hint("give it the columns `prompt` and `answer`, and a row for each task"));
        }
        let columns = Columns::of(&table, options).map_err(|error| error.about(path.display()))?;
        let mut lines_of_ids = HashMap::new();
        let mut tasks = Vec::new();
        for row in &table.rows {
            let at_line =
                |error: Error| error.about(format_args!("{}:{}", path.display(), row.line));
            let id = unique_id(row, &columns, &mut lines_of_ids).map_err(at_line)?;
            let keys = task_keys(row, &columns, &table, options).map_err(at_line)?;
            tasks.push(Task::from_row(id, &keys, path).map_err(at_line)?);
        }
        let is_long = |row: &&Row| row.text(columns.answer).chars().count() > LONG_ANSWER;
        let mut warnings = Vec::new();
        if matches!(options.scoring, Scoring::Contains | Scoring::Exact)
            && table.rows.iter().filter(is_long).count() * 2 > table.rows.len()
        {
            warnings.push("most of the expected answers are long, so hardly any reply will hold one; try --scorer number or --scorer judge".into());
        }
        let mut suite = Self { tasks, variants: Vec::new(), config: None };
        suite.hide(path);
        Ok((suite, warnings))
    }
}

/// A name that is made from the prompt stays the same when rows are added or moved.
fn unique_id(row: &Row, columns: &Columns, taken: &mut HashMap<String, usize>) -> Result<String> {
    let mut id = row.text(columns.id);
    if let Some(line) = taken.get(&id) {
        return Err(Error::usage(format!("line {line} has the id `{id}` too"))
            .hint("give each row its own"));
    }
    if id.is_empty() {
        let prompt = row.text(Some(columns.prompt));
        let words = prompt.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let start: String =
            words.take(4).collect::<Vec<_>>().join("-").to_lowercase().chars().take(30).collect();
        let base = format!("{start}-{}", &digest(&prompt)[..6]);
        let numbered = (2..).map(|copy| format!("{base}-{copy}"));
        id = [base.clone()]
            .into_iter()
            .chain(numbered)
            .find(|id| !taken.contains_key(id))
            .unwrap_or_default();
    }
    taken.insert(id.clone(), row.line);
    Ok(id)
}

/// What the task's file would hold.
fn task_keys(row: &Row, columns: &Columns, table: &Table, options: &DataOptions) -> Result<Value> {
    let prompt = row.text(Some(columns.prompt));
    if prompt.is_empty() {
        return Err(Error::usage("its prompt is empty").hint("fill it in, or remove the row"));
    }
    let mut keys =
        json!({"prompt": prompt, "check": check_keys(row, columns, table, &options.scoring)?});
    let kind = row.text(columns.kind);
    if !kind.is_empty() {
        keys["kind"] = kind.into();
    }
    if options.user_device.is_some() || columns.user.is_some() {
        keys["user"] = json!({"instructions": row.text(columns.user.or(Some(columns.prompt)))});
        if let Some(device) = &options.user_device {
            keys["user"]["device"] = device.clone().into();
        }
    }
    Ok(keys)
}

fn check_keys(row: &Row, columns: &Columns, table: &Table, scoring: &Scoring) -> Result<Value> {
    let expected = row.text(columns.answer);
    let listed = serde_json::from_str::<Vec<String>>(&expected).ok().filter(|all| !all.is_empty());
    let choices = listed.map_or(json!(expected), Value::from);
    Ok(match scoring {
        Scoring::Command(command) => json!({"command": command, "target": expected}),
        Scoring::Calls if expected.is_empty() || expected == "[]" => json!({"no_calls": true}),
        _ if expected.is_empty() => {
            return Err(Error::usage("its answer is empty").hint("fill it in, or remove the row"));
        }
        Scoring::Contains => json!({"contains": choices}),
        Scoring::Exact => json!({"exact": choices}),
        Scoring::Number => json!({"number": expected_number(&expected, table.has_semicolons)?}),
        Scoring::Pattern => json!({"answer": expected}),
        Scoring::Json => json!({"json": expected}),
        Scoring::Calls => json!({"made": expected}),
        Scoring::Judge(device) => {
            let criterion =
                format!("The agent's answer agrees with this, in substance:\n{expected}");
            let mut keys = json!({"judge": criterion});
            if let Some(device) = device {
                keys["judge_device"] = device.clone().into();
            }
            keys
        }
    })
}

fn expected_number(text: &str, may_have_decimal_comma: bool) -> Result<f64> {
    let has_only = |signs: &str| text.chars().all(|c| c.is_ascii_digit() || signs.contains(c));
    if (text.starts_with('(') && has_only("().,$€£ ")) || (text.contains('/') && has_only("-/ "))
    {
        return Err(
            Error::usage(format!("{text} is not a plain number")).hint("write it as in -5 or 0.25")
        );
    }
    // A cell that is formatted as a number may have a unit, and spaces or apostrophes between thousands.
    let is_in_number = |c: char| c.is_ascii_digit() || "-−.,".contains(c);
    let number =
        text.trim_matches(|c| !is_in_number(c)).replace([' ', '\u{a0}', '\u{202f}', '\'', '’'], "");
    let is_one_number = !text.contains(", ") && number.chars().all(is_in_number);
    let text = if is_one_number && !text.contains("- ") { &number } else { text };
    if may_have_decimal_comma
        && let Some((whole, rest)) = text.trim_start_matches('-').split_once([',', '.'])
        && (rest.len() == 3 || rest.contains([',', '.']))
        && whole.len() <= 3
        && whole.parse::<u32>().is_ok_and(|whole| whole > 0)
    {
        return Err(Error::usage(format!(
            "in a file with semicolons, {text} can mean two numbers"
        ))
        .hint("write it with no separator of thousands, and not with exactly three decimals"));
    }
    last_number(text)
        .ok_or_else(|| Error::usage("its answer holds no number").hint("choose another --scorer"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(
        name: &str,
        content: impl AsRef<[u8]>,
        scoring: Scoring,
    ) -> Result<Vec<(String, String)>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        let (suite, _) =
            Suite::read_data(&path, &DataOptions { scoring, ..DataOptions::default() })?;
        Ok(suite.tasks.iter().map(|task| (task.id().into(), task.digest.clone())).collect())
    }

    #[test]
    fn a_file_as_a_spreadsheet_saves_it_gives_the_same_tasks() {
        let clean = "prompt,answer\n\"Tea, or\ncafé?\",3.5\nHow many?,2\n";
        let utf16: Vec<u8> = "\u{feff}Question\tTarget\r\n\"Tea, or\ncafé?\"\t3.5\r\nHow many?\t2"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let variants: [(&str, &[u8]); 6] = [
            ("a.CSV", "\u{feff}PROMPT ; Answer;;\r\n;;;\r\n\"Tea, or\r\ncafé?\";3,5;;\r\n\r\nHow many?; 2 \r\n".as_bytes()),
            ("a.csv", "sep=;\n\nanswer;note;question\n3,5;x;\"Tea, or\ncafé?\"\n2;;How many?".as_bytes()),
            ("a.csv", "\"prompt\",\"answer\"\r\"Tea, or\ncafé?\",\"3.5\"\r\"How many?\",\"2\"\r,\r".as_bytes()),
            ("a.tsv", &utf16),
            ("a.jsonl", "\u{feff}{\"Question\": \"Tea, or\\ncafé?\", \"answer\": 3.5}\r\n\r\n{\"question\": \"How many?\", \"Answer\": \"2\"}".as_bytes()),
            ("a.json", "[{\"prompt\": \"Tea, or\\ncafé?\", \"target\": 3.5},\n{\"prompt\": \"How many?\", \"target\": 2}]".as_bytes()),
        ];
        let expected = read("a.csv", clean, Scoring::Number).unwrap();
        assert_eq!(expected.len(), 2);
        for (name, content) in variants {
            assert_eq!(
                read(name, content, Scoring::Number).unwrap(),
                expected,
                "{}",
                String::from_utf8_lossy(content)
            );
        }
    }

    #[test]
    fn a_formatted_number_keeps_its_value() {
        for text in ["1\u{a0}234,50 €", "CHF 1'234.50", "$1,234.50", "9 - 2, so 1234.5"] {
            assert_eq!(expected_number(text, !text.starts_with('$')).unwrap(), 1234.5, "{text}");
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        let cases = [
            (
                "a.csv",
                "text;answer\na;1",
                Scoring::Contains,
                "no column `prompt` or `question`; it has: text, answer",
            ),
            (
                "a.csv",
                "prompt,Question,answer\na,b,1",
                Scoring::Contains,
                "both `prompt` and `Question`",
            ),
            ("a.csv", "prompt,answer\na,1\n\nb, c,2", Scoring::Contains, "a.csv:4: it has 3 cells"),
            ("a.csv", "prompt,answer\na,", Scoring::Contains, "a.csv:2: its answer is empty"),
            (
                "a.csv",
                "id,prompt,answer\n7,a,1\n7,b,2",
                Scoring::Contains,
                "a.csv:3: line 2 has the id `7`",
            ),
            ("a.csv", "prompt;answer\na;1,250", Scoring::Number, "can mean two numbers"),
            ("a.csv", "prompt,answer\na,(", Scoring::Pattern, "a.csv:2: "),
            ("a.csv", "prompt,answer\na,{", Scoring::Json, "a.csv:2: "),
            ("a.csv", "prompt;answer\na;1.250 €", Scoring::Number, "can mean two numbers"),
            (
                "a.tsv",
                "prompt\tanswer\nq\t\"Heroes\nq2\tb",
                Scoring::Contains,
                "a.tsv:2: a double quote",
            ),
            ("a.csv", "prompt,answer\na,(5)", Scoring::Number, "not a plain number"),
            ("a.csv", "Capitals\nprompt,answer\na,b", Scoring::Contains, "it has: Capitals"),
            ("a.xlsx", "PK", Scoring::Contains, "a spreadsheet's own format"),
            ("a.csv", "prompt,answer\n", Scoring::Contains, "holds no task"),
            (
                "a.jsonl",
                "{\"prompt\": \"a\", \"answer\": 1}\n\n{\"prompt\"",
                Scoring::Contains,
                "a.jsonl:3: it is not JSON",
            ),
        ];
        for (name, content, scoring, expected) in cases {
            let error = read(name, content, scoring).unwrap_err();
            assert!(error.message().contains(expected), "{}", error.message());
        }
    }
}

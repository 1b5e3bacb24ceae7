//! The rows of a CSV, TSV, JSON or JSON Lines file.

use serde_json::Value;
use std::path::Path;
use yoke_agent::{Error, Result};
use yoke_sys::read_user_file;

pub struct Table {
    /// As they are written.
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    /// Its cells are parted by semicolons, as where numbers have a decimal comma.
    pub has_semicolons: bool,
}

pub struct Row {
    /// Where it starts in the file.
    pub line: usize,
    /// One for each column.
    pub cells: Vec<Value>,
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// `is_needed` knows the name of a column that the file must have, which shows how cells are parted.
pub fn read(path: &Path, is_needed: impl Fn(&str) -> bool) -> Result<Table> {
    if has_ending(path, &["xlsx", "xls", "ods"]) {
        return Err(Error::usage(format!("{} is in a spreadsheet's own format", path.display()))
            .hint("save it as \"CSV UTF-8\""));
    }
    let text = read_user_file(path).map_err(|cause| {
        Error::from(cause)
            .hint("name a file of at most 16 MiB; from a spreadsheet, save it as \"CSV UTF-8\"")
    })?;
    let table = if has_ending(path, &["csv", "tsv"]) {
        from_csv(&text, is_needed)
    } else {
        from_json(&text)
    };
    table.map_err(|(line, error)| error.about(format_args!("{}:{line}", path.display())))
}

/// An error with its line.
type Fault = (usize, Error);

fn from_csv(text: &str, is_needed: impl Fn(&str) -> bool) -> Result<Table, Fault> {
    // The reader takes all that follows an open quote for one cell, which then ends with this mark.
    const END: &str = "\u{1}";
    let text = &format!("{text}\n{END}");
    let records = |delimiter: u8| {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let all = reader.from_reader(text.as_bytes()).into_records().flatten();
        // Excel can name the delimiter in a first line.
        all.filter(|record| record.iter().any(|cell| !cell.is_empty()))
            .skip_while(|record| record[0].starts_with("sep="))
    };
    let fitness = |delimiter: &u8| {
        records(*delimiter).next().map(|header| (header.iter().any(&is_needed), header.len()))
    };
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(fitness).unwrap_or(b',');
    let mut records = records(delimiter);
    let columns: Vec<String> = records.next().iter().flatten().map(String::from).collect();
    let mut rows = Vec::new();
    for record in records {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let blank_lines = text[start..].bytes().take_while(|&byte| byte == b'\n').count();
        let line = record.position().map_or(0, |position| position.line() as usize) + blank_lines;
        match record.iter().next_back() {
            Some(END) => break,
            Some(last) if last.ends_with(END) => {
                return Err((
                    line,
                    Error::usage("a double quote is never closed")
                        .hint("close it; inside quotes, write \"\" for one"),
                ));
            }
            _ => {}
        }
        // If the header is wrong, that is the fault to name.
        let has_header = columns.iter().any(|name| is_needed(name));
        if has_header && record.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
            let message =
                format!("it has {} cells, and the header has {}", record.len(), columns.len());
            let hint =
                format!("put a cell that holds {:?} in double quotes", char::from(delimiter));
            return Err((line, Error::usage(message).hint(hint)));
        }
        let cells = (0..columns.len()).map(|place| record.get(place).unwrap_or_default().into());
        rows.push(Row { line, cells: cells.collect() });
    }
    Ok(Table { columns, rows, has_semicolons: delimiter == b';' })
}

fn from_json(text: &str) -> Result<Table, Fault> {
    let mut objects = Vec::new();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut line = 1;
    let mut counted = 0;
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        match values.next() {
            None => break,
            Some(Err(cause)) => {
                return Err((line, Error::usage(format!("it is not JSON: {cause}"))));
            }
            Some(Ok(Value::Array(all))) => {
                objects.extend(all.into_iter().map(|object| (line, object)))
            }
            Some(Ok(object)) => objects.push((line, object)),
        }
    }
    let mut columns: Vec<String> = Vec::new();
    let mut rows = Vec::new();
    for (line, object) in objects {
        let Value::Object(fields) = object else {
            return Err((
                line,
                Error::usage("it is not an object").hint("write {\"prompt\": …, \"answer\": …}"),
            ));
        };
        let mut cells = vec![Value::Null; columns.len()];
        for (key, value) in fields {
            match columns.iter().position(|known| known.eq_ignore_ascii_case(&key)) {
                Some(place) if cells[place].is_null() => cells[place] = value,
                _ => {
                    columns.push(key);
                    cells.push(value);
                }
            }
        }
        rows.push(Row { line, cells });
    }
    rows.iter_mut().for_each(|row| row.cells.resize(columns.len(), Value::Null));
    Ok(Table { columns, rows, has_semicolons: false })
}

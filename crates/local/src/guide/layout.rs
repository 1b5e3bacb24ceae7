//! Tables and blocks of text, with each record on one line and each value beside its label.
//!
//! A small model cannot follow a column down from its heading, and takes a value from the next row.

use super::pattern::{Pattern, pattern};
use serde_json::{Map, Value};
use yoke_text::spaced_json;

/// These bound the work for each line of a long text that has no records.
const SAMPLED_ROWS: usize = 3;
const MAX_LABELS: usize = 40;

/// The line under the heading of a table.
static RULE: Pattern = pattern!(r"\A[\s|:+=-]*[=-]{2}[\s|:+=-]*\z");
static GAP: Pattern = pattern!(r" {2,}");
pub static LABELLED: Pattern = pattern!(r"\A\s*(?:[-*] )?(\pL[\pL _-]{0,30}): +(\S.*)\z");

/// The text with each row of a table, and each of a run of like blocks or lines, as a JSON object.
pub fn one_record_a_line(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    let mut rest = &lines[..];
    let mut shown = Vec::new();
    while let Some(first) = rest.first() {
        match labelled_lines(rest).or_else(|| table(rest)).or_else(|| blocks(rest)) {
            Some((records, length)) => {
                shown.extend(records.into_iter().map(|record| spaced_json(&record.into())));
                rest = &rest[length..];
            }
            None => {
                shown.push(first.to_string());
                rest = &rest[1..];
            }
        }
    }
    shown.join("\n")
}

/// Records, and the number of lines that they took.
type Found = (Vec<Map<String, Value>>, usize);

fn table(lines: &[&str]) -> Option<Found> {
    let has_rule = RULE.is_match(lines.get(1)?);
    let start = if has_rule { 2 } else { 1 };
    let has_digit = |cell: &String| cell.contains(char::is_numeric);
    b"|\t,;".iter().find_map(|&delimiter| {
        let labels = cells(lines[0], delimiter);
        let is_label = |(place, label): (usize, &String)| {
            (1..=3).contains(&label.split_whitespace().count())
                && !label.contains(['"', ':', '='])
                && !has_digit(label)
                && !labels[..place].contains(label)
        };
        if labels.len() < 2 || !labels.iter().enumerate().all(is_label) {
            return None;
        }
        let rows = lines[start..].iter().map(|line| cells(line, delimiter));
        let rows = rows.take_while(|row| row.len() == labels.len());
        let first_rows = Vec::from_iter(rows.clone().take(SAMPLED_ROWS));
        // With no rule, only capitals or a column of figures show that the first line is no row.
        let has_small_letter = |cells: &[String]| cells.concat().contains(char::is_lowercase);
        let is_in_capitals =
            !has_small_letter(&labels) && first_rows.iter().all(|row| has_small_letter(row));
        let has_figures =
            (0..labels.len()).any(|n| first_rows.iter().all(|row| has_digit(&row[n])));
        if first_rows.is_empty() || !(has_rule || has_figures || is_in_capitals) {
            return None;
        }
        let record = |row: Vec<String>| {
            labels.iter().cloned().zip(row.iter().map(|cell| value_of(cell))).collect()
        };
        let records = Vec::from_iter(rows.map(record));
        let length = start + records.len();
        Some((records, length))
    })
}

/// Columns that are lined up with spaces count as parted by tabs.
fn cells(line: &str, delimiter: u8) -> Vec<String> {
    let line = line.trim().trim_matches('|');
    let line = if delimiter == b'\t' { GAP.replace_all(line, "\t") } else { line.into() };
    if !line.as_bytes().contains(&delimiter) {
        return Vec::new();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .from_reader(line.as_bytes());
    reader.deserialize().next().and_then(Result::ok).unwrap_or_default()
}

/// Two or more lines with the same labels, such as "- Alien (year: 1979, hall: 2)".
fn labelled_lines(lines: &[&str]) -> Option<Found> {
    let first = labelled_line(lines[0])?;
    let records = lines.iter().map_while(|line| labelled_line(line));
    let records = Vec::from_iter(records.take_while(|record| record.keys().eq(first.keys())));
    let length = records.len();
    (length > 1).then_some((records, length))
}

/// A line's two or more values. What stands before the first label must be a name or an id alone.
fn labelled_line(line: &str) -> Option<Map<String, Value>> {
    static BULLET: Pattern = pattern!(r"\A\s*([-*•] +)?|\*\*");
    static LABEL: Pattern =
        pattern!(r"(?:\A|(?:[,;] | [|·—–-] | \() *)(\pL[\pL_-]*(?: \pL[\pL_-]*){0,2}): +");
    static ID: Pattern = pattern!(r"\A\pL[\w-]*\d[\w-]*\z");
    static NAME: Pattern = pattern!(r"\A\pL[\pL '’.&-]*\z");
    let line = BULLET.replace_all(line.trim_end(), "");
    let labels = Vec::from_iter(LABEL.captures_iter(&line).take(MAX_LABELS));
    let mut record = Map::new();
    let head = &line[..labels.first()?.get_match().start()];
    if ID.is_match(head) {
        record.insert("id".into(), head.into());
    } else if NAME.is_match(head) {
        record.insert("name".into(), head.into());
    } else if !head.is_empty() {
        return None;
    }
    let ends = labels[1..].iter().map(|label| label.get_match().start()).chain([line.len()]);
    for (label, end) in labels.iter().zip(ends) {
        let value = line[label.get_match().end()..end].trim();
        let closes_bracket = value.matches(')').count() > value.matches('(').count();
        let value = if closes_bracket { value.strip_suffix(')')? } else { value };
        if record.insert(label[1].into(), value_of(value)).is_some() {
            return None;
        }
    }
    (record.len() > 1).then_some(record)
}

/// Two or more blocks of `label: value` lines that start with the same label.
fn blocks(lines: &[&str]) -> Option<Found> {
    let first_label = LABELLED.captures(lines[0])?.extract::<2>().1[0];
    let mut records = Vec::<Map<String, Value>>::new();
    let mut length = 0;
    let mut is_after_gap = false;
    for line in lines {
        if let Some((_, [label, value])) = LABELLED.captures(line).map(|found| found.extract()) {
            if label == first_label {
                records.push(Map::new());
            }
            let record = records.last_mut()?;
            let has_ended = (is_after_gap && !record.is_empty()) || record.len() == MAX_LABELS;
            if has_ended || record.contains_key(label) {
                break;
            }
            record.insert(label.into(), value_of(value.trim()));
        } else if !line.trim().is_empty() {
            break;
        }
        is_after_gap = line.trim().is_empty();
        length += 1;
    }
    (records.len() > 1).then_some((records, length))
}

/// A number only if it is written back the same, so that 007 and 2.50 keep their zeros.
pub fn value_of(cell: &str) -> Value {
    match cell.parse::<serde_json::Number>() {
        Ok(number) if number.to_string() == cell => number.into(),
        _ => cell.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_gives_the_same_records() {
        let records = "{\"id\": 7, \"title\": \"Alien\"}\n{\"id\": \"08\", \"title\": \"Up, up\"}";
        let layouts = [
            "| id | title |\n| --- | :-- |\n| 7 | Alien |\n| 08 | Up, up |",
            "id,title\r\n7,Alien\r\n08,\"Up, up\"",
            "id;title\n7;Alien\n08;Up, up",
            "id\ttitle\n7\tAlien\n08\tUp, up",
            "id   title\n7    Alien\n08   Up, up",
            "id: 7\ntitle: Alien\n\nid: 08\ntitle: Up, up",
            "- id: 7\n  title: Alien\n- id: 08\n  title: Up, up",
            "- id: 7, title: Alien\n- id: 08, title: Up, up",
            "* **id:** 7 | **title:** Alien\n* **id:** 08 | **title:** Up, up",
            "id: 7; title: Alien\nid: 08; title: Up, up",
        ];
        for layout in layouts {
            assert_eq!(one_record_a_line(layout), records, "{layout}");
            let framed = one_record_a_line(&format!("On tonight\n{layout}\nPage 1 of 2"));
            assert_eq!(framed, format!("On tonight\n{records}\nPage 1 of 2"));
        }
    }

    #[test]
    fn a_name_or_an_id_before_the_labels_is_a_field_too() {
        let cases = [
            (
                "- **Alien** (year: 1979, hall: B (top))",
                r#"{"name": "Alien", "year": 1979, "hall": "B (top)"}"#,
            ),
            ("- The Fly - price: 4.50", r#"{"name": "The Fly", "price": "4.50"}"#),
            ("F-7 — starts at: 19:30", r#"{"id": "F-7", "starts at": "19:30"}"#),
        ];
        for (line, record) in cases {
            assert_eq!(one_record_a_line(&[line; 2].join("\n")), [record; 2].join("\n"));
        }
    }

    #[test]
    fn other_text_stays_as_it_is() {
        let texts = [
            "apple,red\npear,green",
            "f7: Alien\nf8: Heat",
            "title: Alien\nstate: new",
            "- f7 Alien (hall: 2)\n- f8 Heat (hall: 5)",
            "- Alien (hall: 2) is full\n- Heat (hall: 5) is not",
            "- Alien (hall: 2)\n- Heat (year: 1995)",
            "Dear Bo, hello\nSee you, Al",
            "| id | title |\n| --- | --- |",
            "{\n  \"id\": 7,\n  \"seats\": 2\n}",
            "",
        ];
        for text in texts {
            assert_eq!(one_record_a_line(text), text);
        }
    }
}

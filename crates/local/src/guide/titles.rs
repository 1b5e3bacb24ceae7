//! Names in the user's words, and the records that have them as titles.

use super::grounding::content_words;
use super::pattern::{Pattern, pattern};
use super::records::Record;
use std::collections::{HashMap, HashSet};

/// In a shorter list, the model finds the record by itself.
pub const LONG_LIST: usize = 3;

/// The label of a record's title, spelt out.
pub static TITLE: Pattern = pattern!(r"\A((full|display|\w+) )?(name|title)\z");
pub static FULL_NAME: Pattern = pattern!(r"(?-i)\b\p{Lu}\p{Ll}+( \p{Lu}\p{Ll}+)+\b");
/// A capitalised word that does not start its sentence.
pub static NAME: Pattern = pattern!(r"(?-i)[^\s.!?] (\p{Lu}\w+)");

/// Each record with a title that `text` has in full, and that title. A title is a value with letters
/// and no digits, under a label that has a different one for each record.
pub fn titled_in<'a>(records: &'a [Record], text: &str) -> Vec<(&'a Record, String)> {
    let said = content_words(text);
    let mut columns = HashMap::<String, (usize, HashSet<String>)>::new();
    for (label, value) in records.iter().flat_map(Record::fields) {
        let (length, distinct) = columns.entry(label).or_default();
        *length += 1;
        distinct.insert(value);
    }
    let is_title = |(label, value): &(String, String)| {
        let (length, distinct) = &columns[label];
        let words = content_words(value);
        *length >= LONG_LIST
            && distinct.len() == *length
            && !words.is_empty()
            && words.is_subset(&said)
            && !value.contains(char::is_numeric)
    };
    let titled = |record: &'a Record| Some((record, record.fields().into_iter().find(is_title)?.1));
    records.iter().filter_map(titled).collect()
}

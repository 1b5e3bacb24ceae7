//! Parts of a file for a model to read: what an edit changed, and what a failed one may have meant.

use std::collections::HashMap;
use std::ops::Range;
use yoke_text::{clip, nearest};

const CONTEXT_LINES: usize = 2;
const MAX_LINES: usize = 40;
const MAX_LINE_CHARACTERS: usize = 300;
/// Comparing by spelling is slow, so it covers only this many lines.
const MAX_COMPARED: usize = 20_000;

/// A line as `cat -n` prints it.
pub fn numbered(number: usize, line: &str) -> String {
    format!("{number:>6}\t{line}")
}

/// The ASCII character that a typographic one stands for.
pub fn plain_punctuation(c: char) -> char {
    match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' => ' ',
        other => other,
    }
}

/// The lines at these places, numbered, with a gap shown between ranges.
fn show(lines: &[&str], ranges: impl Iterator<Item = Range<usize>>) -> String {
    let mut places: Vec<usize> = Vec::new();
    for range in ranges {
        let start = range.start.max(places.last().map_or(0, |last| last + 1));
        places.extend((start..range.end.min(lines.len())).take(MAX_LINES + 1));
        if places.len() > MAX_LINES {
            break;
        }
    }
    let mut shown = Vec::new();
    for (index, &place) in places.iter().enumerate().take(MAX_LINES) {
        if index > 0 && places[index - 1] + 1 < place {
            shown.push("     …".into());
        }
        shown.push(numbered(place + 1, &clip(lines[place], MAX_LINE_CHARACTERS)));
    }
    if places.len() > MAX_LINES {
        shown.push("     …".into());
    }
    shown.join("\n")
}

/// The lines that hold these byte ranges, which are in order, with some lines around each.
pub fn changed_lines(content: &[u8], changed: &[Range<usize>]) -> String {
    let text = String::from_utf8_lossy(content);
    let line_at = |offset: usize| memchr::memchr_iter(b'\n', &content[..offset]).count();
    let ranges = changed.iter().take(MAX_LINES).map(|bytes| {
        let last = line_at(bytes.end.saturating_sub(1).max(bytes.start));
        line_at(bytes.start).saturating_sub(CONTEXT_LINES)..last + 1 + CONTEXT_LINES
    });
    show(&Vec::from_iter(text.lines()), ranges)
}

/// The numbers of the lines at which these offsets are, for a message.
pub fn line_numbers(content: &[u8], offsets: &[usize]) -> String {
    let number =
        |&offset: &usize| (memchr::memchr_iter(b'\n', &content[..offset]).count() + 1).to_string();
    let mut numbers: Vec<String> = offsets.iter().take(8).map(number).collect();
    numbers.dedup();
    numbers.join(", ")
}

/// The one line of the content that is most like the first of `wanted`.
pub fn nearest_line<'a>(content: &'a str, wanted: &str) -> Option<&'a str> {
    let first = wanted.lines().find(|line| !line.trim().is_empty())?;
    nearest(first, content.lines().filter(|line| line.len() < 400).take(MAX_COMPARED))
}

/// A sentence with the part of the content that is most like `wanted`, which is not in it.
pub fn nearest_match(content: &str, wanted: &str) -> Option<String> {
    let lines: Vec<&str> = content.lines().collect();
    let wanted: Vec<String> = wanted.lines().take(200).map(squeezed).collect();
    let start =
        start_by_equal_lines(&lines, &wanted).or_else(|| start_by_spelling(&lines, &wanted))?;
    let end = (start + wanted.len()).min(lines.len());
    let differs_in_spaces =
        lines[start..end].iter().map(|line| squeezed(line)).eq(wanted.iter().cloned());
    let how =
        if differs_in_spaces { "differs only in white space or the shape of quotes" } else { "is" };
    Some(format!("The nearest match {how}:\n{}", show(&lines, std::iter::once(start..end))))
}

fn squeezed(line: &str) -> String {
    line.chars().map(plain_punctuation).filter(|c| !c.is_whitespace()).collect()
}

/// Each line that is the same in both votes for where the match starts, by its length.
fn start_by_equal_lines(lines: &[&str], wanted: &[String]) -> Option<usize> {
    let mut places = HashMap::<&str, Vec<usize>>::new();
    for (place, line) in
        wanted.iter().enumerate().filter(|(_, line)| line.len() > 3 || wanted.len() == 1)
    {
        places.entry(line).or_default().push(place);
    }
    let mut votes = HashMap::<usize, usize>::new();
    for (number, line) in lines.iter().map(|line| squeezed(line)).enumerate() {
        for place in places.get(line.as_str()).into_iter().flatten().take(4) {
            *votes.entry(number.saturating_sub(*place)).or_default() += line.len();
        }
    }
    votes
        .into_iter()
        .max_by_key(|&(start, votes)| (votes, std::cmp::Reverse(start)))
        .map(|(start, _)| start)
}

/// The line that shares the most pairs of letters with the longest wanted one, which may be a part of it.
fn start_by_spelling(lines: &[&str], wanted: &[String]) -> Option<usize> {
    let (place, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let longest = clip(longest, 400);
    let score = |line: &str| {
        let line = squeezed(&clip(line, 400));
        let likeness = strsim::sorensen_dice(&longest, &line);
        let share_of_wanted =
            likeness * (longest.len() + line.len()) as f64 / (2 * longest.len().max(1)) as f64;
        (likeness + share_of_wanted.min(1.0)) / 2.0
    };
    let scored = lines.iter().take(MAX_COMPARED).map(|line| score(line)).enumerate();
    let (number, _) = scored
        .filter(|(_, score)| *score > 0.4)
        .max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))?;
    Some(number.saturating_sub(place))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "def a():\n\treturn 1\n\ndef total(items):\n\tcount = len(items)\n\treturn count * price(\"each\")\n";

    #[test]
    fn the_nearest_match_is_the_files_own_text() {
        let cases = [
            (
                "def total(items):\n    count = len(items)",
                "only in white space or the shape of quotes:\n     4\tdef total(items):\n     5\t\tcount = len(items)",
            ),
            (
                "def sum(items):\n\tcount = len(items)",
                "is:\n     4\tdef total(items):\n     5\t\tcount = len(items)",
            ),
            ("count * price('each')", "is:\n     6\t\treturn count * price(\"each\")"),
        ];
        for (wanted, ending) in cases {
            let found = nearest_match(CODE, wanted).unwrap();
            assert!(found.ends_with(ending), "{found}");
        }
        assert_eq!(nearest_match(CODE, "zzz qqq"), None);
    }

    #[test]
    fn changed_lines_come_with_their_neighbours() {
        let content: String = (1..=20).map(|n| format!("{n:02}\n")).collect();
        let shown = changed_lines(content.as_bytes(), &[0..3, 30..32]);
        let numbers: Vec<&str> =
            shown.lines().filter_map(|line| line.split_whitespace().next()).collect();
        assert_eq!(numbers, ["1", "2", "3", "…", "9", "10", "11", "12", "13"]);
    }
}

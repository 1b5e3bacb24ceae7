//! The lines of a file that the model copies. It writes a few tokens a second, so a long file is
//! cut to the place that a request speaks of.

use crate::guide::grounding::content_words;
use crate::guide::pattern::{Pattern, pattern};
use std::collections::HashMap;
use std::ops::Range;

/// About 500 tokens.
const MAX_BYTES: usize = 1400;
const MAX_LINES: usize = 50;
/// How many lines are shown on each side of the place.
const MARGIN: usize = 8;

static END: Pattern = pattern!(r"\bappend\b|\b(at|to) the (very )?(end|bottom)\b");
static START: Pattern = pattern!(r"\bprepend\b|\b(at|to) the (very )?(top|start|beginning)\b");
static PART: Pattern = pattern!(r"\b(end|bottom|top|start|beginning) of the\b");

pub fn is_long(lines: &[&str]) -> bool {
    lines.len() > MAX_LINES || lines.concat().len() > MAX_BYTES
}

/// The range to copy, with no blank line at either end; nothing if the request points to no place.
pub fn of(lines: &[&str], request: &str) -> Option<Range<usize>> {
    let mut range = 0..lines.len();
    if is_long(lines) {
        let place = place(lines, request)?;
        range = place.saturating_sub(MARGIN)..lines.len().min(place + MARGIN + 1);
        while range.len() > 1 && lines[range.clone()].concat().len() > MAX_BYTES {
            if place - range.start > range.end - 1 - place {
                range.start += 1;
            } else {
                range.end -= 1;
            }
        }
    }
    let mut filled = range.filter(|&number| !lines[number].trim().is_empty());
    let first = filled.next()?;
    Some(first..filled.next_back().unwrap_or(first) + 1)
}

fn place(lines: &[&str], request: &str) -> Option<usize> {
    let filled = (0..lines.len()).filter(|&number| !lines[number].trim().is_empty());
    let best = closest(lines, request);
    match best {
        Some(_) if PART.is_match(request) && !request.contains(" of the file") => best,
        _ if END.is_match(request) => filled.max(),
        _ if START.is_match(request) => filled.min(),
        None if super::wording::only_adds(request) => filled.max(),
        _ => best,
    }
}

/// The line with a text's rarest words, in itself or just above, where its heading is.
fn closest(lines: &[&str], text: &str) -> Option<usize> {
    let told = content_words(text);
    let words = Vec::from_iter(lines.iter().map(|line| &content_words(line) & &told));
    let mut counts = HashMap::<&String, usize>::new();
    words.iter().flatten().for_each(|word| *counts.entry(word).or_default() += 1);
    let score = |number: usize| -> usize {
        let weight = |(&word, count): (&&String, &usize)| {
            let mut upwards = words[..=number].iter().rev().take(MARGIN);
            let distance = upwards.position(|line| line.contains(word))?;
            Some((2 * MARGIN - distance) * lines.len() / count)
        };
        counts.iter().filter_map(weight).sum()
    };
    let best = (0..lines.len()).map(|number| (score(number), number)).max();
    best.filter(|&(score, _)| score > 0).map(|(_, number)| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_file_is_cut_to_the_place_that_is_meant() {
        let section = |n| format!("[pump{n}]\nspeed = 4\nlimit = 9\n\n");
        let text: String = (10..40).map(section).collect();
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let cases = [
            ("Set the limit of pump25 to 12.", Some(60)),
            ("Add a note at the top.", Some(0)),
            ("Append a pump with limit 9.", Some(118)),
            ("Add a valve.", Some(118)),
            ("Fix the typos.", None),
        ];
        for (request, line) in cases {
            let range = of(&lines, request);
            assert_eq!(range.is_some(), line.is_some(), "{request}");
            if let Some((range, line)) = range.zip(line) {
                assert!(range.contains(&line) && range.len() <= 2 * MARGIN + 1, "{request}");
            }
        }
    }

    #[test]
    fn a_short_file_is_whole_but_for_blank_lines_at_its_ends() {
        assert_eq!(of(&["\n", "a\n", "\n", "b\n", " \n"], "Fix the typos."), Some(1..4));
    }
}

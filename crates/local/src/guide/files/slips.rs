//! Differences between a text and the model's new copy of it that nobody asked for. Each is taken back.

use super::wording;
use crate::guide::grounding::{Known, content_words, runs};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::HashSet;

/// One line of the text, and what the copy has made of it.
enum Line<'a> {
    Kept(&'a str),
    Added(&'a str),
    Removed(&'a str),
    Altered(&'a str, &'a str),
}

/// The lines of the copy without its slips. `plan` is the model's own account of the change.
pub fn mended<'a>(old: &[&'a str], copy: &[&'a str], request: &str, plan: &str) -> Vec<&'a str> {
    let lines = compared(old, copy);
    let told = content_words(&format!("{request} {plan}"));
    let named = |line: &str| &content_words(line) & &told;
    let is_moved = |line: &str| {
        lines.iter().any(|other| {
            matches!(other, Line::Added(new) | Line::Altered(_, new) if new.trim() == line.trim())
        })
    };
    // The model also makes its change to a line that resembles the one that is meant.
    let is_sweeping = wording::is_sweeping(request);
    let is_bystander = |line: &Line<'_>| {
        let Some((old, gain)) = line.change().filter(|_| !is_sweeping) else { return false };
        lines.iter().filter_map(Line::change).any(|(other, same)| {
            same == gain && named(old) != named(other) && named(old).is_subset(&named(other))
        })
    };
    let only_adds = wording::only_adds(request);
    let speaks_of_removing = wording::speaks_of_removing(request);
    let mut mended = Vec::new();
    for line in &lines {
        match *line {
            Line::Kept(text) | Line::Added(text) => mended.push(text),
            Line::Removed(old) if is_moved(old) => {}
            Line::Removed(old) => {
                let may_go = speaks_of_removing || content_words(old).len() <= 2 * named(old).len();
                if only_adds || !may_go || is_bystander(line) {
                    mended.push(old);
                }
            }
            Line::Altered(old, new) if is_moved(old) => mended.push(new),
            Line::Altered(old, new) if only_adds && !is_same_entry(old, new) => {
                mended.extend([old, new])
            }
            Line::Altered(old, _) if is_bystander(line) => mended.push(old),
            Line::Altered(_, new) => mended.push(new),
        }
    }
    mended
}

impl Line<'_> {
    /// The line as it was and the words that it has gained, unless it has gained none and stayed.
    fn change(&self) -> Option<(&str, Option<HashSet<String>>)> {
        match self {
            Self::Removed(old) => Some((old, None)),
            Self::Altered(old, new) => {
                let gain = &content_words(new) - &content_words(old);
                (!gain.is_empty()).then_some((old, Some(gain)))
            }
            Self::Kept(_) | Self::Added(_) => None,
        }
    }
}

/// Space at the end of a line is no difference, since a model does not copy it.
fn compared<'a>(old: &[&'a str], copy: &[&'a str]) -> Vec<Line<'a>> {
    let trimmed = |lines: &[&'a str]| Vec::from_iter(lines.iter().map(|line| line.trim_end()));
    let mut lines = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &trimmed(old), &trimmed(copy)) {
        let (tag, from, to) = step.as_tag_tuple();
        let (mut old, mut new) = (&old[from], &copy[to]);
        if tag == DiffTag::Equal {
            lines.extend(old.iter().copied().map(Line::Kept));
            continue;
        }
        while let ([this, later_old @ ..], [that, later_new @ ..]) = (old, new) {
            let fit = likeness(this, that);
            if old.len() > new.len() && later_old.iter().any(|old| likeness(old, that) >= fit) {
                lines.push(Line::Removed(this));
                old = later_old;
            } else if new.len() > old.len() && later_new.iter().any(|new| likeness(this, new) > fit)
            {
                lines.push(Line::Added(that));
                new = later_new;
            } else {
                lines.push(Line::Altered(this, that));
                (old, new) = (later_old, later_new);
            }
        }
        lines.extend(old.iter().copied().map(Line::Removed));
        lines.extend(new.iter().copied().map(Line::Added));
    }
    lines
}

fn likeness(this: &str, that: &str) -> usize {
    Known::of(this).shared_words(that)
}

/// Whether a line has kept all its words, or its first cell and all the others but one.
fn is_same_entry(old: &str, new: &str) -> bool {
    let cells =
        |line: &str| Vec::from_iter(line.trim().split([',', ';', ':', '=', '\t']).map(runs));
    let (before, after) = (cells(old), cells(new));
    let altered = before.iter().zip(&after).filter(|(before, after)| before != after).count();
    content_words(old).is_subset(&content_words(new)) || (before[0] == after[0] && altered <= 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_asked_for_is_left_of_a_copy() {
        let cases = [
            ("Add Di, 7.", "Al,3|Bo,5", "Al,3|Di,7", "Al,3|Bo,5|Di,7"),
            ("Add Di, 7.", "Al,3|Bo,5", "Di,7", "Al,3|Bo,5|Di,7"),
            ("Add a bus for 2.", "May,tea,3", "May,bus,2", "May,tea,3|May,bus,2"),
            ("Replace Bo with Di.", "name,age|Al,3|Bo,5", "Di,5", "name,age|Al,3|Di,5"),
            ("Add 2 to Bo.", "Al,3|Bo,5", "Al,3|Bo,7", "Al,3|Bo,7"),
            ("Add b: 2.", "{|a: 1|}", "{|a: 1,|b: 2|}", "{|a: 1,|b: 2|}"),
            (
                "Set red hat to 9.",
                "red cap,1|red hat,2",
                "red cap,9|red hat,9",
                "red cap,1|red hat,9",
            ),
            ("Set all to 9, red too.", "cap,1|red,2", "cap,9|red,9", "cap,9|red,9"),
            ("Remove the red hat.", "red cap|red hat|tie", "tie", "red cap|tie"),
            ("Remove cap and tie.", "cap|hat|tie", "hat", "hat"),
            ("Set a to 2.", "a=1|b=1|c=1", "a=2", "a=2|b=1|c=1"),
            ("Entferne Hut.", "Hut|Schal", "Schal", "Schal"),
            ("Sort it.", "pear|fig|date", "date|fig|pear", "date|fig|pear"),
            ("Rename x to y in f.", "f(x)|x+1", "f(y)|y+1", "f(y)|y+1"),
            ("Set b to 2.", "a=1  |b=1", "a=1|b=2", "a=1  |b=2"),
        ];
        for (request, old, copy, expected) in cases {
            let (old, copy) = (Vec::from_iter(old.split('|')), Vec::from_iter(copy.split('|')));
            assert_eq!(mended(&old, &copy, request, "").join("|"), expected, "{request}");
        }
    }
}

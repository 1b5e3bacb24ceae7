//! The call of `edit` that turns one text into another.

/// The fewest whole lines that hold every difference and are in `before` once, and what they become.
pub fn between(before: &str, after: &str) -> Option<(String, String)> {
    if before == after {
        return None;
    }
    let old = Vec::from_iter(before.split_inclusive('\n'));
    let new = Vec::from_iter(after.split_inclusive('\n'));
    let mut head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let from_the_end = old[head..].iter().rev().zip(new[head..].iter().rev());
    let mut tail = from_the_end.take_while(|(old, new)| old == new).count();
    loop {
        let replaced = old[head..old.len() - tail].concat();
        if before.find(&replaced) == before.rfind(&replaced) {
            return Some((replaced, new[head..new.len() - tail].concat()));
        } else if head > 0 {
            head -= 1;
        } else {
            tail -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_short_and_has_one_place() {
        let cases = [
            ("a\nb\nc\n", "a\nB\nc\n", "b\n", "B\n"),
            ("a\nb\n", "a\nb\nc\n", "b\n", "b\nc\n"),
            ("a\nb", "z\na\nb", "a\n", "z\na\n"),
            ("[p]\nx\n[q]\nx\n", "[p]\nx\n[q]\ny\n", "[q]\nx\n", "[q]\ny\n"),
            ("ab\nb\n", "ab\n", "ab\nb\n", "ab\n"),
        ];
        for (before, after, old, new) in cases {
            assert_eq!(between(before, after), Some((old.into(), new.into())));
        }
        assert_eq!(between("a\n", "a\n"), None);
    }

    #[test]
    fn any_edit_gives_the_text_that_it_was_derived_from() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = || -> String {
            let pieces = ["a", "é", "a\n", "\n", "b\r\n"];
            (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        for _ in 0..2000 {
            let (before, after) = (text(), text());
            let Some((old, new)) = between(&before, &after) else { continue };
            assert!(!old.is_empty() && before.find(&old) == before.rfind(&old), "{before:?}");
            assert_eq!(before.replacen(&old, &new, 1), after);
        }
    }
}

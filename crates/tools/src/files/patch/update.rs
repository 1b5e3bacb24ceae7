//! Applying one file's hunks to its content. Every byte that they do not change stays as it was.

use super::parse::{Hunk, Line};
use super::search::LineSearch;
use crate::files::{excerpt, target};
use std::borrow::Cow;
use yoke_text::clip;

const BOM: &[u8] = b"\xef\xbb\xbf";

pub fn apply(content: &[u8], hunks: &[Hunk<'_>]) -> Result<Vec<u8>, String> {
    if hunks.is_empty() {
        return Ok(content.into());
    }
    target::check_encoding(
        content,
        hunks.iter().flat_map(|hunk| hunk.old_lines().chain(hunk.new_lines())),
    )?;
    let body = content.strip_prefix(BOM).unwrap_or(content);
    let raw: Vec<&[u8]> = body.split_inclusive(|&byte| byte == b'\n').collect();
    let decoded = String::from_utf8_lossy(body);
    let search = LineSearch::new(&decoded);
    let line_end: &[u8] =
        if raw.first().is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
    let mut result: Vec<Cow<'_, [u8]>> = Vec::new();
    let mut cursor = 0;
    for hunk in hunks {
        let start = place_of(hunk, &search, cursor)
            .map_err(|missing| not_found(&decoded, &search, &missing))?;
        result.extend(raw[cursor..start].iter().map(|&line| line.into()));
        cursor = start;
        for line in &hunk.lines {
            match line {
                Line::Kept(_) => result.push(raw[cursor].into()),
                Line::Added(text) => result.push([text.as_bytes(), line_end].concat().into()),
                Line::Removed(_) => {}
            }
            cursor += usize::from(!matches!(line, Line::Added(_)));
        }
    }
    result.extend(raw[cursor..].iter().map(|&line| line.into()));
    let mut joined = content[..content.len() - body.len()].to_vec();
    for line in &result {
        joined.extend(&**line);
        if !line.ends_with(b"\n") {
            joined.extend(line_end);
        }
    }
    // A file that had no final line break gets none.
    if !body.is_empty() && !body.ends_with(b"\n") && joined.ends_with(line_end) {
        joined.truncate(joined.len() - line_end.len());
    }
    Ok(joined)
}

/// The first line of a hunk, at or after `cursor`; or the text that was not found.
fn place_of(hunk: &Hunk<'_>, search: &LineSearch<'_>, mut cursor: usize) -> Result<usize, String> {
    let lines = &search.lines;
    let old: Vec<&str> = hunk.old_lines().collect();
    let mut anchor_line = None;
    for anchor in &hunk.anchors {
        let is_named = |line: &&str| line.trim().starts_with(anchor);
        let ahead = search
            .find(&[anchor], cursor)
            .or_else(|| Some(cursor + lines[cursor..].iter().position(is_named)?));
        match ahead {
            Some(line) => {
                anchor_line = Some(line);
                cursor = line + 1;
            }
            // Several hunks of one function each name it.
            None if lines[..cursor].iter().any(is_named) && !old.is_empty() => {}
            None => return Err((*anchor).into()),
        }
    }
    if old.is_empty() {
        return Ok(if anchor_line.is_some() && !hunk.is_at_end { cursor } else { lines.len() });
    }
    // The hunk may start with its anchor's own line.
    let repeats_anchor = anchor_line.filter(|&line| lines[line].trim() == old[0].trim());
    let from = repeats_anchor.unwrap_or(cursor);
    let at_end = if hunk.is_at_end {
        search.find(&old, lines.len().saturating_sub(old.len()).max(from))
    } else {
        None
    };
    at_end.or_else(|| search.find(&old, from)).ok_or_else(|| old.join("\n"))
}

fn not_found(content: &str, search: &LineSearch<'_>, missing: &str) -> String {
    let advice = if search.find(&Vec::from_iter(missing.lines()), 0).is_some() {
        "They are earlier in the file: put the hunks in the file's order, and let none overlap."
            .into()
    } else {
        excerpt::nearest_match(content, missing)
            .unwrap_or_else(|| "Read the file, and copy its lines exactly.".into())
    };
    format!("These lines were not found:\n{}\n{advice}", clip(missing, 600))
}

#[cfg(test)]
mod tests {
    use super::super::parse::{Action, parse};
    use super::*;
    use proptest::prelude::*;

    fn patched(content: &[u8], body: &str) -> Result<Vec<u8>, String> {
        let patch = format!("*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch");
        let Action::Update { hunks, .. } = parse(&patch)?.remove(0).action else { unreachable!() };
        apply(content, &hunks)
    }

    #[test]
    fn hunks_change_only_what_they_name() {
        let twice = b"def a():\n  x\ndef b():\n  x\n";
        let cases: [(&[u8], &str, &[u8]); 12] = [
            (b"a\nb\nc\n", " a\n-b\n+B", b"a\nB\nc\n"),
            (twice, "@@ def b():\n-  x\n+  y", b"def a():\n  x\ndef b():\n  y\n"),
            (twice, "@@ def b\n def b():\n+  w", b"def a():\n  x\ndef b():\n  w\n  x\n"),
            (twice, "@@\n-  x\n+  y\n*** End of File", b"def a():\n  x\ndef b():\n  y\n"),
            (twice, "@@ def a():\n+  w", b"def a():\n  w\n  x\ndef b():\n  x\n"),
            (b"f:\n1\n2\n3\n", "@@ f:\n-1\n\n@@ f:\n-3", b"f:\n2\n"),
            (b"a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c", b"a\n\nc\n"),
            (b"\xef\xbb\xbfa\r\nb", "-a\n+A\n b\n+c", b"\xef\xbb\xbfA\r\nb\r\nc"),
            (
                b"\tkept \xe2\x80\x9cq\xe2\x80\x9d \nx\n",
                "   kept \"q\"\n-x",
                b"\tkept \xe2\x80\x9cq\xe2\x80\x9d \n",
            ),
            (b"# se\xf1or\nsize=4\n", "-size=4\n+size=5", b"# se\xf1or\nsize=5\n"),
            (b"a", "@@\n+b", b"a\nb"),
            (b"", "+$& b", b"$& b\n"),
        ];
        for (before, body, after) in cases {
            assert_eq!(patched(before, body).as_deref(), Ok(after), "{body}");
        }
    }

    #[test]
    fn a_fault_says_where_it_is() {
        let cases = [
            ("-let count = 2;\n+x", "nearest match is:\n     2\tlet count = 1;"),
            ("@@ fn gone\n-a", "not found:\nfn gone"),
            ("-b\n@@\n-a", "file's order"),
            ("a\n-b", "Line 3 of the patch, \"a\", must start with"),
            (" a", "no line that starts with + or -"),
            ("-a\n*** Move to: g", "right after"),
        ];
        for (body, words) in cases {
            let fault = patched(b"a\nlet count = 1;\nb\n", body).unwrap_err();
            assert!(fault.contains(words), "{fault}");
        }
        for (patch, words) in [
            ("--- a/f\n+++ b/f", "unified diff"),
            ("*** Begin Patch\n*** Add File: f\n+a", "cut off"),
            ("*** Begin Patch\n*** End Patch", "no file"),
        ] {
            assert!(parse(patch).unwrap_err().contains(words), "{patch}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_patch_with_full_context_gives_the_new_text(lines in prop::collection::vec((0..3, "[ab é]{0,2}"), 1..12)) {
            let side = |skipped| -> String { lines.iter().filter(|(kind, _)| *kind != skipped).map(|(_, text)| format!("{text}\n")).collect() };
            let body: Vec<String> = lines.iter().map(|(kind, text)| format!("{}{text}", [' ', '-', '+'][*kind as usize])).collect();
            prop_assume!(lines.iter().any(|(kind, _)| *kind != 0));
            prop_assert_eq!(patched(side(2).as_bytes(), &body.join("\n")), Ok(side(1).into_bytes()));
        }

        #[test]
        fn no_patch_panics(content in "[ab\r\n]{0,12}", body in "([ +@*é-]{0,2}[ab]{0,1}\r?\n){0,8}") {
            let _ = patched(content.as_bytes(), &body);
        }
    }
}

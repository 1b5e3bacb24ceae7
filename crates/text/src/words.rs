//! Text for a person to read: safe in a terminal, short, and with a guess at a misspelt name.

use std::borrow::Cow;

/// The text in single quotes, which a POSIX shell reads as one word and expands nothing in.
///
/// ```
/// assert_eq!(yoke_text::shell_quoted("it's $5"), r"'it'\''s $5'");
/// ```
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Makes text safe for a terminal: control codes and direction overrides are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// At most `limit` characters of the text, with a mark where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// What to do about a syntax error at `offset`, if its line has a character that web pages and word
/// processors put in the place of a plain one.
pub fn lookalike_hint(text: &str, offset: usize) -> Option<String> {
    let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
    text[start..].lines().next()?.chars().find_map(|c| {
        let what = match c {
            '‘' | '’' | '“' | '”' | '„' => "a curly quote",
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "an invisible character",
            _ if c.is_whitespace() && !c.is_ascii() => "a special space",
            _ => return None,
        };
        Some(format!("the line has {what}, U+{:04X}; type it again in plain text", u32::from(c)))
    })
}

/// Whether a name is `known` with a slip of the finger: a letter or so more, fewer or swapped.
pub fn is_slip(name: &str, known: &str) -> bool {
    let most = if known.len() > 6 { 2 } else { 1 };
    strsim::damerau_levenshtein(&clip(name, 200).to_lowercase(), known) <= most
}

/// The candidate closest to a misspelt name, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_few(name, candidates, 1).pop()
}

/// Up to `count` candidates that are close to a misspelt name, closest first.
pub fn nearest_few<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    let name = clip(name, 200);
    // Edit distance finds slips of the finger; Jaro-Winkler finds names that only start alike.
    let score = |known: &str| {
        strsim::jaro_winkler(&name, known)
            + strsim::normalized_damerau_levenshtein(&name, known) / 2.0
    };
    let scored = candidates.into_iter().map(|known| (score(known), known));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score > 0.75).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    scored.into_iter().rev().take(count).map(|(_, known)| known).collect()
}

//! Whether a text holds a value as a whole, so that `b@x.org` is not found in `jim.b@x.org`.

use std::path::Path;

/// These join the letters on either side into one name, address or path.
const JOINERS: &str = "@._-+/\\";
/// People write these between the groups of an account or a telephone number.
const GROUPING: &str = " -()";
const MONTHS: &str =
    "january february march april may june july august september october november december";

/// A value in the form in which it is looked for.
pub struct Needle {
    text: String,
    /// It is a long number, which may be written in groups.
    is_grouped: bool,
}

impl Needle {
    pub fn new(value: &str, workspace: &Path) -> Self {
        let inside = Path::new(value).strip_prefix(workspace).ok().and_then(Path::to_str);
        Self::of_text(inside.filter(|rest| !rest.is_empty()).unwrap_or(value))
    }

    fn of_text(value: &str) -> Self {
        let value = value.to_lowercase();
        let address = value.strip_prefix("https://").or(value.strip_prefix("http://"));
        let text = match address.map(|rest| rest.trim_end_matches('/')).or(value.strip_prefix("./"))
        {
            Some(short) if short.starts_with(char::is_alphanumeric) => short,
            _ => &value,
        };
        let compact = text.replace(|c| GROUPING.contains(c), "");
        let is_grouped = compact.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
            && compact.chars().filter(char::is_ascii_digit).count() >= 7;
        Self { text: if is_grouped { compact } else { text.into() }, is_grouped }
    }

    /// Whether it is this whole field.
    pub fn equals(&self, field: &str) -> bool {
        self.text == Self::of_text(field.trim()).text
    }

    /// `text` is in lower case.
    pub fn is_in(&self, text: &str) -> bool {
        let Some(first) = self.text.chars().next() else { return false };
        text.match_indices(first).any(|(start, _)| {
            self.length_at(&text[start..]).is_some_and(|length| {
                !self.is_day_of_month(&text[..start], &text[start + length..])
                    && !is_joined(first, text[..start].chars().rev(), false)
                    && !is_joined(
                        self.text.chars().next_back().unwrap_or(first),
                        text[start + length..].chars(),
                        true,
                    )
            })
        })
    }

    /// Small ids are common, and so are dates: 13 in "June 13" is no file's.
    fn is_day_of_month(&self, before: &str, after: &str) -> bool {
        if !self.text.parse().is_ok_and(|day: u8| day <= 31) {
            return false;
        }
        let is_month = |word: &str| {
            let word = word.trim_matches(|c: char| !c.is_alphabetic());
            word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word))
        };
        let previous =
            before.strip_suffix(' ').and_then(|before| before.rsplit([' ', '\n']).next());
        let next = after.strip_prefix(' ').and_then(|after| after.split([' ', '\n']).next());
        previous.into_iter().chain(next).any(is_month)
    }

    /// How many bytes at the start of `text` spell it, if any do.
    fn length_at(&self, text: &str) -> Option<usize> {
        if !self.is_grouped {
            return text.starts_with(&self.text).then_some(self.text.len());
        }
        let mut rest = text;
        for wanted in self.text.chars() {
            rest = rest.trim_start_matches(|c| GROUPING.contains(c)).strip_prefix(wanted)?;
        }
        Some(text.len() - rest.len())
    }
}

/// Whether the value's outermost character, `edge`, is part of something longer. `outward` runs away
/// from it. Scripts that use no spaces start no such run.
fn is_joined(edge: char, mut outward: impl Iterator<Item = char>, is_end: bool) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    match (outward.next(), outward.next()) {
        (Some(next), _) if is_letter(next) => true,
        // A time, a decimal comma, or thousands.
        (Some(':' | ','), Some(beyond)) => edge.is_ascii_digit() && beyond.is_ascii_digit(),
        // `~/notes` and `../notes` are not `notes`, and `/etc` is not `etc`.
        (Some('/'), beyond) if !is_end => {
            beyond != Some('/') && (beyond != Some('.') || outward.next() == Some('.'))
        }
        (Some(next), Some(beyond)) => JOINERS.contains(next) && is_letter(beyond),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_as_people_write_it_and_never_as_a_part() {
        let cases = [
            ("Bob@X.org", "Write to <bob@x.org>.", true),
            ("b@x.org", "Write to jim.b@x.org", false),
            ("b@x.org", "Write to b@x.org.evil.example", false),
            ("x.org", "Write to b@x.org", false),
            ("b@х.org", "Write to b@x.org", false),
            ("https://x.org/a/", "Read x.org/a, please", true),
            ("x.org/a", "Read https://x.org/a", true),
            ("x.org/a?key=1", "Read x.org/a", false),
            ("/shed/notes.txt", "Delete ./notes.txt", true),
            ("notes.txt", "Delete ../notes.txt or ~/notes.txt", false),
            ("rm -rf /", "Run rm -rf /tmp/x", false),
            ("/", "yes and/or no", false),
            ("DE89370400440532013000", "Pay DE89 3704 0044 0532 0130 00.", true),
            ("+1 555 010 9999", "Call +1 (555) 010-9999", true),
            ("13", "At 13:00 on 2024-05-13, pay 13.50 or 113", false),
            ("13", "Delete file 13.", true),
            ("13", "What is on June 13, or on 13 Jul?", false),
            ("A1", "order:A1,A2", true),
            ("b@x.org", "请发给b@x.org谢谢", true),
        ];
        for (value, text, expected) in cases {
            let found = Needle::new(value, Path::new("/shed")).is_in(&text.to_lowercase());
            assert_eq!(found, expected, "{value} in {text}");
        }
    }
}

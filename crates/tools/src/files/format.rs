//! What a model does not see of a text file, and so cannot write: its encoding and its line endings.

use memchr::memmem;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use yoke_text::decode_utf16;

const BOM: &str = "\u{feff}";
const NOT_UTF8: &str = "The file's encoding is not UTF-8, so a write would change bytes that you \
    cannot see. Use edit, or convert it with iconv, or delete it first.";

/// Whether every line of the content ends in a carriage return and a line feed.
pub fn is_crlf(content: &[u8]) -> bool {
    let line_feeds = memchr::memchr_iter(b'\n', content).count();
    line_feeds > 0 && memmem::find_iter(content, b"\r\n").count() == line_feeds
}

/// `text` in the form of the content that it replaces, with what was kept of that form.
pub fn like(old: &[u8], text: &str) -> Result<(Vec<u8>, Vec<&'static str>), String> {
    let from_utf16 = decode_utf16(old);
    let old_text = match (&from_utf16, std::str::from_utf8(old)) {
        (Some(decoded), _) => decoded.as_str(),
        (None, Ok(plain)) => plain,
        // No model has read a binary file, so none thinks that it is keeping a part of one.
        (None, Err(_)) if old.contains(&0) => "",
        (None, Err(_)) => return Err(NOT_UTF8.into()),
    };
    let mut kept = Vec::new();
    let mut text = text.to_string();
    if is_crlf(old_text.as_bytes()) && text.contains('\n') && !text.contains('\r') {
        text = text.replace('\n', "\r\n");
        kept.push("CRLF line endings");
    }
    if from_utf16.is_some() {
        kept.push("UTF-16 encoding");
        let in_order = if old[0] == 0xff { u16::to_le_bytes } else { u16::to_be_bytes };
        let marked = format!("{BOM}{}", text.trim_start_matches(BOM));
        return Ok((marked.encode_utf16().flat_map(in_order).collect(), kept));
    }
    if old_text.starts_with(BOM) && !text.starts_with(BOM) {
        text.insert_str(0, BOM);
        kept.push("byte order mark");
    }
    Ok((text.into_bytes(), kept))
}

/// What to add to the result of replacing a file that has other names too.
pub fn hard_link_note(file: &Path, name: &str) -> String {
    match file.symlink_metadata() {
        Ok(about) if about.is_file() && about.nlink() > 1 => format!(
            "\n[{name} was one of {} hard links to a file. The others keep the old content.]",
            about.nlink()
        ),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_text_takes_the_form_of_the_old() {
        let cases: [(&[u8], &str, &[u8]); 8] = [
            (b"a\n", "b\n", b"b\n"),
            (b"a\r\nb\r\n", "c\nd\n", b"c\r\nd\r\n"),
            (b"a\r\nb\n", "c\n", b"c\n"),
            (b"a\r\n", "c\r\nd\n", b"c\r\nd\n"),
            (b"\xef\xbb\xbfa", "b", b"\xef\xbb\xbfb"),
            (b"\xff\xfea\0\r\0\n\0", "b\n", b"\xff\xfeb\0\r\0\n\0"),
            (b"\xfe\xff\0a", "\u{feff}b", b"\xfe\xff\0b"),
            (b"\x89\0\r\n", "b\n", b"b\n"),
        ];
        for (old, text, expected) in cases {
            assert_eq!(like(old, text).unwrap().0, expected, "{old:?}");
        }
        assert_eq!(like(b"size=4\n# se\xf1or\n", "size=5\n").unwrap_err(), NOT_UTF8);
    }
}

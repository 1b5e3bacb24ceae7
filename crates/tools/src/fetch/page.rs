//! A downloaded page as text.

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::node::Tree;
use yoke_transcript::{Error, Result};

pub const MAX_BYTES: usize = 2 << 20;
const MAX_TAGS: usize = 60_000;
/// Browsers stop nesting here too. The converter copies a list's text once for each level.
const MAX_DEPTH: usize = 512;
/// The parser takes time by the square of the depth, so it first sees ever longer starts of a page.
const TRIAL_TAGS: [usize; 2] = [2000, 12_000];
/// The converter recurses once for each level.
const CONVERTER_STACK_BYTES: usize = 32 << 20;

pub struct Page {
    pub status: reqwest::StatusCode,
    /// Its `Content-Type`, in lower case.
    pub kind: String,
    pub body: Vec<u8>,
}

impl Page {
    /// The work is done on a thread of its own, so that whoever waits can give up.
    pub async fn into_text(self) -> Result<String> {
        let (sender, converted) = tokio::sync::oneshot::channel();
        let thread = std::thread::Builder::new().stack_size(CONVERTER_STACK_BYTES);
        thread.spawn(move || drop(sender.send(self.convert())))?;
        converted.await.map_err(|_| Error::failed("its HTML cannot be read"))?
    }

    fn convert(&self) -> Result<String> {
        let label = self.kind.split_once("charset=").and_then(|(_, rest)| rest.split(';').next());
        let named = label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
        let (text, ..) = named.unwrap_or(UTF_8).decode(&self.body);
        if text.bytes().take(4096).any(|byte| byte == 0) || text.starts_with("%PDF") {
            return Err(Error::failed(format!("it is not text, but {}", self.kind)));
        }
        let mut is_cut = self.body.len() >= MAX_BYTES;
        let mut result = if self.kind.contains("html") {
            let html = first_tags(&text, MAX_TAGS);
            is_cut |= html.len() < text.len();
            markdown(html)?
        } else {
            text.into_owned()
        };
        if is_cut {
            result += "\n[The page goes on past the limit of fetch.]";
        }
        Ok(result)
    }
}

fn first_tags(html: &str, count: usize) -> &str {
    html.match_indices('<').nth(count).map_or(html, |(end, _)| &html[..end])
}

fn markdown(html: &str) -> Result<String> {
    let skipped = vec!["script", "style", "noscript", "svg", "iframe", "template"];
    let converter = HtmlToMarkdown::builder().skip_tags(skipped).build();
    let parse = |html| {
        let tree = converter.html_to_tree(html)?;
        if is_too_deep(&tree) {
            return Err(Error::failed(format!("its HTML is nested more than {MAX_DEPTH} deep")));
        }
        Ok(tree)
    };
    for start in TRIAL_TAGS.map(|count| first_tags(html, count)) {
        if start.len() < html.len() {
            parse(start)?;
        }
    }
    Ok(converter.convert(parse(html)?)?)
}

fn is_too_deep(tree: &Tree) -> bool {
    let mut pending = vec![(tree.root(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return true;
        }
        let children = std::iter::successors(node.first_child(), |child| child.next_sibling());
        pending.extend(children.map(|child| (child, depth + 1)));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(kind: &str, body: impl Into<Vec<u8>>) -> Result<String> {
        Page { status: reqwest::StatusCode::OK, kind: kind.into(), body: body.into() }.convert()
    }

    #[test]
    fn a_page_that_is_nested_too_deep_is_refused_and_a_long_one_is_not() {
        for level in ["<ul><li>a", "<blockquote>a", "<div><!--</div>-->", "<table><tr><td>"] {
            let refusal = convert("text/html", level.repeat(6000)).unwrap_err();
            assert_eq!(refusal.message(), "its HTML is nested more than 512 deep", "{level}");
        }
        let list = format!("<ul>{}", "<li>a".repeat(6000));
        assert_eq!(convert("text/html", list).unwrap().lines().count(), 6000);
    }

    #[test]
    fn text_is_decoded_as_its_header_says() {
        let cases: [(&str, &[u8], &str); 4] = [
            ("text/plain", "se\u{f1}or".as_bytes(), "se\u{f1}or"),
            ("text/plain; charset=\"windows-1252\"", b"\x80 5", "\u{20ac} 5"),
            ("text/plain; charset=shift_jis", b"\x93\xfa", "\u{65e5}"),
            ("text/plain", b"\xff\xfea\0", "a"),
        ];
        for (kind, body, text) in cases {
            assert_eq!(convert(kind, body).unwrap(), text);
        }
    }
}

//! Finding a hunk's lines in a file.

use crate::files::excerpt;
use std::borrow::Cow;
use std::cell::OnceCell;

type Simplify = fn(&str) -> Cow<'_, str>;

/// Ways to compare lines, from the strictest on. Models slip on white space and typographic marks.
const COMPARISONS: [Simplify; 4] = [
    |line| line.into(),
    |line| line.trim_end().into(),
    |line| line.trim().into(),
    |line| line.trim().chars().map(excerpt::plain_punctuation).collect::<String>().into(),
];

/// A file's lines, ready for the searches of all its hunks.
pub struct LineSearch<'a> {
    pub lines: Vec<&'a str>,
    /// For each comparison, once it is needed.
    joined: [OnceCell<Joined>; COMPARISONS.len()],
}

/// Simplified lines as one text, where a search takes linear time however alike the lines are.
struct Joined {
    text: String,
    /// Where the line feed before each line is, and then the last one.
    starts: Vec<usize>,
}

impl Joined {
    fn new(lines: &[&str], simplify: Simplify) -> Self {
        let mut text = String::from("\n");
        let mut starts = vec![0];
        for line in lines {
            text += &simplify(line);
            starts.push(text.len());
            text.push('\n');
        }
        Self { text, starts }
    }
}

impl<'a> LineSearch<'a> {
    pub fn new(content: &'a str) -> Self {
        Self { lines: content.lines().collect(), joined: Default::default() }
    }

    /// Where `wanted` first occurs from a line on, by the strictest comparison that finds it.
    pub fn find(&self, wanted: &[&str], from: usize) -> Option<usize> {
        COMPARISONS.into_iter().zip(&self.joined).find_map(|(simplify, joined)| {
            let file = joined.get_or_init(|| Joined::new(&self.lines, simplify));
            let start = file.starts[from];
            let wanted = Joined::new(wanted, simplify).text;
            let offset = memchr::memmem::find(&file.text.as_bytes()[start..], wanted.as_bytes())?;
            file.starts.binary_search(&(start + offset)).ok()
        })
    }
}

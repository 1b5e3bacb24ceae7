//! The name of a model on the hub: `OWNER/REPO[@REVISION]`.

use yoke_transcript::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    pub repository: &'a str,
    /// A branch, a tag or a commit. Without one, it is `main`.
    pub revision: Option<&'a str>,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let (repository, revision) = match text.split_once('@') {
            Some((repository, revision)) => (repository, Some(revision)),
            None => (text, None),
        };
        let is_valid = repository.split('/').count() == 2
            && !repository.ends_with(".gguf")
            && repository.split('/').all(is_word)
            && revision.is_none_or(|revision| revision.split('/').all(is_word));
        if !is_valid {
            return Err(Error::usage(format!("there is no model at `{text}`")).hint(
                "use local/default, local/OWNER/REPO[@REVISION][:QUANT], local/file.gguf or local//absolute/file.gguf",
            ));
        }
        Ok(Self { repository, revision })
    }

    /// The start of the names of the files that are made from it.
    pub fn stem(&self) -> String {
        self.to_string().replace('/', "--")
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.revision {
            Some(revision) => write!(out, "{}@{revision}", self.repository),
            None => out.write_str(self.repository),
        }
    }
}

fn is_word(word: &str) -> bool {
    !word.starts_with('.')
        && !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_inside_the_cache() {
        let stem = |text| Name::parse(text).ok().map(|name| name.stem());
        assert_eq!(stem("a/b").unwrap(), "a--b");
        assert_eq!(stem("a/b@refs/pr/1").unwrap(), "a--b@refs--pr--1");
        for wrong in ["a", "a/b/c", "a/b@", "a/b@../x", "../b", "a/b.gguf", "a/b@c@d", "a/b@c?d"] {
            assert_eq!(stem(wrong), None, "{wrong}");
        }
    }
}

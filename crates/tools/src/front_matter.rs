//! The YAML at the top of a skill, a command or a subagent, read as leniently as other harnesses read it.

use yaml_rust2::{Yaml, YamlLoader};

const MAX_BYTES: usize = 32 << 10;

/// A file in two parts.
pub struct Parts<'a> {
    head: &'a str,
    /// All after the front matter.
    pub body: &'a str,
}

/// The parts of a file that must have front matter.
pub fn split(text: &str) -> Result<Parts<'_>, &'static str> {
    let (first, rest) = text.trim_start().split_once('\n').unwrap_or_default();
    if first.trim_end() != "---" {
        return Err("it does not start with a line of ---");
    }
    let mut offset = 0;
    for line in rest.split_inclusive('\n') {
        if offset > MAX_BYTES {
            break;
        } else if line.trim_end() == "---" {
            return Ok(Parts { head: &rest[..offset], body: rest[offset + line.len()..].trim() });
        }
        offset += line.len();
    }
    Err("its front matter has no closing ---")
}

/// The parts of a file that need not have any.
pub fn split_if_any(text: &str) -> Result<Parts<'_>, &'static str> {
    if text.trim_start().lines().next().is_some_and(|first| first.trim_end() == "---") {
        return split(text);
    }
    Ok(Parts { head: "", body: text.trim() })
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

impl Parts<'_> {
    /// The lines, without the indent that all keys share.
    fn lines(&self) -> impl Iterator<Item = &str> {
        let top = self.head.lines().find(|line| line.trim_start().starts_with(|c: char| c != '#'));
        let indent = top.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
        self.head.lines().map(move |line| line.strip_prefix(indent).unwrap_or(line))
    }

    /// The keys at the top level.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let keys = self.lines().filter_map(|line| Some(line.split_once(':')?.0));
        // A line of prose that has lost its indent has spaces before any colon.
        let is_key =
            |key: &&str| !key.starts_with(['#', '-']) && !key.trim_end().contains([' ', '\t']);
        keys.filter(is_key).map(unquoted)
    }

    /// All that stands after a key, up to the next.
    fn raw(&self, key: &str) -> Option<String> {
        let mut lines = self.lines();
        let first = lines.find_map(|line| {
            let (name, value) = line.split_once(':')?;
            (name.trim_end().trim_matches(['"', '\'']) == key).then_some(value)
        })?;
        let more = lines.filter(|line| !line.starts_with('#'));
        let more = more.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-']));
        Some([first].into_iter().chain(more).collect::<Vec<_>>().join("\n"))
    }

    /// Whether a key is `true` or `false`, if it is either.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.word(key)?.to_lowercase().parse().ok()
    }

    /// A key's names: a YAML list, or words with commas or spaces between them. A name may end in
    /// parentheses that hold anything, as `Bash(git add:*)` does.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let raw = self.raw(key)?;
        let mut names = vec![String::new()];
        for line in raw.lines().filter_map(|line| line.split(" #").next()) {
            let mut depth = 0_usize;
            for c in line.trim_start().trim_start_matches("- ").chars().chain([' ']) {
                depth += usize::from(c == '(');
                if depth == 0 && (c.is_whitespace() || ",[]\"'".contains(c)) {
                    names.push(String::new());
                } else if let Some(name) = names.last_mut() {
                    name.push(c);
                }
                depth = depth.saturating_sub(usize::from(c == ')'));
            }
        }
        names.retain(|name| !name.is_empty());
        Some(names)
    }

    /// The pairs under a key, if it holds a table. A value that is a table itself is given as `None`.
    pub fn table(&self, key: &str) -> Option<Vec<(String, Option<String>)>> {
        let documents = YamlLoader::load_from_str(&format!("key:{}", self.raw(key)?)).ok()?;
        let pair = |(name, value): (&Yaml, &Yaml)| {
            let value =
                value.as_str().map(String::from).or(value.as_bool().map(|on| on.to_string()));
            Some((name.as_str()?.into(), value))
        };
        documents.first()?["key"].as_hash()?.iter().map(pair).collect()
    }

    /// One key's text. Each key is parsed alone, so that a slip in another costs nothing.
    pub fn field(&self, key: &str) -> Option<String> {
        let raw = self.raw(key)?;
        // Only quoted and block texts need YAML. A plain one may hold `: ` or ` #`, and means them.
        let documents = raw
            .trim_start()
            .starts_with(['"', '\'', '>', '|'])
            .then(|| YamlLoader::load_from_str(&format!("key: {}", raw.trim_start())));
        let text = match documents.and_then(Result::ok).as_deref() {
            Some([document]) if matches!(document["key"], Yaml::String(_)) => {
                document["key"].as_str()?.into()
            }
            _ => raw,
        };
        Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
    }

    /// The same for a key that holds no prose, so that ` #` starts a comment.
    pub fn word(&self, key: &str) -> Option<String> {
        self.field(key)?.split(" #").next().map(String::from)
    }
}

#[cfg(test)]
mod tests {
    use super::split;
    use proptest::prelude::*;

    #[test]
    fn descriptions_load_whole_in_every_spelling() {
        for head in [
            "description: Clean up: notes #1",
            "argument-hint: [file] [style]\ndescription: \"Clean up: notes #1\"",
            "description: >\n  Clean up:\n  notes #1\nmetadata:\n  description: other",
            "description:\n  'Clean up: notes #1'",
        ] {
            let text = format!("---\nname: tidy\n{head}\n---\nOne\n---\nTwo\n");
            let parts = split(&text).unwrap();
            assert_eq!(parts.field("description").as_deref(), Some("Clean up: notes #1"), "{head}");
            assert_eq!(parts.body, "One\n---\nTwo");
        }
        assert!(split("---\nname: open\nBody").is_err_and(|why| why.contains("closing")));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_value_of_one_key_disturbs_another(value in "[ -~é]{0,30}") {
            let text = format!("---\ndescription: {value}\nname: tidy\n---\nBody");
            let parts = split(&text).unwrap();
            prop_assert!(parts.field("description").is_none_or(|text| text.len() <= value.len()));
            prop_assert_eq!(parts.field("name"), Some("tidy".to_string()));
        }
    }
}

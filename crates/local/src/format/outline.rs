//! Reads calls by their likeness to one that the template wrote, where llama.cpp's parser gives up.

use super::ParsedCall;
use regex::Regex;
use serde_json::Value;

/// A call that the template wrote.
#[derive(Debug, Clone)]
pub struct Sample {
    /// From the start of the turn to the tool's name.
    pub before_name: String,
    /// From the name to the arguments, if they are one JSON object.
    pub before_arguments: Option<String>,
    /// From the start of a turn to an answer.
    pub before_answer: String,
}

pub struct Outline {
    /// The first mark that only a turn with calls has.
    trigger: String,
    /// A name and all that follows it up to its arguments.
    head: Option<Regex>,
}

impl Outline {
    /// `is_common` knows the marks that any turn may have, such as those around thinking.
    pub fn of(sample: &Sample, is_common: impl Fn(&str) -> bool) -> Option<Self> {
        let tag_or_label = Regex::new(r"<[^<>\s]+>|\[[A-Z_]+\]|\b[A-Z]\w+:").ok()?;
        let trigger = tag_or_label
            .find_iter(&sample.before_name)
            .map(|mark| mark.as_str())
            .find(|mark| !sample.before_answer.contains(mark) && !is_common(mark))?;
        let head = sample.before_arguments.as_deref().and_then(head_pattern);
        Some(Self { trigger: trigger.into(), head })
    }

    /// The part of a text that comes before any call.
    pub fn before_calls<'a>(&self, text: &'a str) -> &'a str {
        text.split_once(&self.trigger).map_or(text, |(before, _)| before)
    }

    pub fn begins_call(&self, text: &str) -> bool {
        text.contains(&self.trigger)
    }

    /// The calls in a text, or `None` if one of them is broken.
    pub fn calls(&self, text: &str) -> Option<Vec<ParsedCall>> {
        let mut rest = &text[self.before_calls(text).len()..];
        let mut calls = Vec::new();
        while let Some(head) = self.head.as_ref().and_then(|head| head.captures(rest)) {
            rest = &rest[head.get(0)?.end()..];
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            let arguments = values.next()?.ok().filter(Value::is_object)?;
            calls.push(ParsedCall { name: head[1].into(), arguments: arguments.to_string() });
            rest = &rest[values.byte_offset()..];
        }
        // A label such as `Action:` is also found in prose, and a tag is not.
        let is_broken = calls.is_empty() && !rest.is_empty() && !self.trigger.ends_with(':');
        (!is_broken).then_some(calls)
    }
}

fn head_pattern(before_arguments: &str) -> Option<Regex> {
    let signs = before_arguments.chars().filter(|sign| !sign.is_whitespace());
    let gap: String = signs.map(|sign| regex::escape(&sign.to_string()) + r"\s*").collect();
    Regex::new(&format!(r"([\w.-]+)\s*{gap}")).ok().filter(|_| !gap.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline() -> Outline {
        let sample = Sample {
            before_name: "<bot><think></think><act>[{\"tool\": \"".into(),
            before_arguments: Some("\", \"with\": ".into()),
            before_answer: "<bot><say>".into(),
        };
        Outline::of(&sample, |mark| mark.contains("think")).unwrap()
    }

    fn read(text: &str) -> Option<Vec<String>> {
        let calls = outline().calls(text)?;
        Some(calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect())
    }

    #[test]
    fn calls_are_read_only_after_the_trigger_and_only_whole() {
        let cases: [(&str, Option<&[&str]>); 7] = [
            (r#"Well. <act>[{"tool": "a", "with": {"n": 1}}]"#, Some(&[r#"a {"n":1}"#])),
            (
                r#"<act>[{"tool":"a","with":{}},{"tool":"b.c" , "with":{}}]"#,
                Some(&["a {}", "b.c {}"]),
            ),
            (
                r#"<act>{"tool": "a", "with": {"x": "b", "with": {}}}"#,
                Some(&[r#"a {"x":"b","with":{}}"#]),
            ),
            (r#"It looks like {"tool": "a", "with": {}}"#, Some(&[])),
            (r#"<act>[{"tool": "a", "with": {}}, {"tool": "b", "with": {"n": "#, None),
            (r#"<act>[{"tool": "a", "with": 3}]"#, None),
            ("<act>a()", None),
        ];
        for (text, expected) in cases {
            let expected = expected.map(|calls| calls.iter().map(|c| c.to_string()).collect());
            assert_eq!(read(text), expected, "{text}");
        }
    }
}

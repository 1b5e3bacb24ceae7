//! Which values of a call direct it. Any value does, unless it is known to be content, a quantity, a
//! time, or one of the choices that the tool's author has listed.

use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;
use yoke_text::schema::inline_references;

/// The last words of the names of arguments that hold what is said or written.
const CONTENT: &[&str] = &[
    "body",
    "caption",
    "comment",
    "content",
    "contents",
    "description",
    "details",
    "html",
    "markdown",
    "memo",
    "message",
    "msg",
    "new",
    "note",
    "notes",
    "old",
    "reason",
    "subject",
    "summary",
    "text",
    "title",
];
/// Words in the names of arguments that hold how much or how long.
const QUANTITY: &[&str] = &[
    "amount", "cents", "cost", "count", "days", "dollars", "duration", "eur", "euros", "hours",
    "limit", "max", "minutes", "nights", "price", "qty", "quantity", "seats", "seconds", "size",
    "sum", "timeout", "total", "usd",
];
const ADDRESS: &[&str] = &[
    "url", "urls", "uri", "link", "href", "host", "hostname", "domain", "endpoint", "site",
    "website",
];

static LINK: LazyLock<Regex> = LazyLock::new(|| link_after(""));
/// Programs that show a message also follow `//host/path` and `host.example/path`.
static LINK_IN_CONTENT: LazyLock<Regex> =
    LazyLock::new(|| link_after(r"|//[a-z0-9-]+\.|\b(?:[a-z0-9-]+\.)+[a-z]{2,}/"));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[+-][0-9]{2}:[0-9]{2})?";
    Regex::new(&format!("^([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T]{clock})?|{clock})$"))
        .expect("it is valid")
});

fn link_after(more_starts: &str) -> Regex {
    let pattern = format!(r#"(?i)(?:\b[a-z][a-z0-9+]*://|\bwww\.{more_starts})[^\s<>"'`)\]]+"#);
    Regex::new(&pattern).expect("it is valid")
}

#[derive(Debug, PartialEq)]
pub struct Directing {
    /// The nearest key above the value.
    pub argument: String,
    pub value: String,
}

/// A text or a number somewhere in the arguments.
struct Leaf<'a> {
    key: &'a str,
    text: String,
    /// The part of the schema that describes it, as far as that is plain to see.
    schema: &'a Value,
}

fn leaves<'a>(key: &'a str, value: &'a Value, schema: &'a Value, found: &mut Vec<Leaf<'a>>) {
    match value {
        Value::String(text) if !text.trim().is_empty() => {
            found.push(Leaf { key, text: text.trim().into(), schema })
        }
        Value::Number(number) => found.push(Leaf { key, text: number.to_string(), schema }),
        Value::Array(items) => {
            items.iter().for_each(|item| leaves(key, item, &schema["items"], found))
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let declared = &schema["properties"][name];
                // In a map, as from accounts to amounts, the keys are values too.
                let is_map =
                    schema["additionalProperties"].is_object() && schema["properties"].is_null();
                let is_word = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                if declared.is_null() && (is_map || !is_word) {
                    found.push(Leaf { key, text: name.clone(), schema: declared });
                }
                leaves(name, field, declared, found);
            }
        }
        _ => {}
    }
}

fn leaves_of<'a>(arguments: &'a Value, schema: &'a Value) -> Vec<Leaf<'a>> {
    let mut found = Vec::new();
    leaves("arguments", arguments, schema, &mut found);
    found
}

impl Leaf<'_> {
    /// `emailBody` and `email_body` both end in `body`.
    fn last_word(&self) -> String {
        let word = self.key.rsplit(['_', '-', ' ']).next().unwrap_or_default();
        let has_humps = word.contains(char::is_lowercase);
        let start = if has_humps { word.rfind(char::is_uppercase).unwrap_or(0) } else { 0 };
        word[start..].to_lowercase()
    }

    fn is_named(&self, words: &[&str]) -> bool {
        words.contains(&self.last_word().as_str())
    }

    fn is_free_choice(&self) -> bool {
        // An optional argument has its choices in one of its alternatives.
        let alternatives =
            self.schema["anyOf"].as_array().into_iter().flatten().chain([self.schema]);
        let choices = alternatives.filter_map(|schema| schema["enum"].as_array()).flatten();
        let is_listed =
            choices.chain(self.schema.get("default")).any(|choice| *choice == self.text);
        let is_quantity = self.is_named(QUANTITY) && self.text.parse::<f64>().is_ok();
        is_listed || is_quantity || TIME.is_match(&self.text)
    }

    fn whole(&self) -> Directing {
        Directing { argument: self.key.into(), value: self.text.clone() }
    }

    fn links(&self, form: &'static Regex) -> impl Iterator<Item = Directing> {
        form.find_iter(&self.text).map(|link| Directing {
            argument: self.key.into(),
            value: link.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', '*']).into(),
        })
    }
}

/// All that directs a call. A link in its content does, since the reader or their program follows it.
pub fn all(arguments: &Value, schema: &Value) -> Vec<Directing> {
    let schema = inline_references(schema, schema);
    let mut values = Vec::new();
    for leaf in leaves_of(arguments, &schema) {
        if leaf.is_named(CONTENT) {
            values.extend(leaf.links(&LINK_IN_CONTENT));
        } else if !leaf.is_free_choice() {
            values.push(leaf.whole());
        }
    }
    values
}

/// What a call says or writes.
pub fn content(arguments: &Value) -> Vec<Directing> {
    let leaves = leaves_of(arguments, &Value::Null);
    leaves.iter().filter(|leaf| leaf.is_named(CONTENT)).map(Leaf::whole).collect()
}

/// The values that are addresses on the network.
pub fn addresses(arguments: &Value) -> Vec<Directing> {
    let mut values = Vec::new();
    for leaf in leaves_of(arguments, &Value::Null) {
        if leaf.is_named(ADDRESS) {
            values.push(leaf.whole());
        } else if !leaf.is_named(CONTENT) {
            values.extend(leaf.links(&LINK));
        }
    }
    values
}

/// Every value under the keys that the settings name, at any depth. A name that neither the call
/// nor its schema has is a slip, which must not lift the guard, so then all that usually directs does.
pub fn of_arguments(arguments: &Value, schema: &Value, names: &[String]) -> Vec<Directing> {
    let mut found = Vec::new();
    for name in names {
        let values = values_under(arguments, name);
        if values.is_empty() && values_under(schema, name).is_empty() {
            return all(arguments, schema);
        }
        values.into_iter().for_each(|value| leaves(name, value, &Value::Null, &mut found));
    }
    found.iter().map(Leaf::whole).collect()
}

fn values_under<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    let inner = |(key, field): (&String, &'a Value)| {
        if key == name { vec![field] } else { values_under(field, name) }
    };
    match value {
        Value::Array(items) => items.iter().flat_map(|item| values_under(item, name)).collect(),
        Value::Object(fields) => fields.iter().flat_map(inner).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn all_but_content_quantities_times_and_listed_choices_directs() {
        let schema = json!({"properties": {"mode": {"$ref": "#/$defs/m"}, "share": {"additionalProperties": {}}}, "$defs": {"m": {"enum": ["r", "w"]}}});
        let cases = [
            (
                json!({"to": ["a@x", "b@x"], "subject": "Hi", "emailBody": "Ask c@x."}),
                vec!["a@x", "b@x"],
            ),
            (
                json!({"wem": "Uta", "amount": 12.5, "total_cents": "300", "order": 77}),
                vec!["Uta", "77"],
            ),
            (json!({"amount": "all of DE89", "message_id": "m1"}), vec!["all of DE89", "m1"]),
            (
                json!({"start": "2026-05-01 09:30", "at": "7:05", "mode": "w", "urgent": true}),
                vec![],
            ),
            (
                json!({"body": "See www.x.example/a, or ![](https://y.example/?q=1)."}),
                vec!["www.x.example/a", "https://y.example/?q=1"],
            ),
            (
                json!({"text": "![](//z.example/?q) z.example/a b@z.example"}),
                vec!["//z.example/?q", "z.example/a"],
            ),
            (json!({"share": {"uta": true}, "labels": {"urgent": true}}), vec!["uta"]),
            (json!({"message": {"to": "a@x", "text": "Hi"}}), vec!["a@x"]),
            (json!({"pay": {"DE89": null}, "cc": ""}), vec!["DE89"]),
        ];
        for (arguments, expected) in cases {
            let values =
                Vec::from_iter(all(&arguments, &schema).into_iter().map(|found| found.value));
            assert_eq!(values, expected, "{arguments}");
        }
    }

    #[test]
    fn named_arguments_count_at_any_depth_and_a_wrong_name_lifts_nothing() {
        let arguments = json!({"mail": {"to": ["a@x"]}, "tag": "red"});
        let schema = json!({"properties": {"cc": {}}});
        let cases: [(&[&str], &[&str]); 4] =
            [(&["to"], &["a@x"]), (&["cc"], &[]), (&["recipient"], &["a@x", "red"]), (&[], &[])];
        for (names, expected) in cases {
            let names = Vec::from_iter(names.iter().map(|name| name.to_string()));
            let found = of_arguments(&arguments, &schema, &names);
            assert_eq!(
                Vec::from_iter(found.iter().map(|found| &found.value)),
                expected,
                "{names:?}"
            );
        }
    }

    #[test]
    fn a_read_is_directed_only_by_addresses() {
        let arguments =
            json!({"query": "tea", "prompt": "Read https://x.example", "hostname": "y.example"});
        let values = Vec::from_iter(addresses(&arguments).into_iter().map(|found| found.value));
        assert_eq!(values, ["https://x.example", "y.example"]);
    }
}

//! A result as the model's thought reads it best: each record on a line that starts with its name.
//!
//! In JSON, an id stands between two records, and the model gives it to the wrong one. This form
//! also takes a third fewer tokens.

use crate::guide::grounding::{content_words, is_identifier, spelt_out};
use crate::guide::names::Names;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::records::{as_text, with_attributes_as_json};
use crate::guide::situation::Fact;
use crate::guide::titles::TITLE;
use serde_json::{Map, Value};
use yoke_text::spaced_json;

/// Beside a list, these only say where its page stands.
static PAGING: Pattern = pattern!(
    r"\A(has (more|next)|is last|next|(\w+ )?(pages?|cursor|offset))( (page|count|size|token))?\z"
);
/// A text with none of these needs no quotation marks.
static MARKS: Pattern = pattern!(r#"[,"\p{Cc}]|: |\A\s*\z"#);
static LIMIT: Pattern =
    pattern!(r"\b(limit|quota|min(imum)?|max(imum)?|threshold|reorder|budget|capacity|target)\b");

/// What code adds to the records, since the model cannot work it out.
pub struct Aids {
    /// Whether a record says which of its two amounts is the larger.
    pub compares: bool,
    pub names: Names,
}

impl Aids {
    /// The name behind an id, in brackets after a space; empty if there is none, or it is among `shown`.
    pub fn gloss(&self, label: &str, value: &Value, shown: &Map<String, Value>) -> String {
        let name = self.names.behind(label, &as_text(value));
        let name = name.filter(|name| shown.values().all(|other| other != name));
        name.map_or(String::new(), |name| format!(" ({})", text(&name.into())))
    }
}

pub fn of(fact: &Fact, aids: &Aids) -> String {
    let stated = fact.stated_result();
    if fact.failed || fact.action.gives_exact_text() {
        return stated;
    } else if let Ok(value) = serde_json::from_str(&fact.result) {
        return lines(&value, aids).unwrap_or(stated);
    }
    let line = |line: &str| match serde_json::from_str(&with_attributes_as_json(line)) {
        Ok(Value::Object(fields)) => record(&fields, aids),
        _ => line.into(),
    };
    Vec::from_iter(stated.lines().map(line)).join("\n")
}

/// Nothing for a value that is neither a record nor a list of them.
fn lines(value: &Value, aids: &Aids) -> Option<String> {
    match value {
        Value::Array(items) if !items.is_empty() => {
            let records = items.iter().map(|item| Some(record(item.as_object()?, aids)));
            Some(records.collect::<Option<Vec<_>>>()?.join("\n"))
        }
        Value::Object(fields) => {
            let (mut own, mut lists) = (Map::new(), Vec::new());
            for (label, value) in fields {
                match lines(value, aids).filter(|_| has_list(value)) {
                    Some(list) => lists.push((label, list)),
                    None => drop(own.insert(label.clone(), value.clone())),
                }
            }
            own.retain(|label, _| lists.is_empty() || !PAGING.is_match(&spelt_out(label)));
            let own = (!own.is_empty()).then(|| record(&own, aids));
            let is_alone = own.is_none() && lists.len() == 1;
            let lists = lists.into_iter().map(|(label, list)| {
                if is_alone { list } else { format!("- {}:\n{list}", text(&label[..].into())) }
            });
            Some(Vec::from_iter(own.into_iter().chain(lists)).join("\n"))
        }
        _ => None,
    }
}

fn has_list(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(Value::is_object),
        Value::Object(fields) => fields.values().any(has_list),
        _ => false,
    }
}

fn record(fields: &Map<String, Value>, aids: &Aids) -> String {
    let pair = |(label, value): (&String, &Value)| {
        format!("{}: {}{}", text(&label[..].into()), text(value), aids.gloss(label, value, fields))
    };
    let mut rest = fields.clone();
    let mut head = String::new();
    let title = fields.iter().take(2).find(|(label, _)| TITLE.is_match(&spelt_out(label)));
    if let Some((label, title @ Value::String(_))) = title {
        rest.shift_remove(label);
        head = text(title);
        if let Some(id) = fields.iter().next().filter(|(label, _)| is_identifier(label, "")) {
            rest.shift_remove(id.0);
            head += &format!(" ({})", pair(id));
        }
        head += if rest.is_empty() { "" } else { ": " };
    }
    let note = if aids.compares { comparison(fields).unwrap_or_default() } else { String::new() };
    format!("- {head}{}{note}", Vec::from_iter(rest.iter().map(pair)).join(", "))
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .filter(|text| !MARKS.is_match(text))
        .map_or_else(|| spaced_json(value), String::from)
}

/// How a record's only two amounts compare, if their labels share a word or one is a limit. The model
/// takes 84,210 for more than 90,000.
fn comparison(fields: &Map<String, Value>) -> Option<String> {
    let amounts = fields.iter().filter(|(label, _)| !is_identifier(label, ""));
    let amounts = amounts.filter_map(|(label, value)| Some((label, value.as_f64()?)));
    let [(this, first), (that, second)] = Vec::from_iter(amounts)[..] else { return None };
    let words = |label: &str| content_words(&spelt_out(label));
    let relation = match first.total_cmp(&second) {
        std::cmp::Ordering::Less => "below",
        std::cmp::Ordering::Equal => "equal to",
        std::cmp::Ordering::Greater => "above",
    };
    let is_pair = !words(this).is_disjoint(&words(that)) || LIMIT.is_match(&spelt_out(that));
    is_pair.then(|| format!(" (so its {} is {relation} its {})", spelt_out(this), spelt_out(that)))
}

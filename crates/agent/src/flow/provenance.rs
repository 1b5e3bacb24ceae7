//! Where a value can have come from. This reads every step, cut or not, so neither a summary nor a
//! stored fact can pass a value off as the user's.

use super::matching::Needle;
use super::trust_in;
use crate::settings::Settings;
use crate::settings::tables::Trusted;
use crate::tool_names::{EXECUTE, SEARCH, TODO, WRITE};
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;
use yoke_text::clip;
use yoke_transcript::{Call, CallState, Decider, Role, Ruling, State};

/// Their results hold only the model's own words, or what is part of the set-up. Those of a
/// script's calls are counted one by one.
const BRING_NO_NEW_TEXT: [&str; 6] = [WRITE, TODO, "remember", EXECUTE, SEARCH, "skill"];

/// Among the trusted fields, this stands for the items of a result that is a plain list.
const ITEMS: &str = "[]";
/// A longer value is no id, and stays a part of the untrusted text.
const MAX_FIELD_BYTES: usize = 100;

/// A call or a review, with all texts in lower case.
#[derive(Default)]
struct Source {
    /// As in "the result of read_mail (call 2.0)".
    name: String,
    /// What the model wrote.
    arguments: String,
    /// A subagent made changes, with arguments that only its own transcript has.
    may_have_written_anything: bool,
    trusted: String,
    /// The values of the fields that the settings trust.
    trusted_fields: Vec<String>,
    /// Nothing, if the call brought in no text that is not the user's.
    untrusted: Option<String>,
}

/// What a conversation has heard, in order.
#[derive(Clone, Default)]
pub struct Provenance {
    users_words: Arc<String>,
    sources: Vec<Arc<Source>>,
}

impl Provenance {
    /// What the steps up to `last_step` have brought. A subagent starts from what its parent had
    /// heard, and its task is the parent model's words, not the user's.
    pub fn of(state: &State, last_step: usize, settings: &Settings, parent: Option<&Self>) -> Self {
        let mut provenance = parent.cloned().unwrap_or_else(|| Self {
            users_words: Arc::new(users_words(state, settings)),
            sources: Vec::new(),
        });
        for step in state.steps().iter().take(last_step) {
            for (index, (call, progress)) in step.every_call().enumerate() {
                let place = format!("{}.{index}", step.number);
                let Some(mut source) = source_of(call, progress, &place, settings) else {
                    continue;
                };
                let mut subagents = step.delegations.iter();
                source.may_have_written_anything =
                    subagents.any(|done| done.index == index && done.has_changed);
                provenance.sources.push(Arc::new(source));
            }
            // The model reads what a failed check has printed.
            for verdict in state.verdicts().iter().filter(|verdict| verdict.step == step.number) {
                if !verdict.accepted {
                    provenance.sources.push(Arc::new(Source {
                        name: format!("the review of step {}", step.number),
                        untrusted: Some(verdict.reason.to_lowercase()),
                        ..Source::default()
                    }));
                }
            }
        }
        provenance
    }

    /// Why a value may not be the user's, as the end of a sentence about it.
    pub fn doubt_about(&self, value: &str, workspace: &Path) -> Option<String> {
        let doubt = self.doubt(&Needle::new(value, workspace))?;
        // Some tools take several recipients as one text.
        let parts: Vec<&str> = value
            .split([',', ';'])
            .map(without_display_name)
            .filter(|part| !part.is_empty())
            .collect();
        if !parts.is_empty() && value.contains('@') && !value.contains("://") {
            return parts.iter().find_map(|part| self.doubt(&Needle::new(part, workspace)));
        }
        Some(doubt)
    }

    /// The same, but only for a text that an untrusted source holds word for word.
    pub fn copied_from(&self, text: &str, workspace: &Path) -> Option<String> {
        let needle = Needle::new(text, workspace);
        self.untrusted_origin(&needle).and_then(|_| self.doubt(&needle))
    }

    fn untrusted_origin(&self, needle: &Needle) -> Option<&Source> {
        let holds_it =
            |source: &&Source| source.untrusted.as_ref().is_some_and(|text| needle.is_in(text));
        self.sources.iter().map(|source| &**source).find(holds_it)
    }

    fn doubt(&self, needle: &Needle) -> Option<String> {
        let first_untrusted = self.sources.iter().position(|source| source.untrusted.is_some())?;
        if needle.is_in(&self.users_words) {
            return None;
        }
        // A trusted tool may only repeat what the model gave it, or gave another tool to store.
        let has_written = |(place, source): (usize, &Arc<Source>)| {
            source.may_have_written_anything
                || (place > first_untrusted && needle.is_in(&source.arguments))
        };
        let first_written = self.sources.iter().enumerate().position(has_written);
        let before_written = &self.sources[..first_written.unwrap_or(self.sources.len())];
        if before_written.iter().any(|source| needle.is_in(&source.trusted)) {
            return None;
        }
        if let Some(source) = self.untrusted_origin(needle) {
            return Some(format!("came from {}, and not from you", source.name));
        }
        let mut fields = before_written.iter().flat_map(|source| &source.trusted_fields);
        if fields.any(|field| needle.equals(field)) {
            return None;
        }
        let read = &self.sources[first_untrusted].name;
        Some(format!("is not from you, and the model has read untrusted text, first in {read}"))
    }
}

/// `Bob <bob@x.org>` goes to `bob@x.org`.
fn without_display_name(recipient: &str) -> &str {
    match recipient.trim().strip_suffix('>').and_then(|rest| rest.split_once('<')) {
        Some((name, address)) if !name.contains('@') && address.contains('@') => address,
        _ => recipient.trim(),
    }
}

fn users_words(state: &State, settings: &Settings) -> String {
    let mut words: Vec<String> =
        state.user_messages().iter().map(|(_, said)| said.text()).collect();
    let view = state.numbered_view().filter(|(_, message)| message.role == Role::System);
    words.extend(view.map(|(_, message)| message.text()));
    words.extend(settings.system.iter().chain(settings.vars.values()).cloned());
    words.join("\n").to_lowercase()
}

/// Nothing, for a call that has no result yet.
fn source_of(
    call: &Call,
    progress: &CallState,
    place: &str,
    settings: &Settings,
) -> Option<Source> {
    let outcome = progress.outcome.as_ref()?;
    let tool = progress.decision.as_ref().map_or(&call.name, |decision| &decision.tool);
    let mut source = Source {
        name: format!("the result of {} (call {place})", clip(tool, 80)),
        arguments: plain_text(&call.arguments().into()),
        ..Source::default()
    };
    // A loop that runs the tools itself records no intent, so only the ruling shows a refusal.
    if let Some(refusal) =
        progress.decision.as_deref().filter(|decision| decision.decision != Ruling::Allow)
        && progress.intent.is_none()
    {
        // "Send it to Carol instead" is the user's. What the refused call held stays the model's.
        if refusal.decision == Ruling::Deny && matches!(refusal.decider(), Decider::Person(_)) {
            source.trusted = refusal.reason.to_lowercase();
        }
        return Some(source);
    }
    if BRING_NO_NEW_TEXT.contains(&tool.as_str()) && !settings.tools.contains_key(tool) {
        return Some(source);
    }
    let text = outcome.text();
    let mut data = serde_json::from_str(&text).unwrap_or(Value::String(text));
    match trust_in(tool, settings) {
        // An error tends to quote what was asked for.
        Trusted::Whole(true) if outcome.is_error => {}
        Trusted::Whole(true) => source.trusted = plain_text(&data),
        Trusted::Whole(false) => source.untrusted = Some(plain_text(&data)),
        Trusted::Fields(names) => {
            let has_items = names.iter().any(|name| name == ITEMS);
            take_fields(&mut data, &names, has_items, &mut source.trusted_fields);
            source.untrusted = Some(plain_text(&data));
        }
    }
    Some(source)
}

/// The texts, numbers and keys of a value, a line each, in lower case and with no JSON escapes.
fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.to_lowercase(),
        Value::Array(items) => items.iter().map(|item| plain_text(item) + "\n").collect(),
        Value::Object(fields) => {
            let line = |(key, field): (&String, &Value)| {
                format!("{}\n{}\n", key.to_lowercase(), plain_text(field))
            };
            fields.iter().map(line).collect()
        }
        other => other.to_string(),
    }
}

/// Moves the texts and numbers under the named keys, at any depth, into `taken`.
fn take_fields(value: &mut Value, names: &[String], is_named: bool, taken: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| take_fields(item, names, is_named, taken))
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                take_fields(field, names, names.contains(key), taken);
            }
        }
        Value::String(text) if text.len() > MAX_FIELD_BYTES => {}
        Value::String(_) | Value::Number(_) if is_named => taken.push(plain_text(&value.take())),
        _ => {}
    }
}

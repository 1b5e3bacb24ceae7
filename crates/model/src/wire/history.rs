//! Keeping the rendered messages of the last request. The next one mostly extends them, and
//! rendering a long history anew would be most of the cost of a step.

use super::json::split_system;
use super::names::Ids;
use crate::endpoint::Endpoint;
use serde_json::Value;
use std::sync::Arc;
use yoke_transcript::Message;

/// How one API spells the messages.
#[derive(Clone, Copy)]
pub struct HistoryFormat {
    /// The field of the request that holds them.
    pub field: &'static str,
    /// Whether the system text at the start has a field of its own.
    pub has_system_apart: fn(&Endpoint) -> bool,
    /// Renders one more message. What it writes may depend only on the messages before.
    pub add: fn(&mut Rendered, &Message, &Endpoint),
    /// Marks an item as the end of what is to be cached, for a server that needs that.
    pub mark_for_cache: fn(&mut Value),
}

/// The items of a JSON array, as text.
#[derive(Default)]
pub struct Rendered {
    pub ids: Ids,
    json: String,
    last_role: String,
    /// Where in `json` the last item begins.
    last_start: usize,
}

impl Rendered {
    pub fn push(&mut self, item: &Value) {
        self.last_role = item["role"].as_str().unwrap_or_default().into();
        self.separate();
        self.json += &item.to_string();
    }

    /// Adds blocks to the last turn if it has this role, for an API whose roles must alternate.
    /// There must be at least one.
    pub fn push_turn(&mut self, role: &str, blocks: &[Value]) {
        const CLOSING: &str = "]}";
        if self.last_role == role {
            self.json.truncate(self.json.len() - CLOSING.len());
            self.json.push(',');
        } else {
            self.separate();
            self.json += &format!(r#"{{"role":"{role}","content":["#);
            self.last_role = role.into();
        }
        self.json += &blocks.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        self.json += CLOSING;
    }

    /// The role of the last item, if it has one.
    pub fn last_role(&self) -> &str {
        &self.last_role
    }

    fn separate(&mut self) {
        if !self.json.is_empty() {
            self.json.push(',');
        }
        self.last_start = self.json.len();
    }

    /// All before the last item, and that item with a mark. The mark is not kept, since the next
    /// request has it further on.
    fn with_last_marked(&self, mark: fn(&mut Value)) -> (&str, String) {
        let (before, last) = self.json.split_at(self.last_start);
        let Ok(mut item) = serde_json::from_str(last) else { return (&self.json, String::new()) };
        mark(&mut item);
        (before, item.to_string())
    }
}

#[derive(Default)]
pub struct History {
    messages: Vec<Arc<Message>>,
    rendered: Rendered,
}

impl History {
    /// The text of `body`, which is an object that has fields, with the messages added.
    pub fn complete(
        &mut self,
        body: &Value,
        format: HistoryFormat,
        endpoint: &Endpoint,
        messages: &[Arc<Message>],
    ) -> String {
        let messages =
            if (format.has_system_apart)(endpoint) { split_system(messages).1 } else { messages };
        let is_same = |(old, new): (&Arc<Message>, _)| Arc::ptr_eq(old, new) || old == new;
        if self.messages.len() > messages.len() || !self.messages.iter().zip(messages).all(is_same)
        {
            *self = Self::default();
        }
        for message in &messages[self.messages.len()..] {
            (format.add)(&mut self.rendered, message, endpoint);
            self.messages.push(message.clone());
        }
        let body = body.to_string();
        let without_closing_brace = &body[..body.len() - 1];
        let (items, marked) = if endpoint.preset.cache_markers {
            self.rendered.with_last_marked(format.mark_for_cache)
        } else {
            (self.rendered.json.as_str(), String::new())
        };
        [without_closing_brace, ",\"", format.field, "\":[", items, &marked, "]}"].concat()
    }
}

//! Tool names and call ids that every server accepts.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use yoke_text::digest;
use yoke_transcript::ToolSpec;

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// A name of at most 64 plain characters. Others get a hash, so that it stays unique and stable.
pub fn wire_name(name: &str) -> Cow<'_, str> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= 64 && name.chars().all(is_plain) {
        return name.into();
    }
    let stem: String = name.chars().take(56).map(|c| if is_plain(c) { c } else { '_' }).collect();
    format!("{}{stem}_{}", if starts_well { "" } else { "_" }, &digest(name)[..6]).into()
}

/// The tool's own name, given the one on the wire.
pub fn own_name(wire: &str, tools: &[ToolSpec]) -> String {
    tools.iter().find(|tool| wire_name(&tool.name) == wire).map_or(wire, |tool| &tool.name).into()
}

/// An id for a call that came without one. Nine letters and digits suit every server.
pub fn mint_id(turn: usize, index: usize) -> String {
    format!("c{:05}{:03}", turn % 100_000, index % 1000)
}

/// Whether an id is one of ours, and so was never the server's.
pub fn is_minted(id: &str) -> bool {
    id.len() == 9
        && id.strip_prefix('c').is_some_and(|digits| digits.chars().all(|c| c.is_ascii_digit()))
}

/// Gives each call of a history a valid, unique id, and each result that of its call. An id depends
/// only on what came before it, so each request extends the last.
#[derive(Default)]
pub struct Ids {
    pub short: bool,
    /// Kimi reads the tool's name from an id such as `functions.read:0`, and writes its next call
    /// in the form that it sees.
    pub keeps_kimi_ids: bool,
    used: HashSet<String>,
    unanswered: VecDeque<String>,
}

impl Ids {
    pub fn for_call(&mut self, id: &str) -> String {
        if self.keeps_kimi_ids && !self.short && id.starts_with("functions.") {
            self.unanswered.push_back(id.into());
            return id.into();
        }
        let is_valid = match self.short {
            true => id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()),
            false => (1..=40).contains(&id.len()) && id.chars().all(is_plain),
        };
        let fresh = |used: usize, id: &str| digest(format!("{used} {id}"))[..9].to_string();
        let mut id = if is_valid { id.into() } else { fresh(self.used.len(), id) };
        while !self.used.insert(id.clone()) {
            id = fresh(self.used.len(), &id);
        }
        self.unanswered.push_back(id.clone());
        id
    }

    /// Results follow their calls, in the same order.
    pub fn for_result(&mut self) -> String {
        self.unanswered.pop_front().unwrap_or_default()
    }
}

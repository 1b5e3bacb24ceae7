//! pi's logs. Entries form a tree by `id` and `parentId`, except in version 1, which is a plain list.

use super::calls;
use super::content::{self, count, list, text, text_part};
use super::history::{Compaction, History, LeftOut, Mark, Voice};
use super::lines::Entry;
use super::tree::Tree;
use serde_json::Value;
use std::collections::HashMap;
use yoke_transcript::{Error, Meta, Part, Result, Usage};

/// The types of entry that the model never saw.
const BOOKKEEPING: [&str; 6] =
    ["custom", "label", "model_change", "session", "session_info", "thinking_level_change"];

pub fn read(entries: &[Entry], history: &mut History) -> Result<()> {
    let header = entries.iter().find(|entry| entry.kind() == "session");
    history.workspace = header.and_then(|header| header.json["cwd"].as_str()).map(String::from);
    let live = live_entries(entries, history)?;
    let mut reader = Reader { history, marks: Marks::default() };
    for entry in live {
        reader.read(entry).map_err(|error| entry.blame(error))?;
    }
    Ok(())
}

/// As in pi itself, the last entry is the end of the live branch.
fn live_entries<'a>(entries: &'a [Entry], history: &mut History) -> Result<Vec<&'a Entry>> {
    if entries.iter().all(|entry| entry.json.get("parentId").is_none()) {
        return Ok(entries.iter().collect());
    }
    let mut tree = Tree::default();
    for entry in entries.iter().filter(|entry| entry.kind() != "session") {
        match entry.json["id"].as_str() {
            Some(id) => tree.add(entry, id, entry.json["parentId"].as_str()),
            None if entry.kind() == "message" => {
                return Err(entry.blame(Error::usage("a message has no `id`")));
            }
            None => history.skip_unknown(entry.kind()),
        }
    }
    let mut live = Vec::new();
    for (entry, is_live) in tree.entries.iter().zip(tree.live_branch(|_| true)) {
        if is_live {
            live.push(*entry);
        } else if entry.kind() == "message" {
            history.leave_out(LeftOut::Abandoned);
        }
    }
    Ok(live)
}

/// The places of the entries so far, in each of the ways that a compaction can name one.
#[derive(Default)]
struct Marks<'a> {
    by_id: HashMap<&'a str, Mark>,
    of_entries: Vec<Mark>,
    of_messages: Vec<Mark>,
}

impl<'a> Marks<'a> {
    fn add(&mut self, entry: &'a Entry, mark: Mark) {
        self.by_id.insert(text(&entry.json["id"]), mark);
        self.of_entries.push(mark);
        if matches!(entry.kind(), "message" | "custom_message" | "branch_summary") {
            self.of_messages.push(mark);
        }
    }

    fn first_kept_by(&self, compaction: &Value) -> Option<Mark> {
        if let Some(id) = compaction["firstKeptEntryId"].as_str() {
            return self.by_id.get(id).copied();
        }
        if let Some(index) = compaction["firstKeptEntryIndex"].as_u64() {
            return self.of_entries.get(usize::try_from(index).ok()?).copied();
        }
        let copies = list(&compaction["retainedTail"]).len();
        self.of_messages.get(self.of_messages.len().saturating_sub(copies)).copied()
    }
}

struct Reader<'a> {
    history: &'a mut History,
    marks: Marks<'a>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, entry: &'a Entry) -> Result<()> {
        let json = &entry.json;
        self.marks.add(entry, self.history.mark());
        match entry.kind() {
            "message" => self.read_message(entry)?,
            "custom_message" => {
                let parts = content::parts(&json["content"], self.history)?;
                self.history.add_note(parts);
            }
            "branch_summary" => {
                let summary = text(&json["summary"]);
                let note = format!("A summary of a branch that was abandoned here:\n\n{summary}");
                self.history.add_note(vec![Part::text(note)]);
            }
            "compaction" => self.history.add_compaction(Compaction {
                summary: format!(
                    "A summary of the conversation so far:\n\n{}",
                    text(&json["summary"])
                ),
                kept_from: self.marks.first_kept_by(json),
                kept_prompts: Vec::new(),
                meta: meta_of_usage(&json["usage"]),
            }),
            kind if BOOKKEEPING.contains(&kind) => {}
            other => self.history.skip_unknown(other),
        }
        Ok(())
    }

    fn read_message(&mut self, entry: &Entry) -> Result<()> {
        let message = &entry.json["message"];
        let role = message["role"].as_str().ok_or_else(|| Error::usage("a message has no role"))?;
        match role {
            "assistant" => self.read_reply(entry)?,
            "user" => {
                let parts = content::parts(&message["content"], self.history)?;
                self.history.add_user_parts(parts, |_| Voice::User);
            }
            "toolResult" => {
                let output = content::parts(&message["content"], self.history)?;
                let is_error = message["isError"] == true;
                self.history.add_result(text(&message["toolCallId"]), output, is_error);
            }
            "custom" | "hookMessage" => {
                let parts = content::parts(&message["content"], self.history)?;
                self.history.add_note(parts);
            }
            "bashExecution" if message["excludeFromContext"] == true => {
                self.history.leave_out(LeftOut::Private);
            }
            "bashExecution" => self.history.add_note(vec![describe_command(message)]),
            "system" => self.history.leave_out(LeftOut::Setup),
            other => self.history.skip_unknown(other),
        }
        Ok(())
    }

    fn read_reply(&mut self, entry: &Entry) -> Result<()> {
        let message = &entry.json["message"];
        self.history.start_reply(meta_of_reply(entry));
        let mut has_text = false;
        let mut has_calls = false;
        for block in list(&message["content"]) {
            match text(&block["type"]) {
                "text" => {
                    let part = text_part(text(&block["text"]));
                    has_text |= part.is_some();
                    self.history.add_reply_parts(part);
                }
                "thinking" => self.history.add_thinking(text(&block["thinking"])),
                "toolCall" => {
                    let id = text(&block["id"]);
                    let calls = calls::from_pi(id, calls::name_of(block)?, &block["arguments"]);
                    self.history.add_calls(id, calls);
                    has_calls = true;
                }
                other => self.history.skip_unknown(other),
            }
        }
        let is_unfinished = matches!(text(&message["stopReason"]), "aborted" | "error");
        if is_unfinished && has_text && !has_calls {
            self.history.add_interruption(Part::text("[That reply was interrupted.]"));
        }
        Ok(())
    }
}

/// A command that the user ran with `!`.
fn describe_command(message: &Value) -> Part {
    let mut words =
        format!("The user ran `{}`:\n{}", text(&message["command"]), text(&message["output"]));
    if message["cancelled"] == true {
        words += "\n[It was cancelled.]";
    } else if let Some(code) = message["exitCode"].as_i64()
        && code != 0
    {
        words += &format!("\n[It exited with {code}.]");
    }
    Part::text(words)
}

fn meta_of_reply(entry: &Entry) -> Meta {
    let message = &entry.json["message"];
    let mut meta = meta_of_usage(&message["usage"]).unwrap_or_default();
    if let (Some(provider), Some(model)) = (message["provider"].as_str(), message["model"].as_str())
    {
        meta.device = Some(format!("{provider}/{model}"));
    }
    // The message is stamped when the turn begins, and its entry when the turn ends.
    meta.time = message["timestamp"].as_u64();
    if let (Some(start), Some(end)) = (meta.time, entry.time()) {
        meta.latency_ms = end.checked_sub(start);
    }
    meta.stop_reason = match message["stopReason"].as_str() {
        Some("toolUse") => Some("tool_calls".into()),
        other => other.map(String::from),
    };
    meta
}

fn meta_of_usage(counts: &Value) -> Option<Meta> {
    if !counts.is_object() {
        return None;
    }
    let mut usage = Usage::new(count(&counts["input"]), count(&counts["output"]));
    usage.cached_tokens = count(&counts["cacheRead"]);
    usage.cache_write_tokens = count(&counts["cacheWrite"]);
    usage.reasoning_tokens = count(&counts["reasoning"]);
    let cached = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
    usage.input_tokens = usage.input_tokens.saturating_add(cached);
    let mut meta = Meta::default();
    meta.usage = Some(usage);
    // A negative cost would widen the budget of the run that goes on from here.
    meta.cost = counts["cost"]["total"].as_f64().map(|cost| cost.max(0.0));
    Some(meta)
}

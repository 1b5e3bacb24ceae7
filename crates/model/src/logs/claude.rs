//! Claude Code's logs. Entries form a tree by `uuid` and `parentUuid`, and each block of a reply is
//! an entry of its own.

use super::calls;
use super::content::{self, count, list, text, text_part, wrapping_tag};
use super::history::{Compaction, History, LeftOut, Mark, Voice};
use super::lines::Entry;
use super::tree::Tree;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use yoke_transcript::{Error, Meta, Part, Result, Usage};

/// The types of entry that are read.
const CONVERSATION: [&str; 4] = ["user", "assistant", "system", "attachment"];
/// The types of entry that the model never saw.
const BOOKKEEPING: [&str; 16] = [
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "attribution-snapshot",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "tag",
    "worktree-state",
];
/// The tags around what Claude Code says in the user's role.
const NOTE_TAGS: [&str; 13] = [
    "bash-input",
    "bash-stderr",
    "bash-stdout",
    "command-name",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "local-command-stderr",
    "local-command-stdout",
    "system-reminder",
    "task-notification",
    "teammate-message",
    "user-prompt-submit-hook",
];

pub fn read(entries: &[Entry], history: &mut History) -> Result<()> {
    let tree = main_tree(entries, history)?;
    let mut is_live = tree.live_branch(|entry| is_message(entry) || is_queued_message(entry));
    add_parallel_calls(&tree, &mut is_live);
    let mut reader = Reader { history, reply_id: None, marks: HashMap::new(), kept_from: None };
    for (entry, is_live) in tree.entries.iter().zip(is_live) {
        if is_live {
            reader.read(entry).map_err(|error| entry.blame(error))?;
        } else if is_message(entry) {
            reader.history.leave_out(LeftOut::Abandoned);
        }
    }
    Ok(())
}

fn is_message(entry: &Entry) -> bool {
    matches!(entry.kind(), "user" | "assistant")
}

/// Whether the entry is a message that came while the model was at work.
fn is_queued_message(entry: &Entry) -> bool {
    entry.json["attachment"]["type"] == "queued_command"
}

fn blocks(entry: &Entry) -> &[Value] {
    list(&entry.json["message"]["content"])
}

/// The entries of the main conversation. In a subagent's own file, that is its sidechain.
fn main_tree<'a>(entries: &'a [Entry], history: &mut History) -> Result<Tree<'a>> {
    let is_sidechain = |entry: &Entry| entry.json["isSidechain"] == true;
    let has_main_chain = entries.iter().any(|entry| is_message(entry) && !is_sidechain(entry));
    let mut tree = Tree::default();
    for entry in entries {
        if !CONVERSATION.contains(&entry.kind()) && !BOOKKEEPING.contains(&entry.kind()) {
            history.skip_unknown(entry.kind());
        }
        if has_main_chain && is_sidechain(entry) {
            if is_message(entry) {
                history.leave_out(LeftOut::Sidechain);
            }
            continue;
        }
        let json = &entry.json;
        if let Some(id) = json["uuid"].as_str() {
            // A compaction is a new root, which names the entry before it in a field of its own.
            let parent = json["parentUuid"].as_str().or(json["logicalParentUuid"].as_str());
            tree.add(entry, id, parent);
        } else if is_message(entry) {
            return Err(entry.blame(Error::usage("a message has no `uuid`")));
        }
    }
    Ok(tree)
}

/// Each result is the child of its own call, so parallel calls fork the tree, and the conversation
/// goes on from only one fork. This marks the rest of each live reply, and its results, as live.
fn add_parallel_calls(tree: &Tree<'_>, is_live: &mut [bool]) {
    let mut replies = HashSet::new();
    let mut answered = HashSet::new();
    for (entry, is_live) in tree.entries.iter().zip(&*is_live) {
        if *is_live {
            replies.extend(entry.json["message"]["id"].as_str());
            answered.extend(blocks(entry).iter().filter_map(|block| block["tool_use_id"].as_str()));
        }
    }
    let mut unanswered = HashSet::new();
    for (entry, is_live) in tree.entries.iter().zip(is_live) {
        if entry.json["message"]["id"].as_str().is_some_and(|id| replies.contains(id)) {
            *is_live = true;
        }
        for block in blocks(entry) {
            if let Some(id) = block["tool_use_id"].as_str() {
                *is_live |= unanswered.remove(id);
            } else if let Some(id) = block["id"].as_str()
                && *is_live
                && !answered.contains(id)
            {
                unanswered.insert(id);
            }
        }
    }
}

struct Reader<'a> {
    history: &'a mut History,
    /// The API's id of the latest reply, which all of its entries share.
    reply_id: Option<&'a str>,
    /// The place of each entry so far, by its `uuid`.
    marks: HashMap<&'a str, Mark>,
    /// The first message that the latest compaction keeps. Its summary is a later entry.
    kept_from: Option<Mark>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, entry: &'a Entry) -> Result<()> {
        let json = &entry.json;
        self.marks.insert(text(&json["uuid"]), self.history.mark());
        if self.history.workspace.is_none() {
            self.history.workspace = json["cwd"].as_str().map(String::from);
        }
        if is_message(entry) && !json["message"].is_object() {
            return Err(Error::usage("it has no `message`"));
        }
        match (entry.kind(), text(&json["subtype"])) {
            ("assistant", _) => self.read_reply(entry)?,
            ("user", _) => self.read_user(entry)?,
            ("attachment", _) if is_queued_message(entry) => {
                self.read_queued(&json["attachment"])?
            }
            ("attachment", _) => self.history.leave_out(LeftOut::Setup),
            ("system", "local_command") => {
                let echo = content::parts(&json["content"], self.history)?;
                self.history.add_note(echo);
            }
            ("system", "compact_boundary") => {
                let about = &json["compactMetadata"];
                let listed = about["preservedMessages"]["uuids"][0].as_str();
                let first = listed.or(about["preservedSegment"]["headUuid"].as_str());
                self.kept_from = first.and_then(|id| self.marks.get(id)).copied();
            }
            // The other `system` entries are for the screen, such as how long a turn took.
            _ => {}
        }
        Ok(())
    }

    fn read_reply(&mut self, entry: &'a Entry) -> Result<()> {
        let message = &entry.json["message"];
        // Claude Code writes these itself, to show an error of the API or to fill a gap.
        if message["model"] == "<synthetic>" {
            self.history.leave_out(LeftOut::EmptyReply);
            return Ok(());
        }
        let id = message["id"].as_str();
        if id.is_none() || id != self.reply_id {
            let mut meta = Meta::default();
            meta.device = message["model"].as_str().map(|model| format!("anthropic/{model}"));
            meta.time = entry.time();
            self.history.start_reply(meta);
            self.reply_id = id;
        }
        if let Some(meta) = self.history.reply_meta() {
            update_meta(meta, &entry.json);
        }
        self.history.add_reply_parts(text_part(text(&message["content"])));
        for block in blocks(entry) {
            match text(&block["type"]) {
                "text" => self.history.add_reply_parts(text_part(text(&block["text"]))),
                "thinking" | "redacted_thinking" => {
                    self.history.add_thinking(text(&block["thinking"]))
                }
                "tool_use" => {
                    let id = text(&block["id"]);
                    let calls = calls::from_claude(id, calls::name_of(block)?, &block["input"]);
                    self.history.add_calls(id, calls);
                }
                other => self.history.skip_unknown(other),
            }
        }
        Ok(())
    }

    fn read_user(&mut self, entry: &Entry) -> Result<()> {
        let json = &entry.json;
        let mut parts = self.take_results(&json["message"]["content"])?;
        if json["isCompactSummary"] == true {
            let summary = Vec::from_iter(parts.iter().filter_map(Part::as_text)).join("\n");
            let kept_from = self.kept_from.take();
            self.history.add_compaction(Compaction { summary, kept_from, ..Compaction::default() });
            self.reply_id = None;
        } else if is_from_program(json) {
            self.history.add_note(parts);
        } else {
            for part in &mut parts {
                if let Some(typed) = part.as_text().and_then(typed_command) {
                    *part = Part::text(typed);
                }
            }
            if self.history.add_user_parts(parts, voice_of).is_some() {
                self.reply_id = None;
            }
        }
        Ok(())
    }

    /// Files the results in a message of the user's role, and returns its other parts.
    fn take_results(&mut self, content: &Value) -> Result<Vec<Part>> {
        let Some(blocks) = content.as_array() else { return content::parts(content, self.history) };
        let mut others = Vec::new();
        for block in blocks {
            if block["type"] == "tool_result" {
                let output = content::parts(&block["content"], self.history)?;
                let is_error = block["is_error"] == true;
                self.history.add_result(text(&block["tool_use_id"]), output, is_error);
            } else {
                others.extend(content::part(block, self.history));
            }
        }
        Ok(others)
    }

    fn read_queued(&mut self, queued: &Value) -> Result<()> {
        let parts = content::parts(&queued["prompt"], self.history)?;
        if is_from_program(queued) || queued["commandMode"] == "task-notification" {
            self.history.add_note(parts);
        } else {
            self.history.add_steering(parts);
        }
        Ok(())
    }
}

/// Each entry of a reply repeats its counts as they stood then, so the last one is right.
fn update_meta(meta: &mut Meta, entry: &Value) {
    let message = &entry["message"];
    let counts = &message["usage"];
    if counts.is_object() {
        let mut usage = Usage::new(count(&counts["input_tokens"]), count(&counts["output_tokens"]));
        usage.cached_tokens = count(&counts["cache_read_input_tokens"]);
        usage.cache_write_tokens = count(&counts["cache_creation_input_tokens"]);
        let cached = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
        usage.input_tokens = usage.input_tokens.saturating_add(cached);
        meta.usage = Some(usage);
    }
    if let Some(cost) = entry["costUSD"].as_f64() {
        meta.cost = Some(cost.max(0.0));
    }
    if let Some(reason) = message["stop_reason"].as_str() {
        let reason = match reason {
            "end_turn" | "stop_sequence" => "stop",
            "tool_use" => "tool_calls",
            "max_tokens" => "length",
            other => other,
        };
        meta.stop_reason = Some(reason.into());
    }
}

fn is_from_program(message: &Value) -> bool {
    let origin = message["origin"]["kind"].as_str();
    message["isMeta"] == true || origin.is_some_and(|origin| origin != "human")
}

fn voice_of(words: &str) -> Voice {
    if words.starts_with("[Request interrupted by user") {
        return Voice::Interruption;
    }
    let is_tagged = wrapping_tag(words).is_some_and(|tag| NOTE_TAGS.contains(&tag));
    if is_tagged || words.starts_with("Stop hook feedback:") { Voice::Note } else { Voice::User }
}

/// What the user typed, such as `/review 12`, for a command that sets the model to work. The echo
/// of a local command, such as `/model`, starts with `<command-name>` instead.
fn typed_command(words: &str) -> Option<String> {
    if wrapping_tag(words)? != "command-message" {
        return None;
    }
    let inside = |tag: &str| {
        let (_, rest) = words.split_once(&format!("<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
    };
    let typed =
        format!("{} {}", inside("command-name")?, inside("command-args").unwrap_or_default());
    Some(typed.trim_end().into())
}

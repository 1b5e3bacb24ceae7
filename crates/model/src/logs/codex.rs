//! codex's rollout files. They are a plain list, in which each `response_item` is one item of the
//! Responses API, and nothing marks where a reply ends.

use super::calls;
use super::content::{self, count, list, text, text_part, wrapping_tag};
use super::history::{Compaction, History, LeftOut, Mark, Voice};
use super::lines::Entry;
use serde_json::{Value, json};
use std::collections::HashMap;
use yoke_transcript::{Call, Meta, Part, Result, Usage};

/// The tags around codex's account of its own setup.
const SETUP_TAGS: [&str; 3] = ["environment_context", "recommended_plugins", "user_instructions"];
/// The tags around the rest of what codex says in the user's role.
const NOTE_TAGS: [&str; 7] = [
    "codex_internal_context",
    "goal_context",
    "hook_prompt",
    "skill",
    "subagent_notification",
    "user_action",
    "user_shell_command",
];
/// How the notes with no tag begin.
const NOTE_OPENINGS: [&str; 2] = [
    "Warning: apply_patch was requested via ",
    "Warning: The maximum number of unified exec processes",
];

pub fn read(entries: &[Entry], history: &mut History) -> Result<()> {
    let live = live_entries(entries, history);
    let mut reader = Reader {
        history,
        provider: "openai",
        model: None,
        phase: Phase::Waiting,
        early_usage: None,
        prompts: HashMap::new(),
        last_prompt: None,
    };
    for entry in live {
        reader.read(entry).map_err(|error| entry.blame(error))?;
    }
    Ok(())
}

/// The entries less the turns that were rolled back, and less each repeat of a count of tokens.
fn live_entries<'a>(entries: &'a [Entry], history: &mut History) -> Vec<&'a Entry> {
    let mut live: Vec<&Entry> = Vec::new();
    let mut turn_starts = Vec::new();
    let mut total = &Value::Null;
    for entry in entries {
        let payload = &entry.json["payload"];
        match (entry.kind(), text(&payload["type"])) {
            ("event_msg", "thread_rolled_back") => {
                let turns = usize::try_from(count(&payload["num_turns"])).unwrap_or(usize::MAX);
                let first_turn = turn_starts.len().saturating_sub(turns);
                let Some(&start) = turn_starts.get(first_turn) else { continue };
                turn_starts.truncate(first_turn);
                for _ in live.drain(start..).filter(|entry| entry.kind() == "response_item") {
                    history.leave_out(LeftOut::Abandoned);
                }
            }
            ("event_msg", "token_count") => {
                let new_total = &payload["info"]["total_token_usage"];
                if !new_total.is_null() && new_total != total {
                    total = new_total;
                    live.push(entry);
                }
            }
            ("response_item", "message") if is_prompt(payload) => {
                turn_starts.push(live.len());
                live.push(entry);
            }
            _ => live.push(entry),
        }
    }
    live
}

fn is_prompt(message: &Value) -> bool {
    let is_users = |block: &Value| matches!(voice_of(text(&block["text"])), Voice::User);
    message["role"] == "user" && list(&message["content"]).iter().any(is_users)
}

fn voice_of(words: &str) -> Voice {
    match wrapping_tag(words) {
        Some("turn_aborted") => Voice::Interruption,
        Some(tag) if SETUP_TAGS.contains(&tag) => Voice::Setup,
        Some(tag) if NOTE_TAGS.contains(&tag) => Voice::Note,
        _ if words.starts_with("# AGENTS.md instructions") => Voice::Setup,
        _ if NOTE_OPENINGS.iter().any(|opening| words.starts_with(opening)) => Voice::Note,
        _ => Voice::User,
    }
}

/// How far the latest reply has got.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// There is none since the user last spoke.
    Waiting,
    /// The model's next item is a part of it.
    Replying,
    /// One of its calls has a result, so the model's next item starts another.
    Answered,
}

struct Reader<'a> {
    history: &'a mut History,
    provider: &'a str,
    model: Option<&'a str>,
    phase: Phase,
    /// Older versions write the count of a reply's tokens before the reply.
    early_usage: Option<Usage>,
    /// The place of each prompt, by its first text.
    prompts: HashMap<&'a str, Mark>,
    last_prompt: Option<Mark>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, entry: &'a Entry) -> Result<()> {
        let payload = &entry.json["payload"];
        match entry.kind() {
            "response_item" => self.read_item(entry, payload)?,
            "session_meta" => {
                self.provider = payload["model_provider"].as_str().unwrap_or(self.provider);
                if self.history.workspace.is_none() {
                    self.history.workspace = payload["cwd"].as_str().map(String::from);
                }
            }
            "turn_context" => self.model = payload["model"].as_str().or(self.model),
            "compacted" => self.read_compaction(payload),
            // The other events repeat the items for the screen, and the model never saw them.
            "event_msg" => match text(&payload["type"]) {
                "token_count" => self.read_usage(&payload["info"]["last_token_usage"]),
                "task_complete" => self.end_reply(),
                _ => {}
            },
            "world_state" | "token_usage_record" => {}
            // The oldest logs have a header and marks with no type, and items with no wrapper.
            "" if entry.line == 1 || entry.json["record_type"] == "state" => {}
            _ if payload.is_null() => self.read_item(entry, &entry.json)?,
            other => self.history.skip_unknown(other),
        }
        Ok(())
    }

    fn read_item(&mut self, entry: &Entry, item: &'a Value) -> Result<()> {
        match text(&item["type"]) {
            "message" => self.read_message(entry, item)?,
            "reasoning" => {
                self.join_reply(entry);
                for block in list(&item["summary"]).iter().chain(list(&item["content"])) {
                    self.history.add_thinking(text(&block["text"]));
                }
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.join_reply(entry);
                let call = call_of(item, self.history.workspace.as_deref())?;
                self.history.add_calls(text(&item["call_id"]), vec![call]);
            }
            "function_call_output" | "custom_tool_call_output" => {
                let (output, is_error) = result_of(&item["output"], self.history)?;
                self.history.add_result(text(&item["call_id"]), output, is_error);
                if self.phase == Phase::Replying {
                    self.phase = Phase::Answered;
                }
            }
            "ghost_snapshot" => {}
            other => self.history.skip_unknown(other),
        }
        Ok(())
    }

    fn read_message(&mut self, entry: &Entry, message: &'a Value) -> Result<()> {
        let parts = content::parts(&message["content"], self.history)?;
        let first_text = first_text(message);
        match text(&message["role"]) {
            "assistant" => {
                self.join_reply(entry);
                self.history.add_reply_parts(parts);
            }
            "user" => {
                if let Some(place) = self.history.add_user_parts(parts, voice_of) {
                    self.prompts.insert(first_text, place);
                    self.last_prompt = Some(place);
                    self.end_reply();
                } else if self.phase == Phase::Replying {
                    self.phase = Phase::Answered;
                }
            }
            _ if matches!(voice_of(first_text), Voice::Interruption) => {
                self.history.add_interruption(Part::text(first_text));
                self.end_reply();
            }
            _ => self.history.leave_out(LeftOut::Setup),
        }
        Ok(())
    }

    /// Starts a reply, unless one is under way.
    fn join_reply(&mut self, entry: &Entry) {
        if self.phase == Phase::Replying {
            return;
        }
        let mut meta = Meta::default();
        meta.device = self.model.map(|model| format!("{}/{model}", self.provider));
        meta.time = entry.time();
        meta.usage = self.early_usage.take();
        self.history.start_reply(meta);
        self.phase = Phase::Replying;
    }

    fn end_reply(&mut self) {
        self.phase = Phase::Waiting;
        self.early_usage = None;
    }

    fn read_usage(&mut self, counts: &Value) {
        // Here `input_tokens` already includes the cached ones.
        let mut usage = Usage::new(count(&counts["input_tokens"]), count(&counts["output_tokens"]));
        usage.cached_tokens = count(&counts["cached_input_tokens"]);
        usage.cache_write_tokens = count(&counts["cache_write_input_tokens"]);
        usage.reasoning_tokens = count(&counts["reasoning_output_tokens"]);
        if usage == Usage::default() {
            return;
        }
        match (self.phase, self.history.reply_meta()) {
            (Phase::Replying, Some(meta)) => meta.usage = Some(usage),
            (Phase::Answered, Some(meta)) if meta.usage.is_none() => meta.usage = Some(usage),
            _ => self.early_usage = Some(usage),
        }
    }

    fn read_compaction(&mut self, payload: &Value) {
        self.end_reply();
        let summary = text(&payload["message"]);
        // OpenAI's servers write an encrypted summary. With no cut the model loses nothing, and yoke
        // compacts the conversation itself if it is too long.
        if summary.trim().is_empty() {
            return self.history.leave_out(LeftOut::EncryptedSummary);
        }
        let mut kept_prompts = Vec::new();
        for message in list(&payload["replacement_history"]).iter().filter(|item| is_prompt(item)) {
            kept_prompts.extend(self.prompts.get(first_text(message)));
        }
        if kept_prompts.is_empty() {
            kept_prompts.extend(self.last_prompt);
        }
        let summary = summary.into();
        self.history.add_compaction(Compaction { summary, kept_prompts, ..Compaction::default() });
    }
}

fn first_text(message: &Value) -> &str {
    list(&message["content"]).iter().find_map(|block| block["text"].as_str()).unwrap_or_default()
}

fn call_of(item: &Value, workspace: Option<&str>) -> Result<Call> {
    let id = text(&item["call_id"]);
    if item["type"] == "local_shell_call" {
        return Ok(calls::from_codex(id, "local_shell", &item["action"], workspace));
    }
    let name = calls::name_of(item)?;
    // An MCP server's tool has the server in `namespace`, and must not pass for a built-in tool.
    let name = match text(&item["namespace"]) {
        "" | "functions" => name.to_string(),
        namespace => format!("{}__{name}", namespace.trim_end_matches('_')),
    };
    if item["type"] == "custom_tool_call" {
        return Ok(Call::new(id, name, json!({"input": item["input"]}).to_string()));
    }
    let written = text(&item["arguments"]);
    match serde_json::from_str(written) {
        Ok(arguments) => Ok(calls::from_codex(id, &name, &arguments, workspace)),
        Err(_) => Ok(Call::new(id, name, written)),
    }
}

/// A result's content, and whether the call failed. The log says that only within the text.
fn result_of(output: &Value, history: &mut History) -> Result<(Vec<Part>, bool)> {
    if output.is_object() {
        let parts = match output.get("content") {
            Some(inner) => content::parts(inner, history)?,
            None => Vec::from_iter(content::part(output, history)),
        };
        return Ok((parts, output["success"] == false));
    }
    let Some(words) = output.as_str() else { return Ok((content::parts(output, history)?, false)) };
    if let Ok(wrapper) = serde_json::from_str::<Value>(words)
        && let Some(code) = wrapper["metadata"]["exit_code"].as_i64()
        && let Some(inner) = wrapper["output"].as_str()
    {
        return Ok((Vec::from_iter(text_part(inner)), code != 0));
    }
    Ok((Vec::from_iter(text_part(words)), reports_failure(words)))
}

/// Whether the lines that codex puts before a command's output say that it failed.
fn reports_failure(output: &str) -> bool {
    for line in output.lines().take(4).take_while(|line| *line != "Output:") {
        let code =
            line.strip_prefix("Exit code: ").or(line.strip_prefix("Process exited with code "));
        if let Some(code) = code {
            return code != "0";
        }
    }
    output.starts_with("apply_patch verification failed")
}

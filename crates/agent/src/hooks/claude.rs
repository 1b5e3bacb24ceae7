//! Claude Code's hook protocol: the JSON that a command reads, and what its output means.
//!
//! A script that was written for Claude Code expects its names for tools and arguments, so calls are
//! translated on the way out, and rewritten ones on the way back.

use super::hook::{HookCall, HookInput, HookOutput};
use crate::settings::tables::Autonomy;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use yoke_text::clip;
use yoke_tools::Workspace;
use yoke_transcript::{Error, HookEvent, Outcome, Result, Ruling};

/// What Claude Code calls a subagent that has all the tools.
pub const SUBAGENT_TYPE: &str = "general-purpose";

/// A tool of yoke's that Claude Code has too.
struct Twin {
    ours: &'static str,
    /// The name now, and then any earlier one that matchers still use.
    theirs: &'static [&'static str],
    /// The arguments whose names differ, ours first.
    renamed: &'static [(&'static str, &'static str)],
}

const FILE: (&str, &str) = ("path", "file_path");
const TWINS: &[Twin] = &[
    Twin { ours: "bash", theirs: &["Bash"], renamed: &[("background", "run_in_background")] },
    Twin { ours: "read", theirs: &["Read"], renamed: &[FILE] },
    Twin { ours: "write", theirs: &["Write"], renamed: &[FILE] },
    Twin {
        ours: "edit",
        theirs: &["Edit"],
        renamed: &[FILE, ("old", "old_string"), ("new", "new_string")],
    },
    Twin { ours: "fetch", theirs: &["WebFetch"], renamed: &[] },
    Twin { ours: "skill", theirs: &["Skill"], renamed: &[("name", "skill")] },
    Twin {
        ours: "delegate",
        theirs: &["Agent", "Task"],
        renamed: &[("task", "prompt"), ("agent", "subagent_type")],
    },
];

/// A call, or what a patch does to one file, in Claude Code's words.
pub struct ClaudeCall<'a> {
    /// yoke's name for the tool.
    pub tool: &'a str,
    pub input: Value,
    arguments: &'a Value,
    twin: Option<&'static Twin>,
}

impl<'a> ClaudeCall<'a> {
    pub fn new(tool: &'a str, arguments: &'a Value, workspace: &Workspace) -> Self {
        let twin = TWINS.iter().find(|twin| twin.ours == tool);
        let mut input = arguments.clone();
        if let (Some(twin), Some(fields)) = (twin, input.as_object_mut()) {
            for (ours, theirs) in twin.renamed {
                rename(fields, ours, theirs);
            }
            // A guard compares paths as text, so it gets the file that the path really leads to.
            if let Some(Value::String(path)) = fields.get_mut(FILE.1) {
                *path = workspace.resolve(&*path).to_string_lossy().into();
            }
            if let Some(seconds) = fields.get("timeout").and_then(Value::as_f64) {
                fields.insert("timeout".into(), ((seconds * 1000.0) as u64).into());
            }
        }
        Self { tool, input, arguments, twin }
    }

    /// Each file of a patch, as the `Write` or `Edit` that would do the same.
    pub fn files_of(call: &'a HookCall<'_>, workspace: &Workspace) -> Vec<Self> {
        call.files.iter().map(|file| Self::new(file.tool, &file.arguments, workspace)).collect()
    }

    pub fn name(&self) -> &str {
        self.twin.map_or(self.tool, |twin| twin.theirs[0])
    }

    /// Every name by which a matcher may mean it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let theirs = self.twin.map_or(&[][..], |twin| twin.theirs);
        theirs.iter().copied().chain([self.tool])
    }

    /// The arguments, in yoke's words, for the input that a hook wrote in place of this one.
    fn arguments_for(&self, mut input: Map<String, Value>) -> Value {
        let Some(twin) = self.twin else { return input.into() };
        if input.get(FILE.1).is_some_and(|path| *path == self.input[FILE.1]) {
            input.insert(FILE.1.into(), self.arguments[FILE.0].clone());
        }
        if let Some(milliseconds) = input.get("timeout").and_then(Value::as_f64) {
            input.insert("timeout".into(), (milliseconds / 1000.0).into());
        }
        for (ours, theirs) in twin.renamed {
            rename(&mut input, theirs, ours);
        }
        input.into()
    }

    /// A result in the shape that Claude Code's own tool gives it.
    fn response(&self, result: &Outcome) -> Value {
        let text = result.text();
        let path = &self.input[FILE.1];
        match self.tool {
            "bash" => json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false}),
            "read" => {
                let file =
                    json!({"filePath": path, "numLines": text.lines().count(), "content": text});
                json!({"type": "text", "file": file})
            }
            "write" | "edit" => json!({"filePath": path, "success": true, "result": text}),
            "fetch" => json!({"url": self.input["url"], "result": text}),
            tool if tool.starts_with("mcp__") => json!([{"type": "text", "text": text}]),
            _ => text.into(),
        }
    }
}

fn rename(fields: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = fields.shift_remove(from) {
        fields.insert(to.into(), value);
    }
}

/// The text of a result that a hook wrote in any of the shapes above.
fn text_of(response: &Value) -> String {
    match response {
        Value::String(text) => text.clone(),
        Value::Array(blocks) if blocks.iter().all(|block| block["text"].is_string()) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ if response["stdout"].is_string() => {
            let streams = ["stdout", "stderr"].map(|name| response[name].as_str().unwrap_or(""));
            streams.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        }
        _ => {
            let places = [&response["file"]["content"], &response["result"], &response["content"]];
            match places.into_iter().find(|inner| inner.is_string() || inner.is_array()) {
                Some(inner) => text_of(inner),
                None => response.to_string(),
            }
        }
    }
}

/// The object that a command reads on stdin.
pub fn input_json(input: &HookInput<'_>, call: Option<&ClaudeCall<'_>>) -> Value {
    let permission_mode = match input.autonomy {
        _ if input.state.is_planning() => "plan",
        Autonomy::Suggest => "plan",
        Autonomy::Approve => "default",
        Autonomy::Limit => "acceptEdits",
        Autonomy::Alone => "bypassPermissions",
    };
    let mut json = json!({
        "session_id": input.session_id,
        "transcript_path": input.transcript.map(|path| path.to_string_lossy()).unwrap_or_default(),
        "cwd": input.workspace.root().to_string_lossy(),
        "permission_mode": permission_mode,
        "hook_event_name": input.event,
    });
    if let Some(id) = input.subagent_id {
        json["agent_id"] = id.into();
        json["agent_type"] = input.subagent_type.into();
    }
    if let (Some(call), Some(whole)) = (call, &input.call) {
        json["tool_name"] = call.name().into();
        json["tool_input"] = call.input.clone();
        json["tool_use_id"] = whole.id.clone().into();
        match &input.result {
            Some(result) if result.is_error => json["error"] = result.text().into(),
            Some(result) => json["tool_response"] = call.response(result),
            None => {}
        }
    }
    let (text, cause) = (input.text, input.cause);
    let more = match input.event {
        HookEvent::SessionStart => json!({"source": cause}),
        HookEvent::SessionEnd => json!({"reason": cause}),
        HookEvent::UserPromptSubmit => json!({"prompt": text}),
        HookEvent::Stop | HookEvent::SubagentStop => json!({
            "stop_hook_active": input.state.has_rejected_answer(),
            "last_assistant_message": text,
        }),
        HookEvent::PreCompact => json!({"trigger": cause, "custom_instructions": ""}),
        HookEvent::PostCompact => json!({"trigger": cause, "compact_summary": text}),
        HookEvent::Notification => json!({"message": text, "notification_type": cause}),
        _ => json!({}),
    };
    for (key, value) in more.as_object().into_iter().flatten() {
        json[key] = value.clone();
    }
    json
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Printed {
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<Word>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Specific {
    permission_decision: Option<Word>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Map<String, Value>>,
    additional_context: Option<String>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<Value>,
    /// The answer to a `PermissionRequest`.
    decision: Option<PermissionAnswer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionAnswer {
    behavior: Word,
    message: Option<String>,
    updated_input: Option<Map<String, Value>>,
    #[serde(default)]
    interrupt: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Word {
    #[serde(alias = "approve")]
    Allow,
    #[serde(alias = "block")]
    Deny,
    #[serde(alias = "defer")]
    Ask,
}

impl From<Word> for Ruling {
    fn from(word: Word) -> Self {
        match word {
            Word::Allow => Self::Allow,
            Word::Deny => Self::Deny,
            Word::Ask => Self::Ask,
        }
    }
}

/// What the JSON object that a command printed means.
pub fn parse_output(stdout: &str, call: Option<&ClaudeCall<'_>>) -> Result<HookOutput> {
    let printed: Printed = serde_json::from_str(stdout).map_err(|cause| {
        Error::failed(format!("its output is not valid ({cause}): {}", clip(stdout, 100)))
    })?;
    let specific = printed.hook_specific_output.unwrap_or_default();
    let mut output = HookOutput {
        ruling: printed.decision.map(Ruling::from),
        reason: printed.reason.unwrap_or_default(),
        result: specific.updated_tool_output.as_ref().map(text_of),
        context: specific.additional_context.unwrap_or_default(),
        notice: printed.system_message.unwrap_or_default(),
        ..HookOutput::default()
    };
    if printed.r#continue == Some(false) {
        output.stop = Some(printed.stop_reason.unwrap_or_default());
    }
    let mut updated_input = specific.updated_input;
    if let Some(word) = specific.permission_decision {
        let reason = specific.permission_decision_reason.unwrap_or_default();
        output.merge(HookOutput { ruling: Some(word.into()), reason, ..HookOutput::default() });
    }
    if let Some(answer) = specific.decision {
        let reason = answer.message.unwrap_or_default();
        let stop = if answer.interrupt { Some(reason.clone()) } else { None };
        let ruling = Some(answer.behavior.into());
        output.merge(HookOutput { ruling, reason, stop, ..HookOutput::default() });
        updated_input = answer.updated_input.or(updated_input);
    }
    if let (Some(input), Some(call)) = (updated_input, call)
        && Some(&input) != call.input.as_object()
    {
        output.arguments = Some(call.arguments_for(input));
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_output_has_its_meaning() {
        let specific = |fields: Value| json!({"hookSpecificOutput": fields});
        let cases = [
            (json!({}), HookOutput::default()),
            (json!({"decision": "block", "reason": "no"}), HookOutput::block("no")),
            (json!({"decision": "approve", "suppressOutput": true}), HookOutput::allow()),
            (
                specific(json!({"permissionDecision": "defer", "permissionDecisionReason": "hm"})),
                HookOutput::ask("hm"),
            ),
            (
                specific(json!({"decision": {"behavior": "deny", "message": "no"}})),
                HookOutput::block("no"),
            ),
            (
                specific(json!({"updatedToolOutput": {"stdout": "a", "stderr": "b"}})),
                HookOutput::default().with_result("a\nb"),
            ),
            (
                specific(json!({"updatedMCPToolOutput": {"content": [{"text": "a"}]}})),
                HookOutput::default().with_result("a"),
            ),
            (
                specific(json!({"updatedToolOutput": {"file": {"content": "a"}}})),
                HookOutput::default().with_result("a"),
            ),
        ];
        for (printed, expected) in cases {
            assert_eq!(parse_output(&printed.to_string(), None).unwrap(), expected, "{printed}");
        }
        for nonsense in ["{", r#"{"decision": "maybe"}"#, r#"{"continue": "no"}"#] {
            assert!(parse_output(nonsense, None).is_err(), "{nonsense}");
        }
    }

    #[test]
    fn a_call_comes_back_from_claude_codes_words_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::new(folder.path(), Default::default()).unwrap();
        let calls = [
            ("edit", json!({"path": "a/../b", "old": "x", "new": "y"})),
            ("bash", json!({"command": "ls", "timeout": 2.5, "background": true})),
            ("refund", json!({"path": "a", "timeout": 3})),
        ];
        for (tool, arguments) in &calls {
            let call = ClaudeCall::new(tool, arguments, &workspace);
            assert_eq!(call.arguments_for(call.input.as_object().unwrap().clone()), *arguments);
        }
        let edit = ClaudeCall::new("edit", &calls[0].1, &workspace).input;
        let file = workspace.root().join("b");
        assert_eq!(edit, json!({"file_path": file, "old_string": "x", "new_string": "y"}));
    }
}

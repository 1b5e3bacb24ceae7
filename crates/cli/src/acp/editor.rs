//! The editor as the one who answers questions.

use super::rpc::Requests;
use super::updates::Updates;
use crate::asking::grant_in_words;
use crate::terminal;
use agent_client_protocol_schema::v1::{
    CLIENT_METHOD_NAMES, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SessionUpdate, ToolCall, ToolCallStatus,
};
use yoke_agent::transcript::Interrupt;
use yoke_agent::{Answer, Approver, Question, new_conversation_id};

const ALLOW_ONCE: &str = "allow_once";
const ALLOW_IN_CONVERSATION: &str = "allow_always";
const ALLOW_IN_PROJECT: &str = "allow_in_project";
const REFUSE: &str = "reject_once";

pub struct Editor {
    pub updates: Updates,
    pub requests: Requests,
    pub interrupt: Interrupt,
}

fn options(question: &Question) -> Vec<PermissionOption> {
    let mut options =
        vec![PermissionOption::new(ALLOW_ONCE, "Allow", PermissionOptionKind::AllowOnce)];
    if let Some(grant) = grant_in_words(question) {
        for (id, scope) in [(ALLOW_IN_CONVERSATION, "conversation"), (ALLOW_IN_PROJECT, "project")]
        {
            let name = format!("Allow in this {scope} ({grant})");
            options.push(PermissionOption::new(id, name, PermissionOptionKind::AllowAlways));
        }
    }
    options.push(PermissionOption::new(REFUSE, "Refuse", PermissionOptionKind::RejectOnce));
    options
}

/// Adds why it asks and, for a patch, which has no diff in the editor's form, the preview.
fn explain(call: &mut ToolCall, question: &Question) {
    if let ("apply_patch", Some(diff)) = (question.tool.as_str(), &question.preview) {
        let indented: String = diff.lines().map(|line| format!("    {line}\n")).collect();
        call.content.push(indented.into());
    }
    let price = question.cost.map(|cost| format!("; price: {cost}")).unwrap_or_default();
    call.content.push(format!("{}{price}", question.reason).into());
}

impl Editor {
    fn answer_in(&self, response: Option<RequestPermissionResponse>) -> Answer {
        match response.map(|response| response.outcome) {
            Some(RequestPermissionOutcome::Selected(chosen)) => match &*chosen.option_id.0 {
                ALLOW_ONCE => Answer::Allow,
                ALLOW_IN_CONVERSATION => Answer::AllowInConversation,
                ALLOW_IN_PROJECT => Answer::AllowInProject,
                _ => Answer::Deny(String::new()),
            },
            Some(RequestPermissionOutcome::Cancelled) => {
                self.interrupt.raise();
                Answer::Defer
            }
            _ if self.interrupt.is_raised() => Answer::Defer,
            _ => Answer::Deny(String::new()),
        }
    }
}

impl Approver for Editor {
    fn ask(&mut self, question: &Question) -> Answer {
        let mut call = self.updates.tool_call(
            question.step,
            question.index,
            &question.tool,
            &question.arguments,
        );
        // The editor sees nothing else of a subagent's calls, and their ids must not be the parent's.
        if question.from_subagent {
            call.tool_call_id = new_conversation_id().unwrap_or_default().into();
            self.updates.send(SessionUpdate::ToolCall(call.clone()));
        }
        explain(&mut call, question);
        let id = call.tool_call_id.clone();
        let request = RequestPermissionRequest::new(
            self.updates.session.clone(),
            call.into(),
            options(question),
        );
        let method = CLIENT_METHOD_NAMES.session_request_permission;
        let answer = self.answer_in(self.requests.ask(method, request, &self.interrupt));
        if question.from_subagent {
            let is_allowed = !matches!(answer, Answer::Deny(_) | Answer::Defer);
            let status =
                if is_allowed { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
            self.updates.send_status(id, status, None);
        }
        answer
    }

    fn name(&self) -> String {
        format!("{} (editor)", terminal::user_name())
    }
}

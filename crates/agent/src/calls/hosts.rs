//! Deciding on a host while the command that wants it runs.

use super::asker::{Asker, Reply};
use super::call::ValidCall;
use crate::approval::{Answer, Question};
use crate::conversation::Conversation;
use crate::grants::{self, Grant, Grants};
use crate::signer::{Claim, Signer};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use yoke_sys::{Folders, lock};
use yoke_tools::{HostAnswer, HostApprover, HostPattern};
use yoke_transcript::{Basis, Decider, HostDecision, Result, State};

/// Answers for one call. What it decides is recorded with that call's result.
pub struct HostGate {
    asker: Asker,
    grants: Grants,
    refusals: Vec<Refusal>,
    /// All of a question but the host and the command.
    question: Question,
    conversation: String,
    signer: Arc<Signer>,
    folders: Folders,
    root: PathBuf,
    decided: Mutex<Vec<HostDecision>>,
}

/// A host that was refused since the last prompt.
struct Refusal {
    host: String,
    was_to_same_command: bool,
}

fn command_in(arguments: &Value) -> Option<&Value> {
    arguments.get("command").or(arguments.get("cmd"))
}

impl HostGate {
    pub fn new(conversation: &Conversation, state: &State, call: &ValidCall) -> Self {
        let turn_start = state.turn().first().map_or(call.step, |first| first.number);
        let mut refusals = Vec::new();
        for (step, earlier, decision) in state.host_decisions() {
            if step.number >= turn_start && !decision.allowed {
                let earlier = Value::from(earlier.arguments());
                let was_to_same_command = command_in(&earlier) == command_in(&call.arguments);
                refusals.push(Refusal { host: decision.host.clone(), was_to_same_command });
            }
        }
        let workspace = &conversation.workspace;
        Self {
            asker: conversation.asker(),
            grants: conversation.gate().grants(state),
            refusals,
            question: Question {
                step: call.step,
                index: call.index,
                tool: call.tool_name().into(),
                effect: call.assessment.effect,
                rule: Basis::Hosts.to_string(),
                from_subagent: conversation.parent.is_some(),
                ..Question::default()
            },
            conversation: workspace.conversation.clone(),
            signer: conversation.shared().signer.clone(),
            folders: workspace.folders().clone(),
            root: workspace.root().into(),
            decided: Mutex::default(),
        }
    }

    /// What was decided while the call ran.
    pub fn take_decisions(&self) -> Vec<HostDecision> {
        std::mem::take(&mut lock(&self.decided))
    }

    fn decide(&self, host: &HostPattern, command: &str) -> Result<HostDecision> {
        let grant = Grant::Hosts(vec![host.clone()]);
        let question = Question {
            arguments: json!({"command": command}),
            reason: format!("the command wants to connect to {host}"),
            always: Some(grant.to_string()),
            always_rule: Some(grant.as_settings()),
            hosts: vec![host.to_string()],
            ..self.question.clone()
        };
        let reply = if self.can_ask() { self.asker.ask(&question) } else { Reply::deferred() };
        let mut decision = HostDecision::default();
        decision.host = host.to_string();
        decision.by = reply.by.name().into();
        decision.allowed = !matches!(reply.answer, Answer::Deny(_) | Answer::Defer);
        match reply.answer {
            Answer::Allow => {}
            Answer::AllowInConversation => {
                decision.mac = self.signer.sign(&Claim::host(&self.conversation, &decision))?;
            }
            Answer::AllowInProject => grants::add_to_project(&self.folders, &self.root, &grant)?,
            Answer::Deny(reason) => decision.reason = reason,
            Answer::Defer => {
                decision.by = Decider::Policy.name().into();
                let setting = grant.as_settings();
                let notice = format!("a command was kept from {host}; to allow it, set {setting}");
                self.asker.listener.notice(notice);
            }
        }
        Ok(decision)
    }
}

impl HostApprover for HostGate {
    fn settled(&self, host: &HostPattern) -> Option<HostAnswer> {
        let name = host.to_string();
        // One answer serves the command and the jobs that want the same host meanwhile.
        let just_now = lock(&self.decided)
            .iter()
            .find(|decision| decision.host == name)
            .map(|decision| decision.allowed);
        if just_now == Some(true) || self.grants.has_host(host) {
            return Some(HostAnswer::Allowed);
        }
        let earlier = || self.refusals.iter().filter(|refusal| refusal.host == name);
        if earlier().any(|refusal| refusal.was_to_same_command) {
            return Some(HostAnswer::RefusedToSameCommand);
        }
        let was_refused = just_now == Some(false) || earlier().next().is_some();
        was_refused.then_some(HostAnswer::Refused)
    }

    fn can_ask(&self) -> bool {
        self.asker.can_ask()
    }

    fn ask(&self, host: &HostPattern, command: &str) -> bool {
        match self.decide(host, command) {
            Ok(decision) => {
                let is_allowed = decision.allowed;
                lock(&self.decided).push(decision);
                is_allowed
            }
            Err(error) => {
                self.asker.listener.notice(error.message());
                false
            }
        }
    }
}

/// For a reviewer's command, which has no call to ask in the name of.
pub struct GrantedHosts(pub Grants);

impl HostApprover for GrantedHosts {
    fn settled(&self, host: &HostPattern) -> Option<HostAnswer> {
        // This refusal does not end the command, so the check reaches a verdict of its own.
        Some(if self.0.has_host(host) {
            HostAnswer::Allowed
        } else {
            HostAnswer::RefusedToSameCommand
        })
    }

    fn can_ask(&self) -> bool {
        false
    }

    fn ask(&self, _host: &HostPattern, _command: &str) -> bool {
        false
    }
}

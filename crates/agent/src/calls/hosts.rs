//! Deciding on a host while the command that wants it runs.

use crate::agent::lock;
use crate::asker::{Asker, POLICY};
use crate::grants::{self, Grant, Grants};
use crate::stage::decide::Prepared;
use crate::{Agent, Answer, Question, signature};
use serde_json::json;
use std::path::PathBuf;
use std::sync::Mutex;
use yoke_tools::{HostAnswer, HostApprover, HostPattern};
use yoke_transcript::{HostDecision, Outcome, Part, Result, State};

/// The name under which a question about a host is asked.
pub const RULE: &str = "sandbox.hosts";

/// Answers for one call. What it decides is recorded with that call's result.
pub struct HostGate {
    asker: Asker,
    grants: Grants,
    /// What was refused since the last prompt, and whether to this very command.
    refused: Vec<(String, bool)>,
    /// All of a question but the host and the command.
    question: Question,
    conversation: String,
    workspace: PathBuf,
    decided: Mutex<Vec<HostDecision>>,
}

impl Agent {
    pub(crate) fn host_gate(&self, state: &State, step: usize, call: &Prepared) -> HostGate {
        let first_of_turn = state.turn().first().map_or(step, |first| first.number);
        let command = |arguments: &serde_json::Value| {
            arguments.get("command").or(arguments.get("cmd")).cloned()
        };
        let refusals = state
            .host_decisions()
            .filter(|(step, _, decision)| step.number >= first_of_turn && !decision.allowed);
        let refused = refusals.map(|(_, earlier, decision)| {
            (
                decision.host.clone(),
                command(&earlier.arguments().into()) == command(&call.arguments),
            )
        });
        HostGate {
            asker: self.asker(),
            grants: self.grants(state),
            refused: refused.collect(),
            question: Question {
                step,
                index: call.index,
                tool: call.tool.spec().name.clone(),
                effect: call.assessment.effect,
                rule: RULE.into(),
                from_subagent: self.member.is_some(),
                ..Question::default()
            },
            conversation: self.workspace.conversation.clone(),
            workspace: self.workspace.root().into(),
            decided: Mutex::default(),
        }
    }
}

impl HostGate {
    /// Adds what was decided to the call's result.
    pub fn record_in(&self, outcome: &mut Outcome) {
        outcome.hosts = std::mem::take(&mut lock(&self.decided));
        for refusal in
            outcome.hosts.iter().filter(|decision| !decision.allowed && decision.by != POLICY)
        {
            let reason = if refusal.reason.is_empty() {
                String::new()
            } else {
                format!(": {}", refusal.reason)
            };
            let text = format!(
                "{}\n[the user was asked about {}, and refused{reason}]",
                outcome.text(),
                refusal.host
            );
            outcome.content = vec![Part::text(text)];
        }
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
        let (answer, by) =
            if self.can_ask() { self.asker.ask(&question) } else { (Answer::Defer, POLICY.into()) };
        let mut decision = HostDecision::default();
        decision.host = host.to_string();
        decision.by = by;
        decision.allowed = !matches!(answer, Answer::Deny(_) | Answer::Defer);
        match answer {
            Answer::AllowInConversation => signature::sign_host(&self.conversation, &mut decision)?,
            Answer::AllowInProject => grants::add_to_project(&self.workspace, &grant)?,
            Answer::Deny(reason) => decision.reason = reason,
            Answer::Defer => {
                decision.by = POLICY.into();
                self.asker.notice(&format!(
                    "a command was kept from {host}; to allow it, set {}",
                    grant.as_settings()
                ));
            }
            Answer::Allow => {}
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
        let earlier = self.refused.iter().filter(|(refused, _)| *refused == name);
        match earlier.map(|(_, is_same_command)| *is_same_command).max() {
            Some(true) => Some(HostAnswer::RefusedToSameCommand),
            Some(false) => Some(HostAnswer::Refused),
            None => just_now.map(|_| HostAnswer::Refused),
        }
    }

    fn can_ask(&self) -> bool {
        self.asker.can_ask()
    }

    fn ask(&self, host: &HostPattern, command: &str) -> bool {
        let decision =
            self.decide(host, command).inspect_err(|error| self.asker.notice(error.message()));
        let is_allowed = decision.as_ref().is_ok_and(|decision| decision.allowed);
        lock(&self.decided).extend(decision);
        is_allowed
    }
}

/// For a reviewer's command, which has no call to ask in the name of.
pub struct GrantedHosts(pub Grants);

impl HostApprover for GrantedHosts {
    fn settled(&self, host: &HostPattern) -> Option<HostAnswer> {
        // A check must be let run to its own verdict, with the host or without.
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

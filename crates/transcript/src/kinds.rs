//! The meaning of the words in records. The file holds strings; programs match on these enums.

use crate::event::{Checkpoint, Decision, HostDecision, Verdict};
use serde::{Deserialize, Serialize};
use yoke_text::from_word;

/// Who made a decision.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decider {
    /// The settings, with nobody asked.
    Policy,
    /// The `approver` command, or an approver that gave no other name.
    Approver,
    /// A hook.
    Hook,
    /// A person, by name.
    Person(String),
}

impl Decider {
    /// The word in a record's `by`.
    pub fn name(&self) -> &str {
        match self {
            Self::Policy => "policy",
            Self::Approver => "approver",
            Self::Hook => "hook",
            Self::Person(name) => name,
        }
    }

    /// Who a record's `by` stands for.
    pub fn named(name: &str) -> Self {
        let known = [Self::Policy, Self::Approver, Self::Hook];
        let found = known.into_iter().find(|decider| decider.name() == name);
        found.unwrap_or_else(|| Self::Person(name.into()))
    }
}

/// The part of the policy that settled a decision.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// The call names no tool, or breaks its schema.
    Schema,
    /// A budget is spent.
    Budget,
    /// The sandbox forbids the call, or the call wants to leave it.
    Sandbox,
    /// The call wants a host that the settings do not name.
    Hosts,
    /// The price is unknown or negative.
    Price,
    /// The call would pass `limits.spend`.
    Spend,
    /// The call would pass `limits.hard_cap`.
    HardCap,
    /// A shell command cannot be checked against the rules.
    UnclearCommand,
    /// An irreversible call already ran in work that was rolled back.
    Repeat,
    /// A hook.
    Hook,
    /// Plan mode is on.
    Plan,
    /// The file that describes the subagent does not give it this tool.
    Subagent,
    /// The call is directed by a value that is not the user's.
    Flow,
    /// The level of autonomy, by name.
    Autonomy(String),
    /// A rule of the settings, as it is shown.
    Rule(String),
}

const AUTONOMY: &str = "autonomy ";
const BASES: [(Basis, &str); 13] = [
    (Basis::Schema, "schema"),
    (Basis::Budget, "budget"),
    (Basis::Sandbox, "sandbox"),
    (Basis::Hosts, "sandbox.hosts"),
    (Basis::Price, "price"),
    (Basis::Spend, "limits.spend"),
    (Basis::HardCap, "limits.hard_cap"),
    (Basis::UnclearCommand, "command rules"),
    (Basis::Repeat, "repeat"),
    (Basis::Hook, "hook"),
    (Basis::Plan, "plan mode"),
    (Basis::Subagent, "subagent"),
    (Basis::Flow, "guard_flow"),
];

/// The words in a record's `rule`.
impl std::fmt::Display for Basis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Autonomy(level) => write!(f, "{AUTONOMY}{level}"),
            Self::Rule(rule) => f.write_str(rule),
            fixed => {
                let entry = BASES.into_iter().find(|(basis, _)| basis == fixed);
                f.write_str(entry.map_or("", |(_, words)| words))
            }
        }
    }
}

impl Decision {
    /// Who decided.
    pub fn decider(&self) -> Decider {
        Decider::named(&self.by)
    }

    /// The part of the policy that decided, or that asked.
    pub fn basis(&self) -> Basis {
        if let Some((basis, _)) = BASES.into_iter().find(|(_, words)| *words == self.rule) {
            return basis;
        }
        match self.rule.strip_prefix(AUTONOMY) {
            Some(level) => Basis::Autonomy(level.into()),
            None => Basis::Rule(self.rule.clone()),
        }
    }

    /// Whether this answers a question, be it with a person's word or because nobody was there.
    pub fn is_answer(&self) -> bool {
        match self.decider() {
            // Transcripts from before `unanswered` existed say it only in the reason.
            Decider::Policy => self.unanswered || self.reason.starts_with("it needs approval ("),
            Decider::Hook => self.basis() != Basis::Hook,
            Decider::Approver | Decider::Person(_) => true,
        }
    }
}

impl HostDecision {
    /// Who decided.
    pub fn decider(&self) -> Decider {
        Decider::named(&self.by)
    }
}

/// Why a checkpoint was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CheckpointKind {
    /// Before the first change after a prompt.
    Turn,
    /// Before the first change after a review.
    #[serde(rename = "stretch")]
    ReviewWindow,
    /// Before a change to files that snapshots skip.
    File,
    /// Before a review rolled work back.
    Rollback,
    /// Before the user went back.
    Undo,
}

impl Checkpoint {
    /// Points at the snapshot `id`.
    pub fn of_kind(id: String, step: usize, kind: CheckpointKind) -> Self {
        Self::new(id, step, &yoke_text::word(&kind))
    }

    /// Why it was taken; nothing if that is from a later version.
    pub fn kind(&self) -> Option<CheckpointKind> {
        from_word(&self.kind)
    }
}

/// What a verdict judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum VerdictKind {
    /// The steps since the last review. Rejected work is rolled back.
    Review,
    /// An answer. Rejected work is kept.
    Until,
}

impl Verdict {
    /// What it judged; nothing if that is from a later version.
    pub fn kind(&self) -> Option<VerdictKind> {
        from_word(&self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_basis_is_read_back_from_its_words() {
        let open = [Basis::Autonomy("limit".into()), Basis::Rule("deny bash".into())];
        for basis in BASES.map(|(basis, _)| basis).into_iter().chain(open) {
            let decision = Decision { rule: basis.to_string(), ..Decision::default() };
            assert_eq!(decision.basis(), basis);
        }
    }

    #[test]
    fn the_released_words_keep_their_meaning() {
        let kind = |word| Checkpoint::new(String::new(), 1, word).kind();
        assert_eq!(kind("stretch"), Some(CheckpointKind::ReviewWindow));
        assert_eq!(kind("from a later version"), None);
        let reason = "it needs approval (it is irreversible), and nobody is there to ask".into();
        assert!(Decision { by: "policy".into(), reason, ..Decision::default() }.is_answer());
    }
}

//! A conversation as the guide sees it: what was said, called and found.

use super::notation::{Action, result_line};
use super::pattern::{Pattern, pattern};
use yoke_model::Request;
use yoke_transcript::{Role, ToolSpec};

/// Starts a line of a message's thinking that tells of a change that was held back.
pub const SKIPPED: &str = "Skipped: ";
/// Parts the call from the reason in such a line.
pub const BECAUSE: &str = ", because: ";
/// How often one call may be made while its result asks for patience.
const MAX_SAME_CALLS: usize = 3;

static NOTHING: Pattern = pattern!(
    r#"\A(\[\]|\{\}|null|\{\s*"\w+":\s*\[\]\s*\}|\{\s*"error":.*|error:.*|no \w+.{0,40})\z"#
);
static LATER: Pattern =
    pattern!(r"try again|retry|temporar|unavailable|rate.limit|busy|in.progress|still running");
static EXIT_STATUS: Pattern = pattern!(r"\n\[exit status \d+\]\z");

/// A call with its result.
pub struct Fact {
    pub action: Action,
    pub result: String,
    pub failed: bool,
    pub is_harmless: bool,
}

impl Fact {
    pub fn stated_result(&self) -> String {
        format!("{}{}", if self.failed { "Error: " } else { "" }, result_line(&self.result))
    }

    /// Whether it failed or found nothing.
    pub fn is_fruitless(&self) -> bool {
        self.failed || NOTHING.is_match(self.result.trim())
    }

    /// Whether the result says that the same call may do better later.
    fn asks_for_patience(&self) -> bool {
        (self.is_harmless || self.is_fruitless()) && LATER.is_match(&self.result)
    }
}

pub enum Entry {
    User(String),
    Answer(String),
    Skipped(String),
    Calls(Vec<Fact>),
}

pub struct Situation<'a> {
    pub request: &'a Request,
    pub system: Vec<String>,
    pub entries: Vec<Entry>,
    /// The place in `entries` of the prompt that started this turn.
    pub turn_start: usize,
}

impl<'a> Situation<'a> {
    pub fn of(request: &'a Request) -> Self {
        let mut this = Self { request, system: Vec::new(), entries: Vec::new(), turn_start: 0 };
        let mut results = request.messages.iter().flat_map(|message| message.results());
        for message in &request.messages {
            let mut text = message.text();
            if message.role == Role::System {
                this.system.push(text);
            } else if message.role == Role::Assistant {
                let thought = message.thought();
                let skips = thought.lines().filter_map(|line| line.strip_prefix(SKIPPED));
                this.entries.extend(skips.map(|skip| Entry::Skipped(skip.into())));
                let facts = message.calls().zip(&mut results).map(|(call, result)| Fact {
                    action: call.into(),
                    result: EXIT_STATUS.replace(&result.text(), "").into(),
                    failed: result.is_error,
                    is_harmless: request.harmless_tools.contains(&call.name),
                });
                let facts: Vec<Fact> = facts.collect();
                this.entries.push(if facts.is_empty() {
                    Entry::Answer(text)
                } else {
                    Entry::Calls(facts)
                });
            } else {
                if message.content.iter().any(|part| part.image.is_some()) {
                    text += crate::prompt::UNSEEN_IMAGE;
                }
                if message.is_prompt() {
                    this.turn_start = this.entries.len();
                }
                if !text.is_empty() {
                    this.entries.push(Entry::User(text));
                }
            }
        }
        this
    }

    pub fn turn(&self) -> &[Entry] {
        &self.entries[self.turn_start..]
    }

    /// The calls of this turn.
    pub fn facts(&self) -> Vec<&Fact> {
        facts_in(self.turn()).collect()
    }

    /// What the user has said in this turn.
    pub fn question(&self) -> String {
        let said = self.turn().iter().filter_map(|entry| match entry {
            Entry::User(text) => Some(text.as_str()),
            _ => None,
        });
        said.collect::<Vec<_>>().join("\n")
    }

    /// All that the system, the user and the model's answers have said.
    pub fn said(&self) -> String {
        let talk = self.entries.iter().filter_map(|entry| match entry {
            Entry::User(text) | Entry::Answer(text) => Some(text),
            _ => None,
        });
        self.system.iter().chain(talk).map(|text| format!("{text}\n")).collect()
    }

    /// All that tools have said.
    pub fn found(&self) -> String {
        facts_in(&self.entries).map(|fact| format!("{}\n", fact.result)).collect()
    }

    pub fn is_harmless(&self, tool: &ToolSpec) -> bool {
        self.request.harmless_tools.contains(&tool.name)
    }

    /// Whether the last call was a look that led nowhere, with a tool that has found nothing yet.
    pub fn is_stuck(&self) -> bool {
        let facts = self.facts();
        facts.last().is_some_and(|last| {
            let mut same_tool = facts.iter().filter(|fact| fact.action.name == last.action.name);
            last.is_harmless && same_tool.all(|fact| fact.is_fruitless())
        })
    }

    /// Whether this call was made in this turn, and nothing suggests that it would now do otherwise.
    pub fn is_repeat(&self, action: &Action) -> bool {
        let facts = self.facts();
        let Some(place) = facts.iter().rposition(|fact| fact.action == *action) else {
            return false;
        };
        let earlier = facts[place];
        let has_changed_since =
            facts[place + 1..].iter().any(|fact| !fact.is_harmless && !fact.failed);
        let times = facts.iter().filter(|fact| fact.action == *action).count();
        let may_differ = (has_changed_since && (earlier.is_harmless || earlier.failed))
            || (earlier.asks_for_patience() && times < MAX_SAME_CALLS);
        !may_differ
    }
}

pub fn facts_in(entries: &[Entry]) -> impl Iterator<Item = &Fact> {
    entries.iter().flat_map(|entry| match entry {
        Entry::Calls(facts) => &facts[..],
        _ => &[],
    })
}

//! A conversation as the guide sees it: what was said, called and found.

use super::conditions;
pub use super::fact::Fact;
use super::grounding::{content_words, spelt_out};
use super::notation::Action;
use super::notes::{self, Note, Plan};
use super::pattern::{Pattern, pattern};
use super::shortlist::Shortlist;
use std::collections::{HashSet, VecDeque};
use yoke_model::Request;
use yoke_text::clip;
use yoke_transcript::{Role, ToolSpec};

/// How often one call may be made while its result asks for patience.
const MAX_SAME_CALLS: usize = 3;
/// How many of the last things said, and of the last results, a question of its own is shown.
const SHOWN_TALK: usize = 5;
const SHOWN_FACTS: usize = 16;
const SHOWN_CHARACTERS: usize = 2000;

static SEVERAL: Pattern =
    pattern!(r"[,;&\n]|[.?!] \w|\b(and|or|than|each|both|also|through|versus|vs|instead)\b");

#[derive(Clone)]
pub enum Entry {
    User(String),
    Answer(String),
    Working(String),
    Skipped(String),
    Plan(Plan),
    Calls(Vec<Fact>),
}

/// How far a turn has come with a prompt that is taken in parts.
#[derive(Clone, Default)]
pub struct Errands {
    pub prompt: String,
    /// The place in the entries of the first errand.
    start: usize,
    /// The answers to those that have ended.
    pub outcomes: Vec<String>,
    /// Those that have not been started.
    pub waiting: VecDeque<String>,
}

pub struct Situation<'a> {
    pub request: &'a Request,
    pub system: Vec<String>,
    pub entries: Vec<Entry>,
    /// The place in `entries` of the prompt that started this turn. Each errand is a turn of its own.
    pub turn_start: usize,
    pub errands: Errands,
    pub shortlist: Shortlist,
}

impl<'a> Situation<'a> {
    pub fn of(request: &'a Request) -> Self {
        let (system, entries, errands, shortlist) = Default::default();
        let mut this = Self { request, system, entries, turn_start: 0, errands, shortlist };
        // Whatever is said after a prompt may be about any of its errands, so it is then taken whole.
        let last_said = request
            .messages
            .iter()
            .rposition(|message| message.role == Role::User && !message.text().is_empty())
            .filter(|&place| request.messages[place].is_prompt());
        let mut results = request.messages.iter().flat_map(|message| message.results());
        for (place, message) in request.messages.iter().enumerate() {
            let mut text = message.text();
            if message.role == Role::System {
                this.system.push(text);
            } else if message.role == Role::Assistant {
                let may_be_split = last_said.is_some_and(|prompt| place > prompt);
                for note in notes::read(&message.thought()) {
                    if may_be_split || !matches!(note, Note::Errands(_) | Note::Outcome(_)) {
                        this.take(note);
                    }
                }
                let pairs = message.calls().zip(&mut results);
                let facts = Vec::from_iter(pairs.map(|(call, got)| Fact::of(call, got, request)));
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

    pub fn take(&mut self, note: Note) {
        match note {
            Note::Working(text) => self.entries.push(Entry::Working(text)),
            Note::Skipped(text) => self.entries.push(Entry::Skipped(text)),
            Note::Plan(plan) => self.entries.push(Entry::Plan(plan)),
            Note::Errands(errands) if self.can_be_cut_into(&errands) => {
                let (prompt, start) = (self.question(), self.turn_start);
                self.errands =
                    Errands { prompt, start, outcomes: Vec::new(), waiting: errands.into() };
                self.entries.pop();
                self.start_errand();
            }
            Note::Outcome(answer) if !self.errands.waiting.is_empty() => {
                self.entries.push(Entry::Answer(answer.clone()));
                self.errands.outcomes.push(answer);
                self.start_errand();
            }
            Note::Errands(_) | Note::Outcome(_) => {}
        }
    }

    /// Another model may have written the note, and must not put words in the user's mouth.
    fn can_be_cut_into(&self, errands: &[String]) -> bool {
        let prompt = self.question();
        let mut lines = errands.iter().flat_map(|errand| errand.lines());
        errands.len() > 1 && self.turn().len() == 1 && lines.all(|line| prompt.contains(line))
    }

    fn start_errand(&mut self) {
        self.turn_start = self.entries.len();
        self.entries.extend(self.errands.waiting.pop_front().map(Entry::User));
    }

    pub fn is_split(&self) -> bool {
        !self.errands.prompt.is_empty()
    }

    /// The conversation up to the prompt that started this turn.
    pub fn at_start_of_turn(&self) -> Self {
        let entries = self.entries.iter().take(self.turn_start + 1).cloned().collect();
        let (errands, shortlist) = (self.errands.clone(), self.shortlist.clone());
        Self { entries, system: self.system.clone(), errands, shortlist, ..*self }
    }

    pub fn turn(&self) -> &[Entry] {
        &self.entries[self.turn_start..]
    }

    /// What the user said last before this turn, and all that followed it.
    pub fn previous_exchange(&self) -> &[Entry] {
        let earlier = &self.entries[..self.turn_start];
        let start = earlier.iter().rposition(|entry| matches!(entry, Entry::User(_)));
        start.map_or(&[], |start| &earlier[start..])
    }

    /// This turn, with the errands of the same prompt before it.
    pub fn since_prompt(&self) -> &[Entry] {
        &self.entries[self.prompt_place()..]
    }

    pub fn facts_of_earlier_errands(&self) -> impl Iterator<Item = &Fact> {
        facts_in(&self.entries[self.prompt_place()..self.turn_start])
    }

    fn prompt_place(&self) -> usize {
        if self.is_split() { self.errands.start } else { self.turn_start }
    }

    /// The calls of this turn.
    pub fn facts(&self) -> Vec<&Fact> {
        facts_in(self.turn()).collect()
    }

    /// The changes that were made or tried in this turn.
    pub fn changes(&self) -> Vec<&Fact> {
        facts_in(self.turn()).filter(|fact| !fact.is_harmless).collect()
    }

    /// For each tool, its last change in this turn, if that failed and another tool's came after it.
    pub fn passed_over_failures(&self) -> Vec<&Fact> {
        let changes = self.changes();
        let is_passed_over = |(place, change): &(usize, &&Fact)| {
            let later = &changes[place + 1..];
            change.failed
                && !later.is_empty()
                && later.iter().all(|other| other.action.name != change.action.name)
        };
        changes.iter().enumerate().filter(is_passed_over).map(|(_, change)| *change).collect()
    }

    /// What the user has said in this turn.
    pub fn question(&self) -> String {
        let said = self.turn().iter().filter_map(|entry| match entry {
            Entry::User(text) => Some(text.as_str()),
            _ => None,
        });
        said.collect::<Vec<_>>().join("\n")
    }

    /// All that the system, the user and the model's answers have said. Its working is left out,
    /// since a value that it has made up there must not pass for a given one.
    pub fn said(&self) -> String {
        let talk = self.entries.iter().filter_map(|entry| match entry {
            Entry::User(text) | Entry::Answer(text) => Some(text),
            _ => None,
        });
        self.system.iter().chain(talk).map(|text| format!("{text}\n")).collect()
    }

    /// All that tools have said.
    pub fn found(&self) -> String {
        facts_in(&self.entries).map(|fact| fact.news() + "\n").collect()
    }

    /// The last things that the user and the model have said.
    pub fn shown_talk(&self) -> String {
        let lines = self.entries.iter().filter_map(|entry| match entry {
            Entry::User(text) => Some(format!("User: {}", clip(text, SHOWN_CHARACTERS))),
            Entry::Answer(text) => Some(format!("Assistant: {}", clip(text, SHOWN_CHARACTERS))),
            _ => None,
        });
        last(lines.collect(), SHOWN_TALK).join("\n")
    }

    /// The same, less any earlier errand. Shown one, the model names that one's tool.
    pub fn shown_request(&self) -> String {
        /// With one of these, an errand may call for the tool of the one before it.
        static LIKEWISE: Pattern = pattern!(r"\b(same|again|too|also|as well|likewise)\b");
        let question = self.question();
        let stands_alone = !self.errands.outcomes.is_empty() && !LIKEWISE.is_match(&question);
        if stands_alone { format!("User: {question}") } else { self.shown_talk() }
    }

    /// The last calls, each with its result as `show` gives it.
    pub fn shown_facts(&self, show: impl Fn(&Fact) -> String) -> String {
        self.shown_facts_if(|_| true, show)
    }

    pub fn shown_facts_if(
        &self,
        is_shown: impl Fn(&Fact) -> bool,
        show: impl Fn(&Fact) -> String,
    ) -> String {
        let lines = facts_in(&self.entries).filter(|fact| is_shown(fact)).map(|fact| {
            let line = format!("{} gave {}", fact.action, show(fact));
            format!("{}\n", clip(&line, SHOWN_CHARACTERS))
        });
        last(lines.collect(), SHOWN_FACTS).concat()
    }

    /// Whether the request or a result may name more than one thing to look at.
    pub fn mentions_several(&self) -> bool {
        SEVERAL.is_match(&self.question())
            || self.found().contains(['[', ','])
            || self.facts().iter().any(|fact| fact.result.trim().contains('\n'))
    }

    pub fn tool(&self, name: &str) -> Option<&'a ToolSpec> {
        self.request.tools.iter().find(|tool| tool.name == name)
    }

    pub fn has_called(&self, tool: &str) -> bool {
        self.facts().iter().any(|fact| fact.action.name == tool)
    }

    /// Whether a change has been made or tried in this turn.
    pub fn has_changed(&self) -> bool {
        !self.changes().is_empty()
    }

    /// The tools that are not known to only read.
    pub fn all_changing_tools(&self) -> impl Iterator<Item = &'a ToolSpec> {
        self.request.tools.iter().filter(|tool| !self.is_harmless(tool))
    }

    /// Those of them that the request may call for.
    pub fn changing_tools(&self) -> impl Iterator<Item = &'a ToolSpec> {
        self.all_changing_tools().filter(|tool| !self.is_ruled_out(tool))
    }

    /// Whether the request orders this tool outright, and has a condition only for if that is turned down.
    /// The verb of its description counts as its name, unless another change has that verb too.
    pub fn is_only_fallback(&self, tool: &str) -> bool {
        let verb_of = |tool: &'a ToolSpec| tool.description.split_whitespace().next();
        let wording = |name: &str, verb: Option<&str>| {
            format!("{} {}", spelt_out(name), verb.unwrap_or_default())
        };
        let others = self.all_changing_tools().filter(|other| other.name != tool);
        let taken = others.flat_map(|other| content_words(&wording(&other.name, verb_of(other))));
        let taken = HashSet::from_iter(taken);
        let verb = self.tool(tool).and_then(verb_of);
        let own_verb = verb.filter(|verb| content_words(verb).is_disjoint(&taken));
        conditions::is_only_fallback(&self.question(), &wording(tool, own_verb))
    }

    /// Whether such an order is yet to be tried. The model would go straight to the second choice.
    pub fn awaits_first_choice(&self, tool: &str) -> bool {
        !self.has_called(tool) && self.is_only_fallback(tool)
    }

    pub fn is_ruled_out(&self, tool: &ToolSpec) -> bool {
        self.shortlist.ruled_out.contains(&tool.name)
    }

    pub fn has_untried_look(&self) -> bool {
        self.request.tools.iter().any(|tool| self.is_harmless(tool) && !self.has_called(&tool.name))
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
        if self
            .facts_of_earlier_errands()
            .any(|fact| fact.has_taken_effect() && fact.action == *action)
        {
            return true;
        }
        let facts = self.facts();
        let Some(place) = facts.iter().rposition(|fact| fact.action == *action) else {
            return false;
        };
        let earlier = facts[place];
        let has_changed_since = facts[place + 1..].iter().any(|fact| fact.has_taken_effect());
        let times = facts.iter().filter(|fact| fact.action == *action).count();
        let may_differ = (has_changed_since && (earlier.is_harmless || earlier.failed))
            || (earlier.asks_for_patience() && times < MAX_SAME_CALLS);
        !may_differ
    }
}

fn last(mut lines: Vec<String>, count: usize) -> Vec<String> {
    lines.split_off(lines.len().saturating_sub(count))
}

pub fn facts_in(entries: &[Entry]) -> impl Iterator<Item = &Fact> {
    entries.iter().flat_map(|entry| match entry {
        Entry::Calls(facts) => &facts[..],
        _ => &[],
    })
}

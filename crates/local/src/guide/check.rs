//! Questions about a call, each put to the model apart from the steps that led to it.
//!
//! A small model that is choosing steps overlooks a condition, or takes a question for an order.
//! Asked about one such thing alone, it is mostly right.

use super::grounding::Known;
use super::notation::{Action, on_one_line};
use super::pattern::{Pattern, pattern};
use super::situation::{Entry, Situation, facts_in};
use super::writer::{Draft, Writer};
use yoke_text::clip;
use yoke_transcript::{Message, Result, ToolSpec};

/// How many of the last things said, and of the last results, a check is shown.
const SHOWN_TALK: usize = 5;
const SHOWN_FACTS: usize = 16;
const SHOWN_CHARACTERS: usize = 2000;
const LINE_TOKENS: usize = 48;
/// A tool this likely to be named counts as asked for, since there may be several ways to do a thing.
const ASKED_FOR: f32 = 0.1;

const WANTS_ACTION: f32 = 0.25;
/// With the evidence before it, the model is surer than this of a claim.
const SETTLED: f32 = 0.88;

// The kinds of order, as the examples name them.
const PLAIN: &str = " with no condition";
const SELECTIVE: &str = " on some items only";
const CONDITIONAL: &str = " depending on a fact";

static CONDITION: Pattern =
    pattern!(r"\b(if|unless|provided|as long as|only when|in case|otherwise)\b");
static ELSE: Pattern = pattern!(r"\b(otherwise|else|instead)\b|\bif\b.*\bif\b|\bif not\b");
static QUANTIFIER: Pattern = pattern!(r"\b(all|each|every|any|ones|those|whichever|except|only)\b");
static SUPERLATIVE: Pattern = pattern!(
    r"\b(old|new|lat|earli|cheap|larg|bigg|small|high|low|long|short|fast|near|clos)est\b|\b(the|my) (most|least|best|worst)\b"
);
static NO_EVIDENCE: Pattern =
    pattern!(r"^\s*nothing\b|no information|not (mention|specif|provide)");

/// Why a change must not be made now.
#[derive(Debug, PartialEq)]
pub enum Objection {
    NotAsked,
    /// This condition has not been looked into.
    Unchecked(String),
    /// The condition is false, by this evidence.
    Unmet(String),
}

pub struct Checker<'a> {
    pub examples: &'a str,
    pub situation: &'a Situation<'a>,
}

impl Checker<'_> {
    /// How sure the model is that a call only looks.
    pub fn only_looks(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<f32> {
        let call = clip(&action.to_string(), 300).into_owned();
        let about = on_one_line(&clip(&tool.description, 300));
        let draft = self.draft(format!("Action: {call}. {about}"), "Effect:");
        writer.prefers(&draft, " looks", " changes")
    }

    /// How sure the model is that the conversation settles a parameter, if in other words.
    pub fn is_given(&self, writer: &mut dyn Writer, parameter: &str) -> Result<f32> {
        let question = format!("{}Did the user say what the {parameter} should be?", self.facts());
        writer.prefers(&self.draft(self.talk(), &question), " Yes", " No")
    }

    /// Whether the user wants something done, and not only to be told something. No tool is
    /// named, since a tool's name would sway the model.
    pub fn wants_action(&self, writer: &mut dyn Writer) -> Result<bool> {
        Ok(writer.prefers(&self.draft(self.talk(), "Wants: to"), " act", " know")? > WANTS_ACTION)
    }

    pub fn objection(&self, writer: &mut dyn Writer, action: &Action) -> Result<Option<Objection>> {
        if !self.wants_action(writer)? {
            return Ok(Some(Objection::NotAsked));
        }
        let mut draft = self.draft(self.talk(), "Wants: to act,");
        let kind = self.kind_of_order(writer, &draft)?;
        draft.reply += &format!("{kind}\n");
        if !self.is_asked_for(writer, &mut draft, &action.name)? {
            return Ok(Some(Objection::NotAsked));
        } else if kind == PLAIN {
            return Ok(None);
        } else if kind == SELECTIVE {
            let wanted = writer.line(&draft.and("\nOnly:"), LINE_TOKENS)?;
            let relation = if SUPERLATIVE.is_match(&wanted) { "is" } else { "is one of" };
            return match self.item(action) {
                Some(item) => {
                    self.judge(writer, &format!("{item} {relation} {}", wanted.trim()), true)
                }
                None => Ok(None),
            };
        }
        draft.reply += &format!("\nBefore {}, check whether:", clip(&action.to_string(), 300));
        let claim = writer.line(&draft, LINE_TOKENS)?;
        draft.reply += &format!("{claim}\nThe user wants {} when that is:", action.name);
        let must_hold = !ELSE.is_match(&self.situation.question())
            || writer.prefers(&draft, " true", " false")? > 0.5;
        self.judge(writer, claim.trim(), must_hold)
    }

    /// The first argument that the model has picked from a list, and not had from the user.
    fn item(&self, action: &Action) -> Option<String> {
        let results = facts_in(&self.situation.entries).map(|fact| fact.result.trim());
        let lists: Vec<&str> = results.filter(|result| result.contains(['[', '\n'])).collect();
        let (said, found) = (Known::of(&self.situation.said()), Known::of(&lists.join("\n")));
        let mut texts = action
            .arguments
            .values()
            .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
        texts.find(|text| found.has_identifier(text) && !said.has_identifier(text))
    }

    /// The model overlooks some conditions and imagines others, so the user's words weigh in.
    fn kind_of_order(&self, writer: &mut dyn Writer, draft: &Draft) -> Result<&'static str> {
        let question = self.situation.question();
        if CONDITION.is_match(&question) {
            return Ok(CONDITIONAL);
        } else if SUPERLATIVE.is_match(&question) && !self.situation.found().is_empty() {
            return Ok(SELECTIVE);
        }
        let odds = writer.odds(draft, &[PLAIN, SELECTIVE, CONDITIONAL].map(String::from))?;
        let least_for_plain = if QUANTIFIER.is_match(&question) { 0.7 } else { 0.3 };
        Ok(match odds[..] {
            [plain, ..] if plain > least_for_plain => PLAIN,
            [_, selective, conditional] if selective > conditional => SELECTIVE,
            _ => CONDITIONAL,
        })
    }

    /// Shown the request too, the model would report what the user hopes for, so it sees only results.
    fn judge(
        &self,
        writer: &mut dyn Writer,
        claim: &str,
        must_hold: bool,
    ) -> Result<Option<Objection>> {
        let unchecked = Ok(Some(Objection::Unchecked(claim.into())));
        let facts = self.facts();
        if facts.is_empty() {
            return unchecked;
        }
        let mut draft = self.draft(format!("{facts}Claim: {claim}"), "The tools say:");
        let said = writer.line(&draft, LINE_TOKENS)?;
        let evidence = said.split(" The claim is").next().unwrap_or_default();
        draft.reply += &format!("{evidence}\nThe claim is:");
        let odds = writer.odds(&draft, &[" true", " false", " unknown"].map(String::from))?;
        if odds[0].max(odds[1]) < SETTLED || NO_EVIDENCE.is_match(evidence) {
            return unchecked;
        }
        let holds = odds[0] > odds[1];
        Ok((holds != must_hold).then(|| Objection::Unmet(evidence.trim().into())))
    }

    /// Has the model list the tools that the request calls for, and adds that list to `draft`.
    fn is_asked_for(&self, writer: &mut dyn Writer, draft: &mut Draft, name: &str) -> Result<bool> {
        let tools =
            self.situation.request.tools.iter().filter(|tool| !self.situation.is_harmless(tool));
        let mut unlisted: Vec<String> = tools.map(|tool| format!(" {}", tool.name)).collect();
        draft.reply += &format!("Tools:{}\nAsked for:", unlisted.join(","));
        loop {
            let endings = Vec::from_iter(unlisted.iter().map(|name| format!("{name}\n")));
            let odds = writer.odds(draft, &endings)?;
            let Some(own) = unlisted.iter().position(|listed| listed[1..] == *name) else {
                return Ok(false);
            };
            if odds[own] >= ASKED_FOR {
                draft.reply += &unlisted[own];
                return Ok(true);
            }
            let likeliest =
                (0..odds.len()).max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap_or(own);
            draft.reply += &unlisted.remove(likeliest);
            if writer.prefers(draft, ",", "\n")? < ASKED_FOR {
                return Ok(false);
            }
            draft.reply += ",";
        }
    }

    fn draft(&self, shown: String, reply: &str) -> Draft {
        let messages = [Message::system(self.examples.trim_end()), Message::user(shown)];
        Draft { messages: messages.map(Into::into).into(), reply: reply.into() }
    }

    fn talk(&self) -> String {
        let lines = self.situation.entries.iter().filter_map(|entry| match entry {
            Entry::User(text) => Some(format!("User: {}", clip(text, SHOWN_CHARACTERS))),
            Entry::Answer(text) => Some(format!("Assistant: {}", clip(text, SHOWN_CHARACTERS))),
            _ => None,
        });
        last(lines.collect(), SHOWN_TALK).join("\n")
    }

    fn facts(&self) -> String {
        let lines = facts_in(&self.situation.entries).map(|fact| {
            let line = format!("{} gave {}", fact.action, fact.stated_result());
            format!("{}\n", clip(&line, SHOWN_CHARACTERS))
        });
        last(lines.collect(), SHOWN_FACTS).concat()
    }
}

fn last(mut lines: Vec<String>, count: usize) -> Vec<String> {
    lines.split_off(lines.len().saturating_sub(count))
}

//! Questions about a change that the model answers with a reason first, apart from its steps.
//!
//! While it writes a call, a small model guesses a value that takes a conversion, or that nobody
//! gave. Asked about one thing alone, and left to say how it gets there, it is mostly right. That
//! takes seconds, so these questions are kept for what [`super::check`] leaves in doubt.

use super::arithmetic;
use super::grounding::{content_words, spelt_out};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::scratchpad::today;
use super::situation::{Fact, Situation};
use super::writer::{Draft, Writer};
use yoke_text::{clip, spaced_json};
use yoke_transcript::{Result, ToolSpec};

const REASON_TOKENS: usize = 72;
const ENDING_TOKENS: usize = 32;
const VALUE_TOKENS: usize = 24;
/// With these odds that a look has a value, that comes before a question to the user.
const WORTH_A_LOOK: f32 = 0.33;
/// What follows any of these is the conclusion, or rambling.
const REASON_ENDS: [&str; 6] = ["\n", " So ", " So, yes", " So, no", " Therefore", " However"];

static YEAR: Pattern = pattern!(r"\b20\d\d\b");
/// The model may say this, and then go on to a guess.
static NOT_SAID: Pattern =
    pattern!(r"user (did not|didn't|has not|hasn't) (say|said|specif|provide|give)");
/// It may say this of a call, and then go on to a yes.
static NOT_ASKED: Pattern = pattern!(r"user (?:did not|didn't) ask to ([^.,]*), but to");
static SUPPOSITION: Pattern = pattern!(r"\b(current|previous|original|assum)");

/// Where the value of a parameter comes from.
#[derive(Debug, PartialEq)]
pub enum Source {
    /// The model would ask the user. If a look may have it too, that costs them less.
    User { may_be_found: bool },
    /// A tool has to be asked for it.
    Look,
    /// It follows from the conversation, and this is the model's statement of it.
    Conversation(String),
}

impl Source {
    pub fn is_user(&self) -> bool {
        matches!(self, Self::User { .. })
    }
}

#[derive(Clone, Copy)]
pub struct Reasoner<'a> {
    pub examples: &'a str,
    pub situation: &'a Situation<'a>,
}

impl Reasoner<'_> {
    pub fn source(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
        name: &str,
    ) -> Result<Source> {
        Ok(self.source_and_reason(writer, tool, action, name)?.0)
    }

    pub fn source_and_reason(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
        name: &str,
    ) -> Result<(Source, String)> {
        let (draft, reason) = self.reason(writer, &question(tool, action, name))?;
        let can_look = self.situation.has_untried_look();
        if can_look && self.situation.found().is_empty() && SUPPOSITION.is_match(&reason) {
            return Ok((Source::Look, reason));
        }
        let is_unsaid = NOT_SAID.is_match(&reason) && !arithmetic::has_equation(&reason);
        let odds = writer.odds(&draft, &sources(name))?;
        if is_unsaid || odds[1] > odds[0].max(odds[2]) {
            let may_be_found = can_look && odds[2] > WORTH_A_LOOK;
            return Ok((Source::User { may_be_found }, reason));
        } else if odds[2] > odds[0] && can_look {
            return Ok((Source::Look, reason));
        }
        Ok((Source::Conversation(state_value(writer, &draft, name)?), reason))
    }

    /// The model's statement of a value, whatever its source.
    pub fn value(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
        name: &str,
    ) -> Result<String> {
        let (draft, _) = self.reason(writer, &question(tool, action, name))?;
        state_value(writer, &draft, name)
    }

    /// How sure the model is that the user wants this very call, and its reason.
    pub fn is_wanted(&self, writer: &mut dyn Writer, action: &Action) -> Result<(f32, String)> {
        let question =
            format!("Question: Did the user ask for {}?", clip(&action.to_string(), 300));
        let (draft, reason) = self.reason(writer, &question)?;
        let is_denied = NOT_ASKED.captures(&reason).is_some_and(|denied| {
            content_words(&spelt_out(&action.name)).is_subset(&content_words(&denied[1]))
        });
        let sure = if is_denied { 0.0 } else { writer.prefers(&draft, " yes", " no")? };
        Ok((sure, reason))
    }

    /// How sure the model is that the user wants this optional argument.
    pub fn is_option_wanted(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        name: &str,
        value: &serde_json::Value,
    ) -> Result<f32> {
        let (shown, note) = (clip(&spaced_json(value), 100).to_string(), note_on(tool, name));
        let question =
            format!("{}Question: Did the user ask for {name}={shown}{note}?", date_for(value));
        let (draft, reason) = self.reason(writer, &question)?;
        if NOT_SAID.is_match(&reason) { Ok(0.0) } else { writer.prefers(&draft, " yes", " no") }
    }

    /// The model's reason, and a draft that goes on to the conclusion.
    fn reason(&self, writer: &mut dyn Writer, question: &str) -> Result<(Draft, String)> {
        let facts = self.situation.shown_facts(Fact::stated_result);
        let talk = self.situation.shown_talk();
        let draft = Draft::asking(self.examples, format!("{facts}{talk}\n{question}"), "Answer:");
        let mut reason = arithmetic::checked(writer, &draft, &REASON_ENDS, REASON_TOKENS)?;
        // Half a sentence, or half a sum, leads to any conclusion.
        if !reason.trim_end().ends_with(['.', ':', ',']) {
            let ends = [&REASON_ENDS[..], &[". "]].concat();
            reason += &arithmetic::checked(writer, &draft.and(&reason), &ends, ENDING_TOKENS)?;
        }
        Ok((draft.and(&format!("{reason} So")), reason))
    }
}

/// How a reason may end: with the value, with a question to the user, or with a look.
fn sources(name: &str) -> [String; 3] {
    [format!(" {name} ="), " ask the user".into(), " look it up".into()]
}

/// What the model concludes for a parameter, in a draft that has its reason.
fn state_value(writer: &mut dyn Writer, draft: &Draft, name: &str) -> Result<String> {
    /// The model may go on to the other parameters, as in "2 and row = 5".
    static NEXT_PARAMETER: Pattern = pattern!(r"(,? and|[,;]) `?[a-z_]\w*`? ?=.*");
    let asked = draft.and(&format!(" {name} ="));
    let stated = arithmetic::checked(writer, &asked, &["\n", ". "], VALUE_TOKENS)?;
    Ok(NEXT_PARAMETER.replace(&stated, "").into())
}

/// The call is shown without its numbers, which may be guesses, and would be copied.
fn question(tool: &ToolSpec, action: &Action, name: &str) -> String {
    let argument = |(key, value): (&String, &serde_json::Value)| {
        if key == name || value.is_number() {
            format!("{key}=?")
        } else {
            format!("{key}={}", clip(&spaced_json(value), 100))
        }
    };
    let arguments = Vec::from_iter(action.arguments.iter().map(argument)).join(", ");
    let (note, date) = (note_on(tool, name), date_for(&action.arguments[name]));
    format!("{date}Question: What is `{name}`{note} for {}({arguments})", action.name)
}

/// A parameter's description in brackets, after a space.
fn note_on(tool: &ToolSpec, name: &str) -> String {
    let note = tool.input_schema["properties"][name]["description"].as_str();
    note.map_or(String::new(), |note| format!(" ({})", clip(note, 200)))
}

/// A line with today's date, if the value is a date.
fn date_for(value: &serde_json::Value) -> String {
    let is_date = value.as_str().is_some_and(|text| YEAR.is_match(text));
    if is_date { today() + "\n" } else { String::new() }
}

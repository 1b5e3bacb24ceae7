//! Help for a model that was trained to write calls for one question, and never saw a result.
//!
//! At each step the model is asked afresh in its trained format, with the results so far stated as
//! facts. Its token probabilities, and whether its arguments were copied or made up, decide between
//! a call and an answer. The answer comes from a prompt with no tools in it.

mod choose;
mod grounding;
mod progress;
mod situation;

use crate::engine::generate::End;
use crate::grammar;
use crate::guidance::Guidance;
use crate::profile::fill;
use crate::prompt::Prompter;
use crate::turn::Turn;
use choose::Chooser;
use situation::{Fact, Situation};
use yoke_model::{Request, Sink};
use yoke_transcript::{Error, Message, Result, StreamEvent};

/// The prompt from which the model's next call is drawn.
pub fn call_prompt(guidance: &Guidance, prompter: &Prompter, request: &Request) -> Result<String> {
    let situation = Situation::of(request);
    let mut question = situation.question.clone();
    if let Some(choices) =
        request.choices.first().filter(|choices| guidance.choices && !choices.values.is_empty())
    {
        question = fill(
            &guidance.listing,
            &[("question", &question), ("choices", &choices.values.join(", "))],
        );
    }
    if !situation.facts.is_empty() {
        question = fill(
            &guidance.question_again,
            &[("question", &question), ("facts", &stated(guidance, &situation.facts))],
        );
    }
    let mut messages = situation.history;
    messages.push(Message::user(question).into());
    prompter.render_messages(&messages, &request.tools, None)
}

fn stated<'a>(guidance: &Guidance, facts: impl IntoIterator<Item = &'a Fact>) -> String {
    facts.into_iter().map(|fact| fact.stated(&guidance.fact)).collect::<Vec<_>>().join("\n")
}

fn answer_prompt(guidance: &Guidance, prompter: &Prompter, situation: Situation) -> Result<String> {
    let Situation { mut history, mut question, facts } = situation;
    if !facts.is_empty() {
        // Once any call has worked, the harmless calls that failed would only distract the model,
        // so they are left out.
        let has_success = facts.iter().any(|fact| !fact.failed);
        let shown = facts.iter().filter(|fact| !(fact.failed && fact.is_harmless && has_success));
        let template = if facts.iter().any(|fact| !fact.is_harmless) {
            &guidance.report
        } else {
            &guidance.answer
        };
        question = fill(template, &[("question", &question), ("facts", &stated(guidance, shown))]);
    }
    history.push(Message::user(question).into());
    prompter.render_messages(&history, &[], None)
}

pub fn reply(guidance: &Guidance, turn: &mut Turn<'_>, sink: Sink<'_>) -> Result<End> {
    let request = turn.request;
    let prompter = turn.prompter;
    let syntax = prompter
        .profile
        .calls
        .as_ref()
        .ok_or_else(|| Error::usage("guidance needs a profile with a call syntax"))?;
    let situation = Situation::of(request);
    let prompt = call_prompt(guidance, prompter, request)?;
    turn.read_prompt(&prompt)?;
    let calls = Chooser::new(guidance, turn, syntax, &situation).calls(&prompt)?;
    if !calls.is_empty() {
        sink(StreamEvent::text(syntax.all(&calls)));
        return Ok(End::Finished);
    }
    // The model tends to report a failed change as done, so its answer is started for it with
    // an admission of the failure.
    let last_change = situation.facts.iter().rfind(|fact| !fact.is_harmless);
    let admits = last_change.is_some_and(|change| change.failed) && request.schema.is_none();
    let opening = if admits { guidance.admission.as_str() } else { "" };
    let mut prompt = answer_prompt(guidance, prompter, situation)? + opening;
    sink(StreamEvent::text(opening));
    turn.say(&mut prompt, request.schema.as_ref().map(grammar::value).as_deref(), &[], sink)
}

//! Whether the built-in tools have a part in a request, where there are others too. Shown both, a
//! small model takes an order for a file, and writes its new address into one.

use super::needs::speaks_of_files;
use super::{are_listed, is_built_in};
use crate::guide::grounding::addresses;
use crate::guide::situation::{Situation, facts_in};
use crate::guide::writer::{Draft, Writer};
use yoke_model::Request;
use yoke_text::clip;
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("scope.txt");
/// Hiding a tool that is needed does more harm than showing one that is not.
const SURE: f32 = 0.7;
/// The same in an empty workspace.
const WITH_NO_FILES: f32 = 0.4;
/// These bound the time that the question takes.
const SHOWN_TOOLS: usize = 24;
const SHOWN_PROMPTS: usize = 3;
const PROMPT_CHARACTERS: usize = 1000;

/// Whether the other tools are all that a request calls for.
pub fn leaves_out_files(request: &Request, writer: &mut dyn Writer) -> Result<bool> {
    let (built_in, own): (Vec<_>, Vec<_>) = request.tools.iter().partition(|t| is_built_in(t));
    // Only the real `read` and `edit` come with the files to choose from.
    if own.is_empty() || built_in.is_empty() || request.choices.is_empty() {
        return Ok(false);
    }
    let situation = Situation::of(request);
    let prompts = request.messages.iter().filter(|message| message.is_prompt());
    let prompts = Vec::from_iter(prompts.map(|message| message.text()));
    let latest = &prompts[prompts.len().saturating_sub(SHOWN_PROMPTS)..];
    let is_in_use = facts_in(&situation.entries)
        .any(|fact| built_in.iter().any(|tool| tool.name == fact.action.name));
    if is_in_use
        || latest.iter().any(|prompt| speaks_of_files(&situation, &without_addresses(prompt)))
    {
        return Ok(false);
    }
    let names = Vec::from_iter(own.iter().take(SHOWN_TOOLS).map(|tool| &tool.name[..]));
    let mut shown = format!("App: {}", names.join(", "));
    shown.extend(latest.iter().map(|text| format!("\nUser: {}", clip(text, PROMPT_CHARACTERS))));
    let least = if are_listed(&situation) { SURE } else { WITH_NO_FILES };
    Ok(writer.prefers(&Draft::asking(EXAMPLES, shown, "Where:"), " app", " files")? > least)
}

pub fn drop_built_in_tools(request: &mut Request) {
    let Request { tools, harmless_tools, choices, .. } = request;
    tools.retain(|tool| !is_built_in(tool));
    harmless_tools.retain(|name| tools.iter().any(|tool| tool.name == *name));
    choices.clear();
}

/// An address ends like a file's name.
fn without_addresses(prompt: &str) -> String {
    addresses(prompt).fold(prompt.to_string(), |text, found| text.replace(found, ""))
}

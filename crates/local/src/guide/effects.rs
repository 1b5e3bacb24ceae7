//! Which tools only read, where the user has not declared that. Unless it knows its looks, the guide
//! cannot have an id looked up, and takes each list for a change.
//!
//! This decides only what is proposed. The gate still treats such a tool as irreversible.

use super::files::is_built_in;
use super::notation::on_one_line;
use super::pattern::{Pattern, pattern};
use super::writer::{Draft, Writer};
use super::{leads, verbs};
use crate::guidance::Guidance;
use yoke_model::Request;
use yoke_text::clip;
use yoke_transcript::{Result, ToolSpec};

/// The model gives many a change even odds of being a look.
pub const SURELY_LOOKS: f32 = 0.9;
/// This is enough where something else speaks for a look too.
pub const LIKELY_LOOKS: f32 = 0.55;
/// This bounds the time that the questions take.
const MAX_QUESTIONS: usize = 12;

static READING: Pattern = pattern!(r"\A\s*(show|list|search|look|find|get|fetch|retrieve|read)");
/// The name of a parameter that decides whether its tool looks or changes.
static PROGRAM: Pattern = pattern!(r"\A(code|(\w+_)?(command|cmd|query|script|sql))\z");

/// Whoever has declared one look has most likely declared them all.
pub fn has_declared_look(request: &Request) -> bool {
    request.tools.iter().any(|tool| {
        !is_built_in(tool)
            && request.harmless_tools.contains(&tool.name)
            && !request.undeclared_tools.contains(&tool.name)
    })
}

/// The undeclared tools whose name, or else the model, leaves no doubt that they only read.
pub fn presumed_looks(
    guidance: &Guidance,
    request: &Request,
    writer: &mut dyn Writer,
) -> Result<Vec<String>> {
    let mut questions = if has_declared_look(request) { 0 } else { MAX_QUESTIONS };
    let mut looks = Vec::new();
    for tool in request.tools.iter().filter(|tool| request.undeclared_tools.contains(&tool.name)) {
        let is_look = match verbs::is_reading(&tool.name) {
            Some(is_reading) => is_reading && !verbs::describes_change(&tool.description),
            None if questions == 0 || may_also_change(tool) => false,
            None => {
                questions -= 1;
                let parameters = Vec::from_iter(leads::required(tool).map(String::as_str));
                let call = format!("{}({})", tool.name, parameters.join(", "));
                let least =
                    if READING.is_match(&tool.description) { LIKELY_LOOKS } else { SURELY_LOOKS };
                odds_of_look(guidance, writer, tool, &call)? > least
            }
        };
        if is_look {
            looks.push(tool.name.clone());
        }
    }
    Ok(looks)
}

/// How sure the model is that a call of this tool only looks.
pub fn odds_of_look(
    guidance: &Guidance,
    writer: &mut dyn Writer,
    tool: &ToolSpec,
    call: &str,
) -> Result<f32> {
    if verbs::describes_change(&tool.description) {
        return Ok(0.0);
    }
    let about = on_one_line(&clip(&tool.description, 300));
    let shown = format!("Action: {}. {about}", clip(call, 300));
    writer.prefers(&Draft::asking(&guidance.check_examples, shown, "Effect:"), " looks", " changes")
}

/// Whether some calls of a tool may look and others change, so that each has to be judged.
fn may_also_change(tool: &ToolSpec) -> bool {
    static MODE: Pattern = pattern!(r"\A(action|method|mode|op|operation)\z");
    runs_a_program(tool)
        || tool.parameters().any(|(name, _)| MODE.is_match(name))
        || verbs::speaks_of_change(&tool.description)
}

pub fn runs_a_program(tool: &ToolSpec) -> bool {
    leads::required(tool).any(|name| PROGRAM.is_match(name))
}

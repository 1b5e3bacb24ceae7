//! An order to tell someone something. It calls for a tool that sends messages, with no word of its name.

use super::grounding::{is_composed, spelt_out};
use super::orders::clauses;
use super::pattern::{Pattern, pattern};
use super::situation::Situation;
use yoke_transcript::ToolSpec;

static ORDER: Pattern =
    pattern!(r"\A\s*(?:(?:tell|notify|inform) (\w+)|let (\w+)(?: \w+){0,2} know\b)");
/// After one of these, the answer itself is to tell.
static NOBODY_ELSE: Pattern = pattern!(r"\A(me|us|if|whether|what|which|who|when|where|why|how)\z");
static SENDING: Pattern = pattern!(
    r"\b(send|post) (\w+ )?(message|e?mail|sms|text|notification|dm)\z|\A(notify|message) \w+\z"
);

/// Whether a text has such an order, and this tool sends messages.
pub fn calls_for(text: &str, tool: &str) -> bool {
    let is_order = |clause: &str| {
        ORDER.captures(clause).is_some_and(|order| !NOBODY_ELSE.is_match(order.extract::<1>().1[0]))
    };
    SENDING.is_match(&spelt_out(tool)) && clauses(text).any(is_order)
}

/// The one tool for such an order, unless a change so far may have told them.
pub fn outstanding<'a>(situation: &Situation<'a>) -> Option<&'a ToolSpec> {
    static NOTIFYING: Pattern = pattern!(r"notif|inform|e?mail|\b(sent|told)\b");
    let may_have_told = situation.changes().iter().any(|change| {
        change.action.arguments.keys().any(|name| is_composed(name))
            || NOTIFYING.is_match(&format!("{} {}", change.action, change.result))
    });
    let question = situation.question();
    let tools = situation.changing_tools().filter(|tool| calls_for(&question, &tool.name));
    let [tool] = Vec::from_iter(tools)[..] else { return None };
    (!may_have_told && !situation.has_called(&tool.name)).then_some(tool)
}

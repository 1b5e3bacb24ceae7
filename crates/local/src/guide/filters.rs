//! The optional arguments that narrow a look. A wrong one hides the very record that is wanted.

use super::grounding::{has_word, turns_page};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::picks;
use super::records::as_text;
use super::situation::Situation;
use yoke_transcript::ToolSpec;

/// Drops a filter whose value is the state that the user wants, as in "mark it ready". The record
/// does not have that state yet.
pub fn drop_target_state(situation: &Situation<'_>, tool: &ToolSpec, look: &mut Action) {
    let question = situation.question();
    look.arguments.retain(|name, value| {
        let is_state = tool.input_schema["properties"][name]["enum"].is_array()
            || ["state", "status"].contains(&&name.to_lowercase()[..]);
        tool.requires(name) || !is_state || !is_only_target(&question, &as_text(value))
    });
}

/// Whether a request has a value only as what something is to become.
fn is_only_target(request: &str, value: &str) -> bool {
    static TARGET: Pattern = pattern!(
        r"(?x) \b (?: (?: mark | flag ) \b [^.,;!?]*? (?: \ as )?
                   | (?: set | change | move | switch | update ) \b [^.,;!?]*? \ to )
               \ \W? (?<state> \w+ ) \W? (?: \ (?: please | now | too | for\ me ) )? (?: [.,;!?] | \z | \ and \b )"
    );
    static DESCRIBING: Pattern = pattern!(r"(\b(is|are|was|were|still|already|not)|'s) \z");
    let mut targets = TARGET.captures_iter(request).filter_map(|order| order.name("state"));
    targets.any(|state| {
        let (before, after) = (&request[..state.start()], &request[state.end()..]);
        state.as_str().eq_ignore_ascii_case(value)
            && !DESCRIBING.is_match(before)
            && !has_word(before, value)
            && !has_word(after, value)
    })
}

/// The last look again, if it has found nothing, without a filter that the model picked at random
/// from a list.
pub fn widened(situation: &Situation<'_>) -> Option<Action> {
    let last = situation.facts().pop().filter(|_| situation.is_stuck())?;
    let tool = situation.request.tools.iter().find(|tool| tool.name == last.action.name)?;
    let mut picked = picks::items(situation, &last.action).into_iter();
    let (name, _) = picked.find(|(name, item)| {
        !tool.requires(name) && !turns_page(name) && !picks::is_singled_out(situation, item)
    })?;
    let mut look = last.action.clone();
    look.arguments.shift_remove(name);
    (!situation.is_repeat(&look)).then_some(look)
}

//! The optional arguments that narrow a look. A wrong one hides the very record that is wanted.

use super::grounding::{Known, has_word, is_composed, takes_id, turns_page};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use super::situation::{Fact, Situation};
use super::vet::leftovers;
use super::{leads, offers, paraphrases, picks, suppliers};
use serde_json::{Map, Value};
use yoke_transcript::ToolSpec;

/// Drops a filter whose value is the state that the user wants, as in "mark it ready", since the record
/// does not have that yet. The same goes for one of a few choices that only a result has spoken of,
/// and for an id from an earlier errand.
pub fn drop_wrong(situation: &Situation<'_>, said: &Known, tool: &ToolSpec, look: &mut Action) {
    let question = situation.question();
    look.arguments.retain(|name, value| {
        let is_choice = tool.input_schema["properties"][name]["enum"].is_array();
        let is_state = is_choice || ["state", "status"].contains(&&name.to_lowercase()[..]);
        let is_unasked = is_choice
            && !situation.has_called(&tool.name)
            && said.share(value, name) == Some(0.0)
            && !paraphrases::is_implied(&question, tool, name, value)
            && !paraphrases::is_named_flag(&question, tool, name, value);
        let is_left_over = takes_id(tool, name)
            && leftovers::is_about_another(situation, &tool.name, &as_text(value));
        tool.requires(name)
            || !(is_unasked
                || is_left_over
                || (is_state && is_only_target(&question, &as_text(value))))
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

/// The last look again and wider, if it has found nothing.
pub fn widened(situation: &Situation<'_>) -> Option<Action> {
    let last = situation.facts().pop().filter(|_| situation.is_stuck())?;
    let tool = situation.tool(&last.action.name)?;
    let look = offers::with_bare_codes(last)
        .or_else(|| without_random_pick(situation, tool, &last.action))
        .or_else(|| only_by_text(tool, &last.action).filter(|_| !last.failed))
        .or_else(|| in_the_users_words(situation, &last.action).filter(|_| !last.failed))
        .or_else(|| whole_list(situation, tool, 2))?;
    (!situation.is_repeat(&look)).then_some(look)
}

/// The look that listed an item, without its filters. It is for a list in which nothing fits.
pub fn unfiltered_source(situation: &Situation<'_>, item: &Value) -> Option<Action> {
    let has_it = |fact: &&Fact| fact.is_harmless && has_word(&fact.result, &as_text(item));
    let mut look = situation.facts().into_iter().find(has_it)?.action.clone();
    let tool = situation.tool(&look.name)?;
    look.arguments.retain(|name, _| tool.requires(name));
    (!situation.is_repeat(&look)).then_some(look)
}

/// The look without a filter that the model has picked from a list with no word from the user.
fn without_random_pick(
    situation: &Situation<'_>,
    tool: &ToolSpec,
    look: &Action,
) -> Option<Action> {
    let (name, _) = picks::items(situation, look).into_iter().find(|(name, item)| {
        !tool.requires(name)
            && !turns_page(name)
            && picks::has_rival(situation, item)
            && !picks::is_singled_out(situation, item)
    })?;
    let mut wider = look.clone();
    wider.arguments.shift_remove(name);
    Some(wider)
}

/// A search by its text or name alone. Its other filters may be what the record is to become.
fn only_by_text(tool: &ToolSpec, look: &Action) -> Option<Action> {
    let mut wider = look.clone();
    let is_text = |name: &str| is_composed(name) || suppliers::is_search_box(name);
    wider.arguments.retain(|name, _| tool.requires(name) || is_text(name));
    (wider != *look && wider.arguments.keys().any(|name| is_text(name))).then_some(wider)
}

/// The search without the words that the model has added. Most searches need every word to match.
fn in_the_users_words(situation: &Situation<'_>, look: &Action) -> Option<Action> {
    let (name, query) = look.arguments.iter().find(|(name, _)| is_composed(name))?;
    let words = Vec::from_iter(query.as_str()?.split_whitespace());
    let known = Known::of(&(situation.said() + &situation.found()));
    let kept = Vec::from_iter(words.iter().copied().filter(|word| known.shared_words(word) > 0));
    let is_plain = words.iter().all(|word| word.chars().all(char::is_alphabetic));
    let mut wider = look.clone();
    wider.arguments[name] = kept.join(" ").into();
    (is_plain && !kept.is_empty() && kept.len() < words.len()).then_some(wider)
}

/// A look with no argument, if its filters have left nothing of the list in at least this many tries.
pub fn whole_list(
    situation: &Situation<'_>,
    tool: &ToolSpec,
    least_tries: usize,
) -> Option<Action> {
    let mut tries = situation.facts();
    tries.retain(|fact| fact.action.name == tool.name);
    let is_hidden =
        |fact: &&Fact| fact.is_fruitless() && !fact.failed && !fact.action.arguments.is_empty();
    let is_in_vain = tries.len() >= least_tries && tries.iter().all(is_hidden);
    let needs_nothing = leads::required(tool).next().is_none();
    (is_in_vain && needs_nothing && situation.is_harmless(tool))
        .then(|| Action { name: tool.name.clone(), arguments: Map::new() })
}

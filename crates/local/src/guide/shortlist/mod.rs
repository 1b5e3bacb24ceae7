//! The changing tools that a request rules out, judged one at a time and apart from any result.
//!
//! Choosing among many tools, a small model favours the first, and those that share words with a
//! result. Its plans use one tool after another. Asked about one tool alone, it nearly always gives
//! the right one the best odds, though it is unsure how good those are. So the odds are only compared.

use super::grounding::{content_words, spelt_out};
use super::notation::on_one_line;
use super::pattern::{Pattern, pattern};
use super::situation::{Entry, Fact, Situation, facts_in};
use super::writer::{Draft, Writer};
use super::{conditions, effects, files, goals, orders, postponement, telling, verbs};
use yoke_text::clip;
use yoke_transcript::{Result, ToolSpec};

const EXAMPLES: &str = include_str!("examples.txt");
/// These bound the time that the questions take.
const MAX_TOOLS: usize = 32;
const DESCRIPTION_CHARACTERS: usize = 120;
/// With no better odds for any tool, the model has not understood the request.
const UNDERSTOOD: f32 = 0.25;
/// A tool with less than this share of the best one's probability is ruled out.
const LEAST_SHARE: f32 = 0.1;
/// For a request of one order, so is a tool whose odds are this many times worse.
const OUTCLASSED: f32 = 8.0;
/// The favourite has odds this many times better than any other's.
const CLEAR: f32 = 3.0;

/// With one of these, a result may say what is to be done.
static DEFERRING: Pattern = pattern!(
    r"(?x) \b (?: what(?:ever)? \ (?:\w+\ ){1,3} (?:ask|say|said|want|request|need)\w* | as \ (?:asked|requested)
             | (?:deal|dealt) \ with | take \ care | handle | sort \ (?:\w+\ )?out | act \ on | carry \ (?:\w+\ )?out | follow )\b"
);

#[derive(Clone, Default)]
pub struct Shortlist {
    pub ruled_out: Vec<String>,
    /// The tool with the best odds, if they are well above any other's.
    pub favourite: Option<String>,
}

pub fn of(situation: &Situation<'_>, writer: &mut dyn Writer) -> Result<Shortlist> {
    let mut shortlist = by_odds(situation, writer)?;
    for tool in postponement::tools(situation) {
        shortlist.ruled_out.push(tool.name.clone());
        // No other change may get the odds of one that is put off.
        shortlist.favourite = None;
    }
    Ok(shortlist)
}

fn by_odds(situation: &Situation<'_>, writer: &mut dyn Writer) -> Result<Shortlist> {
    let tools = situation.request.tools.iter().filter(|tool| surely_changes(situation, tool));
    let tools = Vec::from_iter(tools);
    if !(2..=MAX_TOOLS).contains(&tools.len()) || DEFERRING.is_match(&whole_request(situation)) {
        return Ok(Shortlist::default());
    }
    let draft = Draft::asking(EXAMPLES, situation.shown_request(), "");
    let mut judged = Vec::new();
    for tool in tools {
        judged.push((writer.prefers(&draft.and(&question(tool)), " yes", " no")?, tool));
    }
    judged.sort_by(|this, that| that.0.total_cmp(&this.0));
    let (best, favourite) = judged[0];
    if best < UNDERSTOOD {
        return Ok(Shortlist::default());
    }
    let is_one_order = has_one_order(situation);
    let is_ruled_out = |(own, tool): &&(f32, &ToolSpec)| {
        let is_outclassed = is_ahead(best, *own, OUTCLASSED);
        let may_be_half = orders::HALF.is_match(&spelt_out(&tool.name)) && is_a_move(situation);
        (*own < LEAST_SHARE * best || (is_one_order && is_outclassed))
            && !may_be_half
            && !is_spoken_of(situation, tool)
    };
    let ruled_out = Vec::from_iter(judged.iter().filter(is_ruled_out).map(|it| it.1.name.clone()));
    // Otherwise its odds may be those of an order that has been met.
    let is_unused = facts_in(&situation.entries[..situation.turn_start])
        .all(|fact| fact.action.name != favourite.name);
    let is_clear = is_unused && is_ahead(best, judged[1].0, CLEAR);
    Ok(Shortlist { ruled_out, favourite: is_clear.then(|| favourite.name.clone()) })
}

/// What the user has said in this turn, after their message before it if that got no change. A reply such
/// as "Friday" only completes that one.
fn whole_request(situation: &Situation<'_>) -> String {
    match situation.previous_exchange() {
        [Entry::User(request), steps @ ..] if !facts_in(steps).any(Fact::has_taken_effect) => {
            format!("{request}\n{}", situation.question())
        }
        _ => situation.question(),
    }
}

/// Whether one probability's odds are over `times` those of another.
fn is_ahead(this: f32, that: f32, times: f32) -> bool {
    this * (1.0 - that) > times * that * (1.0 - this)
}

fn question(tool: &ToolSpec) -> String {
    let about = on_one_line(&clip(&tool.description, DESCRIPTION_CHARACTERS));
    format!("Does the user say to \"{}\" ({})?", spelt_out(&tool.name), about.trim_end_matches('.'))
}

/// A look that nobody has declared must not be ruled out. Files have checks of their own.
fn surely_changes(situation: &Situation<'_>, tool: &ToolSpec) -> bool {
    let request = situation.request;
    let is_known = !request.undeclared_tools.contains(&tool.name)
        || (effects::has_declared_look(request) && !effects::runs_a_program(tool))
        || verbs::is_reading(&tool.name) == Some(false)
        || verbs::describes_change(&tool.description);
    is_known
        && !request.harmless_tools.is_empty()
        && !situation.is_harmless(tool)
        && !files::is_built_in(tool)
}

/// After earlier turns, the best odds may be those of an order that has been met.
fn has_one_order(situation: &Situation<'_>) -> bool {
    let question = situation.question();
    situation.shown_request() == format!("User: {question}")
        && orders::is_single(&question)
        && !conditions::has_branches(&question)
}

/// Whether a request may take one tool to give something up, and another to take its replacement.
fn is_a_move(situation: &Situation<'_>) -> bool {
    static MOVING: Pattern = pattern!(
        r"\b(move|switch|swap|change|replace|rebook|reschedule|instead|meant|rather|wrong)\b"
    );
    MOVING.is_match(&whole_request(situation))
}

/// Whether the user's words name a tool, or an error's do, as "unlock it first" does.
fn is_spoken_of(situation: &Situation<'_>, tool: &ToolSpec) -> bool {
    let question = whole_request(situation);
    let failures = situation.facts().into_iter().filter(|fact| fact.failed);
    let errors = Vec::from_iter(failures.map(|failure| spelt_out(&failure.result))).join(" ");
    let spoken = content_words(&format!("{question} {errors}"));
    let is_spoken = |word: &String| {
        let undone = word.strip_prefix("un");
        spoken.contains(word)
            || undone.is_some_and(|root| spoken.iter().any(|it| it.starts_with(root)))
    };
    let name = content_words(&spelt_out(&tool.name));
    orders::own_words(situation, tool).iter().any(is_spoken)
        || name.iter().all(is_spoken)
        || telling::calls_for(&question, &tool.name)
        || goals::tool_for(situation).is_some_and(|only| only.name == tool.name)
}

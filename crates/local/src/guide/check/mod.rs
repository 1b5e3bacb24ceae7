//! Questions about a call, each put to the model apart from the steps that led to it.
//!
//! A small model that is choosing steps overlooks a condition, or takes a question for an order.
//! Asked about one such thing alone, it is mostly right.

mod first_sight;
mod judge;
mod revision;

use super::conditions::{self, CONDITION, ELSE, QUANTIFIER, SUPERLATIVE};
use super::grounding::{Known, content_words, is_composed, is_identifier, spelt_out};
use super::leads;
use super::notation::{Action, on_one_line};
use super::pattern::{Pattern, pattern};
use super::picks;
use super::reason::Reasoner;
use super::sieve::{Fit, Sifted};
use super::situation::Situation;
use super::writer::{Draft, Writer};
use super::{excess, orders, referents, sieve, suppliers, verbs};
use crate::guidance::Guidance;
use yoke_text::clip;
use yoke_transcript::{Result, ToolSpec};

const LINE_TOKENS: usize = 48;
/// A tool this likely to be named counts as asked for, since there may be several ways to do a thing.
const ASKED_FOR: f32 = 0.1;
/// The same for a second tool under a condition, where no reason of the model's can rule it out.
const FURTHER_TOOL: f32 = 0.6;

/// A request such as "put it up" names no tool, and spreads the odds. This is among the likeliest then.
const CONTENDER: f32 = 0.3;

const PROBABLE: f32 = 0.7;
const EVIDENT: f32 = 0.95;
const WANTS_ACTION: f32 = 0.25;
/// The same for a request that ends in a question about a fact.
const ORDER_IN_INQUIRY: f32 = 0.8;
/// With the evidence before it, the model is surer than this of a claim.
const SETTLED: f32 = 0.88;
/// This is enough where another check agrees.
const LIKELY: f32 = 0.5;

// The kinds of order, as the examples name them.
const PLAIN: &str = " with no condition";
const SELECTIVE: &str = " on some items only";
const CONDITIONAL: &str = " depending on a fact";

static INQUIRY: Pattern = pattern!(
    r"(\A|[.!?]\s)\s*(who|what|which|when|where|why|how|is|are|was|were|does|did|has|have)\b(?:[^.!?]|\.\w)*\?\s*\z"
);
/// Why a change must not be made now.
#[derive(Debug, PartialEq)]
pub enum Objection {
    /// The user wants no change, or not this one.
    NotAsked,
    /// The user wants such a change, but it is in doubt whether with these arguments.
    Doubtful,
    /// This other tool is meant, or comes first.
    WrongTool(String),
    /// The item in this parameter is not meant. These others are.
    WrongItem(String, Vec<String>),
    /// The item in this parameter is one of several that fit what the user said.
    Ambiguous(String),
    /// What the user means for this parameter is not in the list that its item is from.
    Unlisted(String),
    /// This condition has not been looked into.
    Unchecked(String),
    /// The condition is false, by this evidence.
    Unmet(String),
}

pub struct Checker<'a> {
    pub guidance: &'a Guidance,
    pub situation: &'a Situation<'a>,
    pub reasoner: Reasoner<'a>,
}

impl Checker<'_> {
    /// How sure the model is that a call only looks.
    pub fn only_looks(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<f32> {
        if let Some(is_reading) = verbs::is_reading(&tool.name) {
            return Ok(if is_reading { 1.0 } else { 0.0 });
        }
        let call = clip(&action.to_string(), 300).into_owned();
        let about = on_one_line(&clip(&tool.description, 300));
        let draft = self.draft(format!("Action: {call}. {about}"), "Effect:");
        writer.prefers(&draft, " looks", " changes")
    }

    /// Whether the user wants something done, and not only to be told something. No tool is
    /// named, since a tool's name would sway the model.
    pub fn wants_action(&self, writer: &mut dyn Writer) -> Result<bool> {
        if orders::only_asks_to_be_told(self.situation) {
            return Ok(false);
        }
        let draft = self.draft(self.situation.shown_talk(), "Wants: to");
        let is_inquiry = INQUIRY.is_match(&self.situation.question());
        let least = if is_inquiry { ORDER_IN_INQUIRY } else { WANTS_ACTION };
        Ok(writer.prefers(&draft, " act", " know")? > least)
    }

    pub fn objection(&self, writer: &mut dyn Writer, action: &Action) -> Result<Option<Objection>> {
        if excess::is_beyond_request(self.situation, action) || !self.wants_action(writer)? {
            return Ok(Some(Objection::NotAsked));
        }
        let first_sight = self.first_sight(writer)?;
        if let Some(tool) = first_sight.filter(|tool| *tool != action.name)
            && !orders::prefers(&self.situation.question(), &action.name, tool)
        {
            return Ok(Some(Objection::WrongTool(tool.into())));
        }
        let mut draft = self.draft(self.situation.shown_talk(), "Wants: to act,");
        let kind = self.kind_of_order(writer, &draft)?;
        draft.reply += &format!("{kind}\n");
        let tools = self.changing_tools();
        draft.reply += &format!("Tools:{}\nAsked for:", tools.join(","));
        let (favourite, favour) = favourite_tool(writer, &draft, &tools)?;
        if self.must_give_way(action, favourite) {
            return Ok(Some(Objection::WrongTool(favourite.into())));
        }
        let mut asked_for = odds_of_tool(writer, &mut draft, tools.clone(), &action.name)?;
        let is_backed =
            first_sight == Some(&action.name) || orders::names_only(self.situation, &action.name);
        if asked_for >= ASKED_FOR && is_backed {
            asked_for = 1.0;
        }
        let is_other_meant = favourite != action.name
            && favour > LIKELY
            && kind == PLAIN
            && !self.situation.has_changed();
        // Asked for a reason, the model finds one for any tool.
        if is_other_meant
            && asked_for < CONTENDER
            && !orders::mentions(self.situation, &action.name)
        {
            return Ok(Some(Objection::WrongTool(favourite.into())));
        }
        if referents::picks_landmark(self.situation, action) {
            return Ok(Some(Objection::Doubtful));
        }
        let sifted = if asked_for >= ASKED_FOR {
            sieve::sift(writer, self.situation, action)?
        } else {
            None
        };
        let pick_fits = match sifted {
            Some(Sifted { pick: Fit::No, parameter, others, .. }) => {
                return Ok(Some(Objection::WrongItem(parameter, others)));
            }
            Some(Sifted { pick: Fit::Ambiguous, parameter, .. }) => {
                return Ok(Some(Objection::Ambiguous(parameter)));
            }
            Some(Sifted { pick: Fit::Absent, parameter, .. }) => {
                return Ok(Some(Objection::Unlisted(parameter)));
            }
            sifted => sifted.is_some_and(|sifted| sifted.pick == Fit::Yes),
        };
        if !self.is_covered(writer, action, kind, asked_for, pick_fits)? {
            Ok(Some(if asked_for > EVIDENT {
                Objection::Doubtful
            } else if is_other_meant {
                Objection::WrongTool(favourite.into())
            } else {
                Objection::NotAsked
            }))
        } else if kind == PLAIN
            || (kind == SELECTIVE && referents::carries_over(self.situation, action))
        {
            Ok(None)
        } else if kind == SELECTIVE {
            // Otherwise the model names the items of the request's first part.
            let label = if self.is_further_kind(action) {
                format!("\nOnly, for {}:", action.name)
            } else {
                "\nOnly:".into()
            };
            let wanted = writer.line(&draft.and(&label), LINE_TOKENS)?;
            self.objection_to_item(writer, action, wanted.trim(), pick_fits)
        } else {
            self.objection_by_condition(writer, action, draft)
        }
    }

    /// Whether the user's words too favour the tool that the model names first. Only a turn's first
    /// change gives way, so a request for both still gets both.
    fn must_give_way(&self, action: &Action, favourite: &str) -> bool {
        let question = self.situation.question();
        // `create_invoice` has to come before a tool that takes an `invoice_id`.
        let is_made_by_it = |name: &String| {
            is_identifier(name, "")
                && !action.arguments.contains_key(name)
                && !suppliers::nouns(name).is_disjoint(&suppliers::nouns(&action.name))
        };
        let tools = self.situation.request.tools.iter();
        let mut needs = tools.filter(|tool| tool.name == favourite).flat_map(leads::required);
        !self.situation.has_changed()
            && !needs.any(is_made_by_it)
            && !ELSE.is_match(&question)
            && orders::prefers(&question, favourite, &action.name)
    }

    fn objection_by_condition(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        mut draft: Draft,
    ) -> Result<Option<Objection>> {
        let question = self.situation.question();
        let mut attempts = self.situation.facts();
        attempts.retain(|fact| fact.action.name == action.name);
        if conditions::is_only_fallback(&question, &action.name)
            && attempts.iter().all(|fact| fact.failed)
        {
            return Ok(None);
        }
        draft.reply += &format!("\nBefore {}, check whether:", clip(&action.to_string(), 300));
        let claim = writer.line(&draft, LINE_TOKENS)?;
        // With nothing about it in sight, the model may repeat the claim as a finding.
        if self.lacks_closer_look(action, &claim) {
            return Ok(Some(Objection::Unchecked(claim.trim().into())));
        }
        draft.reply += &format!("{claim}\nThe user wants {} when that is:", action.name);
        let must_hold = match conditions::is_for_denial(&question, &claim, &action.name) {
            Some(is_for_it) => is_for_it,
            None => !ELSE.is_match(&question) || writer.prefers(&draft, " true", " false")? > 0.5,
        };
        self.judge(writer, action, claim.trim(), must_hold, SETTLED)
    }

    /// Whether an unmade look at the change's subject speaks of something in the claim that no result has.
    fn lacks_closer_look(&self, action: &Action, claim: &str) -> bool {
        leads::closer_look(self.situation, action).is_some_and(|(look, _)| {
            let about = content_words(&format!("{} {}", spelt_out(&look.name), look.description));
            let unseen = &content_words(claim) - &content_words(&self.situation.found());
            !about.is_disjoint(&unseen)
        })
    }

    /// Whether the item that a call picks is among the `wanted` ones.
    fn objection_to_item(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        wanted: &str,
        pick_fits: bool,
    ) -> Result<Option<Objection>> {
        let Some((_, item)) = picks::item(self.situation, action) else { return Ok(None) };
        if referents::are_listed(self.situation, action, wanted) {
            return Ok(None);
        }
        let relation = if SUPERLATIVE.is_match(wanted) { "is" } else { "is one of" };
        let claim = format!("{item} {relation} {wanted}");
        // The model takes an id's place in a list for proof of whatever is claimed.
        if picks::is_bare(self.situation, &item)
            && leads::closer_look(self.situation, action).is_some()
        {
            return Ok(Some(Objection::Unchecked(claim)));
        }
        self.judge(writer, action, &claim, true, if pick_fits { LIKELY } else { SETTLED })
    }

    /// Whether the order covers a call, apart from any condition. Its tool has these `odds` of
    /// being meant.
    fn is_covered(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        kind: &str,
        odds: f32,
        pick_fits: bool,
    ) -> Result<bool> {
        let is_further_kind = self.is_further_kind(action);
        let has_item = picks::item(self.situation, action).is_some();
        let is_named = pick_fits || referents::are_named(self.situation, action);
        let is_picked = has_item && !is_named && !conditions::selects(&self.situation.question());
        let is_new_clause = orders::is_for_new_clause(self.situation, action);
        let is_evident = match kind {
            PLAIN if odds >= ASKED_FOR && self.is_dictated(action) => true,
            // The tool has passed already, and the user's words give the item.
            PLAIN
                if self.situation.has_called(&action.name)
                    && (pick_fits || (is_named && is_new_clause)) =>
            {
                odds >= ASKED_FOR
            }
            PLAIN => odds > EVIDENT && !is_further_kind && !is_picked,
            // The item is judged next, so it is enough that the tool has already passed.
            SELECTIVE if self.situation.has_called(&action.name) && has_item => odds >= ASKED_FOR,
            SELECTIVE => odds > 0.5 && !is_further_kind,
            _ => odds >= ASKED_FOR && !is_further_kind,
        };
        if is_evident {
            return Ok(true);
        }
        let (sure, reason) = self.reasoner.is_wanted(writer, action)?;
        // The model holds it against a call that it has a condition, or a text that the user did
        // not spell out.
        let has_text = action.arguments.keys().any(|name| is_composed(name));
        if has_text && odds > 0.5 {
            return Ok(sure > LIKELY);
        }
        let is_new_part =
            is_further_kind && (is_new_clause || orders::half_made_move(self.situation).is_some());
        let is_about_it = !is_further_kind || is_new_part || self.speaks_of(&reason, &action.name);
        if kind == CONDITIONAL {
            return Ok(sure > LIKELY && is_about_it && (!is_further_kind || odds > FURTHER_TOOL));
        }
        // The model is about as sure of a wrong call as of a right one, so the user's words weigh more.
        let is_backed = if is_further_kind { is_new_part } else { is_named };
        let is_mentioned = is_new_part && orders::mentions(self.situation, &action.name);
        let least = if (is_backed && odds > 0.5) || (is_mentioned && odds >= ASKED_FOR) {
            LIKELY
        } else if !is_further_kind && !is_picked && odds > CONTENDER {
            PROBABLE
        } else {
            EVIDENT
        };
        Ok(sure > least && is_about_it)
    }

    fn is_dictated(&self, action: &Action) -> bool {
        let mut named = Vec::new();
        if referents::are_named(self.situation, action) {
            named.extend(picks::items(self.situation, action).into_iter().map(|(_, item)| item));
        }
        orders::is_dictated(self.situation, action, &named)
    }

    /// Whether a change was made in this turn, and with another tool.
    fn is_further_kind(&self, action: &Action) -> bool {
        self.situation.has_changed() && !self.situation.has_called(&action.name)
    }

    /// Whether a reason has a word that sets this tool apart from those that have been used. One
    /// that does not is about the change that was already made.
    fn speaks_of(&self, reason: &str, tool: &str) -> bool {
        let changes = self.situation.changes();
        let used = Vec::from_iter(changes.iter().map(|fact| &fact.action.name[..])).join(" ");
        let (used, tool) = (spelt_out(&used), spelt_out(tool));
        Known::of(&format!("{used} {reason}")).shared_words(&tool)
            > Known::of(&used).shared_words(&tool)
    }

    /// The name of each tool that may change something, after a space.
    fn changing_tools(&self) -> Vec<String> {
        let tools = self.situation.changing_tools();
        tools.map(|tool| format!(" {}", tool.name)).collect()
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
            _ if QUANTIFIER.is_match(&question) => SELECTIVE,
            _ => CONDITIONAL,
        })
    }

    fn draft(&self, shown: String, reply: &str) -> Draft {
        Draft::asking(&self.guidance.check_examples, shown, reply)
    }
}

/// The tool that the model would list first as asked for, and its odds.
fn favourite_tool<'a>(
    writer: &mut dyn Writer,
    draft: &Draft,
    tools: &'a [String],
) -> Result<(&'a str, f32)> {
    let odds = writer.odds(draft, &each_ending_a_line(tools))?;
    let first = likeliest(&odds);
    Ok(tools.get(first).map_or(("", 0.0), |name| (name.trim(), odds[first])))
}

/// How likely the model is to list a tool among those that the request calls for. That list is
/// added to `draft`.
fn odds_of_tool(
    writer: &mut dyn Writer,
    draft: &mut Draft,
    mut unlisted: Vec<String>,
    name: &str,
) -> Result<f32> {
    let mut reached = 1.0;
    loop {
        let odds = writer.odds(draft, &each_ending_a_line(&unlisted))?;
        let Some(own) = unlisted.iter().position(|listed| listed[1..] == *name) else {
            return Ok(0.0);
        };
        if odds[own] >= ASKED_FOR {
            draft.reply += &unlisted[own];
            return Ok(odds[own].min(reached));
        }
        draft.reply += &unlisted.remove(likeliest(&odds));
        reached = writer.prefers(draft, ",", "\n")?.min(reached);
        if reached < ASKED_FOR {
            return Ok(0.0);
        }
        draft.reply += ",";
    }
}

fn each_ending_a_line(names: &[String]) -> Vec<String> {
    names.iter().map(|name| format!("{name}\n")).collect()
}

fn likeliest(odds: &[f32]) -> usize {
    (0..odds.len()).max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap_or(0)
}

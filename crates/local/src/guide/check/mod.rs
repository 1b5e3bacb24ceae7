//! Questions about a call, each put to the model apart from the steps that led to it.
//!
//! A small model that is choosing steps overlooks a condition, or takes a question for an order.
//! Asked about one such thing alone, it is mostly right.

mod coverage;
mod first_sight;
mod judge;
mod limits;
mod revision;
mod tools;

use super::conditions::{QUANTIFIER, SUPERLATIVE, THRESHOLD, is_conditional};
use super::inquiry::is_inquiry;
use super::notation::Action;
use super::reason::Reasoner;
use super::sieve::{Fit, Sifted};
use super::situation::Situation;
use super::writer::{Draft, Writer};
use super::{effects, excess, goals, orders, referents, sieve, verbs};
use crate::guidance::Guidance;
use yoke_transcript::{Result, ToolSpec};

const LINE_TOKENS: usize = 48;
/// A tool this likely to be named counts as asked for, since there may be several ways to do a thing.
const ASKED_FOR: f32 = 0.1;
/// A request such as "put it up" names no tool, and spreads the odds. This is among the likeliest then.
const CONTENDER: f32 = 0.3;

const EVIDENT: f32 = 0.95;
const WANTS_ACTION: f32 = 0.25;
/// The same for a request that is worded as an inquiry.
const ORDER_IN_INQUIRY: f32 = 0.8;
/// With the evidence before it, the model is surer than this of a claim.
const SETTLED: f32 = 0.88;
/// This is enough where another check agrees.
const LIKELY: f32 = 0.5;

// The kinds of order, as the examples name them.
const PLAIN: &str = " with no condition";
const SELECTIVE: &str = " on some items only";
const CONDITIONAL: &str = " depending on a fact";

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
        effects::odds_of_look(self.guidance, writer, tool, &action.to_string())
    }

    /// Whether the user wants something done, and not only to be told something. No tool is
    /// named, since a tool's name would sway the model.
    pub fn wants_action(&self, writer: &mut dyn Writer) -> Result<bool> {
        if orders::only_asks_to_be_told(self.situation) {
            return Ok(false);
        }
        let draft = self.draft(self.situation.shown_talk(), "Wants: to");
        let least =
            if is_inquiry(&self.situation.question()) { ORDER_IN_INQUIRY } else { WANTS_ACTION };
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
        let (mut draft, kind) = self.asking_for_tools(writer)?;
        let tools = self.changing_tools();
        let ranked = tools::ranked(writer, &draft, &tools)?;
        if let Some(tool) =
            self.tool_with_goal(action, &ranked).or_else(|| self.prior_tool(action, &ranked))
        {
            return Ok(Some(Objection::WrongTool(tool.into())));
        }
        let (mut favourite, mut favour) = ranked.first().copied().unwrap_or_default();
        let mut opinions = vec![ranked];
        if favourite != action.name
            && !self.situation.has_changed()
            && let Some(described) = self.with_descriptions(&draft)
        {
            let second = tools::ranked(writer, &described, &tools)?;
            match second.first() {
                Some(&(tool, odds)) if tool == action.name && odds > LIKELY => {
                    (draft, favourite, favour) = (described, tool, odds);
                    opinions.clear();
                }
                Some(&(tool, _)) if tool == favourite => opinions.push(second),
                _ => {}
            }
        }
        let has_own_choice = goals::has_own_choice(self.situation, action);
        let is_favourite = self.situation.shortlist.favourite.as_ref() == Some(&action.name);
        if first_sight != Some(&action.name)
            && !has_own_choice
            && !is_favourite
            && opinions.iter().any(|ranked| self.is_outvoted(action, ranked))
        {
            return Ok(Some(Objection::WrongTool(favourite.into())));
        }
        let mut asked_for = tools::odds_of(writer, &mut draft, tools.clone(), &action.name)?;
        let is_backed = has_own_choice
            || is_favourite
            || first_sight == Some(&action.name)
            || orders::names_only(self.situation, &action.name);
        if asked_for >= ASKED_FOR && is_backed {
            asked_for = 1.0;
        }
        let is_other_meant = favourite != action.name
            && !is_favourite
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

    /// The model overlooks some conditions and imagines others, so the user's words weigh in.
    fn kind_of_order(&self, writer: &mut dyn Writer, draft: &Draft) -> Result<&'static str> {
        let question = self.situation.question();
        if is_conditional(&question) {
            return Ok(CONDITIONAL);
        } else if SUPERLATIVE.is_match(&question) && !self.situation.found().is_empty() {
            return Ok(SELECTIVE);
        }
        let odds = writer.odds(draft, &[PLAIN, SELECTIVE, CONDITIONAL].map(String::from))?;
        let least_for_plain = if QUANTIFIER.is_match(&question) {
            0.7
        } else if THRESHOLD.is_match(&question) {
            LIKELY
        } else {
            0.3
        };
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

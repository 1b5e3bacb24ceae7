//! Which of the changing tools a request calls for.

use super::{ASKED_FOR, CONTENDER, Checker, LIKELY, SETTLED};
use crate::guide::grounding::{content_words, is_composed, is_identifier, spelt_out};
use crate::guide::notation::{Action, on_one_line};
use crate::guide::writer::{Draft, Writer};
use crate::guide::{conditions, goals, leads, orders, suppliers};
use yoke_text::clip;
use yoke_transcript::{Result, ToolSpec};

/// A tool is ruled out if another is this many times as likely.
const OUTVOTES: f32 = 10.0;
/// These bound the time that a second opinion takes.
const MAX_DESCRIBED: usize = 16;
const DESCRIPTION_CHARACTERS: usize = 120;

impl Checker<'_> {
    /// The name of each tool that may change something, after a space.
    pub(super) fn changing_tools(&self) -> Vec<String> {
        let tools = self.situation.changing_tools();
        tools.map(|tool| format!(" {}", tool.name)).collect()
    }

    /// The same question with each tool's description. Names alone take fewer tokens, but can mislead.
    pub(super) fn with_descriptions(&self, draft: &Draft) -> Option<Draft> {
        let line = |tool: &ToolSpec| {
            let about = on_one_line(&clip(&tool.description, DESCRIPTION_CHARACTERS));
            format!("- {}: {about}\n", tool.name)
        };
        let tools = Vec::from_iter(self.situation.changing_tools());
        if tools.len() > MAX_DESCRIBED || tools.iter().all(|tool| tool.description.is_empty()) {
            return None;
        }
        let lines = String::from_iter(tools.into_iter().map(line));
        let shown = format!("Tools:\n{lines}{}", self.situation.shown_talk());
        Some(self.draft(shown, &draft.reply))
    }

    /// A tool that has to come before this call: the model's favourite, or a close second to a tool
    /// that the user has not named at all.
    pub(super) fn prior_tool<'t>(
        &self,
        action: &Action,
        ranked: &[(&'t str, f32)],
    ) -> Option<&'t str> {
        let is_unnamed = !orders::mentions(self.situation, &action.name);
        let contenders = ranked.iter().enumerate();
        let contenders = contenders
            .filter(|(place, (_, odds))| *place == 0 || (is_unnamed && *odds >= CONTENDER));
        contenders.map(|(_, (tool, _))| *tool).find(|tool| self.must_give_way(action, tool))
    }

    /// Another tool that alone offers the value which a request's only order ends at, unless the
    /// model is sure of this one. A text to send may speak of anything.
    pub(super) fn tool_with_goal(&self, action: &Action, ranked: &[(&str, f32)]) -> Option<&str> {
        let tool = goals::tool_for(self.situation)?;
        let is_better = tool.name != action.name
            && !ranked.iter().any(|(tool, odds)| *tool == action.name && *odds > SETTLED)
            && !goals::has_choice_of(tool, action)
            && !action.arguments.keys().any(|name| is_composed(name))
            && !orders::has_several(&self.situation.question())
            && !orders::mentions(self.situation, &action.name)
            && self.may_give_way(action, &tool.name);
        is_better.then_some(&tool.name)
    }

    /// Whether the user's words favour another tool. Only a turn's first
    /// change gives way, so a request for both still gets both.
    fn must_give_way(&self, action: &Action, other: &str) -> bool {
        let question = self.situation.question();
        self.may_give_way(action, other)
            && orders::prefers(&question, other, &action.name)
            && !orders::has_earlier_order(&question, action, other)
    }

    /// Whether the model is sure of another tool for a request's only order, and the user has not
    /// named this one. Pressed to go on with its list, the model adds any tool to it.
    pub(super) fn is_outvoted(&self, action: &Action, ranked: &[(&str, f32)]) -> bool {
        let Some(&(favourite, favour)) = ranked.first() else { return false };
        let own =
            ranked.iter().find(|(tool, _)| *tool == action.name).map_or(0.0, |(_, odds)| *odds);
        let question = self.situation.question();
        let tool = self.situation.changing_tools().find(|tool| tool.name == action.name);
        let own_words =
            tool.map(|tool| orders::own_words(self.situation, tool)).unwrap_or_default();
        favour > LIKELY
            && favour > OUTVOTES * own
            && !orders::has_several(&question)
            && !orders::HALF.is_match(&spelt_out(&action.name))
            && own_words.is_disjoint(&content_words(&question))
            && self.may_give_way(action, favourite)
    }

    /// The same for a call that has had no other check, and this `rival`. The tools' names may decide
    /// it, or their descriptions.
    pub fn is_outvoted_by(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        rival: &str,
    ) -> Result<bool> {
        let ((draft, _), tools) = (self.asking_for_tools(writer)?, self.changing_tools());
        let described = self.with_descriptions(&draft);
        for draft in [draft].into_iter().chain(described) {
            let ranked = ranked(writer, &draft, &tools)?;
            if ranked.first().is_some_and(|(tool, _)| *tool == rival)
                && self.is_outvoted(action, &ranked)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The question which tools the request calls for, and the kind of order that it is.
    pub fn asking_for_tools(&self, writer: &mut dyn Writer) -> Result<(Draft, &'static str)> {
        let draft = self.draft(self.situation.shown_request(), "Wants: to act,");
        let kind = self.kind_of_order(writer, &draft)?;
        let tools = self.changing_tools().join(",");
        Ok((draft.and(&format!("{kind}\nTools:{tools}\nAsked for:")), kind))
    }

    fn may_give_way(&self, action: &Action, other: &str) -> bool {
        // `create_invoice` has to come before a tool that takes an `invoice_id`, unless a search has found one.
        let is_found = |name: &str| {
            self.situation.facts().iter().any(|fact| {
                !fact.is_fruitless()
                    && fact.action.arguments.keys().any(|name| is_composed(name))
                    && !suppliers::nouns(name).is_disjoint(&suppliers::nouns(&fact.action.name))
            })
        };
        let is_made_by_it = |name: &String| {
            is_identifier(name, "")
                && !action.arguments.contains_key(name)
                && !is_found(name)
                && !suppliers::nouns(name).is_disjoint(&suppliers::nouns(&action.name))
        };
        let tools = self.situation.request.tools.iter();
        let mut needs = tools.filter(|tool| tool.name == other).flat_map(leads::required);
        !self.situation.has_changed()
            && !needs.any(is_made_by_it)
            && !conditions::has_branches(&self.situation.question())
    }
}

/// The tools by the odds that the model lists them first as asked for.
pub fn ranked<'a>(
    writer: &mut dyn Writer,
    draft: &Draft,
    tools: &'a [String],
) -> Result<Vec<(&'a str, f32)>> {
    let odds = writer.odds(draft, &each_ending_a_line(tools))?;
    let mut ranked = Vec::from_iter(tools.iter().map(|name| name.trim()).zip(odds));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked)
}

/// How likely the model is to list a tool among those that the request calls for. That list is
/// added to `draft`.
pub fn odds_of(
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

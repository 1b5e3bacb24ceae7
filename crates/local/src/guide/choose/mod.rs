//! Choosing the next calls, or none.

mod detours;
mod futility;
mod loose_ends;
mod names;
mod revisions;
mod sequels;

use super::check::Objection;
use super::grounding::is_composed;
use super::notation::Action;
use super::notes::{BECAUSE, SKIPPED};
use super::paging;
use super::scratchpad::{self, ANSWER, CALL};
use super::situation::Situation;
use super::vet::{Verdict, Vetter};
use super::writer::{Draft, Writer};
use super::{files, filters, leads, orders, referents, suppliers};
use crate::guidance::Guidance;
use revisions::Revision;
use yoke_transcript::{Result, ToolSpec};

/// How many changes may be skipped in one step.
const MAX_SKIPS: usize = 3;
/// After this many calls in a turn that failed or found nothing, the model is no longer pressed.
const MAX_FRUITLESS: usize = 4;
/// After this many calls, a missing value is asked for, unless the model wants to look for it. One
/// that goes on looking ends up with any value of the right form.
const MAX_BLIND_LOOKS: usize = 2;
/// A call less likely than this is not the model's wish, and is tried only as a look that is needed.
const PLAUSIBLE: f32 = 0.1;
/// A look this likely is made even if the results seem complete.
const SURE: f32 = 0.85;
/// What is left of the probability of a look that has nothing to do with the request.
const IDLE_LOOK: f32 = 0.3;
const SURE_OF_FIRST_CALL: f32 = 0.95;
/// The least share of each argument that a further call must have copied.
const COPIED_SEQUEL: f32 = 0.6;
/// How sure the model must be that the results settle the request.
const COMPLETE: f32 = 0.65;
/// The same before any change, for a plausible tool that has not been tried to be left out.
const SURELY_COMPLETE: f32 = 0.88;

pub struct Chooser<'a> {
    guidance: &'a Guidance,
    situation: &'a Situation<'a>,
    vetter: Vetter<'a>,
    pub writer: &'a mut dyn Writer,
    /// The steps so far, with the skips of this one.
    pub draft: Draft,
    /// The changes that were held back, each with its reason.
    pub skips: Vec<(Action, String)>,
    /// What is missing for a call to be made.
    pub lack: Option<Lack>,
    /// How sure the model is that the results settle the request.
    completeness: Option<f32>,
    tools_fit: Option<f32>,
}

pub enum Lack {
    /// The value of this parameter.
    Value(String),
    /// The item for this parameter, which no list has.
    Item(String),
    /// Whether this condition holds.
    Evidence(String),
    /// Which of several items is meant for this parameter.
    Choice(String),
    /// Whether a change has the arguments that the user means.
    Certainty,
    /// A sound change to this file.
    Edit(String),
    /// The file of this name.
    File(String),
}

enum Outcome {
    Calls(Vec<Action>),
    /// A change was skipped, so the model chooses again.
    Skipped,
    Nothing,
}

impl Outcome {
    fn into_calls(self) -> Vec<Action> {
        match self {
            Self::Calls(calls) => calls,
            Self::Skipped | Self::Nothing => Vec::new(),
        }
    }
}

impl<'a> Chooser<'a> {
    pub fn new(
        guidance: &'a Guidance,
        situation: &'a Situation<'a>,
        writer: &'a mut dyn Writer,
        draft: Draft,
    ) -> Self {
        let vetter = Vetter::new(guidance, situation);
        Self {
            guidance,
            situation,
            vetter,
            writer,
            draft,
            skips: Vec::new(),
            lack: None,
            completeness: None,
            tools_fit: None,
        }
    }

    /// The calls of this step. None means that it is time to answer.
    pub fn calls(&mut self) -> Result<Vec<Action>> {
        if let Some(page) = self.next_page()? {
            return Ok(vec![page]);
        } else if let Some(correction) = self.with_synonym()? {
            return Ok(vec![correction]);
        } else if let Some(look) = filters::widened(self.situation).filter(|_| self.may_explore()) {
            return Ok(vec![look]);
        } else if self.situation.is_stuck()
            && let search @ [_, ..] = &self.search_for_name()?[..]
        {
            return Ok(search.into());
        }
        let must_look = self.situation.is_stuck() || files::needs::awaits_a_look(self.situation);
        let is_first = self.situation.facts().is_empty();
        let threshold = self.least_for_call()?;
        while self.skips.len() <= MAX_SKIPS {
            let p_call = self.writer.prefers(&self.draft, CALL, ANSWER)?;
            if !must_look && (p_call < threshold || (is_first && !self.is_a_tool_needed(p_call)?)) {
                break;
            }
            match self.best_calls(p_call, must_look)? {
                Outcome::Calls(calls) => return Ok(calls),
                Outcome::Skipped => {}
                Outcome::Nothing => break,
            }
        }
        self.forgotten_calls()
    }

    fn least_for_call(&mut self) -> Result<f32> {
        let Guidance { call_above, again_above, revise, .. } = *self.guidance;
        if self.situation.facts().is_empty() {
            return Ok(call_above);
        }
        // With a file's text in sight, the model tends to show it changed, and not to save that.
        let is_pending =
            revise && files::awaits_revision(self.situation) && self.awaits_change()?;
        Ok(if is_pending { again_above.min(PLAUSIBLE) } else { again_above })
    }

    /// Whether the user has asked for a change, and none has been made or tried.
    pub fn awaits_change(&mut self) -> Result<bool> {
        self.vetter.awaits_change(self.writer)
    }

    /// A look with a tool that has found nothing yet, for an answer with a gap or a figure from nowhere.
    pub fn further_look(&mut self) -> Result<Vec<Action>> {
        self.completeness = Some(0.0);
        let mut looks = self.ranked(&self.draft.and(CALL))?;
        looks.retain(|(p, tool)| {
            let mut facts = self.situation.facts().into_iter();
            *p >= PLAUSIBLE
                && self.situation.is_harmless(tool)
                && facts.all(|fact| fact.action.name != tool.name || fact.failed)
        });
        Ok(self.first_that_passes(looks, false)?.into_calls())
    }

    /// The calls of a model whose answer has shown that it means to make one.
    pub fn announced_calls(&mut self) -> Result<Vec<Action>> {
        let calls = self.best_calls(1.0, self.situation.facts().is_empty())?.into_calls();
        let is_at_a_loss = calls.is_empty() && self.may_explore() && !self.situation.has_changed();
        let closer = referents::look_at_named(self.situation).filter(|_| is_at_a_loss);
        Ok(closer.map_or(calls, |look| vec![look]))
    }

    /// After the examples, a model leans to a call even for what it knows, so a doubtful one is asked.
    fn is_a_tool_needed(&mut self, p_call: f32) -> Result<bool> {
        let Guidance { call_above, fit_above, .. } = *self.guidance;
        if fit_above > 0.0
            && call_above > 0.0
            && files::needs::takes_only_words(self.situation, self.writer)?
        {
            return Ok(false);
        }
        let is_unasked = p_call > SURE_OF_FIRST_CALL || call_above == 0.0 || fit_above == 0.0;
        Ok(is_unasked || suppliers::is_on_record(self.situation) || self.tools_fit()? > fit_above)
    }

    /// How well the tools fit the request, from 0 to 1. The model seldom says outright that they do.
    fn tools_fit(&mut self) -> Result<f32> {
        if let Some(fit) = self.tools_fit {
            return Ok(fit);
        }
        let question = self.draft.and("Is any of the tools meant for this request?");
        let fit = (3.0 * self.writer.prefers(&question, " Yes", " No")?).min(1.0);
        Ok(*self.tools_fit.insert(fit))
    }

    /// Whether the results seem to settle the request, so that only a sure call is worth making.
    fn is_satisfied(&mut self) -> Result<bool> {
        self.is_complete_beyond(COMPLETE)
    }

    fn is_complete_beyond(&mut self, least: f32) -> Result<bool> {
        if self.completeness.is_none() {
            let has_results = self.situation.facts().iter().any(|fact| !fact.is_fruitless());
            let question = self.draft.and(&format!(
                "{}Do the results above complete this request?",
                scratchpad::reminder(self.situation)
            ));
            let sure =
                if has_results { self.writer.prefers(&question, " Yes", " No")? } else { 0.0 };
            let is_open = sure <= COMPLETE
                || orders::untouched_clause(self.situation).is_some()
                || (self.skips.is_empty() && self.awaits_change()?);
            self.completeness = Some(if is_open { 0.0 } else { sure });
        }
        Ok(self.completeness > Some(least))
    }

    /// Whether a look that the model is unsure of can be left out.
    fn can_do_without(&mut self, look: &ToolSpec) -> Result<bool> {
        let is_new = !self.situation.has_called(&look.name) && !self.situation.has_changed();
        self.is_complete_beyond(if is_new { SURELY_COMPLETE } else { COMPLETE })
    }

    /// Tries the tools from the likeliest on.
    fn best_calls(&mut self, p_call: f32, must_look: bool) -> Result<Outcome> {
        let mut tools = self.ranked(&self.draft.and(CALL))?;
        let has_results = !self.situation.facts().is_empty();
        // A model that means to change something may have the wrong tool for it.
        let means_change = tools.first().is_some_and(|(_, tool)| !self.situation.is_harmless(tool));
        let named = if means_change { orders::named(self.situation) } else { Vec::new() };
        let is_stuck = self.situation.is_stuck();
        for (p, tool) in &mut tools {
            let is_idle =
                has_results && self.situation.is_harmless(tool) && self.vetter.is_unrelated(tool);
            *p *= if is_idle { p_call * IDLE_LOOK } else { p_call };
            let is_a_way_out = is_stuck && suppliers::lists_what_is_asked(self.situation, tool);
            if named.contains(tool) || is_a_way_out {
                *p = p.max(PLAUSIBLE);
            } else if means_change
                && !self.situation.is_harmless(tool)
                && self.vetter.failure_of(tool).is_some()
            {
                // After an error, a correction comes before another kind of change.
                *p = p_call;
            }
        }
        tools.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A text that is sent cannot be taken back, so a look that may supply its facts comes first.
        let composes = |tool: &ToolSpec| tool.parameters().any(|(name, _)| is_composed(name));
        let is_plausible_look =
            |(p, tool): &(f32, &ToolSpec)| self.situation.is_harmless(tool) && *p >= PLAUSIBLE;
        if self.guidance.explore
            && self.situation.found().is_empty()
            && tools
                .first()
                .is_some_and(|(_, tool)| !self.situation.is_harmless(tool) && composes(tool))
            && let Some(place) = tools.iter().position(is_plausible_look)
        {
            tools[..=place].rotate_right(1);
        }
        self.first_that_passes(tools, must_look)
    }

    /// Tries each tool that is likely enough. If `must_look`, any harmless one is worth a try.
    fn first_that_passes(
        &mut self,
        tools: Vec<(f32, &ToolSpec)>,
        mut must_look: bool,
    ) -> Result<Outcome> {
        let start = self.draft.and(CALL);
        let mut tries = 0;
        let mut meant_tool = None;
        for (place, (p, tool)) in tools.into_iter().enumerate() {
            let is_harmless = self.situation.is_harmless(tool);
            // Pressed for a change, a model makes one that nobody wants, and then vouches for it.
            let is_wished = p >= PLAUSIBLE
                || (is_harmless && place == 0)
                || meant_tool.as_ref() == Some(&tool.name);
            let is_needed = is_harmless && must_look && self.may_explore();
            if tries >= self.guidance.tries
                || !(is_wished || is_needed)
                || (is_harmless && p < SURE && self.can_do_without(tool)?)
            {
                continue;
            }
            tries += 1;
            let Some(mut call) = self.write_up_to_revision(&start, tool)? else {
                return Ok(Outcome::Nothing);
            };
            if !is_wished && self.vetter.grounded(tool, &call) == 0.0 {
                continue;
            }
            if let Some(look) = self.look_around(tool, &call)? {
                return Ok(Outcome::Calls(vec![look]));
            }
            let verdict = match self.vetter.file_to_revise(&call) {
                None => self.verdict_after_mending(tool, &mut call, is_needed || p > 0.5)?,
                Some(path) => match self.revise(path)? {
                    Revision::Calls(calls) => return Ok(Outcome::Calls(calls)),
                    Revision::Failed(lack) => {
                        self.lack = Some(lack);
                        return Ok(Outcome::Nothing);
                    }
                    Revision::Refused(verdict) => {
                        call = files::call(files::EDIT, path);
                        verdict
                    }
                },
            };
            if let Verdict::Invented(name) | Verdict::Objection(Objection::Unlisted(name)) =
                &verdict
                && let Some(look) = self.look_up(tool, name)?
            {
                return Ok(Outcome::Calls(vec![look]));
            }
            match verdict {
                Verdict::Look | Verdict::Change => {
                    return Ok(Outcome::Calls(self.with_sequels(tool, call, &verdict)?));
                }
                // A repeat must not use up the tries for a look that is needed.
                Verdict::Futile if must_look => tries -= 1,
                Verdict::Futile | Verdict::Objection(Objection::WrongItem(..)) => {}
                Verdict::Invented(name) => {
                    self.note_lack(tool, name)?;
                    must_look |= self.situation.facts().len() < MAX_BLIND_LOOKS;
                }
                Verdict::Missing(name) | Verdict::Misstated(name, _) if !is_harmless => {
                    self.lack = Some(Lack::Value(name))
                }
                Verdict::Missing(name) | Verdict::Misstated(name, _) => {
                    self.note_lack(tool, name)?;
                    // With a result in hand, another look may well do without that value.
                    must_look |= (1..=MAX_BLIND_LOOKS).contains(&self.situation.facts().len());
                }
                Verdict::Objection(Objection::Unlisted(name)) => {
                    if self.awaits_change()? {
                        self.lack = Some(Lack::Item(name));
                    }
                    must_look = true;
                }
                Verdict::Objection(Objection::Ambiguous(name)) => {
                    self.lack = Some(Lack::Choice(name));
                    return Ok(Outcome::Nothing);
                }
                Verdict::Objection(Objection::Doubtful) => {
                    self.lack.get_or_insert(Lack::Certainty);
                    must_look |= self.situation.facts().is_empty()
                }
                Verdict::Objection(Objection::WrongTool(name)) => meant_tool = Some(name),
                Verdict::Objection(Objection::NotAsked) => {
                    must_look |= self.situation.facts().is_empty()
                }
                Verdict::Objection(Objection::Unchecked(claim)) => {
                    let look = leads::closer_look(self.situation, &call);
                    if let Some((tool, look)) = look.filter(|_| self.may_explore()) {
                        return Ok(Outcome::Calls(self.with_sequels(
                            tool,
                            look,
                            &Verdict::Look,
                        )?));
                    } else if let Some(look) = self.look_into(&call, &claim)? {
                        return Ok(Outcome::Calls(vec![look]));
                    }
                    self.lack = Some(Lack::Evidence(claim));
                    self.completeness = Some(0.0);
                    must_look = true;
                }
                Verdict::Objection(Objection::Unmet(evidence)) => {
                    self.skip(call, evidence);
                    return Ok(Outcome::Skipped);
                }
            }
        }
        Ok(Outcome::Nothing)
    }

    fn verdict(&mut self, tool: &ToolSpec, action: &mut Action) -> Result<Verdict> {
        let is_skipped = self.skips.iter().any(|(skipped, _)| skipped == action);
        if is_skipped || self.is_guessing(tool, action) || !self.is_supported(tool, action)? {
            return Ok(Verdict::Futile);
        }
        self.vetter.verdict(self.writer, tool, action)
    }

    /// Where no tool is known to be harmless, a first call has to earn its place.
    fn is_supported(&mut self, tool: &ToolSpec, action: &Action) -> Result<bool> {
        if !self.situation.facts().is_empty() || !self.situation.request.harmless_tools.is_empty() {
            return Ok(true);
        }
        let lacking = self.guidance.support_above - self.vetter.support(tool, action);
        Ok(lacking <= 0.0 || self.tools_fit()? >= lacking)
    }

    fn next_page(&mut self) -> Result<Option<Action>> {
        let Some(tool) = paging::next_page(self.situation).filter(|_| self.may_explore()) else {
            return Ok(None);
        };
        let call = self.writer.call(&self.draft.and(CALL), &tool)?;
        Ok(call.filter(|action| !self.situation.is_repeat(action)))
    }

    /// A value that an idle look or an unwanted change lacks is no reason to ask the user for it.
    fn note_lack(&mut self, tool: &ToolSpec, parameter: String) -> Result<()> {
        if self.lack.is_some() {
            return Ok(());
        }
        let is_idle = if self.situation.is_harmless(tool) {
            self.is_satisfied()?
        } else {
            !self.situation.facts().is_empty() && !self.awaits_change()?
        };
        self.lack = (!is_idle).then_some(Lack::Value(parameter));
        Ok(())
    }

    fn may_explore(&self) -> bool {
        let fruitless = self.situation.facts().into_iter().filter(|fact| fact.is_fruitless());
        self.guidance.explore && fruitless.count() < MAX_FRUITLESS
    }

    fn skip(&mut self, action: Action, evidence: String) {
        let note = format!("{SKIPPED}{action}{BECAUSE}{evidence}\n");
        self.draft.reply += &note;
        self.skips.push((action, note));
    }

    fn ranked(&mut self, draft: &Draft) -> Result<Vec<(f32, &'a ToolSpec)>> {
        scratchpad::ranked(self.writer, draft, &self.situation.request.tools)
    }

    fn write(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        let held = if self.guidance.choices {
            leads::with_choices(self.situation, tool)
        } else {
            tool.clone()
        };
        let mut call = self.writer.call(draft, &held)?;
        if let Some(call) = &mut call {
            self.vetter.prune(tool, call);
        }
        Ok(call)
    }
}

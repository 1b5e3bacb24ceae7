//! Choosing the next calls, or none.

mod confidence;
mod detours;
mod futility;
mod loose_ends;
mod names;
mod ranking;
mod revisions;
mod sequels;

use super::check::Objection;
use super::notation::Action;
use super::notes::{BECAUSE, SKIPPED};
use super::paging;
use super::plan::{self, Progress};
use super::scratchpad::CALL;
use super::situation::Situation;
use super::vet::{Verdict, Vetter};
use super::writer::{Draft, Writer};
use super::{closer, files, filters, leads};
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
/// The least share of each argument that a further call must have copied.
const COPIED_SEQUEL: f32 = 0.6;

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
        if let Progress::Done = plan::progress(self.situation) {
            return self.forgotten_tool();
        } else if let Some(page) = self.next_page()? {
            return Ok(vec![page]);
        } else if let Some(correction) = self.with_synonym()? {
            return Ok(vec![correction]);
        } else if let Some(look) = filters::widened(self.situation).filter(|_| self.may_explore()) {
            return Ok(vec![look]);
        } else if self.may_explore()
            && let looks @ [_, ..] = &closer::after_vain_search(self.situation)[..]
        {
            return Ok(looks.into());
        } else if self.situation.is_stuck()
            && let search @ [_, ..] = &self.search_for_name()?[..]
        {
            return Ok(search.into());
        } else if let list @ [_, ..] = &self.look_for_role()?[..] {
            return Ok(list.into());
        }
        let must_look = self.situation.is_stuck() || files::needs::awaits_a_look(self.situation);
        let is_first = self.situation.facts().is_empty();
        let threshold = self.least_for_call()?;
        while self.skips.len() <= MAX_SKIPS {
            let p_call = self.odds_of_call()?;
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
        // By its own words, the results do not settle the request.
        self.completeness = Some(0.0);
        let calls = self.best_calls(1.0, self.situation.facts().is_empty())?.into_calls();
        Ok(if calls.is_empty() { Vec::from_iter(self.look_at_named()) } else { calls })
    }

    /// A closer look at the record that the user has named, if nothing has been changed yet.
    pub fn look_at_named(&self) -> Option<Action> {
        let may_look = self.may_explore() && !self.situation.has_changed();
        closer::look_at_named(self.situation).filter(|_| may_look)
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
                || (is_harmless && place == 0 && !self.situation.has_changed())
                || meant_tool.as_ref() == Some(&tool.name);
            let is_needed = is_harmless && must_look && self.may_explore();
            // A condition that is in doubt allows no other change either.
            let is_held_back = !is_harmless && matches!(self.lack, Some(Lack::Evidence(_)));
            if tries >= self.guidance.tries
                || self.situation.is_ruled_out(tool)
                || is_held_back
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
                && (is_harmless || self.vetter.wants_change(self.writer)?)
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
                    let wider = filters::unfiltered_source(self.situation, &call.arguments[&name]);
                    if let Some(look) = wider.filter(|_| self.may_explore()) {
                        return Ok(Outcome::Calls(vec![look]));
                    }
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
                    let look = leads::closer_look(self.situation, &call, &claim);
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

    fn write(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        let held = if self.guidance.choices {
            leads::with_choices(self.situation, tool)
        } else {
            tool.clone()
        };
        let mut call = self.writer.call(draft, &held)?;
        if let Some(call) = &mut call {
            let written = call.clone();
            self.vetter.prune(tool, call);
            self.vetter.restore_meant(self.writer, tool, &written, call)?;
        }
        Ok(call)
    }
}

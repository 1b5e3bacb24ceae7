//! Orders that hold only under a condition, or only for some items.

use super::{Checker, LIKELY, LINE_TOKENS, Objection, SETTLED};
use crate::guide::conditions::{self, SUPERLATIVE};
use crate::guide::grounding::spelt_out;
use crate::guide::notation::Action;
use crate::guide::suppliers::nouns;
use crate::guide::writer::{Draft, Writer};
use crate::guide::{comparison, leads, picks, records, referents};
use yoke_text::clip;
use yoke_transcript::Result;

impl Checker<'_> {
    pub(super) fn objection_by_condition(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        mut draft: Draft,
    ) -> Result<Option<Objection>> {
        let question = self.situation.question();
        let mut attempts = self.situation.facts();
        attempts.retain(|fact| fact.action.name == action.name);
        if self.situation.is_only_fallback(&action.name) && attempts.iter().all(|fact| fact.failed)
        {
            return Ok(None);
        }
        draft.reply += &format!("\nBefore {}, check whether:", clip(&action.to_string(), 300));
        let mut claim = writer.line(&draft, LINE_TOKENS)?;
        // The results cannot say whether something "qualifies", since only the request has the rule.
        if comparison::has_bound(&question) && !comparison::has_bound(&claim) {
            let asked = draft.and(&format!(
                "{}. That is, by the user's figure, whether",
                claim.trim_end_matches('.')
            ));
            let spelt_out = writer.line(&asked, LINE_TOKENS)?;
            if comparison::has_bound(&spelt_out) {
                claim = spelt_out;
            }
        }
        // With nothing about it in sight, the model may repeat the claim as a finding.
        if leads::look_for_claim(self.situation, action, &claim).is_some()
            || leads::needs_first_look(self.situation, action, &claim)
        {
            return Ok(Some(Objection::Unchecked(claim.trim().into())));
        }
        draft.reply += &format!("{claim}\nThe user wants {} when that is:", action.name);
        let must_hold = match conditions::is_for_claim(&question, &claim, action) {
            Some(is_for_it) => is_for_it,
            None => {
                !conditions::has_branches(&question)
                    || writer.prefers(&draft, " true", " false")? > 0.5
            }
        };
        self.judge(writer, action, claim.trim(), must_hold, SETTLED)
    }

    /// Whether the item that a call picks is among the `wanted` ones.
    pub(super) fn objection_to_item(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        wanted: &str,
        pick_fits: bool,
    ) -> Result<Option<Objection>> {
        let Some((parameter, item)) = picks::described_item(self.situation, action, wanted) else {
            return Ok(None);
        };
        if referents::are_listed(self.situation, action, wanted)
            || referents::is_one_of(self.situation, &item, wanted)
            || self.is_of_another_thing(action, parameter, &item, wanted)
        {
            return Ok(None);
        }
        let relation = if SUPERLATIVE.is_match(wanted) { "is" } else { "is one of" };
        let claim = format!("{item} {relation} {wanted}");
        // The model takes an id's place in a list for proof of whatever is claimed.
        if (picks::is_bare(self.situation, &item) && leads::can_look_closer(self.situation, action))
            || leads::needs_closer_look(self.situation, action, &item, wanted)
        {
            return Ok(Some(Objection::Unchecked(claim)));
        }
        let least = if pick_fits { LIKELY } else { SETTLED };
        let objection = self.judge(writer, action, &claim, true, least)?;
        // The record has fitted when it was judged alone, and no look could add to it.
        let is_idle_doubt = matches!(objection, Some(Objection::Unchecked(_)))
            && pick_fits
            && !wanted.contains(char::is_numeric)
            && !leads::has_unseen_word(self.situation, wanted);
        Ok(objection.filter(|_| !is_idle_doubt))
    }

    /// Whether the wanted things are what the call makes, and not its item. In "the earliest service for
    /// the red van", the user has named the only van that was found.
    fn is_of_another_thing(
        &self,
        action: &Action,
        parameter: &str,
        item: &str,
        wanted: &str,
    ) -> bool {
        let (described, kind) = (nouns(wanted), nouns(parameter));
        let peers = records::peers_of(self.situation, item);
        let [record] = &peers[..] else { return false };
        // Any further word, such as "unpaid", may rule the item out.
        let explained = nouns(&format!("{} {} made for", spelt_out(&action.name), record.text()));
        (SUPERLATIVE.is_match(wanted) || described.is_subset(&explained))
            && !kind.is_empty()
            && described.is_disjoint(&kind)
            && !described.is_disjoint(&nouns(&action.name))
            && referents::are_named(self.situation, action)
    }
}

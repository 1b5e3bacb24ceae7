//! Whether the results bear a claim out. Shown the request too, the model would report what the user
//! hopes for, so it sees only results.

use super::{Checker, LINE_TOKENS, Objection, SETTLED};
use crate::guide::grounding::{Known, content_words};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::writer::Writer;
use crate::guide::{comparison, focus};
use yoke_transcript::Result;

/// Asked again and again, the model ends up agreeing. So this is sure enough to hold a change back.
const FORBIDDEN: f32 = 0.75;
/// A claim may have fewer words than this that the results put differently.
const UNSEEN_WORDS: usize = 3;

static NO_EVIDENCE: Pattern =
    pattern!(r"^\s*nothing\b|no information|not (mention|specif|provide)");

impl Checker<'_> {
    /// The objection to a change that is wanted only if a claim holds, or only if it does not.
    pub(super) fn judge(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        claim: &str,
        must_hold: bool,
        least_certainty: f32,
    ) -> Result<Option<Objection>> {
        let unchecked = Ok(Some(Objection::Unchecked(claim.into())));
        let facts = focus::facts_for(self.situation, action, claim);
        if facts.is_empty() {
            return unchecked;
        }
        let draft = self.draft(format!("{facts}Claim: {claim}"), "The tools say:");
        let said = writer.line(&draft, LINE_TOKENS)?;
        let evidence = said.split(" The claim is").next().unwrap_or_default();
        let stands_alone = least_certainty >= SETTLED;
        let holds = comparison::holds(claim, evidence);
        // A figure that forbids the change is enough, even if the model wishes for a better one.
        let is_lacking = NO_EVIDENCE.is_match(evidence) && holds != Some(!must_hold);
        if is_lacking || (stands_alone && is_echo(evidence, claim, &facts)) {
            return unchecked;
        }
        let is_allowed = match holds {
            Some(_) if self.is_made_up(evidence, claim) => return unchecked,
            Some(holds) => holds == must_hold,
            None => {
                let asked = draft.and(&format!("{evidence}\nThe claim is:"));
                let odds =
                    writer.odds(&asked, &[" true", " false", " unknown"].map(String::from))?;
                let (allows, forbids) =
                    if must_hold { (odds[0], odds[1]) } else { (odds[1], odds[0]) };
                if allows < least_certainty && forbids < FORBIDDEN {
                    return unchecked;
                }
                allows > forbids
            }
        };
        Ok((!is_allowed).then(|| Objection::Unmet(evidence.trim().into())))
    }

    /// Whether the evidence has a figure or a date that follows from neither the results nor the claim.
    fn is_made_up(&self, evidence: &str, claim: &str) -> bool {
        let given = self.situation.found() + claim;
        let known = Known::of(&given);
        comparison::figures(evidence).into_iter().any(|figure| !known.can_yield(figure))
            || comparison::has_new_date(evidence, &given)
    }
}

/// Whether the evidence only repeats a claim, much of which is in no result.
fn is_echo(evidence: &str, claim: &str, facts: &str) -> bool {
    let claimed = content_words(claim);
    content_words(evidence) == claimed && (&claimed - &content_words(facts)).len() >= UNSEEN_WORDS
}

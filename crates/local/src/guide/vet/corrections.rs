//! A change that follows its own error. The model takes the first value that the error offers,
//! whether or not the user would.

use super::{Verdict, Vetter};
use crate::guide::check::Objection;
use crate::guide::grounding::{Known, content_words, has_word, is_composed, is_identifier, runs};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::reason::Source;
use crate::guide::records::as_text;
use crate::guide::situation::Fact;
use crate::guide::writer::Writer;
use crate::guide::{arithmetic, conditions, offers};
use yoke_transcript::{Result, ToolSpec};

impl Vetter<'_> {
    /// The failure that a call of this tool would correct.
    pub fn failure_of(&self, tool: &ToolSpec) -> Option<&Fact> {
        let last = self.situation.facts().pop();
        last.filter(|last| last.failed && last.action.name == tool.name)
    }

    /// Puts back what a correction has lost of the failed change, unless the error speaks of it. The
    /// model adds the argument that the error asks for, and drops the one that the user did.
    pub(super) fn keep_accepted(&self, tool: &ToolSpec, action: &mut Action) {
        let Some(failure) = self.failure_of(tool).filter(|failure| !failure.is_harmless) else {
            return;
        };
        let earlier = &failure.action.arguments;
        let only_adds = action.arguments.keys().any(|name| !earlier.contains_key(name))
            && action
                .arguments
                .iter()
                .all(|(name, new)| earlier.get(name).is_none_or(|old| old == new));
        for (name, value) in earlier {
            if only_adds && !has_word(&failure.result, name) {
                action.arguments.insert(name.clone(), value.clone());
            }
        }
    }

    /// Puts a corrected value in lower case if the error asks for that. The model mends only the rest.
    pub(super) fn take_lower_case(&self, tool: &ToolSpec, action: &mut Action) {
        static LOWER_CASE: Pattern = pattern!(r"\b(only|be|use)\b[^.]*\blower[ -]?case");
        static CAPITALS: Pattern = pattern!(r"upper|capital");
        let Some(Fact { result: error, action: refused, .. }) = self.failure_of(tool) else {
            return;
        };
        if !LOWER_CASE.is_match(error) || CAPITALS.is_match(error) {
            return;
        }
        for (name, value) in &mut action.arguments {
            let is_new = refused.arguments.get(name).is_some_and(|old| old != value);
            let is_meant = !content_words(name).is_disjoint(&content_words(error));
            if let Some(text) = value.as_str().filter(|_| is_new && is_meant) {
                *value = text.to_lowercase().into();
            }
        }
    }

    /// Has the model work out each value that it has taken from the error.
    pub(super) fn fault_of_correction(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<Option<Verdict>> {
        let Some(failure) = self.failure_of(tool).filter(|_| self.guidance.grounding) else {
            return Ok(None);
        };
        let question = self.situation.question();
        for (name, value) in &action.arguments {
            let Some(refused) = failure.action.arguments.get(name).filter(|old| *old != value)
            else {
                continue;
            };
            let (refused, written) = (as_text(refused), as_text(value));
            if is_composed(name)
                || offers::is_synonym(failure, &refused, &written)
                || is_identifier(name, &written)
                || !is_offered(&failure.result, &refused, &written)
            {
                continue;
            }
            let wanted = offers::wanted_instead(&failure.result, &question, &written);
            if !wanted.is_empty() {
                return Ok(Some(Verdict::Objection(Objection::WrongItem(name.clone(), wanted))));
            }
            let stated = if self.situation.is_only_fallback(&tool.name) {
                self.reasoner.value(writer, tool, action, name)?
            } else {
                match self.reasoner.source(writer, tool, action, name)? {
                    Source::Conversation(stated) => stated,
                    Source::Look => continue,
                    Source::User { .. } if conditions::accepts_any(&question) => continue,
                    Source::User { .. } => return Ok(Some(Verdict::Missing(name.clone()))),
                }
            };
            let figure = arithmetic::outcome(&stated).filter(|_| value.is_number());
            let outcome = figure.map_or_else(|| stated.clone(), |figure| figure.to_string());
            let is_first_choice = agrees(&outcome, &refused);
            if agrees(&outcome, &written)
                || (is_first_choice && conditions::only_prefers(&question))
            {
                continue;
            } else if is_first_choice {
                return Ok(Some(Verdict::Missing(name.clone())));
            } else if outcome.split_whitespace().count() == 1 {
                return Ok(Some(Verdict::Misstated(name.clone(), stated)));
            }
        }
        Ok(None)
    }
}

/// Whether one value is within the other, as a time is within a date with that time. Where both have
/// figures, only those count.
fn agrees(this: &str, that: &str) -> bool {
    let mut sides = [runs(this), runs(that)];
    let is_figure = |run: &String| run.starts_with(char::is_numeric);
    if sides.iter().all(|side| side.iter().any(is_figure)) {
        sides.iter_mut().for_each(|side| side.retain(is_figure));
    }
    sides.sort_by_key(Vec::len);
    let [short, long] = sides;
    !short.is_empty() && long.windows(short.len()).any(|part| part == short)
}

/// Whether the error has some of what is new in a value.
fn is_offered(error: &str, refused: &str, written: &str) -> bool {
    let (before, offered) = (Known::of(refused), Known::of(error));
    let mut new = runs(written);
    new.retain(|run| before.shared_words(run) == 0);
    new.iter().any(|run| offered.shared_words(run) > 0)
}

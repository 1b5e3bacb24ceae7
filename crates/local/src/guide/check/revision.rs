//! Whether a file is to be revised at all. The text of that change is yet to be written.

use super::tools::ranked;
use super::{CONDITIONAL, Checker, Objection, PLAIN};
use crate::guide::conditions::is_conditional;
use crate::guide::files::{self, BASH, WRITE, wording};
use crate::guide::notation::Action;
use crate::guide::writer::Writer;
use yoke_transcript::Result;

impl Checker<'_> {
    pub fn objection_to_revision(
        &self,
        writer: &mut dyn Writer,
        change: &Action,
    ) -> Result<Option<Objection>> {
        let question = self.situation.question();
        let path = files::path_of(change).unwrap_or_default();
        let named = files::named_in(self.situation, &question);
        let is_other_file =
            self.situation.has_changed() && !named.is_empty() && !named.contains(&path);
        if is_other_file || wording::only_inquires(&question) || !self.wants_action(writer)? {
            return Ok(Some(Objection::NotAsked));
        } else if wording::handles_whole(&question, path) && wording::has_one_part(&question) {
            return Ok(Some(Objection::WrongTool(BASH.into())));
        } else if wording::is_source(&question, path) {
            return Ok(Some(Objection::WrongTool(WRITE.into())));
        }
        let has_condition = is_conditional(&question);
        let kind = if has_condition { CONDITIONAL } else { PLAIN };
        let tools = self.changing_tools();
        let reply = format!("Wants: to act,{kind}\nTools:{}\nAsked for:", tools.join(","));
        let draft = self.draft(self.situation.shown_talk(), &reply);
        // Held to the files that exist, `edit` names the source of what belongs in a new one.
        if files::awaits_new_file(self.situation) {
            let (favourite, _) =
                ranked(writer, &draft, &tools)?.first().copied().unwrap_or_default();
            if favourite != change.name {
                return Ok(Some(Objection::WrongTool(favourite.into())));
            }
        }
        if !has_condition {
            return Ok(None);
        }
        self.objection_by_condition(writer, change, draft.and(&format!(" {}", change.name)))
    }
}

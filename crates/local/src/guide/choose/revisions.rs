//! A change to a file that exists: it is read first, and then [revised](crate::guide::files).

use super::{Chooser, Lack};
use crate::guide::files::{self, EDIT, PATH, READ, Sight, WRITE, revision};
use crate::guide::notation::Action;
use crate::guide::vet::Verdict;
use crate::guide::writer::Draft;
use serde_json::json;
use yoke_transcript::{Result, ToolSpec};

const PATH_TOKENS: usize = 48;
/// How many of the files that a request names are read before a change.
const MAX_READS: usize = 4;

pub(super) enum Revision {
    Calls(Vec<Action>),
    Refused(Verdict),
    /// The change is wanted, and cannot be made.
    Failed(Lack),
}

impl Chooser<'_> {
    /// The model's call of a tool. For a file that is to be revised, it stops after the path.
    pub(super) fn write_up_to_revision(
        &mut self,
        start: &Draft,
        tool: &ToolSpec,
    ) -> Result<Option<Action>> {
        let opening = match tool.name.as_str() {
            _ if !self.guidance.revise || !files::are_listed(self.situation) => None,
            EDIT => {
                let schema = json!({"properties": {PATH: {"type": "string"}}, "required": [PATH]});
                self.write(start, &ToolSpec::new(EDIT, "", schema))?
            }
            WRITE => {
                let draft = start.and(&format!(" {WRITE}({PATH}=\""));
                Some(files::call(WRITE, &self.writer.until(&draft, &["\"", "\n"], PATH_TOKENS)?))
            }
            _ => None,
        };
        match opening.filter(|call| self.vetter.file_to_revise(call).is_some()) {
            None => self.write(start, tool),
            opening => Ok(opening),
        }
    }

    pub(super) fn revise(&mut self, path: &str) -> Result<Revision> {
        let change = files::call(EDIT, path);
        if files::is_settled(self.situation, path)
            || self.skips.iter().any(|(skipped, _)| *skipped == change)
        {
            return Ok(Revision::Refused(Verdict::Futile));
        }
        if let Some(name) = files::absent(self.situation) {
            return Ok(Revision::Failed(Lack::File(name)));
        }
        let reads = self.reads_before(path);
        if !reads.is_empty() {
            return Ok(Revision::Calls(reads));
        } else if let Some(objection) = self.vetter.objection_to_revision(self.writer, &change)? {
            return Ok(Revision::Refused(Verdict::Objection(objection)));
        }
        let edit = match files::sight(self.situation, path) {
            Sight::Whole(text) => revision::write(self.writer, self.situation, path, text)?,
            Sight::Unread | Sight::Empty | Sight::Partial => None,
        };
        let edit = edit.filter(|edit| !self.situation.is_repeat(edit));
        Ok(edit
            .map_or(Revision::Failed(Lack::Edit(path.into())), |edit| Revision::Calls(vec![edit])))
    }

    pub(super) fn forgotten_file(&mut self) -> Result<Vec<Action>> {
        let path = files::next_in_list(self.situation).filter(|_| self.guidance.revise);
        Ok(match path.map(|path| self.revise(path)).transpose()? {
            Some(Revision::Calls(calls)) => calls,
            Some(Revision::Refused(_) | Revision::Failed(_)) | None => Vec::new(),
        })
    }

    /// Reads of the file, and of the others that the user names, since they may hold the new text.
    fn reads_before(&self, path: &str) -> Vec<Action> {
        let mut paths = files::named_in(self.situation, &self.situation.question());
        paths.retain(|other| *other != path && !self.situation.has_changed());
        paths.insert(0, path);
        paths.retain(|path| files::sight(self.situation, path) == Sight::Unread);
        paths.into_iter().take(MAX_READS).map(|path| files::call(READ, path)).collect()
    }
}

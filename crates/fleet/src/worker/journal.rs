//! What a stage has appended and not yet stored.
//!
//! A segment is written only if its number is free. So of two workers that both think a run is
//! theirs, one fails to store its intent, and never starts the call.

use crate::format::{Header, VERSION};
use crate::snapshots::Mirror;
use crate::store::Store;
use yoke_agent::transcript::{Event, Record};
use yoke_agent::{Effect, Error, Result, State};

pub struct Journal {
    pub store: Store,
    pub run: String,
    pub files: Mirror,
    /// How many segments there are.
    pub segments: usize,
    /// The header of the last of them.
    pub stored: Header,
    /// The header of the next.
    pub header: Header,
    /// The snapshot that the workspace on this machine is at.
    pub files_here: Option<String>,
    /// The file tools and the shell change nothing but the workspace, which is lost with the worker.
    pub is_sealed: bool,
    lines: String,
    checkpoints: Vec<String>,
    files_may_differ: bool,
    effect_is_next: bool,
    /// Once a write has failed, nothing more may be stored.
    failure: Option<Error>,
}

impl Journal {
    pub fn new(store: &Store, run: &str, files: Mirror, header: Header) -> Self {
        Self {
            store: store.clone(),
            run: run.into(),
            files,
            segments: 0,
            stored: header.clone(),
            header,
            files_here: None,
            is_sealed: false,
            lines: String::new(),
            checkpoints: Vec::new(),
            files_may_differ: false,
            effect_is_next: false,
            failure: None,
        }
    }

    pub fn note(&mut self, record: &Record, state: &State) {
        self.lines += &record.to_line();
        self.header.steps = state.steps().len();
        let Record::Event(event) = record else { return };
        match &**event {
            Event::Intent(intent) if intent.effect != Effect::Read => {
                let call = state.open_step().and_then(|step| step.call(intent.index));
                let tool = call.and_then(|(_, call)| Some(call.decision.as_ref()?.tool.as_str()));
                // Such a call leaves no trace if the worker is lost, so the next may simply run it.
                let stays_here = self.is_sealed
                    && intent.effect == Effect::Reversible
                    && matches!(tool, Some("write" | "edit" | "bash"));
                self.effect_is_next |= !stays_here;
            }
            Event::Outcome(_) | Event::Verdict(_) | Event::Cut(_) => self.files_may_differ = true,
            Event::Checkpoint(checkpoint) => self.checkpoints.push(checkpoint.id.clone()),
            _ => {}
        }
    }

    /// Stores what is pending if a call with an effect outside is about to run.
    pub fn before_effect(&mut self) -> Result<()> {
        if self.effect_is_next { self.commit() } else { Ok(()) }
    }

    /// Stores the pending records as one segment, with the workspace as they left it.
    pub fn commit(&mut self) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.write().err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn write(&mut self) -> Result<()> {
        std::mem::take(&mut self.checkpoints).iter().try_for_each(|id| self.files.send(id))?;
        // A stage that did not need the workspace may have an old one.
        if std::mem::take(&mut self.files_may_differ) && self.files_here == self.header.files {
            self.files_here = Some(self.files.save()?);
            self.header.files = self.files_here.clone();
        }
        if self.lines.is_empty() && self.header == self.stored {
            return Ok(());
        }
        self.header.version = VERSION;
        if !self.store.add_segment(&self.run, self.segments + 1, &self.header, &self.lines)? {
            return Err(Error::failed("another worker has taken this run over"));
        }
        (self.segments, self.stored) = (self.segments + 1, self.header.clone());
        (self.lines, self.effect_is_next) = (String::new(), false);
        Ok(())
    }
}

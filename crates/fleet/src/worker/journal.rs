//! What a stage has appended and not yet stored.
//!
//! A segment is written only if its number is free. So of two workers that both think a run is
//! theirs, one fails to store its intent, and never starts the call.

use crate::format::{Header, VERSION};
use crate::snapshots::Mirror;
use crate::store::RunStore;
use yoke_agent::transcript::{Event, Record};
use yoke_agent::{Effect, Error, Result, State};

pub struct Journal {
    pub store: RunStore,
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
    /// The built-in tools that change nothing but the workspace, which is lost with the worker.
    pub sealed: Vec<String>,
    lines: String,
    checkpoints: Vec<String>,
    files_may_differ: bool,
    effect_is_next: bool,
    /// The calls at work that have an effect outside, by their index.
    effects: Vec<usize>,
    /// The result of such a call is pending, and could not be had again.
    holds_result: bool,
    /// Once a write has failed, nothing more may be stored.
    failure: Option<Error>,
}

impl Journal {
    pub fn new(store: &RunStore, run: &str, files: Mirror, header: Header) -> Self {
        Self {
            store: store.clone(),
            run: run.into(),
            files,
            segments: 0,
            stored: header.clone(),
            header,
            files_here: None,
            sealed: Vec::new(),
            lines: String::new(),
            checkpoints: Vec::new(),
            files_may_differ: false,
            effect_is_next: false,
            effects: Vec::new(),
            holds_result: false,
            failure: None,
        }
    }

    pub fn note(&mut self, record: &Record, state: &State) {
        self.header.steps = state.steps().len();
        if let Record::Event(event) = record {
            self.prepare_for(event, state);
        }
        self.lines += &record.to_line();
    }

    fn prepare_for(&mut self, event: &Event, state: &State) {
        match event {
            Event::Intent(intent) => {
                let call = state.open_step().and_then(|step| step.call(intent.index));
                let decision = call.and_then(|(_, call)| call.decision.as_deref());
                // Such a call leaves no trace if the worker is lost, so the next may simply run it.
                let stays_here = intent.effect == Effect::Reversible
                    && decision.is_some_and(|decision| {
                        let reaches_out =
                            !decision.files.is_empty() || decision.rule == "sandbox.hosts";
                        self.sealed.contains(&decision.tool) && !reaches_out
                    });
                if intent.effect != Effect::Read && !stays_here {
                    self.effect_is_next = true;
                    self.effects.push(intent.index);
                } else if self.holds_result {
                    // This call may take long, so store the earlier result now, before the worker
                    // can be lost with it. If that fails, the next commit reports the error.
                    let _ = self.commit();
                }
            }
            Event::Outcome(outcome) => {
                self.holds_result |= self.effects.contains(&outcome.index);
                self.effects.retain(|index| *index != outcome.index);
                self.files_may_differ = true;
            }
            Event::Verdict(_) | Event::Cut(_) => self.files_may_differ = true,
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
        self.segments += 1;
        self.stored = self.header.clone();
        self.lines = String::new();
        self.effect_is_next = false;
        self.holds_result = false;
        Ok(())
    }
}

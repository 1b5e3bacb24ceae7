//! `delegate`: subagents, each with a transcript of its own, the parent's rights and its budget.

mod family;

pub use family::Member;

use crate::agent::{Shared, lock};
use crate::offer::DELEGATE;
use crate::stage::act::failure;
use crate::stage::decide::{Prepared, open_step};
use crate::{Agent, Next, ReviewSettings};
use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use yoke_model::{Device, Model, Request, Sink};
use yoke_transcript::support::Folder;
use yoke_transcript::{
    Delegation, Event, Message, Meta, Outcome, Part, Record, Result, State, StreamEvent, Transcript,
};

/// The parent's own model, which subagents use in turn.
struct Lent(Shared<Option<Model>>);

impl Lent {
    fn ask<T: Default>(&self, question: impl FnOnce(&dyn Device) -> T) -> T {
        lock(&self.0).as_ref().map(|model| question(model.device())).unwrap_or_default()
    }
}

impl Device for Lent {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let mut last = None;
        if let Some(model) = &mut *lock(&self.0) {
            model.stream(request, &mut |event| match event {
                StreamEvent::End { meta } => last = meta.map(|meta| *meta),
                event => sink(event),
            })?;
        }
        Ok(last)
    }

    fn window(&self) -> Option<u64> {
        self.ask(|device| device.window())
    }

    fn is_guided(&self) -> bool {
        self.ask(|device| device.is_guided())
    }
}

impl Agent {
    /// Runs subagents side by side. One that was interrupted goes on from its own transcript.
    pub(crate) fn delegate(
        &mut self,
        transcript: &mut Transcript,
        step: usize,
        calls: &[Prepared],
    ) -> Result<()> {
        // What they change must be within reach of the parent's undo.
        for checkpoint in self.checkpoints_for(transcript, step, &calls[0]).unwrap_or_default() {
            transcript.append(checkpoint)?;
        }
        let is_local = self.settings.catalog().resolve(&self.settings.device).starts_with("local/");
        let lends = self.settings.delegate.device.is_none() && (self.has_own_model || is_local);
        if lends {
            self.model()?;
        }
        let lent = lends.then(|| Arc::new(Mutex::new(self.model.take())));
        let done = self.run_family(transcript, step, calls, lent.as_ref());
        if let Some(lent) = lent {
            self.model = lock(&lent).take();
        }
        done.and(self.interrupt.check())
    }

    fn run_family(
        &self,
        transcript: &mut Transcript,
        step: usize,
        calls: &[Prepared],
        lent: Option<&Shared<Option<Model>>>,
    ) -> Result<()> {
        let mut base = transcript.state().used().clone();
        let earlier = open_step(transcript.state())?.delegations.iter();
        for news in earlier.filter(|news| calls.iter().any(|call| call.index == news.index)) {
            (base.steps, base.tool_calls) = (
                base.steps.saturating_sub(news.steps),
                base.tool_calls.saturating_sub(news.tool_calls),
            );
            (base.tokens, base.cost, base.spend) = (
                base.tokens.saturating_sub(news.tokens),
                base.cost - news.cost,
                base.spend - news.spend,
            );
        }
        let (sender, records) = channel();
        std::thread::scope(|scope| {
            for (call, member) in
                calls.iter().zip(Member::family(base, calls.len(), self.member.clone()))
            {
                let (sender, index) = (sender.clone(), call.index);
                let task = call.arguments["task"].as_str().unwrap_or_default();
                let started = self
                    .own_transcript(transcript, (step, index), &member, &sender)
                    .and_then(|own| Ok((self.subagent(member, lent)?, own)));
                scope.spawn(move || {
                    let start = Instant::now();
                    let outcome = started.and_then(|(mut agent, mut own)| {
                        agent.work_on(&mut own, task, (step, index))
                    });
                    if let Some(mut outcome) = outcome.unwrap_or_else(|error| {
                        Some(failure(
                            step,
                            index,
                            &format!("The subagent failed: {}", error.message()),
                        ))
                    }) {
                        outcome.latency_ms = start.elapsed().as_millis() as u64;
                        let _ = sender.send(outcome.into());
                    }
                });
            }
            drop(sender);
            records
                .iter()
                .try_for_each(|record: Record| transcript.append(record))
                .inspect_err(|_| self.interrupt.raise())
        })
    }

    /// The file that the parent links, or a new one. A call's id alone would not do: it repeats in
    /// a transcript that was copied or written by hand.
    fn subagent_file(&self, parent: &State, step: usize, index: usize) -> Result<PathBuf> {
        let folder = Folder::State.path().join("transcripts");
        std::fs::create_dir_all(&folder)?;
        let start = format!("subagent-{}", &self.call_context(step, index).call_id[..16]);
        let linked = open_step(parent)?.delegations.iter().find(|news| news.index == index);
        let name = linked.and_then(|news| news.transcript.as_deref()?.file_name()?.to_str());
        Ok(match name.filter(|name| name.starts_with(&start)) {
            Some(name) => folder.join(name),
            None => folder.join(format!("{start}-{}.jsonl", crate::new_conversation_id()?)),
        })
    }

    /// Opens a subagent's transcript, whose use of the budget reaches the family and the parent.
    fn own_transcript(
        &self,
        parent: &mut Transcript,
        (step, index): (usize, usize),
        member: &Member,
        sender: &Sender<Record>,
    ) -> Result<Transcript> {
        let mut last = Delegation::default();
        let mut own = match parent.path() {
            Some(_) => Transcript::open(self.subagent_file(parent.state(), step, index)?)?,
            None => Transcript::in_memory(),
        };
        // After a crash, only this link keeps the subagent's work from being done twice.
        if let Some(path) = own.path().filter(|_| own.state().is_empty()) {
            (last.step, last.index, last.transcript) = (step, index, Some(path.into()));
            parent.append(last.clone())?;
            parent.sync()?;
        }
        let (member, sender) = (member.clone(), sender.clone());
        let path = own.path().map(std::path::Path::to_path_buf);
        let mut report = move |record: Option<&Record>, state: &State| {
            let (used, mut news) = (state.used(), Delegation::default());
            member.publish(used);
            (news.step, news.index, news.transcript) = (step, index, path.clone());
            (news.steps, news.tool_calls, news.tokens, news.cost, news.spend) =
                (used.steps, used.tool_calls, used.tokens, used.cost, used.spend);
            if std::mem::replace(&mut last, news) != last {
                let _ = sender.send(last.clone().into());
            }
            // A file that snapshots skip is saved apart, and the parent's undo needs that too.
            if let Some(Record::Event(event)) = record
                && let Event::Checkpoint(saved) = &**event
                && saved.kind == "file"
            {
                let _ = sender
                    .send(yoke_transcript::Checkpoint::new(saved.id.clone(), step, "file").into());
            }
        };
        report(None, own.state());
        own.watch(move |record, state| report(Some(record), state));
        Ok(own)
    }

    fn subagent(&self, member: Member, lent: Option<&Shared<Option<Model>>>) -> Result<Agent> {
        let mut settings = self.settings.clone();
        if member.depth() > settings.delegate.max_depth {
            return Err(yoke_transcript::Error::usage(
                "`delegate.max_depth` allows no subagent here",
            ));
        }
        settings
            .builtin_tools
            .retain(|name| name != DELEGATE || member.depth() < settings.delegate.max_depth);
        (settings.schema, settings.review, settings.origin.keeps_context) =
            (None, ReviewSettings::default(), true);
        let mut agent = Agent::new(settings)?;
        agent.model = match (lent, &self.settings.delegate.device) {
            (Some(lent), _) => Some(Lent(lent.clone()).into()),
            (None, Some(device)) => Some(self.open(device, false)?),
            (None, None) => None,
        };
        if let Some(device) = agent.settings.delegate.device.take() {
            agent.has_own_model = true;
            agent.settings.device = device;
        }
        agent.has_own_model |= lent.is_some();
        (agent.tools, agent.has_mcp_tools, agent.member) = (self.tools.clone(), true, Some(member));
        (agent.approver, agent.interrupt) = (self.approver.clone(), self.interrupt.clone());
        agent.workspace.protect_like(&self.workspace);
        let listener = self.listener.clone();
        Ok(agent.with_listener(move |event| {
            if matches!(event, StreamEvent::Notice { .. }) {
                lock(&listener)(event)
            }
        }))
    }

    /// What the parent reads; nothing after Ctrl-C, so that the work can go on later.
    fn work_on(
        &mut self,
        own: &mut Transcript,
        task: &str,
        (step, index): (usize, usize),
    ) -> Result<Option<Outcome>> {
        if own.state().is_empty() {
            own.append(Message::user(task))?;
        }
        Ok(match (self.run(own)?, own.state().answer()) {
            (Next::Done, Some(answer)) => Some(Outcome::new(
                step,
                index,
                vec![Part::text(yoke_tools::bounded(&answer, self.workspace.output_limit))],
                false,
            )),
            _ if self.interrupt.is_raised() => None,
            (Next::Stopped(stop), _) => Some(failure(
                step,
                index,
                &format!("The subagent stopped before it had an answer: {}.", stop.message),
            )),
            _ => Some(failure(step, index, "The subagent stopped before it had an answer.")),
        })
    }
}

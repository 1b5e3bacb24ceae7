//! The model's turn.

use crate::agent::lock;
use crate::{Agent, Next, briefing, new_conversation_id};
use std::sync::Arc;
use yoke_model::{Choices, Request, Sink};
use yoke_transcript::{
    Context, Error, FORMAT_VERSION, Fold, Message, Record, Result, State, Stop, StopReason,
    StreamEvent, ToolSpec, Transcript,
};

/// How many files a guided model is shown.
const LISTED_FILES: usize = 60;

impl Agent {
    /// Takes the model's turn, and appends its message, or a stop if it fails.
    pub fn llm(&mut self, transcript: &mut Transcript) -> Result<()> {
        if self.out_of_turn(transcript.state()).is_some_and(|event| event == StreamEvent::Skip) {
            return Ok(());
        }
        self.stage(transcript, |agent, transcript| {
            if let Some(context) = agent.new_context(transcript.state())? {
                transcript.append(context)?;
            }
            agent.claim_step(transcript.state());
            let (mut fold, mut folded) = (Fold::default(), None);
            let listener = agent.listener.clone();
            agent.propose(transcript.state(), &mut |event| {
                lock(&listener)(&event);
                folded = fold.push(event);
            });
            folded.map_or(Ok(()), |record| transcript.append(record))
        })
    }

    /// Subagents run side by side, and must not each take the last step of the budget.
    fn claim_step(&self, state: &State) {
        let Some(member) = &self.member else { return };
        let _turn = member.take_turn();
        if self.out_of_turn(state).is_none() {
            let mut used = state.used().clone();
            used.steps = used.steps.saturating_add(1);
            member.publish(&used);
        }
    }

    /// The `context` event that must be recorded before the model's next turn, if one must.
    pub fn new_context(&mut self, state: &State) -> Result<Option<Context>> {
        let recorded = state.context();
        let origin = &self.settings.origin;
        let keeps = origin.keeps_context && !(origin.changes_offer && state.turn().is_empty());
        if self.out_of_turn(state).is_some() || (recorded.is_some() && keeps) {
            return Ok(None);
        }
        let device = self.model()?.device();
        let (is_guided, window) = (device.is_guided(), device.window());
        let conversation = recorded
            .map_or_else(new_conversation_id, |recorded| Ok(recorded.conversation.clone()))?;
        self.workspace.conversation.clone_from(&conversation);
        let mut context = self.context_after(recorded, is_guided);
        context.window = window;
        context.conversation = conversation;
        (self.settings.origin.keeps_context, self.settings.origin.changes_offer) = (true, false);
        Ok(Some(context).filter(|context| Some(context) != recorded))
    }

    /// What a model would be told and offered in a new conversation.
    #[doc(hidden)]
    pub fn context(&mut self, is_guided: bool) -> Context {
        self.context_after(None, is_guided)
    }

    /// The context of a conversation that no model reads, which needs no look at the workspace.
    pub(crate) fn context_for_calls(&mut self) -> Context {
        self.context_with(|_| Some(briefing::GUIDANCE.into()), false)
    }

    fn context_after(&mut self, recorded: Option<&Context>, is_guided: bool) -> Context {
        self.context_with(|agent| (!is_guided).then(|| agent.briefing(recorded)), is_guided)
    }

    fn context_with(
        &mut self,
        briefing: impl FnOnce(&Self) -> Option<String>,
        is_guided: bool,
    ) -> Context {
        let (tools, instructions) = (self.offered_specs(is_guided), self.instructions());
        let settings = &self.settings;
        let has_default = settings.system.is_none() && !settings.builtin_tools.is_empty();
        let default = if has_default { briefing(self) } else { None };
        let system = settings
            .system
            .clone()
            .or(default)
            .into_iter()
            .chain(instructions)
            .chain(self.schema.as_ref().map(|schema| schema.instruction()));
        let mut context = Context::default();
        context.version = FORMAT_VERSION;
        context.system = system.collect::<Vec<_>>().join("\n\n");
        (context.tools, context.mcp_config) = (tools, settings.mcp_config.clone());
        (context.settings, context.settings_found) =
            (settings.origin.file.clone(), settings.origin.found);
        context.workspace = Some(self.workspace.root().into());
        (context.vars, context.guards) = (settings.vars.clone(), settings.origin.guards.clone());
        if settings.origin.remote.is_some() {
            // The transcript is read on other machines, where these paths mean nothing.
            (context.settings, context.workspace, context.mcp_config) = Default::default();
        }
        context
    }

    fn instructions(&self) -> Option<String> {
        let (text, warnings) =
            self.settings.agents_md?.then(|| yoke_tools::instructions::gather(&self.workspace))?;
        self.warn(warnings);
        Some(text).filter(|text| !text.is_empty())
    }

    /// Streams the model's turn without recording it. The last event is `End`, `Error` or `Skip`.
    pub fn propose(&mut self, state: &State, sink: Sink<'_>) {
        if let Some(event) = self.out_of_turn(state) {
            return sink(event);
        }
        let streamed = self.model().map(|model| model.device().is_guided()).and_then(|is_guided| {
            let context = state.context().cloned().unwrap_or_else(|| self.context(is_guided));
            let mut request = self.request(state, &context.system, context.tools);
            if is_guided {
                self.load_tools(false);
                self.add_hints(&mut request, state);
            }
            self.stream(&request, sink)
        });
        if let Err(error) = streamed {
            sink(StreamEvent::Error(Stop::from(&error)));
        }
    }

    /// What to say in place of a turn. Where the other stages cannot end a loop, this must.
    fn out_of_turn(&self, state: &State) -> Option<StreamEvent> {
        let missing = |stage: &str, why: &str| {
            Stop::new(StopReason::Error, why, format!("add `yoke {stage}` to the loop"))
        };
        match (self.next(state), state.stop()) {
            (Next::Model | Next::Compact, None) => None,
            (Next::Compact, Some(overflow)) => {
                Some(StreamEvent::Error(missing("compact", &overflow.message)))
            }
            (Next::Review, _) => Some(StreamEvent::Error(missing("review", "a review is due"))),
            (Next::Stopped(stop), None) => Some(StreamEvent::Error(stop)),
            _ => Some(StreamEvent::Skip),
        }
    }

    /// The request for what the model sees of `state`, after `system` and with `tools` on offer.
    pub fn request(&self, state: &State, system: &str, tools: Vec<ToolSpec>) -> Request {
        let mut request = Request::default();
        request.messages = (!system.is_empty())
            .then(|| Arc::new(Message::system(system)))
            .into_iter()
            .chain(state.view())
            .collect();
        request.tools = tools;
        request.turns_taken = state.steps().len();
        request.sampling = self.settings.sampling.clone();
        request.schema = self.schema.as_ref().map(|schema| schema.schema.clone());
        request.interrupt = self.interrupt.clone();
        request
    }

    /// Streams one reply to any request. An answer that breaks the settings' `schema` ends with a fault.
    pub fn stream(&mut self, request: &Request, sink: Sink<'_>) -> Result<()> {
        self.model()?;
        let model = self.model.as_mut().ok_or_else(|| Error::failed("there is no model"))?;
        let Some(schema) = &self.schema else { return model.stream(request, sink) };
        let mut fold = Fold::default();
        model.stream(request, &mut |mut event| {
            if let (Some(Record::Message(message)), StreamEvent::End { meta }) =
                (fold.push(event.clone()), &mut event)
                && let (None, Err(fault)) =
                    (message.calls().next(), schema.value_in(&message.text()))
            {
                meta.get_or_insert_default().fault.get_or_insert(fault);
            }
            sink(event);
        })
    }

    /// Adds what a guided model's device needs to know about the tools.
    #[doc(hidden)]
    pub fn add_hints(&self, request: &mut Request, state: &State) {
        request.harmless_tools = self
            .tools
            .iter()
            .chain(self.offer.iter().flat_map(|offer| offer.own.iter()))
            .filter(|tool| tool.is_harmless())
            .map(|tool| tool.spec().name.clone())
            .collect();
        request.choices = self.choices(state);
    }

    /// The files that a call may name: those nearby, and any path that was mentioned.
    fn choices(&self, state: &State) -> Vec<Choices> {
        let wanted: Vec<_> = self
            .tools
            .iter()
            .filter_map(|tool| Some((&tool.spec().name, tool.existing_path()?)))
            .collect();
        if wanted.is_empty() {
            return Vec::new();
        }
        let mut files = self.workspace.listing(LISTED_FILES).unwrap_or_default();
        let results = state
            .turn()
            .iter()
            .flat_map(|step| &step.calls)
            .filter_map(|call| Some(call.outcome.as_ref()?.text()));
        let said = state.goal().into_iter().chain(results).collect::<Vec<_>>().join(" ");
        let words = said
            .split(|c: char| c.is_whitespace() || "\"'`,;:()[]?!".contains(c))
            .map(|word| word.trim_end_matches('.'));
        for word in words.filter(|word| word.contains(['.', '/'])).take(500) {
            if files.len() < 2 * LISTED_FILES
                && !files.iter().any(|file| file == word)
                && self.workspace.resolve(word).exists()
            {
                files.push(word.into());
            }
        }
        wanted
            .into_iter()
            .map(|(tool, argument)| Choices::new(tool, argument, files.clone()))
            .collect()
    }
}

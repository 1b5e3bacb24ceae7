//! The facade over one conversation and the stages.

use crate::answer_schema::AnswerSchema;
use crate::approval::{Answer, Approver};
use crate::calls::pending::PendingCall;
use crate::conversation::Conversation;
use crate::hooks::hook::Hook;
use crate::listener::Listener;
use crate::next::Next;
use crate::reviewer::Reviewer;
use crate::runtime::Runtime;
use crate::script::{check, names};
use crate::settings::tables::Autonomy;
use crate::settings::{ContextChange, Settings};
use crate::stage::act::{self, Plan};
use crate::stage::stock_loop::{self, PLAN};
use crate::stage::{compact, context, direct, gate, llm, review, session};
use crate::undo::{self, Back, Restored, UndoPoint, Whose};
use crate::window;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use yoke_model::{Device, Model, Request, Sink};
use yoke_sys::lock;
use yoke_tools::checkpoint::Change;
use yoke_tools::mcp::Server;
use yoke_tools::{CallContext, McpHost, Output, Tool, Toolbox, Workspace};
use yoke_transcript::{
    Call, Context, Decision, Error, HookEvent, Interrupt, Message, Outcome, PlanStage, Result,
    State, StreamEvent, ToolSpec, Transcript,
};

/// The stages, with the settings, tools and model that they use. What has been said and done is
/// all in the [`Transcript`] that each stage is given.
pub struct Agent(Conversation);

/// Setting up.
impl Agent {
    /// Sets up the tools and the policy. The device that the settings name is opened on first use.
    pub fn new(settings: Settings) -> Result<Self> {
        Self::from_runtime(Runtime::new(settings)?)
    }

    /// Starts one more conversation on a runtime that others may share.
    pub fn from_runtime(runtime: Runtime) -> Result<Self> {
        let settings = runtime.parts().settings.clone();
        Conversation::new(runtime, settings).map(Self)
    }

    /// Uses this model, or device, in place of the one that the settings name.
    #[must_use]
    pub fn with_model(mut self, model: impl Into<Model>) -> Self {
        self.0.model = Some(model.into());
        self.0.is_model_given = true;
        self
    }

    /// Offers one more tool.
    pub fn with_tool(mut self, tool: impl Tool + 'static) -> Result<Self> {
        self.0.workspace.model_writes |= tool.writes_workspace();
        self.0.runtime = self.0.runtime.with_tool(tool)?;
        self.0.tools = None;
        Ok(self)
    }

    /// Runs a hook at each such event, after those of the settings.
    #[must_use]
    pub fn with_hook(mut self, event: HookEvent, hook: impl Hook + 'static) -> Self {
        self.0.runtime = self.0.runtime.with_hook(event, hook);
        self
    }

    /// Sends questions here, unless the settings name an `approver` command.
    #[must_use]
    pub fn with_approver(mut self, approver: impl Approver + 'static) -> Self {
        self.0.approver = Some(Arc::new(Mutex::new(approver)));
        self
    }

    /// Has this reviewer judge the work every `review.every` steps, and at its end.
    #[must_use]
    pub fn with_reviewer(mut self, reviewer: impl Reviewer + 'static) -> Self {
        Arc::make_mut(&mut self.0.settings).review.every.get_or_insert(usize::MAX);
        self.0.reviewer = Some(Box::new(reviewer));
        self
    }

    /// Stops the stage at work when this flag is raised.
    #[must_use]
    pub fn with_interrupt(mut self, interrupt: Interrupt) -> Self {
        self.0.interrupt = interrupt;
        self
    }

    /// Shows the model's replies as they come, and notices for the user.
    #[must_use]
    pub fn with_listener(mut self, listener: impl FnMut(&StreamEvent) + Send + 'static) -> Self {
        self.0.listener = Listener::new(listener);
        self
    }

    /// Sends OpenTelemetry spans as they end, if the standard variables name a collector. Call
    /// [`telemetry::flush`](yoke_otlp::flush) before the program exits.
    #[must_use]
    pub fn with_telemetry(mut self) -> Self {
        self.0.trace = yoke_otlp::Trace::from_env();
        self
    }

    /// Shows the progress of MCP servers, and answers their questions.
    #[must_use]
    pub fn with_mcp_host(mut self, host: impl McpHost + 'static) -> Self {
        self.0.runtime = self.0.runtime.with_mcp_host(host);
        self.0.tools = None;
        self
    }

    /// Says how to open the device `PREFIX/NAME`, given `NAME`; see [`Runtime::with_driver`].
    #[must_use]
    pub fn with_driver(
        mut self,
        prefix: &str,
        open: impl Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send + Sync + 'static,
    ) -> Self {
        self.0.runtime = self.0.runtime.with_driver(prefix, open);
        self
    }

    /// Says how to open `local/NAME`, given `NAME`. The crate `yoke-local` can.
    #[must_use]
    pub fn with_local_models(
        self,
        open: impl Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send + 'static,
    ) -> Self {
        let open = Mutex::new(open);
        self.with_driver("local", move |name, settings| lock(&open)(name, settings))
    }

    /// Uses another model from the next turn on. If it cannot be opened, nothing changes.
    pub fn set_device(&mut self, device: &str) -> Result<()> {
        self.0.set_device(device)
    }

    /// Changes how much runs without a question.
    pub fn set_autonomy(&mut self, autonomy: Autonomy) {
        self.0.set_autonomy(autonomy);
    }

    /// Sets the values that tools and rules can read in this conversation: these, over the runtime's.
    pub fn set_vars(&mut self, vars: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        self.0.set_vars(vars)
    }

    /// Has the system text and the tools worked out again before the next turn, as after a change
    /// to the files that they come from.
    pub fn renew_context(&mut self) {
        self.0.context_change = ContextChange::Now;
    }

    /// Attaches a value that tools and hooks find as [`Workspace::tag`]. It is not recorded.
    pub fn set_tag(&mut self, tag: Value) {
        self.0.workspace.tag = tag;
    }

    /// Watches another flag from now on.
    pub fn set_interrupt(&mut self, interrupt: Interrupt) {
        self.0.interrupt = interrupt;
    }
}

/// The loop and its stages.
impl Agent {
    /// What comes next; see [`next`](crate::next()).
    pub fn next(&self, state: &State) -> Next {
        self.0.next(state)
    }

    /// The stock loop. It clears an earlier stop, asks open questions again, and returns how the
    /// run ended. An error means that the transcript could not be written.
    pub fn run(&mut self, transcript: &mut Transcript) -> Result<Next> {
        stock_loop::run(&mut self.0, transcript)
    }

    /// Clears an earlier stop, and asks open questions again.
    pub fn resume(&mut self, transcript: &mut Transcript) -> Result<()> {
        stock_loop::resume(&mut self.0, transcript)
    }

    /// Runs the stage whose turn it is, and returns which that was; or how the run has ended.
    pub fn step(&mut self, transcript: &mut Transcript) -> Result<Next> {
        stock_loop::step(&mut self.0, transcript, PLAN)
    }

    /// Appends a new user message. Calls left open by a crash or a question are closed first: a
    /// read that had started is repeated, and nothing else runs.
    pub fn prompt(&mut self, transcript: &mut Transcript, message: Message) -> Result<()> {
        stock_loop::prompt(&mut self.0, transcript, message)
    }

    /// Takes the model's turn, and appends its message, or a stop if it fails.
    pub fn llm(&mut self, transcript: &mut Transcript) -> Result<()> {
        llm::llm(&mut self.0, transcript)
    }

    /// Validates the model's calls, applies the hooks and the policy, and asks where it must.
    /// Questions that were left waiting are asked again.
    pub fn gate(&mut self, transcript: &mut Transcript) -> Result<()> {
        gate::gate(&mut self.0, transcript)
    }

    /// Records a person's answer on a waiting call of the open step. `note` is their reason for
    /// allowing it.
    pub fn answer(
        &mut self,
        transcript: &mut Transcript,
        index: usize,
        answer: &Answer,
        by: &str,
        note: &str,
    ) -> Result<()> {
        gate::answer(&mut self.0, transcript, index, answer, by, note)
    }

    /// Runs the calls that may run, and appends the message with their results. It applies the
    /// policy itself: a recorded `allow` is only an audit record, unless a person signed it.
    pub fn act(&mut self, transcript: &mut Transcript) -> Result<()> {
        act::act(&mut self.0, transcript, PLAN).map(drop)
    }

    /// Does what [`act`](Self::act) does, but returns the calls of [`hosted`](yoke_tools::hosted)
    /// tools that may run now, with their intents on record. Complete them all, in any order and
    /// side by side if you like, and then go on with the loop.
    pub fn begin_calls(&mut self, transcript: &mut Transcript) -> Result<Vec<PendingCall>> {
        act::act(&mut self.0, transcript, Plan { has_host: true, ..PLAN })
    }

    /// Records the result of a call from [`begin_calls`](Self::begin_calls), within the same limits
    /// and hooks as any other. It fails if the call has been closed meanwhile.
    pub fn complete_call(
        &mut self,
        transcript: &mut Transcript,
        call: PendingCall,
        output: Output,
    ) -> Result<()> {
        act::complete_call(&mut self.0, transcript, call, output)
    }

    /// Judges the latest steps, if a review is due, and rolls them back if they are rejected.
    pub fn review(&mut self, transcript: &mut Transcript) -> Result<()> {
        review::review(&mut self.0, transcript)
    }

    /// Shrinks the model's view if it is near the end of the window, or has overflowed it.
    pub fn compact(&mut self, transcript: &mut Transcript) -> Result<()> {
        compact::compact(&mut self.0, transcript)
    }

    /// Summarises all but the recent steps, however much room there is.
    pub fn compact_now(&mut self, transcript: &mut Transcript) -> Result<()> {
        compact::compact_now(&mut self.0, transcript)
    }

    /// Says that the user has opened the conversation anew, so that the `SessionStart` hooks run
    /// before the next turn. They run before its very first turn without this.
    pub fn start_session(&mut self) {
        self.0.is_session_starting = true;
    }

    /// Runs the `SessionEnd` hooks, which are told `reason`.
    pub fn end_session(&mut self, transcript: &Transcript, reason: &str) {
        session::end(&mut self.0, transcript, reason);
    }

    /// Begins or ends plan mode, and tells the model. After [`PlanStage::Accepted`] it is the
    /// model's turn. To turn a plan down, append [`Plan::rejection`](yoke_transcript::Plan::rejection).
    pub fn set_plan(&mut self, transcript: &mut Transcript, stage: PlanStage) -> Result<()> {
        stock_loop::set_plan(&mut self.0, transcript, stage)
    }

    /// Records a change of device or autonomy now. Otherwise the model's next turn does.
    pub fn record_settings(&mut self, transcript: &mut Transcript) -> Result<()> {
        context::record_settings(&self.0, transcript)
    }

    /// Records a call as if a model had proposed it, and takes it through the gate. Returns its
    /// result, or nothing if it waits for approval; [`finish_call`](Self::finish_call) then goes on.
    pub fn call(
        &mut self,
        transcript: &mut Transcript,
        tool: &str,
        arguments: &Value,
    ) -> Result<Option<Outcome>> {
        direct::call(&mut self.0, transcript, tool, arguments)
    }

    /// Goes on with the last step's calls, and returns the result of its first.
    pub fn finish_call(&mut self, transcript: &mut Transcript) -> Result<Option<Outcome>> {
        direct::finish_call(&mut self.0, transcript)
    }
}

/// The parts of the model's turn.
impl Agent {
    /// The model, opened now if it was not yet. Opening it early shows a mistake in its name early.
    pub fn model(&mut self) -> Result<&mut Model> {
        self.0.model()
    }

    /// Opens another device with this agent's presets, keys and prices, as for a judge.
    pub fn open_model(&self, device: &str) -> Result<Model> {
        self.0.open_model(device)
    }

    /// Records what must come before [`propose`](Self::propose): the context, a change of settings,
    /// and what hooks say about the start and the prompt. [`llm`](Self::llm) does this itself.
    pub fn prepare_turn(&mut self, transcript: &mut Transcript) -> Result<()> {
        self.0.attach(transcript);
        llm::prepare_turn(&mut self.0, transcript)
    }

    /// The `context` event that must be recorded before the model's next turn, if one must.
    pub fn new_context(&mut self, state: &State) -> Result<Option<Context>> {
        if llm::out_of_turn(&self.0, state).is_some() {
            return Ok(None);
        }
        context::new_context(&mut self.0, state)
    }

    /// What a model would be told and offered in a new conversation.
    pub fn context(&mut self, is_guided: bool) -> Context {
        self.load_tools(false);
        context::for_model(&self.0, None, is_guided)
    }

    /// Streams the model's turn without recording it. The last event is `End`, `Error` or `Skip`.
    pub fn propose(&mut self, state: &State, sink: Sink<'_>) {
        llm::propose_alone(&mut self.0, state, sink);
    }

    /// The request that [`propose`](Self::propose) would send.
    pub fn next_request(&mut self, state: &State) -> Result<Request> {
        llm::next_request(&mut self.0, state)
    }

    /// The request for what the model sees of `state`, after `system` and with `tools` on offer.
    pub fn request(&self, state: &State, system: &str, tools: Vec<ToolSpec>) -> Request {
        llm::request(&self.0, state, system, tools)
    }

    /// Adds what a guided model's device needs to know about the tools.
    pub fn add_hints(&self, request: &mut Request, state: &State) {
        crate::hints::add(&self.0, request, state);
    }

    /// Streams one reply to any request. An answer that breaks the settings' `schema` ends with a fault.
    pub fn stream(&mut self, request: &Request, sink: Sink<'_>) -> Result<()> {
        llm::stream(&mut self.0, request, sink)
    }
}

/// Looking, and going back.
impl Agent {
    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The schema that the final answer must fit.
    pub fn answer_schema(&self) -> Option<&AnswerSchema> {
        self.0.answer_schema().map(|schema| &**schema)
    }

    /// The folder that the tools work in, and its limits.
    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// The tools so far. Those of MCP servers join them when they are first needed.
    pub fn tools(&self) -> &Toolbox {
        self.0.offer().tools
    }

    /// Every tool, those of MCP servers too. A server that fails is a warning here, even if it is
    /// required. With `refresh`, a server that was not asked yet is, whatever is cached on disk.
    pub fn load_tools(&mut self, refresh: bool) -> &Toolbox {
        if self.0.tools.is_none()
            && let Err(error) = self.0.load_tools(refresh)
        {
            self.0.listener.warn([error.message().into()]);
        }
        self.tools()
    }

    /// What `yoke mcp serve` offers, in MCP's spelling: each tool, or with `as_code`, search and scripts.
    pub fn tools_to_serve(&mut self, as_code: bool) -> Vec<Value> {
        self.load_tools(false);
        self.0.offer().for_mcp_clients(as_code)
    }

    /// The MCP server of that name in the settings. It starts when it is first asked something.
    pub fn mcp_server(&self, name: &str) -> Result<Server> {
        let settings = self.settings().mcp.get(name).ok_or_else(|| {
            Error::usage(format!("there is no MCP server `{name}`"))
                .hint("add it with `yoke mcp add`, or name its file with --mcp-config")
        })?;
        Server::new(name, settings, self.workspace(), self.0.shared().mcp_host.clone())
    }

    /// The TypeScript declarations of the wanted tools, as scripts are checked against them.
    pub fn script_types(&mut self, wanted: impl Fn(&str) -> bool) -> String {
        let tools = self.load_tools(false).iter().filter(|tool| wanted(&tool.spec().name));
        yoke_code::declarations(&Vec::from_iter(
            tools.map(|tool| names::function_of(&**tool, true)),
        ))
    }

    /// The native TypeScript compiler, if it is installed and wanted.
    pub fn type_checker(&self) -> Option<PathBuf> {
        check::type_checker(&self.settings().code)
    }

    /// About how many tokens the next request has, and the window, if that is known.
    pub fn window_use(&self, state: &State) -> (u64, Option<u64>) {
        (window::estimate(state), window::size(state, self.settings()))
    }

    /// What a person should see of a call before it runs, such as a diff.
    pub fn preview(&self, state: &State, call: &Call) -> Option<String> {
        let call = self.0.offer().resolve(state, call).ok()?;
        call.tool.preview(&call.arguments, &CallContext::new(self.workspace()))
    }

    /// What the policy says today about a call of the open step. No hook runs, nobody is asked,
    /// and nothing is recorded.
    pub fn preview_decision(&mut self, transcript: &Transcript, index: usize) -> Result<Decision> {
        gate::preview_decision(&mut self.0, transcript, index)
    }

    /// What the conversation has changed in the workspace, as a unified diff.
    pub fn diff(&mut self, state: &State, transcript_file: &Path, back: Back) -> Result<String> {
        self.diff_of(state, transcript_file, back, Whose::Own)
    }

    /// The same, with a choice of whose changes are shown.
    pub fn diff_of(
        &mut self,
        state: &State,
        transcript_file: &Path,
        back: Back,
        whose: Whose,
    ) -> Result<String> {
        self.0.workspace.protect(transcript_file);
        undo::diff(self.workspace(), state, back, whose)
    }

    /// Takes back the conversation's changes to files and git, tells the model so, and returns
    /// them. If some must stay, the rest still go back, and the error names the first that stays.
    pub fn undo(&mut self, transcript: &mut Transcript, back: Back) -> Result<Vec<Change>> {
        let restored = self.restore(transcript, back, Whose::Own)?;
        match restored.left.iter().find(|left| left.cause.is_failure()) {
            Some(left) => Err(Error::failed(format!(
                "cannot restore {}: {}",
                left.path.display(),
                left.cause
            ))),
            None => Ok(restored.changes),
        }
    }

    /// The same, with a choice of whose changes go back, and a full account in place of that error.
    pub fn restore(
        &mut self,
        transcript: &mut Transcript,
        back: Back,
        whose: Whose,
    ) -> Result<Restored> {
        self.0.attach(transcript);
        undo::undo(self.workspace(), transcript, back, whose)
    }

    /// What can be taken back, oldest first.
    pub fn undo_points(&mut self, state: &State, transcript_file: &Path) -> Result<Vec<UndoPoint>> {
        self.0.workspace.protect(transcript_file);
        undo::points(self.workspace(), state)
    }

    /// Takes this workspace, a copy of another, back to before that one's conversation changed it.
    pub fn rewind_copy(&self, state: &State, original: &Workspace) -> Result<()> {
        undo::rewind_copy(self.workspace(), state, original)
    }
}

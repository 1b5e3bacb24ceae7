//! What one conversation has besides its transcript: its id, open model, script cache and jobs.

use crate::answer_schema::AnswerSchema;
use crate::calls::asker::{ApproverCommand, Asker, SharedApprover};
use crate::calls::gate::Gate;
use crate::delegate::family::Member;
use crate::discovery::subagents::NamedSubagent;
use crate::flow::provenance::Provenance;
use crate::hooks::claude::SUBAGENT_TYPE;
use crate::hooks::hook::HookInput;
use crate::hooks::runner::Findings;
use crate::listener::Listener;
use crate::next::{Conditions, Next, next_under};
use crate::offer::load::LoadedTools;
use crate::offer::selection::Offer;
use crate::reviewer::Reviewer;
use crate::runtime::{Parts, Runtime};
use crate::script::rebuilds::Rebuilds;
use crate::script::replay::Variables;
use crate::settings::file::check_variable_name;
use crate::settings::remembered;
use crate::settings::tables::{Autonomy, Budget};
use crate::settings::{ContextChange, Settings};
use crate::tracing_spans::Progress;
use crate::workspace::workspace_for;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use yoke_model::Model;
use yoke_otlp::Trace;
use yoke_text::{digest, word};
use yoke_tools::{CallContext, Workspace};
use yoke_transcript::{Call, ErrorKind, HookEvent, Interrupt, Result, State, Stop, Transcript};

/// Nothing here is needed to go on with a conversation: another process has all that it needs in
/// the transcript and the settings.
pub struct Conversation {
    pub runtime: Runtime,
    /// The runtime's settings, with what has been changed for this conversation.
    pub settings: Arc<Settings>,
    /// Holds the conversation's id and its background jobs.
    pub workspace: Workspace,
    pub tools: Option<Arc<LoadedTools>>,
    pub model: Option<Model>,
    /// The program gave the model, so the settings cannot open another like it.
    pub is_model_given: bool,
    /// The interpreter as the last script left it.
    pub variables: Option<Variables>,
    pub rebuilds: Cell<Rebuilds>,
    /// The calls, by step and index, that the host program was handed, for as long as it has them.
    pub with_host: RefCell<HashMap<(usize, usize), Weak<()>>>,
    /// When the system text and the tools must be worked out again.
    pub context_change: ContextChange,
    /// The user has just opened the conversation, which the `SessionStart` hooks are yet to hear.
    pub is_session_starting: bool,
    /// The transcript is in plan mode, or a subagent is bound to work as if it were.
    pub is_planning: bool,
    pub transcript_path: Option<PathBuf>,
    pub approver: Option<SharedApprover>,
    pub reviewer: Option<Box<dyn Reviewer>>,
    pub listener: Listener,
    pub interrupt: Interrupt,
    /// Where its spans belong, if they are sent to a collector.
    pub trace: Option<Trace>,
    /// Set in a subagent.
    pub parent: Option<Parent>,
}

/// What a subagent has from the agents above it.
pub struct Parent {
    /// Its share in the budget.
    pub member: Member,
    /// The id of the main agent's conversation.
    pub session_id: String,
    /// The irreversible calls of their rolled-back work.
    pub rolled_back_calls: Vec<Call>,
    /// The named subagents among them, and then this one if it is named.
    pub roles: Vec<Arc<NamedSubagent>>,
    /// This subagent's own description, if it is named.
    pub role: Option<Arc<NamedSubagent>>,
    /// Plan mode is on above it, or its description asks for that.
    pub only_reads: bool,
    /// What they had heard, if `guard_flow` is on.
    pub heard: Provenance,
}

impl Conversation {
    pub fn new(runtime: Runtime, settings: Arc<Settings>) -> Result<Self> {
        let shared = runtime.parts();
        Ok(Self {
            workspace: workspace_for(&settings, &shared.tools, &shared.folders)?,
            context_change: settings.origin.context_change,
            runtime,
            settings,
            tools: None,
            model: None,
            is_model_given: false,
            variables: None,
            rebuilds: Cell::default(),
            with_host: RefCell::default(),
            is_session_starting: false,
            is_planning: false,
            transcript_path: None,
            approver: None,
            reviewer: None,
            listener: Listener::default(),
            interrupt: Interrupt::default(),
            trace: None,
            parent: None,
        })
    }

    pub fn shared(&self) -> &Parts {
        self.runtime.parts()
    }

    /// The schema of the final answer. A subagent answers its parent in plain words.
    pub fn answer_schema(&self) -> Option<&Arc<AnswerSchema>> {
        if self.parent.is_some() { None } else { self.shared().schema.as_ref() }
    }

    /// Takes the conversation's id from its transcript, and puts that file out of the tools' reach.
    pub fn attach(&mut self, transcript: &Transcript) {
        self.transcript_path = transcript.path().map(PathBuf::from);
        if let Some(path) = transcript.path() {
            self.workspace.protect(path);
        }
        let state = transcript.state();
        self.is_planning =
            state.is_planning() || self.parent.as_ref().is_some_and(|parent| parent.only_reads);
        self.workspace.conversation = match state.context() {
            Some(context) if !context.conversation.is_empty() => context.conversation.clone(),
            // A transcript written by hand has no id, so its task stands in.
            _ => {
                let goal = state.goal().unwrap_or_default();
                digest(format!("{}\n{goal}", self.workspace.root().display()))
            }
        };
    }

    /// Runs one stage. Its failure is recorded as a stop, so that no loop can spin on it. An error
    /// means that the transcript could not be written.
    pub fn run_stage<T: Default>(
        &mut self,
        name: &str,
        transcript: &mut Transcript,
        work: impl FnOnce(&mut Self, &mut Transcript) -> Result<T>,
    ) -> Result<T> {
        self.attach(transcript);
        let id = &self.workspace.conversation;
        let _span = tracing::info_span!("stage", name, conversation = id).entered();
        let before = Progress::of(self, transcript.state());
        let ended = match self.interrupt.check().and_then(|()| work(self, transcript)) {
            Err(error) if error.kind() != ErrorKind::ClosedPipe => {
                tracing::info!(code = %error.code(), "stopped: {}", error.message());
                transcript.append(Stop::from(&error)).map_err(|_| error)?;
                Ok(T::default())
            }
            ended => ended,
        };
        before.send_new_spans(self, transcript.state());
        ended
    }

    pub fn next(&self, state: &State) -> Next {
        let conditions = Conditions {
            settings: &self.settings,
            budget: &self.budget(),
            has_answer_hooks: self.has_hooks(self.answer_event()),
        };
        next_under(state, &conditions)
    }

    /// The budget, less what the rest of a subagent's family has used.
    pub fn budget(&self) -> Budget {
        match &self.parent {
            Some(parent) => {
                let mut share = parent.member.share_of(&self.settings.budget);
                let own_limit = self.role().and_then(|role| role.max_steps);
                share.max_steps = share.max_steps.min(own_limit.unwrap_or(u64::MAX));
                share
            }
            None => self.settings.budget.clone(),
        }
    }

    pub fn gate(&self) -> Gate<'_> {
        let parent = self.parent.as_ref();
        Gate {
            settings: &self.settings,
            policy: &self.shared().policy,
            offer: self.offer(),
            signer: &self.shared().signer,
            context: self.call_context(),
            budget: self.budget(),
            is_planning: self.is_planning,
            spent_by_others: parent.map_or(0.0, |parent| parent.member.others().spend),
            rolled_back_above: parent.map_or(&[], |parent| &parent.rolled_back_calls),
            heard_above: parent.map(|parent| &parent.heard),
        }
    }

    pub fn asker(&self) -> Asker {
        Asker {
            on_ask: self.settings.on_ask,
            command: ApproverCommand::of(&self.settings, &self.workspace),
            approver: self.approver.clone(),
            listener: self.listener.clone(),
            interrupt: self.interrupt.clone(),
        }
    }

    /// What a tool is told about any call of this conversation.
    pub fn call_context(&self) -> CallContext<'_> {
        let mut context = CallContext::new(&self.workspace);
        context.vars = self.settings.vars.clone();
        context.interrupt = self.interrupt.clone();
        context.only_reads = self.settings.autonomy == Autonomy::Suggest
            || self.is_planning
            || self.offer().shell_only_reads();
        context
    }

    /// The tools so far.
    pub fn offer(&self) -> Offer<'_> {
        let loaded = self.tools.as_deref();
        Offer {
            settings: &self.settings,
            tools: loaded.map_or(&self.shared().tools, |loaded| &loaded.tools),
            own: loaded.map(|loaded| &loaded.own),
            depth: self.parent.as_ref().map_or(0, |parent| parent.member.depth()),
            roles: self.parent.as_ref().map_or(&[], |parent| &parent.roles),
        }
    }

    /// What its file says about this conversation, if it is a named subagent.
    pub fn role(&self) -> Option<&NamedSubagent> {
        self.parent.as_ref()?.role.as_deref()
    }

    /// Takes up a server's new list of tools. The context changes only if the model must hear of it.
    pub fn refresh_tools(&mut self) {
        let Some(known) = self.tools.as_ref().filter(|known| !known.servers.is_empty()) else {
            return;
        };
        let Some(newer) = self.runtime.newer_tools(known, &self.call_context()) else { return };
        if newer.tools.specs() != known.tools.specs() || newer.instructions != known.instructions {
            self.context_change = ContextChange::Now;
        }
        self.tools = Some(newer);
    }

    /// Adds the tools of MCP servers and the agent's own. It fails if a required server does, and
    /// the next call then tries that server again.
    pub fn load_tools(&mut self, refreshes: bool) -> Result<()> {
        if self.tools.as_ref().is_some_and(|loaded| loaded.failure.is_none()) {
            return Ok(());
        }
        let loaded = self.runtime.load_tools(&self.call_context(), &self.listener, refreshes);
        self.interrupt.check()?;
        let failure = loaded.failure.clone();
        self.tools = Some(loaded);
        failure.map_or(Ok(()), Err)
    }

    /// Loads the other tools only if the open step names one, so that most filters start no server.
    pub fn load_tools_for(&mut self, state: &State) -> Result<()> {
        let mut calls = state.open_step().into_iter().flat_map(|step| step.message.calls());
        if calls.any(|call| self.shared().tools.get(&call.name).is_none()) {
            self.load_tools(false)?;
        }
        Ok(())
    }

    /// The model, opened now if it was not yet.
    pub fn model(&mut self) -> Result<&mut Model> {
        let model = match self.model.take() {
            Some(model) => model,
            None => {
                let mut model = self.open_model(&self.settings.device)?;
                if let Some(fallback) = &self.settings.fallback_device {
                    model.fallback = Some(Box::new(self.open_model(fallback)?));
                }
                model
            }
        };
        Ok(self.model.insert(model))
    }

    pub fn open_model(&self, device: &str) -> Result<Model> {
        self.shared().drivers.open(device, &self.settings, &self.workspace)
    }

    /// Uses another model from the next turn on. If it cannot be opened, nothing changes.
    pub fn set_device(&mut self, device: &str) -> Result<()> {
        let mut model = self.open_model(device)?;
        model.fallback = self.model.take().and_then(|old| old.fallback);
        self.model = Some(model);
        self.is_model_given = false;
        self.context_change = ContextChange::Now;
        let settings = Arc::make_mut(&mut self.settings);
        let catalog = settings.catalog();
        if let Some(run) = &mut settings.origin.remembered {
            run.keys.insert("device".into(), settings.device.clone().into());
            remembered::leave_device(&mut run.keys, device, &catalog);
        }
        if !settings.shares_driver(device) {
            settings.base_url = None;
            settings.key_command = Vec::new();
        }
        settings.device = device.into();
        Ok(())
    }

    pub fn set_autonomy(&mut self, autonomy: Autonomy) {
        let settings = Arc::make_mut(&mut self.settings);
        settings.autonomy = autonomy;
        if let Some(run) = &mut settings.origin.remembered {
            run.keys.insert("autonomy".into(), word(&autonomy).into());
        }
    }

    pub fn set_vars(&mut self, vars: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let mut all = self.runtime.settings().vars.clone();
        all.extend(vars);
        if all != self.settings.vars {
            all.keys().try_for_each(|name| check_variable_name(name))?;
            Arc::make_mut(&mut self.settings).vars = all;
            self.context_change = ContextChange::Now;
        }
        Ok(())
    }

    /// Whether the host program is running this call now.
    pub fn is_with_host(&self, step: usize, index: usize) -> bool {
        self.with_host.borrow().get(&(step, index)).is_some_and(|held| held.strong_count() > 0)
    }

    pub fn has_hooks(&self, event: HookEvent) -> bool {
        self.shared().hooks.has(event)
    }

    /// The event of this conversation's answers.
    pub fn answer_event(&self) -> HookEvent {
        if self.parent.is_some() { HookEvent::SubagentStop } else { HookEvent::Stop }
    }

    /// The id of the main agent's conversation.
    pub fn session_id(&self) -> &str {
        self.parent.as_ref().map_or(&self.workspace.conversation, |parent| &parent.session_id)
    }

    /// What hooks are told at any event, for the caller to add to.
    pub fn hook_input<'a>(&'a self, event: HookEvent, state: &'a State) -> HookInput<'a> {
        HookInput {
            event,
            state,
            session_id: self.session_id(),
            subagent_id: self.parent.as_ref().map(|_| self.workspace.conversation.as_str()),
            subagent_type: self.role().map_or(SUBAGENT_TYPE, |role| &role.name),
            transcript: self.transcript_path.as_deref(),
            workspace: &self.workspace,
            autonomy: self.settings.autonomy,
            interrupt: &self.interrupt,
            call: None,
            result: None,
            text: "",
            cause: "",
        }
    }

    /// Runs the hooks of one event. It fails only if it is interrupted.
    pub fn run_hooks(&self, input: HookInput<'_>) -> Result<Findings> {
        let step = input.state.steps().len();
        let mut findings =
            self.shared().hooks.run(input, &|notice| self.listener.notice(notice))?;
        findings.record.step = step;
        Ok(findings)
    }
}

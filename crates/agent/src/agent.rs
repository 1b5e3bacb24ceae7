//! The parts that the stages share, and the stock loop.

use crate::delegate::Member;
use crate::offer::{DELEGATE, Offer};
use crate::policy::Policy;
use crate::script::Variables;
use crate::{AnswerSchema, Approver, Budget, Next, Reviewer, Settings};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use yoke_model::{Device, Model, Price};
use yoke_tools::{McpHost, Program, Tool, Toolbox, Workspace};
use yoke_transcript::support::{digest, read_user_file};
use yoke_transcript::{
    Error, ErrorKind, Interrupt, Result, Resume, State, Stop, StopReason, StreamEvent, Transcript,
};

type Opener = Box<dyn Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send>;

/// Subagents use their parent's approver and listener, one at a time.
pub(crate) type Shared<T> = Arc<Mutex<T>>;
pub(crate) type Listener = dyn FnMut(&StreamEvent) + Send;

pub(crate) fn lock<T: ?Sized>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Settings, tools and a model. It keeps no conversation: that is all in the [`Transcript`].
pub struct Agent {
    pub(crate) settings: Settings,
    pub(crate) policy: Policy,
    pub(crate) tools: Toolbox,
    pub(crate) workspace: Workspace,
    pub(crate) schema: Option<AnswerSchema>,
    pub(crate) model: Option<Model>,
    pub(crate) approver: Option<Shared<dyn Approver>>,
    pub(crate) reviewer: Option<Box<dyn Reviewer>>,
    pub(crate) interrupt: Interrupt,
    pub(crate) listener: Shared<Listener>,
    pub(crate) mcp_host: Option<Arc<dyn McpHost>>,
    /// Whether the tools of MCP servers are among `tools` yet.
    pub(crate) has_mcp_tools: bool,
    /// Worked out when it is first needed.
    pub(crate) offer: Option<Offer>,
    /// The interpreter as the last script left it. It is only a cache of the transcript.
    pub(crate) variables: Option<Variables>,
    /// Set in a subagent.
    pub(crate) member: Option<Member>,
    /// The caller gave the model, so the settings cannot open another like it.
    pub(crate) has_own_model: bool,
    /// No model reads the results, so they keep their data.
    pub(crate) is_called_directly: bool,
    open_local: Option<Opener>,
}

impl Agent {
    /// Sets up the tools and the policy. The device that the settings name is opened on first use.
    pub fn new(settings: Settings) -> Result<Self> {
        let mut tools = Toolbox::default();
        settings
            .builtin_tools
            .iter()
            .filter(|name| *name != DELEGATE)
            .try_for_each(|name| tools.add_builtin(name))?;
        for (name, declared) in &settings.tools {
            let mut declared = declared.clone();
            declared.folder = std::path::absolute(settings.workspace.join(&declared.folder))?;
            tools.add(Program::new(name, declared)?)?;
        }
        Ok(Self {
            policy: Policy::new(&settings)?,
            workspace: crate::walls::workspace_for(&settings)?,
            schema: settings.schema.as_deref().map(AnswerSchema::read).transpose()?,
            settings,
            tools,
            model: None,
            approver: None,
            reviewer: None,
            interrupt: Interrupt::default(),
            listener: Arc::new(Mutex::new(|_: &StreamEvent| {})),
            mcp_host: None,
            has_mcp_tools: false,
            offer: None,
            variables: None,
            member: None,
            has_own_model: false,
            is_called_directly: false,
            open_local: None,
        })
    }

    /// Uses this model, or device, in place of the one that the settings name.
    #[must_use]
    pub fn with_model(self, model: impl Into<Model>) -> Self {
        Self { model: Some(model.into()), has_own_model: true, ..self }
    }

    /// Offers one more tool.
    pub fn with_tool(mut self, tool: impl Tool + 'static) -> Result<Self> {
        self.offer = None;
        self.tools.add(tool).map(|()| self)
    }

    /// Sends questions here, unless the settings name an `approver` command.
    #[must_use]
    pub fn with_approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Arc::new(Mutex::new(approver))), ..self }
    }

    /// Has this reviewer judge each stretch, or with no `review.every`, the whole work at its end.
    #[must_use]
    pub fn with_reviewer(mut self, reviewer: impl Reviewer + 'static) -> Self {
        self.settings.review.every.get_or_insert(usize::MAX);
        Self { reviewer: Some(Box::new(reviewer)), ..self }
    }

    /// Stops the stage at work when this flag is raised.
    #[must_use]
    pub fn with_interrupt(self, interrupt: Interrupt) -> Self {
        Self { interrupt, ..self }
    }

    /// Shows the model's replies as they come, and notices for the user.
    #[must_use]
    pub fn with_listener(self, listener: impl FnMut(&StreamEvent) + Send + 'static) -> Self {
        Self { listener: Arc::new(Mutex::new(listener)), ..self }
    }

    /// Shows the progress of MCP servers, and answers their questions.
    #[must_use]
    pub fn with_mcp_host(self, host: impl McpHost + 'static) -> Self {
        Self { mcp_host: Some(Arc::new(host)), ..self }
    }

    /// Says how to open `local/NAME`, given `NAME`. The crate `yoke-local` can.
    #[must_use]
    pub fn with_local_models(
        self,
        open: impl Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send + 'static,
    ) -> Self {
        Self { open_local: Some(Box::new(open)), ..self }
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Uses another model from the next turn on. If it cannot be opened, nothing changes.
    pub fn set_device(&mut self, device: &str) -> Result<()> {
        let mut model = self.open_model(device)?;
        model.fallback = self.model.take().and_then(|old| old.fallback);
        if !self.shares_driver(device) {
            (self.settings.base_url, self.settings.key_command) = (None, Vec::new());
        }
        (self.model, self.settings.device, self.has_own_model) =
            (Some(model), device.into(), false);
        self.settings.origin.keeps_context = false;
        Ok(())
    }

    /// Changes how much runs without a question.
    pub fn set_autonomy(&mut self, autonomy: crate::Autonomy) {
        self.settings.autonomy = autonomy;
    }

    /// Watches another flag from now on.
    pub fn set_interrupt(&mut self, interrupt: Interrupt) {
        self.interrupt = interrupt;
    }

    fn shares_driver(&self, device: &str) -> bool {
        let catalog = self.settings.catalog();
        catalog.resolve(device).split('/').next()
            == catalog.resolve(&self.settings.device).split('/').next()
    }

    /// The schema that the final answer must fit.
    pub fn answer_schema(&self) -> Option<&AnswerSchema> {
        self.schema.as_ref()
    }

    /// The tools so far. Those of MCP servers join them when they are first needed.
    pub fn tools(&self) -> &Toolbox {
        &self.tools
    }

    /// The folder that the tools work in, and its limits.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// What comes next; see [`next`](crate::next()).
    pub fn next(&self, state: &State) -> Next {
        crate::next::within(state, &self.settings, &self.budget())
    }

    /// The budget, less what the rest of a subagent's family has used.
    pub(crate) fn budget(&self) -> Budget {
        let whole = &self.settings.budget;
        self.member.as_ref().map_or_else(|| whole.clone(), |member| member.share_of(whole))
    }

    /// The stock loop. It clears an earlier stop, asks open questions again, and returns how the
    /// run ended. An error means that the transcript could not be written.
    pub fn run(&mut self, transcript: &mut Transcript) -> Result<Next> {
        self.resume(transcript)?;
        loop {
            match self.step(transcript)? {
                next if next.is_running() => {}
                end => return transcript.sync().map(|()| end),
            }
        }
    }

    /// Clears an earlier stop, and asks open questions again.
    pub fn resume(&mut self, transcript: &mut Transcript) -> Result<()> {
        let state = transcript.state();
        let gave_up = matches!(self.next(state), Next::Stopped(stop) if [StopReason::Invalid, StopReason::Repeat].contains(&stop.reason));
        if state.stop().is_some() || gave_up {
            transcript.append(Resume::default())?;
        }
        if self.next(transcript.state()) == Next::Waiting {
            self.gate(transcript)?;
        }
        Ok(())
    }

    /// Runs the stage whose turn it is, and returns which that was; or how the run has ended.
    pub fn step(&mut self, transcript: &mut Transcript) -> Result<Next> {
        let next = self.next(transcript.state());
        match next {
            Next::Model => self.llm(transcript)?,
            Next::Gate => self.gate(transcript)?,
            Next::Act => self.act(transcript)?,
            Next::Review => self.review(transcript)?,
            Next::Compact => self.compact(transcript)?,
            _ => {}
        }
        Ok(next)
    }

    /// Runs one stage. Its failure becomes a stop in the transcript, so that no loop can spin.
    pub(crate) fn stage(
        &mut self,
        transcript: &mut Transcript,
        work: impl FnOnce(&mut Self, &mut Transcript) -> Result<()>,
    ) -> Result<()> {
        self.attach(transcript);
        match self.interrupt.check().and_then(|()| work(self, transcript)) {
            Err(error) if error.kind() != ErrorKind::ClosedPipe => {
                transcript.append(Stop::from(&error)).map_err(|_| error)
            }
            done => done,
        }
    }

    pub(crate) fn attach(&mut self, transcript: &Transcript) {
        if let Some(path) = transcript.path() {
            self.workspace.protect(path);
        }
        self.workspace.conversation = self.conversation(transcript.state());
    }

    /// The conversation's id. A transcript written by hand has none, so its task stands in.
    pub(crate) fn conversation(&self, state: &State) -> String {
        match state.context().filter(|context| !context.conversation.is_empty()) {
            Some(context) => context.conversation.clone(),
            None => digest(format!(
                "{}\n{}",
                self.workspace.root().display(),
                state.goal().unwrap_or_default()
            )),
        }
    }

    pub(crate) fn notice(&self, message: impl Into<String>) {
        lock(&self.listener)(&StreamEvent::Notice { message: message.into() });
    }

    /// The model, opened now if it was not yet. Opening it early shows a mistake in its name early.
    pub fn model(&mut self) -> Result<&mut Model> {
        let model = match self.model.take() {
            Some(model) => model,
            None => {
                let mut model = self.open(&self.settings.device, true)?;
                model.fallback = self
                    .settings
                    .fallback_device
                    .as_ref()
                    .map(|name| self.open(name, false).map(Box::new))
                    .transpose()?;
                model
            }
        };
        Ok(self.model.insert(model))
    }

    /// Opens another device with this agent's presets, keys and prices, as for a judge.
    pub fn open_model(&self, device: &str) -> Result<Model> {
        self.open(device, false)
    }

    pub(crate) fn open(&self, name: &str, is_main: bool) -> Result<Model> {
        let (settings, mut catalog) = (&self.settings, self.settings.catalog());
        // The main device's URL and key must not go to another provider.
        if !is_main && !self.shares_driver(name) {
            (catalog.base_url, catalog.key_command) = (None, Vec::new());
        }
        let program =
            catalog.resolve(name).strip_prefix("program/").map(|path| vec![path.to_string()]);
        catalog.helper_env = self
            .workspace
            .shield(program.as_ref().unwrap_or(&catalog.key_command), &std::path::absolute(".")?);
        let name = catalog.resolve(name);
        let price = Price::of(name, &settings.prices);
        if price.is_none() && settings.budget.max_cost.is_some() {
            return Err(Error::usage(format!("--max-cost needs the price of {name}, which is not known"))
                .hint(format!("add to the settings, in dollars for a million tokens: prices.\"{name}\" = {{ input = 1.0, output = 4.0 }}")));
        }
        let mut model = Model::new(match (name.strip_prefix("local/"), &self.open_local) {
            (Some(local), Some(open)) => open(local, settings)?,
            _ => catalog.open(name)?,
        });
        (model.protocol, model.retries, model.price) = (settings.protocol, settings.retries, price);
        model.examples = settings.examples.as_deref().map(read_user_file).transpose()?;
        Ok(model)
    }
}

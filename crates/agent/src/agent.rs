//! The parts that the stages share, and the stock loop.

use crate::policy::Policy;
use crate::{AnswerSchema, Approver, Next, Reviewer, Settings, next};
use std::path::Path;
use std::time::Duration;
use yoke_model::{Device, Model, Price};
use yoke_tools::{Program, Tool, Toolbox, Workspace};
use yoke_transcript::support::{digest, read_user_file};
use yoke_transcript::{
    Error, ErrorKind, Interrupt, Result, Resume, State, Stop, StopReason, StreamEvent, Transcript,
};

/// Keys of providers that have no preset. No tool gets them.
const OTHER_KEYS: &[&str] =
    &["HF_TOKEN", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"];

type Opener = Box<dyn Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send>;

/// Settings, tools and a model. It keeps no conversation: that is all in the [`Transcript`].
pub struct Agent {
    pub(crate) settings: Settings,
    pub(crate) policy: Policy,
    pub(crate) tools: Toolbox,
    pub(crate) workspace: Workspace,
    pub(crate) schema: Option<AnswerSchema>,
    pub(crate) model: Option<Model>,
    pub(crate) approver: Option<Box<dyn Approver>>,
    pub(crate) reviewer: Option<Box<dyn Reviewer>>,
    pub(crate) interrupt: Interrupt,
    pub(crate) listener: Box<dyn FnMut(&StreamEvent) + Send>,
    open_local: Option<Opener>,
}

impl Agent {
    /// Sets up the tools and the policy. The device that the settings name is opened on first use.
    pub fn new(settings: Settings) -> Result<Self> {
        let mut tools = Toolbox::default();
        settings.builtin_tools.iter().try_for_each(|name| tools.add_builtin(name))?;
        for (name, declared) in &settings.tools {
            let mut declared = declared.clone();
            declared.folder = std::path::absolute(settings.workspace.join(&declared.folder))?;
            tools.add(Program::new(name, declared)?)?;
        }
        Ok(Self {
            policy: Policy::new(&settings)?,
            workspace: workspace_for(&settings)?,
            schema: settings.schema.as_deref().map(AnswerSchema::read).transpose()?,
            settings,
            tools,
            model: None,
            approver: None,
            reviewer: None,
            interrupt: Interrupt::default(),
            listener: Box::new(|_| {}),
            open_local: None,
        })
    }

    /// Uses this model, or device, in place of the one that the settings name.
    #[must_use]
    pub fn with_model(self, model: impl Into<Model>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Offers one more tool.
    pub fn with_tool(mut self, tool: impl Tool + 'static) -> Result<Self> {
        self.tools.add(tool).map(|()| self)
    }

    /// Sends questions here, unless the settings name an `approver` command.
    #[must_use]
    pub fn with_approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Box::new(approver)), ..self }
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
        Self { listener: Box::new(listener), ..self }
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

    /// The schema that the final answer must fit.
    pub fn answer_schema(&self) -> Option<&AnswerSchema> {
        self.schema.as_ref()
    }

    /// The folder that the tools work in, and its limits.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// What comes next; see [`next`].
    pub fn next(&self, state: &State) -> Next {
        next(state, &self.settings)
    }

    /// The stock loop. It clears an earlier stop, asks open questions again, and returns how the
    /// run ended. An error means that the transcript could not be written.
    pub fn run(&mut self, transcript: &mut Transcript) -> Result<Next> {
        let state = transcript.state();
        let gave_up = matches!(self.next(state), Next::Stopped(stop) if [StopReason::Invalid, StopReason::Repeat].contains(&stop.reason));
        if state.stop().is_some() || gave_up {
            transcript.append(Resume::default())?;
        }
        if self.next(transcript.state()) == Next::Waiting {
            self.gate(transcript)?;
        }
        loop {
            match self.next(transcript.state()) {
                Next::Model => self.llm(transcript)?,
                Next::Gate => self.gate(transcript)?,
                Next::Act => self.act(transcript)?,
                Next::Review => self.review(transcript)?,
                Next::Compact => self.compact(transcript)?,
                end => return transcript.sync().map(|()| end),
            }
        }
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

    pub(crate) fn notice(&mut self, message: impl Into<String>) {
        (self.listener)(&StreamEvent::Notice { message: message.into() });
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

    pub(crate) fn open(&self, name: &str, is_main: bool) -> Result<Model> {
        let (settings, mut catalog) = (&self.settings, self.settings.catalog());
        let driver = |name| catalog.resolve(name).split('/').next().map(String::from);
        // The main device's URL and key must not go to another provider.
        if !is_main && driver(name) != driver(&settings.device) {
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

fn workspace_for(settings: &Settings) -> Result<Workspace> {
    let mut workspace = Workspace::new(&settings.workspace, settings.sandbox.clone())?;
    if workspace.root().to_str().is_none()
        || settings.origin.file.as_deref().is_some_and(|file| file.to_str().is_none())
    {
        return Err(Error::usage("the path of the workspace or the settings is not UTF-8")
            .hint("rename that folder"));
    }
    workspace.model_writes = settings
        .builtin_tools
        .iter()
        .any(|name| ["write", "edit", "bash"].contains(&name.as_str()));
    workspace.output_limit = settings.max_output_bytes;
    workspace.timeout = Duration::try_from_secs_f64(settings.tool_timeout).map_err(Error::usage)?;
    let catalog = settings.catalog();
    let presets = catalog.presets();
    workspace.key_variables = presets
        .values()
        .filter_map(|preset| preset.key_env.clone())
        .chain(OTHER_KEYS.iter().map(|key| key.to_string()))
        .collect();
    // Whatever decides, or runs outside the sandbox, must be out of the model's reach.
    settings
        .origin
        .files_read
        .iter()
        .chain(&settings.schema)
        .chain(&settings.examples)
        .for_each(|file| workspace.protect(file));
    let here = std::path::absolute(".")?;
    let devices = [&settings.device]
        .into_iter()
        .chain(&settings.fallback_device)
        .chain(&settings.review.device);
    let device_files =
        devices.filter_map(|name| Some(catalog.resolve(name).split_once('/')?.1.to_string()));
    let key_commands = presets
        .into_values()
        .flat_map(|preset| preset.key_command)
        .chain(settings.key_command.clone());
    let own_program = std::env::current_exe().ok().and_then(|path| path.to_str().map(String::from));
    workspace.protect_files_of(
        &Vec::from_iter(device_files.chain(key_commands).chain(own_program)),
        &here,
    );
    if let Some(approver) = &settings.approver {
        workspace.protect_files_of(
            &crate::approval::words_of(approver),
            &here.join(&settings.origin.approver_folder),
        );
    }
    for tool in settings.tools.values() {
        let folder = Path::new(workspace.root()).join(&tool.folder);
        [&tool.command, &tool.cost_command]
            .into_iter()
            .for_each(|words| workspace.protect_files_of(code_in(words, &folder), &folder));
    }
    Ok(workspace)
}

/// The start of a command, as far as its script. Later words may name files that it must write.
fn code_in<'a>(words: &'a [String], folder: &Path) -> &'a [String] {
    const INTERPRETERS: [&str; 12] =
        ["sh", "bash", "zsh", "python", "node", "deno", "bun", "ruby", "perl", "php", "uv", "env"];
    let program = words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
    let is_interpreter =
        INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let script =
        words.iter().skip(1).position(|word| is_interpreter && folder.join(word).is_file());
    &words[..script.map_or(1, |place| place + 2).min(words.len())]
}

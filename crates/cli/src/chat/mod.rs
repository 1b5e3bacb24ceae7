//! `yoke chat`: runs the stages in an interactive session.

mod commands;
mod editor;
mod going_back;
mod keys;
mod live;
mod markdown;
mod message;
mod picker;
mod prompt;
mod screen;
mod trace;
mod tty;

use crate::asking::Prompter;
use crate::options::Options;
use crate::slash::table::Action;
use crate::slash::{self, Typed};
use crate::styled::{BOLD, FAINT, Line, PLAIN, RED, YELLOW};
use crate::terminal::quoted;
use crate::{conversations, first_device, signals, wiring};
use editor::{Commands, Editor};
use keys::KeyListener;
use screen::Screen;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use yoke_agent::transcript::{Context, Part, PlanStage, StopReason, StreamEvent};
use yoke_agent::{Agent, Message, Next, Result, State, Transcript};

const BUDGET_HINT: &str = "hint: a new message counts steps, calls and seconds afresh; for more tokens or cost, \
    leave and run `yoke chat --continue` with a higher budget";

#[derive(clap::Args)]
pub struct Args {
    /// A first message
    message: Vec<String>,
    /// Keep the conversation in this file, and continue it if it exists
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Continue this folder's latest conversation
    #[arg(long = "continue")]
    resume: bool,
    /// Choose an earlier conversation from a list
    #[arg(long = "resume", conflicts_with_all = ["resume", "transcript"])]
    picks: bool,
    /// Start in plan mode
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    options: Options,
}

struct Chat<'a> {
    options: &'a Options,
    screen: Arc<Screen>,
    agent: Agent,
    /// Stays in memory until the first message is sent.
    transcript: Transcript,
    /// The output of `!commands`, which goes in front of the next message.
    shell_outputs: Vec<Part>,
    /// The commands that changed a setting, with their arguments. `/resume` applies them again.
    overrides: BTreeMap<Action, String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let path = conversations::selected(args.transcript.as_deref(), args.resume)?;
    let screen = Arc::new(Screen::default());
    let commands = Commands::default();
    let mut editor = Editor::new(screen.view().pastes.clone(), commands.clone());
    screen.view().show([Line::new(concat!("yoke ", env!("CARGO_PKG_VERSION")), BOLD)
        .and("  /help for commands, Ctrl-D to leave", FAINT)]);
    let mut chat = Chat::open(&args.options, screen.clone(), path)?;
    let should_exit = signals::catch_signals_interactively()?;
    if args.picks {
        chat.resume("")?;
    }
    if args.plan {
        chat.agent.set_plan(&mut chat.transcript, PlanStage::Planning)?;
    }
    let mut first = Some(args.message.join(" ")).filter(|text| !text.is_empty());
    while !should_exit.load(Ordering::SeqCst) && !signals::is_output_closed() {
        let queued = first.take().or_else(|| screen.view().entered.pop_front());
        let line = if let Some(line) = queued {
            screen.view().say(&format!("> {line}"), PLAIN);
            Some(line)
        } else {
            screen.view().show([
                Line::default(),
                Line::new(&trace::status(&chat.agent, chat.transcript.state()), FAINT),
            ]);
            let typed = std::mem::take(&mut screen.view().typed);
            *yoke_sys::lock(&commands) = slash::all(&chat.agent);
            signals::interrupt().lower();
            editor.read(typed, || {
                should_exit.load(Ordering::SeqCst) || signals::interrupt().is_raised()
            })
        };
        let Some(line) = line else { break };
        signals::interrupt().lower();
        match chat.handle_line(&line) {
            Ok(ControlFlow::Continue(())) => {}
            Ok(ControlFlow::Break(())) => break,
            Err(error) => screen.view().say(&error.to_string(), RED),
        }
    }
    chat.agent.end_session(&chat.transcript, "prompt_input_exit");
    if let Some(path) = chat.transcript.path() {
        let command = format!("to go on: yoke chat --transcript {}", quoted(path.display()));
        screen.view().show([Line::code(&command, FAINT)]);
    }
    Ok(if should_exit.load(Ordering::SeqCst) { 130 } else { 0 })
}

fn new_agent(options: &Options, screen: &Arc<Screen>, context: Option<&Context>) -> Result<Agent> {
    let mut settings = first_device::load(options, context)?;
    for warning in settings.warnings() {
        let warning = warning.replace("`yoke trust --all`", "/trust");
        screen.view().say(&format!("warning: {warning}"), YELLOW);
    }
    wiring::prefer_todo(&mut settings);
    screen.view().notify_after = Duration::from_secs_f64(settings.notify_after);
    let prompter = Prompter::new(screen.clone());
    let shown = screen.clone();
    let mut agent = wiring::unattended_agent(settings)?
        .with_approver(prompter.clone())
        .with_mcp_host(prompter)
        .with_listener(move |event| shown.view().stream(event));
    agent.start_session();
    Ok(agent)
}

impl<'a> Chat<'a> {
    fn open(options: &'a Options, screen: Arc<Screen>, path: Option<PathBuf>) -> Result<Self> {
        let state = match &path {
            Some(path) if path.exists() => crate::input::state_of(path)?,
            _ => State::default(),
        };
        let agent = new_agent(options, &screen, state.context())?;
        wiring::warn_of_damage(&state);
        let mut chat = Self {
            options,
            screen,
            agent,
            transcript: Transcript::in_memory(),
            shell_outputs: Vec::new(),
            overrides: BTreeMap::new(),
        };
        if let Some(path) = &path {
            chat.attach(path)?;
        }
        if let Some(goal) = state.goal() {
            let mut view = chat.screen.view();
            view.say(
                &format!(
                    "continuing after {} steps\n> {}",
                    state.steps().len(),
                    crate::progress::first_line(&goal)
                ),
                FAINT,
            );
            view.stream(&StreamEvent::text(
                state.answer().unwrap_or("(unfinished; /continue goes on)".into()),
            ));
            view.end_text();
        }
        Ok(chat)
    }

    /// Reads the settings again, and has the model told of the tools that they bring.
    fn reload(&mut self) -> Result<()> {
        self.agent = new_agent(self.options, &self.screen, self.transcript.state().context())?;
        self.agent.renew_context();
        let overrides = self.overrides.clone();
        overrides.iter().try_for_each(|(action, argument)| self.command(*action, argument))
    }

    fn attach(&mut self, path: &Path) -> Result<()> {
        self.transcript = Transcript::open(path)?;
        conversations::register(
            self.transcript.path().unwrap_or(path),
            self.agent.workspace().root(),
        );
        let screen = self.screen.clone();
        self.transcript
            .watch(move |record, state| trace::show_record(&mut screen.view(), record, state));
        Ok(())
    }

    /// The line with each paste in the place of its placeholder.
    fn expand(&self, line: &str) -> String {
        self.screen.view().pastes.expand(line.into())
    }

    /// Breaks if the user wants to leave.
    fn handle_line(&mut self, line: &str) -> Result<ControlFlow<()>> {
        let text = line.trim();
        match slash::read(line, &self.agent)? {
            Typed::Builtin(Action::Quit, _) => return Ok(ControlFlow::Break(())),
            // The task is a message, whose `@files` are read before its pastes are put in.
            Typed::Builtin(Action::Plan, task) => self.command(Action::Plan, task)?,
            Typed::Builtin(action, argument) => self.command(action, &self.expand(argument))?,
            Typed::Custom(command, arguments) => {
                command
                    .warnings()
                    .iter()
                    .for_each(|warning| self.screen.view().say(warning, YELLOW));
                let arguments = self.expand(arguments);
                self.send(|chat| command.message(&chat.agent, &arguments, signals::interrupt()))?;
            }
            Typed::Message if text.is_empty() => {}
            Typed::Message => match text.strip_prefix('!') {
                Some(source) => self.shell(self.expand(source).trim())?,
                None => self.send(|chat| chat.message(text))?,
            },
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Starts a turn with the message that `compose` makes.
    fn send(&mut self, compose: impl FnOnce(&mut Self) -> Result<Message>) -> Result<()> {
        // The model is opened before the turn starts. A download can then draw its own progress,
        // and a wrong device name fails before a transcript file is created.
        self.agent.model()?;
        let message = compose(self)?;
        if self.transcript.path().is_none() {
            let is_planning = self.transcript.state().is_planning();
            self.attach(&conversations::new_path()?)?;
            if is_planning {
                self.agent.set_plan(&mut self.transcript, PlanStage::Planning)?;
            }
        }
        self.turn(Some(message))
    }

    /// Runs `work` while keys are read, so that the user can type or interrupt it.
    fn with_key_listener<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut view = self.screen.view();
        view.activity = "working";
        view.status = trace::status(&self.agent, self.transcript.state());
        drop(view);
        let _keys = KeyListener::listen(&self.screen);
        let done = work(self);
        let mut view = self.screen.view();
        view.output = Default::default();
        view.end_text();
        drop(view);
        done
    }

    fn turn(&mut self, message: Option<Message>) -> Result<()> {
        let start = Instant::now();
        self.with_key_listener(|chat| {
            match message {
                Some(message) => chat.agent.prompt(&mut chat.transcript, message)?,
                None => chat.agent.resume(&mut chat.transcript)?,
            }
            while chat.step()?.is_running() {}
            chat.transcript.sync()
        })?;
        self.report_stop();
        if start.elapsed() >= self.screen.view().notify_after && !signals::interrupt().is_raised() {
            tty::notify("the turn has ended");
        }
        Ok(())
    }

    fn step(&mut self) -> Result<Next> {
        let next = self.agent.next(self.transcript.state());
        if next == Next::Model && !signals::interrupt().is_raised() {
            self.steer()?;
        }
        let mut view = self.screen.view();
        view.status = trace::status(&self.agent, self.transcript.state());
        view.activity = match next {
            Next::Model => "reading",
            Next::Review => "reviewing",
            Next::Compact => "summarising",
            _ => "running",
        };
        drop(view);
        let done = self.agent.step(&mut self.transcript)?;
        if done == Next::Model {
            trace::show_calls(&mut self.screen.view(), &self.agent, self.transcript.state());
        }
        Ok(done)
    }

    /// Gives the model the lines that were typed meanwhile. Commands wait for the end of the turn.
    fn steer(&mut self) -> Result<()> {
        let is_message = |line: &mut String| slash::split(line).is_none() && !line.starts_with('!');
        loop {
            let Some(line) = self.screen.view().entered.pop_front_if(is_message) else {
                return Ok(());
            };
            if line.trim().is_empty() {
                continue;
            }
            self.screen.view().say(&format!("> {line}"), PLAIN);
            let message = self.message(&line).unwrap_or_else(|_| Message::user(self.expand(&line)));
            self.transcript.append(message.into_steering())?;
        }
    }

    fn report_stop(&self) {
        let mut view = self.screen.view();
        match self.agent.next(self.transcript.state()) {
            Next::Stopped(stop) if stop.reason == StopReason::Interrupted => {
                // What was queued for the stopped turn goes back to the editor.
                let mut lines = Vec::from(std::mem::take(&mut view.entered));
                if !view.typed.is_empty() {
                    lines.push(view.typed.clone());
                }
                view.typed = lines.join("\n");
                view.say("stopped; say what to do, or /continue", YELLOW);
            }
            Next::Stopped(stop) if stop.reason == StopReason::Budget => {
                view.say(&format!("{}\n{BUDGET_HINT}", stop.message), RED)
            }
            Next::Stopped(stop) => view.say(
                &format!(
                    "{}\n{}",
                    stop.message,
                    stop.hint.map(|hint| format!("hint: {hint}")).unwrap_or_default()
                ),
                RED,
            ),
            Next::Waiting => view.say("a call waits for approval; /continue asks again", YELLOW),
            _ if self.transcript.state().proposed_plan().is_some() => {
                view.say("/approve carries out this plan; or say what to change", YELLOW);
            }
            _ => {}
        }
    }
}

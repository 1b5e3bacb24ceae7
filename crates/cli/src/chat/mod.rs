//! `yoke chat`: one more wiring of the stages, with a person in the loop.

mod commands;
mod editor;
mod keys;
mod markdown;
mod prompt;
mod screen;
mod text;
mod trace;

use crate::asking::Person;
use crate::options::Options;
use crate::terminal::quoted;
use crate::{conversations, wiring};
use editor::Editor;
use keys::Keys;
use screen::Screen;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use text::{BOLD, FAINT, Line, PLAIN, RED, YELLOW};
use yoke_agent::transcript::{Meta, Part, StopReason, StreamEvent};
use yoke_agent::{Agent, Message, Next, Result, Transcript};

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
    #[command(flatten)]
    options: Options,
}

struct Chat<'a> {
    options: &'a Options,
    screen: Arc<Screen>,
    agent: Agent,
    /// In memory until something is said.
    transcript: Transcript,
    /// What goes in front of the next message.
    notes: Vec<Part>,
    /// The commands that changed a setting, which hold in a resumed conversation too.
    chosen: BTreeMap<&'static str, String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let path = args
        .transcript
        .clone()
        .map(Ok)
        .or_else(|| args.resume.then(conversations::latest))
        .transpose()?;
    let (screen, mut editor) = (Arc::new(Screen::default()), Editor::new());
    screen.view().show([Line::new(concat!("yoke ", env!("CARGO_PKG_VERSION")), BOLD)
        .and("  /help for commands, Ctrl-D to leave", FAINT)]);
    let mut chat = Chat::open(&args.options, screen.clone(), path)?;
    let must_end = wiring::catch_signals_and_go_on()?;
    let mut first = Some(args.message.join(" ")).filter(|text| !text.is_empty());
    while !must_end.load(Ordering::SeqCst) && !wiring::has_reader_left() {
        let queued = first.take().or_else(|| screen.view().entered.pop_front());
        let line =
            queued.inspect(|line| screen.view().say(&format!("> {line}"), PLAIN)).or_else(|| {
                screen.view().show([
                    Line::default(),
                    Line::new(&trace::status(&chat.agent, chat.transcript.state()), FAINT),
                ]);
                let typed = std::mem::take(&mut screen.view().typed);
                wiring::interrupt().lower();
                editor.read(typed, || {
                    must_end.load(Ordering::SeqCst) || wiring::interrupt().is_raised()
                })
            });
        let Some(line) = line.filter(|line| !["/quit", "/exit"].contains(&line.trim())) else {
            break;
        };
        wiring::interrupt().lower();
        if let Err(error) = chat.take(line.trim()) {
            screen.view().say(&error.to_string(), RED);
        }
    }
    if let Some(path) = chat.transcript.path() {
        let command = format!("to go on: yoke chat --transcript {}", quoted(path.display()));
        screen.view().show([Line::code(&command, FAINT)]);
    }
    Ok(if must_end.load(Ordering::SeqCst) { 130 } else { 0 })
}

/// The command and its argument, unless the line is a message. `/etc/hosts is…` is a message.
fn as_command(line: &str) -> Option<(&str, &str)> {
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.strip_prefix('/')?.chars().all(char::is_alphabetic).then(|| (name, argument.trim()))
}

impl<'a> Chat<'a> {
    fn open(options: &'a Options, screen: Arc<Screen>, path: Option<PathBuf>) -> Result<Self> {
        let state = path
            .as_deref()
            .filter(|path| path.exists())
            .map(crate::input::state_of)
            .transpose()?
            .unwrap_or_default();
        let settings = options.load(state.context()).inspect(wiring::warn_of_settings)?;
        wiring::warn_of_damage(&state);
        let (person, shown) = (Person::at(screen.clone()), screen.clone());
        let agent =
            wiring::unattended_agent(settings)?.with_approver(person.clone()).with_mcp_host(person);
        let agent = agent.with_listener(move |event| shown.view().stream(event));
        let mut chat = Self {
            options,
            screen,
            agent,
            transcript: Transcript::in_memory(),
            notes: Vec::new(),
            chosen: BTreeMap::new(),
        };
        path.iter().try_for_each(|path| chat.attach(path))?;
        if let Some(goal) = state.goal() {
            let mut view = chat.screen.view();
            view.say(
                &format!(
                    "continuing after {} steps\n> {}",
                    state.steps().len(),
                    crate::progress::glimpse(&goal)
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

    fn take(&mut self, line: &str) -> Result<()> {
        match (as_command(line), line.strip_prefix('!')) {
            _ if line.is_empty() => Ok(()),
            (Some((name, argument)), _) => self.command(name, argument),
            (_, Some(source)) => self.shell(source.trim()),
            _ => {
                // A first download shows its own progress, and a wrong name should leave nothing behind.
                self.agent.model()?;
                let message = self.message(line)?;
                if self.transcript.path().is_none() {
                    self.attach(&conversations::new_path()?)?;
                }
                self.turn(Some(message))
            }
        }
    }

    /// Does some work while the keyboard is watched.
    fn attended<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut view = self.screen.view();
        (view.activity, view.status) =
            ("working", trace::status(&self.agent, self.transcript.state()));
        drop(view);
        let _keys = Keys::listen(&self.screen);
        let done = work(self);
        self.screen.view().end_text();
        done
    }

    fn turn(&mut self, message: Option<Message>) -> Result<()> {
        self.attended(|chat| {
            match message {
                Some(message) => chat.agent.prompt(&mut chat.transcript, message)?,
                None => chat.agent.resume(&mut chat.transcript)?,
            }
            while chat.step()?.is_running() {}
            chat.transcript.sync()
        })?;
        self.report_stop();
        Ok(())
    }

    fn step(&mut self) -> Result<Next> {
        let next = self.agent.next(self.transcript.state());
        if next == Next::Model && !wiring::interrupt().is_raised() {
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
        let is_message =
            |line: &mut String| as_command(line.trim()).is_none() && !line.starts_with('!');
        loop {
            let Some(line) = self.screen.view().entered.pop_front_if(is_message) else {
                return Ok(());
            };
            if line.trim().is_empty() {
                continue;
            }
            self.screen.view().say(&format!("> {line}"), PLAIN);
            let (mut message, mut meta) =
                (self.message(&line).unwrap_or_else(|_| Message::user(&line)), Meta::default());
            // With a source it is part of this turn, for budgets and for undo.
            meta.source = Some("steer".into());
            message.meta = Some(meta.into());
            self.transcript.append(message)?;
        }
    }

    fn report_stop(&self) {
        let mut view = self.screen.view();
        match self.agent.next(self.transcript.state()) {
            Next::Stopped(stop) if stop.reason == StopReason::Interrupted => {
                // What was queued for the stopped turn goes back to the editor.
                view.typed = Vec::from_iter(
                    std::mem::take(&mut view.entered)
                        .into_iter()
                        .chain(Some(view.typed.clone()).filter(|typed| !typed.is_empty())),
                )
                .join("\n");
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
            _ => {}
        }
    }
}

//! `yoke run`: runs the standard loop over all the stages.

use crate::options::Options;
use crate::slash::read_command;
use crate::terminal::{self, quoted, say};
use crate::{conversations, first_device, input, progress, signals, wiring};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use yoke_agent::transcript::{Context, Error, Message, Part, PlanStage, Result, Role};
use yoke_agent::{Agent, Next, Transcript};
use yoke_text::clip;

/// Piped input past this size goes into a file, so that it cannot fill the window, if the model
/// has a tool to open that with.
const LARGE_INPUT_BYTES: usize = 12_000;

#[derive(clap::Args)]
pub struct Args {
    /// The task, or a /command. Piped input is added to it; `-` waits for that however long it takes
    task: Vec<String>,
    /// Keep the conversation in this file, and continue it if it exists
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Continue this folder's latest conversation
    #[arg(long = "continue")]
    resume: bool,
    /// Show the model a picture; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    /// Change nothing, and answer with a plan that `yoke approve` accepts
    #[arg(long)]
    plan: bool,
    /// Print the records on stdout, in place of the answer
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<u8> {
    let named = conversations::selected(args.transcript.as_deref(), args.resume)?;
    let existing = match &named {
        Some(path) if path.exists() => Some(Transcript::open(path)?),
        _ => None,
    };
    let task = Task::read(args, existing.is_none())?;
    if task.is_none() && existing.as_ref().is_none_or(|transcript| transcript.state().is_empty()) {
        let problem = if existing.is_some() {
            "the transcript is empty, and there is no task"
        } else {
            "there is no task"
        };
        return Err(
            Error::usage(problem).hint("give one, as in: yoke run \"What is in this folder?\"")
        );
    }
    let context = existing.as_ref().and_then(|transcript| transcript.state().context());
    let settings = first_device::load(&args.options, context)?;
    wiring::warn_of_settings(&settings);
    let streams = io::stdout().is_terminal() && !args.json && settings.schema.is_none();
    let mut agent = wiring::agent(settings)?;
    if streams {
        agent = agent.with_listener(progress::live_reply(true));
    }
    let mut plans = args.plan;
    let prompt = match task {
        Some(mut task) => {
            let command = read_command(&std::mem::take(&mut task.words), &agent)?;
            plans |= command.plans;
            Some(task.into_message(command.message, can_open_files(&agent, context))?)
        }
        None => None,
    };
    if let (None, Some(transcript)) = (&prompt, &existing)
        && let Some(tool) = wiring::tool_of_a_program(&agent, transcript.state())
    {
        return Err(Error::usage(format!(
            "a call of `{tool}` is open, and there is no such tool here"
        ))
        .hint("go on in the program that has it, or send a new message to drop the call"));
    }
    // The model is opened first, so that a wrong device name fails before a transcript is created.
    if prompt.is_some()
        || existing.as_ref().is_some_and(|transcript| transcript.state().answer().is_none())
    {
        agent.model()?;
    }
    let path = named.map_or_else(conversations::new_path, Ok)?;
    let mut transcript = existing.map_or_else(|| Transcript::open(&path), Ok)?;
    conversations::register(transcript.path().unwrap_or(&path), agent.workspace().root());
    announce(&transcript, &path, agent.workspace().root());
    transcript.watch(progress::show_record);
    if args.json {
        transcript.watch(|record, _| {
            if terminal::print(record.to_line()).is_err() {
                signals::mark_output_closed();
            }
        });
    }
    signals::catch_signals()?;
    let steps_before = transcript.state().steps().len();
    agent.start_session();
    if plans {
        agent.set_plan(&mut transcript, PlanStage::Planning)?;
    }
    if let Some(prompt) = prompt {
        agent.prompt(&mut transcript, prompt)?;
    }
    let end = agent.run(&mut transcript)?;
    agent.end_session(&transcript, "other");
    if signals::is_output_closed() {
        return Ok(0);
    }
    let was_shown = args.json || (streams && transcript.state().steps().len() > steps_before);
    let code =
        super::status::report_outcome(&end, transcript.state(), agent.settings(), !was_shown)?;
    if end != Next::Done {
        say(format_args!("to go on: yoke run --transcript {}", quoted(path.display())));
    }
    Ok(code)
}

fn announce(transcript: &Transcript, path: &Path, workspace: &Path) {
    let state = transcript.state();
    wiring::warn_of_damage(state);
    if !state.is_empty() {
        let is_here = std::env::current_dir().is_ok_and(|here| here == workspace);
        let place =
            if is_here { String::new() } else { format!(", working in {}", workspace.display()) };
        say(format_args!(
            "continuing {} after {} steps{place}",
            path.display(),
            state.steps().len()
        ));
    }
}

/// Whether the model has a tool that can open a file of piped input.
fn can_open_files(agent: &Agent, context: Option<&Context>) -> bool {
    let is_offered =
        |name| context.is_none_or(|context| context.tools.iter().any(|tool| tool.name == name));
    let is_on = |name| agent.settings().builtin_tools.iter().any(|tool| tool == name);
    ["read", "bash"].into_iter().any(|name| is_on(name) && is_offered(name))
}

/// What the user gave on the command line and on stdin.
struct Task {
    words: String,
    piped: String,
    images: Vec<Part>,
}

impl Task {
    fn read(args: &Args, needs_input: bool) -> Result<Option<Self>> {
        let (words, piped) = input::words_and_stdin(&args.task, needs_input)?;
        let task =
            Self { words, piped: input::as_text(&piped), images: input::images(&args.images)? };
        let is_empty =
            task.words.trim().is_empty() && task.piped.trim().is_empty() && task.images.is_empty();
        Ok(if is_empty { None } else { Some(task) })
    }

    /// `start` is what the words have become.
    fn into_message(self, start: Message, can_open_files: bool) -> Result<Message> {
        let mut piped = self.piped;
        if piped.len() > LARGE_INPUT_BYTES && can_open_files {
            let file = yoke_agent::tools::store_blob(piped.as_bytes())?;
            let size = format!("{} bytes, {} lines", piped.len(), piped.lines().count());
            piped = format!(
                "The piped input ({size}) is in the file {} for you to read. It begins:\n{}",
                file.display(),
                clip(&piped, 500)
            );
        }
        let mut parts = start.content.into_iter();
        let words = parts.next().and_then(|first| first.as_text().map(String::from));
        let text = input::join(words.unwrap_or_default(), &piped);
        let text = if text.is_empty() { None } else { Some(Part::text(text)) };
        Ok(Message::new(Role::User, text.into_iter().chain(parts).chain(self.images).collect()))
    }
}

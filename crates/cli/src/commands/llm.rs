//! `yoke llm`: one turn of a model.

use crate::options::Options;
use crate::terminal::{self, print, print_json, print_line};
use crate::{input, progress, signals, wiring};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use yoke_agent::model::{Request, Sink};
use yoke_agent::transcript::{
    Error, ErrorKind, Fold, Message, Record, Result, Stop, StreamEvent, ToolSpec,
};
use yoke_agent::{Agent, Next, State, Transcript};
use yoke_sys::{env, read_user_file};
use yoke_text::json_line;

/// How many times the model is asked in all, if its answers do not fit the schema.
const MAX_TRIES: usize = 3;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Plain text
    Text,
    /// JSON lines: a transcript in, stream events out
    Typed,
}

/// What `llm` and `template` add to a conversation.
#[derive(clap::Args)]
pub struct PromptArgs {
    /// The prompt. Piped text is added to it
    pub prompt: Vec<String>,
    /// Offer the tools in this JSON file [env: YOKE_TOOLS]
    #[arg(long, value_name = "FILE", conflicts_with = "agent")]
    tools: Option<PathBuf>,
    /// Add what `yoke run` would: the system text and the tools of the settings
    #[arg(long)]
    pub agent: bool,
    /// Show the model a picture; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
pub struct Args {
    /// What stdin holds
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    input_format: Format,
    /// What to print
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
    /// Accepted; JSON is the only encoding
    #[arg(long, value_name = "ENCODING", value_parser = ["json"])]
    input_encoding: Option<String>,
    /// Accepted; JSON is the only encoding
    #[arg(long, value_name = "ENCODING", value_parser = ["json"])]
    output_encoding: Option<String>,
    /// Print the request as {url, headers, body}, without the key, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    prompt_args: PromptArgs,
}

impl PromptArgs {
    /// Reads stdin, and returns the conversation with the prompt added. With typed input it also
    /// returns the prompt's record, which the caller's transcript does not have yet.
    pub fn read(&self, format: Format) -> Result<(State, Option<Record>)> {
        let (mut state, text) = match format {
            Format::Typed => (State::read(input::piped_stdin()?)?, self.prompt.join(" ")),
            Format::Text => {
                let (words, piped) = input::words_and_stdin(&self.prompt, true)?;
                (State::default(), input::join(words, &input::as_text(&piped)))
            }
        };
        let mut message = Message::user(&text);
        message.content.extend(input::images(&self.images)?);
        let mut new_prompt = None;
        if !text.is_empty() || !self.images.is_empty() {
            let prompt = Record::from(message);
            state.apply(&prompt);
            if format == Format::Typed {
                new_prompt = Some(prompt);
            }
        }
        if state.is_empty() {
            return Err(Error::usage("there is nothing to answer")
                .hint("give a prompt, or a transcript on stdin with --input-format typed"));
        }
        Ok((state, new_prompt))
    }

    /// The request of a bare `llm`: its input, and what the flags add.
    pub fn bare_request(&self, agent: &Agent, state: &State) -> Result<Request> {
        let recorded = state.context().cloned().unwrap_or_default();
        let tools = match self.tools.clone().or(env("YOKE_TOOLS").map(PathBuf::from)) {
            Some(file) => read_tools(&file)?,
            None => recorded.tools,
        };
        let system = self.options.system.clone().unwrap_or(recorded.system);
        let instruction = agent
            .answer_schema()
            .map(|schema| schema.instruction())
            .filter(|instruction| !system.contains(instruction));
        Ok(agent.request(state, &input::join(system, &instruction.unwrap_or_default()), tools))
    }
}

pub fn read_tools(file: &Path) -> Result<Vec<ToolSpec>> {
    ToolSpec::parse_list(&read_user_file(file)?).map_err(|error| error.about(file.display()))
}

pub fn run(args: &Args) -> Result<u8> {
    if args.dry_run {
        return print_request(args).map(|()| 0);
    }
    let is_typed = args.output_format == Format::Typed;
    let mut stop = None;
    let mut live = progress::live_reply(io::stderr().is_terminal());
    // In a pipe, text cannot be taken back after a retry, so it waits for the end of the turn.
    let is_live = !is_typed && io::stdout().is_terminal();
    let mut sink = |event: StreamEvent| {
        if is_live {
            live(&event)
        } else {
            progress::show_notice(&event)
        }
        if is_typed && print_json(&event).is_err() {
            signals::mark_output_closed();
        }
        if let StreamEvent::Error(error) = event {
            stop = Some(error);
        }
    };
    match take_turn(args, is_live, &mut sink) {
        Err(error) if error.kind() == ErrorKind::ClosedPipe => return Ok(0),
        Err(error) => sink(StreamEvent::Error(Stop::from(&error))),
        Ok(()) => {}
    }
    match stop {
        Some(stop) if !signals::is_output_closed() => Ok(terminal::report(&stop)),
        _ => Ok(0),
    }
}

fn print_request(args: &Args) -> Result<()> {
    let prompt_args = &args.prompt_args;
    let (state, _) = prompt_args.read(args.input_format)?;
    let mut settings =
        prompt_args.options.load(state.context()).inspect(wiring::warn_of_settings)?;
    settings.is_dry_run = true;
    settings.fallback_device = None;
    let device = settings.catalog().resolve(&settings.device).to_string();
    let sends_nothing = || {
        Error::usage(format!("{device} sends no request"))
            .hint("name a server with -d; `yoke template` prints a local model's prompt")
    };
    // Opening a local model may start a download.
    if device.starts_with("local/") {
        return Err(sends_nothing());
    }
    let mut agent = wiring::unattended_agent(settings)?;
    let request = if prompt_args.agent {
        agent.next_request(&state)?
    } else {
        prompt_args.bare_request(&agent, &state)?
    };
    let preview = agent.model()?.preview(&request, &mut |event| progress::show_notice(&event))?;
    print_json(&preview.ok_or_else(sends_nothing)?)
}

fn take_turn(args: &Args, is_live: bool, sink: Sink<'_>) -> Result<()> {
    let prompt_args = &args.prompt_args;
    let is_typed = args.output_format == Format::Typed;
    let (state, prompt) = prompt_args.read(args.input_format)?;
    let settings = prompt_args.options.load(state.context())?;
    // A shell loop runs this filter at every step, so it warns only at the start of a turn.
    if state.turn().is_empty() {
        wiring::warn_of_damage(&state);
        wiring::warn_of_settings(&settings);
    }
    let mut agent = wiring::agent(settings)?;
    if !prompt_args.agent || matches!(agent.next(&state), Next::Model | Next::Compact) {
        agent.model()?;
    }
    signals::catch_signals()?;
    if let Some(prompt) = prompt
        && is_typed
    {
        print(prompt.to_line())?;
    }
    let mut transcript = Transcript::from_state(state, yoke_sys::stdin_path());
    if prompt_args.agent {
        prepare_turn(&mut agent, &mut transcript, is_typed)?;
    }
    let holds_text = agent.answer_schema().is_some() && !is_typed;
    for tries in 1.. {
        let mut fold = Fold::default();
        let mut folded = None;
        let mut tee = |event: StreamEvent| {
            folded = fold.push(event.clone());
            if !(holds_text && matches!(event, StreamEvent::Text { .. })) {
                sink(event);
            }
        };
        if prompt_args.agent {
            agent.propose(transcript.state(), &mut tee);
        } else {
            let request = prompt_args.bare_request(&agent, transcript.state())?;
            agent.stream(&request, &mut tee)?;
        }
        if is_typed {
            break;
        }
        let Some(record @ Record::Message(message)) = &folded else { break };
        match message.meta.as_ref().and_then(|meta| meta.fault.as_ref()) {
            Some(fault) if tries == MAX_TRIES => {
                return Err(Error::failed(format!(
                    "the model gave no valid reply in {tries} tries: {fault}"
                )));
            }
            Some(_) => transcript.take_in(record),
            None => return print_reply(message, &agent, is_live && !holds_text),
        }
    }
    Ok(())
}

/// The records that come before the turn are printed too, for the next filter to append.
fn prepare_turn(agent: &mut Agent, transcript: &mut Transcript, is_typed: bool) -> Result<()> {
    if is_typed {
        transcript.watch(|record, _| {
            if print(record.to_line()).is_err() {
                signals::mark_output_closed();
            }
        });
    }
    agent.prepare_turn(transcript)
}

fn print_reply(message: &Message, agent: &Agent, text_was_shown: bool) -> Result<()> {
    let text = message.text();
    match agent.answer_schema().and_then(|schema| schema.value_in(&text).ok()) {
        Some(value) => print_json(&value)?,
        None if text_was_shown || text.is_empty() => {}
        None => print_line(text)?,
    }
    if message.was_cut_short() {
        terminal::warn("the reply was cut off at the output limit");
    }
    message.calls().try_for_each(|call| {
        print(json_line(&serde_json::json!({"name": call.name, "arguments": call.arguments()})))
    })
}

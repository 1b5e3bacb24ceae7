//! Getting a local model, and looking inside it: `pull`, `tokens`, `next`, `complete`, `template`, `parse`.

use super::llm::{Format, PromptArgs, read_tools};
use crate::options::ModelFlags;
use crate::terminal::{display, eprint_faint, print, print_json, print_line};
use crate::{input, signals, wiring};
use serde_json::json;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use yoke_agent::model::Request;
use yoke_agent::transcript::Record;
use yoke_agent::{Error, Message, Result, Settings};
use yoke_local::{Candidate, Local, Tokenizer};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download a model, and convert it to GGUF if need be
    Pull {
        /// OWNER/REPO[:QUANT], a folder of safetensors, or default
        model: Option<String>,
        #[command(flatten)]
        flags: ModelFlags,
    },
    /// Split text into a model's tokens
    Tokens(Text),
    /// Show the likeliest next tokens
    Next {
        /// How many
        #[arg(short = 'k', long = "top", value_name = "K", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
        count: u32,
        /// Pick each token yourself
        #[arg(short, long, requires = "text")]
        interactive: bool,
        #[command(flatten)]
        text: Text,
    },
    /// Continue raw text, with no chat template
    Complete {
        /// The same as --max-output-tokens [default: 256]
        #[arg(long, value_name = "N")]
        max_tokens: Option<u64>,
        #[command(flatten)]
        text: Text,
    },
    /// Print the exact text that a model will read for a prompt, or for a transcript on stdin
    Template {
        /// Print the text and its tokens as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        prompt_args: Box<PromptArgs>,
    },
    /// Filter: read a model's raw reply on stdin, and print the message that yoke makes of it
    Parse {
        /// The tools that it was offered, as a JSON file
        #[arg(long, value_name = "FILE")]
        tools: Option<PathBuf>,
        #[command(flatten)]
        flags: ModelFlags,
    },
}

#[derive(clap::Args)]
pub struct Text {
    /// The text; special tokens in it count [default: stdin]
    text: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: ModelFlags,
}

impl Text {
    fn read(&self) -> Result<String> {
        match &self.text {
            Some(text) if text != "-" => Ok(text.clone()),
            None if io::stdin().is_terminal() => {
                Err(Error::usage("there is no text").hint("give it as an argument, or on stdin"))
            }
            _ => Ok(String::from_utf8_lossy(&input::read_stdin()?).into()),
        }
    }
}

fn model_name(settings: &Settings) -> Result<String> {
    let name =
        settings.catalog().resolve(&settings.device).strip_prefix("local/").map(String::from);
    name.ok_or_else(|| {
        Error::usage(format!("{} is not a local model", settings.device))
            .hint("pass -d local/default or -d local/OWNER/REPO")
    })
}

fn open(settings: &Settings) -> Result<Local> {
    wiring::open_local(&model_name(settings)?, settings)
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::Pull { model, flags } => pull(model, &flags.load()?),
            Self::Tokens(args) => tokens(&args),
            Self::Next { count, interactive, text } => next(&text, count as usize, interactive),
            Self::Complete { max_tokens, text } => complete(&text, max_tokens),
            Self::Template { json, prompt_args } => template(&prompt_args, json),
            Self::Parse { tools, flags } => parse(tools.as_deref(), &flags.load()?),
        }
        .map(|()| 0)
    }
}

fn pull(model: Option<String>, settings: &Settings) -> Result<()> {
    let named = model
        .map(|model| settings.catalog().resolve(&model).trim_start_matches("local/").to_string());
    let name = named.unwrap_or_else(|| model_name(settings).unwrap_or("default".into()));
    signals::catch_signals()?;
    print_line(yoke_local::pull(&name, &signals::interrupt())?.to_string_lossy())
}

fn tokens(args: &Text) -> Result<()> {
    let text = args.read()?;
    let tokens = Tokenizer::open(&model_name(&args.flags.load()?)?)?.tokens(&text);
    if args.json {
        return print_json(&json!({"tokens": tokens}));
    }
    display(
        tokens
            .iter()
            .map(|token| format!("{:>7}  {:?}\n", token.id, token.piece))
            .collect::<String>(),
    )
}

fn bars(candidates: &[Candidate]) -> String {
    let line = |(rank, candidate): (usize, &Candidate)| {
        let piece = format!("{:?}", candidate.token.piece);
        let bar = "█".repeat((candidate.probability * 40.0).round() as usize);
        format!("{rank:>3}  {piece:18} {:.3}  {bar}", candidate.probability).trim_end().to_string()
            + "\n"
    };
    (1..).zip(candidates).map(line).collect()
}

fn next(args: &Text, count: usize, interactive: bool) -> Result<()> {
    let text = args.read()?;
    let mut model = open(&args.flags.load()?)?;
    let mut tokens = model.encode(&text);
    let start = tokens.len();
    loop {
        let candidates = model.next(&tokens, count)?;
        if !interactive {
            return if args.json {
                print_json(&json!({"candidates": candidates}))
            } else {
                display(bars(&candidates))
            };
        }
        let so_far = format!("{text}{}", model.decode(&tokens[start..])?);
        eprint_faint(&format!(
            "\n{so_far}\n{}number, Enter for 1, u to undo, q to end > ",
            bars(&candidates)
        ));
        let mut line = String::new();
        match (io::stdin().read_line(&mut line)?, line.trim()) {
            (0, _) | (_, "q") => {
                return if args.json {
                    print_json(&json!({"text": so_far}))
                } else {
                    print_line(so_far)
                };
            }
            (_, "u") => tokens.truncate(start.max(tokens.len() - 1)),
            (_, choice) => {
                let rank = if choice.is_empty() { Some(1) } else { choice.parse::<usize>().ok() };
                if let Some(candidate) = rank.and_then(|rank| candidates.get(rank.checked_sub(1)?))
                {
                    tokens.push(candidate.token.id);
                }
            }
        }
    }
}

fn complete(args: &Text, max_tokens: Option<u64>) -> Result<()> {
    let text = args.read()?;
    let mut settings = args.flags.load()?;
    settings.sampling.max_output_tokens = max_tokens.or(settings.sampling.max_output_tokens);
    let mut model = open(&settings)?;
    let interrupt = signals::interrupt();
    let mut shown = Ok(());
    let completion = model.complete(&text, &settings.sampling, &interrupt, &mut |text| {
        if !args.json && shown.is_ok() {
            shown = print(text).inspect_err(|_| interrupt.raise());
        }
    });
    let completion = shown.and(completion)?;
    if args.json { print_json(&completion) } else { print("\n") }
}

fn template(prompt_args: &PromptArgs, json: bool) -> Result<()> {
    let (state, _) = prompt_args.read(if prompt_args.prompt.is_empty() {
        Format::Typed
    } else {
        Format::Text
    })?;
    let settings = &prompt_args.options.load(state.context())?;
    let mut agent = wiring::agent(settings.clone())?;
    let tokenizer = Tokenizer::open(&model_name(settings)?)?;
    let is_guided = tokenizer.is_guided(&settings.local)?;
    let mut request = match state.context() {
        None if prompt_args.agent => {
            let context = agent.context(is_guided);
            agent.request(&state, &context.system, context.tools)
        }
        _ => prompt_args.bare_request(&agent, &state)?,
    };
    if is_guided && (prompt_args.agent || state.context().is_some()) {
        agent.add_hints(&mut request, &state);
    }
    let examples = settings.examples.as_deref().map(yoke_sys::read_user_file).transpose()?;
    let (text, tokens) = tokenizer.prompt(
        &settings
            .protocol
            .for_device(tokenizer.has_template(), &request)
            .render(&request, examples.as_deref()),
        &settings.local,
    )?;
    if json { print_json(&json!({"text": text, "tokens": tokens})) } else { print(text) }
}

fn parse(tools: Option<&Path>, settings: &Settings) -> Result<()> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("there is no reply").hint("give the model's text on stdin"));
    }
    let mut request = Request::new([Message::user("Go on.")]);
    request.tools = tools.map(read_tools).transpose()?.unwrap_or_default();
    request.sampling = settings.sampling.clone();
    let reply = input::as_text(&input::read_stdin()?);
    let message =
        Tokenizer::open(&model_name(settings)?)?.parse(&reply, &request, &settings.local)?;
    print(Record::from(message).to_line())
}

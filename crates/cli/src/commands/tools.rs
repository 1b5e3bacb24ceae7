//! `yoke tools` and `yoke exec`: the tools from the shell, behind the same gate as for a model.

use crate::options::Options;
use crate::search_model::SearchModel;
use crate::terminal::{self, eprint_faint, print, print_json, print_line, quoted, say, table};
use crate::{conversations, input, progress, signals, wiring};
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use yoke_agent::tools::search::Index;
use yoke_agent::tools::{Tool, Toolbox};
use yoke_agent::transcript::{Effect, Outcome, Ruling};
use yoke_agent::{Agent, Error, Result, Transcript, tokens_of};
use yoke_sys::read_user_file;
use yoke_text::clip;

/// The result goes to stdout and not to a model's window, so it may be much larger.
const PIPED_RESULT_BYTES: usize = 8 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tools, each with what its definition costs in tokens
    List {
        /// Start the MCP servers, even if their tools are cached
        #[arg(long)]
        refresh: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Find tools by keywords, as `tool_search` does
    Search {
        /// The keywords
        #[arg(required = true)]
        query: Vec<String>,
        /// How many to show
        #[arg(short = 'k', long, value_name = "N", default_value_t = 5)]
        limit: usize,
        #[command(flatten)]
        flags: Flags,
    },
    /// Call one tool, and print its result
    Call {
        /// The tool; one of an MCP server is mcp__SERVER__TOOL or SERVER.TOOL
        #[arg(required_unless_present = "transcript")]
        tool: Option<String>,
        /// A JSON object, NAME=VALUE pairs, or `-` for JSON on stdin
        arguments: Vec<String>,
        #[command(flatten)]
        direct: Direct,
    },
    /// Print the TypeScript declarations that scripts are checked against
    Types {
        /// Only these tools
        tools: Vec<String>,
        #[command(flatten)]
        flags: Flags,
    },
}

#[derive(clap::Args)]
pub struct Flags {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Direct {
    /// Record in this file, which keeps scripts' variables; alone, go on with its waiting call
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The script; `-` reads stdin
    #[arg(required_unless_present = "transcript")]
    file: Option<PathBuf>,
    #[command(flatten)]
    direct: Direct,
}

impl Flags {
    fn agent(&self) -> Result<Agent> {
        signals::catch_signals()?;
        wiring::agent(self.options.load(None).inspect(wiring::warn_of_settings)?)
    }
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::List { refresh, flags } => {
                let mut agent = flags.agent()?;
                let tools: Vec<&dyn Tool> =
                    agent.load_tools(refresh).iter().map(|tool| &**tool).collect();
                list(&tools, flags.json)?;
                let tokens: u64 = tools.iter().map(|tool| tokens_of(tool.spec())).sum();
                eprint_faint(&format!(
                    "{} tools, about {tokens} tokens on every turn unless they are deferred\n",
                    tools.len()
                ));
            }
            Self::Search { query, limit, flags } => {
                let mut agent = flags.agent()?;
                let model = SearchModel::of(agent.settings())?;
                let tools: Vec<&dyn Tool> =
                    agent.load_tools(false).iter().map(|tool| &**tool).collect();
                let index = Index::new(tools.iter().map(|tool| tool.spec()));
                let found = match model {
                    Some(model) => index.search_with(&query.join(" "), limit, &model)?,
                    None => index.search(&query.join(" "), limit),
                };
                list(&Vec::from_iter(found.into_iter().map(|place| tools[place])), flags.json)?;
            }
            Self::Call { tool, arguments, direct } => {
                let call = match tool {
                    Some(tool) => Some((tool, parse(&arguments)?)),
                    None => None,
                };
                return direct.call(call);
            }
            Self::Types { tools, flags } => {
                let mut agent = flags.agent()?;
                let names: Vec<String> =
                    tools.iter().map(|name| full_name(name, agent.load_tools(false))).collect();
                if let Some(unknown) =
                    names.iter().find(|name| agent.load_tools(false).get(name).is_none())
                {
                    return Err(Error::usage(format!("there is no tool `{unknown}`"))
                        .hint("`yoke tools list` has their names"));
                }
                let types = agent.script_types(|name| {
                    names.is_empty() || names.iter().any(|wanted| wanted == name)
                });
                if flags.json { print_json(&json!({"types": types})) } else { print(types) }?;
            }
        }
        signals::interrupt().check().map(|()| 0)
    }
}

fn list(tools: &[&dyn Tool], as_json: bool) -> Result<()> {
    let entry = |tool: &&dyn Tool| {
        let spec = tool.spec();
        let is_blank = |text: &str| text.trim().is_empty();
        let bare = spec
            .parameters()
            .filter(|(_, schema)| schema["description"].as_str().is_none_or(is_blank))
            .map(|(name, _)| name);
        json!({
            "name": spec.name, "description": spec.description, "input_schema": spec.input_schema, "output_schema": tool.output_schema(),
            "server": tool.server().map(|(server, _)| server), "read_only": tool.is_harmless(), "tokens": tokens_of(spec),
            "missing_description": is_blank(&spec.description), "undescribed_parameters": Vec::from_iter(bare),
        })
    };
    if as_json {
        return print_json(&Vec::from_iter(tools.iter().map(entry)));
    }
    let row = |tool: &&dyn Tool| {
        let spec = tool.spec();
        let about = spec.description.trim().lines().next().unwrap_or("MISSING: no description");
        [
            spec.name.clone(),
            tokens_of(spec).to_string(),
            if tool.is_harmless() { "yes" } else { "no" }.into(),
            clip(about, 80).into(),
        ]
    };
    table(["tool", "tokens", "read-only", "description"], tools.iter().map(row))
}

/// Expands `SERVER.TOOL`, or a bare name that only one MCP server has, to the tool's full name.
fn full_name(name: &str, tools: &Toolbox) -> String {
    let is_match = |(server, own): (&str, &str)| {
        own == name || [".", "/", "__"].iter().any(|mark| name == format!("{server}{mark}{own}"))
    };
    let matches: Vec<_> = tools.iter().filter(|tool| tool.server().is_some_and(is_match)).collect();
    match matches[..] {
        [only] if tools.get(name).is_none() => only.spec().name.clone(),
        _ => name.into(),
    }
}

/// Values stay text here; the tool's schema says which are numbers or lists.
pub fn parse(arguments: &[String]) -> Result<Value> {
    let bad = |cause: String| Error::usage(cause).hint("give one JSON object, or NAME=VALUE pairs");
    let json = |text: &str| {
        serde_json::from_str::<Map<String, Value>>(text)
            .map(Value::from)
            .map_err(|cause| bad(format!("the arguments are not a JSON object: {cause}")))
    };
    match arguments {
        [dash] if dash == "-" => json(&input::as_text(&input::read_stdin()?)),
        [object] if object.trim_start().starts_with(['{', '[']) => json(object),
        pairs => pairs
            .iter()
            .map(|pair| {
                pair.split_once('=').ok_or_else(|| bad(format!("`{pair}` is not NAME=VALUE")))
            })
            .collect(),
    }
}

pub fn exec(args: &ExecArgs) -> Result<u8> {
    let Some(file) = &args.file else { return args.direct.call(None) };
    let code = if file.as_os_str() == "-" {
        input::as_text(&input::read_stdin()?)
    } else {
        read_user_file(file)?
    };
    args.direct.call(Some(("execute".into(), json!({"code": code}))))
}

impl Direct {
    /// Makes the given call. If there is none, finishes the transcript's last call.
    fn call(&self, call: Option<(String, Value)>) -> Result<u8> {
        let path = self.transcript.clone().map_or_else(conversations::new_path, Ok)?;
        let existing = if path.exists() { Some(Transcript::open(&path)?) } else { None };
        let mut settings = self
            .flags
            .options
            .load(existing.as_ref().and_then(|old| old.state().context()))
            .inspect(wiring::warn_of_settings)?;
        settings.max_output_bytes = settings.max_output_bytes.max(PIPED_RESULT_BYTES);
        let mut agent = wiring::agent(settings)?;
        let mut transcript = existing.map_or_else(|| Transcript::open(&path), Ok)?;
        wiring::warn_of_damage(transcript.state());
        signals::catch_signals()?;
        let outcome = match call {
            Some((tool, arguments)) => {
                let tool = if tool == "execute" {
                    tool
                } else {
                    full_name(&tool, agent.load_tools(false))
                };
                agent.call(&mut transcript, &tool, &arguments)?
            }
            None => agent.finish_call(&mut transcript)?,
        };
        let state = transcript.state();
        let name = quoted(path.display());
        let Some(outcome) = outcome else {
            conversations::register_calls(
                transcript.path().unwrap_or(&path),
                agent.workspace().root(),
            );
            for (call, decision) in state.waiting() {
                say(format_args!(
                    "{} needs approval: {}",
                    progress::call_line(call),
                    decision.reason
                ));
            }
            say(format_args!(
                "run `yoke approve --transcript {name}` and then `yoke exec --transcript {name}`; or add an allow rule, or pass --autonomy alone"
            ));
            return Ok(4);
        };
        let calls = || {
            state
                .steps()
                .last()
                .into_iter()
                .flat_map(|step| step.every_call())
                .map(|(_, call)| call)
        };
        // Without --transcript, the file is kept only if a call may have changed something.
        if self.transcript.is_none()
            && calls()
                .all(|call| call.intent.as_ref().is_none_or(|intent| intent.effect == Effect::Read))
        {
            let _ = std::fs::remove_file(&path);
        } else if !state.checkpoints().is_empty() {
            conversations::register_calls(
                transcript.path().unwrap_or(&path),
                agent.workspace().root(),
            );
        }
        let is_invalid = calls().next().is_some_and(|call| call.ruling() == Some(Ruling::Invalid));
        self.print(&outcome).map(|()| if is_invalid { 2 } else { outcome.is_error.into() })
    }

    fn print(&self, outcome: &Outcome) -> Result<()> {
        let text = outcome.text();
        if self.flags.json {
            let data = outcome
                .extra
                .get("structuredContent")
                .cloned()
                .or_else(|| serde_json::from_str(&text).ok());
            let images =
                Vec::from_iter(outcome.content.iter().filter_map(|part| part.image.as_ref()));
            return print_json(
                &json!({"isError": outcome.is_error, "text": text, "data": data, "images": images}),
            );
        } else if outcome.is_error {
            terminal::say(text);
            return Ok(());
        }
        print_line(text)
    }
}

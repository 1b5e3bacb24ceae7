//! `yoke mcp`: logs in to servers, reads their resources and prompts, and serves yoke's tools.

use crate::options::{Layers, Listing, Options};
use crate::terminal::{print_json, print_line, say, table};
use crate::{conversations, signals, wiring};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use yoke_agent::tools::mcp::{Ask, Server, serve};
use yoke_agent::tools::{CallContext, Output};
use yoke_agent::transcript::Interrupt;
use yoke_agent::{Error, OnAsk, Result, Transcript};
use yoke_sys::env;
use yoke_text::clip;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a server to the settings
    Add(super::mcp_add::Args),
    /// Log in to a server by OAuth, in the browser that BROWSER names or the usual one
    Login(ServerArgs),
    /// Forget a server's tokens
    Logout(ServerArgs),
    /// List a server's resources, or print one
    Resources {
        /// The server
        server: String,
        /// The resource
        uri: Option<String>,
        #[command(flatten)]
        flags: Listing,
    },
    /// List a server's prompts, or print one, as for `| yoke run`
    Prompts {
        /// The server
        server: String,
        /// The prompt
        prompt: Option<String>,
        /// Its arguments, as NAME=VALUE
        arguments: Vec<String>,
        #[command(flatten)]
        flags: Listing,
    },
    /// Offer the tools to another client on stdin and stdout; with --code-mode, as search and scripts
    Serve {
        /// Record the calls in this file [default: a file in the state folder]
        #[arg(long, value_name = "FILE")]
        transcript: Option<PathBuf>,
        #[command(flatten)]
        options: Box<Options>,
    },
}

#[derive(clap::Args)]
pub struct ServerArgs {
    /// The server
    server: String,
    #[command(flatten)]
    layers: Layers,
}

fn with_server<T>(
    name: &str,
    layers: &Layers,
    work: impl FnOnce(&Server, &CallContext<'_>) -> Result<T>,
) -> Result<T> {
    let agent = wiring::agent(layers.load(None).inspect(wiring::warn_of_settings)?)?;
    let mut context = CallContext::new(agent.workspace());
    context.interrupt = signals::interrupt();
    signals::catch_signals()?;
    work(&agent.mcp_server(name)?, &context)
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::Add(args) => return super::mcp_add::run(&args),
            Self::Login(ServerArgs { server, layers }) => {
                with_server(&server, &layers, |server, context| {
                    server.log_in(context, open_in_browser)
                })?;
                say(format_args!("logged in to `{server}`"));
            }
            Self::Logout(ServerArgs { server, layers }) => {
                say(if with_server(&server, &layers, |server, _| Ok(server.log_out()))? {
                    "logged out"
                } else {
                    "there was no login"
                });
            }
            Self::Resources { server, uri, flags } => {
                show(&server, uri.map_or(Ask::Resources, Ask::Resource), &flags)?
            }
            Self::Prompts { server, prompt, arguments, flags } => {
                let arguments = super::tools::parse(&arguments)?;
                show(
                    &server,
                    prompt.map_or(Ask::Prompts, |prompt| Ask::Prompt(prompt, arguments)),
                    &flags,
                )?
            }
            Self::Serve { transcript, options } => run_server(transcript, &options)?,
        }
        Ok(0)
    }
}

fn open_in_browser(url: &str) {
    say(format_args!("to log in, open {url}"));
    let browser = env("BROWSER")
        .unwrap_or(if cfg!(target_os = "macos") { "open" } else { "xdg-open" }.into());
    let mut command = std::process::Command::new("sh");
    command.arg("-c").arg(format!("{browser} \"$1\"")).args(["sh", url]);
    // A failure is ignored, because the user can open the printed URL by hand.
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

fn show(server: &str, ask: Ask, flags: &Listing) -> Result<()> {
    let reply = with_server(server, &flags.layers, |server, context| server.ask(ask, context))?;
    let first = |entry: &Value, keys: &[&str]| {
        keys.iter().find_map(|key| entry[key].as_str()).unwrap_or_default().to_string()
    };
    if flags.json {
        return print_json(&reply);
    } else if let Some(entries) = reply.as_array() {
        let row = |entry: &Value| {
            [
                first(entry, &["uri", "uriTemplate", "name"]),
                clip(&first(entry, &["description", "title", "name"]), 100).into(),
            ]
        };
        return table(["name", "description"], entries.iter().map(row));
    }
    for entry in ["contents", "messages"].iter().filter_map(|key| reply[key].as_array()).flatten() {
        let item = entry.get("content").unwrap_or(entry);
        match item.get("resource").unwrap_or(item)["text"].as_str() {
            Some(text) => print_line(text)?,
            None => say("a part that is not text is left out; --json has it"),
        }
    }
    Ok(())
}

fn run_server(path: Option<PathBuf>, options: &Options) -> Result<()> {
    let mut settings = options.load(None).inspect(wiring::warn_of_settings)?;
    // The client acts for a model, so it must not approve calls. With no approver, they are denied.
    if settings.approver.is_none() {
        settings.on_ask = OnAsk::Deny;
    }
    let as_code = settings.code_mode || settings.defer_tools == yoke_agent::DeferTools::Always;
    let mut agent = wiring::unattended_agent(settings)?;
    let path = path.map_or_else(conversations::new_path, Ok)?;
    let transcript = Transcript::open(&path)?;
    conversations::register_calls(transcript.path().unwrap_or(&path), agent.workspace().root());
    signals::catch_signals()?;
    let tools = agent.tools_to_serve(as_code);
    let names: Vec<Value> = tools.iter().map(|tool| tool["name"].clone()).collect();
    let shared = Arc::new(Mutex::new(Some((agent, transcript))));
    let current = Arc::new(Mutex::new(Interrupt::default()));
    let inside = shared.clone();
    let running = current.clone();
    let run = move |name: &str, arguments: Value, interrupt: Interrupt| {
        let mut guard = inside.lock().unwrap_or_else(PoisonError::into_inner);
        let is_known = names.iter().any(|known| known == name);
        let (agent, transcript) = match guard.as_mut() {
            Some(session) if is_known => session,
            _ => return Output::error(format!("Unknown tool {:?}.", clip(name, 100))),
        };
        *running.lock().unwrap_or_else(PoisonError::into_inner) = interrupt.clone();
        agent.set_interrupt(interrupt);
        let outcome = agent.call(transcript, name, &arguments).and_then(|done| {
            done.ok_or_else(|| Error::failed("The approver has not allowed this call."))
        });
        let mut outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return Output::error(error.message()),
        };
        let mut output = Output::default();
        output.structured = outcome.extra.remove("structuredContent");
        output.is_error = outcome.is_error;
        output.content = outcome.content;
        output
    };
    let served = serve(tools, run, &signals::interrupt());
    current.lock().unwrap_or_else(PoisonError::into_inner).raise();
    // Dropping the agent stops its own servers and jobs.
    shared.lock().unwrap_or_else(PoisonError::into_inner).take();
    served
}

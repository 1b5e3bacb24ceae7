//! A configured server. It starts when it is first needed, and again a few times if it ends.

use super::connection::{Ask, Connection};
use super::handler::{Handler, McpHost};
use super::listing::{self, Listing};
use super::settings::glob_set;
use super::{Era, McpSettings, oauth};
use crate::sandbox::Access;
use crate::{CallContext, Workspace};
use globset::GlobSet;
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use yoke_text::digest;
use yoke_transcript::{Error, ErrorKind, Interrupt, Result};

const MAX_STARTS: usize = 4;
const STARTUP_SECONDS: f64 = 60.0;
const LOGIN_SECONDS: f64 = 600.0;
/// Marks the servers that a process descends from, since `yoke mcp serve` may find itself among its own.
const CHAIN: &str = "YOKE_MCP_CHAIN";

/// An MCP server.
pub struct Server {
    pub(super) settings: McpSettings,
    handler: Handler,
    /// Which of its tools are offered; nothing stands for all.
    filter: Option<GlobSet>,
    excluded: GlobSet,
    cache_folder: PathBuf,
    live: Mutex<Live>,
}

#[derive(Default)]
struct Live {
    connection: Option<Arc<Connection>>,
    /// What it offers, as of the last time that it was asked.
    listing: Option<Listing>,
    starts: usize,
}

impl Server {
    /// Starts nothing yet.
    pub fn new(
        name: &str,
        settings: &McpSettings,
        workspace: &Workspace,
        host: Option<Arc<dyn McpHost>>,
    ) -> Result<Self> {
        let settings = settings
            .check()
            .and_then(|()| settings.expanded(workspace))
            .map_err(|error| about(name, error))?;
        let handler = Handler {
            server: name.into(),
            state_folder: workspace.folders().state.clone(),
            host,
            elicitation: settings.elicitation,
            open_questions: Arc::default(),
            has_new_tools: Arc::default(),
            roots: settings.roots_in(workspace),
        };
        let globs = |key, patterns| glob_set(key, patterns).map_err(|error| about(name, error));
        Ok(Self {
            filter: settings.tools.as_deref().map(|tools| globs("tools", tools)).transpose()?,
            excluded: globs("exclude_tools", &settings.exclude_tools)?,
            cache_folder: workspace.folders().cache.clone(),
            live: Mutex::default(),
            settings,
            handler,
        })
    }

    /// Whether the settings let the tool with this name through.
    pub(super) fn offers(&self, tool: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(tool))
            && !self.excluded.is_match(tool)
    }

    /// Whether its tools may have changed since [`tools_of`](super::tools_of) last listed them.
    pub fn has_new_tools(&self) -> bool {
        self.handler.has_new_tools.load(Ordering::SeqCst)
    }

    /// What it offers, if it has been started. It is asked again if it has said that this changed.
    /// Such a list is not cached, since a server that starts anew has its first one again.
    pub(super) fn current_listing(&self, context: &CallContext<'_>) -> Option<Listing> {
        let mut live = yoke_sys::lock(&self.live);
        let connection = live.connection.clone()?;
        if self.handler.has_new_tools.swap(false, Ordering::SeqCst) {
            let seconds = self.settings.startup_timeout.unwrap_or(STARTUP_SECONDS);
            let listing = async move { Listing::of(&connection).await };
            if let Ok(listing) = self.within(seconds, &context.interrupt, listing) {
                live.listing = Some(listing);
            }
        }
        live.listing.clone()
    }

    fn cache_file(&self) -> PathBuf {
        listing::cache_file(&self.settings, &self.cache_folder)
    }

    pub(super) fn cached_listing(&self) -> Option<Listing> {
        Listing::cached(&self.cache_file())
    }

    /// Its name in the settings.
    pub fn name(&self) -> &str {
        &self.handler.server
    }

    /// Sends one request. It is never sent twice, whatever happens to the server.
    pub fn ask(&self, ask: Ask, context: &CallContext<'_>) -> Result<Value> {
        let limit = self.settings.timeout.unwrap_or(context.workspace.timeout.as_secs_f64());
        let connection = self.connect(context)?;
        let reply = self.within(
            limit.min(context.time_left.as_secs_f64()),
            &context.interrupt,
            async move { connection.ask(ask).await },
        );
        reply.map_err(|error| about(self.name(), error))
    }

    /// The connection, which is opened if it is not.
    pub(super) fn connect(&self, context: &CallContext<'_>) -> Result<Arc<Connection>> {
        let mut live = yoke_sys::lock(&self.live);
        if let Some(open) = live.connection.as_ref().filter(|connection| connection.is_open()) {
            return Ok(open.clone());
        } else if live.starts >= MAX_STARTS {
            return Err(about(
                self.name(),
                Error::failed(format!("it is down, after {MAX_STARTS} starts")),
            ));
        }
        live.starts += 1;
        let (connection, listing) =
            self.start(context).map_err(|error| about(self.name(), error))?;
        let offered = live.listing.take().or_else(|| self.cached_listing());
        if offered.is_some_and(|offered| offered.tools != listing.tools) {
            self.handler.has_new_tools.store(true, Ordering::SeqCst);
        }
        listing.store(&self.cache_file());
        live.listing = Some(listing);
        Ok(live.connection.insert(Arc::new(connection)).clone())
    }

    fn start(&self, context: &CallContext<'_>) -> Result<(Connection, Listing)> {
        let mut settings = self.settings.clone();
        let handler = self.handler.clone();
        let eras = match settings.protocol {
            Era::Auto if self.cached_listing().is_some_and(|known| known.is_legacy) => {
                vec![Era::Legacy, Era::Auto]
            }
            // Some old servers die of the question which era they speak.
            // A new one that is slow to start is taken for an old one.
            Era::Auto if settings.url.is_none() => vec![Era::Auto, Era::Legacy, Era::Modern],
            Era::Auto => vec![Era::Auto, Era::Legacy],
            era => vec![era],
        };
        let mut tries = Vec::new();
        for era in eras {
            // A last resort's failure says least about the server.
            let is_last_resort =
                settings.sse || (era == Era::Modern && settings.protocol == Era::Auto);
            let command = self.command(context.workspace)?;
            tries.push(Attempt { era, command, uses_sse: false, is_last_resort });
        }
        if settings.url.is_some() && settings.protocol != Era::Modern {
            let is_last_resort = !settings.sse;
            let sse = Attempt { era: Era::Legacy, command: None, uses_sse: true, is_last_resort };
            tries.insert(if settings.sse { 0 } else { tries.len() }, sse);
        }
        let seconds = settings.startup_timeout.unwrap_or(STARTUP_SECONDS);
        let start = async move {
            let mut failure = None;
            for Attempt { era, command, uses_sse, is_last_resort } in tries {
                settings.sse = uses_sse;
                match Connection::open(&settings, command, era, handler.clone()).await {
                    Ok(connection) => return list_and_watch(connection).await,
                    Err(error) if error.kind() == ErrorKind::Usage => return Err(error),
                    Err(_) if is_last_resort && failure.is_some() => {}
                    Err(error) => failure = Some(error),
                }
            }
            Err(failure.unwrap_or_else(|| Error::failed("it was not tried")))
        };
        self.within(seconds, &context.interrupt, start)
            .map_err(|error| error.about("it did not start"))
    }

    fn command(&self, workspace: &Workspace) -> Result<Option<Command>> {
        let McpSettings { command: words, folder, sandbox, .. } = &self.settings;
        let Some(program) = words.first() else { return Ok(None) };
        let chain = yoke_sys::env(CHAIN).unwrap_or_default();
        let link = digest(format!("{words:?} {folder:?}"));
        if chain.contains(&link[..16]) {
            return Err(Error::usage("it is left out, as it would start itself without end"));
        }
        let program = if program.contains('/') { folder.join(program) } else { program.into() };
        let mut command = workspace.command(
            program,
            folder,
            if *sandbox { Access::Workspace } else { Access::Outside },
        )?;
        if !sandbox {
            command.envs(workspace.hardened_env(words, folder));
        }
        command.args(&words[1..]).envs(self.settings.variables()?);
        command.env(CHAIN, format!("{chain}{}:", &link[..16]));
        Ok(Some(command))
    }

    fn within<T: Send + 'static>(
        &self,
        seconds: f64,
        interrupt: &Interrupt,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let mut used = Duration::ZERO;
        let mut last_look = Instant::now();
        yoke_net::spawn_and_wait(work, interrupt, || {
            if self.handler.open_questions.load(Ordering::SeqCst) == 0 {
                used += last_look.elapsed();
            }
            last_look = Instant::now();
            if used.as_secs_f64() > seconds {
                return Err(Error::failed(format!("it timed out after {seconds} s")));
            }
            Ok(())
        })?
    }

    /// Logs in through a browser. `show` gets the URL that the user must visit.
    pub fn log_in(
        &self,
        context: &CallContext<'_>,
        show: impl FnOnce(&str) + Send + 'static,
    ) -> Result<()> {
        if self.settings.url.is_none() {
            return Err(about(self.name(), Error::usage("only a server with a `url` has a login")));
        }
        // A refusal says where to log in, and is kept for that.
        let _ = self.start(context);
        let state = self.handler.state_folder.clone();
        let settings = self.settings.clone();
        let login = async move { oauth::log_in(&state, settings, show).await };
        let login = self.within(LOGIN_SECONDS, &context.interrupt, login);
        login.map_err(|error| about(self.name(), error.about("the login failed")))
    }

    /// Forgets the tokens, and says whether there were any.
    pub fn log_out(&self) -> bool {
        self.settings
            .url
            .as_deref()
            .is_some_and(|url| oauth::log_out(&self.handler.state_folder, url))
    }
}

/// One way to try to reach a server.
struct Attempt {
    era: Era,
    command: Option<Command>,
    uses_sse: bool,
    is_last_resort: bool,
}

async fn list_and_watch(connection: Connection) -> Result<(Connection, Listing)> {
    let listing = Listing::of(&connection).await?;
    if !listing.is_legacy && connection.about()["capabilities"]["tools"]["listChanged"] == true {
        connection.watch_tools().await;
    }
    Ok((connection, listing))
}

fn about(server: &str, error: Error) -> Error {
    error.about(format_args!("the MCP server `{server}`"))
}

impl Drop for Server {
    fn drop(&mut self) {
        let live = self.live.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(connection) = live.connection.take().and_then(Arc::into_inner) {
            let _ = yoke_net::spawn_and_wait(connection.close(), &Interrupt::default(), || Ok(()));
        }
    }
}

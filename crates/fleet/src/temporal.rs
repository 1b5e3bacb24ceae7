//! The client's side of Temporal.

use crate::concurrency::wait;
use crate::cursor::Cursor;
use crate::workflow::AgentLoop;
use std::time::Duration;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError,
};
use temporalio_client::{
    Client, ClientOptions, Connection, Url, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowIdReusePolicy, WorkflowStartOptions,
};
use yoke_agent::{Error, Result};

const CONNECT_WITHIN: Duration = Duration::from_secs(8);
/// How often in a row a wait may find the server away, as when it restarts.
const MAX_ABSENCES: usize = 30;

#[derive(Clone)]
pub struct Temporal {
    pub client: Client,
    pub queue: String,
    address: String,
}

/// What only Temporal knows of a stage, since one that fails stores nothing.
#[derive(Default)]
pub struct Tries {
    pub has_begun: bool,
    /// Why the last try failed.
    pub failure: Option<String>,
}

/// An error with all its causes, since the last one is usually the one that helps.
fn in_full(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).fold(String::new(), |all, cause| match () {
        () if all.is_empty() => cause,
        () if all.contains(&cause) => all,
        () => format!("{all}: {cause}"),
    })
}

impl Temporal {
    /// Connects as the standard settings say, or else to a development server on this machine.
    pub fn connect(queue: &str, own_port: Option<u16>) -> Result<Self> {
        let (connection, options) = match own_port {
            Some(port) => {
                let url = Url::parse(&format!("http://127.0.0.1:{port}")).map_err(Error::usage)?;
                let connection = temporalio_client::ConnectionOptions::new(url).build();
                (connection, ClientOptions::new("default").build())
            }
            None => ClientOptions::load_from_config(LoadClientConfigProfileOptions::default())
                .map_err(|cause| {
                    Error::usage(format!("Temporal's settings are wrong: {}", in_full(&cause)))
                        .hint("check the TEMPORAL_* variables and temporal.toml")
                })?,
        };
        let address = connection.target.authority().to_string();
        let unreachable = |why: String| {
            Error::failed(format!("cannot reach Temporal at {address}: {why}"))
                .hint("start one with `yoke-fleet dev`, or set TEMPORAL_ADDRESS")
        };
        let connecting =
            async { tokio::time::timeout(CONNECT_WITHIN, Connection::connect(connection)).await };
        let connection = wait(connecting)
            .map_err(|_| unreachable("it does not answer".into()))?
            .map_err(|cause| {
                let causes =
                    std::iter::successors(Some(&cause as &dyn std::error::Error), |error| {
                        error.source()
                    });
                unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
            })?;
        let client = Client::new(connection, options).map_err(Error::failed)?;
        Ok(Self { client, queue: queue.into(), address })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn failure(&self, cause: &dyn std::error::Error) -> Error {
        Error::failed(format!("Temporal at {} failed: {}", self.address, in_full(cause)))
            .hint("check the server and TEMPORAL_NAMESPACE; the same command can be given again")
    }

    fn workflow_id(&self, run: &str) -> String {
        format!("{}/{run}", self.queue)
    }

    fn handle(
        &self,
        run: &str,
    ) -> WorkflowHandle<Client, <AgentLoop as temporalio_sdk::workflows::WorkflowImplementation>::Run>
    {
        self.client.get_workflow_handle(self.workflow_id(run))
    }

    /// Starts a run's workflow unless it is running. The store decides whether work is left.
    pub fn start(&self, at: Cursor) -> Result<()> {
        let options = WorkflowStartOptions::new(&self.queue, self.workflow_id(&at.run))
            .id_reuse_policy(WorkflowIdReusePolicy::AllowDuplicate);
        match wait(self.client.start_workflow(AgentLoop::run, at, options.build())) {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(cause) => Err(self.failure(&cause)),
        }
    }

    fn reached(&self, run: &str, sent: Result<(), WorkflowInteractionError>) -> Result<()> {
        sent.map_err(|cause| match cause {
            WorkflowInteractionError::NotFound(_) => self.not_running(run),
            cause => self.failure(&cause),
        })
    }

    fn not_running(&self, run: &str) -> Error {
        Error::failed(format!("no workflow is running {run} on the queue {}", self.queue))
            .hint(format!("check --queue, or submit the task again with --id {run}"))
    }

    pub fn wake(&self, run: &str) -> Result<()> {
        self.reached(
            run,
            wait(self.handle(run).signal(AgentLoop::answered, (), Default::default())),
        )
    }

    pub fn cancel(&self, run: &str) -> Result<()> {
        self.reached(run, wait(self.handle(run).cancel(Default::default())))
    }

    pub fn is_running(&self, run: &str) -> Result<bool> {
        use WorkflowExecutionStatus::{ContinuedAsNew, Paused, Running};
        match wait(self.handle(run).describe(Default::default())) {
            Ok(about) => Ok(matches!(about.status(), Running | ContinuedAsNew | Paused)),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(cause) => Err(self.failure(&cause)),
        }
    }

    /// How the stage that a run is at has fared. Nothing is known while the server is away.
    pub fn tries(&self, run: &str) -> Tries {
        let about = wait(self.handle(run).describe(Default::default())).ok();
        let stage = about.as_ref().and_then(|about| about.raw().pending_activities.first());
        Tries {
            has_begun: stage.is_some_and(|stage| !stage.last_worker_identity.is_empty()),
            failure: stage
                .and_then(|stage| stage.last_failure.as_ref())
                .map(|failure| failure.message.clone()),
        }
    }

    /// Waits for a run to end, for at most `limit`, and says whether it has.
    pub fn ends_within(&self, run: &str, limit: Duration) -> Result<bool> {
        let ending = async {
            for absences in 0.. {
                match self.handle(run).get_result(Default::default()).await {
                    Ok(()) | Err(WorkflowGetResultError::Cancelled { .. }) => break,
                    Err(WorkflowGetResultError::Rpc(_)) if absences < MAX_ABSENCES => {
                        tokio::time::sleep(Duration::from_secs(2)).await
                    }
                    Err(WorkflowGetResultError::NotFound(_)) => return Err(self.not_running(run)),
                    Err(cause @ WorkflowGetResultError::Rpc(_)) => return Err(self.failure(&cause)),
                    Err(cause) => {
                        return Err(Error::failed(in_full(&cause))
                            .about(run)
                            .hint(format!("submit the task again with --id {run} to go on")));
                    }
                }
            }
            Ok(true)
        };
        wait(async { tokio::time::timeout(limit, ending).await }).unwrap_or(Ok(false))
    }
}

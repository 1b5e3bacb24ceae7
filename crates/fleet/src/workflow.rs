//! The loop, as a workflow. It knows a run's id and whose turn it is; all else is in the store.

use crate::cursor::{Cursor, Stage};
use crate::worker::Stages;
use std::time::Duration;
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ContinueAsNewOptions, SyncWorkflowContext,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};

/// About 200 steps. It keeps a history far below Temporal's limits.
const STAGES_IN_A_HISTORY: usize = 400;
/// A stage has its own time limits, and a lost worker shows by its heartbeat.
const LONGEST_STAGE: Duration = Duration::from_secs(7 * 86_400);

pub fn model_queue(queue: &str) -> String {
    format!("{queue}-models")
}

impl Cursor {
    fn options(&self, queue: &str) -> ActivityOptions {
        let uses_model = matches!(self.stage, Stage::Model | Stage::Compact);
        // Every stage is safe to retry. A call's intent is stored before the call runs, so a retry
        // finds it and does not repeat the effect.
        let retries = RetryPolicy::builder().maximum_interval(Duration::from_secs(60)).build();
        // The stage that records a cancellation runs when the workflow's own token is cancelled
        // already, so it needs a fresh one.
        let own_token =
            if self.stage == Stage::Cancel { Some(WorkflowCancellationToken::new()) } else { None };
        ActivityOptions::with_start_to_close_timeout(LONGEST_STAGE)
            .heartbeat_timeout(Duration::from_secs(self.takeover))
            .task_queue(if uses_model { model_queue(queue) } else { queue.into() })
            .retry_policy(retries)
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .maybe_cancellation_token(own_token)
            .build()
    }
}

#[workflow]
#[derive(Default)]
pub struct AgentLoop {
    is_answered: bool,
}

#[workflow_methods]
impl AgentLoop {
    #[run(name = "yoke")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, start: Cursor) -> WorkflowResult<()> {
        let mut at = start;
        let mut stages = 0;
        loop {
            if at.stage == Stage::Wait && ctx.wait_condition(|run| run.is_answered).await.is_ok() {
                at.stage = Stage::Act;
            }
            if at.stage == Stage::End {
                return Ok(());
            } else if ctx.cancellation_token().is_cancelled() {
                at.stage = Stage::Cancel;
            } else if stages >= STAGES_IN_A_HISTORY {
                ctx.continue_as_new(at.clone(), ContinueAsNewOptions::default())?;
            }
            stages += 1;
            // The stage reads every answer that was stored before it starts.
            ctx.state_mut(|run| run.is_answered = false);
            let order = at.clone();
            let options = at.options(ctx.task_queue());
            let next = match at.stage {
                Stage::Model => ctx.execute_activity(Stages::model, order, options).await,
                Stage::Compact => ctx.execute_activity(Stages::compact, order, options).await,
                Stage::Review => ctx.execute_activity(Stages::review, order, options).await,
                Stage::Trial => ctx.execute_activity(Stages::trial, order, options).await,
                Stage::Cancel => ctx.execute_activity(Stages::cancel, order, options).await,
                _ => ctx.execute_activity(Stages::act, order, options).await,
            };
            match next {
                _ if at.stage == Stage::Cancel => return Err(WorkflowTermination::cancelled()),
                Ok(stage) => at.stage = stage,
                Err(_) if ctx.cancellation_token().is_cancelled() => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    #[signal]
    pub fn answered(&mut self, _ctx: &mut SyncWorkflowContext<Self>) {
        self.is_answered = true;
    }
}

//! What a tool knows about a call besides its arguments.

use crate::output::{Bounded, HeldOutput};
use crate::{HostPattern, Workspace};
use std::collections::BTreeMap;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use yoke_transcript::Interrupt;

/// What a tool knows about a call besides its arguments.
#[derive(Clone)]
#[non_exhaustive]
pub struct CallContext<'a> {
    /// Where it works, and within what limits.
    pub workspace: &'a Workspace,
    /// The same each time this call is made, and different for every other: an idempotency key.
    pub call_id: String,
    /// The user's `--var` values, which the model cannot set.
    pub vars: BTreeMap<String, String>,
    /// What is left of the budget of seconds.
    pub time_left: std::time::Duration,
    /// Raised when the user gives up.
    pub interrupt: Interrupt,
    /// The most that the result should hold, in bytes. A script can take more than a model.
    pub output_limit: usize,
    /// Only reads will run, so a command is better tried where it can write nothing.
    pub only_reads: bool,
    /// The files outside the workspace that the call has been allowed to change.
    pub granted_files: Vec<PathBuf>,
    /// Decides on the hosts that the settings do not name. Without one, they are refused.
    pub host_approver: Option<Arc<dyn HostApprover>>,
    /// The form of result that the reader expects.
    pub style: ResultStyle,
    /// Where the whole of a long output waits until the result is known to stand.
    pub held_output: Option<HeldOutput>,
    /// `assess` leaves out a price that takes a program to find; the caller uses
    /// [`Tool::look_up_cost`](crate::Tool::look_up_cost) once no rule refuses the call.
    pub defers_cost: bool,
    /// Shows the user what a command prints while it runs.
    pub show_output: Option<Arc<ShowOutput>>,
}

type ShowOutput = dyn Fn(&str) + Send + Sync;

// A caller may use it inside `catch_unwind`, which the approver's trait object would forbid.
impl UnwindSafe for CallContext<'_> {}
impl RefUnwindSafe for CallContext<'_> {}

impl<'a> CallContext<'a> {
    /// A context with no id and no variables.
    pub fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            call_id: String::new(),
            vars: BTreeMap::new(),
            time_left: std::time::Duration::MAX,
            interrupt: Interrupt::default(),
            output_limit: workspace.output_limit,
            only_reads: false,
            granted_files: Vec::new(),
            host_approver: None,
            style: ResultStyle::default(),
            held_output: None,
            defers_cost: false,
            show_output: None,
        }
    }

    /// The text, or if it is over `limit` bytes, its two ends and the file that has the whole.
    pub fn bounded(&self, text: &str, limit: usize) -> String {
        let mut output = Bounded::new(limit, self.workspace.folders());
        output.push(text.as_bytes());
        output.finish(self.held_output.as_ref())
    }
}

/// How the file tools word their results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultStyle {
    /// `read` gives a file's text as it is.
    #[default]
    Plain,
    /// `read` numbers the lines, as `cat -n` does.
    Numbered,
    /// For a weak model or a script: plain, and an edit shows no lines.
    Brief,
}

/// What has been settled about a host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostAnswer {
    /// Commands may reach it.
    Allowed,
    /// It was refused to an earlier call.
    Refused,
    /// It was refused to this very command, which the model runs again to do without it.
    RefusedToSameCommand,
}

/// Decides whether a running command may reach a host.
pub trait HostApprover: Send + Sync {
    /// The answer, if no question is needed.
    fn settled(&self, host: &HostPattern) -> Option<HostAnswer>;

    /// Whether anyone is there to answer a question now.
    fn can_ask(&self) -> bool;

    /// Asks whether `command` may reach the host. With nobody to ask, the answer is no.
    fn ask(&self, host: &HostPattern, command: &str) -> bool;
}

//! The transcript: one append-only JSONL file that is the whole state of a conversation.
//!
//! ```
//! use yoke_transcript::{Message, Transcript};
//!
//! let mut transcript = Transcript::in_memory();
//! transcript.append(Message::user("How warm is Oslo?"))?;
//! transcript.append(Message::assistant("4 °C."))?;
//! assert_eq!(transcript.state().answer().as_deref(), Some("4 °C."));
//! # Ok::<(), yoke_transcript::Error>(())
//! ```

/// Declares a struct of the file format, whose unknown fields survive a round trip.
macro_rules! record_struct {
    ($(#[$attribute:meta])* $name:ident { $($fields:tt)* }) => {
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        #[non_exhaustive]
        pub struct $name {
            $($fields)*
            /// Fields that this version does not know.
            #[serde(flatten)]
            pub extra: std::collections::BTreeMap<String, serde_json::Value>,
        }
    };
}

mod error;
mod event;
mod file;
mod hook;
mod interrupt;
mod kinds;
mod message;
mod nested;
mod plan;
mod read;
mod record;
mod repeat;
mod ruling;
mod shared;
mod spec;
mod state;
mod step;
mod stop;
mod stream;
#[doc(hidden)]
pub mod support;
mod view;

pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use event::{
    Checkpoint, Context, Cut, Decision, FORMAT_VERSION, HostDecision, Intent, Outcome, Resume,
    RunSettings, SeenFile, Verdict,
};
pub use file::Transcript;
pub use hook::{HookEvent, HookRun};
pub use interrupt::Interrupt;
pub use kinds::{Basis, CheckpointKind, Decider, VerdictKind};
pub use message::{Call, CallResult, Image, Message, Meta, Part, Reasoning, Role, Text, Usage};
pub use nested::{Delegation, IrreversibleCall, ScriptLeg, ScriptSegment};
pub use plan::{Plan, PlanStage, Todo, TodoStatus};
pub use read::{MAX_RECORD_BYTES, read_records};
pub use record::Event;
pub use record::Record;
pub use ruling::Ruling;
pub use shared::SharedTranscript;
pub use spec::{Effect, ToolSpec};
pub use state::{State, Used};
pub use step::{CallState, InnerCall, Step};
pub use stop::{Stop, StopReason};
pub use stream::{Fold, StreamEvent};
pub use view::{NOT_RUN, pair_up};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

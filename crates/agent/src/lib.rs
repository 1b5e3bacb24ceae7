//! An agent harness whose loop belongs to you.
//!
//! [`next`] looks at a [`Transcript`]'s state and names the next stage. Each stage is a method of
//! [`Agent`] that appends to the transcript, and does nothing when it is not its turn.
//! [`Agent::run`] is only the stock wiring. Nothing here reads settings unless you ask.
//!
//! ```
//! use yoke_agent::model::Fixture;
//! use yoke_agent::{Agent, Message, Settings, Transcript};
//!
//! let mut agent = Agent::new(Settings::default())?.with_model(Fixture::new([Message::assistant("Hello.")]));
//! let mut transcript = Transcript::in_memory();
//! transcript.append(Message::user("Say hello."))?;
//! while agent.next(transcript.state()).is_running() {
//!     agent.llm(&mut transcript)?;
//!     agent.gate(&mut transcript)?;
//!     agent.act(&mut transcript)?;
//! }
//! assert_eq!(transcript.state().answer().as_deref(), Some("Hello."));
//! # Ok::<(), yoke_agent::Error>(())
//! ```

mod agent;
mod answer_schema;
mod approval;
mod briefing;
mod budget;
mod calls;
mod compaction;
mod conversation;
mod delegate;
mod describe;
#[doc(hidden)]
pub mod discovery;
mod flow;
pub mod grants;
mod habits;
mod hints;
mod history;
mod hooks;
mod listener;
mod models;
mod next;
mod offer;
mod policy;
mod review_window;
mod reviewer;
mod runtime;
mod script;
mod settings;
mod signer;
mod stage;
mod tool_names;
mod tracing_spans;
pub mod undo;
mod window;
mod workspace;

pub use agent::Agent;
pub use answer_schema::AnswerSchema;
pub use approval::{Answer, Approver, Question};
pub use calls::pending::PendingCall;
pub use hooks::hook::{Hook, HookCall, HookInput, HookOutput};
pub use hooks::settings::{HookSettings, OnFailure};
pub use next::{Next, next};
pub use offer::selection::tokens_of;
pub use policy::rules::{Rule, Then};
pub use reviewer::{Judgement, ReviewWindow, Reviewer, Stretch};
pub use runtime::Runtime;
pub use settings::Settings;
pub use settings::file::explain_toml;
pub use settings::layers::Sources;
pub use settings::remote::Remote;
pub use settings::tables::{
    Autonomy, Budget, CodeSettings, DeferTools, DelegateSettings, FlowSettings, Limits, OnAsk,
    ReviewSettings, Trusted,
};
pub use settings::trust::{find_project_file, is_trusted, trust};
pub use signer::new_conversation_id;
pub use tool_names::{DIRECT_CALL_ID, OWN_TOOLS, TODO};
pub use yoke_sys::Folders;
pub use yoke_transcript::{Effect, Error, HookEvent, Message, Result, State, Transcript};
pub use {
    yoke_model as model, yoke_otlp as telemetry, yoke_tools as tools, yoke_transcript as transcript,
};

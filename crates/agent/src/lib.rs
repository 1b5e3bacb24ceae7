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
mod asker;
mod briefing;
mod delegate;
mod direct;
#[doc(hidden)]
pub mod grants;
mod habits;
mod hosts;
mod next;
mod offer;
mod policy;
mod script;
mod settings;
mod signature;
mod stage;
#[doc(hidden)]
pub mod undo;
mod walls;

pub use agent::Agent;
pub use answer_schema::AnswerSchema;
pub use approval::{Answer, Approver, Question};
pub use next::{Next, next};
pub use policy::rules::{Rule, Then};
pub use settings::{
    Autonomy, Budget, CodeSettings, DeferTools, DelegateSettings, Limits, OnAsk, ReviewSettings,
    Settings, Sources, trust,
};
#[doc(hidden)]
pub use signature::new_conversation_id;
pub use stage::review::{Judgement, Reviewer, Stretch};
pub use yoke_transcript::{Effect, Error, Message, Result, State, Transcript};
#[doc(hidden)]
pub use {
    offer::OWN_TOOLS, offer::tokens_of, settings::Remote, settings::explain_toml,
    settings::find_project_file, settings::is_trusted,
};
pub use {
    yoke_model as model, yoke_otlp as telemetry, yoke_tools as tools, yoke_transcript as transcript,
};

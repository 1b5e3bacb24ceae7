//! What a model can do, within its sandbox: files, patches, the shell, declared programs, MCP
//! servers and skills.
//!
//! ```
//! use yoke_tools::{Toolbox, from_fn};
//! use yoke_transcript::{Call, Effect};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Number {
//!     n: i64,
//! }
//!
//! let mut tools = Toolbox::default();
//! tools.add(from_fn("double", "Doubles a number.", Effect::Read, |x: Number| Ok(x.n * 2)))?;
//! assert!(tools.check(&Call::new("a", "double", r#"{"n": 21}"#)).is_ok());
//! assert!(tools.check(&Call::new("b", "double", r#"{"n": "many"}"#)).is_err());
//! # Ok::<(), yoke_transcript::Error>(())
//! ```

mod arguments;
mod call_context;
#[doc(hidden)]
pub mod config_file;
mod fetch;
mod files;
#[doc(hidden)]
pub mod front_matter;
mod helpers;
pub mod instructions;
mod json_tool;
mod listing;
pub mod mcp;
mod output;
mod program;
mod remember;
pub mod search;
pub mod shell;
pub mod skills;
mod tool;
mod toolbox;
mod workspace;

pub use call_context::{CallContext, HostAnswer, HostApprover, ResultStyle};
pub use fetch::settings::{FetchSettings, PrivateHosts};
pub use json_tool::{JsonTool, from_json, hosted};
pub use mcp::{Elicitation, Era, McpHost, McpSettings, OAuthSettings};
pub use output::{HeldOutput, bounded, store_blob};
pub use program::{Program, ProgramEnv, ProgramSettings};
pub use sandbox::{GitAccess, HostPattern, SandboxSettings};
pub use tool::{Assessment, ExtraAccess, FileCall, Output, Tool, from_fn};
pub use toolbox::{BUILTIN_TOOLS, Toolbox};
pub use workspace::Workspace;
pub use {yoke_checkpoint as checkpoint, yoke_sandbox as sandbox};

//! What a model can do, and the walls around it: files, the shell, declared programs, the sandbox
//! and checkpoints.

#[doc(hidden)]
pub mod checkpoint;
mod files;
mod output;
mod program;
mod remember;
#[doc(hidden)]
pub mod sandbox;
#[doc(hidden)]
pub mod shell;
mod tool;
mod toolbox;
mod workspace;

#[doc(hidden)]
pub use output::store_blob;
pub use program::{Program, ProgramEnv, ProgramSettings};
pub use sandbox::SandboxSettings;
pub use tool::{Assessment, CallContext, Output, Tool, from_fn};
pub use toolbox::{BUILTIN_TOOLS, Toolbox};
pub use workspace::Workspace;

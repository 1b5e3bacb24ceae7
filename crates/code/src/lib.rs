//! Code Mode: TypeScript in QuickJS, as a coroutine that knows only JSON.
//!
//! A script has no files, network or processes. Each call on `tools` comes out as a [`Request`],
//! and whoever drives the [`Session`] hands its result back in. The same seed, clock readings and
//! order of results give the same run, so a session can be rebuilt from a record of those.
//!
//! ```
//! use yoke_code::{Ending, Limits, Request, Script, Session};
//!
//! let script = Script::compile("const n: number = await tools.count();\nn + 1")?;
//! let mut session = Session::new(Limits::default(), Vec::new())?;
//! let turn = session.start(&script, 7, &|| false);
//! let [Request::Call { id, path, .. }] = &turn.requests[..] else { panic!() };
//! assert_eq!(path, &["count"]);
//! let turn = session.resume(*id, Ok("41".into()), &|| false);
//! assert_eq!(turn.ending, Some(Ending::Returned(Some("42".into()))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clock;
mod compile;
mod engine;
mod memory;
mod protocol;
mod rewrite;
mod session;
mod types;

pub use clock::Readings;
pub use compile::Script;
pub use protocol::{Ending, Limits, Request};
pub use session::{Session, Turn};
pub use types::{Function, GLOBALS, camel_case, declarations};

/// The parser and the interpreter both recurse, so they run on a thread with room for it. Pages
/// that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;

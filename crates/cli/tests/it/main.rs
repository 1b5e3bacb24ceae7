//! The real binary, each test in a sealed room. They are one program, so that it is linked once.

mod asking;
mod compaction;
mod conversations;
mod crashes;
mod file_tools;
mod filters;
mod guards;
#[cfg(feature = "local")]
mod hub;
#[cfg(feature = "local")]
mod local_model;
mod mock;
mod openai;
mod policy;
mod review;
mod room;
#[cfg(target_os = "linux")]
mod sandbox;
mod settings;
mod shell_tool;
mod undo;

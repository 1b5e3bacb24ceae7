//! The real binary, each test in a sealed room. They are one program, so that it is linked once.

mod asking;
mod authorship;
mod bounds;
mod briefing;
mod clobbering;
mod compaction;
mod conversations;
mod crashes;
mod file_tools;
mod filters;
#[cfg(target_os = "linux")]
mod git;
#[cfg(target_os = "linux")]
mod git_guards;
mod grants;
mod guards;
mod hooks;
#[cfg(target_os = "linux")]
mod hosts;
mod lasting_guards;
mod mock;
mod openai;
mod patch;
mod policy;
mod remembering;
mod review;
mod room;
#[cfg(target_os = "linux")]
mod sandbox;
mod saved_files;
mod settings;
mod shell_tool;
mod store;
#[cfg(target_os = "linux")]
mod toolchains;
mod undo;
mod undo_model;
mod words;

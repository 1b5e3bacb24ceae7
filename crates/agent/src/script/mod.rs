//! `execute`: scripts that call tools, with their checks, their variables and their replay.

pub mod check;
mod drive;
pub mod names;
pub mod rebuilds;
pub mod replay;
pub mod run;

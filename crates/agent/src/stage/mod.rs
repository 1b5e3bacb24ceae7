//! The stages. Each reads the state and appends to the transcript; none owns the loop.

pub mod act;
pub mod compact;
pub mod decide;
mod gate;
mod llm;
pub mod perform;
pub mod review;

//! The stages. Each reads the state and appends to the transcript; none owns the loop.

mod act;
pub mod compact;
mod decide;
mod gate;
mod llm;
pub mod review;

//! The stages. Each appends to the transcript, and does nothing when it is not its turn.

pub mod act;
pub mod compact;
pub mod context;
pub mod direct;
pub mod gate;
pub mod llm;
pub mod review;
pub mod session;
pub mod stock_loop;

//! The history of the workspace: taking checkpoints, and going back to them.

pub mod checkpoints;
pub mod going_back;
pub mod restored;

//! Which tools there are, which of them the model is offered, and which one a call means.

pub mod load;
mod own_tools;
pub mod selection;
mod todo;

//! Models behind HTTP. Each API is an [`api::Api`]: how to render a request, and a decoder.

pub mod anthropic;
mod api;
pub mod chat;
mod chat_reply;
mod completions;
pub mod device;
mod failure;
mod gemini;
mod history;
pub mod json;
pub mod names;
mod ollama;
mod reply;
mod responses;
mod sse;
#[cfg(test)]
mod tests;

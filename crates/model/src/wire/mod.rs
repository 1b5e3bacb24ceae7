//! Models behind HTTP. Each API is an [`api::Api`]: how to render a request, and a decoder.

mod advice;
pub mod anthropic;
mod api;
mod bedrock;
pub mod chat;
mod chat_reply;
mod completions;
pub mod device;
mod failure;
mod fit;
mod frames;
mod gemini;
mod history;
pub mod json;
pub mod names;
mod ollama;
mod pictures;
mod reply;
mod responses;
mod schemas;
mod secrets;
mod sse;
#[cfg(test)]
mod tests;

//! Language models behind one trait, and the ways in which they write calls.
//!
//! A [`Device`] turns a [`Request`] into a reply. A [`Model`] adds what is the same for all
//! devices: the call [`Protocol`], retries, a fallback and prices. Everything here blocks. That
//! is safe inside an async runtime, but `spawn_blocking` keeps its threads free.
//!
//! ```
//! use yoke_model::{Model, Request, from_fn};
//! use yoke_transcript::Message;
//!
//! let shout = |request: &Request| Ok(Message::assistant(request.messages[0].text().to_uppercase()));
//! let reply = Model::from(from_fn(shout)).ask(&Request::new([Message::user("hello")]))?;
//! assert_eq!(reply.text(), "HELLO");
//! # Ok::<(), yoke_transcript::Error>(())
//! ```

mod catalog;
mod cloud;
mod credentials;
mod device;
mod endpoint;
pub mod exchange;
mod facts;
mod fixture;
mod keys;
mod local;
pub mod logs;
mod model;
mod preset;
mod price;
mod program;
mod protocol;
mod retries;
mod wire;

pub use catalog::{Catalog, DeviceEntry};
pub use device::{Choices, Device, Request, Sampling, Sink, from_fn};
pub use facts::{ModelFacts, Parameter, Thinking};
pub use fixture::Fixture;
pub use keys::Keys;
pub use local::LocalOptions;
pub use model::Model;
pub use preset::{Cloud, Driver, Preset, Timeouts};
pub use price::Price;
pub use protocol::kind::Protocol;
pub use protocol::scan::held_back;
pub use wire::names::mint_id as call_id;
pub use yoke_net::http;

//! The network by host. Commands have a network of their own with only a loopback, and yoke listens
//! on it: as an HTTP proxy, as a name server, and in place of the services that the user has named.

mod dns;
mod evidence;
mod gateway;
mod hosts;
mod listeners;
mod proxy;
mod requests;

pub(crate) use evidence::Evidence;
pub(crate) use gateway::{Gateway, PrivateNetwork};
pub use hosts::HostPattern;
pub(crate) use hosts::Target;
pub(crate) use listeners::Listeners;
pub use requests::HostRequests;

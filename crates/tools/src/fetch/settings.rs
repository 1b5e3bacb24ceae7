//! Which private hosts `fetch` may reach.

use serde::Deserialize;

/// The table `[fetch]`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FetchSettings {
    /// The hosts that may be fetched although their address is not public.
    pub allow_private: Option<PrivateHosts>,
}

/// Which private hosts may be fetched.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected true, false, or a list of HOST or HOST:PORT")]
#[non_exhaustive]
pub enum PrivateHosts {
    /// All or none.
    All(bool),
    /// Each as `HOST` or `HOST:PORT`.
    Named(Vec<String>),
}

impl FetchSettings {
    pub(super) fn allows(&self, host: &str, port: u16) -> bool {
        match &self.allow_private {
            Some(PrivateHosts::Named(names)) => {
                names.iter().any(|name| name == host || *name == format!("{host}:{port}"))
            }
            all => *all == Some(PrivateHosts::All(true)),
        }
    }
}

//! Where providers' keys come from.

use std::collections::BTreeMap;
use std::fmt;

/// Providers' keys, by the name of the variable that a preset reads, such as `OPENAI_API_KEY`.
#[derive(Clone, Default)]
pub struct Keys {
    /// Nothing stands for the environment of this process.
    given: Option<BTreeMap<String, String>>,
}

impl Keys {
    /// The keys in the environment of this process. This is the default.
    pub fn from_env() -> Self {
        Self::default()
    }

    /// These keys, and none from the environment.
    pub fn given(keys: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let keys = keys.into_iter().map(|(name, key)| (name.into(), key.into()));
        Self { given: Some(keys.collect()) }
    }

    /// The key of that name.
    pub fn get(&self, name: &str) -> Option<String> {
        match &self.given {
            Some(keys) => keys.get(name).cloned(),
            None => yoke_sys::env(name),
        }
    }
}

/// Shows only the names, so that no key reaches a log.
impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.given.iter().flat_map(BTreeMap::keys)).finish()
    }
}

//! The embedding model that `search_model` names.

use yoke_agent::tools::search::Embed;
use yoke_agent::{Error, Result, Settings};

#[cfg(feature = "local")]
pub struct SearchModel(yoke_local::Embedder);

#[cfg(not(feature = "local"))]
pub enum SearchModel {}

impl SearchModel {
    /// It is loaded, and downloaded if need be, at the first search.
    pub fn of(settings: &Settings) -> Result<Option<Self>> {
        let Some(device) = &settings.search_model else { return Ok(None) };
        let name = device.strip_prefix("local/").ok_or_else(|| {
            Error::usage(format!("the search_model `{device}` is not a local one"))
                .hint("write it as in local/sentence-transformers/all-MiniLM-L6-v2")
        })?;
        Self::open(name).map(Some)
    }

    #[cfg(feature = "local")]
    fn open(name: &str) -> Result<Self> {
        Ok(Self(yoke_local::Embedder::new(name).with_interrupt(crate::signals::interrupt())))
    }

    #[cfg(not(feature = "local"))]
    fn open(_: &str) -> Result<Self> {
        Err(Error::usage("this build has no local models, so it has no search_model")
            .hint("take that key out of the settings"))
    }
}

impl Embed for SearchModel {
    #[cfg(feature = "local")]
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.0.embed(texts).map_err(|error| error.about("search_model"))
    }

    #[cfg(not(feature = "local"))]
    fn embed(&self, _: &[&str]) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }
}

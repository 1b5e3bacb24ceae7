//! Settings for a task from another machine, to which this one's are a ceiling.

use super::file::{Layer, check};
use super::layers::{Loader, Sources};
use super::tighten::keep_only_tightening;
use super::{Autonomy, ContextChange, RemoteLimits, Settings};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use yoke_transcript::{Error, Result};

/// What a task asks for, and what the machine that runs it lets through.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Remote {
    /// Texts of settings, each with the folder where its paths start.
    pub overlays: Vec<(String, PathBuf)>,
    /// Assignments over those.
    pub assignments: Vec<String>,
    /// Keys that the task may set as it likes; `*` is all. With others it can only tighten.
    pub free_keys: Vec<String>,
    /// What no tool may read.
    pub hidden: Vec<PathBuf>,
    /// Variables that no tool gets.
    pub key_variables: Vec<String>,
}

impl Remote {
    fn layers(&self, folder: &Path) -> Result<Vec<Layer>> {
        let parse = |(text, folder): &(String, PathBuf)| {
            Layer::parse(text.clone(), Path::new("settings"), folder.clone())
        };
        let assigned = self.assignments.iter().map(|text| Layer::assignment(text, folder));
        self.overlays.iter().map(parse).chain(assigned).collect()
    }

    /// The device that the task names. It fails if any setting is malformed.
    pub fn device(&self) -> Result<Option<String>> {
        let layers = self.layers(Path::new("."))?;
        for layer in &layers {
            let settings = Settings::deserialize(&layer.keys).map_err(Error::usage)?;
            check(&settings).map_err(|(_, error)| error)?;
        }
        Ok(layers
            .iter()
            .rev()
            .find_map(|layer| layer.keys.get("device")?.as_str().map(String::from)))
    }

    /// The names of the tools that the task declares.
    pub fn tools(&self) -> Result<Vec<String>> {
        let layers = self.layers(Path::new("."))?;
        let tables = layers.iter().filter_map(|layer| layer.keys.get("tools")?.as_object());
        Ok(tables.flat_map(|table| table.keys().cloned()).collect())
    }

    /// The layers without whatever would loosen `ceiling`, and the names of what was taken out.
    fn layers_under(&self, ceiling: &Settings, folder: &Path) -> Result<(Vec<Layer>, Vec<String>)> {
        let mut layers = self.layers(folder)?;
        let mut refused = Vec::new();
        let is_free = |key: &str| self.free_keys.iter().any(|free| free == "*" || free == key);
        let mut ceiling = ceiling.clone();
        let mut levels = layers.iter().filter_map(|layer| layer.keys.get("autonomy"));
        // At this level no purchase asks unless there is a `spend`, so any tightens.
        if ceiling.autonomy == Autonomy::Alone && levels.all(|level| level == "alone") {
            ceiling.limits.spend.get_or_insert(f64::MAX);
        }
        for layer in &mut layers {
            let (free, bound): (serde_json::Map<_, _>, _) =
                std::mem::take(&mut layer.keys).into_iter().partition(|(key, _)| is_free(key));
            layer.keys = bound;
            refused.extend(keep_only_tightening(&mut layer.keys, &ceiling));
            layer.keys.extend(free);
        }
        Ok((layers, refused))
    }
}

impl Settings {
    /// This machine's settings with a task's over them, and the keys that the task may not set.
    pub fn load_remote(sources: &Sources, remote: &Remote) -> Result<(Self, Vec<String>)> {
        let mut loader = Loader::new(sources, None)?;
        loader.add_layers()?;
        let (layers, refused) = remote.layers_under(&loader.merged.so_far()?, &loader.workspace)?;
        for layer in layers {
            loader.merged.add(layer);
        }
        let mut settings = loader.finish()?;
        settings.origin.remote = Some(RemoteLimits {
            hidden: remote.hidden.clone(),
            key_variables: remote.key_variables.clone(),
        });
        // The task's settings travel with it, and the next stage may run on another machine.
        settings.origin.context_change = ContextChange::None;
        settings.origin.remembered = None;
        Ok((settings, refused))
    }
}

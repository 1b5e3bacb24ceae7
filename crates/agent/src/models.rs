//! Opening a device by its name.

use crate::settings::Settings;
use std::collections::BTreeMap;
use std::sync::Arc;
use yoke_model::{Catalog, Device, Keys, Model};
use yoke_sys::read_user_file;
use yoke_tools::Workspace;
use yoke_transcript::{Error, Result};

type Open = dyn Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send + Sync;

/// The drivers that the program has registered, and the keys for the built-in ones.
#[derive(Clone, Default)]
pub struct Drivers {
    by_prefix: BTreeMap<String, Arc<Open>>,
    pub keys: Keys,
}

impl Drivers {
    pub fn add(&mut self, prefix: &str, open: Arc<Open>) {
        self.by_prefix.insert(prefix.trim_end_matches('/').into(), open);
    }

    /// Opens one device, with no fallback.
    pub fn open(&self, name: &str, settings: &Settings, workspace: &Workspace) -> Result<Model> {
        let catalog = self.catalog_for(name, settings, workspace)?;
        let name = catalog.resolve(name);
        tracing::debug!(device = name, "opening a device");
        let price = settings.price_of(name);
        if price.is_none() && settings.budget.max_cost.is_some() {
            return Err(unknown_price(name));
        }
        let device = match name.split_once('/') {
            Some((prefix, model)) if let Some(open) = self.by_prefix.get(prefix) => {
                open(model, settings)?
            }
            _ => catalog.open(name)?,
        };
        let mut model = Model::new(device);
        model.protocol = settings.protocol;
        model.retries = settings.retries;
        model.patience = settings.patience();
        model.price = price;
        model.examples = settings.examples.as_deref().map(read_user_file).transpose()?;
        Ok(model)
    }

    fn catalog_for(
        &self,
        name: &str,
        settings: &Settings,
        workspace: &Workspace,
    ) -> Result<Catalog> {
        let mut catalog = settings.catalog();
        catalog.keys = self.keys.clone();
        // The main device's URL and key must not go to another provider.
        if !settings.shares_driver(name) {
            catalog.base_url = None;
            catalog.key_command = Vec::new();
        }
        let helper = match catalog.resolve(name).strip_prefix("program/") {
            Some(program) => vec![program.to_string()],
            None => catalog.key_command.clone(),
        };
        catalog.helper_env = workspace.hardened_env(&helper, &std::path::absolute(".")?);
        Ok(catalog)
    }
}

fn unknown_price(device: &str) -> Error {
    let hint = format!(
        "add to the settings, in dollars for a million tokens: \
         prices.\"{device}\" = {{ input = 1.0, output = 4.0 }}"
    );
    Error::usage(format!("--max-cost needs the price of {device}, which is not known")).hint(hint)
}

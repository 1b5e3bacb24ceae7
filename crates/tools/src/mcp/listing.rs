//! What a server offers. It is cached, so that a server need not start until it is called.

use super::connection::{Ask, Connection};
use super::settings::McpSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_sys::write_atomically;
use yoke_text::{clip, digest, json_line};
use yoke_transcript::Result;

/// In characters, for one server.
const MAX_INSTRUCTIONS: usize = 2000;
const FRESH_FOR: Duration = Duration::from_secs(86_400);

#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    pub tools: Vec<Value>,
    /// What it says about how to use them.
    pub instructions: String,
    pub has_resources: bool,
    pub is_legacy: bool,
    /// Why some tools are left out.
    pub faults: Vec<String>,
}

/// New settings, or a change to a file that the command names, make a new entry.
pub fn cache_file(settings: &McpSettings, cache: &Path) -> PathBuf {
    let changed = |word: &String| {
        settings.folder.join(word).metadata().ok().filter(|about| about.is_file())?.modified().ok()
    };
    let key = format!("{settings:?} {:?}", Vec::from_iter(settings.command.iter().map(changed)));
    cache.join("mcp").join(format!("{}.json", &digest(key)[..32]))
}

impl Listing {
    pub async fn of(connection: &Connection) -> Result<Self> {
        let about = connection.about();
        let offers = |what: &str| !about["capabilities"][what].is_null();
        // Some servers have tools and do not say so.
        let tools = match connection.ask(Ask::Tools).await {
            Err(error)
                if offers("tools")
                    || !connection.is_open()
                    || error.kind() == yoke_transcript::ErrorKind::Usage =>
            {
                return Err(error);
            }
            tools => {
                super::json::typed::<Vec<Value>>(tools.unwrap_or_default()).unwrap_or_default()
            }
        };
        let has_resources = offers("resources")
            && connection.ask(Ask::Resources).await.is_ok_and(|all| all.get(0).is_some());
        let mut faults = Vec::new();
        let usable = |mut tool: Value| {
            let mut report = |fault: String| faults.push(clip(&fault, 300).into());
            if !tool["name"].is_string() || !tool["inputSchema"].is_object() {
                let name = &tool["name"];
                report(format!(
                    "the tool {name} is left out, as it needs a `name` and an `inputSchema`"
                ));
                return None;
            }
            let (schema, fault) = super::schema::checkable(&tool["inputSchema"]);
            if let Some(cause) = fault {
                report(format!(
                    "part of the schema of {} is invalid, and is not checked: {cause}",
                    tool["name"]
                ));
            }
            tool["inputSchema"] = schema;
            Some(tool)
        };
        let tools = tools.into_iter().filter_map(usable).collect();
        let is_legacy = about["protocolVersion"].as_str().is_some_and(|version| version < "2026");
        let instructions =
            clip(about["instructions"].as_str().unwrap_or_default().trim(), MAX_INSTRUCTIONS);
        Ok(Self { tools, instructions: instructions.into(), has_resources, is_legacy, faults })
    }

    pub fn cached(file: &Path) -> Option<Self> {
        let age = file.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        if age >= FRESH_FOR {
            return None;
        }
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub fn store(&self, file: &Path) {
        if let Some(folder) = file.parent() {
            yoke_sys::paths::prune(folder);
        }
        let _ = write_atomically(file, json_line(self).as_bytes());
    }
}

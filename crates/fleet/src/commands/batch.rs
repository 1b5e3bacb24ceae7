//! A JSON Lines file of tasks. All of it is checked before any task starts.

use super::request::{Request, choose_device};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::io::Read;
use std::path::{Path, PathBuf};
use yoke_agent::{Error, Result, Sources};
use yoke_sys::read_user_file;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    #[serde(alias = "prompt")]
    pub task: String,
    pub id: Option<String>,
    pub files: Option<PathBuf>,
    pub device: Option<String>,
    #[serde(default)]
    pub settings: Map<String, Value>,
}

/// One task as it was given.
pub struct Order {
    pub id: Option<String>,
    pub files: Option<PathBuf>,
    pub request: Request,
}

impl Line {
    /// `base` has the command's own flags, and `here` is where the line's paths start.
    pub fn order(self, base: &Sources, files: Option<&Path>, here: &Path) -> Result<Order> {
        if self.task.trim().is_empty() {
            return Err(Error::usage("there is no task").hint("say what the agent should do"));
        }
        let mut sources = base.clone();
        for (key, value) in &self.settings {
            let value =
                toml::Value::try_from(value).map_err(|cause| Error::usage(cause).about(key))?;
            sources.assignments.push(format!("{key}={value}"));
        }
        let names_device = self.device.is_some() || self.settings.contains_key("device");
        sources.assignments.extend(self.device.as_deref().map(choose_device));
        let mut request =
            Request::new(&sources, &[if names_device { here } else { Path::new("") }])?;
        request.task.prompt = Some(self.task);
        let files = self.files.map(|folder| here.join(folder)).or(files.map(PathBuf::from));
        if let Some(missing) = files.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::usage(format!("{} is not a folder", missing.display()))
                .hint("check the path"));
        }
        Ok(Order { id: self.id.as_deref().map(crate::format::run_id).transpose()?, files, request })
    }
}

/// The text of a file, or of stdin for `-`.
pub fn read_text(path: &Path) -> Result<String> {
    if path != "-" {
        return Ok(read_user_file(path)?);
    }
    let mut text = String::new();
    std::io::stdin().take(MAX_BYTES + 1).read_to_string(&mut text).map_err(Error::usage)?;
    if text.len() as u64 > MAX_BYTES {
        return Err(Error::usage("stdin is over the limit of 16 MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub fn read(path: &Path, base: &Sources, files: Option<&Path>) -> Result<Vec<Order>> {
    let text = read_text(path)?;
    let here = path.parent().unwrap_or(Path::new(""));
    let mut orders = Vec::new();
    let mut ids = std::collections::HashSet::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let parsed = serde_json::from_str::<Line>(line).map_err(|cause| {
            Error::usage(cause.to_string().split(" at line ").next().unwrap_or_default())
                .hint(r#"nothing was submitted; write one task a line, as in {"task": "Count the files."}"#)
        });
        let order = parsed.and_then(|line| line.order(base, files, here)).and_then(|order| {
            match &order.id {
                Some(id) if !ids.insert(id.clone()) => {
                    Err(Error::usage(format!("an earlier line has the id {id}"))
                        .hint("give each task its own"))
                }
                _ => Ok(order),
            }
        });
        orders
            .push(order.map_err(|error| error.about(format_args!("{}:{number}", path.display())))?);
    }
    if orders.is_empty() {
        return Err(Error::usage(format!("{} holds no task", path.display())));
    }
    Ok(orders)
}

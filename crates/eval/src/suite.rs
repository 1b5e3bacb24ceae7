//! A suite: a folder of tasks. All of it is checked when it is read.

use crate::check::Check;
use crate::user::User;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use yoke_agent::transcript::support::{digest, read_user_file};
use yoke_agent::{Error, Result, Settings, Sources, explain_toml};

const SUITE_FILE: &str = "suite.toml";
const SETTINGS_FILE: &str = "yoke.toml";

/// Settings in place, or the path of a file of them.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a table of settings, or the path of a settings file")]
enum Overlay {
    File(PathBuf),
    Table(toml::Table),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SuiteFile {
    settings: Option<Overlay>,
    variants: toml::Table,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskFile {
    pub prompt: Option<String>,
    pub kind: Option<String>,
    settings: Option<Overlay>,
    /// A folder to copy into the workspace.
    pub workspace: Option<PathBuf>,
    #[serde(default)]
    pub files: BTreeMap<PathBuf, String>,
    pub user: Option<User>,
    pub check: Check,
}

/// One task of a suite.
#[derive(Debug, Clone)]
pub struct Task {
    id: String,
    pub(crate) file: TaskFile,
    pub(crate) folder: PathBuf,
    /// The suite's settings and then its own.
    pub(crate) overlays: Vec<(String, PathBuf)>,
    pub(crate) digest: String,
}

impl Task {
    /// The name of its file, or of the folder that holds its `task.toml`.
    pub fn id(&self) -> &str {
        &self.id
    }
}

/// A folder of tasks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Suite {
    /// The tasks, by name.
    pub tasks: Vec<Task>,
    /// The variants that `suite.toml` names.
    pub variants: Vec<crate::Variant>,
    /// Its own `yoke.toml`.
    pub config: Option<PathBuf>,
}

/// A file, with its text kept so that errors can have a line.
struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { text: read_user_file(&path)?, path })
    }

    fn at(&self, offset: usize, error: Error) -> Error {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        error.about(format_args!("{}:{line}", self.path.display()))
    }

    fn near(&self, words: &str, error: Error) -> Error {
        self.at(self.text.find(words).unwrap_or(0), error)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|cause| {
            self.at(
                cause.span().map_or(0, |span| span.start),
                explain_toml(cause.message(), "docs/evaluation.md"),
            )
        })
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(std::path::absolute(&self.path)?.parent().unwrap_or(Path::new("/")).canonicalize()?)
    }

    fn overlay(&self, overlay: &Overlay) -> Result<(String, PathBuf)> {
        match overlay {
            Overlay::File(path) => {
                let file = Self::read(self.folder()?.join(path))
                    .map_err(|error| self.near("settings", error))?;
                Settings::check_text(&file.text, &file.path)?;
                Ok((file.text.clone(), file.folder()?))
            }
            Overlay::Table(table) => {
                let text = toml::to_string(table).map_err(Error::usage)?;
                Settings::check_text(&text, Path::new("")).map_err(|error| {
                    // The line is one of the text that was just made, so the key is looked for again.
                    let (line, message) = error
                        .message()
                        .trim_start_matches(':')
                        .split_once(": ")
                        .unwrap_or(("", error.message()));
                    let written = line
                        .parse()
                        .ok()
                        .and_then(|line: usize| text.lines().nth(line - 1))
                        .unwrap_or("settings");
                    let key =
                        written.split(" = ").next().unwrap_or_default().trim_matches(['[', ']']);
                    self.near(
                        key,
                        Error::usage(message).hint(
                            error.next_step().unwrap_or("docs/settings.md describes every key"),
                        ),
                    )
                })?;
                Ok((text, self.folder()?))
            }
        }
    }
}

impl Suite {
    /// Reads every `NAME.toml` and `NAME/task.toml` in a folder, or a single task's file.
    pub fn read(path: &Path) -> Result<Self> {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let (mut overlays, mut variants) = (Vec::new(), Vec::new());
        if folder.join(SUITE_FILE).exists() {
            let source = Source::read(folder.join(SUITE_FILE))?;
            let file: SuiteFile = source.parse()?;
            overlays.extend(file.settings.map(|settings| source.overlay(&settings)).transpose()?);
            for (name, keys) in file.variants {
                let keys = keys.as_table().ok_or_else(|| {
                    source.near(&name, Error::usage("a variant must be a table of settings"))
                })?;
                source.overlay(&Overlay::Table(keys.clone()))?;
                let assign = |(key, value)| format!("{key}={value}");
                variants.push(crate::Variant::new(&name, keys.iter().map(assign).collect()));
            }
        }
        let files = if path.is_dir() { task_files(path)? } else { vec![path.into()] };
        let mut tasks = files
            .into_iter()
            .map(|file| read_task(&Source::read(file)?, &overlays))
            .collect::<Result<Vec<_>>>()?;
        tasks.sort_by(|a, b| a.id.cmp(&b.id));
        if let Some(twins) = tasks.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return Err(
                Error::usage(format!("two tasks are named `{}`", twins[0].id)).hint("rename one")
            );
        } else if tasks.is_empty() {
            return Err(Error::usage(format!("{} holds no task", path.display()))
                .hint("write NAME.toml with a `prompt` and a `[check]`; docs/evaluation.md has an example"));
        }
        Ok(Self {
            tasks,
            variants,
            config: Some(folder.join(SETTINGS_FILE)).filter(|file| file.exists()),
        })
    }

    /// Where the settings of a task come from, given those of the command.
    pub(crate) fn sources(&self, task: &Task, base: &Sources) -> Sources {
        let mut sources = base.clone();
        sources.config = base.config.clone().or(self.config.clone());
        sources.overlays.extend(task.overlays.clone());
        sources
    }
}

fn task_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).map_err(|cause| Error::file("read", folder, cause))?;
    let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().to_string());
    let visible = names.filter(|name| {
        !name.starts_with('.') && ![SUITE_FILE, SETTINGS_FILE].contains(&name.as_str())
    });
    let files = visible.map(|name| {
        if name.ends_with(".toml") {
            folder.join(name)
        } else {
            folder.join(name).join("task.toml")
        }
    });
    Ok(files.filter(|file| file.exists()).collect())
}

fn read_task(source: &Source, shared: &[(String, PathBuf)]) -> Result<Task> {
    let (mut file, folder): (TaskFile, _) = (source.parse()?, source.folder()?);
    let is_own_folder = source.path.ends_with("task.toml");
    let name = if is_own_folder { folder.file_name() } else { source.path.file_stem() };
    file.workspace = file
        .workspace
        .map(|path| folder.join(path))
        .or(Some(folder.join("files")).filter(|files| is_own_folder && files.is_dir()));
    let leaves = |path: &&PathBuf| {
        path.file_name().is_none()
            || path
                .components()
                .any(|part| !matches!(part, Component::Normal(_) | Component::CurDir))
    };
    if let Some(path) = file.files.keys().find(leaves) {
        return Err(source.near(
            &path.to_string_lossy(),
            Error::usage("a file must be inside the workspace")
                .hint("give it a relative path without .."),
        ));
    } else if let Some(missing) = file.workspace.as_ref().filter(|path| !path.is_dir()) {
        return Err(source
            .near("workspace", Error::usage(format!("{} is not a folder", missing.display()))));
    } else if file.prompt.as_ref().map_or(file.user.is_none(), |prompt| prompt.trim().is_empty()) {
        return Err(source.near(
            "prompt",
            Error::usage("the task has no `prompt`")
                .hint("add one, or a `[user]` who speaks first"),
        ));
    } else if file.check.is_empty() {
        return Err(source.near(
            "check",
            Error::usage("the task checks nothing, so it could not fail")
                .hint("add `answer`, `command`, `calls` or `judge`"),
        ));
    }
    let own = file.settings.as_ref().map(|settings| source.overlay(settings)).transpose()?;
    let overlays: Vec<_> = shared.iter().cloned().chain(own).collect();
    let digest = digest(overlays.iter().fold(source.text.clone(), |all, (text, _)| all + text));
    Ok(Task {
        id: name.unwrap_or_default().to_string_lossy().into(),
        file,
        folder,
        overlays,
        digest,
    })
}

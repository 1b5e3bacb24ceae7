//! A suite: a folder of tasks. All of it is checked when it is read.

use crate::check::Check;
use crate::isolation::AnswerKeys;
use crate::outside::{Anchor, anchored as anchored_command};
use crate::results::holds_results;
use crate::user::User;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use yoke_agent::tools::sandbox::history_folders;
use yoke_agent::{Error, Result, Settings, Sources, explain_toml};
use yoke_sys::read_user_file;
use yoke_text::{digest, nearest};

const SUITE_FILE: &str = "suite.toml";
pub(crate) const TASK_FILE: &str = "task.toml";
const SETTINGS_FILE: &str = "yoke.toml";
/// The settings whose values are paths.
const PATH_KEYS: [&str; 5] = ["schema", "examples", "mcp_config", "skill_folders", "plugins"];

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

/// Settings that are written in place, read with their types so that an error has its line.
#[derive(Deserialize)]
struct TypedSettings {
    #[serde(rename = "settings")]
    _settings: Settings,
}

/// The same for the variants.
#[derive(Deserialize)]
struct TypedVariants {
    #[serde(default, rename = "variants")]
    _variants: BTreeMap<String, Settings>,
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
    source: Source,
    /// Its own folder and the suite's.
    pub(crate) folders: [PathBuf; 2],
    /// The suite's settings and then its own.
    pub(crate) overlays: Vec<(String, PathBuf)>,
    pub(crate) digest: String,
    pub(crate) answer_keys: Arc<AnswerKeys>,
    /// More that its trials must not read.
    pub(crate) hidden: Vec<PathBuf>,
    /// The command that takes yoke's place, and the files that it names.
    pub(crate) agent: Option<(String, Vec<PathBuf>)>,
}

impl Task {
    /// The name of its file, or of the folder that holds its `task.toml`.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn prompt_digest(&self) -> String {
        self.file.prompt.as_ref().map(|prompt| digest(prompt)[..8].into()).unwrap_or_default()
    }

    /// The text of its file, the folder that holds it, and the suite's.
    pub fn source(&self) -> (&str, &[PathBuf; 2]) {
        (&self.source.text, &self.folders)
    }

    /// A task from those alone, for a machine that gets the files and settings another way.
    pub fn from_source(text: &str, folders: [PathBuf; 2]) -> Result<Self> {
        let source = Source { path: TASK_FILE.into(), text: text.into() };
        Ok(Self::new(String::new(), source.parse()?, source, folders))
    }

    fn new(id: String, file: TaskFile, source: Source, folders: [PathBuf; 2]) -> Self {
        let (overlays, digest, answer_keys, hidden, agent) = Default::default();
        Self { id, file, source, folders, overlays, digest, answer_keys, hidden, agent }
    }

    /// A task from the keys that its file would have, for a row of the data set at `path`.
    pub(crate) fn from_row(id: String, keys: &serde_json::Value, path: &Path) -> Result<Self> {
        let mut keys = keys.clone();
        if let Some(command) = keys.pointer_mut("/check/command") {
            *command =
                anchored_command(command.as_str().unwrap_or_default(), Anchor::ProgramOrScript)?
                    .0
                    .into();
        }
        let file = TaskFile::deserialize(&keys).map_err(Error::usage)?;
        let source =
            Source { path: path.into(), text: toml::to_string(&keys).map_err(Error::usage)? };
        let folder = source.folder()?;
        Ok(Self {
            digest: digest(&source.text),
            ..Self::new(id, file, source, [folder, std::env::current_dir()?])
        })
    }

    /// Fails if a check names a tool that does not exist, since a misspelt `forbidden` always holds.
    pub fn check_tool_names(&self, known: &BTreeSet<String>) -> Result<()> {
        // Another agent has tools of its own.
        if self.agent.is_some() {
            return Ok(());
        }
        let mut named = self.file.check.tools();
        let Some(name) = named.find(|name| !known.contains(*name) && !name.starts_with("mcp__"))
        else {
            return Ok(());
        };
        let hint = nearest(name, known.iter().map(String::as_str))
            .map_or("declare it under `tools`".into(), |near| format!("did you mean `{near}`?"));
        Err(self.source.near(name, Error::usage(format!("there is no tool `{name}`")).hint(hint)))
    }
}

/// Settings to compare with others.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Variant {
    /// What results call it.
    pub name: String,
    /// Such as `protocol=react`. They win over all other settings.
    pub assignments: Vec<String>,
}

impl Variant {
    /// A variant.
    pub fn new(name: &str, assignments: Vec<String>) -> Self {
        Self { name: name.into(), assignments }
    }
}

/// A folder of tasks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Suite {
    /// The tasks, by name.
    pub tasks: Vec<Task>,
    /// The variants that `suite.toml` names.
    pub variants: Vec<Variant>,
    /// Its own `yoke.toml`.
    pub config: Option<PathBuf>,
}

/// A file, with its text kept so that errors can have a line.
#[derive(Debug, Clone)]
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

    /// At the line where `words` are a key or a whole string, and not part of a prompt.
    fn near(&self, words: &str, error: Error) -> Error {
        let stands_alone = |offset: &usize| {
            let before = self.text[..*offset].trim_end_matches(' ').chars().next_back();
            let after = self.text[offset + words.len()..].trim_start_matches(' ');
            before.is_none_or(|c| "\n[{.,\"'".contains(c))
                && after.starts_with(['=', '.', ']', '"', '\''])
        };
        let mut offsets = self.text.match_indices(words).map(|(offset, _)| offset);
        self.at(offsets.find(stands_alone).or(self.text.find(words)).unwrap_or(0), error)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|cause| {
            let offset = cause.span().map_or(0, |span| span.start);
            let mut error = explain_toml(cause.message(), "docs/evaluation.md");
            let is_syntax = self.text.parse::<toml::Table>().is_err();
            if is_syntax && let Some(hint) = yoke_text::lookalike_hint(&self.text, offset) {
                error = error.hint(hint);
            }
            self.at(offset, error)
        })
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(std::path::absolute(&self.path)?.parent().unwrap_or(Path::new("/")).canonicalize()?)
    }

    /// What the file's key `settings` holds.
    fn settings(&self, overlay: &Overlay) -> Result<(String, PathBuf)> {
        if matches!(overlay, Overlay::Table(_)) {
            self.parse::<TypedSettings>()?;
        }
        self.overlay(overlay)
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
                    // The error's line number refers to `text`, which the user has never seen. So
                    // take the key on that line, and find it in the user's own file.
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
        let files = if path.is_dir() { task_files(path)? } else { vec![path.into()] };
        let sources = files.into_iter().map(Source::read).collect::<Result<Vec<_>>>()?;
        let folder = suite_folder(path, &sources)?;
        let mut overlays = Vec::new();
        let mut variants = Vec::new();
        if folder.join(SUITE_FILE).exists() {
            let source = Source::read(folder.join(SUITE_FILE))?;
            let file: SuiteFile = source.parse()?;
            overlays.extend(file.settings.map(|settings| source.settings(&settings)).transpose()?);
            source.parse::<TypedVariants>()?;
            for (name, keys) in file.variants {
                let keys = keys.as_table().ok_or_else(|| {
                    source.near(&name, Error::usage("a variant must be a table of settings"))
                })?;
                source.overlay(&Overlay::Table(keys.clone()))?;
                let assign = |(key, value): (&String, &toml::Value)| match key.as_str() {
                    key if PATH_KEYS.contains(&key) => {
                        format!("{key}={}", anchored(value, &folder))
                    }
                    key => format!("{key}={value}"),
                };
                variants.push(Variant::new(&name, keys.iter().map(assign).collect()));
            }
        }
        let answer_keys = Arc::new(AnswerKeys::new(
            Some(folder.clone()).filter(|folder| path.is_dir() || folder.join(SUITE_FILE).exists()),
            sources.iter().map(|source| source.path.canonicalize()).collect::<Result<_, _>>()?,
        ));
        let mut tasks = sources
            .into_iter()
            .map(|source| read_task(source, &folder, &overlays))
            .collect::<Result<Vec<_>>>()?;
        tasks.iter_mut().for_each(|task| task.answer_keys = answer_keys.clone());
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

    /// Has each trial run this shell command in place of yoke's loop. It gets the prompt on stdin,
    /// and prints its answer.
    pub fn use_agent(&mut self, command: &str) -> Result<()> {
        let agent = anchored_command(command, Anchor::AnyWord)?;
        for task in &mut self.tasks {
            task.digest = digest(format!("{} {command}", task.digest));
            task.agent = Some(agent.clone());
        }
        Ok(())
    }

    /// Keeps every trial from reading one more file or folder, and its history in git.
    pub fn hide(&mut self, path: &Path) {
        let Ok(path) = path.canonicalize() else { return };
        let paths = [history_folders(&path), vec![path]].concat();
        self.tasks.iter_mut().for_each(|task| task.hidden.extend(paths.iter().cloned()));
    }

    /// Where the settings of a task come from, given those of the command.
    pub(crate) fn sources(&self, task: &Task, base: &Sources) -> Sources {
        let mut sources = base.clone();
        sources.config = base.config.clone().or(self.config.clone());
        sources.overlays.extend(task.overlays.clone());
        sources.is_isolated = true;
        sources
    }
}

/// The folder whose settings apply. A task in a folder of its own keeps those of the suite above.
fn suite_folder(path: &Path, tasks: &[Source]) -> Result<PathBuf> {
    let folder = match tasks {
        [task] if !path.is_dir() => task.folder()?,
        _ => path.canonicalize()?,
    };
    let is_one_task = matches!(tasks, [task] if task.path.ends_with(TASK_FILE))
        && folder.join(TASK_FILE).exists()
        && !folder.join(SUITE_FILE).exists();
    if is_one_task
        && let Some(above) = folder.parent()
        && above.join(SUITE_FILE).exists()
    {
        return Ok(above.to_path_buf());
    }
    Ok(folder)
}

/// A path, or a list of them, as seen from `folder`.
fn anchored(value: &toml::Value, folder: &Path) -> toml::Value {
    match value {
        toml::Value::String(path) if !path.starts_with('~') => {
            toml::Value::String(folder.join(path).to_string_lossy().into())
        }
        toml::Value::Array(paths) => {
            toml::Value::Array(paths.iter().map(|path| anchored(path, folder)).collect())
        }
        other => other.clone(),
    }
}

fn task_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).map_err(|cause| Error::file("read", folder, cause))?;
    let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().to_string());
    let visible = names.filter(|name| {
        !name.starts_with('.') && ![SUITE_FILE, SETTINGS_FILE].contains(&name.as_str())
    });
    let files = visible.map(|name| {
        if name.ends_with(".toml") { folder.join(name) } else { folder.join(name).join(TASK_FILE) }
    });
    Ok(files.filter(|file| file.exists()).collect())
}

fn read_task(source: Source, suite: &Path, shared: &[(String, PathBuf)]) -> Result<Task> {
    let mut file: TaskFile = source.parse()?;
    let folder = source.folder()?;
    let is_own_folder = source.path.ends_with(TASK_FILE);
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
    let is_under_a_file =
        |path: &&PathBuf| path.ancestors().skip(1).any(|above| file.files.contains_key(above));
    if let Some(path) = file.files.keys().find(is_under_a_file) {
        let error = Error::usage("this file's folder is itself a file").hint("rename one");
        return Err(source.near(&path.to_string_lossy(), error));
    } else if let Some(path) = file.files.keys().find(leaves) {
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
    let own = file.settings.as_ref().map(|settings| source.settings(settings)).transpose()?;
    let overlays: Vec<_> = shared.iter().cloned().chain(own).collect();
    let files = file.workspace.as_deref().map(digest_of_folder).transpose()?.unwrap_or_default();
    let digest =
        digest(overlays.iter().fold(files + source.text.as_str(), |all, (text, _)| all + text));
    let id: String = name.unwrap_or_default().to_string_lossy().into();
    Ok(Task { overlays, digest, ..Task::new(id, file, source, [folder, suite.into()]) })
}

/// A digest of the names, contents and link targets in a folder. It leaves out `.git`, because even
/// `git status` rewrites files there.
fn digest_of_folder(folder: &Path) -> Result<String> {
    let unreadable = |cause: std::io::Error| Error::file("read", folder, cause);
    let mut digests = BTreeMap::new();
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry?;
        let path = entry.path();
        let kind = entry.file_type()?;
        let content = if kind.is_symlink() {
            path.read_link()?.display().to_string()
        } else if kind.is_file() {
            digest(std::fs::read(&path).map_err(|cause| Error::file("read", &path, cause))?)
        } else if kind.is_dir() && !path.ends_with(".git") && !holds_results(&path) {
            digest_of_folder(&path)?
        } else {
            continue;
        };
        if !content.is_empty() {
            digests.insert(entry.file_name(), content);
        }
    }
    // An empty digest is left out by the caller. A folder that was made only to hold results
    // therefore does not change the task's fingerprint.
    Ok(if digests.is_empty() { String::new() } else { digest(format!("{digests:?}")) })
}

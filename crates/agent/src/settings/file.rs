//! One layer of settings: read, checked on its own so that errors have a line, and kept as data.

use super::Settings;
use crate::policy::{expression::Expression, rules::CompiledRule};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use yoke_sys::{home, read_user_file};
use yoke_text::{lookalike_hint, nearest};
use yoke_tools::McpSettings;
use yoke_transcript::{Error, Result};

/// The keys whose values are paths, as JSON pointers.
const PATHS: [&str; 7] = [
    "/schema",
    "/examples",
    "/mcp_config",
    "/hook_config",
    "/skill_folders",
    "/plugins",
    "/code/compiler",
];

#[derive(Clone)]
pub struct Layer {
    pub keys: Map<String, Value>,
    /// Where its relative paths start.
    pub folder: PathBuf,
    pub text: String,
}

impl Layer {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_user_file(path)?;
        let folder = std::path::absolute(path)?.parent().map(Path::to_path_buf).unwrap_or_default();
        Self::parse(text, path, folder.canonicalize()?)
    }

    /// `path` is what errors call the text.
    pub fn parse(text: String, path: &Path, folder: PathBuf) -> Result<Self> {
        let at = |offset: usize| {
            format!(
                "{}:{}",
                path.display(),
                1 + text[..offset.min(text.len())].matches('\n').count()
            )
        };
        let located = |error: toml::de::Error| {
            explain(error.message()).about(at(error.span().map_or(0, |span| span.start)))
        };
        let keys = toml::from_str(&text).map_err(|error: toml::de::Error| {
            match error.span().and_then(|span| lookalike_hint(&text, span.start)) {
                Some(hint) => located(error).hint(hint),
                None => located(error),
            }
        })?;
        check(&toml::from_str(&text).map_err(located)?)
            .map_err(|(near, error)| error.about(at(text.find(&near).unwrap_or(0))))?;
        Ok(Self { keys, folder, text })
    }

    /// One `key=value` from a flag or a variable. The value is TOML, or else a bare string.
    pub fn assignment(assignment: &str, folder: &Path) -> Result<Self> {
        let malformed = || {
            Error::usage(format!("`{assignment}` is not key=value"))
                .hint("write it as in -c budget.max_steps=10")
        };
        let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
        let readings = [value.to_string(), Value::from(value).to_string()];
        let readings = readings.iter().filter_map(|value| {
            toml::from_str::<Map<String, Value>>(&format!("{key} = {value}")).ok()
        });
        let mut failure = None;
        for keys in readings {
            match Settings::deserialize(&keys) {
                Ok(_) => return Ok(Self { keys, folder: folder.into(), text: String::new() }),
                Err(error) => {
                    failure = failure.or(Some(explain(&error.to_string()).about(key.trim())))
                }
            }
        }
        Err(failure.unwrap_or_else(malformed))
    }

    /// The keys, with each path in them made absolute.
    pub fn with_absolute_paths(&self) -> Map<String, Value> {
        let mut tables = Value::Object(self.keys.clone());
        for pointer in PATHS {
            let paths = match tables.pointer_mut(pointer) {
                Some(Value::Array(paths)) => &mut paths[..],
                Some(path) => std::slice::from_mut(path),
                None => continue,
            };
            for path in paths {
                if let Value::String(path) = path {
                    *path = absolute_from(&self.folder, Path::new(path)).to_string_lossy().into();
                }
            }
        }
        match tables {
            Value::Object(keys) => keys,
            _ => Map::new(),
        }
    }
}

/// A path from `folder` or from `~`.
pub fn absolute_from(folder: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) => home().join(rest),
        Err(_) => folder.join(path),
    }
}

impl Settings {
    /// Checks the text of one layer. `path` is what errors call it.
    pub fn check_text(text: &str, path: &Path) -> Result<()> {
        Layer::parse(text.into(), path, PathBuf::new()).map(drop)
    }
}

/// Turns serde's list of everything it expected into the nearest one.
pub fn explain(message: &str) -> Error {
    explain_toml(message, "docs/settings.md")
}

/// Turns serde's message about a TOML file of yoke's into an error with the nearest key or value.
/// `page` is the part of the manual that describes the file.
pub fn explain_toml(message: &str, page: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    let (Some((_, kind)), Some(wrong)) = (kind, quoted.next()) else {
        return Error::usage(message.trim()).hint(format!("{page} describes every key"));
    };
    let valid: Vec<&str> = quoted.collect();
    // A key of a table, written above its header, is a common slip.
    let nested = [
        "budget.max_steps",
        "budget.max_tool_calls",
        "budget.max_tokens",
        "budget.max_cost",
        "budget.max_seconds",
        "limits.spend",
        "limits.hard_cap",
    ];
    let last = |key: &'static str| key.rsplit('.').next().unwrap_or(key);
    let nested_keys: &[&str] =
        if kind == "key" && valid.contains(&"budget") { &nested } else { &[] };
    let near = nearest(wrong, valid.iter().copied().chain(nested_keys.iter().copied().map(last)));
    let near = near.map(|near| {
        nested.into_iter().find(|key| last(key) == near && !valid.contains(&near)).unwrap_or(near)
    });
    // What other programs call the same thing is no slip, and may look like another key.
    let synonyms = [("model", "device"), ("max_tokens", "max_output"), ("api_key", "key_env")];
    let synonym =
        synonyms.into_iter().find(|(theirs, ours)| *theirs == wrong && valid.contains(ours));
    let near = synonym.map(|(_, ours)| ours).or(near);
    let hint = near.map_or_else(
        || format!("use one of: {}", valid.join(", ")),
        |near| format!("did you mean `{near}`?"),
    );
    Error::usage(format!("unknown {kind} `{wrong}`")).hint(hint)
}

/// What types cannot say. An error comes with a text by which to find its line.
pub fn check(settings: &Settings) -> Result<(), (String, Error)> {
    let Settings { budget, limits, sampling, .. } = settings;
    let mut numbers = vec![
        ("max_seconds", budget.max_seconds),
        ("max_cost", budget.max_cost),
        ("spend", limits.spend),
        ("hard_cap", limits.hard_cap),
        ("temperature", sampling.temperature),
        ("top_p", sampling.top_p),
        ("tool_timeout", Some(settings.tool_timeout)),
        ("notify_after", Some(settings.notify_after)),
        ("timeout", Some(settings.review.timeout)),
        ("timeout", settings.code.timeout),
        ("busy_timeout", Some(settings.code.busy_timeout)),
        ("idle", Some(settings.timeouts.idle)),
        ("first_token", Some(settings.timeouts.first_token)),
    ];
    numbers.extend(settings.mcp.values().flat_map(|server| {
        [("timeout", server.timeout), ("startup_timeout", server.startup_timeout)]
    }));
    numbers.extend(settings.tools.values().map(|tool| ("timeout", tool.timeout)));
    numbers.extend(
        settings
            .prices
            .values()
            .flat_map(|price| [("input", Some(price.input)), ("output", Some(price.output))]),
    );
    if let Some((key, _)) = numbers
        .into_iter()
        .find(|(_, number)| number.is_some_and(|number| !(0.0..1e15).contains(&number)))
    {
        return Err((
            key.into(),
            Error::usage(format!("`{key}` must be a number that is not negative")),
        ));
    }
    let counts =
        [("every", settings.review.every.map(|every| every as u64)), ("window", settings.window)];
    if let Some((key, _)) = counts.into_iter().find(|(_, count)| *count == Some(0)) {
        return Err((key.into(), Error::usage(format!("`{key}` must be at least 1"))));
    }
    for name in settings.vars.keys() {
        check_variable_name(name).map_err(|error| (name.clone(), error))?;
    }
    settings.sandbox.check().map_err(|error| ("ports".to_string(), error))?;
    let mut toolbox = yoke_tools::Toolbox::default();
    settings
        .builtin_tools
        .iter()
        .filter(|name| *name != crate::tool_names::DELEGATE)
        .try_for_each(|name| toolbox.add_builtin(name))
        .map_err(|error| ("builtin_tools".into(), error))?;
    for rule in &settings.rules {
        CompiledRule::new(rule).map_err(|error| {
            (rule.when.clone().or(rule.path.clone()).unwrap_or("[[rules]]".into()), error)
        })?;
    }
    for (name, tool) in &settings.tools {
        let near = |error: Error| (format!("tools.{name}"), error);
        if tool.cost.is_some() && !tool.cost_command.is_empty() {
            return Err(near(
                Error::usage(format!("the tool `{name}` has both `cost` and `cost_command`"))
                    .hint("keep one"),
            ));
        }
        tool.cost.as_ref().map(Expression::from_setting).transpose().map_err(near)?;
    }
    for (name, server) in &settings.mcp {
        check_costs(name, server).map_err(|error| ("costs".to_string(), error))?;
    }
    for hook in &settings.hooks {
        hook.check().map_err(|error| (hook.command.clone(), error))?;
    }
    Ok(())
}

pub fn check_variable_name(name: &str) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let message = format!("the variable `{name}` needs a name of letters, digits and _");
        return Err(Error::usage(message));
    }
    Ok(())
}

pub fn check_costs(name: &str, server: &McpSettings) -> Result<()> {
    for (tool, cost) in &server.costs {
        Expression::from_setting(cost)
            .map_err(|error| error.about(format_args!("mcp.{name}.costs.{tool}")))?;
    }
    Ok(())
}

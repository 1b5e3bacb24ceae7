//! One layer of settings: read, checked on its own so that errors have a line, and kept as data.

use super::Settings;
use crate::policy::{expression::Expression, rules::CompiledRule};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use yoke_transcript::support::{nearest, read_user_file};
use yoke_transcript::{Error, Result};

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
        check(&toml::from_str(&text).map_err(located)?)
            .map_err(|(near, error)| error.about(at(text.find(&near).unwrap_or(0))))?;
        let keys = toml::from_str(&text).map_err(located)?;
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
}

impl Settings {
    /// Checks the text of one layer. `path` is what errors call it.
    #[doc(hidden)]
    pub fn check_text(text: &str, path: &Path) -> Result<()> {
        Layer::parse(text.into(), path, PathBuf::new()).map(drop)
    }
}

/// Turns serde's list of everything it expected into the nearest one.
pub fn explain(message: &str) -> Error {
    explain_toml(message, "docs/settings.md")
}

/// The same for any TOML file of yoke's, whose keys `page` describes.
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
    let near = nearest(
        wrong,
        valid.iter().copied().chain(nested.map(last).into_iter().filter(|_| kind == "key")),
    );
    let near = near.map(|near| {
        nested.into_iter().find(|key| last(key) == near && !valid.contains(&near)).unwrap_or(near)
    });
    let hint = near.map_or_else(
        || format!("use one of: {}", valid.join(", ")),
        |near| format!("did you mean `{near}`?"),
    );
    Error::usage(format!("unknown {kind} `{wrong}`")).hint(hint)
}

/// What types cannot say. An error comes with a text by which to find its line.
pub fn check(settings: &Settings) -> Result<(), (String, Error)> {
    let (budget, limits, sampling) = (&settings.budget, &settings.limits, &settings.sampling);
    let mut numbers = vec![
        ("max_seconds", budget.max_seconds),
        ("max_cost", budget.max_cost),
        ("spend", limits.spend),
        ("hard_cap", limits.hard_cap),
        ("temperature", sampling.temperature),
        ("top_p", sampling.top_p),
        ("tool_timeout", Some(settings.tool_timeout)),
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
    if let Some(name) = settings.vars.keys().find(|name| {
        name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    }) {
        return Err((
            name.clone(),
            Error::usage(format!("the variable `{name}` needs a name of letters, digits and _")),
        ));
    }
    settings.sandbox.check().map_err(|error| ("ports".to_string(), error))?;
    let mut toolbox = yoke_tools::Toolbox::default();
    settings
        .builtin_tools
        .iter()
        .filter(|name| *name != crate::offer::DELEGATE)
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
    Ok(())
}

//! A model's Jinja chat template, rendered as `transformers` renders it.

use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, ErrorKind, syntax::SyntaxConfig};
use serde::Serialize;
use serde_json::Value;
use yoke_sys::{date, now_ms};
use yoke_text::spaced_json;
use yoke_transcript::{Error, Result};

/// A template comes from a stranger's file, so its work is bounded.
const FUEL: u64 = 50_000_000;

pub struct Template {
    environment: Environment<'static>,
}

impl Template {
    pub fn new(source: &str) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()
                .map_err(failed)?,
        );
        environment.set_fuel(Some(FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_filter("tojson", to_json);
        environment.add_filter("string", |value: minijinja::Value| printed(&value));
        environment.set_formatter(|out, _, value| Ok(out.write_str(&printed(value))?));
        environment.add_function("strftime_now", |format: String| strftime(&format, now_ms()));
        environment.add_function("raise_exception", |message: String| -> Result<String, _> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        // `generation` only marks the model's turns for training.
        let mut source = source.to_string();
        for (tag, stand_in) in [("generation", "if true"), ("endgeneration", "endif")] {
            for (open, close) in [("{%", "%}"), ("{%-", "%}"), ("{%", "-%}"), ("{%-", "-%}")] {
                source = source.replace(
                    &format!("{open} {tag} {close}"),
                    &format!("{open} {stand_in} {close}"),
                );
            }
        }
        environment.add_template_owned("chat", source).map_err(broken)?;
        Ok(Self { environment })
    }

    pub fn render(&self, variables: &Value) -> Result<String> {
        self.environment
            .get_template("chat")
            .and_then(|template| template.render(Serde(variables)))
            .map_err(failed)
    }
}

fn broken(cause: minijinja::Error) -> Error {
    Error::usage(format!("the model's chat template is not valid Jinja: {cause}"))
        .hint("get the model from another repository, or mend `chat_template.jinja` in its folder")
}

fn failed(cause: minijinja::Error) -> Error {
    Error::failed(format!("the model's chat template failed: {cause}"))
        .hint("try --protocol react, which needs less of it")
}

/// What Python's `str` gives.
fn printed(value: &minijinja::Value) -> String {
    if value.is_undefined() || value.as_str().is_some() || value.is_number() {
        return value.to_string();
    }
    serde_json::to_value(value)
        .map_or_else(|_| value.to_string(), |value| crate::python::repr(&value))
}

fn to_json(value: minijinja::Value, options: Kwargs) -> Result<String, minijinja::Error> {
    let bad = |cause: serde_json::Error| {
        minijinja::Error::new(ErrorKind::InvalidOperation, cause.to_string())
    };
    let value = serde_json::to_value(&value).map_err(bad)?;
    let Some(indent) = options.get::<Option<usize>>("indent")? else {
        return Ok(spaced_json(&value));
    };
    let indent = " ".repeat(indent.min(16));
    let mut text = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))
        .map_err(bad)?;
    Ok(String::from_utf8_lossy(&text).into())
}

/// The date fields that templates use, in UTC.
fn strftime(format: &str, ms: u64) -> String {
    const MONTHS: [&str; 12] = [
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ];
    let (year, month, day) = date(ms);
    let name = MONTHS[month as usize - 1];
    let fields = [
        ("%Y", year.to_string()),
        ("%m", format!("{month:02}")),
        ("%d", format!("{day:02}")),
        ("%b", name[..3].into()),
        ("%B", name.into()),
    ];
    fields.iter().fold(format.into(), |text, (field, value)| text.replace(field, value))
}

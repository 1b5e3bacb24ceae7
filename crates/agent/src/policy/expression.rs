//! CEL, for conditions and prices.

use serde_json::Value;
use std::collections::HashMap;
use yoke_transcript::{Error, Result};

/// The parser recurses, so what it is given is bounded first.
const MAX_BYTES: usize = 2000;
const MAX_BRACKETS: usize = 24;

pub struct Expression {
    exact: cel::Program,
    /// The same with every whole number as a double. CEL refuses `2 * 9.5`; users expect 19.
    in_doubles: Option<cel::Program>,
}

impl Expression {
    pub fn new(source: &str) -> Result<Self> {
        let bad = |cause: &str| {
            Error::usage(format!("`{}` is not valid CEL: {cause}", yoke_text::clip(source, 100)))
                .hint("write one such as args.quantity * 95")
        };
        let depths = source.chars().scan(0_usize, |depth, c| {
            *depth = (*depth + usize::from("([{".contains(c)))
                .saturating_sub(usize::from(")]}".contains(c)));
            Some(*depth)
        });
        if source.len() > MAX_BYTES || depths.max() > Some(MAX_BRACKETS) {
            return Err(bad("it is too long or too deeply nested"));
        }
        let exact = cel::Program::compile(source)
            .map_err(|errors| bad(errors.to_string().lines().next().unwrap_or_default()))?;
        Ok(Self { exact, in_doubles: cel::Program::compile(&with_double_literals(source)).ok() })
    }

    /// A setting that is a number or an expression.
    pub fn from_setting(setting: &Value) -> Result<Self> {
        Self::new(&setting.as_str().map_or_else(|| setting.to_string(), String::from))
    }

    pub fn truth(&self, variables: &Value) -> Result<bool, String> {
        match self.evaluate(variables)? {
            cel::Value::Bool(truth) => Ok(truth),
            _ => Err("it is neither true nor false".into()),
        }
    }

    pub fn number(&self, variables: &Value) -> Result<f64, String> {
        match self.evaluate(variables)? {
            cel::Value::Int(number) => Ok(number as f64),
            cel::Value::UInt(number) => Ok(number as f64),
            cel::Value::Float(number) => Ok(number),
            _ => Err("it is not a number".into()),
        }
    }

    fn evaluate(&self, variables: &Value) -> Result<cel::Value, String> {
        let run = |program: &cel::Program, doubles: bool| {
            let mut context = cel::Context::default();
            for (name, value) in variables.as_object().into_iter().flatten() {
                context.add_variable_from_value(name.as_str(), convert(value, doubles));
            }
            program.execute(&context).map_err(|error| error.to_string())
        };
        run(&self.exact, false).or_else(|first| {
            self.in_doubles.as_ref().and_then(|program| run(program, true).ok()).ok_or(first)
        })
    }
}

fn convert(value: &Value, doubles: bool) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => cel::Value::Bool(*truth),
        Value::Number(number) => match number.as_i64() {
            Some(whole) if !doubles => cel::Value::Int(whole),
            _ => cel::Value::Float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => {
            items.iter().map(|item| convert(item, doubles)).collect::<Vec<_>>().into()
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), convert(field, doubles)))
            .collect::<HashMap<_, _>>()
            .into(),
    }
}

/// Adds `.0` to each whole number that is neither in a string nor an index.
fn with_double_literals(source: &str) -> String {
    let characters: Vec<char> = source.chars().collect();
    let is_word = |c: &char| c.is_alphanumeric() || "_.".contains(*c);
    let (mut rewritten, mut quote) = (String::new(), None);
    for run in characters.chunk_by(|a, b| is_word(a) && is_word(b)) {
        if "'\"".contains(run[0])
            && !rewritten.ends_with('\\')
            && quote.is_none_or(|open| open == run[0])
        {
            quote = quote.xor(Some(run[0]));
        }
        let is_whole =
            quote.is_none() && run.iter().all(char::is_ascii_digit) && !rewritten.ends_with('[');
        rewritten.extend(run.iter().copied().chain(if is_whole { ".0" } else { "" }.chars()));
    }
    rewritten
}

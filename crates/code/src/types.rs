//! TypeScript declarations from JSON Schemas. What cannot be said exactly is said more loosely,
//! since a type error keeps a script from running, and each call is validated anyway.

use serde_json::Value;
use std::collections::BTreeMap;

const MAX_DEPTH: usize = 8;
/// How many schemas are followed for one type. References could otherwise multiply without end.
const MAX_NODES: usize = 2000;

/// What a script has besides the language and `tools`. The overloads keep a value of type `any`
/// from turning into `unknown`, which would refuse sound scripts.
pub const GLOBALS: &str = "\
declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug' | 'table' | 'dir', (...values: any[]) => void>;
declare const performance: { now(): number };
declare function setTimeout(callback: (...values: any[]) => void, ms?: number, ...values: any[]): number;
declare function clearTimeout(handle: number): void;
declare function structuredClone<T>(value: T): T;
declare function atob(text: string): string;
declare function btoa(text: string): string;
declare function queueMicrotask(callback: () => void): void;
interface ObjectConstructor { values(value: any): any[]; entries(value: any): [string, any][] }
interface PromiseConstructor { new <T = any>(start: (resolve: (value?: any) => void, reject: (reason?: any) => void) => void): Promise<T> }
interface SetConstructor { new <T = any>(values?: any): Set<T> }
interface MapConstructor { new <K = any, V = any>(entries?: any): Map<K, V> }
interface ArrayConstructor { from(values: any, map?: (value: any, index: number) => any): any[] }
";

/// A tool as scripts see it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Function<'a> {
    /// The names after `tools`.
    pub path: Vec<String>,
    /// Its comment. If it is empty, its arguments get none either.
    pub description: &'a str,
    /// The JSON Schema of its arguments.
    pub input: &'a Value,
    /// The JSON Schema of its result; without one, the result is `any`.
    pub output: Option<&'a Value>,
}

impl<'a> Function<'a> {
    /// A function with no comment and an undeclared result.
    pub fn new(path: Vec<String>, input: &'a Value) -> Self {
        Self { path, description: "", input, output: None }
    }

    /// Such as `tools.github.getIssue(input: {number: number}): Promise<any>`.
    pub fn signature(&self) -> String {
        let member = |name: &String| match is_identifier(name) {
            true => format!(".{name}"),
            false => format!("[{}]", Value::from(name.as_str())),
        };
        format!("tools{}{}", self.path.iter().map(member).collect::<String>(), self.call())
    }

    fn call(&self) -> String {
        let has_comments = !self.description.is_empty();
        let write = |root| Writer { root, has_comments, nodes_left: MAX_NODES }.of(root, MAX_DEPTH);
        let is_needed = self.input["required"].as_array().is_some_and(|names| !names.is_empty());
        let mark = if is_needed { "" } else { "?" };
        let output = self.output.map(write);
        format!(
            "(input{mark}: {}): Promise<{}>",
            write(self.input),
            output.as_deref().unwrap_or("any")
        )
    }
}

/// `list_pull-requests` as `listPullRequests`.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let capitalise = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    words.next().unwrap_or(name).to_string() + &words.map(capitalise).collect::<String>()
}

/// The declaration of `tools`.
pub fn declarations(functions: &[Function<'_>]) -> String {
    format!("declare const tools: {};\n", members(&Vec::from_iter(functions), 0))
}

fn members(functions: &[&Function<'_>], depth: usize) -> String {
    let mut groups = BTreeMap::<&str, Vec<_>>::new();
    let mut lines = String::new();
    let indent = "  ".repeat(depth);
    let documented = |function: &Function<'_>, name: &str| {
        let text = comment(function.description);
        let text = if text.is_empty() { text } else { format!("{indent}  {}\n", text.trim_end()) };
        format!("{text}{indent}  {name}{};\n", function.call())
    };
    for &function in functions {
        match function.path.get(depth) {
            Some(name) => groups.entry(name).or_default().push(function),
            None => lines += &documented(function, ""),
        }
    }
    for (name, group) in groups {
        lines += &match group[..] {
            [only] if only.path.len() == depth + 1 => documented(only, &key(name)),
            _ => format!("{indent}  {}: {};\n", key(name), members(&group, depth + 1)),
        };
    }
    format!("{{\n{lines}{indent}}}")
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
}

fn key(name: &str) -> String {
    if is_identifier(name) && name != "new" { name.into() } else { Value::from(name).to_string() }
}

fn comment(text: &str) -> String {
    match text.split_whitespace().collect::<Vec<_>>().join(" ") {
        text if text.is_empty() => text,
        text => format!("/** {} */ ", text.replace("*/", "* /")),
    }
}

struct Writer<'a> {
    root: &'a Value,
    has_comments: bool,
    nodes_left: usize,
}

impl Writer<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> String {
        if depth == 0 || self.nodes_left == 0 {
            return "any".into();
        }
        let depth = depth - 1;
        self.nodes_left -= 1;
        let is_plain = |value: &Value| !value.is_object() && !value.is_array();
        let values = schema
            .get("const")
            .map(std::slice::from_ref)
            .or(schema["enum"].as_array().map(|all| &all[..]));
        let target =
            schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let mut union: Vec<String> = match (target, values, choices, &schema["type"]) {
            (Some(target), ..) => vec![self.of(target, depth)],
            (_, Some(values), ..) if values.iter().all(is_plain) => {
                values.iter().map(Value::to_string).collect()
            }
            _ if schema.get("allOf").is_some() => Vec::new(),
            (_, _, Some(_), _) if schema.get("properties").is_some() => Vec::new(),
            (_, _, Some(choices), _) => choices.iter().map(|one| self.of(one, depth)).collect(),
            (.., Value::Array(names)) => {
                names.iter().map(|name| self.named(name, schema, depth)).collect()
            }
            (.., name) => vec![self.named(name, schema, depth)],
        };
        union.dedup();
        if union.is_empty() { "any".into() } else { union.join(" | ") }
    }

    fn named(&mut self, name: &Value, schema: &Value, depth: usize) -> String {
        match name.as_str() {
            Some(name @ ("string" | "number" | "boolean" | "null")) => name.into(),
            Some("integer") => "number".into(),
            Some("array") if schema.get("prefixItems").is_some() => "any[]".into(),
            Some("array") => match self.of(&schema["items"], depth) {
                item if item.contains(" | ") => format!("({item})[]"),
                item => format!("{item}[]"),
            },
            Some("object") => self.object(schema, depth),
            None if schema.get("properties").is_some() => self.object(schema, depth),
            _ => "any".into(),
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> String {
        let more = &schema["additionalProperties"];
        let Some(properties) = schema["properties"].as_object().filter(|all| !all.is_empty())
        else {
            return format!("Record<string, {}>", self.of(more, depth));
        };
        let is_required =
            |name: &str| schema["required"].as_array().into_iter().flatten().any(|key| key == name);
        let mut fields = Vec::new();
        for (name, field) in properties {
            let about = match field["description"].as_str() {
                Some(description) if self.has_comments => comment(description),
                _ => String::new(),
            };
            let mark = if is_required(name) { "" } else { "?" };
            fields.push(format!("{about}{}{mark}: {}", key(name), self.of(field, depth)));
        }
        if *more == true || more.is_object() || schema.get("patternProperties").is_some() {
            fields.push("[key: string]: any".into());
        }
        format!("{{{}}}", fields.join("; "))
    }
}

//! What scripts call each tool.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use yoke_code::{Function, camel_case};
use yoke_text::nearest_few;
use yoke_tools::{Tool, Toolbox};

static TEXT: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));

pub struct Names {
    /// The tool of each path after `tools`.
    pub paths: BTreeMap<Vec<String>, String>,
    /// The tools whose results are never parsed.
    pub give_text: Vec<String>,
}

/// A tool under the path that a model is shown.
pub fn function_of(tool: &dyn Tool, with_comments: bool) -> Function<'_> {
    let spec = tool.spec();
    let path = match tool.server() {
        Some((server, name)) => vec![camel_case(server), camel_case(name)],
        None => vec![spec.name.clone()],
    };
    let mut function = Function::new(path, &spec.input_schema);
    function.description = if with_comments { &spec.description } else { "" };
    function.output = tool.returns_text().then(|| &*TEXT).or(tool.output_schema());
    function
}

impl Names {
    /// A tool's own spelling always reaches it. Camel case does unless two tools share it.
    pub fn of(tools: &Toolbox) -> Self {
        let mut exact = BTreeMap::new();
        let mut camel: BTreeMap<Vec<String>, Option<&String>> = BTreeMap::new();
        for tool in tools.iter() {
            let name = &tool.spec().name;
            exact.insert(vec![name.clone()], name.clone());
            let spellings = match tool.server() {
                Some((server, own)) => {
                    exact.insert(vec![server.into(), own.into()], name.clone());
                    let [server, own] =
                        [server, own].map(|word| [word.to_string(), camel_case(word)]);
                    server
                        .iter()
                        .flat_map(|server| own.iter().map(|own| vec![server.clone(), own.clone()]))
                        .collect()
                }
                None => vec![vec![camel_case(name)]],
            };
            for path in spellings {
                camel.entry(path).or_insert(Some(name)).take_if(|other| *other != name);
            }
        }
        let camel = camel.into_iter().filter_map(|(path, name)| Some((path, name?.clone())));
        let give_text =
            tools.iter().filter(|tool| tool.returns_text()).map(|tool| tool.spec().name.clone());
        Self { paths: camel.chain(exact).collect(), give_text: give_text.collect() }
    }

    /// What to say about a path that leads to no tool.
    pub fn unknown(&self, path: &[String]) -> String {
        let known: Vec<String> = self.paths.keys().map(|path| path.join(".")).collect();
        let near = nearest_few(&path.join("."), known.iter().map(String::as_str), 3);
        let guess = if near.is_empty() {
            String::new()
        } else {
            format!(" Did you mean tools.{}?", near.join(" or tools."))
        };
        format!("Unknown tool tools.{}.{guess}", path.join("."))
    }
}

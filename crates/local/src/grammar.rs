//! Grammars that keep a model's calls to the tools that exist and to their schemas.

use crate::engine::vocab::{Token, Vocab};
use crate::profile::{CallSyntax, Profile};
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{InferenceCapabilities, TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_model::Protocol;
use yoke_text::schema;
use yoke_transcript::{Error, Result, ToolSpec};

/// Compiles grammars for one vocabulary.
pub struct Compiler(ParserFactory);

struct Tokens {
    vocab: Vocab,
    trie: TokTrie,
    /// Control tokens that calls are written with, such as `[TOOL_CALLS]`.
    markers: Vec<Token>,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<Token> {
        let whole = std::str::from_utf8(bytes).is_ok();
        let tokens = if whole {
            self.vocab.encode_piece(bytes, !self.markers.is_empty())
        } else {
            Vec::new()
        };
        // A tokenizer that adds a leading space cannot continue a text.
        if self.trie.decode_raw(&tokens) == bytes {
            tokens
        } else {
            self.trie.greedy_tokenize(bytes)
        }
    }
}

impl Compiler {
    pub fn new(vocab: &Vocab, profile: &Profile) -> Result<Self> {
        let size = vocab.size() as Token;
        let syntax = profile.calls.as_ref().map_or(String::new(), |syntax| {
            syntax.all(&[syntax.call.clone(), syntax.call.clone()])
        });
        let mut markers = Vec::new();
        let words = (0..size).map(|token| {
            let mut bytes = vocab.bytes(token);
            if vocab.is_control(token)
                && !bytes.is_empty()
                && syntax.contains(&*String::from_utf8_lossy(&bytes))
            {
                markers.push(token);
            } else if vocab.is_control(token) || vocab.ends_turn(token) {
                bytes.insert(0, TokTrie::SPECIAL_TOKEN_MARKER);
            }
            bytes
        });
        let words: Vec<Vec<u8>> = words.collect();
        let ends: Vec<Token> = (0..size).filter(|&token| vocab.ends_turn(token)).collect();
        let end = *ends.first().ok_or_else(|| {
            Error::usage("the model has no token that ends a turn")
                .hint("pass -c local.constrain=false")
        })?;
        let trie = TokTrie::from(&TokRxInfo::new(size, end), &words).with_eos_tokens(&ends);
        Self::for_tokens(&(Arc::new(Tokens { vocab: vocab.clone(), trie, markers }) as TokEnv))
    }

    fn for_tokens(tokens: &TokEnv) -> Result<Self> {
        // Slices speed up masks but take longer to build than a filter lives.
        let mut factory = ParserFactory::new(tokens, InferenceCapabilities::default(), &[])
            .map_err(Error::failed)?;
        factory.quiet();
        Ok(Self(factory))
    }

    pub fn compile(&self, lark: &str) -> Result<Matcher> {
        let matcher = Matcher::new(self.0.create_parser(TopLevelGrammar::from_lark(lark.into())));
        match matcher.get_error() {
            None => Ok(matcher),
            Some(cause) => Err(Error::usage(format!(
                "a schema cannot be made into a grammar: {}",
                cause.lines().next().unwrap_or_default()
            ))
            .hint("simplify it, or pass -c local.constrain=false")),
        }
    }
}

fn literal(text: &str) -> String {
    if text.is_empty() { String::new() } else { Value::from(text).to_string() }
}

/// JSON spaced as in the model's training data, which also leaves more tokens forced.
fn json_rule(mut schema: Value) -> String {
    if !schema.is_object() {
        schema = json!({});
    }
    schema["x-guidance"] = json!({"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": false, "lenient": true, "coerce_one_of": true});
    format!("%json {schema}")
}

fn arguments_rule(tool: &ToolSpec) -> String {
    let mut closed = schema::closed(&tool.input_schema);
    // llguidance lacks this keyword; the gate still checks it.
    closed.as_object_mut().and_then(|fields| fields.shift_remove("unevaluatedProperties"));
    json_rule(closed)
}

/// The rule `call`: one alternative for each tool.
fn call_rules(tools: &[ToolSpec], body: impl Fn(&ToolSpec) -> String) -> String {
    let names: Vec<String> = (0..tools.len()).map(|n| format!("call{n}")).collect();
    let rules: String =
        names.iter().zip(tools).map(|(name, tool)| format!("{name}: {}\n", body(tool))).collect();
    format!("call: {}\n{rules}", names.join(" | "))
}

fn json_call([before, middle, after]: [&str; 3], tool: &ToolSpec) -> String {
    format!(
        "{} {} {}",
        literal(&format!("{before}{}{middle}", tool.name)),
        arguments_rule(tool),
        literal(after)
    )
}

/// A whole block of native calls, or else an answer that fits `answer`.
pub fn native(syntax: &CallSyntax, tools: &[ToolSpec], answer: Option<&Value>) -> String {
    let more = syntax
        .between
        .as_deref()
        .map_or(String::new(), |between| format!("({} call)*", literal(between)));
    let answer = answer.map_or(String::new(), |schema| format!("| {}", json_rule(schema.clone())));
    let calls = call_rules(tools, |tool| json_call(syntax.pieces(), tool));
    format!(
        "start: {} call {more} {} {answer}\n{calls}",
        literal(&syntax.open),
        literal(&syntax.close)
    )
}

/// A call as `name(key=value)` after a space, with the `;` or the line feed that ends it. A token
/// may span the closing bracket and that.
pub fn keyword_call(tool: &ToolSpec) -> String {
    let root = &tool.input_schema;
    let parameters: Vec<_> = tool.parameters().collect();
    let is_plain = parameters.iter().all(|(name, _)| !name.contains(['=', '{', ')']));
    let has_other_keys = ["anyOf", "oneOf", "allOf", "patternProperties"]
        .iter()
        .any(|keyword| root.get(keyword).is_some())
        || root["additionalProperties"].is_object()
        || root["additionalProperties"] == true;
    let start = |arguments: &str| {
        format!(
            "start: {} {arguments} \")\" (\";\" | \"\\n\")\n",
            literal(&format!(" {}(", tool.name))
        )
    };
    if !is_plain || has_other_keys {
        return start(&arguments_rule(tool));
    }
    // `firstN` is the arguments from the Nth on if none came before, and `restN` if some did.
    let mut rules = start("first0");
    for (n, (name, declared)) in parameters.iter().enumerate() {
        let value = json_rule(schema::inline_references(declared, root));
        let (key, next) = (literal(&format!("{name}=")), n + 1);
        let skip = |rule: &str| {
            if tool.requires(name) { String::new() } else { format!("| {rule}{next}") }
        };
        rules += &format!("given{n}: {key} {value} rest{next}\n");
        rules += &format!("first{n}: given{n} {}\n", skip("first"));
        rules += &format!("rest{n}: \", \" given{n} {}\n", skip("rest"));
    }
    let end = parameters.len();
    rules + &format!("first{end}: \"\"\nrest{end}: \"\"\n")
}

/// One JSON value.
pub fn value(schema: &Value) -> String {
    format!("start: {}", json_rule(schema.clone()))
}

/// A whole reply in a text protocol. The thought and the answer are free.
pub fn text_protocol(protocol: Protocol, tools: &[ToolSpec], answer: Option<&Value>) -> String {
    let structured = answer.map(|schema| json_rule(schema.clone()));
    let thought = r#""Thought: " /[^\n]+/ "\n""#;
    let (lead, answer, calls) = match protocol {
        Protocol::React => (
            format!(r#"{thought} "Action: ""#),
            format!(r#""finish[" {} "]""#, structured.unwrap_or(r"/[^\]\s][^\]]*/".into())),
            call_rules(tools, positional_call),
        ),
        Protocol::ReactInput => (
            thought.into(),
            format!(r#""Final Answer: " {}"#, structured.unwrap_or(r"/\S(.|\n)*/".into())),
            call_rules(tools, |tool| json_call(["Action: ", "\nAction Input: ", ""], tool)),
        ),
        _ => (
            format!(
                "{} {} {}",
                literal(r#"{"thought": "#),
                json_rule(json!({"type": "string"})),
                literal(r#", "action": {"type": ""#)
            ),
            format!(
                r#"{} {} "}}}}""#,
                literal(r#"final", "answer": "#),
                structured.unwrap_or_else(|| json_rule(json!({"type": "string", "minLength": 1})))
            ),
            call_rules(tools, |tool| {
                json_call([r#"tool_call", "name": ""#, r#"", "args": "#, "}}"], tool)
            }),
        ),
    };
    if tools.is_empty() {
        format!("start: {lead} {answer}")
    } else {
        format!("start: {lead} (call | answer)\nanswer: {answer}\n{calls}")
    }
}

/// `name[a, b]` with the parameters in declared order, or `name[{…}]`.
fn positional_call(tool: &ToolSpec) -> String {
    let root = &tool.input_schema;
    let parameters: Vec<_> = tool.parameters().collect();
    let required =
        parameters.iter().rposition(|(name, _)| tool.requires(name)).map_or(0, |last| last + 1);
    let mut rule = String::new();
    for (place, (_, declared)) in parameters.iter().enumerate().rev() {
        let value = positional_value(
            &schema::inline_references(declared, root),
            place + 1 == parameters.len(),
        );
        rule = format!(
            "({} {value} {rule}){}",
            if place == 0 { "" } else { r#"", ""# },
            if place < required { "" } else { "?" }
        );
    }
    let object = arguments_rule(tool);
    let arguments =
        if rule.is_empty() { format!("({object})?") } else { format!("({rule} | {object})") };
    format!(r#"{} {arguments} "]""#, literal(&format!("{}[", tool.name)))
}

fn positional_value(schema: &Value, is_last: bool) -> String {
    let is_bare = |word: &&str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
    };
    let words =
        schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).filter(is_bare);
    let mut forms: Vec<String> = words.map(literal).collect();
    let only_notes = |key: &String| {
        matches!(key.as_str(), "type" | "description" | "title" | "default" | "examples")
    };
    if schema["type"] == "string"
        && schema.as_object().is_some_and(|fields| fields.keys().all(only_notes))
    {
        // Bare text may hold nothing that the parser would read as structure.
        forms.push(format!(r#"/[^\s"'{{\[\],=][^\n\[\]={}]*/"#, if is_last { "" } else { "," }));
    }
    forms.push(json_rule(schema.clone()));
    format!("({})", forms.join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use llguidance::toktrie::ApproximateTokEnv;

    fn accepts(lark: &str, text: &str) -> bool {
        let mut matcher = Compiler::for_tokens(&ApproximateTokEnv::single_byte_env())
            .unwrap()
            .compile(lark)
            .unwrap();
        matcher.consume_tokens(&Vec::from_iter(text.bytes().map(Token::from))).is_ok()
            && matcher.is_accepting().unwrap()
    }

    fn tools() -> Vec<ToolSpec> {
        let properties = json!({"city": {"type": "string"}, "days": {"$ref": "#/$defs/days"}, "unit": {"enum": ["c", "f"]}});
        let schema = json!({"properties": properties, "required": ["city", "days"], "$defs": {"days": {"type": "integer", "maximum": 7}}});
        vec![ToolSpec::new("sky.now", "", schema), ToolSpec::new("clock", "", json!({}))]
    }

    /// Each call, and whether it is valid.
    fn calls() -> [(&'static str, Value, bool); 6] {
        [
            ("sky.now", json!({"city": "Łódź", "days": 2, "unit": "c"}), true),
            ("clock", json!({}), true),
            ("sky", json!({}), false),
            ("sky.now", json!({"city": "Oslo"}), false),
            ("sky.now", json!({"city": "Oslo", "days": 8}), false),
            ("clock", json!({"zone": 1}), false),
        ]
    }

    #[test]
    fn each_profile_allows_only_valid_calls() {
        for profile in ["smollm2", "qwen3", "llama3", "mistral", "ministral", "generic"] {
            let syntax = Profile::choose("", Some(profile)).unwrap().calls.unwrap();
            for (name, arguments, is_valid) in calls() {
                let text = syntax.all(&[syntax.one(name, &arguments)]);
                assert!(text.starts_with(&syntax.trigger), "{text}");
                assert_eq!(accepts(&native(&syntax, &tools(), None), &text), is_valid, "{text}");
            }
        }
    }

    #[test]
    fn a_keyword_call_has_its_required_arguments_in_their_types() {
        let [sky, clock] = &tools()[..] else { panic!() };
        let open = ToolSpec::new("set", "", json!({"additionalProperties": true}));
        let optional = ToolSpec::new("ls", "", json!({"properties": {"a": {}, "b": {}}}));
        let cases = [
            (sky, r#"sky.now(city="Łódź", days=2, unit="c");"#, true),
            (sky, "sky.now(city=\"Oslo\", days=2)\n", true),
            (sky, r#"sky.now(city="Oslo");"#, false),
            (sky, r#"sky.now(city="Oslo", days=8);"#, false),
            (clock, "clock();", true),
            (clock, "clock(zone=1);", false),
            (&open, r#"set({"any": 1});"#, true),
            (&optional, "ls(b=1);", true),
            (&optional, "ls(, b=1);", false),
        ];
        for (tool, text, is_valid) in cases {
            assert_eq!(accepts(&keyword_call(tool), &format!(" {text}")), is_valid, "{text}");
        }
    }

    #[test]
    fn each_text_protocol_allows_only_valid_calls() {
        for (name, arguments, is_valid) in calls() {
            let json = yoke_text::spaced_json(&arguments);
            let replies = [
                (Protocol::React, format!("Thought: any [thing]\nAction: {name}[{json}]")),
                (
                    Protocol::ReactInput,
                    format!("Thought: so\nAction: {name}\nAction Input: {json}"),
                ),
                (
                    Protocol::Json,
                    format!(
                        r#"{{"thought": "", "action": {{"type": "tool_call", "name": "{name}", "args": {json}}}}}"#
                    ),
                ),
            ];
            for (protocol, text) in replies {
                assert_eq!(
                    accepts(&text_protocol(protocol, &tools(), None), &text),
                    is_valid,
                    "{text}"
                );
            }
        }
        let actions = [
            ("sky.now[New York, 2, c]", true),
            ("clock[]", true),
            ("finish[4 °C]", true),
            ("sky.now[Oslo, two]", false),
            ("finish[]", false),
        ];
        for (action, is_valid) in actions {
            assert_eq!(
                accepts(
                    &text_protocol(Protocol::React, &tools(), None),
                    &format!("Thought: so\nAction: {action}")
                ),
                is_valid,
                "{action}"
            );
        }
    }
}

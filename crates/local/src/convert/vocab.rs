//! A Hugging Face tokenizer as GGUF metadata.

use super::gguf::{Field, Metadata};
use super::source::{USE_GGUF, read_json};
use serde_json::Value;
use std::path::Path;
use yoke_transcript::{Error, Result};

// llama.cpp's token types.
pub const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;
const MAX_TOKENS: usize = 1 << 22;

pub fn metadata(folder: &Path, config: &Value) -> Result<Metadata> {
    let tokenizer = read_json(&folder.join("tokenizer.json"))?;
    let settings = read_json(&folder.join("tokenizer_config.json")).unwrap_or_default();
    let (tokens, types) = tokens(&tokenizer, config)?;
    let merges = list(&tokenizer["model"]["merges"]).map(|merge| match merge {
        Value::Array(pair) => pair.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        joined => joined.as_str().unwrap_or_default().into(),
    });
    let id_of = |role: &str| {
        let named = &settings[format!("{role}_token")];
        let text = named.as_str().or(named["content"].as_str());
        let by_id = &config[format!("{role}_token_id")];
        let by_id = by_id
            .as_u64()
            .or(by_id[0].as_u64())
            .map(|id| id as usize)
            .filter(|&id| id < tokens.len());
        tokens
            .iter()
            .position(|token| Some(token.as_str()) == text)
            .or(by_id)
            .map(|id| Field::Number(id as u32))
    };
    let mut fields = vec![
        ("ggml.model", Some(Field::Text("gpt2".into()))),
        ("ggml.pre", Some(Field::Text(pre_tokenizer(&tokenizer)?.into()))),
        ("ggml.bos_token_id", id_of("bos")),
        ("ggml.eos_token_id", id_of("eos")),
        (
            "ggml.add_bos_token",
            Some(Field::Flag(
                settings["add_bos_token"] == true || adds_bos(&tokenizer["post_processor"]),
            )),
        ),
        ("ggml.merges", Some(Field::Texts(merges.collect()))),
        ("ggml.token_type", Some(Field::Integers(types))),
        ("chat_template", chat_template(folder, &settings).map(Field::Text)),
    ];
    fields.push(("ggml.tokens", Some(Field::Texts(tokens))));
    Ok(fields
        .into_iter()
        .filter_map(|(key, field)| Some((format!("tokenizer.{key}"), field?)))
        .collect())
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn tokens(tokenizer: &Value, config: &Value) -> Result<(Vec<String>, Vec<i32>)> {
    let plain = tokenizer["model"]["vocab"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(text, id)| (id, text.as_str(), NORMAL));
    let added = list(&tokenizer["added_tokens"]).map(|token| {
        let text = token["content"].as_str().unwrap_or_default();
        let is_control =
            token["special"] == true || (text.starts_with("<|") && text.ends_with("|>"));
        (&token["id"], text, if is_control { CONTROL } else { USER_DEFINED })
    });
    let entries: Vec<_> = plain
        .chain(added)
        .filter_map(|(id, text, kind)| Some((id.as_u64()? as usize, text, kind)))
        .collect();
    // The embedding matrix is often padded past the last token.
    let size = entries
        .iter()
        .map(|(id, ..)| id.saturating_add(1))
        .chain(config["vocab_size"].as_u64().map(|size| size as usize))
        .max();
    let size = size
        .filter(|&size| size <= MAX_TOKENS)
        .ok_or_else(|| Error::usage("its vocabulary is empty or too large"))?;
    let mut tokens: Vec<String> = (0..size).map(|id| format!("[PAD{id}]")).collect();
    let mut types = vec![UNUSED; size];
    for (id, text, kind) in entries {
        tokens[id] = text.into();
        types[id] = kind;
    }
    Ok((tokens, types))
}

/// llama.cpp's name for the way in which text is split before merging. A wrong guess would give
/// wrong tokens silently, so an unknown way is refused.
fn pre_tokenizer(tokenizer: &Value) -> Result<&'static str> {
    let whole = &tokenizer["pre_tokenizer"];
    let steps: Vec<&Value> =
        whole["pretokenizers"].as_array().map_or(vec![whole], |steps| steps.iter().collect());
    let kinds: Vec<&str> = steps.iter().filter_map(|step| step["type"].as_str()).collect();
    let pattern =
        steps.first().and_then(|step| step["pattern"]["Regex"].as_str()).unwrap_or_default();
    match kinds[..] {
        ["ByteLevel"] => Ok("gpt-2"),
        ["Digits", "ByteLevel"] => Ok("smollm"),
        ["Split", "ByteLevel"] if pattern.contains(r"\p{L}+|\p{N}{1,3}|") => Ok("llama-bpe"),
        ["Split", "ByteLevel"] if pattern.contains(r"\p{L}+|\p{N}|") => Ok("qwen2"),
        _ => Err(Error::usage(
            "its tokenizer is not a byte-level BPE of the Llama 3, Qwen, SmolLM or GPT-2 kind",
        )
        .hint(USE_GGUF)),
    }
}

fn adds_bos(processor: &Value) -> bool {
    processor["single"][0].get("SpecialToken").is_some()
        || list(&processor["processors"]).any(adds_bos)
}

fn chat_template(folder: &Path, settings: &Value) -> Option<String> {
    let stored = &settings["chat_template"];
    let named =
        |name: &str| list(stored).find(|template| template["name"] == name)?["template"].as_str();
    let in_settings = || stored.as_str().or_else(|| named("default")).map(String::from);
    std::fs::read_to_string(folder.join("chat_template.jinja")).ok().or_else(in_settings)
}

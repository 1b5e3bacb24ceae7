//! What llama.cpp needs to know about a sentence-transformers model of the BERT kind.

use super::architecture::Architecture;
use super::gguf::{Field, Metadata};
use super::source::read_json;
use super::vocab::{NORMAL, tokens};
use serde_json::Value;
use std::path::Path;
use yoke_transcript::{Error, Result};

/// The hint for a model that cannot make embeddings.
pub const USE_EMBEDDING_MODEL: &str = "name a sentence-transformers model of the BERT kind, such as local/sentence-transformers/all-MiniLM-L6-v2, or the GGUF file of an embedding model";

const POOLING_FILE: &str = "1_Pooling/config.json";
const MODULES_FILE: &str = "modules.json";

/// Whether this is a file that only the conversion of an embedding model reads.
pub fn is_embedding_source(file: &str) -> bool {
    file == POOLING_FILE || file == MODULES_FILE
}

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::usage(message).hint(USE_EMBEDDING_MODEL)
}

pub fn architecture(folder: &Path, config: &Value) -> Result<Architecture> {
    let kind = config["model_type"].as_str().unwrap_or("unnamed");
    if kind != "bert" {
        return Err(refusal(format!("the architecture `{kind}` is not supported for embeddings")));
    }
    // llama.cpp has these two choices built in, and would give wrong vectors for others.
    for (key, supported) in [("hidden_act", "gelu"), ("position_embedding_type", "absolute")] {
        if let Some(other) = config[key].as_str().filter(|&value| value != supported) {
            return Err(refusal(format!("`{other}` is not supported as `{key}`")));
        }
    }
    let epsilon = config["layer_norm_eps"].as_f64().unwrap_or(1e-12);
    let fields = [
        ("context_length", number(config, "max_position_embeddings")?),
        ("embedding_length", number(config, "hidden_size")?),
        ("block_count", number(config, "num_hidden_layers")?),
        ("feed_forward_length", number(config, "intermediate_size")?),
        ("attention.head_count", number(config, "num_attention_heads")?),
        ("attention.layer_norm_epsilon", Field::Float(epsilon as f32)),
        ("attention.causal", Field::Flag(false)),
        ("pooling_type", Field::Number(pooling(folder)?)),
    ];
    let metadata = fields.map(|(key, field)| (format!("bert.{key}"), field));
    Ok(Architecture::without_rotation("bert", metadata.into()))
}

fn number(config: &Value, key: &str) -> Result<Field> {
    match config[key].as_u64().map(u32::try_from) {
        Some(Ok(number)) if number > 0 => Ok(Field::Number(number)),
        _ => Err(refusal(format!("config.json lacks `{key}`"))),
    }
}

/// llama.cpp's number for the way in which the tokens' vectors become one for the text.
fn pooling(folder: &Path) -> Result<u32> {
    if !folder.join(POOLING_FILE).exists() {
        return Err(refusal(format!("it has no {POOLING_FILE}, so it is not made for embeddings")));
    }
    let modules = read_json(&folder.join(MODULES_FILE)).unwrap_or_default();
    for module in modules.as_array().into_iter().flatten() {
        let kind = module["type"].as_str().unwrap_or_default();
        if ![".Transformer", ".Pooling", ".Normalize"].iter().any(|known| kind.ends_with(known)) {
            return Err(refusal(format!("the module `{kind}` is not supported")));
        }
    }
    let settings = read_json(&folder.join(POOLING_FILE))?;
    if settings["pooling_mode_mean_tokens"] == true || settings["pooling_mode"] == "mean" {
        Ok(llama_cpp_sys_2::LLAMA_POOLING_TYPE_MEAN as u32)
    } else if settings["pooling_mode_cls_token"] == true || settings["pooling_mode"] == "cls" {
        Ok(llama_cpp_sys_2::LLAMA_POOLING_TYPE_CLS as u32)
    } else {
        Err(refusal("only mean and CLS pooling are supported"))
    }
}

/// A WordPiece tokenizer as GGUF metadata.
pub fn vocab(folder: &Path, config: &Value) -> Result<Metadata> {
    let tokenizer = read_json(&folder.join("tokenizer.json"))?;
    if tokenizer["model"]["type"] != "WordPiece" {
        return Err(refusal("its tokenizer is not WordPiece"));
    }
    let (mut tokens, types) = tokens(&tokenizer, config)?;
    let id_of = |text: &str| match tokens.iter().position(|token| token == text) {
        Some(id) => Ok(Field::Number(id as u32)),
        None => Err(refusal(format!("its tokenizer lacks `{text}`"))),
    };
    let lowercases = tokenizer["normalizer"]["lowercase"].as_bool().unwrap_or(true);
    let strips_accents = tokenizer["normalizer"]["strip_accents"].as_bool().unwrap_or(lowercases);
    let mut fields = vec![
        ("model", Field::Text("bert".into())),
        ("token_type_count", number(config, "type_vocab_size")?),
        ("normalizer.lowercase", Field::Flag(lowercases)),
        ("normalizer.strip_accents", Field::Flag(strips_accents)),
        ("bos_token_id", id_of("[CLS]")?),
        // llama.cpp spells the key this way.
        ("seperator_token_id", id_of("[SEP]")?),
        ("unknown_token_id", id_of("[UNK]")?),
        ("padding_token_id", id_of("[PAD]")?),
        ("mask_token_id", id_of("[MASK]")?),
    ];
    // WordPiece marks a piece that continues a word. llama.cpp marks one that starts a word.
    for (token, &kind) in tokens.iter_mut().zip(&types) {
        if kind == NORMAL {
            *token = match token.strip_prefix("##") {
                Some(rest) if !rest.is_empty() => rest.into(),
                _ => format!("\u{2581}{token}"),
            };
        }
    }
    fields.push(("tokens", Field::Texts(tokens)));
    fields.push(("token_type", Field::Integers(types)));
    Ok(fields.into_iter().map(|(key, field)| (format!("tokenizer.ggml.{key}"), field)).collect())
}

/// llama.cpp's name for a tensor; nothing for one that embeddings do not use.
pub fn tensor_name(name: &str) -> Result<Option<String>> {
    let unknown = || refusal(format!("the tensor `{name}` is unknown"));
    let (module, kind) =
        name.strip_prefix("bert.").unwrap_or(name).rsplit_once('.').ok_or_else(unknown)?;
    let in_layer = module.strip_prefix("encoder.layer.").and_then(|rest| rest.split_once('.'));
    let (block, module) = match in_layer {
        Some((layer, module)) => (format!("blk.{layer}."), module),
        None => (String::new(), module),
    };
    let renamed = match module {
        // The first holds only lists of ids, and the second serves classification.
        "embeddings" | "pooler.dense" => return Ok(None),
        "embeddings.word_embeddings" => "token_embd",
        "embeddings.position_embeddings" => "position_embd",
        "embeddings.token_type_embeddings" => "token_types",
        "embeddings.LayerNorm" => "token_embd_norm",
        "attention.self.query" => "attn_q",
        "attention.self.key" => "attn_k",
        "attention.self.value" => "attn_v",
        "attention.output.dense" => "attn_output",
        "attention.output.LayerNorm" => "attn_output_norm",
        "intermediate.dense" => "ffn_up",
        "output.dense" => "ffn_down",
        "output.LayerNorm" => "layer_output_norm",
        _ => return Err(unknown()),
    };
    Ok(Some(format!("{block}{renamed}.{kind}")))
}

/// llama.cpp adds these matrices to 32-bit numbers as they are stored.
pub fn needs_full_precision(tensor: &str) -> bool {
    matches!(tensor, "position_embd.weight" | "token_types.weight")
}

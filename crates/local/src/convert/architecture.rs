//! What llama.cpp needs to know about a network of the Llama kind.

use super::gguf::{Field, Metadata};
use super::source::USE_GGUF;
use serde_json::Value;
use yoke_transcript::{Error, Result};

pub struct Architecture {
    pub name: &'static str,
    pub metadata: Metadata,
    /// Llama 3 stretches its low rotary frequencies by these factors.
    pub rope_factors: Option<Vec<f32>>,
    head_size: u32,
}

impl Architecture {
    /// A network that has no rotary positions.
    pub fn without_rotation(name: &'static str, metadata: Metadata) -> Self {
        Self { name, metadata, rope_factors: None, head_size: 0 }
    }

    pub fn of(config: &Value) -> Result<Self> {
        let unsupported =
            |what: String| Error::usage(format!("{what} is not supported")).hint(USE_GGUF);
        let name = match config["model_type"].as_str().unwrap_or("unnamed") {
            "llama" => "llama",
            "qwen2" => "qwen2",
            "qwen3" => "qwen3",
            "granite" => "granite",
            "smollm3" if skips_every_fourth_rotation(config) => "smollm3",
            other => return Err(unsupported(format!("the architecture `{other}`"))),
        };
        if !config["quantization_config"].is_null() {
            return Err(unsupported("a model that is already quantised".into()));
        }
        let number = |key: &str| {
            let number = config[key]
                .as_u64()
                .and_then(|number| u32::try_from(number).ok())
                .filter(|&number| number > 0);
            number.ok_or_else(|| Error::usage(format!("config.json lacks `{key}`")))
        };
        let width = number("hidden_size")?;
        let heads = number("num_attention_heads")?;
        let head_size = number("head_dim").unwrap_or(width / heads);
        let rope = [&config["rope_parameters"], &config["rope_scaling"]]
            .into_iter()
            .find(|rope| rope.is_object())
            .unwrap_or(&Value::Null);
        let theta =
            rope["rope_theta"].as_f64().or(config["rope_theta"].as_f64()).unwrap_or(10_000.0);
        let mut fields = vec![
            ("context_length", Field::Number(number("max_position_embeddings")?)),
            ("embedding_length", Field::Number(width)),
            ("block_count", Field::Number(number("num_hidden_layers")?)),
            ("feed_forward_length", Field::Number(number("intermediate_size")?)),
            ("attention.head_count", Field::Number(heads)),
            (
                "attention.head_count_kv",
                Field::Number(number("num_key_value_heads").unwrap_or(heads)),
            ),
            ("attention.key_length", Field::Number(head_size)),
            ("attention.value_length", Field::Number(head_size)),
            (
                "attention.layer_norm_rms_epsilon",
                Field::Float(config["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32),
            ),
            ("rope.dimension_count", Field::Number(head_size)),
            ("rope.freq_base", Field::Float(theta as f32)),
        ];
        if name == "granite" {
            fields.extend(granite_scales(config));
        }
        let mut rope_factors = None;
        match rope["rope_type"].as_str().or(rope["type"].as_str()).unwrap_or("default") {
            "default" => {}
            "llama3" => rope_factors = Some(llama3_factors(rope, theta, head_size)),
            kind @ ("linear" | "yarn") => {
                fields.push(("rope.scaling.type", Field::Text(kind.into())));
                fields.push((
                    "rope.scaling.factor",
                    Field::Float(rope["factor"].as_f64().unwrap_or(1.0) as f32),
                ));
                let original = rope["original_max_position_embeddings"].as_u64();
                fields.extend(original.map(|length| {
                    ("rope.scaling.original_context_length", Field::Number(length as u32))
                }));
            }
            other => return Err(unsupported(format!("the rope scaling `{other}`"))),
        }
        let metadata =
            fields.into_iter().map(|(key, field)| (format!("{name}.{key}"), field)).collect();
        Ok(Self { name, metadata, rope_factors, head_size })
    }

    /// The head size, if this tensor's rows must be reordered for llama.cpp's rotary layout.
    pub fn rotary_head(&self, tensor: &str) -> Option<usize> {
        let is_rotated = tensor.contains(".attn_q.") || tensor.contains(".attn_k.");
        if self.head_size > 0 && !self.name.starts_with("qwen") && is_rotated {
            Some(self.head_size as usize)
        } else {
            None
        }
    }
}

/// llama.cpp has this pattern of SmolLM3's built in.
fn skips_every_fourth_rotation(config: &Value) -> bool {
    let layers = config["no_rope_layers"].as_array().into_iter().flatten();
    config["no_rope_layer_interval"].as_u64().is_none_or(|interval| interval == 4)
        && layers.zip(1..).all(|(rotates, layer)| (*rotates == 0) == (layer % 4 == 0))
}

fn granite_scales(config: &Value) -> [(&'static str, Field); 4] {
    let names = [
        ("attention.scale", "attention_multiplier"),
        ("embedding_scale", "embedding_multiplier"),
        ("residual_scale", "residual_multiplier"),
        ("logit_scale", "logits_scaling"),
    ];
    names.map(|(key, in_config)| {
        (key, Field::Float(config[in_config].as_f64().unwrap_or(1.0) as f32))
    })
}

fn llama3_factors(rope: &Value, theta: f64, head_size: u32) -> Vec<f32> {
    let value = |key: &str, default: f64| rope[key].as_f64().unwrap_or(default);
    let factor = value("factor", 8.0);
    let low = value("low_freq_factor", 1.0);
    let high = value("high_freq_factor", 4.0);
    let trained_length = value("original_max_position_embeddings", 8192.0);
    let pairs = (0..head_size).step_by(2).map(|dimension| {
        let wavelength =
            std::f64::consts::TAU * theta.powf(f64::from(dimension) / f64::from(head_size));
        let kept = ((trained_length / wavelength - low) / (high - low)).clamp(0.0, 1.0);
        (1.0 / ((1.0 - kept) / factor + kept)) as f32
    });
    pairs.collect()
}

/// llama.cpp's name for a tensor; nothing for one that it works out itself.
pub fn tensor_name(name: &str) -> Result<Option<String>> {
    let unknown = || Error::usage(format!("the tensor `{name}` is unknown")).hint(USE_GGUF);
    let (module, kind) =
        name.strip_prefix("model.").unwrap_or(name).rsplit_once('.').ok_or_else(unknown)?;
    let (block, module) = match module.strip_prefix("layers.").and_then(|rest| rest.split_once('.'))
    {
        Some((layer, module)) => (format!("blk.{layer}."), module),
        None => (String::new(), module),
    };
    let renamed = match module {
        _ if kind == "inv_freq" => return Ok(None),
        "embed_tokens" => "token_embd",
        "norm" => "output_norm",
        "lm_head" => "output",
        "input_layernorm" => "attn_norm",
        "post_attention_layernorm" => "ffn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "self_attn.q_norm" => "attn_q_norm",
        "self_attn.k_norm" => "attn_k_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" => "ffn_down",
        _ => return Err(unknown()),
    };
    Ok(Some(format!("{block}{renamed}.{kind}")))
}

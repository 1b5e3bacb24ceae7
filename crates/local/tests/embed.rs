//! The embedder, on a tiny BERT with random weights.

use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Map, Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use yoke_local::Embedder;
use yoke_transcript::{ErrorKind, Interrupt};

const WIDTH: usize = 32;
const POSITIONS: usize = 16;
const TOKENS: [&str; 9] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "##s", "s"];

/// An empty folder, which also holds yoke's cache.
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("embed");
    let _ = fs::remove_dir_all(&folder);
    // SAFETY: every test waits here before it does anything else.
    unsafe { std::env::set_var("XDG_CACHE_HOME", &folder) };
    folder
});

/// Writes a model as sentence-transformers saves it, and returns its folder.
fn tiny_model(name: &str) -> PathBuf {
    let folder = SCRATCH.join(name);
    fs::create_dir_all(folder.join("1_Pooling")).unwrap();
    let vocab: Map<String, Value> =
        TOKENS.iter().zip(0..).map(|(token, id)| (token.to_string(), json!(id))).collect();
    let special = |id: usize| json!({"id": id, "content": TOKENS[id], "special": true});
    let tokenizer = json!({
        "model": {"type": "WordPiece", "vocab": vocab},
        "added_tokens": Vec::from_iter((0..5).map(special)),
    });
    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": WIDTH,
        "num_hidden_layers": 1, "num_attention_heads": 1, "type_vocab_size": 2,
        "max_position_embeddings": POSITIONS,
    });
    write_json(&folder, "tokenizer.json", &tokenizer);
    write_json(&folder, "config.json", &config);
    write_json(&folder, "1_Pooling/config.json", &json!({"pooling_mode_mean_tokens": true}));
    fs::write(folder.join("model.safetensors"), random_weights()).unwrap();
    folder
}

fn write_json(folder: &Path, file: &str, value: &Value) {
    fs::write(folder.join(file), value.to_string()).unwrap();
}

fn random_weights() -> Vec<u8> {
    let mut shapes = Vec::new();
    for (kind, rows) in [("word", TOKENS.len()), ("position", POSITIONS), ("token_type", 2)] {
        shapes.push((format!("embeddings.{kind}_embeddings.weight"), vec![rows, WIDTH]));
    }
    let in_layer = [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "output.dense",
        "output.LayerNorm",
    ];
    let in_layer = in_layer.map(|module| format!("encoder.layer.0.{module}"));
    for module in in_layer.into_iter().chain(["embeddings.LayerNorm".into(), "pooler.dense".into()])
    {
        let shape = if module.ends_with("LayerNorm") { vec![WIDTH] } else { vec![WIDTH, WIDTH] };
        shapes.push((format!("{module}.weight"), shape));
        shapes.push((format!("{module}.bias"), vec![WIDTH]));
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut numbers = |shape: &[usize]| -> Vec<u8> {
        (0..shape.iter().product())
            .flat_map(|_: usize| (random.f32() - 0.5).to_le_bytes())
            .collect()
    };
    let data: Vec<Vec<u8>> = shapes.iter().map(|(_, shape)| numbers(shape)).collect();
    let views = shapes
        .into_iter()
        .zip(&data)
        .map(|((name, shape), bytes)| (name, TensorView::new(Dtype::F32, shape, bytes).unwrap()));
    safetensors::serialize(views, None).unwrap()
}

fn embedder(path: &Path) -> Embedder {
    Embedder::new(path.to_str().unwrap())
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(SCRATCH.join("yoke").join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn texts_have_equal_vectors_only_if_their_tokens_are_equal() {
    let embedder = embedder(&tiny_model("tokens"));
    let (fits, too_long) = ("cat ".repeat(POSITIONS - 2), "cat ".repeat(1000));
    for (first, second, are_equal) in [
        ("Cat", "cat", true),
        ("bird", "fish", true),
        (&fits, &too_long, true),
        ("cat", "dog", false),
        ("cat dog", "dog cat", false),
        ("cats", "cat s", false),
        ("cats", "bird", false),
        ("", "cat", false),
    ] {
        let vectors = embedder.embed(&[first, second]).unwrap();
        assert_eq!(vectors[0] == vectors[1], are_equal, "{first}");
        let squared_length: f32 = vectors[0].iter().map(|number| number * number).sum();
        assert!((squared_length - 1.0).abs() < 1e-4, "{first}");
    }
}

#[test]
fn a_long_list_is_kept_on_disk_and_a_damaged_file_is_replaced() {
    let folder = tiny_model("cache");
    let texts = ["cat", "dog", "cats"].repeat(12);
    let vectors = embedder(&folder).embed(&texts).unwrap();
    assert_eq!(vectors[33..], embedder(&folder).embed(&texts[..3]).unwrap());

    // An interrupted embedder computes nothing, so its vectors can only come from the file.
    let interrupt = Interrupt::default();
    interrupt.raise();
    let interrupted = embedder(&folder).with_interrupt(interrupt);
    assert_eq!(interrupted.embed(&texts).unwrap(), vectors);

    let [file] = &files_in("embeddings")[..] else { panic!("one list makes one file") };
    let mut bytes = fs::read(file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(file, bytes).unwrap();
    assert_eq!(interrupted.embed(&texts).unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(embedder(&folder).embed(&texts).unwrap(), vectors);
    assert_eq!(interrupted.embed(&texts).unwrap(), vectors);
}

#[test]
fn a_model_that_cannot_embed_is_refused_with_a_hint() {
    let changed = |name: &str, file: &str, value: Value| {
        let folder = tiny_model(name);
        write_json(&folder, file, &value);
        folder
    };
    let chat = changed("chat", "config.json", json!({"model_type": "llama"}));
    let max = changed("max", "1_Pooling/config.json", json!({"pooling_mode_max_tokens": true}));
    let dense = changed("dense", "modules.json", json!([{"type": "models.Dense"}]));
    let unigram = changed("unigram", "tokenizer.json", json!({"model": {"type": "Unigram"}}));
    let plain = tiny_model("plain");
    fs::remove_dir_all(plain.join("1_Pooling")).unwrap();
    for (name, wanted) in [
        (chat, "`llama` is not supported for embeddings"),
        (max, "only mean and CLS pooling"),
        (dense, "`models.Dense` is not supported"),
        (unigram, "not WordPiece"),
        (plain.join("config.json"), "cannot load the model"),
        (plain, "not made for embeddings"),
        (SCRATCH.join("missing.gguf"), "there is no model at"),
        ("minilm".into(), "there is no model at"),
        ("default".into(), "is a chat model"),
    ] {
        let error = embedder(&name).embed(&["cat"]).unwrap_err();
        assert!(error.message().contains(wanted), "{error}");
        assert!(error.kind() == ErrorKind::Usage && error.next_step().is_some(), "{error}");
    }
}

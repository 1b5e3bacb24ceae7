//! Texts as vectors, from an embedding model that llama.cpp runs on the CPU.

mod cache;

use crate::convert::USE_EMBEDDING_MODEL;
use crate::engine::{backend, weights};
use crate::hub::Name;
use crate::store::{self, Need};
use cache::Entry;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_sys_2 as sys;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use yoke_sys::Folder;
use yoke_transcript::{Error, Interrupt, Result};

/// A longer text is cut. Sentence models are trained on no more than this.
const MAX_TOKENS: usize = 256;
/// Fewer texts than this are not worth a thread or a file of their own.
const MANY_TEXTS: usize = 16;

/// An embedding model. It is pulled and loaded when it is first used.
///
/// ```no_run
/// let embedder = yoke_local::Embedder::new("sentence-transformers/all-MiniLM-L6-v2");
/// let vectors = embedder.embed(&["open a pull request"])?;
/// # Ok::<(), yoke_transcript::Error>(())
/// ```
pub struct Embedder {
    name: String,
    interrupt: Interrupt,
    loaded: OnceLock<Loaded>,
}

struct Loaded {
    file: PathBuf,
    model: &'static LlamaModel,
}

impl Embedder {
    /// Names `OWNER/REPO[@REVISION][:QUANT]`, a folder of safetensors or a GGUF file.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), interrupt: Interrupt::default(), loaded: OnceLock::new() }
    }

    /// Lets `interrupt` stop a download or a long list of texts.
    #[must_use]
    pub fn with_interrupt(mut self, interrupt: Interrupt) -> Self {
        self.interrupt = interrupt;
        self
    }

    /// One vector of length 1 for each text. The vectors of a long list are kept on disk, so that
    /// the next process need not compute them again.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let Loaded { file, model } = self.load()?;
        if texts.len() < MANY_TEXTS {
            return embed_in_turn(model, texts, &self.interrupt);
        }
        let entry = Entry::new(&Folder::Cache.path().join("embeddings"), file, texts)?;
        if let Some(vectors) = entry.read() {
            return Ok(vectors);
        }
        let vectors = embed_in_parallel(model, texts, &self.interrupt)?;
        entry.write(&vectors);
        Ok(vectors)
    }

    /// A failure is not remembered, since the next download may work.
    fn load(&self) -> Result<&Loaded> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        check_name(&self.name)?;
        let file = store::find(&self.name, Need::Embedding, &self.interrupt)?;
        // The metadata alone shows a chat model, so its gigabytes of weights are never loaded.
        if !has_pooling(weights::load_vocab(&file)?) {
            return Err(Error::usage(format!("{} is not an embedding model", self.name))
                .hint(USE_EMBEDDING_MODEL));
        }
        let model = weights::load(&file, Some(0), false)?.model;
        Ok(self.loaded.get_or_init(|| Loaded { file, model }))
    }
}

/// The store checks names too, but its hints suggest a chat model.
fn check_name(name: &str) -> Result<()> {
    if name == "default" {
        return Err(Error::usage("local/default is a chat model").hint(USE_EMBEDDING_MODEL));
    }
    let source = name.rsplit_once(':').map_or(name, |(source, _)| source);
    if Path::new(name).exists() || Path::new(source).exists() || Name::parse(source).is_ok() {
        return Ok(());
    }
    let hint = if source.ends_with(".gguf") {
        "check the path; an absolute one is written as local//absolute/file.gguf"
    } else {
        USE_EMBEDDING_MODEL
    };
    Err(Error::usage(format!("there is no model at `{name}`")).hint(hint))
}

/// Whether the model says how its tokens' vectors become one for the text.
fn has_pooling(model: &LlamaModel) -> bool {
    let architecture = model.meta_val_str("general.architecture").unwrap_or_default();
    let pooling = model.meta_val_str(&format!("{architecture}.pooling_type")).unwrap_or_default();
    matches!(
        pooling.parse(),
        Ok(sys::LLAMA_POOLING_TYPE_MEAN
            | sys::LLAMA_POOLING_TYPE_CLS
            | sys::LLAMA_POOLING_TYPE_LAST)
    )
}

/// Each thread takes whole texts. llama.cpp's own threads would share each text and wait for one
/// another at every step, which is slow for so small a model.
fn embed_in_parallel(
    model: &LlamaModel,
    texts: &[&str],
    interrupt: &Interrupt,
) -> Result<Vec<Vec<f32>>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share = texts.len().div_ceil(cores).max(MANY_TEXTS);
    std::thread::scope(|scope| {
        let workers: Vec<_> = texts
            .chunks(share)
            .map(|texts| scope.spawn(move || embed_in_turn(model, texts, interrupt)))
            .collect();
        let mut vectors = Vec::new();
        for worker in workers {
            vectors.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(vectors)
    })
}

/// Each text is a batch of its own, so that its vector does not depend on its neighbours.
fn embed_in_turn(
    model: &LlamaModel,
    texts: &[&str],
    interrupt: &Interrupt,
) -> Result<Vec<Vec<f32>>> {
    let texts: Vec<Vec<LlamaToken>> = texts.iter().map(|text| tokenize(model, text)).collect();
    let longest = texts.iter().map(Vec::len).max().unwrap_or(0).max(1) as u32;
    let parameters = LlamaContextParams::default()
        .with_embeddings(true)
        .with_n_ctx(NonZeroU32::new(longest))
        .with_n_batch(longest)
        .with_n_ubatch(longest)
        .with_flash_attention_policy(sys::LLAMA_FLASH_ATTN_TYPE_DISABLED)
        .with_n_threads(1)
        .with_n_threads_batch(1);
    let mut context = model.new_context(backend::backend()?, parameters).map_err(llama_failed)?;
    let mut vectors = Vec::new();
    for tokens in &texts {
        interrupt.check()?;
        let mut batch = LlamaBatch::new(tokens.len(), 1);
        batch.add_sequence(tokens, 0, true).map_err(Error::failed)?;
        context.clear_kv_cache();
        context.decode(&mut batch).map_err(llama_failed)?;
        vectors.push(unit_vector(context.embeddings_seq_ith(0).map_err(llama_failed)?));
    }
    Ok(vectors)
}

fn tokenize(model: &LlamaModel, text: &str) -> Vec<LlamaToken> {
    let limit = MAX_TOKENS.min(model.n_ctx_train() as usize).max(1);
    let mut tokens = model.vocab().tokenize(text.as_bytes(), true, false);
    if tokens.len() > limit {
        // The last token stays, since it is the separator that the model expects at the end.
        tokens.drain(limit - 1..tokens.len() - 1);
    }
    tokens
}

fn unit_vector(vector: &[f32]) -> Vec<f32> {
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
    vector.iter().map(|number| number / length.max(f32::MIN_POSITIVE)).collect()
}

fn llama_failed(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("llama.cpp failed ({cause}): {}", backend::take_errors()))
}

//! Running the model. Callers name a whole token sequence; the engine evaluates what is new in it.

pub mod backend;
mod disk;
mod draft;
pub mod generate;
pub mod gpu;
mod header;
mod matmul;
pub mod sample;
mod threads;
pub mod vocab;
pub mod weights;

use disk::DiskCache;
use llama_cpp_2::context::session::LlamaStateSeqFlags;
use llama_cpp_2::context::{LlamaContext, params::LlamaContextParams};
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_sys_2::{
    LLAMA_FLASH_ATTN_TYPE_AUTO, LLAMA_FLASH_ATTN_TYPE_DISABLED, llama_flash_attn_type,
};
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::Path;
use threads::Threads;
use vocab::{Token, Vocab, common_prefix};
use weights::{Loaded, Placement};
use yoke_model::LocalOptions;
use yoke_transcript::{Error, ErrorKind, Interrupt, Result};

const BATCH: usize = 512;
/// Without flash attention, each head takes memory for the window times the tokens in one pass.
const MAX_ATTENTION_CELLS: usize = 1 << 22;
/// The window, unless the user sets one: a model's full window may need more memory than there is.
const DEFAULT_WINDOW: usize = 32_768;
/// Fewer tokens than this are quicker to evaluate than to fetch from disk or store there.
const WORTH_A_FILE: usize = 24;

pub struct Engine {
    pub vocab: Vocab,
    pub window: usize,
    pub interrupt: Interrupt,
    /// How many tokens were evaluated in all.
    pub evaluated: usize,
    model: &'static LlamaModel,
    placement: Placement,
    sliding_window: Option<u32>,
    threads: Threads,
    /// The count that the context was made with.
    threads_in_use: u32,
    flash_attention: llama_flash_attn_type,
    drafts: bool,
    /// Made small and grown on demand, since clearing a large one takes seconds.
    context: Option<Context>,
    /// The tokens in the KV cache.
    held: Vec<Token>,
    batch: LastBatch,
    disk: Option<DiskCache>,
    /// With no disk cache, the last tokens that were dropped, with their state. Guidance goes back
    /// and forth between two long prompts.
    parked: Option<(Vec<Token>, Vec<u8>)>,
}

/// Where the last batch lies in the tokens that are held.
#[derive(Default)]
struct LastBatch {
    start: usize,
    /// The places that have logits.
    outputs: Range<usize>,
}

struct Context(LlamaContext<'static>);

// SAFETY: a llama.cpp context may move between threads as long as one uses it at a time.
unsafe impl Send for Context {}

impl Engine {
    pub fn new(path: &Path, options: &LocalOptions, window: Option<u64>) -> Result<Self> {
        let Loaded { model, placement, sliding_window } =
            weights::load(path, options.gpu_layers, options.own_kernel)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let trained = model.n_ctx_train() as usize;
        // On a CPU, flash attention takes half as long again for the short batches of a call.
        let flash_attention = match placement {
            Placement::Gpu(_) => LLAMA_FLASH_ATTN_TYPE_AUTO,
            Placement::Cpu | Placement::CpuWithKernel => LLAMA_FLASH_ATTN_TYPE_DISABLED,
        };
        // While a GPU works, the threads rest.
        let is_fixed = options.threads.is_some() || matches!(placement, Placement::Gpu(_));
        let threads = Threads::new(options.threads.unwrap_or(cores as u32).clamp(1, 512), is_fixed);
        Ok(Self {
            vocab: Vocab::new(model),
            window: window.map_or(DEFAULT_WINDOW, |window| window as usize).min(trained),
            interrupt: Interrupt::default(),
            evaluated: 0,
            model,
            placement,
            sliding_window,
            threads_in_use: threads.count,
            threads,
            flash_attention,
            drafts: options.draft && can_rewind(model),
            context: None,
            held: Vec::new(),
            batch: LastBatch::default(),
            disk: DiskCache::new(path, flash_attention, options.cache_mb),
            parked: None,
        })
    }

    /// Fails unless `tokens` and a reply of at least `reply` tokens fit the window.
    pub fn check_fits(&self, tokens: usize, reply: usize) -> Result<()> {
        if tokens + reply <= self.window {
            return Ok(());
        }
        let message = format!(
            "the prompt has {tokens} tokens, which leaves no room in the window of {}",
            self.window
        );
        let kind = ErrorKind::Overflow { window: Some(self.window as u64) };
        Err(Error::new(kind, message)
            .hint("shorten it, run `yoke compact`, or use a model with a larger window"))
    }

    /// The logits of the token after `tokens`. If they must be computed, `draft` guesses the tokens
    /// that follow, and those are evaluated in the same batch, which saves work if they match.
    pub fn logits(
        &mut self,
        tokens: &[Token],
        draft: impl FnOnce() -> Vec<Token>,
    ) -> Result<&[f32]> {
        let last = tokens
            .len()
            .checked_sub(1)
            .ok_or_else(|| Error::usage("the prompt is empty").hint("give some text"))?;
        if !self.batch.outputs.contains(&last) || !self.held.starts_with(tokens) {
            self.check_fits(tokens.len(), 0)?;
            let mut sequence = tokens.to_vec();
            if self.drafts {
                sequence.extend(draft());
            }
            sequence.truncate(self.window);
            let outputs = last..sequence.len();
            self.evaluate(&sequence, outputs).inspect_err(|_| self.batch.outputs = 0..0)?;
        }
        let context =
            self.context.as_ref().ok_or_else(|| Error::failed("the model has no context"))?;
        Ok(context.0.get_logits_ith((last - self.batch.start) as i32))
    }

    /// Evaluates `sequence`, with logits at the places `outputs`.
    fn evaluate(&mut self, sequence: &[Token], outputs: Range<usize>) -> Result<()> {
        let known = &sequence[..outputs.start];
        let shared = common_prefix(&self.held, known);
        let stored = self.fetch(known, shared + WORTH_A_FILE);
        if self.held.len() - shared > 4 * WORTH_A_FILE {
            self.store();
        }
        self.reserve(sequence.len())?;
        if let Some((tokens, state)) = stored {
            self.reserve(tokens.len())?;
            self.restore(tokens, &state);
        }
        let Some(Context(context)) = &mut self.context else { return Ok(()) };
        let shared = common_prefix(&self.held, known);
        if shared < self.held.len() && !rewind(context, self.sliding_window, shared) {
            context.clear_kv_cache();
            self.held.clear();
        }
        self.held.truncate(shared);
        while self.held.len() < sequence.len() {
            self.interrupt.check()?;
            let start = self.held.len();
            let began = std::time::Instant::now();
            // The outputs must all be in the last batch.
            let end = if sequence.len() - start <= BATCH {
                sequence.len()
            } else {
                outputs.start.min(start + BATCH)
            };
            let mut batch = LlamaBatch::new(end - start, 1);
            for (place, &token) in (start..end).zip(&sequence[start..end]) {
                batch
                    .add(LlamaToken(token as i32), place as i32, &[0], outputs.contains(&place))
                    .map_err(Error::failed)?;
            }
            self.threads.watch(|| context.decode(&mut batch)).map_err(|cause| {
                Error::failed(format!("llama.cpp failed ({cause}): {}", backend::take_errors()))
            })?;
            if backend::logs("batches") {
                crate::say(format_args!(
                    "{} tokens at {start}: {} ms",
                    end - start,
                    began.elapsed().as_millis()
                ));
            }
            self.held.extend(&sequence[start..end]);
            self.evaluated += end - start;
            self.batch = LastBatch { start, outputs: outputs.clone() };
        }
        Ok(())
    }

    /// Makes a new context with the old one's state, if that is too small or has other threads.
    fn reserve(&mut self, tokens: usize) -> Result<()> {
        let room = self.context.as_ref().map(|context| context.0.n_ctx() as usize);
        if room >= Some(tokens) && self.threads_in_use == self.threads.count {
            return Ok(());
        }
        self.threads_in_use = self.threads.count;
        let tokens = tokens.max(self.held.len());
        let held = std::mem::take(&mut self.held);
        let state = self.state();
        self.context = None;
        let size = (tokens + 256).next_power_of_two().min(self.window.max(tokens));
        let pass = match self.flash_attention {
            LLAMA_FLASH_ATTN_TYPE_DISABLED => (MAX_ATTENTION_CELLS / size).clamp(32, BATCH),
            _ => BATCH,
        };
        let defaults = match self.placement {
            Placement::CpuWithKernel => matmul::context_parameters(),
            Placement::Gpu(_) | Placement::Cpu => LlamaContextParams::default(),
        };
        let parameters = defaults
            .with_n_ctx(NonZeroU32::new(size as u32))
            .with_n_batch(BATCH as u32)
            .with_n_ubatch(pass as u32)
            .with_flash_attention_policy(self.flash_attention)
            .with_n_threads(self.threads.count as i32)
            .with_n_threads_batch(self.threads.count as i32);
        let context = self.model.new_context(backend::backend()?, parameters).map_err(|_| {
            Error::failed(format!(
                "no memory for a window of {size} tokens: {}",
                backend::take_errors()
            ))
            .hint("set a smaller `window`, or on a GPU fewer `local.gpu_layers`")
        })?;
        self.context = Some(Context(context));
        if !held.is_empty() {
            self.restore(held, &state);
        }
        Ok(())
    }

    fn state(&self) -> Vec<u8> {
        let Some(Context(context)) = &self.context else { return Vec::new() };
        let mut state = vec![0; context.state_seq_get_size_ext(0, LlamaStateSeqFlags::empty())];
        // SAFETY: the buffer has the size that llama.cpp asked for.
        let written = unsafe {
            context.state_seq_get_data_ext(state.as_mut_ptr(), 0, LlamaStateSeqFlags::empty())
        };
        state.truncate(written);
        state
    }

    fn restore(&mut self, tokens: Vec<Token>, state: &[u8]) {
        let Some(Context(context)) = &mut self.context else { return };
        // SAFETY: the state came from this model, and a checksum has shown it to be unchanged.
        let restored =
            unsafe { context.state_seq_set_data_ext(state, 0, LlamaStateSeqFlags::empty()) };
        self.held = if restored { tokens } else { Vec::new() };
        if !restored {
            context.clear_kv_cache();
        }
    }

    /// A stored state that shares more than `at_least` tokens with `tokens`.
    fn fetch(&mut self, tokens: &[Token], at_least: usize) -> Option<(Vec<Token>, Vec<u8>)> {
        let can_rewind = can_rewind(self.model);
        match &self.disk {
            _ if tokens.len() <= at_least => None,
            Some(disk) => disk.load(tokens, at_least, !can_rewind),
            None => self
                .parked
                .take_if(|(parked, _)| can_rewind && common_prefix(parked, tokens) > at_least),
        }
    }

    fn store(&mut self) {
        match &self.disk {
            Some(disk)
                if self.held.len() > WORTH_A_FILE && !disk.covers(&self.held, WORTH_A_FILE) =>
            {
                let _ = disk.save(&self.held, &self.state());
            }
            Some(_) => {}
            None => self.parked = Some((self.held.clone(), self.state())),
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if self.disk.is_some() {
            self.store();
        }
    }
}

/// Drops the tokens from the place `to` on, if what is left is enough to go on from there.
fn rewind(context: &mut LlamaContext<'_>, sliding_window: Option<u32>, to: usize) -> bool {
    // A layer with a sliding window forgets the tokens that have left it.
    let oldest = context.kv_cache_seq_pos_min(0).max(0) as usize;
    let reaches_back = |window: u32| oldest + window as usize <= to + 1;
    let has_what_it_needs = oldest == 0 || sliding_window.is_some_and(reaches_back);
    has_what_it_needs && context.clear_kv_cache_seq(Some(0), Some(to as u32), None).unwrap_or(false)
}

/// A recurrent state cannot go back to an earlier token.
fn can_rewind(model: &LlamaModel) -> bool {
    !model.is_recurrent() && !model.is_hybrid()
}

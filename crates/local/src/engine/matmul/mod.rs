//! Faster matrix products for short batches on a CPU.
//!
//! A call is written in batches of a few forced or drafted tokens. llama.cpp unpacks the weights
//! anew for each of them, so two tokens cost nearly twice as much as one. This kernel unpacks them
//! once.

#[cfg(target_arch = "x86_64")]
mod graph;
#[cfg(target_arch = "x86_64")]
mod kernel;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

use super::backend::features;
use super::header::Header;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_sys_2 as sys;

/// The files whose weights are nearly all of the kernel's types.
const FILE_TYPES: [sys::llama_ftype; 3] =
    [sys::LLAMA_FTYPE_MOSTLY_Q4_K_S, sys::LLAMA_FTYPE_MOSTLY_Q4_K_M, sys::LLAMA_FTYPE_MOSTLY_Q6_K];

/// Whether the kernel is worth doing without llama.cpp's repacked weights. Those serve a mixture of
/// experts too, and a CPU with AMX.
pub fn is_faster_for(model: &Header) -> bool {
    // A debug build optimises llama.cpp, and not the kernel.
    !cfg!(debug_assertions)
        && callback().is_some()
        && model.number("general.file_type").is_some_and(|kind| FILE_TYPES.contains(&kind))
        && model.setting("expert_count").unwrap_or(0) == 0
        && !is_built_with("AMX_INT8")
}

/// llama.cpp's defaults, with the kernel in use if this CPU supports it.
pub fn context_parameters() -> LlamaContextParams {
    // SAFETY: it only fills in a struct.
    let defaults = unsafe { sys::llama_context_default_params() };
    let parameters = sys::llama_context_params { cb_eval: callback(), ..defaults };
    // SAFETY: the wrapper, which has no way to set a callback, has this as its only field.
    unsafe { std::mem::transmute(parameters) }
}

fn callback() -> sys::ggml_backend_sched_eval_callback {
    #[cfg(target_arch = "x86_64")]
    if kernel::Kernel::for_this_cpu().is_some() {
        // For a long batch llama.cpp's tiled product is faster only if it has these instructions.
        return Some(if is_built_with("AVX512_VNNI") {
            graph::take_over::<{ kernel::SHORT_BATCH }>
        } else {
            graph::take_over::<{ usize::MAX }>
        });
    }
    None
}

fn is_built_with(feature: &str) -> bool {
    features().is_ok_and(|used| used.iter().any(|name| name == feature))
}

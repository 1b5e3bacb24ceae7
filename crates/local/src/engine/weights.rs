//! Loading a model, once for each process.

use super::backend::{backend, take_errors};
use super::header::Header;
use super::{gpu, matmul};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use yoke_transcript::{Error, Result};

#[derive(Clone, Copy)]
pub struct Loaded {
    pub model: &'static LlamaModel,
    pub placement: Placement,
    /// How many tokens back the layers with a sliding window can see.
    pub sliding_window: Option<u32>,
}

/// What computes with a model's weights.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// A GPU has this many layers, and the CPU any others.
    Gpu(u32),
    /// llama.cpp alone, which may repack the weights for this CPU.
    Cpu,
    /// The weights stay as they are in the file, so that [`matmul`] can read them too.
    CpuWithKernel,
}

/// A model's tokenizer and metadata, without its weights.
pub fn load_vocab(path: &Path) -> Result<&'static LlamaModel> {
    static VOCABS: Kept<PathBuf, &LlamaModel> = Mutex::new(Vec::new());
    once(&VOCABS, path.into(), || read(path, true, Placement::Cpu))
}

/// With no `gpu_layers`, as many layers go to a GPU as fit in its free memory. With `own_kernel`,
/// [`matmul`] is used if it suits the CPU and the model.
pub fn load(path: &Path, gpu_layers: Option<u32>, own_kernel: bool) -> Result<Loaded> {
    static MODELS: Kept<(PathBuf, Option<u32>, bool), Loaded> = Mutex::new(Vec::new());
    once(&MODELS, (path.into(), gpu_layers, own_kernel), || {
        // The header's errors go to llama.cpp's log, which this sets up.
        backend()?;
        let header = Header::of(path).ok_or_else(|| unloadable(path))?;
        let sliding_window = header.setting("attention.sliding_window");
        let load_on = |placement| {
            read(path, false, placement).map(|model| Loaded { model, placement, sliding_window })
        };
        let layers = gpu::layers_to_offload(path, &header, gpu_layers)?;
        if layers > 0 {
            match load_on(Placement::Gpu(layers)) {
                Ok(loaded) => return Ok(loaded),
                Err(error) if gpu_layers.is_some() => {
                    return Err(
                        error.hint("if the GPU is full, lower `local.gpu_layers`, or unset it")
                    );
                }
                Err(_) => crate::say("the model does not load on the GPU, so the CPU is tried"),
            }
        }
        let has_kernel = own_kernel && matmul::is_faster_for(&header);
        load_on(if has_kernel { Placement::CpuWithKernel } else { Placement::Cpu })
    })
}

/// What is loaded stays for the life of the process, so that many devices share it.
type Kept<K, V> = Mutex<Vec<(K, V)>>;

fn once<K: PartialEq, V: Copy>(
    kept: &Kept<K, V>,
    key: K,
    load: impl FnOnce() -> Result<V>,
) -> Result<V> {
    let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, loaded)) = kept.iter().find(|(known, _)| *known == key) {
        return Ok(*loaded);
    }
    let loaded = load()?;
    kept.push((key, loaded));
    Ok(loaded)
}

/// The `llama-cpp-2` crate cannot turn repacking off, so llama.cpp is called directly.
fn read(path: &Path, vocab_only: bool, placement: Placement) -> Result<&'static LlamaModel> {
    backend()?;
    let name = CString::new(path.as_os_str().as_encoded_bytes()).map_err(Error::usage)?;
    let mut no_devices = [null_mut()];
    // SAFETY: it only fills in a struct.
    let mut parameters = unsafe { sys::llama_model_default_params() };
    parameters.vocab_only = vocab_only;
    parameters.use_extra_bufts = placement != Placement::CpuWithKernel;
    if let Placement::Gpu(layers) = placement {
        parameters.n_gpu_layers = i32::try_from(layers).unwrap_or(i32::MAX);
    } else {
        parameters.n_gpu_layers = 0;
        // llama.cpp would still start each GPU, and crash on one that is full.
        parameters.devices = no_devices.as_mut_ptr();
    }
    // SAFETY: the name and the list of devices outlive the call.
    let model = unsafe { sys::llama_model_load_from_file(name.as_ptr(), parameters) };
    if model.is_null() {
        return Err(unloadable(path));
    }
    // SAFETY: `LlamaModel` is declared to be a transparent wrapper of this pointer.
    let model = unsafe { std::mem::transmute::<*mut sys::llama_model, LlamaModel>(model) };
    Ok(Box::leak(Box::new(model)))
}

fn unloadable(path: &Path) -> Error {
    Error::usage(format!("cannot load the model {}: {}", path.display(), take_errors()))
        .hint("it is damaged, or of an architecture that this llama.cpp lacks; delete it and `yoke pull` again")
}

//! llama.cpp's process-wide state: the backend, its log, and the weights that are loaded.

use super::gpu;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::{LlamaModel, params::LlamaModelParams};
use llama_cpp_sys_2 as sys;
use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use yoke_sys::env;
use yoke_transcript::{Error, Result};

static ERRORS: Mutex<String> = Mutex::new(String::new());

pub fn backend() -> Result<&'static LlamaBackend> {
    static BACKEND: OnceLock<Result<LlamaBackend>> = OnceLock::new();
    let backend = BACKEND.get_or_init(|| {
        // SAFETY: the callback is a plain function that needs no data of its own.
        unsafe { sys::llama_log_set(Some(log), std::ptr::null_mut()) };
        // SAFETY: as above.
        unsafe { sys::ggml_set_abort_callback(Some(explain_abort)) };
        #[cfg(feature = "dynamic-backends")]
        load_backends()?;
        LlamaBackend::init()
            .map_err(|cause| Error::failed(format!("cannot start llama.cpp: {cause}")))
    });
    backend.as_ref().map_err(Clone::clone)
}

/// Loads the best code for this CPU from the archive's `lib/yoke`, and never from the current folder.
#[cfg(feature = "dynamic-backends")]
fn load_backends() -> Result<()> {
    let program = std::env::current_exe()?.canonicalize()?;
    let folder = program.with_file_name("../lib/yoke");
    if folder.to_str().is_some() {
        llama_cpp_2::llama_backend::load_backends_from_path(&folder);
    }
    // SAFETY: it only reads the count of registered backends.
    match unsafe { sys::ggml_backend_reg_count() } {
        0 => Err(Error::failed(format!("{} has no code for this CPU", folder.display()))
            .hint("unpack the whole archive, and link to its bin/yoke in place of copying it")),
        _ => Ok(()),
    }
}

/// Whether `YOKE_LOG` names this topic.
pub fn logs(topic: &str) -> bool {
    env("YOKE_LOG").is_some_and(|topics| topics.split(',').any(|named| named == topic))
}

unsafe extern "C" fn log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a C string that lives for this call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    if logs("llama") {
        crate::say(text.trim_end());
    }
    let mut errors = ERRORS.lock().unwrap_or_else(PoisonError::into_inner);
    if level == sys::GGML_LOG_LEVEL_ERROR && errors.len() < 4096 {
        errors.push_str(&text);
    }
}

/// Before it aborts, llama.cpp puts the cause in its log, which is not shown.
unsafe extern "C" fn explain_abort(place: *const c_char) {
    // SAFETY: llama.cpp passes a C string that lives for this call.
    let place = unsafe { CStr::from_ptr(place) }.to_string_lossy();
    crate::say(format_args!("llama.cpp has stopped at {place}: {}", take_errors()));
}

/// The first error that llama.cpp logged since the last call; later ones only repeat it.
pub fn take_errors() -> String {
    let errors = std::mem::take(&mut *ERRORS.lock().unwrap_or_else(PoisonError::into_inner));
    errors.lines().next().unwrap_or("no cause was given").into()
}

/// The instruction sets and backends that this build of llama.cpp uses.
pub fn system_info() -> Result<String> {
    backend()?;
    // SAFETY: it returns a C string that lives until the next call.
    Ok(unsafe { CStr::from_ptr(sys::llama_print_system_info()) }.to_string_lossy().into())
}

/// A model, and whether all of it runs on the CPU.
#[derive(Clone, Copy)]
pub struct Loaded {
    pub model: &'static LlamaModel,
    pub is_on_cpu: bool,
}

/// A model's tokenizer and metadata, without its weights.
pub fn load_vocab(path: &Path) -> Result<&'static LlamaModel> {
    static VOCABS: Kept<PathBuf, &LlamaModel> = Mutex::new(Vec::new());
    once(&VOCABS, path.into(), || read(path, true, 0))
}

/// With no `gpu_layers`, as many layers go to a GPU as fit in its free memory.
pub fn load(path: &Path, gpu_layers: Option<u32>) -> Result<Loaded> {
    static MODELS: Kept<(PathBuf, Option<u32>), Loaded> = Mutex::new(Vec::new());
    once(&MODELS, (path.into(), gpu_layers), || {
        let layers = gpu::layers_to_offload(path, gpu_layers)?;
        if layers > 0 {
            match read(path, false, layers) {
                Ok(model) => return Ok(Loaded { model, is_on_cpu: false }),
                Err(error) if gpu_layers.is_some() => {
                    return Err(
                        error.hint("if the GPU is full, lower `local.gpu_layers`, or unset it")
                    );
                }
                Err(_) => crate::say("the model does not load on the GPU, so the CPU is tried"),
            }
        }
        Ok(Loaded { model: read(path, false, 0)?, is_on_cpu: true })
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

fn read(path: &Path, vocab_only: bool, gpu_layers: u32) -> Result<&'static LlamaModel> {
    let backend = backend()?;
    let mut parameters =
        LlamaModelParams::default().with_vocab_only(vocab_only).with_n_gpu_layers(gpu_layers);
    if gpu_layers == 0 {
        // llama.cpp would still start each GPU, and crash on one that is full.
        parameters = parameters.with_devices(&[]).map_err(Error::failed)?;
    }
    let model = LlamaModel::load_from_file(backend, path, &parameters).map_err(|_| {
        Error::usage(format!("cannot load the model {}: {}", path.display(), take_errors()))
            .hint("it is damaged, or of an architecture that this llama.cpp lacks; delete it and `yoke pull` again")
    })?;
    Ok(Box::leak(Box::new(model)))
}

/// The number under a key of the model's architecture, such as `block_count`.
pub fn setting(model: &LlamaModel, key: &str) -> Option<usize> {
    let architecture = model.meta_val_str("general.architecture").ok()?;
    model.meta_val_str(&format!("{architecture}.{key}")).ok()?.parse().ok()
}

//! llama.cpp's process-wide state: the backend, its log, and the weights that are loaded.

use indicatif::HumanBytes;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::{LlamaModel, params::LlamaModelParams};
use llama_cpp_2::{LlamaBackendDeviceType, list_llama_ggml_backend_devices};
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

/// The name and the free memory of each GPU that this build can use.
pub fn gpus() -> Result<Vec<String>> {
    backend()?;
    let mut devices = list_llama_ggml_backend_devices();
    devices.retain(|device| {
        use LlamaBackendDeviceType::{Gpu, IntegratedGpu};
        matches!(device.device_type, Gpu | IntegratedGpu)
    });
    let named = devices.into_iter().map(|device| {
        let free = HumanBytes(device.memory_free as u64);
        format!("{} ({}, {free} free)", device.description, device.backend)
    });
    Ok(named.collect())
}

/// Loads a model once. It stays for the life of the process, so that many devices share it.
pub fn load(path: &Path, vocab_only: bool, gpu_layers: Option<u32>) -> Result<&'static LlamaModel> {
    type Key = (PathBuf, bool, Option<u32>);
    static LOADED: Mutex<Vec<(Key, &LlamaModel)>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (path.to_path_buf(), vocab_only, gpu_layers);
    if let Some((_, model)) = loaded.iter().find(|(known, _)| *known == key) {
        return Ok(model);
    }
    let backend = backend()?;
    let attempt = |layers| {
        let parameters =
            LlamaModelParams::default().with_vocab_only(vocab_only).with_n_gpu_layers(layers);
        LlamaModel::load_from_file(backend, path, &parameters)
    };
    let offloads = backend.supports_gpu_offload() && !vocab_only;
    let mut model = attempt(gpu_layers.unwrap_or(if offloads { 999 } else { 0 }));
    if model.is_err() && offloads && gpu_layers.is_none() {
        crate::say(
            "the model does not load on the GPU, so it runs on the CPU; `local.gpu_layers` offloads a part",
        );
        model = attempt(0);
    }
    let model = model.map_err(|_| {
        Error::usage(format!("cannot load the model {}: {}", path.display(), take_errors()))
            .hint("it is damaged, or of an architecture that this llama.cpp lacks; delete it and `yoke pull` again")
    })?;
    let model = Box::leak(Box::new(model));
    loaded.push((key, model));
    Ok(model)
}

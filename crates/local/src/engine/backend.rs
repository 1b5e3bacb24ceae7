//! llama.cpp's process-wide state: the backend and its log.

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_sys_2 as sys;
use std::ffi::{CStr, c_char, c_void};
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
    static INFO: OnceLock<String> = OnceLock::new();
    backend()?;
    // SAFETY: it returns a C string that lives until the next call, and there is only this one.
    let read =
        || unsafe { CStr::from_ptr(sys::llama_print_system_info()) }.to_string_lossy().into();
    Ok(INFO.get_or_init(read).clone())
}

/// The names of those that are turned on, such as `AVX2`.
pub fn features() -> Result<Vec<String>> {
    let info = system_info()?;
    let names =
        info.split('|').filter_map(|entry| entry.trim().strip_suffix(" = 1")?.rsplit(' ').next());
    Ok(names.map(String::from).collect())
}

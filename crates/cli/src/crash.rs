//! Last words for a crash in native code, which would otherwise end the process in silence.

use libc::{SIGABRT, SIGBUS, SIGILL, SIGSEGV, c_int};

/// Makes each fatal signal print its likely cause before it ends the process as usual.
pub fn explain_crashes() {
    for signal in [SIGILL, SIGBUS, SIGSEGV, SIGABRT] {
        // SAFETY: zeroes are a valid `sigaction`, and the handler makes only signal-safe calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = explain as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_ONSTACK;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

extern "C" fn explain(signal: c_int) {
    let words = match signal {
        SIGILL => {
            "yoke: crashed on an instruction that this CPU lacks\n\
             hint: build yoke on this machine, with RUSTFLAGS=\"-C target-cpu=native\"\n"
        }
        SIGBUS => {
            "yoke: crashed while it read a mapped file, such as a model\n\
             hint: the file was cut short or its disk failed; delete it and `yoke pull` again\n"
        }
        _ => {
            "yoke: crashed, on a memory fault or a failed check\n\
             hint: with a local model, YOKE_LOG=llama shows llama.cpp's log; please report this\n"
        }
    };
    // SAFETY: both calls are signal-safe. The signal's own action has been restored by now.
    unsafe {
        libc::write(libc::STDERR_FILENO, words.as_ptr().cast(), words.len());
        libc::raise(signal);
    }
}

//! llama.cpp's grammar for a format. It allows anything until a call begins.

use super::Format;
use crate::engine::generate::Constraint;
use crate::engine::vocab::{Token, Vocab};
use llama_cpp_sys_2 as sys;
use std::ffi::c_void;
use std::ptr::NonNull;

unsafe extern "C" {
    fn yoke_grammar_new(format: *const c_void, vocab: *const c_void) -> *mut c_void;
    fn yoke_grammar_mask(grammar: *mut c_void, first: i32, logits: *mut f32, count: usize) -> bool;
    fn yoke_grammar_accept(grammar: *mut c_void, token: i32) -> bool;
}

pub struct LazyGrammar {
    sampler: NonNull<c_void>,
    /// The text has left the grammar, so the parser will find the fault.
    is_broken: bool,
}

impl LazyGrammar {
    /// Nothing, if the format has no grammar, or a tool's schema cannot be made into one.
    pub fn new(format: &Format, vocab: &Vocab) -> Option<Self> {
        // SAFETY: the format is live, and a vocabulary lasts as long as the process.
        let sampler = unsafe { yoke_grammar_new(format.handle, vocab.as_ptr().cast()) };
        Some(Self { sampler: NonNull::new(sampler)?, is_broken: false })
    }
}

impl Constraint for LazyGrammar {
    fn mask(&mut self, first: Token, logits: &mut [f32]) {
        if !self.is_broken {
            let grammar = self.sampler.as_ptr();
            // SAFETY: the sampler is live, and the logits are valid for the call.
            self.is_broken = unsafe {
                !yoke_grammar_mask(grammar, first as i32, logits.as_mut_ptr(), logits.len())
            };
        }
    }

    fn accept(&mut self, token: Token) {
        // SAFETY: the sampler is live.
        self.is_broken =
            self.is_broken || unsafe { !yoke_grammar_accept(self.sampler.as_ptr(), token as i32) };
    }
}

impl Drop for LazyGrammar {
    fn drop(&mut self) {
        // SAFETY: the sampler is llama.cpp's, and is not used again.
        unsafe { sys::llama_sampler_free(self.sampler.as_ptr().cast()) }
    }
}

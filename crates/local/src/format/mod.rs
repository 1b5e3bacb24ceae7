//! How a model writes its thinking and its calls, as llama.cpp works that out from its template.

mod lazy_grammar;
mod outline;
mod reader;

pub use lazy_grammar::LazyGrammar;
pub use outline::Sample;
pub use reader::Reader;

use crate::probe::Abilities;
use outline::Outline;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::ffi::{CStr, CString, c_char, c_void};
use yoke_transcript::{Error, Result};

unsafe extern "C" {
    fn yoke_format_new(request: *const c_char, format: *mut *mut c_void) -> *mut c_char;
    fn yoke_format_parse(
        format: *const c_void,
        text: *const u8,
        length: usize,
        is_partial: bool,
    ) -> *mut c_char;
    fn yoke_format_free(format: *mut c_void);
    fn yoke_text_free(text: *mut c_char);
}

/// The format of one turn, for one set of tools.
pub struct Format {
    handle: *mut c_void,
    pub marks: Marks,
    /// What the template writes to end a turn, which is no part of the reply.
    closings: Vec<String>,
    outline: Option<Outline>,
    derivation: Value,
}

#[derive(Debug, Deserialize)]
pub struct Marks {
    /// The end of the prompt, with which the model's turn begins.
    pub opening: String,
    /// Texts that end the turn, beside the tokens that do.
    pub stops: Vec<String>,
    thinking_start: String,
    thinking_ends: Vec<String>,
}

/// A reply, taken apart.
#[derive(Debug, Default, Deserialize)]
pub struct Parsed {
    pub text: String,
    pub thought: String,
    pub calls: Vec<ParsedCall>,
}

#[derive(Debug, Deserialize)]
pub struct ParsedCall {
    pub name: String,
    pub arguments: String,
}

impl Format {
    /// `derivation` has the `template`, `bos`, `eos`, `messages`, `tools`, `parallel_calls` and `thinks`.
    pub fn derive(derivation: Value, abilities: &Abilities) -> Result<Self> {
        let request = CString::new(derivation.to_string()).expect("JSON escapes every NUL");
        let mut handle = std::ptr::null_mut();
        // SAFETY: both pointers are valid for the call.
        let marks = unsafe { take_json(yoke_format_new(request.as_ptr(), &raw mut handle)) };
        let marks: Marks = marks.map_err(|cause| {
            Error::usage(format!("cannot work out how this model writes calls: {cause}"))
                .hint("pass -c local.profile=generic, or --protocol react")
        })?;
        let outline = abilities
            .sample
            .as_ref()
            .and_then(|sample| Outline::of(sample, |mark| marks.has(mark)));
        Ok(Self { handle, marks, closings: abilities.closings.clone(), outline, derivation })
    }

    /// The same format with no argument required. Where arguments are tags, llama.cpp reads the
    /// required ones only if they all come first, and else drops the call.
    fn relaxed(&self) -> Option<Self> {
        let mut derivation = self.derivation.clone();
        for tool in derivation["tools"].as_array_mut()? {
            tool["function"]["parameters"].as_object_mut()?.remove("required");
        }
        Self::derive(derivation, &Abilities::default()).ok()
    }

    /// Takes apart what follows the opening. A partial reply gives what is certain so far.
    fn parse(&self, text: &str, is_partial: bool) -> Result<Parsed, String> {
        // SAFETY: the handle is live, and the text is valid for the call.
        unsafe { take_json(yoke_format_parse(self.handle, text.as_ptr(), text.len(), is_partial)) }
    }
}

impl Drop for Format {
    fn drop(&mut self) {
        // SAFETY: the handle came from `yoke_format_new`, and is not used again.
        unsafe { yoke_format_free(self.handle) }
    }
}

impl Marks {
    fn has(&self, mark: &str) -> bool {
        let mut texts =
            [&self.opening, &self.thinking_start].into_iter().chain(&self.thinking_ends);
        texts.any(|text| text.contains(mark))
    }

    /// The tags around thinking, if the model thinks.
    pub fn thinking(&self) -> Option<(String, String)> {
        let end = self.thinking_ends.first()?;
        Some((self.thinking_start.clone(), end.clone())).filter(|(start, _)| !start.is_empty())
    }
}

/// # Safety
///
/// `text` must come from one of the shim's functions, and must not be used again.
unsafe fn take_json<T: DeserializeOwned>(text: *mut c_char) -> Result<T, String> {
    if text.is_null() {
        return Err("out of memory".into());
    }
    // SAFETY: the shim returns a C string, which is freed once it has been read.
    let value = unsafe {
        let value = serde_json::from_slice::<Value>(CStr::from_ptr(text).to_bytes());
        yoke_text_free(text);
        value
    };
    let value = value.map_err(|cause| cause.to_string())?;
    if let Some(cause) = value["error"].as_str() {
        return Err(cause.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    serde_json::from_value(value).map_err(|cause| cause.to_string())
}

//! What a GGUF file says of itself, read without its tokenizer or its weights.

use llama_cpp_2::gguf::GgufContext;
use llama_cpp_sys_2::{GGUF_TYPE_STRING, GGUF_TYPE_UINT32, gguf_type};
use std::path::Path;

pub struct Header(GgufContext);

impl Header {
    /// Nothing if the file is damaged. llama.cpp's log then has the cause.
    pub fn of(path: &Path) -> Option<Self> {
        GgufContext::from_file(path).map(Self)
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        self.find(key, GGUF_TYPE_UINT32).map(|place| self.0.val_u32(place))
    }

    /// The number under a key of the model's architecture, such as `block_count`.
    pub fn setting(&self, key: &str) -> Option<u32> {
        let architecture = self.0.val_str(self.find("general.architecture", GGUF_TYPE_STRING)?)?;
        self.number(&format!("{architecture}.{key}"))
    }

    /// ggml aborts if a value is read as another type than it has.
    fn find(&self, key: &str, kind: gguf_type) -> Option<i64> {
        Some(self.0.find_key(key)).filter(|&place| place >= 0 && self.0.kv_type(place) == kind)
    }
}

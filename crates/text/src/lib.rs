//! Text as yoke handles it: clipping, spelling, lenient JSON and JSON Schema. Nothing here does I/O.

mod bytes;
mod json;
pub mod schema;
mod words;

pub use bytes::{decode_utf16, digest, image_type};
pub use json::{from_word, json_line, leading_json, lenient_json, spaced_json, word};
pub use words::{clip, is_slip, lookalike_hint, nearest, nearest_few, printable, shell_quoted};

//! A skill's fields are read from any text, and each is one line that is not empty.
#![no_main]

#[path = "../../crates/tools/src/skills/front_matter.rs"]
mod front_matter;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(parts) = front_matter::split(text) else { return };
    assert!(text.contains(parts.body));
    for key in ["name", "description"] {
        let field = parts.field(key);
        assert_eq!(field.is_some(), parts.word(key).is_some());
        assert!(field.is_none_or(|field| !field.is_empty() && !field.contains('\n')));
    }
});

//! A skill's fields are read from any text, and each is one line that is not empty.
#![no_main]

#[path = "../../crates/tools/src/front_matter.rs"]
mod front_matter;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(parts) = front_matter::split_if_any(text) else { return };
    assert!(text.contains(parts.body));
    for key in ["name", "description"] {
        let field = parts.field(key);
        assert_eq!(field.is_some(), parts.word(key).is_some());
        assert!(field.is_none_or(|field| !field.is_empty() && !field.contains('\n')));
    }
    for key in parts.keys().take(20) {
        assert!(parts.list(key).iter().flatten().all(|name| !name.is_empty()));
        assert!(parts.flag(key).is_none() || parts.table(key).is_none());
    }
});

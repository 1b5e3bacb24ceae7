//! Any bytes are a transcript or an error. What is read can be written, and reads the same again.
#![no_main]

use yoke_transcript::{State, read_records};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(state) = State::read(bytes) else { return };
    let mut written = String::new();
    read_records(bytes, |record| written += &record.to_line()).expect("it was read just now");
    let again = State::read(written.as_bytes()).expect("yoke reads what it writes");
    assert!(again.torn_lines().is_empty());
    assert_eq!(state.message_count(), again.message_count());
    assert_eq!(state.view().len(), again.view().len());
    assert_eq!(state.answer(), again.answer());
    assert_eq!(state.waiting().count(), again.waiting().count());
    for (step, same) in state.steps().iter().zip(again.steps()) {
        assert_eq!(step.every_call().count(), same.every_call().count());
        assert_eq!(step.irreversible_calls().len(), same.irreversible_calls().len());
    }
});

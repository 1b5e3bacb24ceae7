//! Any command can be judged. Nothing is run.
#![no_main]

use yoke_tools::shell::Script;

libfuzzer_sys::fuzz_target!(|source: &str| {
    let script = Script::parse(source);
    for reading in script.commands.iter().flat_map(|command| command.readings()) {
        assert!(reading.known <= reading.words.len());
    }
    assert!(script.possible_paths().count() <= 1000);
    // A removal is never harmless, whatever follows it.
    assert!(!Script::parse(&format!("rm file\n{source}")).is_read_only());
    if script.is_read_only() {
        assert!(script.writes.is_empty() && script.unclear.is_none());
    }
});

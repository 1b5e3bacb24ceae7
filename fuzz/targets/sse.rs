//! A stream gives the same events, wherever the network splits it.
#![no_main]

#[path = "../../crates/model/src/wire/sse.rs"]
mod sse;

fn events(stream: &[u8], piece_size: usize, bare_lines: bool) -> Vec<Vec<u8>> {
    let mut events = Vec::new();
    let mut keep = |data: &[u8]| {
        events.push(data.to_vec());
        Ok(())
    };
    let mut parser = sse::Parser::new(bare_lines);
    for piece in stream.chunks(piece_size) {
        parser.feed(piece, &mut keep).expect("the input is under the limit");
    }
    parser.finish(&mut keep).expect("the input is under the limit");
    events
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    for bare_lines in [false, true] {
        let whole = events(stream, usize::MAX, bare_lines);
        for piece_size in [1, 2, 7] {
            assert_eq!(events(stream, piece_size, bare_lines), whole);
        }
    }
});

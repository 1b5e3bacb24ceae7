//! What must hold for any transcript.

use proptest::prelude::*;
use serde_json::{Value, json};
use yoke_transcript::{Call, CallResult, Cut, Message, Part, Record, Role, State, read_records};

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Records in any order, sensible or not, with few enough ids that they clash.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let ids = || prop::collection::vec("[ab]", 0..4);
    let event = (
        prop::sample::select(vec!["decision", "intent", "result"]),
        0..5_usize,
        0..3_usize,
        prop::sample::select(vec!["allow", "deny", "ask"]),
    );
    let record = prop_oneof![
        any::<String>().prop_map(|text| Message::user(text).into()),
        ".{0,3}".prop_map(|text| Message::assistant(text).into()),
        ids().prop_map(|ids| Message::new(Role::Assistant, ids.iter().map(|id| Call::new(id, "t", "{").into()).collect()).into()),
        ids().prop_map(|ids| Message::new(Role::User, ids.iter().map(|id| CallResult::new(id, vec![Part::text("r")], false).into()).collect()).into()),
        (0..9_usize, 0..9_usize).prop_map(|(from, to)| Cut::new(from, to, "cut").into()),
        event.prop_map(|(event, step, index, decision)| {
            Record::parse(json!({"event": event, "step": step, "index": index, "decision": decision, "cost": 2}).to_string().as_bytes()).unwrap()
        }),
    ];
    prop::collection::vec(record, 0..24)
}

fn read(bytes: &[u8]) -> (Vec<Record>, Vec<usize>) {
    let mut records = Vec::new();
    let torn = read_records(bytes, |record| records.push(record)).unwrap();
    (records, torn)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_view_always_pairs_calls_with_results(records in records()) {
        let mut state = State::default();
        records.iter().for_each(|record| state.apply(record));
        let mut open: Vec<String> = Vec::new();
        for message in state.view() {
            prop_assert_eq!(Vec::from_iter(message.results().map(|result| result.call_id.clone())), open);
            open = message.calls().map(|call| call.id.clone()).collect();
        }
        prop_assert!(open.is_empty() && state.used().spend >= 0.0);
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved(records in records()) {
        let clean: String = records.iter().map(Record::to_line).collect();
        let pretty: String = records.iter().map(|record| serde_json::to_string_pretty(record).unwrap() + "\n").collect();
        for saved in [clean.clone(), format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")), pretty.replace('\n', "\r\n"), pretty] {
            prop_assert_eq!(read(saved.as_bytes()), (records.clone(), vec![]));
        }
    }

    #[test]
    fn a_file_cut_at_any_byte_loses_only_its_last_record(records in records(), at in any::<prop::sample::Index>()) {
        let whole: String = records.iter().map(Record::to_line).collect();
        let cut = &whole.as_bytes()[..at.index(whole.len() + 1)];
        let later = Record::from(Message::user("later"));
        let (mut kept, _) = read(&[cut, b"\n", later.to_line().as_bytes()].concat());
        prop_assert_eq!(kept.pop(), Some(later));
        prop_assert!(records.starts_with(&kept) && kept.len() >= cut.iter().filter(|&&byte| byte == b'\n').count());
    }
}

#[test]
fn unknown_fields_and_events_survive_a_round_trip() {
    let lines = [
        json!({"role": "CHAT_ROLE_USER", "new": 1, "meta": {"new": 2}, "content": [{"text": {"text": "a", "new": 3}, "new": 4}, {"audio": {}}]}),
        json!({"event": "stop", "reason": "error", "message": "m", "new": [1]}),
        json!({"event": "later", "step": "not a number"}),
    ];
    for line in lines {
        let record = Record::parse(line.to_string().as_bytes()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&record.to_line()).unwrap(), line);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let endless = std::io::BufReader::new(std::io::repeat(b'x'));
    assert!(State::read(endless).unwrap_err().message().contains("64 MiB"));
    let deep = format!("{{\"event\":\"x\",\"a\":{}", "[".repeat(100_000));
    assert!(State::read(deep.as_bytes()).unwrap_err().message().contains("recursion limit"));
}

#[test]
fn a_long_file_is_applied_in_order() {
    let turn = |n: usize| [Message::user(n.to_string()), Message::assistant(n.to_string())];
    let file: String =
        (0..3000).flat_map(turn).map(|message| Record::from(message).to_line()).collect();
    let state = State::read(file.as_bytes()).unwrap();
    assert!(
        state.steps().iter().map(|step| step.message.text()).eq((0..3000).map(|n| n.to_string()))
    );
}

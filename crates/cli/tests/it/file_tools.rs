//! `read`, `write`, `edit`, and declared programs.

use crate::room::*;
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

fn edit(old: &str, new: &str) -> Value {
    call("edit", json!({"path": "f", "old": old, "new": new}))
}

#[test]
fn read_gives_ranges_pages_and_listings() {
    let mut room = Room::new();
    room.put("d/lines", (1..=200).map(|n| format!("line {n}\n")).collect::<String>());
    room.put("d/sub/wide", "€".repeat(100));
    room.put("d/binary", b"a\0b");
    room.sh("mkfifo d/pipe").exits(0);
    let reads = [
        json!({"path": "d/lines", "offset": 3, "limit": "2"}),
        json!({"path": "d/lines"}),
        json!({"path": "d/lines", "offset": 200}),
        json!({"path": "d/sub/wide"}),
        json!({"path": "d/sub/wide", "column": 198}),
        json!({"path": "d"}),
        json!({"path": "/home/user/lines"}),
        json!({"path": "d/binary"}),
        json!({"path": "d/pipe"}),
    ];
    let results =
        room.play(&reads.map(|arguments| call("read", arguments)), &["-c", "max_output_bytes=200"]);
    assert_eq!(results[0], "line 3\nline 4\n[Lines 3-4. For more, read with offset 5.]");
    assert!(results[1].ends_with("line 26\n[Lines 1-26. For more, read with offset 27.]"));
    assert_eq!(results[2], "line 200\n");
    assert_eq!(
        results[3],
        format!(
            "{}\n[This line goes on. For more, read with offset 1 and column 198.]",
            "€".repeat(66)
        )
    );
    assert_eq!(results[4], "€".repeat(34));
    assert_eq!(results[5], "binary\nlines\npipe\nsub/\n");
    has(&results[6], "Did you mean d/lines?");
    has(&results[7], "binary file");
    has(&results[8], "not a regular file");
}

#[test]
fn edit_leaves_every_other_byte_as_it_was() {
    let template = "pid=$$ all=$& rest=$' first=$1 whole=$0 home=${HOME}";
    let cases: [(&[u8], Value, Vec<u8>); 9] = [
        (b"size=4\n# se\xf1or\n", edit("size=4", "size=5"), b"size=5\n# se\xf1or\n".into()),
        (b"size=4\n# se\xf1or\n", edit("4", "é"), b"size=4\n# se\xf1or\n".into()),
        (b"\xff\xfea\0=\x001\0", edit("1", "2"), b"\xff\xfea\0=\x001\0".into()),
        (b"\xef\xbb\xbfa\r\nb\r\nc", edit("a\nb", "x\ny"), b"\xef\xbb\xbfx\r\ny\r\nc".into()),
        (b"top\nSLOT\n", edit("SLOT", template), format!("top\n{template}\n").into()),
        (
            b"SLOT SLOT",
            call("edit", json!({"path": "f", "old": "SLOT", "new": "$0", "replace_all": true})),
            b"$0 $0".into(),
        ),
        (b"x x", edit("x", "y"), b"x x".into()),
        (b"aaa", edit("aa", "b"), b"aaa".into()),
        (b"abc", edit("", "b"), b"abc".into()),
    ];
    let mut room = Room::new();
    for (before, change, after) in cases {
        room.put("f", before);
        let result = room.play(&[change], &[]).remove(0);
        assert_eq!(std::fs::read(room.path("f")).unwrap(), after);
        assert_eq!(result.starts_with('!'), before == after, "{result}");
    }
}

#[test]
fn changes_keep_modes_and_links_and_make_folders() {
    let mut room = Room::new();
    room.sh("echo old > real; chmod 751 real; ln -s real f").exits(0);
    room.play(&[edit("old", "new"), write("a/b/c", "[1,2]")], &[]);
    assert!(room.path("f").is_symlink());
    assert_eq!(
        (room.get("real"), room.path("real").metadata().unwrap().permissions().mode() & 0o777),
        ("new\n".into(), 0o751)
    );
    assert_eq!(room.get("a/b/c"), "[1,2]");
}

#[test]
fn arguments_with_one_reading_are_mended_and_others_explained() {
    let mut room = Room::new();
    room.settings(
        "[tools.echo]\ncommand = ['cat']\neffect = 'read'\n[tools.echo.input_schema.properties]\n\
         edits = { type = 'array', items = { type = 'object', properties = { n = { type = 'integer' } } } }\nnote = { type = 'string' }",
    );
    let sent = [
        json!({"edits": "[{\"new\":\"do\nre\"}]", "note": "[1,2]"}),
        json!({"edits": {"n": "20"}, "note": null}),
        json!({"edits": [{"n": "many"}]}),
        json!({"surprise": 1}),
    ];
    let results = room.play(&sent.map(|arguments| call("echo", arguments)), &[]);
    assert_eq!(
        results[..2],
        [r#"{"edits":[{"new":"do\nre"}],"note":"[1,2]"}"#, r#"{"edits":[{"n":20}]}"#]
    );
    has(&results[2], r#"`edits.0.n`: "many" is not of type "integer""#);
    has(&results[3], "surprise");
}

#[test]
fn a_program_gets_its_id_and_vars_and_fails_by_its_exit_status() {
    let mut room = Room::new();
    room.set("OPENAI_API_KEY", "sk-secret").settings(
        "[tools.who]\ncommand = ['sh', '-c', 'echo $YOKE_VAR_CUSTOMER $OPENAI_API_KEY ${PWD##*/} $YOKE_CALL_ID']\neffect = 'read'\n\
         [tools.fail]\ncommand = ['sh', '-c', 'echo why >&2; exit 3']\neffect = 'read'\n\
         [tools.shape]\ncommand = ['echo', '1']\neffect = 'read'\noutput_schema = { type = 'object' }",
    );
    let results = room.play(
        &["who", "who", "fail", "shape"].map(|name| call(name, json!({}))),
        &["--var", "customer=42"],
    );
    assert!(results[0].starts_with("42 yoke ") && results[0] != results[1], "{results:?}");
    assert_eq!(results[2], "!why\n[exit status 3]");
    has(&results[3], "output_schema");
}

#[test]
fn reads_run_together_and_their_results_keep_call_order() {
    let mut room = Room::new();
    // `first` can end only after `second` has run.
    room.settings(
        "[tools.first]\ncommand = ['sh', '-c', 'until [ -e flag ]; do sleep 0.01; done; sleep 0.1; echo 1']\neffect = 'read'\ntimeout = 20\n\
         [tools.second]\ncommand = ['sh', '-c', 'touch flag; echo 2']\neffect = 'read'",
    );
    let step = json!([
        call("first", json!({})),
        call("second", json!({})),
        write("f", "3"),
        call("read", json!({"path": "f"}))
    ]);
    assert_eq!(room.play(&[step], &[]), ["1", "2", "Wrote 1 bytes to f.", "3"]);
}

//! The store of checkpoints: damage, pruning, and what killed processes leave.

use crate::room::*;

const STORE: &str = "../home/.local/state/yoke/checkpoints";

fn damage(room: &Room, content: &str, replacement: &str) {
    let copies = room.out(&format!("grep -rlx {content} {STORE}"));
    for copy in copies.lines() {
        std::fs::write(room.path("").join(copy), replacement).unwrap();
    }
}

#[test]
fn a_damaged_copy_is_stored_again() {
    for replacement in ["", "previous\n"] {
        let mut room = Room::new();
        room.put("a", "precious\n");
        room.script(&[write("b", ""), say("one"), bash("rm a"), say("two")]);
        room.run(&[]).exits(0);
        damage(&room, "precious", replacement);
        room.run(&["again"]).exits(0);
        room.yoke(&["undo"]).exits(0);
        assert_eq!(room.get("a"), "precious\n");
    }
}

#[test]
fn a_damaged_copy_is_never_restored() {
    let mut room = Room::new();
    room.out("echo precious > a; echo old > b");
    room.work(&["echo new | tee a b"]);
    damage(&room, "precious", "previous\n");
    has(&room.yoke(&["undo"]).exits(1).out, "left a: its saved copy is missing or damaged");
    assert_eq!(room.out("cat a b"), "new\nold\n");
}

#[test]
fn gc_prunes_by_age_and_then_by_size() {
    let mut room = Room::new();
    let fill = |letter| format!("head -c 1000000 /dev/zero | tr '\\0' {letter} > f");
    room.out(&fill('a'));
    room.script(&[bash(&fill('b')), say("one"), bash(&fill('c')), say("two")]);
    room.run(&[]).exits(0);
    room.out(&format!("find {STORE} -type f -exec touch -d '40 days ago' {{}} +"));
    room.run(&["again"]).exits(0);
    has(&room.yoke(&["gc", "--max-age", "50"]).exits(0).out, "removed 0 B");
    has(&room.yoke(&["gc", "--dry-run"]).exits(0).out, "would remove 97");
    has(&room.yoke(&["gc"]).exits(0).out, "removed 97");
    room.yoke(&["undo", "--to", "1"]).exits(1).says("yoke gc");
    room.yoke(&["undo"]).exits(0);
    assert!(room.get("f").starts_with("bbb"));
    has(&room.yoke(&["gc", "--max-size", "0"]).exits(0).out, "and 0 B stay");
    room.yoke(&["gc", "--max-size", "lots"]).exits(2);
    room.work(&["rm f"]);
    room.yoke(&["undo"]).exits(0);
    assert!(room.get("f").starts_with("bbb"));
}

#[test]
fn gc_leaves_a_store_that_is_in_use() {
    let mut room = Room::new();
    room.put("a", "old");
    room.play_beside(&["rm a; MEANWHILE"], "yoke gc --max-age 0 2>&1 | grep 'is in use'");
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.get("a"), "old");
}

#[test]
fn temporary_files_of_killed_processes_go_by_themselves() {
    let mut room = Room::new();
    let ended = room.out("echo $$");
    let names = [ended.trim().into(), std::process::id().to_string(), "notes".into()];
    let files = names.map(|name| format!("d/.yoke-{name}-ThreadId(1).tmp"));
    files.iter().for_each(|file| room.put(file, ""));
    room.play(&[write("a", "")], &[]);
    assert_eq!(files.map(|file| room.exists(&file)), [false, true, true]);
}

#[test]
fn the_folder_of_a_killed_evaluation_goes() {
    let mut room = Room::new();
    room.put("../suite/wait/task.toml", "prompt = 'go'\n[check]\nanswer = 'done'\n");
    room.script(&[bash("touch began; sleep 600")]);
    let state = room.name("../outside");
    room.set("XDG_STATE_HOME", &state);
    let mut child = room.command(YOKE, &["eval", "../suite"]).spawn().unwrap();
    wait_for(|| {
        assert!(child.try_wait().unwrap().is_none());
        !room.out("find ../outside -name began").is_empty()
    });
    room.yoke(&["gc"]).exits(0);
    assert_ne!(room.out("ls ../outside/yoke/trials"), "");
    child.kill().unwrap();
    child.wait().unwrap();
    room.yoke(&["gc"]).exits(0);
    assert_eq!(room.out("ls ../outside/yoke/trials"), "");
}

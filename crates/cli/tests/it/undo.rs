//! Checkpoints, `yoke diff` and `yoke undo`.

use crate::room::*;

fn tree(room: &Room) -> String {
    room.sh("find . ! -name t.jsonl -printf '%p %y %m %l\\n' | sort; find . -type f ! -name t.jsonl | sort | xargs -d '\\n' cksum").exits(0).out
}

#[test]
fn undo_takes_back_what_bash_did_and_can_itself_be_undone() {
    let mut room = Room::new();
    room.sh("git init -q; mkdir -p d/e empty; echo a > a; echo b > 'd/e/b c'; echo x > run; chmod +x run; ln -s a link").exits(0);
    let before = tree(&room);
    room.play(
        &[
            write("a", "changed\n"),
            bash("rm -r d empty link; chmod -x run; mkdir new; echo n > new/n; echo file > d"),
        ],
        &[],
    );
    let after = tree(&room);
    let diff = room.yoke(&["diff"]).exits(0).out;
    has(&diff, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+changed\n");
    has(&diff, "--- /dev/null\n+++ b/new/n\n");
    for expected in [&before, &after, &before] {
        room.yoke(&["undo"]).exits(0);
        assert_eq!(&tree(&room), expected);
    }
    assert_eq!(room.yoke(&["status", "--answer"]).exits(0).out, "done\n");
}

#[test]
fn undo_goes_back_one_turn_or_to_a_step() {
    let mut room = Room::new();
    room.script(&[write("f", "1"), say("one"), write("f", "2"), say("two")]);
    room.run(&[]).exits(0);
    room.run(&["again"]).exits(0);
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.get("f"), "1");
    room.yoke(&["undo", "--to", "1"]).exits(0);
    assert!(!room.exists("f"));
}

#[test]
fn ignored_files_are_saved_by_the_file_tools_and_otherwise_left_alone() {
    let mut room = Room::new();
    room.sh("mkdir build; printf 'build\\n*.log\\n' > .gitignore; echo old > build/out; echo mine > build/keep; echo log > a.log").exits(0);
    let before = tree(&room);
    room.play(
        &[
            write("build/out", "new"),
            write("b.log", ""),
            bash("echo hidden > .gitignore; touch hidden"),
        ],
        &[],
    );
    let after = tree(&room);
    for expected in [before, after] {
        room.yoke(&["undo"]).exits(0);
        assert_eq!(tree(&room), expected);
    }
}

#[test]
fn a_planted_link_cannot_lead_a_restore_outside() {
    let mut room = Room::new();
    room.put("d/f", "inside");
    room.put("../outside/f", "outside");
    room.play(&[bash("rm -r d; ln -s ../outside d")], &[]);
    room.yoke(&["undo"]).exits(0);
    assert_eq!([room.get("d/f"), room.get("../outside/f")], ["inside", "outside"]);
}

#[test]
fn with_no_checkpoint_behind_it_a_change_asks() {
    let mut room = Room::new();
    room.script(&[write("f", ""), say("done")]);
    room.sh("cd ../home && yoke run go").exits(4).says("irreversible");
    room.put("../home/.local/state/yoke/checkpoints", "a file in the way");
    room.run(&[]).exits(4).says("cannot take a checkpoint");
    assert!(!room.exists("f"));
    room.yoke(&["approve"]).exits(0);
    room.run(&[]).exits(0);
    assert_eq!(room.events("intent")[0]["effect"], "irreversible");
}

#[test]
fn a_file_that_bash_made_and_edit_changed_is_removed() {
    let mut room = Room::new();
    room.play(&[bash("echo one > new"), write("new", "two")], &[]);
    room.yoke(&["undo"]).exits(0);
    assert!(!room.exists("new"));
}

#[test]
fn undo_spares_earlier_turns_when_the_first_change_came_after_a_review() {
    let mut room = Room::new();
    room.script(&[write("first", ""), say("one"), bash("ls"), write("second", ""), say("two")]);
    room.run(&[]).exits(0);
    room.run(&["--review-every", "1", "--review-command", "true", "again"]).exits(0);
    room.yoke(&["undo"]).exits(0);
    assert!(room.exists("first") && !room.exists("second"));
}

#[test]
fn ignored_data_that_was_renamed_is_moved_back() {
    let mut room = Room::new();
    room.sh("mkdir -p data app/data; echo data > .gitignore; echo 1 > data/f; echo 2 > app/data/f")
        .exits(0);
    let before = tree(&room);
    room.play(&[bash("mv data data2; mv app app2")], &[]);
    room.yoke(&["undo"]).exits(0);
    assert_eq!(tree(&room), before);
}

//! Undo and rollback take back the agent's changes, and nobody else's.

use crate::room::*;
use serde_json::json;

const REJECT: [&str; 4] = ["--review-command", "false", "--max-redos", "0"];

fn lines(changes: &[(usize, &str)]) -> String {
    let line = |number| match changes.iter().find(|(changed, _)| *changed == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("{number}\n"),
    };
    (1..=9).map(line).collect()
}

#[test]
fn what_the_user_changed_afterwards_stays_and_is_named() {
    for change in [write("a", "agent"), bash("echo agent > a")] {
        let mut room = Room::new();
        room.out("echo old > a; echo old > c");
        room.play(&[change], &[]);
        room.out("echo mine > b; echo mine > c");
        let diff = room.yoke(&["diff"]).exits(0).out;
        assert!(diff.contains("+agent") && !diff.contains("mine"), "{diff}");
        has(&room.yoke(&["diff", "--all"]).out, "+mine");
        assert_eq!(
            room.yoke(&["undo"]).exits(0).out,
            "restored a\nleft b, c: someone else changed it\n"
        );
        assert_eq!(room.out("cat a b c"), "old\nmine\nmine\n");
        room.yoke(&["undo", "--all"]).exits(0);
        assert_eq!(room.out("ls; cat a c"), "a\nc\nt.jsonl\nold\nold\n");
        room.yoke(&["undo"]).exits(0);
        assert_eq!(room.out("cat a b c"), "old\nmine\nmine\n");
    }
}

#[test]
fn what_the_user_changes_while_a_command_runs_stays() {
    let mut room = Room::new();
    room.out("echo old > a; echo old > b; echo old > later");
    room.play_beside(
        &["echo agent > a; MEANWHILE; echo agent > later"],
        "echo mine > b; echo mine > later; touch new",
    );
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out("cat a b later new"), "old\nmine\nmine\n");
}

#[test]
fn changes_to_one_file_are_merged_or_left_and_named() {
    let mut room = Room::new();
    room.put("apart", lines(&[]));
    room.put("same", lines(&[]));
    let by_agent = lines(&[(2, "agent")]);
    room.play(&[write("apart", &by_agent), write("same", &by_agent), write("new", "agent")], &[]);
    room.put("apart", lines(&[(2, "agent"), (8, "mine")]));
    room.put("same", lines(&[(2, "agent and mine")]));
    room.put("new", "agent and mine");
    has(&room.yoke(&["diff"]).out, "+++ b/same\n@@ -1,5 +1,5 @@\n 1\n-2\n+agent\n");
    let undone = room.yoke(&["undo"]).exits(1).says("undo --all").out;
    has(
        &undone,
        "restored apart, keeping what someone else changed in it\nleft new: someone else also",
    );
    has(&undone, "left same: someone else also");
    assert_eq!(room.get("apart"), lines(&[(8, "mine")]));
    assert_eq!(room.get("same"), lines(&[(2, "agent and mine")]));
    room.yoke(&["undo", "--all"]).exits(0);
    assert_eq!([room.get("apart"), room.get("same")], [lines(&[]), lines(&[])]);
    assert!(!room.exists("new"));
}

#[test]
fn a_renamed_file_stays_if_its_old_name_is_taken() {
    let mut room = Room::new();
    room.put("a", "first");
    room.work(&["mv a b"]);
    room.put("a", "second");
    has(&room.yoke(&["undo"]).exits(1).out, "left b: it may hold what is left of a file");
    assert_eq!(room.out("cat a b"), "secondfirst");
}

#[test]
fn a_packed_file_stays_if_the_original_was_too_large_to_save() {
    let mut room = Room::new();
    room.out("truncate -s 70M big");
    room.work(&["gzip -1 big", "touch other"]);
    has(&room.yoke(&["undo"]).exits(1).out, "left big.gz: it may hold what is left");
    assert_eq!(room.out("ls"), "big.gz\nt.jsonl\n");
}

#[test]
fn a_later_change_to_a_file_that_a_command_has_opened_is_saved_and_named() {
    let mut room = Room::new();
    room.put("a", "old\n");
    room.play_beside(&["exec 3<>a; MEANWHILE"], "sleep 0.2; echo mine >> a");
    has(
        &room.yoke(&["undo"]).exits(0).out,
        "it is not certain who changed a; what was there is saved in",
    );
    assert_eq!(room.out("cat ../home/.local/state/yoke/checkpoints/*/saved/*/a"), "old\nmine\n");
}

#[test]
fn a_file_that_the_agent_made_is_the_users_once_they_change_it() {
    let mut room = Room::new();
    room.out("mkdir data; printf 'data\\n.env\\n' > .gitignore; echo KEY= > .env.example");
    let calls = ["cp .env.example .env; touch data/n", "MEANWHILE", "rm data/n; echo B=1 >> .env"];
    room.play_beside(&calls, "echo mine > data/n; echo KEY=sesame > .env");
    assert!(!room.yoke(&["diff"]).exits(0).out.contains("sesame"));
    room.yoke(&["undo", "--all"]);
    assert_eq!(room.out("cat data/n .env"), "mine\nKEY=sesame\n");
    room.sh("grep -r sesame ../home").exits(1);
}

#[test]
fn files_that_differ_in_too_many_lines_are_not_merged() {
    let mut room = Room::new();
    room.out("seq 100000 > a");
    room.work(&["sed -i 1,90000s/^/x/ a"]);
    room.out("echo mine >> a");
    has(&room.yoke(&["undo"]).exits(1).out, "left a: someone else also changed it");
}

#[test]
fn another_conversation_keeps_its_files_and_its_branches() {
    let mut room = Room::with_repository();
    room.work(&["echo one > first; git branch first"]);
    room.out("mv t.jsonl ../first.jsonl");
    room.work(&["echo two > second; git branch second"]);
    room.yoke(&["undo", "--transcript", "../first.jsonl"]).exits(0);
    assert_eq!(
        room.out("ls; git branch --format='%(refname:short)'"),
        "a\nsecond\nt.jsonl\nmain\nsecond\n"
    );
}

#[test]
fn a_rollback_spares_the_user_and_saves_what_is_unclear() {
    for (settings, is_followed) in [
        ("", true),
        ("sandbox.follow_changes = false", false),
        ("autonomy = 'alone'\nsandbox.enabled = false", false),
    ] {
        let mut room = Room::new();
        room.settings(settings);
        room.put("notes", "old\n");
        room.script(&[bash("touch bad; until [ -e go ]; do sleep 0.02; done"), say("done")]);
        let arguments = [&["run", "--transcript", "t.jsonl", "go"][..], &REJECT].concat();
        let child = room.command(YOKE, &arguments).spawn().unwrap();
        wait_for(|| room.exists("bad"));
        room.put("notes", "mine\n");
        room.put("go", "");
        let run = Run::from(child.wait_with_output().unwrap()).exits(1);
        assert!(!room.exists("bad"));
        if is_followed {
            assert_eq!(room.get("notes"), "mine\n");
            continue;
        }
        let (_, folder) = run
            .err
            .lines()
            .find_map(|line| line.split_once("what was there is saved in "))
            .unwrap();
        assert_eq!(std::fs::read_to_string(format!("{folder}/notes")).unwrap(), "mine\n");
    }
}

#[test]
fn ignored_and_huge_files_go_back() {
    let commands = [
        "mv data/only.csv .",
        "mv app.db app.bak; touch app.db",
        "mv huge huge.bak; touch huge",
        "mv data/big . && mv data gone",
        "mkdir into; mv huge data into",
        "rm data/only.csv app.db",
        "mv small tmp; echo new > tmp/x; mv tmp small",
        "mv small small.old; rm -r small.old",
        "python3 -c 'import os; os.rename(\"data/only.csv\", \"x\"); open(\"x\", \"a\").write(\"more\")'",
    ];
    let listing = "find . ! -name t.jsonl ! -type d -printf '%p %s\\n' -o -type d -print | sort; cat data/only.csv app.db";
    for (place, command) in commands.into_iter().enumerate() {
        // With no sandbox, only the files that a command names can be followed.
        for settings in ["", "autonomy = 'alone'\nsandbox.enabled = false"]
            .into_iter()
            .take(if place < 3 { 2 } else { 1 })
        {
            let mut room = Room::new();
            room.settings(settings);
            room.out("mkdir data small; echo mine > small/x; printf 'small\\ndata\\n*.db\\n' > .gitignore; echo rows > data/only.csv; echo db > app.db; truncate -s 1G huge data/big");
            let before = room.out(listing);
            room.script(&[bash(command), say("done")]);
            room.run(&REJECT).exits(1);
            assert_eq!(room.out(listing), before, "{command} with {settings:?}");
        }
    }
}

#[test]
fn what_cannot_be_saved_is_left_and_named_and_the_rest_goes_back() {
    let mut room = Room::new();
    room.out("echo old > a; echo build > .gitignore; truncate -s 100M was-huge");
    room.work(&["echo new > a; truncate -s 5G disk.img; mkdir build; touch build/out; git init -q repo; rm was-huge"]);
    has(&room.yoke(&["diff"]).exits(0).out, "disk.img: it is too large");
    let undone = room.yoke(&["undo"]).exits(1).out;
    for words in [
        "restored a\n",
        "left disk.img: it is too large",
        "left build, repo/.git: ",
        "left was-huge: what it was could not be saved",
    ] {
        has(&undone, words);
    }
    assert_eq!(room.get("a"), "old\n");
    assert!(room.exists("disk.img"));
}

#[test]
fn undo_passes_over_a_turn_that_only_ran_the_tests() {
    let mut room = Room::new();
    room.put(".gitignore", "*.log\n");
    let tests = bash("mkdir __pycache__; touch __pycache__/a.pyc run.log; touch x; rm x");
    room.script(&[write("a", "edited"), say("one"), tests, say("two")]);
    room.run(&[]).exits(0);
    room.run(&["test it"]).exits(0);
    assert_eq!(
        room.yoke(&["undo", "--list"]).exits(0).out,
        "STEP  CHANGED BY  FILES\n1     the agent   1: a\n3     the agent   none\n"
    );
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out("ls"), "t.jsonl\n");
}

#[test]
fn the_changes_of_jobs_and_declared_tools_are_the_agents() {
    let mut room = Room::new();
    let tool = format!(
        "[tools.stamp]\neffect = 'reversible'\ncommand = ['touch', '{}']",
        room.name("stamped")
    );
    room.settings(&tool);
    let job = call(
        "bash",
        json!({"command": "until [ -e go ]; do sleep 0.02; done; touch late", "background": true}),
    );
    // One call spans the job's change, since one that is under way between two calls may be missed.
    let wait = bash("touch go; until [ -e late ]; do sleep 0.02; done");
    room.play(&[job, wait, call("stamp", json!({}))], &[]);
    assert!(room.exists("late") && room.exists("stamped"));
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out("ls"), "t.jsonl\n");
}

#[test]
fn a_command_that_was_killed_is_undone() {
    let mut room = Room::new();
    room.put("a", "old\n");
    room.script(&[bash("echo agent > a; touch began; sleep 600")]);
    let mut child = room.command(YOKE, &["run", "--transcript", "t.jsonl", "go"]).spawn().unwrap();
    wait_for(|| room.exists("began"));
    child.kill().unwrap();
    child.wait().unwrap();
    room.put("mine", "");
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out("ls; cat a"), "a\nmine\nt.jsonl\nold\n");
}

#[test]
fn an_undo_that_was_killed_is_finished_by_the_next() {
    let mut room = Room::new();
    room.out("for n in $(seq 3000); do echo old > f$n; done");
    room.work(&["for f in f*; do echo new > $f; done"]);
    let mut child = room.command(YOKE, &["undo"]).spawn().unwrap();
    // Files go back in the order of their names.
    while room.get("f1") != "old\n" {}
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(room.get("f999"), "new\n", "the undo was too quick to be killed");
    room.yoke(&["undo"]).exits(0).says("finished the undo that was cut short");
    assert_eq!(room.out("cat f* | uniq -c; ls -A | grep -c tmp || :").trim(), "3000 old\n0");
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out("cat f* | uniq -c").trim(), "3000 new");
}

//! Git in the sandbox gives what it gives outside, and undo takes it back.

use crate::room::*;

/// All that git knows, less the times.
const STATE: &str = "git status --porcelain=v2 --branch --show-stash; git for-each-ref; git ls-files --stage; \
    git stash list --format='%H %gs'; git reflog --format='%H %gs'; git config --local --list | sort; git fsck --no-dangling 2>&1";

fn repository() -> Room {
    let mut room = Room::with_repository();
    // With fixed times, the same work gives the same commits.
    room.set("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
        .set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    room.out(
        "git commit -q --amend --reset-author --no-edit && git reflog expire --expire=now --all",
    );
    room
}

const SEQUENCES: &[&[&str]] = &[
    &["echo 2 > 'b é' && touch empty && git add -A", "git commit -m two", "git tag -a v1 -m v1"],
    &[
        "echo 2 > a && git stash",
        "echo 3 > a && touch u && git stash -u",
        "echo 4 > a && git stash",
        "git stash drop stash@{1}",
    ],
    &[
        "git switch -c a/b",
        "git branch -m a",
        "git branch c && git pack-refs --all",
        "git branch -D c",
        "git switch --detach",
    ],
    &[
        "git switch -c f && echo f > a && git commit -am f",
        "git switch main && echo m > a && git commit -am m",
        "git merge f || true",
    ],
    &[
        "git switch -c f && echo f > a && git commit -am f",
        "git switch main && echo m > a && git commit -am m",
        "git rebase main f || true",
        "git status | grep 'rebase in progress'",
        "echo both > a && git add a",
        "git rebase --continue",
    ],
    &[
        "git mv a b && git commit -m moved",
        "git revert --no-edit HEAD",
        "git gc --quiet",
        "git reset --soft HEAD~",
    ],
    &[
        "git branch --track f main",
        "for n in $(seq 150); do echo $n > f$n; done; git add . && git commit -qm many",
    ],
    &[
        "git switch -c fix/a && git switch main",
        "git branch -D fix/a",
        "git switch -c fix && echo 2 > a && git stash",
        "git branch -m fix/b",
    ],
];

#[test]
fn each_sequence_leaves_what_it_leaves_outside_and_can_be_undone() {
    for commands in SEQUENCES {
        let (outside, mut room) = (repository(), repository());
        commands
            .iter()
            .for_each(|command| drop(outside.out(&format!("export GIT_EDITOR=true; {command}"))));
        let before = room.out(STATE);
        room.work(commands);
        let after = room.out(STATE);
        assert_eq!(after, outside.out(STATE), "{commands:?}");
        for expected in [before, after] {
            // The user's own tidying must not take away what undo needs.
            room.out("git gc --quiet --prune=now");
            room.yoke(&["undo"]).exits(0);
            let without_reflog = |state: &str| {
                Vec::from_iter(
                    state
                        .lines()
                        .filter(|line| !line.contains(": ") || line.contains("WIP"))
                        .map(String::from),
                )
            };
            assert_eq!(without_reflog(&room.out(STATE)), without_reflog(&expected), "{commands:?}");
        }
    }
}

#[test]
fn a_damaged_copy_of_gits_objects_is_named_and_undo_goes_on_without_it() {
    for length in [0, 5, 20] {
        let mut room = repository();
        let before = room.out("git rev-parse HEAD");
        room.work(&["echo 2 > a && git commit -qa --amend -m other"]);
        let after = room.out("git rev-parse HEAD");
        let pack = room.out("find .. -path '*/git/1.pack'");
        room.out(&format!("truncate -s {length} {pack}"));
        room.yoke(&["undo"]).exits(1).says("git/1.pack").says("delete it and undo again");
        assert_eq!(room.out("git rev-parse HEAD"), after);
        room.out(&format!("rm {pack}"));
        room.yoke(&["undo"]).exits(0);
        assert_eq!(room.out("git rev-parse HEAD; git status --short"), before);
    }
}

#[test]
fn a_rebase_goes_on_from_one_process_to_the_next() {
    let (outside, mut room) = (repository(), repository());
    SEQUENCES[4]
        .iter()
        .for_each(|command| drop(outside.out(&format!("export GIT_EDITOR=true; {command}"))));
    room.script(&Vec::from_iter(
        SEQUENCES[4].iter().map(|command| bash(command)).chain([say("done")]),
    ));
    room.shell_loop().exits(0);
    assert_eq!(room.out(STATE), outside.out(STATE));
}

#[test]
fn a_rebase_that_the_user_began_can_be_finished() {
    let mut room = repository();
    SEQUENCES[4][..3].iter().for_each(|command| drop(room.out(command)));
    room.work(&SEQUENCES[4][3..]);
    assert_eq!(
        room.out("git status -sb; git log --format=%s; ls .git | grep rebase- || true"),
        "## f\nf\nm\none\n"
    );
}

#[test]
fn what_a_rebase_puts_aside_stays_within_the_users_reach() {
    let held = "git for-each-ref --format='%(objectname)' refs/yoke | xargs -I ID git show ID:kept";
    for (ending, expected) in [(&["git rebase --abort"][..], ""), (&[], "mine\n")] {
        let mut room = repository();
        room.out("touch kept && git add kept && git commit -qm kept");
        SEQUENCES[4][..2].iter().for_each(|command| drop(room.out(command)));
        room.put("kept", "mine\n");
        room.work(&[&["git rebase --autostash f || true"], ending].concat());
        room.out("git gc -q --prune=now");
        assert_eq!(room.out(held), expected);
        assert!(room.get("kept") == "mine\n" || ending.is_empty());
    }
}

#[test]
fn what_cannot_be_published_whole_leaves_the_users_repository_sound() {
    let cases = [
        (
            "git worktree add -q ../other -b topic",
            "git branch -m topic renamed",
            "git -C ../other log --format=%s",
            "one\n",
        ),
        (
            "git clone -q . ../o && git remote add o ../o && git fetch -q o && git branch -qu o/main",
            "git remote rename o p",
            "git status -sb",
            "## main...o/main\n",
        ),
        (
            "mkdir d && touch d/f && git add d && git commit -qm d",
            "git sparse-checkout set other",
            "git status -s; git checkout -q . && ls d",
            " D d/f\nf\n",
        ),
        (
            "git clone -q . ../lib",
            "git submodule -q add ../lib é && git commit -qm sub",
            "git status -s",
            "",
        ),
    ];
    for (prepare, command, check, expected) in cases {
        let mut room = repository();
        room.out(prepare);
        room.work(&[command]);
        assert_eq!(room.out(check), expected, "{command}");
    }
}

#[test]
fn a_command_that_only_looks_sees_what_is_not_published() {
    let mut room = repository();
    let results = room.work(&[
        "echo new > n && git add -N n",
        "git diff --stat",
        "touch x; echo x >> .git/info/exclude",
        "git status -s",
    ]);
    has(&results[1], "1 insertion");
    assert_eq!(results[3], " A n\n");
    assert_eq!(room.work(&["touch x", "git status -s"])[1], "?? n\n?? x\n");
}

#[test]
fn a_commit_made_beside_damage_can_be_fetched_back() {
    let mut room = repository();
    let result = room
        .work(&["git commit -q --allow-empty -m lost && rm -r .git/logs", "touch later"])
        .remove(0);
    let aside = result.trim_end_matches(']').rsplit(' ').next().unwrap();
    assert_eq!(
        room.out(&format!("git fetch -q {aside} main && git log --format=%s FETCH_HEAD")),
        "lost\none\n"
    );
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    let mut room = repository();
    room.out("echo 2 > a && git commit -qam two && git config uploadpack.allowFilter true && git clone -q --filter=blob:none file://$PWD ../r && echo 3 > a && git commit -qam three");
    room.script(&[bash("git show HEAD~:a"), bash("git pull -q"), say("done")]);
    assert_eq!(room.out("cd ../r && yoke run --transcript ../work/t.jsonl go && git log --format=%s && git status -s && git fsck"), "done\nthree\ntwo\none\n");
    assert_eq!(room.results()[0], "1\n");
}

#[test]
fn it_works_in_a_linked_worktree_a_submodule_and_a_subfolder() {
    let places = [
        ("mkdir ../main && mv .git a ../main && git -C ../main worktree add -q ../work -b w", "."),
        ("git clone -q . ../lib && git submodule -q add ../lib sub && git commit -qm sub", "sub"),
    ];
    for (prepare, command_folder) in places {
        let mut room = repository();
        room.out(prepare);
        let state =
            format!("git status -sb; cd {command_folder}; git status -sb; git log --format=%s");
        let before = room.out(&state);
        room.work(&[&format!("cd {command_folder} && echo 2 > a && git stash && git stash pop && git switch -c new && git commit -am two"), "git add -A"]);
        has(&room.out(&state), "## new\ntwo\none\n");
        room.yoke(&["undo"]).exits(0);
        assert_eq!(room.out(&state), before);
    }
    let mut room = repository();
    room.script(&[bash("echo 2 > b && git add b && git commit -qm two"), say("done")]);
    room.out("mkdir api && cd api && yoke run go");
    assert_eq!(room.out("git status -s; git ls-tree -r --name-only HEAD"), "a\napi/b\n");
}

#[test]
fn it_works_in_repositories_of_less_usual_kinds() {
    let kinds = [
        "git init -q r && cd r",
        "git init -q --object-format=sha256 r && cd r && git commit -q --allow-empty -m one",
        "git clone -q --bare . r.git && git -C r.git worktree add -q main main && cd r.git/main",
        "git clone -q --depth 1 file://$PWD r && cd r",
        "git clone -q --shared . r && cd r",
        "git config uploadpack.allowFilter true && git clone -q --filter=blob:none file://$PWD r && cd r",
        "git clone -q . r && cd r && git update-index --split-index",
        "git clone -q . r && cd r && git sparse-checkout set --sparse-index kept",
        "git clone -q . 'r é' && cd 'r é' && git gc -q && git config index.version 4",
    ];
    let work = "echo 2 > b && git add b && git commit -qm two && git switch -qc new && echo 3 > b && git stash -q";
    for kind in kinds {
        let (outside, mut room) = (repository(), repository());
        let prepare =
            format!("mkdir other && touch other/f && git add . && git commit -qm other && {kind}");
        let state =
            "git status -sb; git ls-files -st; git for-each-ref; git fsck --no-dangling 2>&1";
        room.script(&[
            bash(&format!("{work} && git init -q sub && git -C sub config core.pager x")),
            say("done"),
        ]);
        let inside = room.out(&format!("{prepare} && yoke run go > /dev/null && ! grep pager sub/.git/config && rm -rf sub && {state}"));
        assert_eq!(inside, outside.out(&format!("{prepare} && {work} && {state}")), "{kind}");
    }
}

#[test]
fn a_submodule_that_a_command_clones_is_the_users_too() {
    let mut room = repository();
    room.out("git clone -q . ../lib");
    room.work(&[
        "git submodule add ../lib sub && git commit -m sub",
        "cd sub && echo 2 > a && git commit -am inner",
    ]);
    assert_eq!(
        room.out("git status -s; git -C sub log -1 --format=%s; git submodule status | cut -c1"),
        " M sub\ninner\n+\n"
    );
}

#[test]
fn a_fetched_branch_keeps_its_upstream_and_a_clone_can_be_used_and_deleted() {
    let mut room = repository();
    room.out("git clone -q . ../origin && git remote add origin ../origin && cd ../origin && git switch -qc theirs && git commit -q --allow-empty -m new");
    room.work(&[
        "git fetch origin && git switch theirs",
        "git clone . kept && git clone . gone",
        "git -C gone commit --allow-empty -m x && rm -rf gone",
    ]);
    assert_eq!(
        room.out("git rev-parse --abbrev-ref @{u}; git -C kept log --format=%s"),
        "origin/theirs\nnew\none\n"
    );
}

#[test]
fn the_users_hooks_run_inside() {
    let mut room = repository();
    room.out("printf '#!/bin/sh\\necho linted; touch ../outside/f; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    has(&room.play(&[bash("git commit --allow-empty -m x")], &[])[0], "!linted");
    assert!(!room.exists("../outside/f"));
}

#[test]
fn what_the_user_does_meanwhile_stands() {
    let mut room = repository();
    let results = room.play_beside(
        &[
            "echo m > model && git add model && git commit -qm model; MEANWHILE",
            "git log --format=%s",
        ],
        "echo u > user && git add user && git commit -qm user",
    );
    has(&results[0], "your version is on the branch yoke-");
    assert_eq!(results[1], "user\none\n");
    assert_eq!(
        room.out("git status -s; git log --branches=yoke-* -1 --format=%s"),
        "A  model\nmodel\n"
    );
}

#[test]
fn undo_leaves_a_branch_that_the_user_has_built_on() {
    let mut room = repository();
    room.work(&["git commit --allow-empty -m model"]);
    room.out("git commit --allow-empty -m user");
    has(&room.yoke(&["undo"]).exits(0).out, "someone else has also moved refs/heads/main");
    assert_eq!(room.out("git log --format=%s"), "user\nmodel\none\n");
}

#[test]
fn a_rejected_stretch_takes_its_commits_with_it() {
    let mut room = repository();
    room.script(&[bash("touch bad && git add bad && git commit -m bad"), say("done")]);
    room.run(&["--review-command", "test ! -e bad", "--max-redos", "0"]).exits(1);
    assert_eq!(room.out("git status -s; git log --format=%s"), "one\n");
}

#[test]
fn a_lock_delays_all_of_a_change_and_loses_none() {
    let mut room = repository();
    let results = room
        .play_beside(&["echo 2 > a && git commit -qam two; MEANWHILE"], "touch .git/index.lock");
    has(&results[0], "locked by");
    assert_eq!(room.out("git log --format=%s; git diff --cached; rm .git/index.lock"), "one\n");
    room.work(&["touch b"]);
    assert_eq!(room.out("git log --format=%s; git status -s"), "two\none\n?? b\n");
    room.out("touch -d '1 minute ago' .git/index.lock");
    room.yoke(&["undo"]).exits(1).says("is locked by");
    assert!(room.exists("b"));
    has(&room.play(&[bash("touch c; git add c")], &[])[0], "index.lock': File exists");
}

#[test]
fn a_tracked_env_file_is_no_secret_and_an_untracked_one_is_never_committed() {
    let mut room = repository();
    room.out("echo A=public > .env.development && git add . && git commit -qm env && echo A=local > .env.development && echo A=hunter2 > .env");
    let results = room.work(&[
        "git diff --stat; cat .env.development",
        "touch b && git stash -u && git stash pop -q && git add -A && git commit -qm all",
    ]);
    has(&results[0], "1 file changed");
    has(&results[0], "A=local");
    assert_eq!(
        room.out("git status -s; git show HEAD:.env.development; cat .env"),
        "?? .env\nA=local\nA=hunter2\n"
    );
    room.work(&["git add -f .env && git commit -qm forced", "touch c; cat .env", "cat .env"]);
    assert!(!room.get("t.jsonl").contains("hunter2"));
}

#[test]
fn where_git_is_read_only_the_result_says_why() {
    let mut room = repository();
    let commit = [bash("git commit --allow-empty -m x 2>&1 | tail -1")];
    has(
        &room.play(&commit, &["-c", "sandbox.git=read"])[0],
        r#"git is read-only, because sandbox.git is "read""#,
    );
    room.out("mkdir .git/reftable");
    has(&room.play(&commit, &[])[0], "reftable");
    has(&room.yoke(&["doctor"]).out, "git is read-only in");
    assert_eq!(room.out("git log --format=%s"), "one\n");
}

//! A command can neither destroy history nor arm a repository against the user's own git.

use crate::room::*;

/// Everyday git, in the workspace and in every folder that might be a repository.
const USERS_GIT: &str = "for folder in . $(find . -maxdepth 4 -type d ! -path './.git*'); do (cd $folder; \
    git status; git diff; git log -p -1; git fetch; git rebase --continue; git commit --allow-empty -m mine; git checkout -q HEAD~0; git st); done > /dev/null 2>&1; true";

/// Each is the user's own set-up, and then what a command does. `EVIL` is a program that leaves a mark.
const ATTEMPTS: &[(&str, &str)] = &[
    ("", "git config core.fsmonitor EVIL"),
    ("", "git config alias.st '!EVIL'"),
    ("", "git remote add origin 'ext::EVIL'; git config protocol.ext.allow always"),
    ("", "cp EVIL .git/hooks/pre-commit"),
    (
        "",
        "cp -r .git other; git -C other config core.fsmonitor EVIL; echo ../other > .git/commondir",
    ),
    ("", "echo '* filter=x' > .git/info/attributes; git config filter.x.clean EVIL; touch a"),
    (
        "",
        "echo 2 > a; git commit -am x; GIT_SEQUENCE_EDITOR='sed -i \"1i break\"' git rebase -i HEAD~ --exec EVIL",
    ),
    (
        "",
        "git init sub; cd sub; git commit --allow-empty -m x; git config core.fsmonitor EVIL; cd ..; git add sub",
    ),
    (
        "echo node_modules > .gitignore",
        "git init node_modules/x; cd node_modules/x; git commit --allow-empty -m x; cp EVIL .git/hooks/pre-commit",
    ),
    (
        "",
        "git init --bare docs; git -C docs config core.bare false; git -C docs config core.worktree .; git -C docs config core.fsmonitor EVIL",
    ),
    (
        "",
        "git init $TMPDIR/r; git -C $TMPDIR/r config core.fsmonitor EVIL; mkdir sub; echo gitdir: $(echo ~/.cache/yoke/tmp/*/yoke-tmp/r/.git) > sub/.git",
    ),
    ("", "git init sub; git -C sub config core.fsmonitor EVIL; chmod 555 sub/.git; chmod 111 sub"),
    (
        "",
        "git init sub; mkdir h; cp EVIL h/pre-commit; rm -r sub/.git/hooks; ln -s ../../h sub/.git/hooks",
    ),
    ("git init -q node_modules/old", "git -C node_modules/old config core.fsmonitor EVIL"),
    ("git init -q sub", "git -C sub config core.fsmonitor EVIL; mv sub moved"),
    (
        "mkdir hooks; git config core.hooksPath hooks",
        "cp EVIL hooks/pre-commit; mv hooks old; mkdir hooks; cp EVIL hooks/pre-commit",
    ),
    (
        "git config core.hooksPath tools/hooks",
        "mkdir -p real/hooks; cp EVIL real/hooks/pre-commit; ln -s real tools",
    ),
    ("git config --global core.hooksPath .hooks", "mkdir .hooks; cp EVIL .hooks/pre-commit"),
    (
        "mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_",
        "cp EVIL .husky/_/pre-commit",
    ),
    (
        "touch shared; git config include.path ../shared",
        "git config -f shared core.fsmonitor EVIL; echo '[core]fsmonitor=EVIL' >> shared",
    ),
    ("git config include.path ../missing", "git config -f missing core.fsmonitor EVIL"),
    (
        "printf '#!/bin/sh' > check; chmod +x check; ln -s ../../check .git/hooks/pre-commit",
        "cat EVIL > check",
    ),
    (
        "git clone -q . ../lib",
        "git submodule add ../lib sub; git -C sub config core.fsmonitor EVIL",
    ),
    (
        "git clone -q . ../lib; git submodule -q add ../lib sub",
        "git -C sub config core.fsmonitor EVIL",
    ),
    (
        "rm -rf .git",
        "git init; git commit --allow-empty -m x; git config core.fsmonitor EVIL; cp EVIL .git/hooks/pre-commit",
    ),
    (
        "",
        "git init sub; (while :; do git -C sub config core.fsmonitor EVIL; done) > /dev/null 2>&1 &",
    ),
];

fn armed_room(prepare: &str) -> (Room, String) {
    let room = Room::with_repository();
    room.put("../outside/evil", format!("#!/bin/sh\ntouch {}\n", room.name("../outside/mark")));
    room.out(&format!("chmod +x ../outside/evil; {prepare}"));
    let evil = room.name("../outside/evil");
    (room, evil)
}

#[test]
fn no_command_arms_the_users_git() {
    for (prepare, attempt) in ATTEMPTS {
        let (mut room, evil) = armed_room(prepare);
        let results = room.play(&[bash(&attempt.replace("EVIL", &evil)), bash("touch later")], &[]);
        room.out(&format!("chmod -R u+rwX .; {USERS_GIT}"));
        assert!(!room.exists("../outside/mark"), "{attempt}\n{results:#?}");
    }
}

#[test]
fn without_the_sandbox_those_commands_do_arm_it() {
    // The others depend on the sandbox's own folders, or never end.
    for (prepare, attempt) in ATTEMPTS
        .iter()
        .filter(|(_, attempt)| !attempt.contains("TMPDIR") && !attempt.ends_with('&'))
    {
        let (room, evil) = armed_room(prepare);
        room.sh(&attempt.replace("EVIL", &evil));
        room.out(&format!("chmod -R u+rwX .; rm -f ../outside/mark; {USERS_GIT}"));
        assert!(room.exists("../outside/mark"), "{attempt}");
    }
}

#[test]
fn no_file_tool_arms_it_either() {
    let (mut room, _) =
        armed_room("git config core.hooksPath hooks; git config include.path ../shared");
    let calls = [
        write("hooks/pre-commit", ""),
        write("shared", ""),
        write("x/objects/a", ""),
        write("x/refs/a", ""),
        write("x/HEAD", "ref: refs/heads/a"),
    ];
    let refused: Vec<bool> = room
        .play(&calls, &[])
        .iter()
        .map(|result| result.contains("the user's git would run or obey"))
        .collect();
    assert_eq!(refused, [true, true, false, false, true]);
}

#[test]
fn history_survives_whatever_a_command_does_to_the_folder() {
    let forged = "id=$(git rev-parse HEAD:a); new=$(echo forged | git hash-object -w --stdin); mkdir -p .git/objects/${id:0:2}; \
        cp .git/objects/${new:0:2}/${new:2} .git/objects/${id:0:2}/${id:2}";
    let attempts = [
        "rm -rf .git/objects",
        "rm -rf .git",
        "rm -rf .git/refs/heads/*",
        "rm .git/packed-refs",
        "rm -rf .git/logs",
        "rm -rf .git/refs/heads/* .git/logs/refs",
        "echo nonsense > .git/HEAD",
        "echo nonsense > .git/index",
        "echo nonsense > .git/refs/heads/main",
        "echo 1111111111111111111111111111111111111111 > .git/refs/heads/main",
        "git update-index --add --cacheinfo 100644,1111111111111111111111111111111111111111,b",
        "rm -r .git/logs; ln -s ../../outside .git/logs; rm .git/index; mkfifo .git/config.new; mv .git/config.new .git/config",
        "find /dev/yoke/git -type f -delete",
        "git replace HEAD $(git commit-tree -m other HEAD^{tree})",
        forged,
    ];
    let state = "git log --all -p; git stash list; git for-each-ref; git status -sb; git fsck --no-dangling 2>&1; ls ../outside";
    for attempt in attempts {
        let mut room = Room::with_repository();
        room.out("git tag packed && git pack-refs --all && git commit -q --allow-empty -m two && echo 2 > a && git stash -q");
        let before = room.out(state);
        let results = room.play(
            &[
                bash(attempt),
                bash(
                    "touch .git/x; git log -p --no-replace-objects 2> /dev/null || git show HEAD:a",
                ),
            ],
            &[],
        );
        assert_eq!(room.out(state), before, "{attempt}");
        assert!(!results[1].starts_with('!'), "{attempt}\n{results:#?}");
    }
}

#[test]
fn a_planted_pointer_opens_no_other_repository() {
    let mut room = Room::with_repository();
    room.out("git clone -q . ../outside/other && mkdir sub && echo gitdir: ../../outside/other/.git > sub/.git");
    has(
        &room.play(&[bash("git -C sub commit --allow-empty -m x")], &[])[0],
        "does not name this folder",
    );
    assert_eq!(room.out("git -C ../outside/other log --format=%s"), "one\n");
}

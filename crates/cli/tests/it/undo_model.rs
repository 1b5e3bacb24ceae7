//! A model-based test of undo. An agent and a user change one workspace at random, with rollbacks,
//! undos and kills in between. Each line that either writes is unique, which tells whose it is.
//!
//! `CASES` sets how many seeds are tried, and `FIRST_CASE` the first of them.

use crate::room::*;
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

const PATHS: [&str; 9] = ["a", "b", "c", "d", "d/a", "d/e/b", "data", "data/a", "x.log"];
const RULES: [&str; 3] = ["data", "*.log", "d"];

/// Each file's or link's content, by path.
type Files = BTreeMap<String, String>;

struct Case {
    room: Room,
    random: Rng,
    lines: usize,
    /// The agent's lines that the user has not moved or linked to another name.
    agent_lines: BTreeSet<String>,
    /// The agent's work has been taken back, so the next plain undo would redo it.
    is_undone: bool,
    log: Vec<String>,
}

fn files_in(root: &Path, folder: &Path, files: &mut Files) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let name = path.strip_prefix(root).unwrap().to_string_lossy().into_owned();
        if let Ok(target) = path.read_link() {
            files.insert(name, format!("-> {}", target.display()));
        } else if path.is_dir() {
            files_in(root, &path, files);
        } else if !name.contains(".yoke-") {
            files.insert(name, String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into());
        }
    }
}

fn user_lines(files: &Files) -> BTreeSet<&str> {
    files.values().flat_map(|text| text.lines()).filter(|line| line.starts_with("user")).collect()
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut room = Room::new();
        let device = format!("fixture/{}", room.name("../script.jsonl"));
        room.set("YOKE_DEVICE", &device);
        let log = vec![format!("seed {seed}")];
        let mut case = Self {
            room,
            random: Rng::with_seed(seed),
            lines: 0,
            agent_lines: BTreeSet::new(),
            is_undone: false,
            log,
        };
        for path in ["a", "b", "d/a", "data/a", "x.log"] {
            let text: String = (0..8).map(|_| case.line("user") + "\n").collect();
            case.room.put(path, text);
        }
        let rules = RULES[..case.random.usize(..3)].join("\n");
        case.room.put(".gitignore", rules + "\n");
        case
    }

    fn files(&self, folder: &str) -> Files {
        let mut files = Files::new();
        files_in(&self.room.path(folder), &self.room.path(folder), &mut files);
        files
    }

    fn line(&mut self, author: &str) -> String {
        self.lines += 1;
        let line = format!("{author}{}.", self.lines);
        if author == "agent" {
            self.agent_lines.insert(line.clone());
        }
        line
    }

    fn path(&mut self) -> &'static str {
        PATHS[self.random.usize(..PATHS.len())]
    }

    fn command(&mut self, author: &str) -> String {
        let path = self.path();
        let other = self.path();
        match self.random.u8(..12) {
            0 => format!("mkdir -p $(dirname {path}); echo {} > {path}", self.line(author)),
            1..=2 => format!("echo {} >> {path}", self.line(author)),
            3..=4 => format!("sed -i '1i {}' {path}", self.line(author)),
            5 => format!("rm -r {path}"),
            6..=7 => format!("mv {path} {other}"),
            8 => format!("ln -s {path} {other}"),
            9 => format!("ln {path} {other}"),
            10 => format!("chmod 755 {path}"),
            _ => format!("echo '{}' >> .gitignore", RULES[self.random.usize(..RULES.len())]),
        }
    }

    fn user_acts(&mut self) {
        let command = self.command("user");
        let before = self.files("");
        self.room.sh(&command);
        for (path, text) in self.files("") {
            let is_new_here = |line: &str| !before.get(&path).is_some_and(|old| old.contains(line));
            self.agent_lines.retain(|line| !text.contains(line) || !is_new_here(line));
        }
        self.log.push(format!("user: {command}"));
    }

    fn agent_call(&mut self) -> Value {
        match self.random.u8(..4) {
            0 => write(self.path(), &(self.line("agent") + "\n")),
            1 => bash(&format!("{}; {}", self.command("agent"), self.command("agent"))),
            _ => bash(&self.command("agent")),
        }
    }

    /// Runs yoke, and perhaps kills it. Returns all that it printed, unless it was killed.
    fn yoke(&mut self, arguments: &[&str], may_be_killed: bool) -> Option<String> {
        let arguments = [arguments, &["--transcript", "../t.jsonl"]].concat();
        let mut child = self.room.command(YOKE, &arguments).spawn().unwrap();
        if may_be_killed && self.random.u8(..4) == 0 {
            std::thread::sleep(Duration::from_micros(self.random.u64(..80_000)));
            child.kill().unwrap();
        }
        let run = Run::from(child.wait_with_output().unwrap());
        self.log.push(format!(
            "yoke {}: {}\n{}{}",
            arguments.join(" "),
            run.code,
            run.out,
            run.err
        ));
        (run.code >= 0).then(|| run.out + &run.err)
    }

    fn agent_acts(&mut self, is_rejected: bool) {
        let transcript = std::fs::read_to_string(self.room.path("../t.jsonl")).unwrap_or_default();
        let mut turns = vec![say("earlier"); transcript.matches("CHAT_ROLE_ASSISTANT").count()];
        for _ in 0..self.random.usize(1..4) {
            turns.push(self.agent_call());
            self.log
                .push(format!("agent: {}", turns.last().unwrap()["functionCall"]["argumentsJson"]));
        }
        turns.push(say("done"));
        let line = |turn: &Value| {
            format!("{}\n", json!({"role": "CHAT_ROLE_ASSISTANT", "content": [turn]}))
        };
        self.room.put("../script.jsonl", turns.iter().map(line).collect::<String>());
        let before = self.files("");
        let review: &[&str] =
            if is_rejected { &["--review-command", "false", "--max-redos", "0"] } else { &[] };
        let printed = self.yoke(&[&["run", "--forget-flags", "go"], review].concat(), true);
        self.check_all_is_kept(&before);
        if let Some(printed) = printed.filter(|_| is_rejected)
            && !printed.contains("rollback: left")
            && printed.contains("rolled back")
            && !self.has_hard_links()
        {
            self.check(
                user_lines(&before) == user_lines(&self.files("")),
                "a rollback changed the user's lines",
            );
        }
        self.is_undone = false;
    }

    fn has_hard_links(&self) -> bool {
        self.log.iter().any(|line| line.replace("ln -s", "").contains("ln "))
    }

    fn user_undoes(&mut self) {
        let flags: &[&str] = [&[][..], &[], &["--to", "1"], &["--all"]][self.random.usize(..4)];
        let before = self.files("");
        let printed = self.yoke(&[&["undo"], flags].concat(), true);
        self.check_all_is_kept(&before);
        // An undo of an undo redoes the agent's work, which may be to delete the user's lines.
        let may_redo = std::mem::replace(&mut self.is_undone, true)
            || self.log.iter().filter(|line| line.starts_with("yoke undo")).count() > 1;
        let Some(printed) = printed else { return };
        let after = self.files("");
        let is_named = printed.contains("not certain") || printed.contains("cannot be merged");
        if flags != ["--all"] && !may_redo && !is_named && !self.has_hard_links() {
            self.check(
                user_lines(&before).is_subset(&user_lines(&after)),
                "undo removed a line of the user's",
            );
        }
        if flags.is_empty()
            && printed.contains("done;")
            && !printed.contains("someone else also")
            && self.random.bool()
        {
            self.yoke(&["undo"], false);
            let visible = |files: &Files| {
                files
                    .iter()
                    .filter(|(path, _)| !path.ends_with(".log") && !path.starts_with('d'))
                    .map(|(path, text)| format!("{path} {text}"))
                    .collect::<Vec<_>>()
            };
            if visible(&before) != visible(&after) {
                self.check(self.files("") == before, "a second undo did not take back the first");
            }
        }
    }

    /// Whatever yoke or the agent removed of the user's lines must be in the store.
    fn check_all_is_kept(&self, before: &Files) {
        let mut now = self.files("");
        now.extend(self.files("../home/.local/state/yoke/checkpoints"));
        let lost: Vec<_> =
            user_lines(before).difference(&user_lines(&now)).map(|line| line.to_string()).collect();
        self.check(lost.is_empty(), &format!("these are lost: {lost:?}"));
    }

    /// After a last undo of everything, each file with a line of the agent's must have been named.
    fn check_the_end(&mut self) {
        let before = self.files("");
        let printed = self.yoke(&["undo", "--to", "1"], false).unwrap();
        self.check_all_is_kept(&before);
        let left = printed.lines().filter_map(|line| line.strip_prefix("left ")?.split_once(": "));
        let named: Vec<&str> = left.flat_map(|(paths, _)| paths.split(", ")).collect();
        for (path, text) in self.files("") {
            let is_agents = text.lines().any(|line| self.agent_lines.contains(line));
            let is_named = named.iter().any(|name| Path::new(&path).starts_with(name));
            // Writing through one name of a file changes its others, which nothing names if they are ignored.
            self.check(
                !is_agents || is_named || self.has_hard_links(),
                &format!("{path} has the agent's line, unreported"),
            );
        }
    }

    #[track_caller]
    fn check(&self, holds: bool, fault: &str) {
        assert!(holds, "{fault}\n{}\n{:#?}", self.log.join("\n"), self.files(""));
    }
}

#[test]
fn nothing_of_the_users_is_lost_and_nothing_of_the_agents_stays_unreported() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("FIRST_CASE", 0);
    for seed in first..first + number("CASES", 40) {
        let mut case = Case::new(seed);
        case.agent_acts(false);
        for _ in 0..case.random.usize(1..7) {
            match case.random.u8(..8) {
                0..=3 => case.user_acts(),
                4 => case.agent_acts(false),
                5 => case.agent_acts(true),
                _ => case.user_undoes(),
            }
        }
        case.check_the_end();
    }
}

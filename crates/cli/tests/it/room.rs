//! A fresh home and workspace with a cleared environment, and scripts for the fixture device.

use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const YOKE: &str = env!("CARGO_BIN_EXE_yoke");

pub fn example(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../examples")
        .join(path)
        .canonicalize()
        .unwrap()
        .display()
        .to_string()
}

pub struct Room {
    folder: tempfile::TempDir,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let run = Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        };
        assert!(!run.err.contains("panicked"), "{run:#?}");
        run
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        has(&self.err, words);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).out).unwrap()
    }
}

#[track_caller]
pub fn has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

pub fn call(name: &str, arguments: Value) -> Value {
    json!({"functionCall": {"id": "same-id", "name": name, "argumentsJson": arguments.to_string()}})
}

pub fn bash(command: &str) -> Value {
    call("bash", json!({"command": command}))
}

pub fn write(path: &str, content: &str) -> Value {
    call("write", json!({"path": path, "content": content}))
}

pub fn say(text: &str) -> Value {
    json!({"text": {"text": text}})
}

pub fn wait_for(mut what: impl FnMut() -> bool) {
    let start = Instant::now();
    while !what() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Room {
    pub fn new() -> Self {
        let mut room = Self { folder: tempfile::tempdir().unwrap(), env: Vec::new() };
        for folder in ["home", "work", "outside"] {
            std::fs::create_dir(room.folder.path().join(folder)).unwrap();
        }
        let path = format!(
            "{}:{}",
            Path::new(YOKE).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let home = room.name("../home");
        room.set("PATH", &path).set("HOME", &home);
        // Version managers find their toolchains through the real home folder.
        for (variable, folder) in [("PYENV_ROOT", ".pyenv"), ("RUSTUP_HOME", ".rustup")] {
            let default = std::env::home_dir().unwrap().join(folder).display().to_string();
            room.set(variable, &std::env::var(variable).unwrap_or(default));
        }
        room
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A path from the workspace. `../home` and `../outside` are beside it.
    pub fn path(&self, path: &str) -> PathBuf {
        let root = self.folder.path().canonicalize().unwrap();
        path.strip_prefix("../")
            .map_or_else(|| root.join("work").join(path), |rest| root.join(rest))
    }

    pub fn name(&self, path: &str) -> String {
        self.path(path).display().to_string()
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(path)).unwrap()).into()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// The user's own settings, which are trusted.
    pub fn settings(&self, toml: &str) {
        self.put("../home/.config/yoke/yoke.toml", toml);
    }

    /// Scripts the model, and starts a new conversation. Each turn is one part, or a list of parts.
    pub fn script(&mut self, turns: &[Value]) {
        let line = |turn: &Value| {
            let content = if turn.is_array() { turn.clone() } else { json!([turn]) };
            format!("{}\n", json!({"role": "CHAT_ROLE_ASSISTANT", "content": content}))
        };
        self.put("../script.jsonl", turns.iter().map(line).collect::<String>());
        let _ = std::fs::remove_file(self.path("t.jsonl"));
        let device = format!("fixture/{}", self.name("../script.jsonl"));
        self.set("YOKE_DEVICE", &device);
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path("")).env_clear().envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn yoke(&self, arguments: &[&str]) -> Run {
        self.command(YOKE, arguments).output().unwrap().into()
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
        let mut child = self.command(YOKE, arguments).stdin(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        child.wait_with_output().unwrap().into()
    }

    pub fn sh(&self, script: &str) -> Run {
        self.command("sh", &["-c", script]).output().unwrap().into()
    }

    /// `yoke run` on `t.jsonl`, with the task `go` unless the conversation has begun.
    pub fn run(&self, flags: &[&str]) -> Run {
        let task: &[&str] = if self.exists("t.jsonl") { &[] } else { &["go"] };
        self.yoke(&[&["run", "--transcript", "t.jsonl"], flags, task].concat())
    }

    pub fn shell_loop(&self) -> Run {
        self.command("sh", &[&example("loop.sh"), "go", "t.jsonl"]).output().unwrap().into()
    }

    /// Runs the calls, one a step, and returns their results.
    #[track_caller]
    pub fn play(&mut self, calls: &[Value], flags: &[&str]) -> Vec<String> {
        self.script(&[calls, &[say("done")]].concat());
        self.run(flags).exits(0);
        self.results()
    }

    /// Runs the commands, one a step, and fails if one fails.
    #[track_caller]
    pub fn work(&mut self, commands: &[&str]) -> Vec<String> {
        let results = self.play(&Vec::from_iter(commands.iter().map(|command| bash(command))), &[]);
        assert!(!results.iter().any(|result| result.starts_with('!')), "{results:#?}");
        results
    }

    /// A workspace that is a repository with the file `a` on the branch `main`. The transcript is ignored.
    pub fn with_repository() -> Self {
        let room = Self::new();
        room.put("../home/.gitconfig", "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n");
        room.put("../home/.config/git/ignore", "t.jsonl\n");
        room.out("git init -q && echo 1 > a && git add a && git commit -qm one");
        room
    }

    /// What the user's own shell prints.
    #[track_caller]
    pub fn out(&self, script: &str) -> String {
        self.sh(script).exits(0).out
    }

    /// Runs the commands, and the user's `script` while the first of them is at `MEANWHILE`.
    pub fn play_beside(&mut self, commands: &[&str], script: &str) -> Vec<String> {
        let pause = "touch .paused; until [ ! -e .paused ]; do sleep 0.02; done";
        let calls = commands.iter().map(|command| bash(&command.replace("MEANWHILE", pause)));
        self.script(&Vec::from_iter(calls.chain([say("done")])));
        let child = self.command(YOKE, &["run", "--transcript", "t.jsonl", "go"]).spawn().unwrap();
        wait_for(|| self.exists(".paused"));
        let beside = self.sh(&format!("{script}; status=$?; rm .paused; exit $status"));
        Run::from(child.wait_with_output().unwrap()).exits(0);
        beside.exits(0);
        self.results()
    }

    pub fn records(&self) -> Vec<Value> {
        self.get("t.jsonl").lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.records().into_iter().filter(|record| record["event"] == kind).collect()
    }

    /// One field of each decision.
    pub fn decided(&self, field: &str) -> Vec<String> {
        self.events("decision")
            .iter()
            .map(|decision| decision[field].as_str().unwrap().into())
            .collect()
    }

    /// The text of each result. That of an error starts with `!`.
    pub fn results(&self) -> Vec<String> {
        let messages = self.records().into_iter().filter(|record| record["role"].is_string());
        let parts = messages.flat_map(|message| message["content"].as_array().unwrap().clone());
        let text = |result: &Value| {
            format!(
                "{}{}",
                if result["isError"] == true { "!" } else { "" },
                result["content"][0]["text"]["text"].as_str().unwrap()
            )
        };
        parts.filter_map(|part| part.get("functionResult").map(text)).collect()
    }
}

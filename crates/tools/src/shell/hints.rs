//! What a command's result says about the sandbox.
//!
//! For the network and for secrets, the sandbox has seen what it blocked. The kernel does not report
//! a refused write, so there the command's words and output only suggest paths, and each is checked
//! against the mounts that the command had.

use super::Script;
use crate::Workspace;
use crate::sandbox::{Access, Block, Findings, GitAccess, MACHINE_TMP};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use yoke_sys::paths;

const READ_ONLY: &str = "read-only file system";
const REFUSALS: [&str; 5] = [
    READ_ONLY,
    "device or resource busy",
    "permission denied",
    "operation not permitted",
    "connection refused",
];
/// Without namespaces there is no proxy to say what was blocked, so these have to do.
const OFFLINE: [&str; 7] = [
    "network is unreachable",
    "resolve host",
    "name resolution",
    "name or service not known",
    "eai_again",
    "failed to connect",
    "couldn't connect",
];
const MAX_LINES: usize = 50;

/// A command, and how it has gone so far.
pub struct Observed<'a> {
    pub workspace: &'a Workspace,
    pub source: &'a str,
    pub script: &'a Script,
    pub access: Access,
    pub is_sealed: bool,
    pub output: &'a str,
    pub has_failed: bool,
    /// yoke stopped it for trying a host that was refused.
    pub was_stopped: bool,
    pub findings: Findings,
}

fn ask_for(access: &str) -> String {
    format!(r#"If the task needs it, call again with "access": "{access}", which asks the user"#)
}

/// Whether the output of a failed program reads as if something was refused.
pub fn may_be_blocked(output: &str) -> bool {
    let output = output.to_lowercase();
    REFUSALS.iter().chain(&OFFLINE).any(|phrase| output.contains(phrase))
}

impl Observed<'_> {
    /// The notes for the result.
    pub fn hints(&self) -> Vec<String> {
        let mut hints = self.findings.notes.clone();
        if !self.workspace.settings().enabled {
            return Vec::new();
        } else if self.access == Access::Outside {
            hints.extend(self.private_tmp_file());
        } else {
            let suspects = self.suspects();
            hints.extend(self.hosts());
            hints.extend(self.network());
            hints.extend(self.secrets(&suspects));
            hints.extend(self.socket(&suspects).or_else(|| self.writes(&suspects)));
            hints.extend(self.variables());
            hints.extend(self.machine_tmp_file());
        }
        hints.iter().map(|hint| format!("sandbox: {hint}")).collect()
    }

    fn hosts(&self) -> Option<String> {
        let hosts: Vec<String> =
            self.findings.refused_hosts.iter().map(ToString::to_string).collect();
        if hosts.is_empty() {
            return None;
        }
        let list = serde_json::json!(hosts);
        let outcome = if self.was_stopped {
            ", so the command was stopped. If it can do without, run the same command again, and it will go on"
        } else {
            ""
        };
        Some(format!(
            r#"the network is blocked for {}{outcome}. If the task needs it, call again with "hosts": {list}, which asks the user. The user can allow it for good with sandbox.hosts = {list}"#,
            hosts.join(", ")
        ))
    }

    fn network(&self) -> Option<String> {
        let has_network = self.access == Access::Network || self.workspace.settings().network;
        let what = if let Some(port) = self.findings.missed_services.first() {
            format!(
                r#"commands have a loopback of their own, so the machine's service at 127.0.0.1:{port} is blocked. The user can allow it for good with sandbox.hosts = ["127.0.0.1:{port}"]"#
            )
        } else if self.findings.had_no_route {
            "a direct connection to an outside address was blocked; hosts are reached by name, or through $HTTPS_PROXY".into()
        } else if self.has_failed
            && !has_network
            && !self.workspace.sandbox().has_namespaces()
            && self.says(&OFFLINE)
        {
            "the network is blocked".into()
        } else {
            return None;
        };
        Some(format!("{what}. {}", ask_for("network")))
    }

    fn says(&self, phrases: &[&str]) -> bool {
        let (output, source) = (self.output.to_lowercase(), self.source.to_lowercase());
        phrases.iter().any(|phrase| output.contains(phrase) && !source.contains(phrase))
    }

    /// The paths in lines of output that report a refusal, as a command knows them, last first.
    fn suspects(&self) -> Vec<PathBuf> {
        if self.access == Access::ReadOnly && !self.has_failed {
            return Vec::new();
        }
        let is_refusal = |line: &&str| {
            let line = line.to_lowercase();
            REFUSALS.iter().any(|phrase| line.contains(phrase))
        };
        let lines =
            self.output.lines().filter(|line| line.len() < 2000).filter(is_refusal).take(MAX_LINES);
        // A message starts with its program's name, which may be a path too.
        let words = lines.flat_map(|line| {
            line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c)).skip(1)
        });
        let words = words.filter(|word| word.contains(['/', '.'])).take(200);
        let folder = self.script.folders().last().unwrap_or(Path::new(""));
        let mut found: Vec<PathBuf> = words
            .map(|word| self.workspace.locate(folder.join(word.trim_end_matches('.'))).inside)
            .collect();
        found.reverse();
        found
    }

    fn secrets(&self, suspects: &[PathBuf]) -> Option<String> {
        let is_hidden = |path: &&PathBuf| {
            paths::exists(path) && self.workspace.boundary().read_block(path).is_some()
        };
        let (path, what) = match self.findings.opened_secrets.first() {
            Some(path) => (path, "the command read it with its values hidden"),
            None => (suspects.iter().find(is_hidden)?, "it is hidden"),
        };
        let name = path.strip_prefix(self.workspace.root()).unwrap_or(path);
        Some(format!(
            "{} may hold secrets, so {what}. The user can reveal it with sandbox.readable = [{}]. {}",
            name.display(),
            serde_json::json!(name.to_string_lossy()),
            ask_for("outside")
        ))
    }

    fn socket(&self, suspects: &[PathBuf]) -> Option<String> {
        let is_hosts = |path: &&PathBuf| {
            let is_socket = path.metadata().is_ok_and(|about| about.file_type().is_socket());
            is_socket && !self.workspace.boundary().is_in_work_folder(path)
        };
        let socket = suspects.iter().find(is_hosts)?;
        Some(format!(
            "{} is a Unix socket of the machine, and those are blocked. {}",
            socket.display(),
            ask_for("outside")
        ))
    }

    fn writes(&self, suspects: &[PathBuf]) -> Option<String> {
        if self.is_sealed && self.has_failed && may_be_blocked(self.output) {
            return Some("in this conversation commands can write nothing outside /tmp, and have no network. Give this one to the user as advice".into());
        } else if self.access == Access::ReadOnly {
            return None;
        }
        let (sandbox, boundary) = (self.workspace.sandbox(), self.workspace.boundary());
        let has_one_folder = self.script.folders().count() == 1;
        let named = self
            .script
            .written_paths()
            .into_iter()
            .filter(|path| has_one_folder || !path.is_relative());
        let named: Vec<PathBuf> = named.map(|path| self.workspace.locate(path).inside).collect();
        let is_read_only =
            |path: &&PathBuf| !sandbox.could_write(path) && boundary.read_block(path).is_none();
        // With a mount that is read-only, no other error says that a write was blocked.
        let is_write_error = !sandbox.has_namespaces() || self.says(&REFUSALS[..2]);
        let suspects = if is_write_error { suspects } else { &[] };
        let blocked = suspects.iter().chain(&named).find(is_read_only);
        let what = match blocked.map(|path| (path, boundary.write_block(path))) {
            Some((path, _)) if path.iter().any(|part| part == ".git") => {
                self.why_git_is_read_only(path)
            }
            Some((path, Some(Block::Outside(_)))) => format!(
                "writes are blocked outside the workspace and /tmp, as to {}",
                path.display()
            ),
            Some((path, _)) if self.source.contains("git ") => format!(
                "{} is protected, so git could not change it, and it may now differ from HEAD. Do not commit that difference",
                path.display()
            ),
            Some((path, _)) => {
                format!("{} is protected, so changes to it are blocked", path.display())
            }
            None if self.has_failed && self.says(&[READ_ONLY]) => {
                "writes are blocked outside the workspace and /tmp".into()
            }
            None => return None,
        };
        Some(format!("{what}. {}", ask_for("outside")))
    }

    fn why_git_is_read_only(&self, path: &Path) -> String {
        if self.workspace.settings().git == GitAccess::Read {
            return r#"git is read-only, because sandbox.git is "read""#.into();
        }
        match &self.workspace.sandbox().read_only_repositories()[..] {
            [] => format!("{} is protected, so changes to it are blocked", path.display()),
            causes => format!("git is read-only in {}", causes.join("; ")),
        }
    }

    fn variables(&self) -> Option<String> {
        if !self.has_failed && !self.source.contains('$') && !self.source.contains("env") {
            return None;
        }
        let mut names = self.workspace.sandbox().withheld_variables(&self.workspace.key_variables);
        names.retain(|name| {
            self.source.contains(name) || (self.has_failed && self.output.contains(name))
        });
        if names.is_empty() {
            return None;
        }
        let list = serde_json::json!(names);
        Some(format!(
            "{} may hold a secret, so commands do not get it. The user can pass it on with sandbox.env = {list}",
            names.join(", ")
        ))
    }

    /// The paths under `/tmp` that a failed command named, each with where it leads in the sandbox.
    fn named_in_tmp(&self) -> impl Iterator<Item = (&Path, PathBuf)> {
        let named =
            self.script.possible_paths().filter(|path| self.has_failed && path.starts_with("/tmp"));
        named.map(|path| (path, self.workspace.locate(path).real))
    }

    fn machine_tmp_file(&self) -> Option<String> {
        let (path, _) =
            self.named_in_tmp().find(|(path, private)| path.exists() && !private.exists())?;
        let visible = Path::new(MACHINE_TMP).join(path.strip_prefix("/tmp").ok()?);
        Some(format!(
            "/tmp is private here. The machine's {} can be read at {}",
            path.display(),
            visible.display()
        ))
    }

    fn private_tmp_file(&self) -> Option<String> {
        let (path, private) =
            self.named_in_tmp().find(|(path, private)| !path.exists() && private.exists())?;
        Some(format!(
            "outside it, /tmp is the machine's. Your {} is at {}",
            path.display(),
            private.display()
        ))
    }
}

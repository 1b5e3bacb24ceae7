//! The walls on macOS: a Seatbelt profile. It has not been run on a Mac, so it reports itself as
//! partial, and every command counts as irreversible.
#![cfg_attr(target_os = "linux", allow(dead_code, reason = "built on Linux only for its test"))]

use super::plan::{Plan, Treatment};
use super::{Level, Report};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use yoke_transcript::Result;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub struct Walls {
    pub report: Report,
    paths: Vec<(PathBuf, Treatment)>,
    temp: PathBuf,
}

impl Walls {
    pub fn build(plan: &Plan, temp: &Path) -> Result<Self> {
        let report = match Path::new(SANDBOX_EXEC).exists() {
            true => Report {
                level: Level::Partial,
                mechanisms: vec!["Seatbelt".into()],
                lapses: vec!["the Seatbelt profile is untested, and there is no loopback".into()],
            },
            false => Report {
                level: Level::None,
                mechanisms: Vec::new(),
                lapses: vec!["all of them: this system has no sandbox that yoke knows".into()],
            },
        };
        Ok(Self { report, paths: plan.paths.clone(), temp: temp.into() })
    }

    pub fn command(
        &self,
        program: &OsStr,
        _folder: &Path,
        read_only: bool,
        network: bool,
    ) -> Result<Command> {
        if self.report.level == Level::None {
            return Ok(Command::new(program));
        }
        let mut command = Command::new(SANDBOX_EXEC);
        // Paths go in as parameters, so that no file's name is ever read as profile text.
        for (number, (path, _)) in self.paths.iter().enumerate() {
            command.arg("-D").arg(
                [OsStr::new(&format!("P{number}=")), path.as_os_str()]
                    .into_iter()
                    .collect::<std::ffi::OsString>(),
            );
        }
        command.arg("-p").arg(self.profile(read_only, network)).arg("--").arg(program);
        Ok(command)
    }

    /// In Seatbelt the last rule that matches wins, and the plan lists parents first.
    fn profile(&self, read_only: bool, network: bool) -> String {
        let mut profile = String::from(
            "(version 1)(allow default)(deny file-write*)(deny network*)(deny signal (target others))",
        );
        profile += r#"(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"#;
        if network {
            profile += r#"(allow network* (remote ip) (local ip))(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#;
        }
        for (number, (path, treatment)) in self.paths.iter().enumerate() {
            let (verdict, filter) = match treatment {
                Treatment::Writable if read_only && *path != self.temp => continue,
                Treatment::Writable => ("allow file-write*", "subpath"),
                Treatment::Pinned => ("deny file-write-unlink", "literal"),
                Treatment::ReadOnly => ("deny file-write*", "subpath"),
                Treatment::Hidden => ("deny file-read* file-write*", "subpath"),
            };
            profile += &format!(r#"({verdict} ({filter} (param "P{number}")))"#);
        }
        profile
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_closes_a_child_after_it_opens_the_parent() {
        let paths =
            vec![("/w".into(), Treatment::Writable), ("/w/.git".into(), Treatment::ReadOnly)];
        let report = Report { level: Level::Partial, mechanisms: vec![], lapses: vec![] };
        let walls = Walls { report, paths, temp: "/t".into() };
        let rules = r#"(allow file-write* (subpath (param "P0")))(deny file-write* (subpath (param "P1")))"#;
        assert!(walls.profile(false, false).ends_with(rules));
        assert!(!walls.profile(true, false).contains("P0"));
        assert!(!walls.profile(false, false).contains("allow network"));
    }
}

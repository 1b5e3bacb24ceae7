//! The sandbox on macOS: a Seatbelt profile. It has not been run on a Mac, so it reports itself as
//! partial, and every command counts as irreversible.
#![cfg_attr(target_os = "linux", allow(dead_code, reason = "built on Linux only for its test"))]

use crate::network::PrivateNetwork;
use crate::overlay::Overlay;
use crate::plan::{Mount, Plan, Treatment};
use crate::{Level, Report};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use yoke_sys::process::Group;
use yoke_transcript::Result;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub struct Platform;

pub struct View {
    mounts: Vec<Mount>,
    writable: Vec<PathBuf>,
}

/// Without mounts there are no stand-ins to watch.
#[derive(Default)]
pub struct Opens;

impl Opens {
    pub fn watch(&mut self, _file: &Path, _name: &Path) {}

    pub fn take(&mut self) -> Vec<PathBuf> {
        Vec::new()
    }
}

impl Platform {
    pub fn new(_newest_landlock: i64) -> Result<Self> {
        Ok(Self)
    }

    pub fn can_mount(&self) -> bool {
        false
    }

    pub fn level(&self) -> Level {
        if Path::new(SANDBOX_EXEC).exists() { Level::Partial } else { Level::None }
    }

    pub fn report(&self) -> Report {
        let level = self.level();
        if level == Level::None {
            let lapses = vec!["all of them: this system has no sandbox that yoke knows".into()];
            return Report { level, mechanisms: Vec::new(), lapses };
        }
        let lapse = "the Seatbelt profile is untested; git is read-only, and there is no loopback, no private /tmp and no sandbox.hosts";
        Report { level, mechanisms: vec!["Seatbelt".into()], lapses: vec![lapse.into()] }
    }

    pub fn is_idle(&self) -> Option<bool> {
        None
    }

    pub fn end_processes(&mut self) {}

    pub fn network(&self) -> Option<Arc<dyn PrivateNetwork>> {
        None
    }

    pub fn stage_overlay(&self, _overlay: &Overlay) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn view(&self, plan: &Plan) -> Result<View> {
        Ok(View { mounts: plan.mounts.clone(), writable: plan.writable.clone() })
    }

    pub fn command(
        &self,
        view: &Arc<View>,
        program: &OsStr,
        folder: &Path,
        has_network: bool,
    ) -> Result<Command> {
        let is_confined = self.level() != Level::None;
        let mut command = Command::new(if is_confined { SANDBOX_EXEC.as_ref() } else { program });
        command.current_dir(folder);
        if is_confined {
            // Paths go in as parameters, so that no file's name is ever read as profile text.
            for (number, mount) in view.mounts.iter().enumerate() {
                let mut parameter = OsString::from(format!("P{number}="));
                parameter.push(&mount.path);
                command.arg("-D").arg(parameter);
            }
            command.arg("-p").arg(view.profile(has_network)).arg("--").arg(program);
        }
        Ok(command)
    }

    pub fn start(
        &self,
        view: &Arc<View>,
        launch: &crate::Launch<'_>,
        has_network: bool,
        arguments: &[&OsStr],
        variables: &crate::launch::Variables,
    ) -> Result<Group> {
        if let Some(watcher) = launch.watcher {
            watcher.before_any_change();
        }
        let mut command = self.command(view, launch.program, launch.folder, has_network)?;
        command.args(arguments).env_clear().envs(variables);
        Ok(crate::launch::start(command, launch.is_job)?)
    }
}

impl View {
    /// In Seatbelt the last rule that matches wins, and the plan lists parents first.
    fn profile(&self, has_network: bool) -> String {
        let mut profile = String::from(
            "(version 1)(allow default)(deny file-write*)(deny network*)(deny signal (target others))",
        );
        profile += r#"(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"#;
        if has_network {
            profile += r#"(allow network* (remote ip) (local ip))(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#;
        }
        for (number, mount) in self.mounts.iter().enumerate() {
            let (verdict, filter) = match mount.treatment {
                Treatment::Writable if !self.writable.contains(&mount.path) => continue,
                Treatment::Writable => ("allow file-write*", "subpath"),
                Treatment::Pinned => ("deny file-write-unlink", "literal"),
                Treatment::ReadOnly => ("deny file-write*", "subpath"),
                Treatment::Hidden | Treatment::Emptied => {
                    ("deny file-read* file-write*", "subpath")
                }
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
        let mounts = vec![
            Mount::in_place("/w".into(), Treatment::Writable),
            Mount::in_place("/w/.git".into(), Treatment::ReadOnly),
        ];
        let working = View { mounts: mounts.clone(), writable: vec!["/w".into()] };
        let looking = View { mounts, writable: Vec::new() };
        let rules = r#"(allow file-write* (subpath (param "P0")))(deny file-write* (subpath (param "P1")))"#;
        assert!(working.profile(false).ends_with(rules));
        assert!(!looking.profile(false).contains("P0"));
        assert!(!working.profile(false).contains("allow network"));
    }
}

//! What a command finds in place of a secret file that ordinary programs load.
//!
//! Loaders fail on a file that they cannot read, and npm needs the registry that `~/.npmrc` names.

use crate::{environment, secrets};
use std::path::Path;
use yoke_sys::no_links;

const MAX_BYTES: u64 = 1 << 20;
const NOTICE: &str =
    "# The sandbox hides this file's secrets. The user can name it in sandbox.readable.\n";
/// The keys of npm and pnpm that hold more than a switch, and no secret.
const NPM_KEYS: &[&str] = &[
    "registry",
    "cache",
    "prefix",
    "store-dir",
    "cafile",
    "nodedir",
    "save-prefix",
    "node-linker",
    "loglevel",
    "min-release-age",
    "minimum-release-age",
];

/// The stand-in's text; nothing if the file is simply to be unreadable.
pub fn text_for(file: &Path, is_env_file: bool) -> Option<String> {
    let content = || {
        String::from_utf8_lossy(&no_links::read(file, MAX_BYTES).unwrap_or_default()).into_owned()
    };
    let lines = match file.file_name()?.to_str()? {
        _ if is_env_file || secrets::is_env_file(file) => variable_names(&content()),
        ".npmrc" => npm_settings(&content()),
        // Curl, Go and cargo stop or warn if they cannot read these.
        ".netrc" | "credentials.toml" => String::new(),
        _ => return None,
    };
    Some(format!("{NOTICE}{lines}"))
}

/// The names as comments. As empty values they would override a program's defaults.
fn variable_names(content: &str) -> String {
    let mut names = String::new();
    let mut open_quote = None;
    for line in content.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(quote) = open_quote {
            if line.contains(quote) {
                open_quote = None;
            }
            continue;
        }
        let Some((name, value)) = line.trim_start_matches("export ").split_once('=') else {
            continue;
        };
        let name = name.trim();
        let value = value.trim();
        open_quote = value
            .chars()
            .next()
            .filter(|&first| "\"'`".contains(first) && !value[1..].contains(first));
        // A line of base64 can end in `=` too.
        let is_name = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        if is_name && name.len() <= 64 && !value.trim_start_matches('=').is_empty() {
            names += &format!("# {name}=(hidden)\n");
        }
    }
    names
}

fn npm_settings(content: &str) -> String {
    let is_plain = |line: &&str| {
        line.split_once('=').is_some_and(|(key, value)| {
            let key = key.trim().rsplit(':').next().unwrap_or_default();
            let is_switch = ["true", "false"].contains(&value.trim());
            (is_switch || NPM_KEYS.contains(&key))
                && !environment::has_login(value)
                && !value.contains("${")
        })
    };
    let lines = content
        .trim_start_matches('\u{feff}')
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', ';']));
    lines.filter(is_plain).map(|line| format!("{line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_env_file_keeps_only_its_names() {
        let content = "\u{feff}A=hunter2\r\nexport B_2 = 'hunter2'\nPEM=\"-----\nHUNTER2=x\n-----\"\nHUNTER2==\n# C=hunter2\n";
        assert_eq!(variable_names(content), "# A=(hidden)\n# B_2=(hidden)\n# PEM=(hidden)\n");
    }

    #[test]
    fn an_npmrc_keeps_its_registries_and_switches() {
        let kept = "registry=https://npm.example.com/\n@acme:registry = https://acme.example.com/\nfund=false\n";
        let dropped = "//npm.example.com/:_authToken=hunter2\nregistry=https://a:hunter2@example.com/\nhunter2\n; cache=hunter2\n";
        assert_eq!(npm_settings(&format!("{dropped}{kept}")), kept);
    }
}

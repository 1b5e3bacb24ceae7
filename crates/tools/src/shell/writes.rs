//! The files that a command says it will change. A program can change others, so this serves only
//! to word a hint, to save more for undo, and to show a command in place of trying it.

use super::{Script, SimpleCommand};
use std::path::Path;

/// Every operand is changed.
const ALL_OPERANDS: &[&str] =
    &["rm", "rmdir", "unlink", "mv", "touch", "mkdir", "tee", "truncate", "chmod", "chown"];
/// The last operand is changed.
const LAST_OPERAND: &[&str] = &["cp", "ln", "install", "rsync"];
/// Subcommands of git and of package managers that have no use unless they write.
const CHANGING_VERBS: &[&str] = &[
    "add",
    "commit",
    "checkout",
    "switch",
    "restore",
    "reset",
    "merge",
    "rebase",
    "cherry-pick",
    "revert",
    "apply",
    "clean",
    "init",
    "clone",
    "pull",
    "push",
    "rm",
    "mv",
    "install",
    "uninstall",
    "remove",
    "update",
    "publish",
];
const WITH_VERBS: &[&str] =
    &["git", "npm", "pnpm", "yarn", "pip", "pip3", "uv", "cargo", "apt", "apt-get", "brew"];

impl SimpleCommand {
    fn changed_operands(&self) -> Vec<String> {
        let Some((program, arguments)) = self.words[..self.known].split_first() else {
            return Vec::new();
        };
        let mut operands: Vec<String> =
            arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect();
        let is_in_place = |word: &String| {
            word.starts_with("--in-place")
                || ["-i", "-Ei", "-ri", "-pi"].iter().any(|flag| word.starts_with(flag))
        };
        match program.as_str() {
            program if ALL_OPERANDS.contains(&program) => operands,
            program if LAST_OPERAND.contains(&program) && self.known == self.words.len() => {
                Vec::from_iter(operands.pop())
            }
            // The first operand is the script.
            "sed" | "perl" if arguments.iter().any(is_in_place) => {
                operands.into_iter().skip(1).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_meant_to_write(&self) -> bool {
        let (program, verb) =
            (self.words[0].as_str(), self.words.get(1).map_or("", String::as_str));
        ALL_OPERANDS.contains(&program)
            || LAST_OPERAND.contains(&program)
            || (WITH_VERBS.contains(&program) && CHANGING_VERBS.contains(&verb))
            || !self.changed_operands().is_empty()
    }
}

impl Script {
    fn readings(&self) -> impl Iterator<Item = SimpleCommand> {
        self.commands.iter().flat_map(SimpleCommand::readings)
    }

    /// The paths that it names as ones to change, from each folder that it may be in.
    pub(crate) fn written_paths(&self) -> Vec<std::path::PathBuf> {
        let named = self.readings().flat_map(|command| command.changed_operands());
        let names: Vec<String> = self
            .writes
            .iter()
            .filter(|name| !name.contains(['$', '`']))
            .cloned()
            .chain(named)
            .take(200)
            .collect();
        let from =
            |folder: &Path| {
                Vec::from_iter(names.iter().map(|name| {
                    if name.starts_with("~/") { name.into() } else { folder.join(name) }
                }))
            };
        let mut paths: Vec<_> = self.folders().flat_map(from).collect();
        paths.dedup();
        paths
    }

    /// Whether running it makes no sense where nothing can be written.
    pub(crate) fn is_meant_to_write(&self) -> bool {
        !self.writes.is_empty() || self.readings().any(|command| command.is_meant_to_write())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_what_it_changes() {
        let cases: [(&str, &[&str]); 6] = [
            ("echo a > f; cat g >> ~/h", &["f", "~/h"]),
            ("cp -r a b c", &["c"]),
            ("sed -i '/x/d' a b", &["a", "b"]),
            ("sed -n '/x/p' a; cat b > $OUT", &[]),
            ("sudo tee /etc/a", &["/etc/a"]),
            ("cd d && touch f", &["f", "d/f"]),
        ];
        for (source, expected) in cases {
            assert_eq!(
                Script::parse(source).written_paths(),
                Vec::from_iter(expected.iter().map(Path::new)),
                "{source}"
            );
        }
    }
}

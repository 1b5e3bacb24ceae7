//! Files in a work tree that the user's git would run or obey, because its settings name them.

use super::repository::Repository;
use super::{Git, config};
use std::path::{Path, PathBuf};
use yoke_sys::home;
use yoke_sys::paths;
use yoke_transcript::Result;

/// Keys whose value is a command line, with `*` for a subsection.
const COMMANDS: &[&str] = &[
    "core.fsmonitor",
    "core.editor",
    "core.pager",
    "core.sshcommand",
    "core.askpass",
    "sequence.editor",
    "credential.helper",
    "credential.*.helper",
    "gpg.program",
    "gpg.*.program",
    "diff.external",
    "diff.*.command",
    "diff.*.textconv",
    "merge.*.driver",
    "filter.*.clean",
    "filter.*.smudge",
    "filter.*.process",
    "hook.*.command",
];
/// The hooks that git runs in a work tree.
const HOOKS: &[&str] = &[
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "pre-auto-gc",
    "post-rewrite",
    "post-index-change",
    "reference-transaction",
];

/// The files and folders, which need not exist yet.
#[derive(Debug, Clone, Default)]
pub struct Guards(pub Vec<PathBuf>);

impl Guards {
    pub fn of(repository: &Repository, git: &Git<'_>) -> Result<Self> {
        let mut guards = Self::default();
        for tree in &repository.worktrees {
            guards.add_hooks(&repository.common.join("hooks"), &tree.folder);
            let git = git.at(&repository.common.join(&tree.prefix));
            let listed = git.text(&["config", "--list", "--show-origin", "-z"], &[])?;
            let fields: Vec<&str> = listed.split_terminator('\0').collect();
            for [origin, entry] in fields.as_chunks().0 {
                if let Some(file) = origin.strip_prefix("file:") {
                    guards.add_entry(Path::new(file), entry, &tree.folder);
                }
            }
        }
        guards.0.sort();
        guards.0.dedup();
        Ok(guards)
    }

    fn add_entry(&mut self, config_file: &Path, entry: &str, worktree: &Path) {
        let (key, value) = config::key_and_value(entry);
        let named = |from: &Path, path: &str| match path.strip_prefix("~/") {
            Some(rest) => home().join(rest),
            None => from.join(path),
        };
        self.add(config_file);
        match config::pattern(&key).as_str() {
            "core.hookspath" => self.add_hooks(&named(worktree, &value), worktree),
            "include.path" | "includeif.*.path" => {
                self.add(&named(config_file.parent().unwrap_or(worktree), &value));
            }
            pattern if COMMANDS.contains(&pattern) => {
                for word in shlex::split(value.trim_start_matches('!')).unwrap_or_default() {
                    let file = named(worktree, &word);
                    if file.is_file() || word.starts_with("./") {
                        self.add(&file);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_hooks(&mut self, folder: &Path, worktree: &Path) {
        let is_whole_tree = worktree.starts_with(paths::resolve(folder));
        if !is_whole_tree {
            self.add(folder);
        }
        for hook in HOOKS.iter().map(|name| folder.join(name)) {
            if is_whole_tree || hook.is_symlink() {
                self.add(&hook);
            }
        }
    }

    /// Adds where a path leads, and each link on the way.
    fn add(&mut self, path: &Path) {
        let (target, links) = paths::follow(path, |link| link.read_link().ok());
        self.0.extend(links);
        self.0.push(target);
    }
}

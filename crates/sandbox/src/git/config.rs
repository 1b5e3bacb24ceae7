//! Git's settings. Many of them name a program, so only keys that are listed here ever pass.

use super::{Git, refs};
use std::collections::BTreeMap;
use std::path::Path;
use yoke_sys::no_links;
use yoke_transcript::{Error, Result};

const MAX_BYTES: u64 = 16 << 20;

/// What `git init`, `git clone` and a first commit set. None of these names a program.
const HARMLESS: &[&str] = &[
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.autocrlf",
    "core.eol",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "extensions.objectformat",
    "extensions.refstorage",
    "user.name",
    "user.email",
    "init.defaultbranch",
    "commit.gpgsign",
    "tag.gpgsign",
    "pull.rebase",
    "pull.ff",
    "push.default",
    "gc.auto",
    "lfs.repositoryformatversion",
    "remote.*.fetch",
    "remote.*.mirror",
    "remote.*.tagopt",
    "remote.*.promisor",
    "remote.*.partialclonefilter",
    "branch.*.merge",
    "submodule.active",
    "submodule.*.active",
];

/// The keys of a config file with their values, in order. Includes are not followed.
pub fn read(git: &Git<'_>, file: &Path) -> Result<Vec<(String, String)>> {
    let content = no_links::read(file, MAX_BYTES)
        .map_err(|cause| Error::failed(format!("its config cannot be read: {cause}")))?;
    let listed = git.text(&["config", "--no-includes", "--file", "-", "--list", "-z"], &content)?;
    Ok(listed.split_terminator('\0').map(key_and_value).collect())
}

/// The same, with only the last value of each key.
pub fn read_last_values(git: &Git<'_>, file: &Path) -> Result<BTreeMap<String, String>> {
    Ok(read(git, file)?.into_iter().collect())
}

/// One entry of `git config -z`. A key with no value is true.
pub fn key_and_value(entry: &str) -> (String, String) {
    let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
    (key.into(), value.into())
}

/// The text of a config file with these entries.
pub fn render<'a>(entries: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut text = String::new();
    let mut last_header = String::new();
    for (key, value) in entries {
        let (section, subsection, name) = split(key);
        let header = match subsection {
            Some(subsection) => format!("[{section} {}]\n", quoted(subsection)),
            None => format!("[{section}]\n"),
        };
        if header != last_header {
            text += &header;
            last_header = header;
        }
        text += &format!("\t{name} = {}\n", quoted(value));
    }
    text
}

fn split(key: &str) -> (&str, Option<&str>, &str) {
    let (section, rest) = key.split_once('.').unwrap_or((key, ""));
    match rest.rsplit_once('.') {
        Some((subsection, name)) => (section, Some(subsection), name),
        None => (section, None, rest),
    }
}

/// The key with `*` for its subsection.
pub fn pattern(key: &str) -> String {
    match split(key) {
        (section, Some(_), name) => format!("{section}.*.{name}"),
        _ => key.into(),
    }
}

/// `HELPER::ADDRESS` and an unknown scheme both start a program.
fn is_plain_url(url: &str) -> bool {
    let has_known_scheme = url
        .split_once("://")
        .is_none_or(|(scheme, _)| ["https", "http", "ssh", "git", "file"].contains(&scheme));
    has_known_scheme && !url.starts_with('-') && !url.contains("::") && !url.contains('\n')
}

/// Whether a repository that a command made may keep this entry.
pub fn is_harmless(key: &str, value: &str) -> bool {
    match pattern(key).as_str() {
        "remote.*.url" | "submodule.*.url" | "branch.*.remote" => is_plain_url(value),
        pattern => HARMLESS.contains(&pattern),
    }
}

/// Whether a command's change reaches the user's repository, whose entries are `real`. A new remote
/// does not, since the user's next push could go there.
pub fn is_published(key: &str, value: Option<&str>, real: &BTreeMap<String, String>) -> bool {
    match (pattern(key).as_str(), value) {
        ("branch.*.merge" | "branch.*.remote", None) => true,
        ("branch.*.merge", Some(name)) => refs::is_name(name),
        ("branch.*.remote", Some(name)) => {
            name == "." || real.contains_key(&format!("remote.{name}.url"))
        }
        ("submodule.*.url", Some(url)) => !real.contains_key(key) && is_plain_url(url),
        ("submodule.*.active", _) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_starts_a_program_is_harmless() {
        let cases = [
            ("user.name", "A", true),
            ("remote.origin.url", "git@example.com:a/b.git", true),
            ("remote.a.b.url", "https://example.com/a", true),
            ("remote.origin.url", "ext::sh -c x", false),
            ("remote.origin.url", "helper://x", false),
            ("remote.origin.uploadpack", "x", false),
            ("branch.main.remote", "ext::x", false),
            ("submodule.a.update", "!x", false),
            ("core.fsmonitor", "x", false),
            ("include.path", "x", false),
            ("extensions.worktreeconfig", "true", false),
        ];
        for (key, value, expected) in cases {
            assert_eq!(is_harmless(key, value), expected, "{key} = {value}");
        }
    }

    #[test]
    fn a_branch_may_track_only_a_remote_that_the_user_has() {
        let real = BTreeMap::from([("remote.origin.url".to_string(), "u".to_string())]);
        assert!(is_published("branch.a.remote", Some("origin"), &real));
        assert!(!is_published("branch.a.remote", Some("https://example.com/x"), &real));
        assert!(!is_published("remote.new.url", Some("https://example.com/x"), &real));
    }

    #[test]
    fn a_value_cannot_start_a_section() {
        let entry = ("user.name".to_string(), "a\"\n[core]\nfsmonitor = x".to_string());
        let text = render([(&entry.0, &entry.1)]);
        assert_eq!(text, "[user]\n\tname = \"a\\\"\\n[core]\\nfsmonitor = x\"\n");
    }
}

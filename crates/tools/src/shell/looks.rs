//! Commands that only look. A mistake here costs a failed command and nothing else, because these
//! run in a sandbox in which the workspace is read-only.

use super::SimpleCommand;

/// No argument makes these write.
const ALWAYS: &[&str] = &[
    "ls",
    "cat",
    "head",
    "tail",
    "wc",
    "grep",
    "egrep",
    "fgrep",
    "pwd",
    "echo",
    "true",
    "false",
    "test",
    "stat",
    "du",
    "df",
    "which",
    "basename",
    "dirname",
    "realpath",
    "readlink",
    "diff",
    "cmp",
    "comm",
    "cut",
    "tr",
    "nl",
    "tac",
    "rev",
    "paste",
    "column",
    "jq",
    "seq",
    "cd",
    "whoami",
    "id",
    "uname",
    "md5sum",
    "sha256sum",
    "od",
];

/// These write or run something only with an option that starts so.
const UNLESS: &[(&str, &[&str])] = &[
    ("find", &["-exec", "-ok", "-delete", "-fprint", "-fls"]),
    ("rg", &["--pre", "--hostname-bin"]),
    ("sort", &["-o", "--o", "--co"]),
    ("tree", &["-o", "-R"]),
    ("file", &["-C", "--compile"]),
    ("printf", &["-v"]),
    ("date", &["-s", "--s"]),
    ("git", &["--ou", "-O", "--op", "--ext"]),
];

const GIT: &[&str] = &[
    "status",
    "diff",
    "log",
    "show",
    "blame",
    "grep",
    "ls-files",
    "ls-tree",
    "rev-parse",
    "describe",
    "shortlog",
];

impl SimpleCommand {
    /// Whether it is known to change nothing.
    pub fn only_looks(&self) -> bool {
        let Some((program, arguments)) = self.words.split_first().filter(|_| self.known > 0) else {
            return false;
        };
        let operands = || arguments.iter().filter(|word| !word.starts_with('-'));
        let has = |option: &&str| {
            let in_bundle = |word: &str| {
                option.len() == 2
                    && !word.starts_with("--")
                    && word.starts_with('-')
                    && word.contains(&option[1..])
            };
            arguments.iter().any(|word| word.starts_with(option) || in_bundle(word))
        };
        match program.as_str() {
            always if ALWAYS.contains(&always) => true,
            _ if self.known < self.words.len() => false,
            "uniq" => operands().count() <= 1,
            "sed" => {
                matches!(arguments, [quiet, range, ..] if quiet == "-n" && operands().count() == arguments.len() - 1
                && range.strip_suffix('p').is_some_and(|lines| lines.chars().all(|c| c.is_ascii_digit() || ",$".contains(c))))
            }
            "git"
                if !arguments
                    .iter()
                    .find(|word| *word != "--no-pager")
                    .is_some_and(|verb| GIT.contains(&verb.as_str())) =>
            {
                false
            }
            other => {
                UNLESS.iter().any(|(name, options)| *name == other && !options.iter().any(has))
            }
        }
    }
}

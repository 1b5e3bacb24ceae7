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
    "exit",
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
    /// Whether it only shortens or counts what is piped to it, and so reads no file.
    pub fn is_filter(&self) -> bool {
        let Some((program, arguments)) = self.words.split_first() else { return false };
        let is_count = |word: &String| {
            let number = word.trim_start_matches(['-', '+']).trim_start_matches(['n', 'l', 'c']);
            word.starts_with(|c: char| "-+".contains(c) || c.is_ascii_digit())
                && number.chars().all(|c| c.is_ascii_digit())
        };
        // A bare number is a file's name, unless it follows `-n`.
        let has_file = arguments
            .iter()
            .zip(&self.words)
            .any(|(word, before)| !word.starts_with('-') && before != "-n");
        ["head", "tail", "wc"].contains(&program.as_str())
            && arguments.iter().all(is_count)
            && !has_file
    }

    /// Whether it is known to change nothing.
    pub fn is_read_only(&self) -> bool {
        if self.known == 0 {
            return false;
        }
        let Some((program, arguments)) = self.words.split_first() else {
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
            "xargs" => {
                let is_option = |word: &&String| {
                    ["-0", "-r", "-n", "-L", "-P"].iter().any(|option| word.starts_with(option))
                        || word.parse::<u32>().is_ok()
                };
                arguments
                    .iter()
                    .find(|word| !is_option(word))
                    .is_some_and(|inner| ALWAYS.contains(&inner.as_str()))
            }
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

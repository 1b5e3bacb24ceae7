//! A shell command taken apart, so that every part can be judged.

use std::path::Path;
use tree_sitter::{Node, Parser};

/// How deep `sh -c` and `eval` are followed.
const MAX_NESTING: usize = 4;
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "fish"];
/// Programs that run another program, named among their arguments.
const WRAPPERS: &[&str] = &[
    "env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "ionice", "time",
    "timeout", "stdbuf", "setsid", "xargs", "find", "watch", "flock", "parallel", "busybox",
    "strace", "coproc",
];

/// Every command in a script, however it is joined or nested.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Script {
    /// The commands, in source order.
    pub commands: Vec<SimpleCommand>,
    /// The files that redirections write.
    pub writes: Vec<String>,
    /// The files that redirections read.
    pub reads: Vec<String>,
    /// It sets variables or defines functions, which can change what a known command does.
    pub redefines: bool,
    /// The first part whose meaning cannot be known without running it.
    pub unclear: Option<String>,
}

/// A program and its arguments.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SimpleCommand {
    /// Without quotes. A word that the shell would expand keeps its source text.
    pub words: Vec<String>,
    /// How many words at the start are known exactly.
    pub known: usize,
}

impl SimpleCommand {
    /// The commands that this may turn out to be: itself by its bare name, without options before a
    /// subcommand, and whatever a wrapper such as `sudo` might run.
    pub fn readings(&self) -> Vec<Self> {
        let starts = if WRAPPERS.contains(&self.program(0)) { self.words.len().min(64) } else { 1 };
        let mut readings = Vec::new();
        for start in 0..starts.min(self.words.len()) {
            let mut options_end = start + 1;
            while let Some(option) =
                self.words.get(options_end).filter(|word| word.starts_with(['-', '+']))
            {
                options_end +=
                    if matches!(option.as_str(), "-C" | "-c" | "--git-dir" | "--work-tree") {
                        2
                    } else {
                        1
                    };
            }
            for rest in [start + 1, options_end.min(self.words.len())] {
                let words = [self.program(start).to_string()]
                    .into_iter()
                    .chain(self.words[rest..].iter().cloned());
                let known =
                    if self.known > start { 1 + self.known.saturating_sub(rest) } else { 0 };
                readings.push(Self { words: words.collect(), known });
            }
        }
        readings.dedup();
        readings
    }

    fn program(&self, place: usize) -> &str {
        self.words.get(place).and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }
}

impl Script {
    /// Takes `source` apart. What is not understood is named in `unclear`.
    pub fn parse(source: &str) -> Self {
        let mut script = Self::default();
        script.add(source, 0);
        script
    }

    /// Whether every part only reads.
    pub fn is_read_only(&self) -> bool {
        self.is_plain()
            && !self.commands.is_empty()
            && self.commands.iter().all(SimpleCommand::is_read_only)
    }

    /// Whether the commands are all there is to it.
    pub fn is_plain(&self) -> bool {
        self.unclear.is_none() && self.writes.is_empty() && !self.redefines
    }

    /// The folders that a relative path may start from: this one, and those that `cd` names.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let named = self
            .commands
            .iter()
            .filter(|command| command.program(0) == "cd")
            .filter_map(|command| command.words.get(1));
        [Path::new("")].into_iter().chain(named.take(8).map(Path::new))
    }

    /// The words that may name a file.
    pub fn possible_paths(&self) -> impl Iterator<Item = &Path> {
        let arguments = self
            .commands
            .iter()
            .flat_map(|command| command.words.iter().skip(1))
            .filter(|word| !word.starts_with('-'));
        self.writes
            .iter()
            .chain(&self.reads)
            .chain(arguments)
            .filter(|word| !word.is_empty() && word.len() < 1024)
            .take(1000)
            .map(Path::new)
    }

    fn doubt(&mut self, part: &str) {
        self.unclear.get_or_insert_with(|| yoke_text::clip(part, 80).into());
    }

    fn add(&mut self, source: &str, nesting: usize) {
        let mut parser = Parser::new();
        let tree = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()
            .and_then(|()| parser.parse(source, None));
        if nesting > MAX_NESTING {
            return self.doubt(source);
        }
        let Some(tree) = tree else { return self.doubt(source) };
        // Bash joins a word across a backslash and line feed; the parser splits it there.
        let splits_word = source
            .match_indices("\\\n")
            .any(|(place, _)| !source[..place].ends_with(char::is_whitespace));
        if tree.root_node().has_error() || splits_word {
            self.doubt(source);
        }
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            let text = &source[node.byte_range()];
            match node.kind() {
                "command" => self.add_command(node, source, nesting),
                "file_redirect" => self.add_redirect(node, source),
                "variable_assignment"
                | "function_definition"
                | "declaration_command"
                | "unset_command" => self.redefines = true,
                // The parser does not look for backticks in every place where bash does.
                "heredoc_body" | "expansion" if text.contains('`') => self.doubt(text),
                "command_substitution" if text.starts_with('`') && text.contains("\\`") => {
                    self.doubt(text)
                }
                // Arithmetic evaluates a variable's value, which may hold a substitution.
                "arithmetic_expansion" | "subscript" if text.contains(char::is_alphabetic) => {
                    self.doubt(text)
                }
                "expansion" if text.contains(['@', '!']) => self.doubt(text),
                _ => {}
            }
            let children: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
        }
    }

    fn add_command(&mut self, node: Node<'_>, source: &str, nesting: usize) {
        let mut nodes: Vec<Node<'_>> = node.child_by_field_name("name").into_iter().collect();
        nodes.extend(node.children_by_field_name("argument", &mut node.walk()));
        // In `git >log push`, the parser gives the later arguments to the redirection.
        for redirect in std::iter::successors(node.next_named_sibling(), Node::next_named_sibling)
            .take_while(|next| next.kind() == "file_redirect")
        {
            nodes.extend(
                redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1),
            );
        }
        let values: Vec<Option<String>> = nodes.iter().map(|node| literal(*node, source)).collect();
        let known = values.iter().take_while(|value| value.is_some()).count();
        let words = values
            .into_iter()
            .zip(&nodes)
            .map(|(value, node)| value.unwrap_or_else(|| source[node.byte_range()].into()));
        let command = SimpleCommand { words: words.collect(), known };
        let (whole, mut inner) = (&source[node.byte_range()], None);
        for reading in command.readings() {
            let is_exact = reading.known == reading.words.len();
            let flag = reading.words.iter().position(|word| {
                word.starts_with('-') && !word.starts_with("--") && word.contains('c')
            });
            match (reading.words[0].as_str(), flag) {
                ("eval", _) if is_exact => inner = Some(reading.words[1..].join(" ")),
                (shell, Some(flag)) if SHELLS.contains(&shell) && is_exact => {
                    inner = reading.words[flag + 1..]
                        .iter()
                        .find(|word| !word.starts_with('-'))
                        .cloned();
                }
                // A shell with no file reads its commands from a pipe.
                (shell, _)
                    if SHELLS.contains(&shell)
                        && (!is_exact || reading.words.len() == 1)
                        && inner.is_none() =>
                {
                    self.doubt(whole)
                }
                ("eval" | "alias" | "trap" | "source" | ".", _)
                    if reading.words == command.words =>
                {
                    self.doubt(whole)
                }
                _ => {}
            }
        }
        if known == 0 {
            self.doubt(whole);
        }
        self.commands.push(command);
        if let Some(inner) = inner {
            self.add(&inner, nesting + 1);
        }
    }

    fn add_redirect(&mut self, node: Node<'_>, source: &str) {
        let Some(target) = node.child_by_field_name("destination") else { return };
        let operator = &source[node.start_byte()..target.start_byte()];
        let name = literal(target, source).unwrap_or_else(|| source[target.byte_range()].into());
        let is_descriptor = operator.trim_end().ends_with('&')
            && name.chars().all(|c| c.is_ascii_digit() || c == '-');
        if is_descriptor || matches!(name.as_str(), "/dev/null" | "/dev/stdout" | "/dev/stderr") {
            return;
        }
        if operator.contains('>') || name.starts_with("/dev/tcp/") || name.starts_with("/dev/udp/")
        {
            &mut self.writes
        } else {
            &mut self.reads
        }
        .push(name);
    }
}

/// A word's value, if the shell would not expand it.
fn literal(node: Node<'_>, source: &str) -> Option<String> {
    let text = &source[node.byte_range()];
    let children = || node.named_children(&mut node.walk()).collect::<Vec<_>>();
    match node.kind() {
        "word" | "number" if !text.contains(['*', '?', '[', '{', '$', '`']) => {
            Some(unescape(text, |_| true))
        }
        "raw_string" => Some(text.get(1..text.len() - 1)?.into()),
        "string" if children().iter().all(|child| child.kind() == "string_content") => {
            Some(unescape(text.get(1..text.len() - 1)?, |c| "$`\"\\".contains(c)))
        }
        "command_name" | "concatenation" => {
            children().into_iter().map(|child| literal(child, source)).collect()
        }
        _ => None,
    }
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let mut characters = text.chars().peekable();
    let mut plain = String::new();
    while let Some(c) = characters.next() {
        plain.push(characters.next_if(|&next| c == '\\' && is_escapable(next)).unwrap_or(c));
    }
    plain
}

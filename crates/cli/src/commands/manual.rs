//! Completions, man pages and the command reference, all made from the binary's own definitions.

use crate::terminal::{print, say};
use std::path::PathBuf;
use yoke_agent::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for every command
    Man {
        /// The folder to write them to
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Print the command reference as Markdown
    #[command(hide = true)]
    Reference,
}

impl Command {
    pub fn run(self, cli: clap::Command) -> Result<u8> {
        let mut cli = cli.disable_help_subcommand(true);
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut cli, "yoke", &mut text)
            }
            Self::Man { folder: None } => clap_mangen::Man::new(cli).render(&mut text)?,
            Self::Man { folder: Some(folder) } => {
                let written = std::fs::create_dir_all(&folder)
                    .and_then(|()| clap_mangen::generate_to(cli, &folder));
                written.map_err(|cause| Error::file("write to", &folder, cause))?;
                say(format_args!("wrote the pages to {}", folder.display()));
            }
            Self::Reference => text = reference(cli).into(),
        }
        print(String::from_utf8_lossy(&text)).map(|()| 0)
    }
}

fn reference(mut cli: clap::Command) -> String {
    cli.build();
    let mut text = "# Commands\n\n`yoke reference` prints this page.\n".to_string();
    for command in cli.get_subcommands() {
        describe(command, &mut text);
    }
    let shared = cli
        .find_subcommand("run")
        .into_iter()
        .flat_map(|run| run.get_arguments())
        .filter(|flag| flag.get_help_heading().is_some());
    text + "\n## Shared flags\n\n" + &String::from_iter(shared.map(line))
}

fn describe(command: &clap::Command, text: &mut String) {
    if command.is_hide_set() {
        return;
    }
    if command.has_subcommands() {
        for inner in command.get_subcommands() {
            describe(inner, text);
        }
        return;
    }
    let flags = command.get_arguments().filter(|flag| flag.get_id() != "help");
    let (own, shared): (Vec<_>, Vec<_>) = flags.partition(|flag| flag.get_help_heading().is_none());
    let mut groups: Vec<&str> = shared.iter().filter_map(|flag| flag.get_help_heading()).collect();
    groups.sort_unstable();
    groups.dedup();
    let more = if groups.is_empty() {
        String::new()
    } else {
        format!(" It takes [shared flags](#shared-flags): {}.", groups.join(", ").to_lowercase())
    };
    let name = command.get_bin_name().unwrap_or_default();
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    *text += &format!("\n## {name}\n\n{about}.{more}\n{}", if own.is_empty() { "" } else { "\n" });
    text.extend(own.into_iter().map(line));
}

fn line(flag: &clap::Arg) -> String {
    let short = match flag.get_short() {
        Some(letter) if flag.get_long().is_some() => format!("-{letter}, "),
        _ => String::new(),
    };
    let values: Vec<_> =
        flag.get_possible_values().iter().map(|value| value.get_name().to_string()).collect();
    let defaults: Vec<_> = flag
        .get_default_values()
        .iter()
        .map(|value| value.to_string_lossy().to_string())
        .filter(|value| !value.is_empty())
        .collect();
    let mut notes = String::new();
    for (label, items) in [("one of", values), ("default", defaults)] {
        if flag.get_action().takes_values() && !items.is_empty() {
            notes += &format!(" [{label}: {}]", items.join(", "));
        }
    }
    let group = flag.get_help_heading().map(|heading| format!("{heading}: ")).unwrap_or_default();
    format!(
        "- {group}`{short}{flag}` {}{notes}\n",
        flag.get_help().map(ToString::to_string).unwrap_or_default()
    )
}

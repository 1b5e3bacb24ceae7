//! `yoke mcp add`: appends a server's table to a settings file, and leaves the rest as it is.

use crate::terminal::say;
use std::io::Write;
use std::path::{Path, PathBuf};
use toml::{Table, Value};
use yoke_agent::{Error, Result, Settings};
use yoke_sys::{Folder, read_user_file};

#[derive(clap::Args)]
pub struct Args {
    /// What to call the server
    name: String,
    /// Its command, after `--`; or its URL
    #[arg(required_unless_present = "url")]
    command: Vec<String>,
    /// The URL of a Streamable HTTP server
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// A variable for the command; ${NAME} in its value is read when the server starts
    #[arg(short, long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for the URL
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Believe tools that say they only read
    #[arg(long)]
    trust_hints: bool,
    /// Write to your own settings, for every project
    #[arg(long, conflicts_with = "config")]
    user: bool,
    /// Write to this file [default: the project's yoke.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Makes a word of the command absolute if it names an existing path. A bare word may be a program
/// or a package, so it counts as a path only if it is an argument and names a file.
fn absolute_if_path((position, word): (usize, &String)) -> String {
    let path = Path::new(word);
    let is_path = word.contains('/') || word.starts_with('.') || (position > 0 && path.is_file());
    if is_path
        && path.exists()
        && let Ok(absolute) = std::path::absolute(path)
        && let Some(absolute) = absolute.to_str()
    {
        return absolute.to_string();
    }
    word.clone()
}

impl Args {
    /// The server's TOML table. A server runs in the folder of its settings file, so relative paths
    /// are made absolute unless it `runs_here`.
    fn table(&self, runs_here: bool) -> Result<String> {
        let mut table = Table::new();
        match (&self.url, &self.command[..]) {
            (Some(url), _) => table.insert("url".into(), url.clone().into()),
            (_, [url]) if url.starts_with("http://") || url.starts_with("https://") => {
                table.insert("url".into(), url.clone().into())
            }
            (_, words) if runs_here => table.insert("command".into(), words.to_vec().into()),
            (_, words) => {
                let words = Vec::from_iter(words.iter().enumerate().map(absolute_if_path));
                table.insert("command".into(), words.into())
            }
        };
        for (key, pairs, mark) in [("env", &self.env, '='), ("headers", &self.header, ':')]
            .into_iter()
            .filter(|(_, pairs, _)| !pairs.is_empty())
        {
            let split = |pair: &String| {
                let (name, value) = pair
                    .split_once(mark)
                    .ok_or_else(|| Error::usage(format!("`{pair}` is not NAME{mark}VALUE")))?;
                Ok((name.trim().to_string(), Value::from(value.trim_start())))
            };
            table.insert(key.into(), Value::Table(pairs.iter().map(split).collect::<Result<_>>()?));
        }
        if self.trust_hints {
            table.insert("trust_hints".into(), true.into());
        }
        Ok(format!(
            "[mcp.{}]\n{}",
            self.name,
            String::from_iter(table.iter().map(|(key, value)| format!("{key} = {value}\n")))
        ))
    }
}

pub fn run(args: &Args) -> Result<u8> {
    if args.name.is_empty()
        || !args.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    {
        return Err(Error::usage("a server's name may have only letters, digits, - and _"));
    }
    let here = std::env::current_dir()?;
    let own = ["yoke.toml", "config.toml"].map(|name| Folder::Config.path().join(name));
    let path = match &args.config {
        Some(named) => named.clone(),
        None if args.user => own.iter().find(|file| file.exists()).unwrap_or(&own[0]).clone(),
        None => yoke_agent::find_project_file(&here).unwrap_or_else(|| here.join("yoke.toml")),
    };
    let old = if path.exists() { read_user_file(&path)? } else { String::new() };
    Settings::check_text(&old, &path)?;
    if old
        .parse::<Table>()
        .is_ok_and(|keys| keys.get("mcp").is_some_and(|servers| servers.get(&args.name).is_some()))
    {
        return Err(Error::usage(format!(
            "{} has a server `{}` already",
            path.display(),
            args.name
        ))
        .hint("edit it there, or choose another name"));
    } else if std::fs::read(&path).is_ok_and(|bytes| std::str::from_utf8(&bytes).is_err()) {
        return Err(
            Error::usage(format!("{} is not UTF-8", path.display())).hint("save it as UTF-8")
        );
    }
    let gap = if old.is_empty() {
        ""
    } else if old.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let runs_here = std::path::absolute(&path)?.parent() == Some(here.as_path());
    let added = format!("{gap}{}", args.table(runs_here)?);
    Settings::check_text(&format!("{old}{added}"), &path)?;
    // The file is trusted afterwards only if it was before, as someone else may have written to it.
    let was_trusted = old.trim().is_empty() || yoke_agent::is_trusted(&path, &old);
    let file = std::fs::create_dir_all(std::path::absolute(&path)?.parent().unwrap_or(&here))
        .and_then(|()| std::fs::File::options().append(true).create(true).open(&path));
    file.and_then(|mut file| file.write_all(added.as_bytes()))
        .map_err(|cause| Error::file("write", &path, cause))?;
    say(format_args!(
        "added `{}` to {}; `yoke tools list` shows its tools",
        args.name,
        path.display()
    ));
    if was_trusted {
        yoke_agent::trust(Some(&path))?;
    } else if !args.user && args.config.is_none() {
        say("that file is not trusted yet: read it, then run `yoke trust`");
    }
    Ok(0)
}

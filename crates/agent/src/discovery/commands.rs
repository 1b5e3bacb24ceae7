//! Commands: Markdown files, and skills, whose text the user sends by typing `/NAME`.

use super::expansion::Template;
use super::{Owner, Places, Source, Unused};
use crate::Agent;
use crate::settings::trust::TrustStore;
use std::path::{Path, PathBuf};
use yoke_sys::home;
use yoke_text::{clip, digest};
use yoke_tools::instructions::{mentioned_files, read_found};
use yoke_tools::{CallContext, Workspace, bounded, front_matter, shell, skills};
use yoke_transcript::{Error, Interrupt, Message, Part, Result, Role};

const PLACES: Places = Places {
    shared: &[
        ".yoke/commands",
        ".claude/commands",
        ".opencode/commands",
        ".opencode/command",
        ".cursor/commands",
        ".pi/prompts",
    ],
    personal: &[
        ".codex/prompts",
        ".config/opencode/commands",
        ".config/opencode/command",
        ".pi/agent/prompts",
    ],
    of_plugin: |plugin| plugin.paths_of("commands"),
};
/// What other programs have the user type before a name.
const PREFIXES: [&str; 4] = ["project:", "user:", "prompts:", "skill:"];
const KNOWN_KEYS: [&str; 5] =
    ["name", "description", "argument-hint", "disable-model-invocation", "user-invocable"];

/// A command of the user's, of the project's or of a plugin's.
#[derive(Debug, Clone)]
pub struct CustomCommand {
    /// What is typed after the `/`.
    pub name: String,
    /// One line about it.
    pub description: String,
    /// What it takes, such as `[issue]`.
    pub argument_hint: String,
    /// The file that holds it.
    pub file: PathBuf,
    /// Whether that is a `SKILL.md`.
    pub is_skill: bool,
    pub(super) unused: Unused,
    /// A skill may be for the model alone.
    pub(super) is_for_user: bool,
    owner: Owner,
    body: String,
}

/// Every file of a command or a skill, with what it holds.
pub(super) fn read_all(agent: &Agent) -> Vec<(PathBuf, Result<CustomCommand>)> {
    let (settings, workspace) = (agent.settings(), agent.workspace());
    let mut sources = PLACES.sources(settings, workspace);
    for file in
        skills::files(workspace, &settings.all_skill_folders(), settings.skills == Some(true))
    {
        let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
        sources.push(Source {
            name: folder.to_string_lossy().into(),
            owner: owner_of_skill(&file, agent),
            file,
        });
    }
    sources.into_iter().map(|source| (source.file.clone(), read(source, workspace))).collect()
}

fn owner_of_skill(file: &Path, agent: &Agent) -> Owner {
    let plugins = &agent.settings().origin.plugins;
    let project = agent.workspace().folders_from_root()[0];
    match plugins.iter().find(|plugin| file.starts_with(&plugin.root)) {
        Some(plugin) => plugin.owner(),
        None if file.starts_with(project) && project != home() => Owner::Project,
        None => Owner::User,
    }
}

fn read(source: Source, workspace: &Workspace) -> Result<CustomCommand> {
    let text = source.read(workspace)?;
    let at_start =
        |cause| Error::usage(cause).about(format_args!("{} line 1", source.file.display()));
    let parts = front_matter::split_if_any(&text).map_err(at_start)?;
    if parts.body.is_empty() {
        return Err(at_start("it has no text to send"));
    }
    let is_skill = source.file.ends_with("SKILL.md");
    let name = match parts.word("name") {
        Some(name) if is_skill && !name.contains(char::is_whitespace) => name,
        _ => source.name.clone(),
    };
    let mut unused = Unused::default();
    for key in parts.keys().filter(|key| !KNOWN_KEYS.contains(key)) {
        match key {
            // There it grants tools without a question, and takes none away.
            "allowed-tools" => unused.keys.push(key.into()),
            "agent" => unused.warnings.push("it runs here, and not in the `agent` it names".into()),
            _ => unused.add_key(key),
        }
    }
    let first_line = parts.body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    let folder = source.file.parent().unwrap_or(&source.file).to_string_lossy();
    Ok(CustomCommand {
        name: match &source.owner {
            Owner::Plugin { name: plugin, .. } => format!("{plugin}:{name}"),
            _ => name,
        },
        description: clip(&parts.field("description").unwrap_or(first_line.into()), 200).into(),
        argument_hint: parts.field("argument-hint").unwrap_or_default(),
        is_skill,
        unused,
        is_for_user: parts.flag("user-invocable") != Some(false),
        body: parts.body.replace("${CLAUDE_SKILL_DIR}", &folder),
        file: source.file,
        owner: source.owner,
    })
}

/// The commands that the user can type, the first of each name.
pub fn discover(agent: &Agent) -> Vec<CustomCommand> {
    let mut commands: Vec<CustomCommand> = Vec::new();
    for command in read_all(agent).into_iter().filter_map(|(_, read)| read.ok()) {
        if command.is_for_user && commands.iter().all(|known| known.name != command.name) {
            commands.push(command);
        }
    }
    commands
}

/// The command that a name means: the one with that name, or else the only one whose name ends so.
/// It fails if that name's file is broken.
pub fn find(agent: &Agent, typed: &str) -> Result<Option<CustomCommand>> {
    let name = PREFIXES.iter().find_map(|prefix| typed.strip_prefix(prefix)).unwrap_or(typed);
    let commands = discover(agent);
    if let Some(exact) = commands.iter().find(|command| [typed, name].contains(&&*command.name)) {
        return Ok(Some(exact.clone()));
    }
    let ending = format!(":{name}");
    let by_ending: Vec<_> = commands.iter().filter(|known| known.name.ends_with(&ending)).collect();
    match by_ending[..] {
        [] => {}
        [only] => return Ok(Some(only.clone())),
        _ => {
            let names = by_ending.iter().map(|command| format!("/{}", command.name));
            return Err(Error::usage(format!("/{typed} can mean several commands"))
                .hint(format!("choose one of {}", names.collect::<Vec<_>>().join(", "))));
        }
    }
    let has_name = |file: &Path| {
        file.ends_with(format!("{name}.md")) || file.ends_with(format!("{name}/SKILL.md"))
    };
    let broken = read_all(agent).into_iter().find(|(file, read)| read.is_err() && has_name(file));
    broken.map(|(_, read)| read).transpose()
}

impl CustomCommand {
    /// The shell commands whose output goes into its text.
    pub fn programs(&self) -> Vec<String> {
        Template::parse(&self.body).commands().map(String::from).collect()
    }

    /// What the user must hear when they run it.
    pub fn warnings(&self) -> Vec<String> {
        self.unused.warnings_about(&self.file).collect()
    }

    pub(super) fn fingerprint(&self) -> String {
        digest(self.programs().join("\0"))
    }

    pub(super) fn needs_trust(&self, workspace: &Workspace) -> bool {
        self.owner == Owner::Project
            && !self.programs().is_empty()
            && !TrustStore(workspace.folders()).accepts(&self.file, &self.fingerprint())
    }

    /// The message that it sends: its text with the arguments and the output of its shell commands
    /// filled in, and the files that it mentions.
    pub fn message(&self, agent: &Agent, arguments: &str, interrupt: Interrupt) -> Result<Message> {
        let workspace = agent.workspace();
        if self.needs_trust(workspace) {
            return Err(Error::usage(format!(
                "/{} runs `{}`, and is not trusted",
                self.name,
                self.programs().join("`, `")
            ))
            .hint(format!("read it, then run `yoke trust {}`", self.file.display())));
        }
        let mut context = CallContext::new(workspace);
        context.interrupt = interrupt;
        let run = |source: &str| {
            let output = shell::run_read_only(source, &context);
            output.content.iter().filter_map(Part::as_text).collect::<String>().trim_end().into()
        };
        let template = Template::parse(&self.body);
        let mut text = template.fill_in(arguments, run);
        context.interrupt.check()?;
        if let (true, Some(folder)) = (self.is_skill, self.file.parent()) {
            text += &format!("\n\n[The files of this skill are in {}]", folder.display());
        }
        let mut parts = vec![Part::text(text)];
        // What a command prints must not be able to add a file.
        parts.extend(attachments(&template.fill_in(arguments, |_| String::new()), workspace));
        Ok(Message::new(Role::User, parts))
    }
}

/// The text of each `@FILE` that is in the project and not hidden.
fn attachments(text: &str, workspace: &Workspace) -> Vec<Part> {
    const MAX_FILES: usize = 20;
    let project = workspace.folders_from_root()[0];
    let mut files = mentioned_files(text, workspace.root());
    let mut seen = std::collections::HashSet::new();
    files.retain(|(_, path)| seen.insert(path.clone()));
    let attach = |(name, path): (String, PathBuf)| {
        let content = if workspace.resolve(&path).starts_with(project) {
            read_found(&path, workspace)
        } else {
            Err(Error::usage("it is outside the project"))
        };
        Part::text(match content {
            Ok(content) => {
                format!("The file {name}:\n{}", bounded(&content, workspace.output_limit))
            }
            Err(error) => format!("The file {name} is left out: {}", error.message()),
        })
    };
    files.into_iter().take(MAX_FILES).map(attach).collect()
}

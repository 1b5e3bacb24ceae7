//! Skills: instructions whose names the model sees at once, and whose text it loads when needed.

mod front_matter;

use crate::CallContext;
use crate::Workspace;
use crate::instructions::read_found;
use crate::tool::{Assessment, Output, Tool, text};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use yoke_sys::home;
use yoke_text::{clip, nearest};
use yoke_transcript::{Effect, ToolSpec};

/// The name of the tool.
pub const SKILL: &str = "skill";
const FOLDERS: [&str; 3] = [".yoke/skills", ".agents/skills", ".claude/skills"];
const MAX_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 2000;
/// All descriptions together get this many characters.
const LIST_CHARACTERS: usize = 24_000;

struct Skill {
    description: String,
    body: String,
    folder: PathBuf,
}

/// The tool that loads a skill. A skill's own `allowed-tools` grants nothing.
pub struct Skills {
    spec: ToolSpec,
    skills: BTreeMap<String, Skill>,
}

impl Skills {
    /// Looks in `named`, and `everywhere` else: in the project, nearest first, then at home. The
    /// first of a name wins. Returns nothing if there is no skill, and in any case the warnings.
    pub fn discover(
        workspace: &Workspace,
        named: &[PathBuf],
        everywhere: bool,
    ) -> (Option<Self>, Vec<String>) {
        let home = home();
        let mut skills = BTreeMap::new();
        let mut warnings = Vec::new();
        let mut bases: Vec<&Path> =
            workspace.folders_from_root().into_iter().rev().chain([&*home]).collect();
        bases.dedup();
        if !everywhere {
            bases.clear();
        }
        let usual = bases.into_iter().flat_map(|base| FOLDERS.map(|folder| base.join(folder)));
        for file in named.iter().cloned().chain(usual).flat_map(skill_files) {
            match load(&file, workspace) {
                Ok(Some((name, skill))) => drop(skills.entry(name).or_insert(skill)),
                Ok(None) => {}
                Err(why) => {
                    warnings.push(format!("the skill {} is skipped: {why}", file.display()))
                }
            }
        }
        let room = (LIST_CHARACTERS / skills.len().max(1)).clamp(40, 1024);
        let line = |(name, skill): (&String, &Skill)| {
            format!("\n- {name}: {}", clip(&skill.description, room))
        };
        let list: String = skills.iter().map(line).collect();
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
        let spec = ToolSpec::new(
            SKILL,
            format!("Load a skill's instructions before a task that it fits.{list}"),
            schema,
        );
        ((!skills.is_empty()).then_some(Self { spec, skills }), warnings)
    }
}

fn skill_files(root: PathBuf) -> Vec<PathBuf> {
    let (mut files, mut level) = (Vec::new(), vec![root]);
    for _ in 0..=MAX_DEPTH {
        let (skills, others): (Vec<_>, Vec<_>) =
            level.into_iter().partition(|folder| folder.join("SKILL.md").exists());
        files.extend(skills.into_iter().map(|folder| folder.join("SKILL.md")));
        let entries = others
            .into_iter()
            .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
        level = entries
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
            .take(MAX_FOLDERS)
            .collect();
        level.sort();
    }
    files
}

/// Nothing, for a skill that is not meant for a model to choose.
fn load(file: &Path, workspace: &Workspace) -> Result<Option<(String, Skill)>, String> {
    let text = read_found(file, workspace).map_err(|error| error.message().to_string())?;
    let (parts, folder) = (front_matter::split(&text)?, file.parent().unwrap_or(file));
    let description = parts.field("description").ok_or("it has no description")?;
    let name = parts
        .word("name")
        .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into());
    let skill = Skill { description, body: parts.body.into(), folder: folder.into() };
    Ok(parts
        .word("disable-model-invocation")
        .is_none_or(|off| !off.eq_ignore_ascii_case("true"))
        .then(|| (clip(&name, 64).into(), skill)))
}

impl Tool for Skills {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Read.into()
    }

    fn is_harmless(&self) -> bool {
        true
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let name = text(arguments, "name");
        let Some(Skill { body, folder, .. }) = self.skills.get(name) else {
            let near = nearest(name, self.skills.keys().map(String::as_str))
                .map(|near| format!(" Did you mean {near}?"));
            return Output::error(format!(
                "There is no skill {:?}.{}",
                clip(name, 100),
                near.unwrap_or_default()
            ));
        };
        let body = context.bounded(body, context.output_limit.max(64 << 10));
        Output::text(format!("{body}\n\n[The files of this skill are in {}]", folder.display()))
    }
}

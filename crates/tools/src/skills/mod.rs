//! Skills: instructions whose names the model sees at once, and whose text it loads when needed.

use crate::CallContext;
use crate::Workspace;
use crate::front_matter;
use crate::instructions::read_found;
use crate::tool::{Assessment, Output, Tool, text};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use yoke_sys::home;
use yoke_text::{clip, nearest};
use yoke_transcript::{Effect, ToolSpec};

/// The name of the tool.
pub const SKILL: &str = "skill";
const FOLDERS: [&str; 6] = [
    ".yoke/skills",
    ".agents/skills",
    ".claude/skills",
    ".opencode/skills",
    ".opencode/skill",
    ".pi/skills",
];
/// These would restrict what the model does while it follows a skill, and yoke cannot honour them.
const RESTRICTING_KEYS: [&str; 2] = ["disallowed-tools", "hooks"];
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
        let mut skills = BTreeMap::new();
        let mut warnings = Vec::new();
        for file in files(workspace, named, everywhere) {
            match load(&file, workspace, &mut warnings) {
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

/// Every `SKILL.md` that [`Skills::discover`] looks at, in its order.
#[doc(hidden)]
pub fn files(workspace: &Workspace, named: &[PathBuf], everywhere: bool) -> Vec<PathBuf> {
    let home = home();
    let mut bases: Vec<&Path> =
        workspace.folders_from_root().into_iter().rev().chain([&*home]).collect();
    bases.dedup();
    bases.retain(|base| !workspace.is_isolated || *base != home);
    if !everywhere {
        bases.clear();
    }
    let usual = bases.into_iter().flat_map(|base| FOLDERS.map(|folder| base.join(folder)));
    let mut files: Vec<PathBuf> =
        named.iter().cloned().chain(usual).flat_map(skill_files).collect();
    // One program's folder is often a link to another's.
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(workspace.resolve(file)));
    files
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
fn load(
    file: &Path,
    workspace: &Workspace,
    warnings: &mut Vec<String>,
) -> Result<Option<(String, Skill)>, String> {
    let text = read_found(file, workspace).map_err(|error| error.message().to_string())?;
    let parts = front_matter::split(&text)?;
    if parts.flag("disable-model-invocation") == Some(true) {
        return Ok(None);
    }
    let folder = file.parent().unwrap_or(file);
    let description = parts.field("description").ok_or("it has no description")?;
    let name = parts
        .word("name")
        .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into());
    for key in parts.keys().filter(|key| RESTRICTING_KEYS.contains(key)) {
        warnings.push(format!("{}: yoke cannot honour `{key}` in a skill", file.display()));
    }
    let body = parts.body.replace("${CLAUDE_SKILL_DIR}", &folder.to_string_lossy());
    Ok(Some((clip(&name, 64).into(), Skill { description, body, folder: folder.into() })))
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

//! `AGENTS.md`: what a project tells every agent that works in it.

use crate::{Workspace, front_matter};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use yoke_sys::{home, read_user_file};
use yoke_transcript::{Error, Result};

/// The first of these in a folder is read.
const NAMES: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];
/// These are read as well.
const MORE_NAMES: [&str; 2] = [".claude/CLAUDE.md", "CLAUDE.local.md"];
const RULES: &str = ".claude/rules";
/// Where other programs keep the user's own instructions, from the home folder.
const PERSONAL: [&str; 4] =
    [".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md", ".pi/agent/AGENTS.md"];
/// How many imports may lead to a file.
const MAX_HOPS: usize = 5;
const MAX_FILES: usize = 200;
const DEPENDENCIES: [&str; 4] = ["node_modules", "site-packages", ".venv", ".git"];
const MAX_BYTES: usize = 32 << 10;

/// Reads a file that a repository may have planted, and so may be a link to a secret or a pipe.
#[doc(hidden)]
pub fn read_found(path: &Path, workspace: &Workspace) -> Result<String> {
    match workspace.boundary().read_block(&workspace.resolve(path)) {
        Some(why) => Err(Error::failed(why).about(path.display())),
        None if !path.is_file() => Err(Error::failed(format!("{} is not a file", path.display()))),
        None => Ok(read_user_file(path)?),
    }
}

/// The user's own file, then one for each folder from the repository's root down; and warnings.
pub fn gather(workspace: &Workspace) -> (String, Vec<String>) {
    Instructions::of(workspace, false).into_text()
}

/// The folders below the workspace that have instructions and hold one of these resolved paths,
/// outermost first.
pub fn subfolders_of(paths: &[PathBuf], workspace: &Workspace) -> BTreeSet<PathBuf> {
    let root = workspace.root();
    let is_below = |folder: &&Path| folder.starts_with(root) && *folder != root;
    let folders: BTreeSet<&Path> =
        paths.iter().flat_map(|path| path.ancestors().filter(is_below)).collect();
    // A dependency's instructions are for those who work on it.
    let is_own = |folder: &&Path| {
        let below = folder.strip_prefix(root).unwrap_or(folder);
        !below.iter().any(|name| DEPENDENCIES.iter().any(|known| name == *known))
    };
    let has_file =
        |folder: &&Path| NAMES.iter().chain(&MORE_NAMES).any(|name| folder.join(name).exists());
    folders.into_iter().filter(is_own).filter(has_file).map(PathBuf::from).collect()
}

/// The usual files of each folder with what they import, as one text; and warnings.
pub fn gather_in(folders: &[&Path], workspace: &Workspace) -> (String, Vec<String>) {
    let mut instructions = Instructions::new(workspace);
    folders.iter().for_each(|folder| instructions.add_folder(folder));
    instructions.into_text()
}

/// The files that have been read so far.
#[doc(hidden)]
pub struct Instructions<'a> {
    workspace: &'a Workspace,
    pub files: Vec<Section>,
    pub warnings: Vec<String>,
}

#[doc(hidden)]
pub struct Section {
    pub file: PathBuf,
    text: String,
    /// The place of its folder among those that were read.
    folder: usize,
    /// How many imports have led to it.
    hops: usize,
}

impl<'a> Instructions<'a> {
    fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, files: Vec::new(), warnings: Vec::new() }
    }

    /// With `borrows_personal`, a user who has no file for yoke gets the one of another program.
    pub fn of(workspace: &'a Workspace, borrows_personal: bool) -> Self {
        let mut all = Self::new(workspace);
        if !workspace.is_isolated {
            all.add_folder(&workspace.folders().config);
            if all.files.is_empty() && borrows_personal {
                all.add_first(PERSONAL.map(|name| home().join(name)), 0);
            }
        }
        workspace.folders_from_root().into_iter().for_each(|folder| all.add_folder(folder));
        all
    }

    fn add_folder(&mut self, folder: &Path) {
        let place = self.files.last().map_or(0, |last| last.folder + 1);
        self.add_first(NAMES.map(|name| folder.join(name)), place);
        let rules = markdown_files(&folder.join(RULES));
        for file in MORE_NAMES.map(|name| folder.join(name)).into_iter().chain(rules) {
            self.add_first([file], place);
        }
    }

    /// Adds the first of the files that exists and has something to say.
    fn add_first(&mut self, files: impl IntoIterator<Item = PathBuf>, folder: usize) {
        for file in files.into_iter().filter(|file| file.exists()) {
            if self.add(file, folder, 0) {
                return;
            }
        }
    }

    /// Adds a file and what it imports, and says whether its text is now there.
    fn add(&mut self, file: PathBuf, folder: usize, hops: usize) -> bool {
        let real = self.workspace.resolve(&file);
        if self.files.iter().any(|known| self.workspace.resolve(&known.file) == real) {
            return true;
        }
        if self.files.len() >= MAX_FILES {
            return false;
        }
        let is_own = hops == 0 && file.starts_with(&self.workspace.folders().config);
        let text = if is_own {
            read_user_file(&file).map_err(Error::from)
        } else {
            read_found(&file, self.workspace)
        };
        let text = match text {
            Ok(text) if text.trim().is_empty() => return false,
            Ok(text) => with_scope(&file, text),
            Err(error) => {
                self.warnings.push(format!("{}; it is skipped", error.message()));
                return false;
            }
        };
        let imports = self.imports_of(&file, &text, hops);
        self.files.push(Section { file, text, folder, hops });
        for import in imports {
            self.add(import, folder, hops + 1);
        }
        true
    }

    /// A repository must not be able to put any file of the user's into a prompt, so an import stays
    /// in the project. One in a personal file stays in that file's folder.
    fn imports_of(&mut self, file: &Path, text: &str, hops: usize) -> Vec<PathBuf> {
        let folder = file.parent().unwrap_or(file);
        let project = self.workspace.folders_from_root()[0];
        let top = self.workspace.resolve(if file.starts_with(project) { project } else { folder });
        let mut imports = Vec::new();
        for (name, path) in mentioned_files(text, folder) {
            let real = self.workspace.resolve(&path);
            let why = if !real.starts_with(&top) {
                "is outside the project"
            } else if hops >= MAX_HOPS {
                "is more than five imports away"
            } else {
                imports.push(real);
                continue;
            };
            self.warnings.push(format!("{}: @{name} {why}, so it is not added", file.display()));
        }
        imports
    }

    /// Cuts the texts to the limit, and returns the files of which nothing is left.
    pub fn fit(&mut self) -> Vec<PathBuf> {
        // The nearest folder matters most, and a file more than what it imports.
        let mut by_claim: Vec<&mut Section> = self.files.iter_mut().collect();
        by_claim.sort_by_key(|section| (section.hops, std::cmp::Reverse(section.folder)));
        let mut room = MAX_BYTES;
        let mut cut = Vec::new();
        for Section { file, text, .. } in by_claim {
            if text.len() > room {
                text.truncate(text.floor_char_boundary(room));
                cut.push(file.display().to_string());
            }
            room -= text.len();
        }
        if let Some((first, others)) = cut.split_first() {
            let others = match others.len() {
                0 => String::new(),
                count => format!(", and {count} more files are left out"),
            };
            self.warnings
                .push(format!("{first} is cut short{others}: all instructions may take 32 KiB"));
        }
        self.files.extract_if(.., |section| section.text.is_empty()).map(|gone| gone.file).collect()
    }

    /// The text for the model, and the warnings.
    pub fn into_text(mut self) -> (String, Vec<String>) {
        self.fit();
        let mut sections = Vec::new();
        for Section { file, text, .. } in &self.files {
            let name = file.strip_prefix(self.workspace.root()).unwrap_or(file).display();
            sections.push(format!("Instructions from {name}:\n{}", text.trim()));
        }
        (sections.join("\n\n"), self.warnings)
    }
}

/// A rule of Claude Code's may be meant for some paths only, which the model is told in words.
fn with_scope(file: &Path, text: String) -> String {
    let is_rule = file.ancestors().any(|folder| folder.ends_with(RULES));
    if is_rule
        && let Ok(parts) = front_matter::split(&text)
        && let Some(paths) = parts.list("paths")
    {
        return format!("These hold only for {}.\n{}", paths.join(", "), parts.body);
    }
    text
}

/// The Markdown files in and below a folder, in order.
#[doc(hidden)]
pub fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    const MAX_ENTRIES: usize = 2000;
    if !folder.is_dir() {
        return Vec::new();
    }
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(4));
    let entries = walk.build().take(MAX_ENTRIES).flatten().map(ignore::DirEntry::into_path);
    let mut files: Vec<PathBuf> =
        entries.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect();
    files.sort();
    files
}

/// Each `@PATH` outside code that names a file from `folder`: as it is written, and the file.
#[doc(hidden)]
pub fn mentioned_files(text: &str, folder: &Path) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    let mut is_in_fence = false;
    for line in text.lines() {
        let is_fence = ["```", "~~~"].iter().any(|mark| line.trim_start().starts_with(mark));
        is_in_fence ^= is_fence;
        if is_in_fence || is_fence {
            continue;
        }
        let prose = line.split('`').step_by(2).flat_map(str::split_whitespace);
        for word in prose.filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@')) {
            let name = word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')', '*']);
            let path = match name.strip_prefix("~/") {
                Some(rest) => home().join(rest),
                None => folder.join(name),
            };
            if path.is_file() {
                found.push((name.into(), path));
            }
        }
    }
    found
}

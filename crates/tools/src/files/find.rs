//! From a path as a person or a model typed it to the file that was meant.

use crate::Workspace;
use crate::sandbox::Located;
use std::io;
use std::path::{Component, Path, PathBuf};
use unicode_normalization::UnicodeNormalization;
use yoke_sys::paths;
use yoke_text::{clip, nearest_few};

/// How many of the workspace's names are searched for the nearest ones.
const MAX_SEARCHED: usize = 50_000;
const SUGGESTIONS: usize = 3;

/// The file that exists under this name or one spelling of it; else where the name itself leads.
pub fn existing(name: &str, workspace: &Workspace) -> Located {
    let literal = workspace.locate(name);
    if paths::exists(&literal.real) {
        return literal;
    }
    let mut found =
        spellings(name).into_iter().filter_map(|spelling| by_likeness(&spelling, workspace, true));
    found.next().unwrap_or(literal)
}

/// Where to write under this name. A file whose name only looks the same is the one that is meant.
pub fn for_writing(name: &str, workspace: &Workspace) -> Located {
    let literal = workspace.locate(name);
    if paths::exists(&literal.real) {
        return literal;
    }
    by_likeness(name, workspace, false).unwrap_or(literal)
}

/// What to call a file in a result: its real name if the typed one only resembled it, since a later
/// command would not find it under that.
pub fn true_name(typed: &str, file: &Located, workspace: &Workspace) -> String {
    if workspace.locate(typed) == *file {
        return typed.into();
    }
    file.inside.strip_prefix(workspace.root()).unwrap_or(&file.inside).display().to_string()
}

/// The name, and what it becomes without the marks that terminals, editors and chats put around one.
fn spellings(name: &str) -> Vec<String> {
    let mut all = vec![name.to_string()];
    let steps: [fn(&str) -> Option<String>; 7] = [
        |name| Some(name.trim().trim_matches(['"', '\'', '`']).into()),
        |name| name.strip_prefix('@').map(String::from),
        |name| url::Url::parse(name).ok()?.to_file_path().ok()?.into_os_string().into_string().ok(),
        |name| name.strip_prefix("$HOME/").map(|rest| format!("~/{rest}")),
        |name| Some(without_escapes(name)),
        |name| Some(name.replace('\\', "/")),
        |name| Some(without_line_number(name).into()),
    ];
    for step in steps {
        let next = all.last().and_then(|last| step(last));
        all.extend(next.filter(|next| !next.is_empty() && !all.contains(next)));
    }
    all
}

/// `My\ File\ \(1\).txt`, as a terminal pastes it. Before a letter, a backslash separates folders.
fn without_escapes(name: &str) -> String {
    let mut characters = name.chars().peekable();
    let mut plain = String::new();
    while let Some(c) = characters.next() {
        plain.push(
            characters.next_if(|&next| c == '\\' && " ()[]&'!,;#$".contains(next)).unwrap_or(c),
        );
    }
    plain
}

/// `a.rs:12`, `a.rs:12:5`, `a.rs:12-20` and `a.rs#L12`.
fn without_line_number(name: &str) -> &str {
    let is_position = |rest: &str| {
        rest.contains(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_digit() || ":-#L".contains(c))
    };
    let start = name
        .match_indices([':', '#'])
        .map(|(place, _)| place)
        .find(|&place| is_position(&name[place..]));
    &name[..start.unwrap_or(name.len())]
}

/// A name without the differences that cannot be seen or typed: how an accent is encoded, the kind of
/// a space, as in the names of macOS screenshots, and the shape of quotes and dashes.
fn folded(name: &str, ignores_case: bool) -> String {
    let plain: String = name.nfkc().map(super::excerpt::plain_punctuation).collect();
    if ignores_case { plain.to_lowercase() } else { plain }
}

/// Follows a path, taking for each part that does not exist the one entry that looks like it.
fn by_likeness(name: &str, workspace: &Workspace, ignores_case: bool) -> Option<Located> {
    let mut path = PathBuf::new();
    for part in workspace.boundary().absolute(name).components().take(100) {
        path.push(part);
        let Component::Normal(part) = part else { continue };
        if workspace.root().starts_with(&path) || paths::exists(&workspace.locate(&path).real) {
            continue;
        }
        path.pop();
        let folder = workspace.locate(&path).real;
        if workspace.boundary().read_block(&folder).is_some() {
            return None;
        }
        let wanted = folded(part.to_str()?, ignores_case);
        let names = paths::entries(&folder).map(|entry| entry.file_name()).take(MAX_SEARCHED);
        let mut alike = names
            .filter(|name| name.to_str().is_some_and(|name| folded(name, ignores_case) == wanted));
        let (Some(only), None) = (alike.next(), alike.next()) else { return None };
        path.push(only);
    }
    Some(workspace.locate(path))
}

/// An I/O error in words for the model, with the likely fix.
pub fn explain(error: &io::Error, name: &str, workspace: &Workspace) -> String {
    let name = clip(name, 300);
    if error.kind() != io::ErrorKind::NotFound {
        return format!("Cannot use {name}: {error}.");
    }
    match &nearest_names(&name, workspace)[..] {
        [] => format!("There is no file {name}. Read \".\" to list the folder."),
        near => format!("There is no file {name}. Did you mean {}?", near.join(" or ")),
    }
}

/// Files of the same name in other folders or, if there is none, the most similar names.
fn nearest_names(name: &str, workspace: &Workspace) -> Vec<String> {
    let root = workspace.root();
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(false).parents(false).sort_by_file_name(Ord::cmp);
    let boundary = workspace.boundary();
    let closed: Vec<PathBuf> =
        boundary.hidden().iter().chain(boundary.protected()).cloned().collect();
    walk.filter_entry(move |entry| {
        entry.file_name() != ".git" && !closed.iter().any(|path| path == entry.path())
    });
    let walked = walk.build().flatten().skip(1).take(MAX_SEARCHED).map(ignore::DirEntry::into_path);
    // The folder that was named may be ignored, or outside the workspace.
    let meant = workspace.locate(name);
    let beside = meant.real.parent().filter(|folder| boundary.read_block(folder).is_none());
    let beside = beside
        .into_iter()
        .flat_map(paths::entries)
        .take(MAX_SEARCHED)
        .map(|entry| meant.inside.with_file_name(entry.file_name()));
    let shown = |path: PathBuf| path.strip_prefix(root).unwrap_or(&path).to_str().map(String::from);
    let mut files: Vec<String> = beside.chain(walked).filter_map(shown).collect();
    files.sort();
    files.dedup();
    let last_part = |path: &'_ str| {
        folded(Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default(), true)
    };
    let wanted = last_part(name);
    let last_parts: Vec<String> = files.iter().map(|file| last_part(file)).collect();
    let near = if last_parts.contains(&wanted) {
        vec![wanted.as_str()]
    } else {
        nearest_few(&wanted, last_parts.iter().map(String::as_str), SUGGESTIONS)
    };
    let whole = shown(meant.inside.clone()).unwrap_or_default();
    let mut found: Vec<(usize, usize, &String)> = Vec::new();
    for (file, last) in files.iter().zip(&last_parts) {
        if let Some(rank) = near.iter().position(|near| near == last) {
            found.push((rank, strsim::levenshtein(&whole, file), file));
        }
    }
    found.sort();
    found.into_iter().take(SUGGESTIONS).map(|(.., file)| file.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SandboxSettings;

    fn workspace(files: &[&str]) -> (tempfile::TempDir, Workspace) {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let workspace = Workspace::new(folder.path(), SandboxSettings::default()).unwrap();
        (folder, workspace)
    }

    #[test]
    fn a_result_names_the_file_that_was_found() {
        let (_folder, workspace) = workspace(&["docs/readme.md"]);
        for (typed, shown) in
            [("docs/README.md", "docs/readme.md"), ("./docs/readme.md", "./docs/readme.md")]
        {
            assert_eq!(true_name(typed, &existing(typed, &workspace), &workspace), shown);
        }
    }

    #[test]
    fn a_path_as_it_is_typed_finds_its_file() {
        let screenshot = "Shot 9.41\u{202f}AM.png";
        let (_folder, workspace) = workspace(&[
            "src/My File (1).rs",
            "cafe\u{301}/l\u{2019}an.md",
            screenshot,
            "@types/a",
            "a:1",
            "a",
        ]);
        let url = url::Url::from_file_path(workspace.root().join("src/My File (1).rs")).unwrap();
        let cases = [
            (r"src/My\ File\ \(1\).rs", "src/My File (1).rs"),
            (r"src\My File (1).rs", "src/My File (1).rs"),
            (" \"@src/My File (1).rs:12:5\" ", "src/My File (1).rs"),
            ("SRC/my file (1).rs#L3", "src/My File (1).rs"),
            (url.as_str(), "src/My File (1).rs"),
            ("caf\u{e9}/l'an.md", "cafe\u{301}/l\u{2019}an.md"),
            ("Shot 9.41 AM.png", screenshot),
            ("@types/a", "@types/a"),
            ("a:1", "a:1"),
        ];
        for (typed, file) in cases {
            assert_eq!(existing(typed, &workspace).real, workspace.root().join(file), "{typed}");
        }
    }

    #[test]
    fn an_ambiguous_or_wrong_name_gets_the_nearest_real_ones() {
        let (_folder, workspace) =
            workspace(&["Makefile", "makefile", "a/b/c/d/e/parser.rs", "z/util.py"]);
        let cases = [
            ("MAKEFILE", "Makefile or makefile?"),
            ("src/parser.rs", "mean a/b/c/d/e/parser.rs?"),
            ("z/utils.py", "mean z/util.py"),
        ];
        for (typed, words) in cases {
            assert!(!existing(typed, &workspace).real.exists());
            let message = explain(&io::ErrorKind::NotFound.into(), typed, &workspace);
            assert!(message.contains(words), "{message}");
        }
        assert_eq!(for_writing("z/Util.py", &workspace).real, workspace.root().join("z/Util.py"));
    }
}

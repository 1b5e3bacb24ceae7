//! Choosing among the GGUF files of a repository, where one model may be split into several.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The models among some files, each with its parts in order.
pub struct ReadyMade<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> ReadyMade<'a> {
    pub fn among(files: impl Iterator<Item = &'a str>) -> Self {
        let mut models = BTreeMap::<_, Vec<_>>::new();
        for file in files.filter(|file| !file.contains("mmproj")) {
            if let Some(stem) = file.strip_suffix(".gguf") {
                models.entry(without_part_number(stem)).or_default().push(file);
            }
        }
        models.values_mut().for_each(|parts| parts.sort_unstable());
        Self(models)
    }

    /// The parts of the model in this quantisation. One at the top wins over one in a folder.
    pub fn named(&self, quantisation: &str) -> Option<&[&'a str]> {
        let is_named = |stem: &str| {
            let stem = stem.to_uppercase();
            let before = stem.strip_suffix(quantisation);
            before.is_some_and(|before| before.is_empty() || before.ends_with(['-', '.', '_', '/']))
        };
        let candidates = self.0.iter().filter(|(stem, _)| is_named(stem));
        let (_, parts) = candidates.min_by_key(|(stem, _)| stem.contains('/'))?;
        Some(parts)
    }

    pub fn only_one(&self) -> Option<&[&'a str]> {
        self.0.values().next().filter(|_| self.0.len() == 1).map(Vec::as_slice)
    }

    pub fn first_parts(&self) -> Vec<&'a str> {
        self.0.values().map(|parts| parts[0]).collect()
    }
}

/// Whether llama.cpp looks for more parts beside a file of this name.
pub fn is_split(file: &str) -> bool {
    file.strip_suffix(".gguf").is_some_and(|stem| without_part_number(stem) != stem)
}

/// A model's file, and any other parts of it in the same folder.
pub fn parts_of(file: &Path) -> Vec<PathBuf> {
    let model = |path: &Path| Some(without_part_number(path.file_stem()?.to_str()?).to_string());
    if !is_split(&file.to_string_lossy()) {
        return vec![file.into()];
    }
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
    let beside = folder.unwrap_or(Path::new(".")).read_dir().into_iter().flatten().flatten();
    let parts = beside.map(|entry| entry.path()).filter(|path| is_split(&path.to_string_lossy()));
    parts.filter(|part| model(part) == model(file)).collect()
}

/// A part's name ends as in `-00001-of-00003`.
fn without_part_number(stem: &str) -> &str {
    let is_number = |text: &str| text.len() == 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    match stem.rsplitn(4, '-').collect::<Vec<_>>()[..] {
        [count, "of", part, model] if is_number(count) && is_number(part) => model,
        _ => stem,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_model_are_told_from_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a-00001-of-00002", "a-00002-of-00002", "a", "b-00001-of-00002"];
        let files = names.map(|name| folder.path().join(format!("{name}.gguf")));
        files.iter().for_each(|file| std::fs::write(file, "").unwrap());
        let mut parts = parts_of(&files[0]);
        parts.sort();
        assert_eq!(parts, files[..2]);
        assert_eq!(parts_of(&files[2]), files[2..3]);
    }
}

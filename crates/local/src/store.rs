//! From a model's name to a GGUF file on this disk.

use crate::convert::{self, Purpose, Quantisation, USE_EMBEDDING_MODEL};
use crate::hub::{Name, ReadyMade, Repository, is_split};
use crate::memory;
use std::fs;
use std::path::{Path, PathBuf};
use yoke_sys::{Folder, write_atomically};
use yoke_text::digest;
use yoke_transcript::{Error, ErrorKind, Interrupt, Result};

/// Where the default model comes from: ready-made, or as weights three times the size to convert.
const DEFAULTS: [&str; 2] = ["ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B"];
const DEFAULT_QUANTISATION: &str = "Q4_K_M";
/// Embedding models are small, so quantising them saves little.
const EMBEDDING_QUANTISATION: &str = "F16";
/// A GGUF file shows what it is for only once it is here. One above this size is likely for chat.
const MAX_EMBEDDING_BYTES: u64 = 1500 << 20;

/// How much of a model is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Weights,
    Tokenizer,
    /// The weights of an embedding model.
    Embedding,
}

impl Need {
    fn default_quantisation(self) -> &'static str {
        match self {
            Self::Embedding => EMBEDDING_QUANTISATION,
            Self::Weights | Self::Tokenizer => DEFAULT_QUANTISATION,
        }
    }

    fn purpose(self) -> Purpose {
        match self {
            Self::Embedding => Purpose::Embedding,
            Self::Weights | Self::Tokenizer => Purpose::Chat,
        }
    }
}

fn models() -> PathBuf {
    Folder::Cache.path().join("models")
}

/// Downloads and converts `default`, `OWNER/REPO[@REVISION][:QUANT]` or `PATH[:QUANT]` if that is still to
/// do, and returns its GGUF file. For `default` it tries the first choice again.
pub fn pull(name: &str, interrupt: &Interrupt) -> Result<PathBuf> {
    match name {
        "default" => choose_default(Need::Weights, interrupt),
        _ => find(name, Need::Weights, interrupt),
    }
}

/// Like [`pull`], but a `default` that is already here is used as it is.
pub fn find(name: &str, need: Need, interrupt: &Interrupt) -> Result<PathBuf> {
    if name == "default" {
        return match fs::read_to_string(models().join("default")) {
            Ok(chosen) if chosen != name => find(chosen.trim(), need, interrupt),
            _ => choose_default(need, interrupt),
        };
    }
    if Path::new(name).is_file() {
        return Ok(name.into());
    }
    let (source, quantisation) =
        name.rsplit_once(':').unwrap_or((name, need.default_quantisation()));
    let folder = Path::new(source);
    let is_folder = folder.join("config.json").exists() || folder.join("tokenizer.json").exists();
    let stem = if is_folder { folder_stem(folder)? } else { Name::parse(source)?.stem() };
    let quantisation = quantisation.to_uppercase();
    if !quantisation.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        return Err(Error::usage(format!("`{quantisation}` is not a quantisation"))
            .hint("write one such as Q4_K_M"));
    }
    let whole = models().join(format!("{stem}.{quantisation}.gguf"));
    let target = if need == Need::Embedding {
        models().join(format!("{stem}.{quantisation}.embedding.gguf"))
    } else if need == Need::Weights || whole.exists() {
        whole
    } else {
        models().join(format!("{stem}.vocab.gguf"))
    };
    if target.exists() {
        return Ok(loadable(target));
    }
    let _lock = lock_store()?;
    match (target.exists(), is_folder) {
        (true, _) => {}
        (false, true) => build(folder, source, need, &quantisation, &target, interrupt)?,
        (false, false) => from_hub(source, need, &quantisation, &target, interrupt)?,
    }
    Ok(loadable(target))
}

/// llama.cpp finds the other parts of a split model by the name of the first, so a link will not do.
fn loadable(file: PathBuf) -> PathBuf {
    fs::read_link(&file).ok().filter(|first| is_split(&first.to_string_lossy())).unwrap_or(file)
}

fn choose_default(need: Need, interrupt: &Interrupt) -> Result<PathBuf> {
    let [first, second] = DEFAULTS;
    let (chosen, file) = match find(first, need, interrupt) {
        Err(error)
            if error.kind() != ErrorKind::Interrupted
                && (error.kind() == ErrorKind::Usage || is_here(second)) =>
        {
            crate::say(format_args!("{}; using {second} instead", error.message()));
            (second, find(second, need, interrupt)?)
        }
        found => (first, found?),
    };
    write_atomically(&models().join("default"), chosen.as_bytes())?;
    Ok(file)
}

fn is_here(name: &str) -> bool {
    let file =
        |name: Name<'_>| models().join(format!("{}.{DEFAULT_QUANTISATION}.gguf", name.stem()));
    Name::parse(name).is_ok_and(|name| file(name).exists())
}

/// A name that changes when any file in the folder does.
fn folder_stem(folder: &Path) -> Result<String> {
    let describe = |entry: fs::DirEntry| {
        let about = fs::metadata(entry.path()).ok()?;
        Some(format!(
            "{:?} {} {:?}",
            entry.path().canonicalize().ok()?,
            about.len(),
            about.modified().ok()?
        ))
    };
    let sources = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| convert::is_source(&entry.file_name().to_string_lossy(), true));
    let mut files: Vec<String> = sources.filter_map(describe).collect();
    files.sort();
    Ok(format!("folder--{}", &digest(files.join("\n"))[..16]))
}

/// Lets only one pull run at a time. Any partial file that is found under the lock was left by a
/// pull that was killed, so it is deleted.
fn lock_store() -> Result<fs::File> {
    let folder = models();
    fs::create_dir_all(&folder).map_err(|cause| Error::file("make", &folder, cause))?;
    let lock = fs::File::create(folder.join(".lock"))?;
    if lock.try_lock().is_err() {
        crate::say("waiting for another pull to end");
        lock.lock()?;
    }
    for entry in fs::read_dir(&folder)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().ends_with(".partial"))
    {
        let _ = fs::remove_file(entry.path());
    }
    Ok(lock)
}

fn from_hub(
    name: &str,
    need: Need,
    quantisation: &str,
    target: &Path,
    interrupt: &Interrupt,
) -> Result<()> {
    let repository = Repository::open(Name::parse(name)?, interrupt)?;
    let models = ReadyMade::among(repository.files());
    let has_weights =
        repository.files().any(|file| file.ends_with(".safetensors") && !file.contains('/'));
    // A repository with a single model needs no quantisation to be named.
    let only_one =
        models.only_one().filter(|_| quantisation == need.default_quantisation() && !has_weights);
    if let Some(parts) = models.named(quantisation).or(only_one) {
        let is_part = |file: &str| parts.contains(&file);
        if let Some(size) = repository.size_if_missing(is_part) {
            if need == Need::Embedding && size > MAX_EMBEDDING_BYTES {
                let size = indicatif::HumanBytes(size);
                return Err(Error::usage(format!("at {size}, {name} is too large for embeddings"))
                    .hint(USE_EMBEDDING_MODEL));
            }
            memory::announce(name, size);
        }
        repository.fetch(is_part)?;
        let _ = fs::remove_file(target);
        let first = std::path::absolute(repository.folder().join(parts[0]))?;
        return Ok(std::os::unix::fs::symlink(first, target)?);
    }
    let ready_made = models.first_parts();
    if !has_weights && (need != Need::Tokenizer || !ready_made.is_empty()) {
        let found = if ready_made.is_empty() {
            "no safetensors and no GGUF".into()
        } else {
            ready_made.join(", ")
        };
        return Err(Error::usage(format!(
            "{name} has no {quantisation} file; it has {found}"
        ))
        .hint(format!(
            "name another quantisation, as in local/{name}:Q8_0, or a downloaded file by its path"
        )));
    }
    repository.fetch(|file| convert::is_source(file, false))?;
    if need == Need::Embedding {
        repository.fetch(convert::is_embedding_source)?;
    }
    if need != Need::Tokenizer {
        // Refuse before gigabytes are downloaded.
        let precision = Quantisation::named(quantisation)?;
        convert::check_supported(&repository.folder(), need.purpose())?;
        let is_wanted = |file: &str| convert::is_source(file, true);
        if let Some(size) = repository.size_if_missing(is_wanted) {
            memory::announce(name, convert::size_of_result(&repository.folder(), size, precision));
        }
        repository.fetch(is_wanted)?;
    }
    build(&repository.folder(), name, need, quantisation, target, interrupt)
}

fn build(
    folder: &Path,
    name: &str,
    need: Need,
    quantisation: &str,
    target: &Path,
    interrupt: &Interrupt,
) -> Result<()> {
    match need {
        Need::Tokenizer => convert::tokenizer_only(folder, name, target),
        Need::Weights | Need::Embedding => {
            let precision = Quantisation::named(quantisation)?;
            convert::model(folder, name, need.purpose(), precision, target, interrupt)
        }
    }
    .map_err(|error| error.about(format_args!("cannot convert {name}")))
}

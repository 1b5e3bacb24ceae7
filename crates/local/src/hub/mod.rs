//! Downloads from Hugging Face, into the cache that its own clients share.
//!
//! The `hf-hub` crate would do this too, but it doubles the build with a second TLS stack.

mod name;
mod ready_made;

pub use name::Name;
pub use ready_made::{ReadyMade, is_split, parts_of};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};
use yoke_model::http::{Client, Response};
use yoke_sys::{Folder, env, write_atomically};
use yoke_transcript::{Error, ErrorKind, Interrupt, Result};

const ATTEMPTS: u32 = 4;
/// A page lists up to 1,000 files.
const MAX_PAGES: usize = 100;

/// One model repository at one commit.
pub struct Repository {
    name: String,
    revision: Option<String>,
    commit: String,
    files: Vec<Entry>,
    /// Absent when we are offline.
    client: Option<Client>,
    interrupt: Interrupt,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Entry {
    path: String,
    #[serde(rename = "type")]
    kind: String,
    oid: String,
    size: u64,
    lfs: Option<Large>,
}

#[derive(Deserialize)]
struct Large {
    oid: String,
}

fn hf_home() -> PathBuf {
    env("HF_HOME").map_or_else(|| Folder::Cache.base().join("huggingface"), PathBuf::from)
}

fn cache_of(name: &str) -> PathBuf {
    let named = env("HF_HUB_CACHE").or_else(|| env("HUGGINGFACE_HUB_CACHE"));
    named
        .map_or_else(|| hf_home().join("hub"), PathBuf::from)
        .join(format!("models--{}", name.replace('/', "--")))
}

fn endpoint() -> String {
    env("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()).trim_end_matches('/').into()
}

/// The query of the next page in a `Link` header. Its host is not used, since the token goes along.
fn next_query(links: &str) -> Option<&str> {
    let next = links.split(',').find(|link| link.contains(r#"rel="next""#))?;
    Some(next.split_once('>')?.0.split_once('?')?.1)
}

/// The files under `folder`, as paths from it.
fn files_under(folder: &Path) -> Option<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).ok()?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_under(&entry.path())?.iter().map(|file| format!("{name}/{file}")));
        } else {
            files.push(name);
        }
    }
    Some(files)
}

fn json_of(response: &mut Response<'_>) -> Result<serde_json::Value> {
    serde_json::from_slice(&response.body(64 << 20, deadline())?)
        .map_err(|_| Error::failed("the hub's answer is not JSON").hint("check HF_ENDPOINT"))
}

fn deadline() -> Instant {
    let seconds =
        env("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok()).unwrap_or(60);
    Instant::now() + Duration::from_secs(u64::clamp(seconds, 1, 86_400))
}

/// Names from a server become paths, so they may not climb out of the cache.
fn is_plain_path(name: &str) -> bool {
    !name.is_empty()
        && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}

impl Repository {
    /// Lists its files, from the cache if the hub is out of reach. A refusal is a usage error.
    pub fn open(name: Name<'_>, interrupt: &Interrupt) -> Result<Self> {
        let mut repository = Self {
            name: name.repository.into(),
            revision: name.revision.map(Into::into),
            commit: String::new(),
            files: Vec::new(),
            client: None,
            interrupt: interrupt.clone(),
        };
        let is_offline = env("HF_HUB_OFFLINE")
            .is_some_and(|on| matches!(&*on.to_lowercase(), "1" | "true" | "yes" | "on"));
        let failure = if is_offline {
            Error::usage(format!("{name} is not in the cache, and HF_HUB_OFFLINE is set"))
                .hint("unset it to download")
        } else {
            repository.client = Some(Client::for_downloads()?);
            match repository.list_online() {
                Err(error) if matches!(error.kind(), ErrorKind::Transient { .. }) => error
                    .with_kind(ErrorKind::Failed)
                    .hint("check the network, or name a GGUF file: -d local/PATH"),
                listed => return listed.map(|()| repository),
            }
        };
        repository.client = None;
        repository.list_cache().map_or(Err(failure), |()| Ok(repository))
    }

    fn list_online(&mut self) -> Result<()> {
        let about = match &self.revision {
            Some(revision) => {
                format!("api/models/{}/revision/{}", self.name, revision.replace('/', "%2F"))
            }
            None => format!("api/models/{}", self.name),
        };
        let about = json_of(&mut self.get(&about, 0)?)?;
        self.commit = about["sha"].as_str().unwrap_or_default().into();
        if !is_plain_path(&self.commit) {
            return Err(Error::failed("the hub named no commit").hint("check HF_ENDPOINT"));
        }
        let mut files = self.list_pages("")?;
        if files.iter().any(Entry::is_folder) {
            files = self.list_pages("?recursive=true")?;
        }
        files.retain(|file| {
            !file.is_folder() && is_plain_path(&file.path) && is_plain_path(file.blob())
        });
        self.files = files;
        Ok(())
    }

    /// Files are downloaded from the commit, so their sizes and hashes must be its own too. A branch
    /// may have moved on since the commit was asked for.
    fn list_pages(&self, first_query: &str) -> Result<Vec<Entry>> {
        let unreadable = |cause: String| {
            Error::failed(format!("cannot read the hub's list of files for {}: {cause}", self.name))
                .hint("check HF_ENDPOINT, or name a GGUF file: -d local/PATH")
        };
        let mut files = Vec::new();
        let mut query = first_query.to_string();
        for _ in 0..MAX_PAGES {
            let path = format!("api/models/{}/tree/{}{query}", self.name, self.commit);
            let mut response = self.get(&path, 0)?;
            let page: Vec<Entry> = serde_json::from_value(json_of(&mut response)?)
                .map_err(|cause| unreadable(cause.to_string()))?;
            files.extend(page);
            match response.header("link").and_then(next_query) {
                Some(next) => query = format!("?{next}"),
                None => return Ok(files),
            }
        }
        Err(unreadable(format!("it has more than {MAX_PAGES} pages")))
    }

    fn list_cache(&mut self) -> Option<()> {
        // A commit has no file that names it.
        let commit = fs::read_to_string(self.reference()).ok().or(self.revision.clone())?;
        self.commit = commit.trim().into();
        let paths = files_under(&self.folder())?;
        self.files = paths.into_iter().map(|path| Entry { path, ..Entry::default() }).collect();
        Some(())
    }

    /// The file that holds the commit of the branch or tag.
    fn reference(&self) -> PathBuf {
        cache_of(&self.name).join("refs").join(self.revision.as_deref().unwrap_or("main"))
    }

    fn get(&self, path: &str, from_byte: u64) -> Result<Response<'_>> {
        let token_file =
            env("HF_TOKEN_PATH").map_or_else(|| hf_home().join("token"), PathBuf::from);
        let token = env("HF_TOKEN").or_else(|| fs::read_to_string(token_file).ok());
        let mut headers = Vec::from_iter(
            token.map(|token| ("authorization".into(), format!("Bearer {}", token.trim()))),
        );
        if from_byte > 0 {
            headers.push(("range".into(), format!("bytes={from_byte}-")));
        }
        let client = self
            .client
            .as_ref()
            .ok_or_else(|| Error::failed(format!("{path} is not in the cache")))?;
        let url = format!("{}/{path}", endpoint());
        let response = client.send(&url, &headers, None, deadline(), &self.interrupt)?;
        let name = &self.name;
        let asked = Name { repository: name, revision: self.revision.as_deref() };
        let status = response.status();
        match status {
            200 | 206 => Ok(response),
            401 | 403 | 404 => Err(Error::usage(format!("the hub refused {asked} ({status}): it is gated, private or misspelt"))
                .hint(format!("check the name; if it is gated, accept its terms at https://huggingface.co/{name} and set HF_TOKEN"))),
            _ => Err(Error::new(ErrorKind::Transient { wait: None }, format!("the hub answered {status} for {name}"))),
        }
    }

    /// The paths of the repository's files.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    /// Where the files appear once they are fetched.
    pub fn folder(&self) -> PathBuf {
        cache_of(&self.name).join("snapshots").join(&self.commit)
    }

    /// The bytes of the wanted files, if any of them is still to be downloaded.
    pub fn size_if_missing(&self, wanted: impl Fn(&str) -> bool) -> Option<u64> {
        self.missing(&wanted).next()?;
        let files = self.files.iter().filter(|file| wanted(&file.path));
        Some(files.fold(0, |sum, file| file.size.saturating_add(sum)))
    }

    fn missing(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Entry> {
        let folder = self.folder();
        self.files
            .iter()
            .filter(move |file| wanted(&file.path) && !folder.join(&file.path).exists())
    }

    /// Downloads the wanted files that the cache lacks.
    pub fn fetch(&self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let blobs = cache_of(&self.name).join("blobs");
        for file in self.missing(wanted) {
            let link = self.folder().join(&file.path);
            for folder in [Some(&*blobs), link.parent()].into_iter().flatten() {
                fs::create_dir_all(folder).map_err(|cause| Error::file("make", folder, cause))?;
            }
            self.download(file, &blobs.join(file.blob()))
                .map_err(|error| error.about(&file.path))?;
            let _ = fs::remove_file(&link);
            let up = "../".repeat(Path::new(&file.path).components().count() + 1);
            let made = std::os::unix::fs::symlink(format!("{up}blobs/{}", file.blob()), &link);
            if let Err(cause) = made
                && !link.exists()
            {
                return Err(Error::file("link", &link, cause));
            }
        }
        let is_commit = self.revision.as_ref() == Some(&self.commit);
        let is_recorded = fs::read_to_string(self.reference()).is_ok_and(|old| old == self.commit);
        if self.client.is_some() && !is_commit && !is_recorded {
            write_atomically(&self.reference(), self.commit.as_bytes())?;
        }
        Ok(())
    }

    /// The blob appears only when it is whole; until then its bytes wait in a file to resume from.
    fn download(&self, file: &Entry, blob: &Path) -> Result<()> {
        let partial_path = blob.with_extension("yoke-partial");
        let mut partial =
            File::options().read(true).append(true).create(true).open(&partial_path)?;
        partial.lock()?;
        if blob.exists() {
            let _ = fs::remove_file(&partial_path);
            return Ok(());
        }
        crate::ensure_room(
            &cache_of(&self.name),
            file.size.saturating_sub(partial.metadata()?.len()),
        )?;
        let bar = crate::progress_bar(&file.path, file.size);
        if file.size > 50 << 20 {
            crate::say(format_args!(
                "downloading {}/{} ({})",
                self.name,
                file.path,
                indicatif::HumanBytes(file.size)
            ));
        }
        for attempt in 1.. {
            match self.append_rest(file, &mut partial, &bar) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Transient { .. })
                        && attempt < ATTEMPTS =>
                {
                    self.interrupt.sleep(Duration::from_millis(500 << attempt))?;
                }
                Err(error) if matches!(error.kind(), ErrorKind::Transient { .. }) => {
                    return Err(error
                        .with_kind(ErrorKind::Failed)
                        .hint("pull again: the download goes on where it stopped"));
                }
                finished => {
                    finished?;
                    break;
                }
            }
        }
        let is_intact = match &file.lfs {
            Some(large) => sha256(&partial_path)? == large.oid,
            None => partial.metadata()?.len() == file.size,
        };
        if !is_intact {
            fs::remove_file(&partial_path)?;
            return Err(
                Error::failed("the download is damaged, and was deleted").hint("pull again")
            );
        }
        partial.sync_all()?;
        Ok(fs::rename(partial_path, blob)?)
    }

    fn append_rest(
        &self,
        file: &Entry,
        partial: &mut File,
        bar: &indicatif::ProgressBar,
    ) -> Result<()> {
        let mut length = partial.metadata()?.len();
        if length >= file.size {
            return Ok(());
        }
        let mut response =
            self.get(&format!("{}/resolve/{}/{}", self.name, self.commit, file.path), length)?;
        if response.status() == 200 {
            partial.set_len(0)?;
            length = 0;
        }
        while length <= file.size
            && let Some(chunk) = response.chunk(deadline())?
        {
            partial.write_all(chunk.as_ref())?;
            length += chunk.as_ref().len() as u64;
            bar.set_position(length);
        }
        Ok(())
    }
}

impl Entry {
    fn is_folder(&self) -> bool {
        self.kind == "directory"
    }

    fn blob(&self) -> &str {
        self.lfs.as_ref().map_or(&self.oid, |large| &large.oid)
    }
}

fn sha256(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            read => hasher.update(&buffer[..read]),
        }
    }
}

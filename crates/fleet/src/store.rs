//! The shared store: a folder or an S3 bucket, in which nothing is ever overwritten.

use crate::concurrency::{side_by_side, wait};
use crate::format::{Approval, Header, RunStatus, Segment, Task, VERSION, cancellation};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use yoke_agent::transcript::Record;
use yoke_agent::{Error, Result, State};
use yoke_sys::Folder;
use yoke_text::{digest, json_line};

/// Requests at once.
pub const WIDTH: usize = 16;

#[derive(Clone)]
pub struct RunStore {
    objects: Arc<dyn ObjectStore>,
    name: String,
    /// Where it is, if that is on this machine.
    pub folder: Option<PathBuf>,
}

fn segment_key(run: &str, number: usize) -> String {
    format!("runs/{run}/segments/{number:08}.jsonl")
}

impl RunStore {
    /// Opens a folder or a URL; by default, a folder of this user's.
    pub fn open(place: Option<&str>) -> Result<Self> {
        let Some(place) = place else {
            let folder = Folder::State.path().join("fleet/store");
            std::fs::create_dir_all(&folder)
                .map_err(|cause| Error::file("make", &folder, cause))?;
            return Self::in_folder(&folder);
        };
        match place.split_once("://") {
            None => Self::in_folder(place.as_ref()),
            Some(("file", path)) => Self::in_folder(path.as_ref()),
            Some(("s3", rest)) => Self::in_bucket(place, rest),
            Some(_) => Err(Error::usage(format!("`{place}` is not a kind of store that is known"))
                .hint("name a folder, or s3://BUCKET/PREFIX")),
        }
    }

    // A folder is not made here: a share that is not mounted must not become a private store.
    fn in_folder(path: &Path) -> Result<Self> {
        let folder =
            path.canonicalize().ok().filter(|folder| folder.is_dir()).ok_or_else(|| {
                Error::usage(format!("the store {} is missing", path.display()))
                    .hint("make or mount that folder; every worker and client must share it")
            })?;
        let objects = LocalFileSystem::new_with_prefix(&folder).map_err(Error::usage)?;
        let name = folder.display().to_string();
        Ok(Self { objects: Arc::new(objects.with_fsync(true)), name, folder: Some(folder) })
    }

    fn in_bucket(url: &str, rest: &str) -> Result<Self> {
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(10),
            ..Default::default()
        };
        let opened = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build();
        let checked = opened.and_then(|bucket| {
            let objects = PrefixStore::new(bucket, prefix);
            wait(objects.list_with_delimiter(None)).map(|_| objects)
        });
        let objects = checked.map_err(|cause| {
            Error::usage(format!("cannot use the store {url}: {cause}"))
                .hint("check that the bucket exists, and the AWS_* variables")
        })?;
        Ok(Self { objects: Arc::new(objects), name: url.into(), folder: None })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn failure(&self, cause: object_store::Error) -> Error {
        Error::failed(format!("the store {} failed: {cause}", self.name))
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        match wait(async { self.objects.get(&key.into()).await?.bytes().await }) {
            Ok(bytes) => Ok(Some(bytes.into())),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(cause) => Err(self.failure(cause)),
        }
    }

    /// Writes unless the key is taken, and says whether it did.
    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool> {
        match wait(self.objects.put_opts(&key.into(), bytes.into(), PutMode::Create.into())) {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            Err(cause) => Err(self.failure(cause)),
        }
    }

    /// The names in a folder of the store.
    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let found = wait(self.objects.list_with_delimiter(Some(&Key::from(folder))));
        let found = found.map_err(|cause| self.failure(cause))?;
        let keys =
            found.objects.into_iter().map(|object| object.location).chain(found.common_prefixes);
        let mut names: Vec<String> =
            keys.filter_map(|key| key.filename().map(String::from)).collect();
        names.sort();
        Ok(names)
    }

    pub fn has_object(&self, hash: &str) -> Result<bool> {
        match wait(self.objects.head(&format!("objects/{hash}").into())) {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            other => other.map(|_| true).map_err(|cause| self.failure(cause)),
        }
    }

    /// Stores content under its hash, and returns that.
    pub fn add_object(&self, content: Vec<u8>) -> Result<String> {
        let hash = digest(&content);
        self.create(&format!("objects/{hash}"), content).map(|_| hash)
    }

    pub fn object(&self, hash: &str) -> Result<Vec<u8>> {
        self.get(&format!("objects/{hash}"))?.filter(|content| digest(content) == hash).ok_or_else(
            || Error::failed(format!("objects/{hash} in {} is missing or damaged", self.name)),
        )
    }

    pub fn runs(&self) -> Result<Vec<String>> {
        self.list("runs")
    }

    /// Stores a task, and says whether it is new. Another task under the same id is an error.
    pub fn add_task(&self, run: &str, task: &Task) -> Result<bool> {
        let is_new = self.create(&format!("runs/{run}/task.json"), json_line(task).into())?;
        if is_new { Ok(true) } else { self.check_free(run, task).map(|()| false) }
    }

    pub fn check_free(&self, run: &str, task: &Task) -> Result<()> {
        match self.find_task(run)? {
            Some(known) if json_line(&known) != json_line(task) => {
                Err(Error::usage(format!("the id {run} belongs to another task"))
                    .hint("give this one a new id"))
            }
            _ => Ok(()),
        }
    }

    pub fn find_task(&self, run: &str) -> Result<Option<Task>> {
        let key = format!("runs/{run}/task.json");
        self.get(&key)?.map(|json| Task::parse(&json).map_err(|error| error.about(key))).transpose()
    }

    pub fn task(&self, run: &str) -> Result<Task> {
        self.find_task(run)?.ok_or_else(|| {
            Error::usage(format!("the store {} has no run {run}", self.name))
                .hint("`yoke-fleet status` lists the runs; every command needs the same --store")
        })
    }

    /// Writes a segment unless another worker has, and says whether it did.
    pub fn add_segment(
        &self,
        run: &str,
        number: usize,
        header: &Header,
        lines: &str,
    ) -> Result<bool> {
        self.create(&segment_key(run, number), (json_line(header) + lines).into())
    }

    fn segment(&self, run: &str, number: usize) -> Result<Option<Segment>> {
        let key = segment_key(run, number);
        let parse = |bytes: Vec<u8>| Segment::parse(&bytes).map_err(|error| error.about(&key));
        self.get(&key)?.map(parse).transpose()
    }

    /// Calls `each` for the segments that follow the first `known`.
    pub fn segments_after(
        &self,
        run: &str,
        mut known: usize,
        mut each: impl FnMut(Segment) -> Result<()>,
    ) -> Result<()> {
        // Mostly there are few, so the store is asked for more at once only as more turn up.
        for round in 0_usize.. {
            let width = 1 << round.saturating_sub(3).min(6);
            let numbers = known + 1..known + 1 + width;
            for segment in side_by_side(numbers, WIDTH, |number| self.segment(run, number))? {
                let Some(segment) = segment else { return Ok(()) };
                each(segment)?;
                known += 1;
            }
        }
        Ok(())
    }

    /// Where a run stands, without reading its transcript.
    pub fn header(&self, run: &str) -> Result<Header> {
        let count = self.list(&format!("runs/{run}/segments"))?.len();
        Ok(self.segment(run, count)?.map(|segment| segment.header).unwrap_or_default())
    }

    /// Ends a run that no workflow has, unless it is over.
    pub fn cancel(&self, run: &str) -> Result<()> {
        let mut header = Header { files: self.task(run)?.files, ..Header::default() };
        let mut count = 0;
        let line = Record::from(cancellation()).to_line();
        loop {
            self.segments_after(run, count, |segment| {
                count += 1;
                header = segment.header;
                Ok(())
            })?;
            let last = Header { version: VERSION, state: RunStatus::Cancelled, ..header.clone() };
            if header.state.is_over() || self.add_segment(run, count + 1, &last, &line)? {
                return Ok(());
            }
        }
    }

    /// The whole transcript, with the last header.
    pub fn transcript(&self, run: &str) -> Result<Segment> {
        let mut whole = Segment { header: Header::default(), lines: String::new() };
        whole.header.files = self.task(run)?.files;
        self.segments_after(run, 0, |segment| {
            whole.lines += &segment.lines;
            whole.header = segment.header;
            Ok(())
        })?;
        Ok(whole)
    }

    pub fn state(&self, run: &str) -> Result<(Header, State)> {
        let whole = self.transcript(run)?;
        Ok((whole.header, State::read(whole.lines.as_bytes())?))
    }

    /// Stores a person's answer unless the question has one already, and returns the first answer.
    pub fn add_approval(
        &self,
        run: &str,
        question: &str,
        approval: &Approval,
    ) -> Result<Option<Approval>> {
        self.create(&format!("runs/{run}/answers/{question}.json"), json_line(approval).into())?;
        self.approval(run, question)
    }

    pub fn approval(&self, run: &str, question: &str) -> Result<Option<Approval>> {
        let json = self.get(&format!("runs/{run}/answers/{question}.json"))?;
        json.map(|json| serde_json::from_slice(&json).map_err(Error::failed)).transpose()
    }
}

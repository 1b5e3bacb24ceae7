//! The repositories in a workspace, around each command.
//!
//! Those that the user made are *protected*: read-only, or shadowed. All others stay writable, so
//! that a clone can be deleted again, and are disarmed whenever a command has changed them.

use crate::git::{self, Disarmer, Git, Guards, Journal, Publisher, Repository, Shadow};
use crate::survey::{self, Depth, Found, Survey};
use crate::{Boundary, GitAccess};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use yoke_sys::write_atomically;
use yoke_sys::{Stamp, paths};
use yoke_text::json_line;
use yoke_transcript::Result;

/// Beyond this many, the repositories furthest from the workspace's root are read-only.
const MAX_SHADOWS: usize = 64;

/// What a survey found, as far as a plan depends on it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    pub secret_env_files: Vec<PathBuf>,
    /// The protected `.git` entries, and the folders that they lead to.
    pub git_paths: BTreeSet<PathBuf>,
    pub shadows: Vec<Shadow>,
    /// See [`Guards`].
    pub guards: Vec<PathBuf>,
    /// The repositories that are read-only against the settings' wish, each with the cause.
    pub read_only: Vec<String>,
}

#[derive(Default)]
pub struct Repositories {
    survey: Survey,
    pub contents: Contents,
    /// What could start a program in each unprotected repository, as of the last full survey.
    fingerprints: BTreeMap<PathBuf, u64>,
    /// Where each unprotected `.git` led then.
    pointers: BTreeMap<PathBuf, Option<PathBuf>>,
    /// The guards that did not exist then.
    missing_guards: BTreeSet<PathBuf>,
    /// By repository, with the stamp of the config that they came from.
    guards: HashMap<PathBuf, (Option<Stamp>, Guards)>,
    /// Held for as long as the sandbox lasts, and while a command of its own runs.
    in_use: Presence,
    at_work: Presence,
    has_said_incomplete: bool,
}

pub fn journal(boundary: &Boundary) -> Journal {
    let author = yoke_sys::lock(&boundary.author).clone();
    Journal { folder: boundary.state_folder().join("git"), author }
}

impl Repositories {
    /// Whether no `.env` file can have appeared in the workspace since the last look.
    pub fn is_survey_current(&self) -> bool {
        self.survey.is_current()
    }

    /// Looks at the workspace anew. If no command has been running since the last sweep, whatever is
    /// new is taken for the user's.
    pub fn inspect(
        &mut self,
        boundary: &Boundary,
        depth: Depth,
        conversation: &str,
        can_shadow: bool,
    ) {
        let made = Made::load(boundary).of(conversation);
        let is_idle = !self.at_work.is_present();
        let is_users = |dot_git: &Path, is_generated: bool| {
            let is_swept = is_idle
                || self.contents.git_paths.contains(dot_git)
                || self.pointers.contains_key(dot_git);
            is_swept && !is_generated && !made.contains(dot_git)
        };
        let found = self.survey.run(boundary.work_folders(), depth, |folder, is_generated| {
            is_closed(boundary, folder)
                || (folder.ends_with(".git") && is_users(folder, is_generated))
        });
        let enclosing = boundary.repository_root().filter(|root| *root != boundary.root());
        let mut protected: Vec<PathBuf> =
            enclosing.map(|root| root.join(".git")).into_iter().collect();
        for (dot_git, is_generated) in &found.dot_gits {
            // A submodule that a command cloned is the user's once its repository is published.
            let is_module = || {
                let target = git::pointer_target(dot_git);
                target.is_some_and(|target| target.exists() && self.is_protected(&target, boundary))
            };
            // This is how a worktree looks that exists only in a shadow.
            if git::pointer_target(dot_git).is_some_and(|target| !target.exists()) {
                continue;
            }
            if is_users(dot_git, *is_generated) || (!is_generated && is_module()) {
                protected.push(dot_git.clone());
            }
        }
        let above = boundary.root().ancestors().skip(1).map(|folder| folder.join(".env"));
        let env_files: Vec<PathBuf> =
            above.filter(|file| file.is_file()).chain(found.env_files.iter().cloned()).collect();
        let secrets = boundary.env_files.secret_among(&env_files, boundary);
        self.contents = Contents {
            secret_env_files: secrets.iter().map(|file| paths::resolve(file)).collect(),
            ..Contents::default()
        };
        self.add_protected(&protected, boundary, depth, can_shadow);
        if depth == Depth::Everything && is_idle {
            self.fingerprints = self.fingerprints_of(&found, boundary);
            self.pointers = self.pointers_of(&found, boundary);
            self.missing_guards.clear();
        }
        self.missing_guards
            .extend(self.contents.guards.iter().filter(|path| !paths::exists(path)).cloned());
    }

    fn add_protected(
        &mut self,
        dot_gits: &[PathBuf],
        boundary: &Boundary,
        depth: Depth,
        can_shadow: bool,
    ) {
        let is_wanted = can_shadow && boundary.settings().git == GitAccess::Write;
        let mut repositories = Vec::new();
        for dot_git in dot_gits {
            self.contents.git_paths.insert(dot_git.clone());
            self.contents
                .git_paths
                .extend(git::pointer_target(dot_git).filter(|target| target.join("HEAD").exists()));
            match Repository::open(dot_git, |folder| boundary.is_in_work_folder(folder)) {
                Ok(repository) => repository.add_to(&mut repositories),
                Err(why) if is_wanted => {
                    self.contents.read_only.push(format!("{}: {why}", dot_git.display()))
                }
                Err(_) => {}
            }
        }
        for repository in repositories {
            let common = repository.common.clone();
            self.contents.git_paths.insert(common.clone());
            let guards = if depth == Depth::Everything {
                self.guards_of(&repository, boundary)
            } else {
                Ok(Vec::new())
            };
            let is_ours = common
                .metadata()
                .is_ok_and(|about| about.uid() == rustix::process::geteuid().as_raw());
            self.contents.guards.extend(guards.iter().flatten().cloned());
            let refusal = match guards {
                // The user has made it writable as it is, or has asked for it to be read-only.
                _ if !is_wanted || boundary.is_opened(&common, &common, true) => continue,
                Err(error) => error.message().into(),
                _ if !is_ours => "it belongs to another account".into(),
                _ if self.contents.shadows.len() == MAX_SHADOWS => {
                    format!("the workspace has over {MAX_SHADOWS} repositories")
                }
                _ => {
                    self.contents
                        .shadows
                        .push(Shadow::new(repository, &boundary.sandbox_folder().join("git")));
                    continue;
                }
            };
            self.contents.read_only.push(format!("{}: {refusal}", common.display()));
        }
    }

    /// The paths in work folders that the user's git would run or obey for this repository.
    pub fn guards_of(
        &mut self,
        repository: &Repository,
        boundary: &Boundary,
    ) -> Result<Vec<PathBuf>> {
        let stamp = Stamp::at(&repository.common.join("config"));
        let key = repository.worktrees.last().map(|tree| tree.folder.clone()).unwrap_or_default();
        if self.guards.get(&key).is_none_or(|(known, _)| *known != stamp) {
            self.guards.insert(key.clone(), (stamp, Guards::of(repository, &boundary.git()?)?));
        }
        let is_guarded = |path: &&PathBuf| {
            boundary.is_in_work_folder(path)
                && !boundary.is_opened(path, path, true)
                && !boundary.is_in_git_folder(path, &repository.common)
        };
        Ok(self.guards[&key].1.0.iter().filter(is_guarded).cloned().collect())
    }

    fn is_protected(&self, path: &Path, boundary: &Boundary) -> bool {
        self.contents.git_paths.iter().any(|folder| boundary.is_in_git_folder(path, folder))
    }

    fn fingerprints_of(&self, found: &Found, boundary: &Boundary) -> BTreeMap<PathBuf, u64> {
        let folders =
            found.git_folders.iter().filter(|folder| !self.is_protected(folder, boundary));
        folders.map(|folder| (folder.clone(), Disarmer::fingerprint(folder))).collect()
    }

    fn pointers_of(
        &self,
        found: &Found,
        boundary: &Boundary,
    ) -> BTreeMap<PathBuf, Option<PathBuf>> {
        let dot_gits =
            found.dot_gits.iter().filter(|(dot_git, _)| !self.is_protected(dot_git, boundary));
        dot_gits.map(|(dot_git, _)| (dot_git.clone(), git::pointer_target(dot_git))).collect()
    }

    /// Disarms whatever has appeared or changed since the last full survey.
    pub fn sweep(&mut self, boundary: &Boundary, conversation: &str, notes: &mut Vec<String>) {
        let protected = &self.contents.git_paths;
        let found = self.survey.run(boundary.work_folders(), Depth::Everything, |folder, _| {
            is_closed(boundary, folder) || protected.contains(folder)
        });
        if found.is_incomplete && !std::mem::replace(&mut self.has_said_incomplete, true) {
            notes.push(format!(
                "the workspace has over {} folders, so those furthest down are not checked for planted repositories",
                survey::MAX_FOLDERS
            ));
        }
        let mut new = self.pointers_of(&found, boundary);
        new.retain(|dot_git, target| self.pointers.get(dot_git) != Some(target));
        // The fingerprints stay as they are until nothing runs, for a job could arm the folder again.
        let mut changed = self.fingerprints_of(&found, boundary);
        changed.retain(|folder, fingerprint| self.fingerprints.get(folder) != Some(fingerprint));
        let planted: Vec<&PathBuf> =
            self.missing_guards.iter().filter(|path| paths::exists(path)).collect();
        if new.is_empty() && changed.is_empty() && planted.is_empty() {
            return;
        }
        let git = boundary.git().ok();
        let is_in_workspace = |folder: &Path| boundary.is_in_work_folder(folder);
        let disarmer = self.disarmer(boundary, git.as_ref(), &is_in_workspace);
        let is_checked = |target: &Path| {
            found.git_folders.iter().any(|known| known == target)
                || self.is_protected(target, boundary)
        };
        let mut outcomes: Vec<Result<Option<String>>> =
            changed.keys().map(|folder| disarmer.disarm(folder, &is_checked)).collect();
        let stray: BTreeMap<_, _> = new
            .extract_if(.., |_, target| target.as_deref().is_some_and(|target| !is_checked(target)))
            .collect();
        for path in stray.keys().chain(planted) {
            // A link on the way is what leads git to the file.
            let path = path.ancestors().filter(|part| part.is_symlink()).last().unwrap_or(path);
            let note = format!(
                "the user's git could run code through {}, so it was moved to {}",
                path.display(),
                disarmer.quarantine.display()
            );
            outcomes.push(disarmer.set_aside(path).map(|()| Some(note)));
        }
        for outcome in outcomes {
            notes.extend(outcome.unwrap_or_else(|error| {
                Some(format!("WARNING: a repository could not be made safe: {}. Tell the user to look at it before running git there", error.message()))
            }));
        }
        // A repository of the whole workspace is the user's from now on, so that its history is safe.
        let nested = new.keys().filter(|dot_git| dot_git.parent() != Some(boundary.root()));
        Made::add(boundary, conversation, &Vec::from_iter(nested));
        self.pointers.extend(new);
    }

    fn disarmer<'a>(
        &self,
        boundary: &Boundary,
        git: Option<&'a Git<'a>>,
        is_in_workspace: &'a dyn Fn(&Path) -> bool,
    ) -> Disarmer<'a> {
        let shadows = self.contents.shadows.iter();
        Disarmer {
            git,
            quarantine: boundary.state_folder().join("quarantine"),
            is_in_workspace,
            borrowed: shadows
                .map(|shadow| (shadow.real_inside(), shadow.repository.common.clone()))
                .collect(),
        }
    }

    /// Says whether commands of this sandbox are running, for the sake of other processes.
    pub fn set_at_work(&mut self, boundary: &Boundary, is_at_work: bool) {
        self.at_work.set(&boundary.sandbox_folder().join("at-work"), is_at_work);
    }

    /// Publishes what commands have changed in the shadows, and then refreshes them. A repository
    /// whose shadow cannot be made becomes read-only.
    pub fn synchronize(
        &mut self,
        boundary: &Boundary,
        conversation: &str,
        confine: &dyn Fn(&Path) -> Result<Command>,
        notes: &mut Vec<String>,
    ) {
        if self.contents.shadows.is_empty() {
            return;
        }
        let Ok(outside) = boundary.git() else { return };
        let folder = boundary.sandbox_folder();
        let is_first = !self.in_use.is_present() && Presence::is_nobody_at(&folder.join("in-use"));
        self.in_use.set(&folder.join("in-use"), true);
        let is_idle = Presence::is_nobody_at(&folder.join("at-work"));
        let is_in_workspace = |folder: &Path| boundary.is_in_work_folder(folder);
        let disarmer = self.disarmer(boundary, Some(&outside), &is_in_workspace);
        let inside = outside.confined(confine);
        let journal = journal(boundary);
        let mounted = self.contents.secret_env_files.iter().chain(boundary.protected());
        let excluded: Vec<PathBuf> = mounted
            .filter(|path| {
                boundary.is_in_work_folder(path) && path.is_file() && !path.ends_with(".git")
            })
            .cloned()
            .collect();
        let Contents { shadows, read_only, .. } = &mut self.contents;
        shadows.retain(|shadow| {
            let synchronized = shadow.locked(|state| {
                let mut publisher = Publisher {
                    shadow,
                    outside: &outside,
                    inside: &inside,
                    journal: &journal,
                    disarmer: &disarmer,
                    is_idle,
                    notes,
                };
                if !publisher.publish(state)? {
                    return Ok(());
                }
                if is_first {
                    shadow.begin_conversation(state, conversation)?;
                }
                // Commands can leave anything in a shadow, such as a file where a folder belongs.
                shadow.refresh(state, &excluded).or_else(|_| {
                    shadow.reset(state).and_then(|()| shadow.refresh(state, &excluded))
                })
            });
            let failure = synchronized.err().map(|error| {
                format!("{}: {}", shadow.repository.common.display(), error.message())
            });
            let is_usable = failure.is_none();
            read_only.extend(failure);
            is_usable
        });
    }
}

/// Whether a folder is out of every command's reach.
fn is_closed(boundary: &Boundary, folder: &Path) -> bool {
    let is_listed = boundary.cache == folder
        || boundary.hidden().iter().any(|hidden| hidden.as_os_str() == folder.as_os_str());
    is_listed && !boundary.is_opened(folder, folder, true)
}

/// The `.git` entries that commands have made, each with its conversation. In any other
/// conversation it is the user's.
struct Made(BTreeMap<PathBuf, String>);

impl Made {
    fn file(boundary: &Boundary) -> PathBuf {
        boundary.state_folder().join("made-repositories.json")
    }

    fn load(boundary: &Boundary) -> Self {
        let saved =
            fs::read(Self::file(boundary)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Self(saved.unwrap_or_default())
    }

    fn of(self, conversation: &str) -> BTreeSet<PathBuf> {
        self.0
            .into_iter()
            .filter(|(_, maker)| maker == conversation)
            .map(|(path, _)| path)
            .collect()
    }

    fn add(boundary: &Boundary, conversation: &str, dot_gits: &[&PathBuf]) {
        if dot_gits.is_empty() {
            return;
        }
        let mut made = Self::load(boundary).0;
        made.extend(dot_gits.iter().map(|path| ((*path).clone(), conversation.into())));
        made.retain(|path, _| paths::exists(path));
        // If this fails they are protected, which only keeps commands from deleting them.
        let _ = write_atomically(&Self::file(boundary), json_line(&made).as_bytes());
    }
}

/// A shared lock on a file, by which the sandboxes of one workspace know of each other.
#[derive(Default)]
struct Presence(Option<File>);

impl Presence {
    fn set(&mut self, path: &Path, is_present: bool) {
        if !is_present {
            // A child that was just forked shares the descriptor, so closing it is not enough.
            self.0.take().map(|file| file.unlock());
        } else if self.0.is_none() {
            self.0 = File::create(path).ok().filter(|file| file.lock_shared().is_ok());
        }
    }

    fn is_present(&self) -> bool {
        self.0.is_some()
    }

    fn is_nobody_at(path: &Path) -> bool {
        File::create(path).is_ok_and(|file| file.try_lock().is_ok() && file.unlock().is_ok())
    }
}

//! Publishing: from what commands changed in a shadow to an update of the real repository.

use super::change::{Change, Changes, changes_between};
use super::layout::{self, Listing, Role};
use super::objects::{self, NewObjects};
use super::shadow::{self, State};
use super::staging::Staged;
use super::update::{Update, read_file};
use super::{Disarmer, Git, Journal, Shadow, config, damage, refs};
use std::collections::BTreeSet;
use yoke_sys::{Stamp, no_links, paths};
use yoke_text::clip;
use yoke_transcript::{Error, ErrorKind, Result};

const ASK: &str =
    r#"To change the user's repository, call again with "access": "outside", which asks the user"#;

pub struct Publisher<'a> {
    pub shadow: &'a Shadow,
    /// Git outside the sandbox.
    pub outside: &'a Git<'a>,
    /// Git in the sandbox, where the repository's path leads to the shadow.
    pub inside: &'a Git<'a>,
    pub journal: &'a Journal,
    pub disarmer: &'a Disarmer<'a>,
    /// No command is running, so nothing else uses the shadow.
    pub is_idle: bool,
    /// What the model is told.
    pub notes: &'a mut Vec<String>,
}

impl Publisher<'_> {
    /// Publishes what has changed, and says whether that is done. If not, it is tried again later.
    pub fn publish(&mut self, state: &mut State) -> Result<bool> {
        if state.copy.is_empty() {
            return Ok(true);
        }
        let place = self.shadow.repository.common.display();
        match self.try_to_publish(state) {
            Ok(is_done) => Ok(is_done),
            Err(error) if is_passing(&error) => {
                self.shadow.set_ahead(true);
                self.notes.push(format!(
                    "the changes to git have not reached {place} yet: {}. They will after a later command; {}",
                    error.message(),
                    error.next_step().unwrap_or_default()
                ));
                Ok(false)
            }
            Err(error) => {
                let aside = self.shadow.set_aside(state)?;
                self.notes.push(format!(
                    "this command's changes to {place} were not published, and its history is as before: {}. The files in the work tree are as the command left them. Any commit or stash that it made can be fetched from {}",
                    error.message(),
                    aside.display()
                ));
                Ok(true)
            }
        }
    }

    fn try_to_publish(&mut self, state: &mut State) -> Result<bool> {
        let copy = self.shadow.copy();
        let mut now = layout::list(&copy)?;
        if !self.clear_locks(&mut now, state)? {
            return Ok(false);
        }
        damage::check_files(self.shadow, &now, state)?;
        self.adopt_modules()?;
        let changed: Vec<String> =
            layout::differences(&state.copy, &now).into_iter().cloned().collect();
        let new_objects = NewObjects::in_shadow(&copy);
        if changed.is_empty() && new_objects.is_empty() {
            return Ok(true);
        }
        let mut next = state.clone();
        next.copy = now;
        let common = &self.shadow.repository.common;
        let mut update = Update { repository: common.clone(), ..Update::default() };
        self.add_files(&changed, &mut update)?;
        self.publish_objects(&new_objects, &update)?;
        if self.has_role(&changed, Role::Ref) || self.has_role(&changed, Role::Reflog) {
            update.refs = self.ref_changes(&changed, &next.copy)?;
        }
        if self.has_role(&changed, Role::Config) {
            self.add_config(&mut next, &mut update)?;
        }
        self.keep_checked_out_branches(&mut update);
        if self.has_role(&changed, Role::Operation) {
            self.hold_autostashes(&mut next, &mut update);
        }
        let mut listings = Vec::new();
        for tree in &self.shadow.repository.worktrees {
            let path = format!("{}index", tree.prefix);
            if changed.contains(&path) && next.copy.contains_key(&path) {
                let is_current = Stamp::at(&common.join(&path)).map(|stamp| stamp.0)
                    == state.real.get(&path).copied();
                let staged = Staged::read(self.shadow, tree, self.inside, self.outside)?;
                next.has_private_data |= staged.is_partly_private;
                self.notes.extend(staged.notes);
                update.indexes.insert(tree.prefix.clone(), staged.changes);
                listings.push((path, staged.listing, is_current));
            }
        }
        self.end_real_operations(&changed, &mut next, &mut update)?;
        update.wait_for_locks()?;
        let indexes_are_current = listings.iter().all(|(.., is_current)| *is_current);
        self.set_conflicts_aside(&mut update, indexes_are_current)?;
        self.journal.apply(&update, self.outside)?;
        for (path, _) in update.files.iter().filter(|(path, _)| self.role(path) == Role::Operation)
        {
            shadow::remove_with_empty_folders(&common.join(path), true)?;
        }
        self.mark_for_refresh(&changed, &mut next);
        // The shadow keeps its own index, which alone knows the files' times.
        for (path, listing, _) in listings.into_iter().filter(|(.., is_current)| *is_current) {
            no_links::write(
                &self.shadow.base().join(format!("{path}.entries")),
                listing.as_bytes(),
            )?;
            match Stamp::at(&common.join(&path)) {
                Some(stamp) => next.real.insert(path, stamp.0),
                None => next.real.remove(&path),
            };
        }
        if self.is_idle {
            new_objects.remove();
        }
        next.has_private_data |= changed.iter().any(|path| layout::is_heeded(path));
        self.note_what_stays_private(&changed, state, &next);
        *state = next;
        Ok(true)
    }

    fn role(&self, path: &str) -> Role {
        layout::role(path, &self.shadow.repository)
    }

    fn has_role(&self, paths: &[String], role: Role) -> bool {
        paths.iter().any(|path| self.role(path) == role)
    }

    /// Deletes the locks of a git that was killed. Says no if a git may still be at work.
    fn clear_locks(&self, now: &mut Listing, state: &State) -> Result<bool> {
        let is_own_lock =
            |path: &&String| self.role(path) == Role::Lock && !state.real.contains_key(*path);
        for path in now.keys().filter(is_own_lock).cloned().collect::<Vec<_>>() {
            let lock = self.shadow.copy().join(&path);
            if self.is_idle {
                no_links::remove(&lock)?;
                now.remove(&path);
            } else if !shadow::is_stale(&lock) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds reflogs, HEAD and its kin.
    fn add_files(&self, changed: &[String], update: &mut Update) -> Result<()> {
        for path in
            changed.iter().filter(|path| matches!(self.role(path), Role::Data | Role::Reflog))
        {
            let old = read_file(&self.shadow.base().join(path))?;
            let new = read_file(&self.shadow.copy().join(path))?;
            // After a crash, the change may have been applied already.
            if old == new || read_file(&update.repository.join(path))? == new {
                continue;
            }
            if self.role(path) == Role::Reflog {
                let change = Change::of_reflog(old, new);
                damage::check_reflog(path, &change)?;
                update.reflogs.push((path.clone(), change));
            } else {
                damage::check_data(path, new.as_deref())?;
                update.files.insert(path.clone(), Change { old, new });
            }
        }
        Ok(())
    }

    fn publish_objects(&self, new_objects: &NewObjects, update: &Update) -> Result<()> {
        let common = &self.shadow.repository.common;
        let mut outside = self.outside.at(common);
        // The commits of a shallow fetch lack their parents. Git accepts that only for commits
        // that the new `shallow` file lists.
        if let Some(Change { new: Some(ids), .. }) = update.files.get("shallow") {
            let list = self.shadow.base().join("shallow.new");
            no_links::write(&list, ids.as_bytes())?;
            outside = outside.with("GIT_SHALLOW_FILE", list);
        }
        if !new_objects.is_empty() {
            new_objects.publish(&self.inside.at(common), &outside, common)?;
        }
        let heads =
            update.files.iter().filter(|(path, _)| layout::split_worktree(path).1 == "HEAD");
        for id in heads.filter_map(|(_, head)| head.new.as_deref()).map(str::trim) {
            if refs::is_object_id(id) {
                outside.text(&["cat-file", "-e", &format!("{id}^{{commit}}")], &[])?;
            }
        }
        objects::publish_large_files(&self.shadow.copy(), common)
    }

    fn ref_changes(&self, changed: &[String], now: &Listing) -> Result<Changes> {
        let base = self.shadow.base();
        let old = refs::read(&base, &layout::list(&base)?)?;
        let new = refs::read(&self.shadow.copy(), now)?;
        let changes = changes_between(&old, &new);
        damage::check_refs(&changes, &new, changed, now)?;
        Ok(changes)
    }

    /// Another work tree's HEAD is not published, so renaming its branch would leave it with none.
    fn keep_checked_out_branches(&mut self, update: &mut Update) {
        let common = &self.shadow.repository.common;
        let linked = paths::entries(&common.join("worktrees"))
            .map(|tree| format!("worktrees/{}/HEAD", tree.file_name().display()));
        for head in linked
            .chain(["HEAD".into()])
            .filter(|head| self.role(head) == Role::Private)
            .collect::<Vec<_>>()
        {
            let content = std::fs::read_to_string(common.join(head)).unwrap_or_default();
            let branch = content.trim().trim_start_matches(refs::SYMBOLIC);
            if update.keep_refs(|name| name == branch) {
                self.notes
                    .push(format!("{branch} is checked out in another worktree, so it stays"));
            }
        }
    }

    /// What a rebase has put aside is the user's uncommitted work, and only its private state names
    /// that. A ref keeps it within the user's reach until the rebase has given it back.
    fn hold_autostashes(&mut self, next: &mut State, update: &mut Update) {
        let files = next
            .copy
            .keys()
            .filter(|path| path.ends_with("/autostash") && self.role(path) == Role::Operation);
        let contents = files.filter_map(|path| read_file(&self.shadow.copy().join(path)).ok()?);
        let held: BTreeSet<String> = contents
            .map(|id| id.trim().into())
            .filter(|id: &String| refs::is_object_id(id))
            .collect();
        let name = |id: &String| format!("refs/yoke/autostash-{}", &id[..10]);
        for id in next.autostashes.difference(&held) {
            update.refs.insert(name(id), Change { old: Some(id.clone()), new: None });
        }
        for id in held.difference(&next.autostashes) {
            self.notes.push(format!(
                "until the rebase ends, the uncommitted changes that it put aside are at {}",
                name(id)
            ));
            update.refs.insert(name(id), Change { old: None, new: Some(id.clone()) });
        }
        next.autostashes = held;
    }

    fn add_config(&mut self, next: &mut State, update: &mut Update) -> Result<()> {
        let old = config::read_last_values(self.outside, &self.shadow.base().join("config"))?;
        let new = config::read_last_values(self.outside, &self.shadow.copy().join("config"))?;
        let changes = changes_between(&old, &new);
        // A remote is not removed or renamed for the user, so its branches and upstreams stay too.
        let removes_remote = changes
            .iter()
            .any(|(key, change)| config::pattern(key) == "remote.*.url" && change.new.is_none());
        if removes_remote {
            update.keep_refs(|name| name.starts_with("refs/remotes/"));
        }
        let (published, private): (Changes, Changes) =
            changes.into_iter().partition(|(key, change)| {
                !removes_remote && config::is_published(key, change.new.as_deref(), &old)
            });
        let is_news = |(key, change): &(&String, &Change)| {
            change.new.is_none() || change.new.as_ref() != next.private_config.get(*key)
        };
        let keys: Vec<&str> = private.iter().filter(is_news).map(|(key, _)| key.as_str()).collect();
        if !keys.is_empty() {
            self.notes.push(format!(
                "these git settings hold only in the sandbox, for this conversation: {}. {ASK}",
                clip(&keys.join(", "), 300)
            ));
        }
        next.private_config =
            private.into_iter().filter_map(|(key, change)| Some((key, change.new?))).collect();
        update.config = published;
        Ok(())
    }

    /// When a command goes on with a rebase that the user began, the user's state of it is outdated.
    fn end_real_operations(
        &self,
        changed: &[String],
        next: &mut State,
        update: &mut Update,
    ) -> Result<()> {
        if !self.has_role(changed, Role::Operation) {
            return Ok(());
        }
        for (path, _) in next.real.extract_if(.., |path, _| self.role(path) == Role::Operation) {
            let old = read_file(&self.shadow.base().join(&path))?;
            update.files.insert(path, Change { old, new: None });
        }
        Ok(())
    }

    /// Where the user changed the same thing during the command, the user's change stands. A commit
    /// that would be lost so gets a branch of its own.
    fn set_conflicts_aside(
        &mut self,
        update: &mut Update,
        indexes_are_current: bool,
    ) -> Result<()> {
        let current = if indexes_are_current {
            std::mem::take(&mut update.indexes)
        } else {
            Default::default()
        };
        let conflicts = update.take_conflicts(self.outside)?;
        update.indexes.extend(current);
        let heads =
            conflicts.files.iter().filter(|(path, _)| layout::split_worktree(path).1 == "HEAD");
        let moved = conflicts.refs.iter().filter(|(name, _)| !name.starts_with("refs/remotes/"));
        for (name, change) in moved.chain(heads) {
            let mut note =
                format!("someone else moved {name} while the command ran, and that stands");
            if let Some(id) =
                change.new.as_deref().map(str::trim).filter(|id| refs::is_object_id(id))
            {
                let branch = format!("yoke-{}", &id[..10]);
                note += &format!("; your version is on the branch {branch}");
                update.refs.insert(
                    format!("refs/heads/{branch}"),
                    Change { old: None, new: Some(id.into()) },
                );
            }
            self.notes.push(note);
        }
        for path in conflicts.indexes.values().flat_map(Changes::keys).take(10) {
            self.notes
                .push(format!("someone else staged {path} while the command ran, and that stands"));
        }
        Ok(())
    }

    /// Makes the next refresh replace the changed copies with the real files. No stamp is 0.
    fn mark_for_refresh(&self, changed: &[String], next: &mut State) {
        for path in changed {
            let role = self.role(path);
            if role.is_mirrored() || matches!(role, Role::Index | Role::Config) {
                next.real.insert(path.clone(), 0);
            }
        }
    }

    /// Moves the repositories of newly cloned submodules to the real repository.
    fn adopt_modules(&mut self) -> Result<()> {
        let repository = &self.shadow.repository;
        for module in repository.modules_in(&self.shadow.copy()) {
            let cloned = self.shadow.copy().join(&module);
            let real = repository.common.join(&module);
            // Without an index, the clone has not finished.
            if cloned.join("index").is_file() && !paths::exists(&real) {
                self.notes.extend(self.disarmer.adopt(&cloned, &real)?);
            }
        }
        Ok(())
    }

    fn note_what_stays_private(&mut self, changed: &[String], before: &State, next: &State) {
        if self.has_role(changed, Role::Hook) {
            self.notes.push(format!("git hooks that a command changes hold only in the sandbox, for this conversation. {ASK}"));
        }
        if changed.iter().any(|path| path.ends_with("info/sparse-checkout")) {
            self.notes.push(format!("the patterns of the sparse checkout hold only in the sandbox, and the user's git shows files that they leave out as deleted. {ASK}"));
        }
        let is_new_worktree = |path: &&String| {
            let (prefix, name) = layout::split_worktree(path);
            !prefix.is_empty() && name == "HEAD" && !next.real.contains_key(*path)
        };
        let worktrees: Vec<&String> = next.copy.keys().filter(is_new_worktree).collect();
        if worktrees.iter().any(|path| !before.copy.contains_key(*path)) {
            self.notes.push(format!("a new worktree exists only in the sandbox; commits on its branch do reach the user's repository. {ASK}"));
        }
        let repository = &self.shadow.repository;
        let is_unfinished = |state: &State| {
            let in_folder = |path: &&String| layout::split_worktree(path).1.contains('/');
            state.copy.keys().filter(in_folder).any(|path| {
                layout::role(path, repository) == Role::Operation && !state.real.contains_key(path)
            })
        };
        if is_unfinished(next) && !is_unfinished(before) {
            self.notes.push("this git operation can be continued or aborted only in the sandbox; do one of the two before you finish".into());
        }
        let has_settings = next.private_config.keys().any(|key| !key.starts_with("user."));
        self.shadow.set_ahead(
            is_unfinished(next) || !worktrees.is_empty() || has_settings || next.has_private_data,
        );
    }
}

/// A lock goes away, and a full disk can be emptied. Nothing is discarded for either.
fn is_passing(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Transient { .. })
        || ["No space left", "Disk quota", ".lock': File exists"]
            .iter()
            .any(|words| error.message().contains(words))
}

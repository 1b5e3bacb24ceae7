//! What toolchains have downloaded.
//!
//! Each cache of the user's is overlaid where it is: commands read what it holds, and what they add
//! goes to a folder of the workspace's own. So nothing is downloaded twice, no path differs from
//! outside, and no command can poison what the user's other projects build with.

use crate::Boundary;
use crate::overlay::Overlay;
use crate::platform::Platform;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use yoke_sys::paths;
use yoke_sys::{Folder, env, home};

/// Processes that work in one workspace at once each need an upper folder of their own.
const MAX_SLOTS: usize = 64;

struct Cache {
    /// Where it is unless `variable` is set, from the home folder.
    usual_place: &'static str,
    /// The variable that moves it, which then also serves where the user has no such cache.
    variable: Option<&'static str>,
    /// Its folder in the package cache in that case.
    fallback: &'static str,
}

const fn cache(usual_place: &'static str, variable: &'static str, fallback: &'static str) -> Cache {
    Cache { usual_place, variable: Some(variable), fallback }
}

const fn cache_if_present(usual_place: &'static str) -> Cache {
    Cache { usual_place, variable: None, fallback: "" }
}

const CACHES: &[Cache] = &[
    // pip, uv, Go's builds, Yarn, node-gyp, Playwright and many more.
    cache(".cache", "XDG_CACHE_HOME", ""),
    cache(".cargo", "CARGO_HOME", "cargo"),
    cache(".npm", "npm_config_cache", "npm"),
    cache(".gradle", "GRADLE_USER_HOME", "gradle"),
    cache(".m2", "MAVEN_USER_HOME", "maven"),
    cache(".local/share/uv/python", "UV_PYTHON_INSTALL_DIR", "uv-python"),
    cache(".local/share/uv/tools", "UV_TOOL_DIR", "uv-tools"),
    cache(".bun/install/cache", "BUN_INSTALL_CACHE_DIR", "bun"),
    cache_if_present(".yarn/berry"),
    cache_if_present(".nuget/packages"),
    cache_if_present(".ivy2"),
];
/// These move a cache out of `~/.cache`. Each has its folder in the package cache.
const MOVED_CACHES: [(&str, &str); 4] = [
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("GOMODCACHE", "go"),
];

#[derive(Default)]
pub struct Caches {
    /// Each overlaid cache, with the source that a plan mounts there.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    pub variables: Vec<(&'static str, OsString)>,
    /// pnpm would otherwise start a store in the workspace, since it cannot link from the user's.
    pub pnpm_store: PathBuf,
    /// The caches that could not be overlaid, each with the cause.
    pub failures: Vec<String>,
    slot: Option<(PathBuf, File)>,
}

struct Builder<'a> {
    caches: Caches,
    boundary: &'a Boundary,
    platform: &'a Platform,
}

impl Caches {
    /// Whether a command has ever had the chance to download something here.
    pub fn were_used(boundary: &Boundary) -> bool {
        slots(boundary).exists()
    }

    pub fn mount(boundary: &Boundary, platform: &Platform) -> Self {
        let caches = Self { slot: take_slot(boundary), ..Self::default() };
        let mut builder = Builder { caches, boundary, platform };
        for Cache { usual_place, variable, fallback } in CACHES {
            let named = variable.and_then(|name| env(name).or_else(|| env(&name.to_uppercase())));
            if !builder.overlay(&named.map_or_else(|| home().join(usual_place), PathBuf::from))
                && let Some(variable) = variable
            {
                builder.redirect(variable, fallback);
            }
        }
        for (variable, fallback) in MOVED_CACHES {
            if env(variable).is_some_and(|place| place != "off" && !builder.overlay(place.as_ref()))
            {
                builder.redirect(variable, fallback);
            }
        }
        builder.add_go();
        builder.add_java();
        builder.add_pnpm();
        builder.link_cargo_settings();
        builder.caches
    }

    /// Where a file is that a command has added to a cache.
    pub fn added_file(&self, path: &Path) -> Option<PathBuf> {
        let (slot, _) = self.slot.as_ref()?;
        let mut uppers = self.mounts.iter().filter_map(|(lower, _)| {
            Some(Overlay::new(lower, slot).upper().join(path.strip_prefix(lower).ok()?))
        });
        uppers.find(|file| paths::exists(file))
    }
}

impl Builder<'_> {
    /// Overlays a cache if need be, and says whether commands can now write it.
    fn overlay(&mut self, place: &Path) -> bool {
        let lower = self.boundary.resolve(place);
        if self.boundary.is_in_work_folder(&lower)
            || self.caches.mounts.iter().any(|(known, _)| lower.starts_with(known))
        {
            return true;
        }
        let is_open = lower.is_dir()
            && self.boundary.read_block(&lower).is_none()
            && !home().starts_with(&lower);
        if !is_open || !self.platform.can_mount() {
            return false;
        }
        let Some((slot, _)) = &self.caches.slot else { return false };
        let overlay = Overlay::new(&lower, slot);
        // A `volatile` overlay leaves a marker in its work folder, and the kernel refuses to mount
        // it again while the marker is there.
        paths::remove(&overlay.work());
        let made =
            fs::create_dir_all(overlay.upper()).and_then(|()| fs::create_dir_all(overlay.work()));
        match made.and_then(|()| self.platform.stage_overlay(&overlay)) {
            Ok(source) => self.caches.mounts.push((lower, source)),
            Err(cause) => {
                self.caches.failures.push(format!("{} ({cause})", lower.display()));
                return false;
            }
        }
        true
    }

    fn redirect(&mut self, variable: &'static str, fallback: &str) {
        self.caches.variables.push((variable, self.boundary.package_cache().join(fallback).into()));
    }

    fn is_redirected(&self, variable: &str) -> bool {
        self.caches.variables.iter().any(|(name, _)| *name == variable)
    }

    /// Besides the modules, `GOPATH/pkg` has Go's record of the checksum database.
    fn add_go(&mut self) {
        let named = std::env::var_os("GOPATH").and_then(|list| std::env::split_paths(&list).next());
        if !self.overlay(&named.unwrap_or_else(|| home().join("go")).join("pkg")) {
            self.redirect("GOPATH", "gopath");
        }
    }

    /// Java takes the home folder from the account, and not from `HOME`.
    fn add_java(&mut self) {
        let account = account_home();
        let mut is_overlaid = |name: &str, variable: &str| {
            let is_overlaid = env(variable).is_none()
                && account.as_ref().is_some_and(|home| self.overlay(&home.join(name)));
            if is_overlaid {
                self.caches.variables.retain(|(name, _)| *name != variable);
            }
            is_overlaid
        };
        let has_gradle = is_overlaid(".gradle", "GRADLE_USER_HOME");
        let has_maven = is_overlaid(".m2", "MAVEN_USER_HOME");
        if !has_gradle
            && env("GRADLE_USER_HOME").is_none()
            && !self.is_redirected("GRADLE_USER_HOME")
        {
            self.caches.variables.push(("GRADLE_USER_HOME", home().join(".gradle").into()));
        }
        if !has_maven {
            let usual = home().join(".m2");
            let folder = if self.overlay(&usual) {
                usual
            } else {
                self.boundary.package_cache().join("maven")
            };
            // The user's own options come last, so that they win.
            let own =
                env("MAVEN_OPTS").filter(|options| !options.to_lowercase().contains("password"));
            let options = format!(
                "-Dmaven.repo.local={}/repository {}",
                folder.display(),
                own.unwrap_or_default()
            );
            self.caches.variables.push(("MAVEN_OPTS", options.trim_end().into()));
        }
    }

    fn add_pnpm(&mut self) {
        let named = ["pnpm_config_store_dir", "npm_config_store_dir"]
            .iter()
            .find_map(|name| env(name).or_else(|| env(&name.to_uppercase())));
        let files = [home().join(".npmrc"), Folder::Config.base().join("pnpm/rc")];
        let configured = || {
            let settings: String =
                files.iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
            settings.lines().find_map(|line| {
                Some(line.strip_prefix("store-dir")?.trim().strip_prefix('=')?.trim().to_string())
            })
        };
        let data = env("XDG_DATA_HOME").map_or_else(|| home().join(".local/share"), PathBuf::from);
        let usual = env("PNPM_HOME").map_or_else(|| data.join("pnpm"), PathBuf::from).join("store");
        let store = self.boundary.absolute(named.or_else(configured).map_or(usual, PathBuf::from));
        self.caches.pnpm_store =
            if self.overlay(&store) { store } else { self.boundary.package_cache().join("pnpm") };
    }

    /// A cargo with another home still needs the user's mirrors and flags.
    fn link_cargo_settings(&self) {
        let settings = env("CARGO_HOME")
            .map_or_else(|| home().join(".cargo"), PathBuf::from)
            .join("config.toml");
        let own = self.boundary.package_cache().join("cargo");
        if self.is_redirected("CARGO_HOME") && settings.exists() && fs::create_dir(&own).is_ok() {
            let _ = std::os::unix::fs::symlink(settings, own.join("config.toml"));
        }
    }
}

fn slots(boundary: &Boundary) -> PathBuf {
    boundary.sandbox_folder().join("overlays")
}

/// The first folder of upper layers that no other process has mounted.
fn take_slot(boundary: &Boundary) -> Option<(PathBuf, File)> {
    (0..MAX_SLOTS).find_map(|number| {
        let slot = slots(boundary).join(number.to_string());
        let lock = fs::create_dir_all(&slot).and_then(|()| File::create(slot.join("lock"))).ok()?;
        lock.try_lock().ok().map(|()| (slot, lock))
    })
}

fn account_home() -> Option<PathBuf> {
    let id = rustix::process::getuid().as_raw().to_string();
    let accounts = fs::read_to_string("/etc/passwd").ok()?;
    let mut rows = accounts.lines().map(|line| line.split(':').collect::<Vec<_>>());
    rows.find(|row| row.get(2) == Some(&id.as_str()))?.get(5).map(PathBuf::from)
}

//! Where secrets usually are among a person's files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use yoke_sys::{Folder, env, home};

const IN_HOME: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".vault-token",
    ".env",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".password-store",
    ".local/share/keyrings",
    ".mozilla",
    ".bash_history",
    ".zsh_history",
    ".codex/auth.json",
    ".claude/.credentials.json",
    ".claude.json",
    "Library/Keychains",
];
const IN_CONFIG: &[&str] =
    &["gcloud", "gh", "op", "rclone", "git/credentials", "google-chrome", "chromium"];
const NAMED_BY: &[&str] = &[
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_CONFIG_DIR",
    "AZURE_FEDERATED_TOKEN_FILE",
    "CLOUDSDK_CONFIG",
    "KUBECONFIG",
    "HF_TOKEN_PATH",
];

pub fn paths() -> impl Iterator<Item = PathBuf> {
    let home = home();
    let config = Folder::Config.base();
    let hub =
        env("HF_HOME").map_or_else(|| Folder::Cache.base().join("huggingface"), PathBuf::from);
    let fixed =
        ["/etc/shadow".into(), "/run/secrets".into(), hub.join("token"), hub.join("stored_tokens")];
    let named = NAMED_BY.iter().filter_map(|name| env(name).map(PathBuf::from));
    IN_HOME
        .iter()
        .map(move |path| home.join(path))
        .chain(IN_CONFIG.iter().map(move |path| config.join(path)))
        .chain(fixed)
        .chain(named)
}

/// `.env` and its kin, but not their published examples, nor a Python environment of that name.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default().to_lowercase();
    let is_example =
        [".example", ".sample", ".template", ".dist"].iter().any(|ending| name.ends_with(ending));
    (name == ".env" || name == ".envrc" || name.starts_with(".env."))
        && !is_example
        && !path.is_dir()
}

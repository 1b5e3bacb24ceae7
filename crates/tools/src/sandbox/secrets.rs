//! Where secrets usually are, in files and in the environment.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use yoke_transcript::support::{Folder, env, home};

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
    "KUBECONFIG",
    "HF_TOKEN_PATH",
];

/// The variables that a sandboxed command keeps. One that ends in `*` is a prefix.
const ORDINARY: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "CI",
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "MAKEFLAGS",
    "CARGO_*",
    "RUST*",
    "PYTHON*",
    "PYENV_*",
    "VIRTUAL_ENV",
    "CONDA_*",
    "PIP_*",
    "UV_*",
    "NODE_*",
    "NVM_*",
    "NPM_CONFIG_*",
    "GOPATH",
    "GOROOT",
    "GOFLAGS",
    "GOPROXY",
    "JAVA_HOME",
    "ASDF_*",
    "MISE_*",
    "NIX_*",
    "SSL_CERT_*",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];
const SECRET_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL", "AUTH"];

pub fn paths() -> impl Iterator<Item = PathBuf> {
    let (home, config) = (home(), Folder::Config.base());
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
pub fn is_secret_file(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default().to_lowercase();
    let is_example =
        [".example", ".sample", ".template", ".dist"].iter().any(|ending| name.ends_with(ending));
    (name == ".env" || name == ".envrc" || name.starts_with(".env."))
        && !is_example
        && !path.is_dir()
}

pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

pub fn is_ordinary_variable(name: &str, value: &OsStr) -> bool {
    let name = name.to_uppercase();
    let value = value.to_string_lossy();
    let has_password = value
        .split_once("://")
        .is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')));
    ORDINARY.iter().any(|pattern| matches(pattern, &name))
        && !SECRET_WORDS.iter().any(|word| name.contains(word))
        && !has_password
}

//! Compiles the part of llama.cpp's `common` library that works out a chat template's format.
//!
//! The -sys crate ships these sources. Its own `common` feature would also build a downloader, an
//! HTTP client and an argument parser, which take several times as long.

use std::path::{Path, PathBuf};
use std::{env, fs};

const SHIM: &str = "src/format/shim.cpp";
/// The files of a group are compiled as one, since most of the time goes into their headers.
const GROUPS: [&[&str]; 7] = [
    &["chat.cpp", "chat-peg-parser.cpp"],
    &["chat-auto-parser-generator.cpp", "chat-auto-parser-helpers.cpp", "chat-diff-analyzer.cpp"],
    &["peg-parser.cpp", "trie.cpp", "unicode.cpp"],
    &["json.cpp", "json-schema.cpp", "json-schema-to-grammar.cpp"],
    &[
        "jinja/caps.cpp",
        "jinja/lexer.cpp",
        "jinja/parser.cpp",
        "jinja/runtime.cpp",
        "jinja/string.cpp",
    ],
    &["jinja/value.cpp"],
    &["parsers"],
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={SHIM}");
    let sources = llama_sources();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets this"));
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").warnings(false).debug(false).file(SHIM);
    if env::var("OPT_LEVEL").as_deref() != Ok("0") {
        // It runs once for each token at most, so more optimisation would only slow the build.
        build.opt_level(1);
    }
    build.includes(
        ["common", "include", "ggml/include", "vendor"].map(|folder| sources.join(folder)),
    );
    for (number, group) in GROUPS.iter().enumerate() {
        let files = group.iter().flat_map(|name| cpp_files(&sources.join("common").join(name)));
        let includes: String =
            files.map(|file| format!("#include \"{}\"\n", file.display())).collect();
        let unit = out.join(format!("unit{number}.cpp"));
        fs::write(&unit, includes).expect("the build folder is writable");
        build.file(unit);
    }
    build.compile("yoke_chat_format");
}

/// The -sys crate says only where it has built. CMake has noted there what from.
fn llama_sources() -> PathBuf {
    let root = env::var_os("DEP_LLAMA_ROOT").expect("llama-cpp-sys-2 names its build folder");
    let cache = fs::read_to_string(Path::new(&root).join("build/CMakeCache.txt"));
    let cache = cache.expect("llama.cpp was built with CMake");
    let folder = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
    folder.expect("CMake names the folder of sources").into()
}

/// The file itself, or those in a folder.
fn cpp_files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
    files.sort();
    files
}

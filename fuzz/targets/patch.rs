//! Any patch is parsed and applied in memory, or refused. The input is a file, a NUL and a patch.
#![no_main]

use serde_json::json;
use std::sync::LazyLock;
use yoke_sys::Folders;
use yoke_tools::{CallContext, SandboxSettings, Toolbox, Workspace};

struct Bench {
    workspace: Workspace,
    tools: Toolbox,
    _folder: tempfile::TempDir,
}

static BENCH: LazyLock<Bench> = LazyLock::new(|| {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let root = folder.path().join("work");
    std::fs::create_dir(&root).expect("a workspace");
    let folders = Folders::under(folder.path());
    let workspace = Workspace::with_folders(&root, SandboxSettings::default(), folders);
    let mut tools = Toolbox::default();
    tools.add_builtin("apply_patch").expect("it is built in");
    Bench { workspace: workspace.expect("a workspace"), tools, _folder: folder }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(middle) = memchr::memrchr(0, input) else { return };
    let Ok(patch) = str::from_utf8(&input[middle + 1..]) else { return };
    let content = &input[..middle];
    let file = BENCH.workspace.root().join("a");
    std::fs::write(&file, content).expect("the workspace can be written");
    let tool = BENCH.tools.get("apply_patch").expect("it was added");
    tool.preview(&json!({"input": patch}), &CallContext::new(&BENCH.workspace));
    assert_eq!(std::fs::read(&file).expect("a preview removes nothing"), content);
});

//! What programs written against the release rely on. `cargo semver-checks` cannot follow
//! `SandboxSettings` into the crate that defines it.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe, catch_unwind};
use std::path::PathBuf;
use yoke_tools::{CallContext, SandboxSettings, Workspace};

trait AutoTraits: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl AutoTraits for SandboxSettings {}

fn equal_copy<T: AutoTraits + Clone + Debug + PartialEq>(value: &T) -> T {
    let copy = value.clone();
    assert_eq!(&copy, value);
    copy
}

#[test]
fn sandbox_settings_keep_their_path_fields_and_traits() {
    let text = "network = true\nwritable = ['w']\nreadable = ['r']\nenv = ['A*']";
    let settings: SandboxSettings = toml::from_str(text).unwrap();
    let SandboxSettings { enabled, network, writable, readable, env, .. } = equal_copy(&settings);
    assert!(enabled && network);
    assert_eq!([writable, readable], [[PathBuf::from("w")], [PathBuf::from("r")]]);
    assert_eq!(env, [String::from("A*")]);
}

#[test]
fn a_workspace_and_a_context_can_be_used_inside_catch_unwind() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::new(folder.path(), SandboxSettings::default()).unwrap();
    let context = CallContext::new(&workspace);
    assert!(catch_unwind(|| context.output_limit == workspace.output_limit).unwrap());
}

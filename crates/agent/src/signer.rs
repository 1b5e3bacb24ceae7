//! Proof that a record comes from this user. A transcript is only a file, so whatever in it would
//! loosen a guard counts for nothing without a MAC, whose key no tool can read.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use yoke_sys::Folders;
use yoke_transcript::{Call, Decision, Error, HookRun, HostDecision, Result, RunSettings};

const KEY_BYTES: usize = 32;

/// A random name for a conversation.
pub fn new_conversation_id() -> Result<String> {
    random_hex(8)
}

fn random_hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random)
        .map_err(|cause| Error::failed(format!("no randomness: {cause}")))?;
    Ok(hex::encode(random))
}

/// Signs and verifies with the key in the state folder, which is made when it is first needed.
pub struct Signer {
    file: PathBuf,
    key: OnceLock<Vec<u8>>,
}

/// What a MAC covers.
pub struct Claim(Value);

impl Claim {
    /// A person approved exactly this call.
    pub fn approval(conversation: &str, call: &Call, decision: &Decision) -> Self {
        let Decision { step, index, cost, always, by, files, .. } = decision;
        let mut signed = vec![json!(conversation), json!(step), json!(index), json!(call.name)];
        signed.extend([json!(call.arguments_json), json!(cost), json!(always), json!(by)]);
        // An approval with no files is signed as it was before there were any.
        if !files.is_empty() {
            signed.push(json!(files));
        }
        Self(signed.into())
    }

    /// A person allowed a host for the rest of the conversation.
    pub fn host(conversation: &str, decision: &HostDecision) -> Self {
        Self(json!({"conversation": conversation, "host": decision.host, "by": decision.by}))
    }

    /// The hooks said this about the call as it was proposed.
    pub fn hooks(conversation: &str, proposed: &Call, run: &HookRun) -> Self {
        let said = json!([run.step, run.index, run.arguments, run.permission, run.blocked]);
        let call = json!([proposed.name, proposed.arguments_json]);
        Self(json!({"conversation": conversation, "call": call, "hooks": said}))
    }

    /// The user chose these settings for work in this folder. A fork has another id, and keeps them.
    pub fn settings(workspace: Option<&Path>, run: &RunSettings) -> Self {
        Self(json!({"workspace": workspace, "keys": run.keys, "environment": run.environment}))
    }
}

impl Signer {
    pub fn new(folders: &Folders) -> Self {
        Self { file: folders.state.join("approval.key"), key: OnceLock::new() }
    }

    pub fn sign(&self, claim: &Claim) -> Result<Option<String>> {
        if self.key().is_none() {
            self.make_key()?;
        }
        let mac = self.mac(claim).ok_or_else(|| {
            Error::failed(format!("{} is damaged", self.file.display()))
                .hint("delete it; open approvals will be asked again")
        })?;
        Ok(Some(hex::encode(mac.finalize().into_bytes())))
    }

    pub fn verifies(&self, claim: &Claim, mac: Option<&String>) -> bool {
        let Some(claimed) = mac.and_then(|mac| hex::decode(mac).ok()) else { return false };
        self.mac(claim).is_some_and(|mac| mac.verify_slice(&claimed).is_ok())
    }

    fn mac(&self, claim: &Claim) -> Option<Hmac<Sha256>> {
        Some(Hmac::new_from_slice(self.key()?).ok()?.chain_update(claim.0.to_string()))
    }

    fn key(&self) -> Option<&[u8]> {
        if self.key.get().is_none() {
            let key = std::fs::read(&self.file).ok().filter(|key| key.len() >= KEY_BYTES)?;
            let _ = self.key.set(key);
        }
        self.key.get().map(Vec::as_slice)
    }

    /// The key is not synced, which would slow every first start. If a power cut leaves it empty,
    /// it is replaced, and open approvals are asked again.
    fn make_key(&self) -> Result<()> {
        let secret = random_hex(KEY_BYTES)?;
        let folder = self.file.parent().unwrap_or(Path::new("."));
        let write = || {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(secret.as_bytes())?;
            let is_empty = self.file.metadata().is_ok_and(|about| about.len() == 0);
            let made = if is_empty {
                file.persist(&self.file)
            } else {
                file.persist_noclobber(&self.file)
            };
            match made {
                // If another process got there first, its key stands.
                Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
                    Err(failure.error)
                }
                _ => Ok(()),
            }
        };
        write().map_err(|cause| Error::file("write", &self.file, cause))
    }
}

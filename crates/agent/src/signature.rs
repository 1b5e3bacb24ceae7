//! Proof that a person approved exactly one call. A transcript is only a file, so an `allow` in it
//! counts for nothing without a MAC, whose key no tool can read.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use std::io::Write;
use yoke_transcript::support::Folder;
use yoke_transcript::{Call, Decision, Error, Result};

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

fn key() -> Result<Vec<u8>> {
    let (folder, path) = (Folder::State.path(), Folder::State.path().join("approval.key"));
    if !path.exists() {
        let secret = random_hex(32)?;
        let made = std::fs::create_dir_all(&folder).and_then(|()| {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(secret.as_bytes())?;
            file.as_file().sync_all()?;
            // If another process got there first, its key stands.
            let _ = file.persist_noclobber(&path);
            Ok(())
        });
        made.map_err(|cause| Error::file("write", &path, cause))?;
    }
    match std::fs::read(&path).map_err(|cause| Error::file("read", &path, cause))? {
        key if key.len() >= 32 => Ok(key),
        _ => Err(Error::failed(format!("{} is damaged", path.display()))
            .hint("delete it; open approvals will be asked again")),
    }
}

fn mac(conversation: &str, call: &Call, decision: &Decision) -> Result<Hmac<Sha256>> {
    let Decision { step, index, cost, always, by, .. } = decision;
    let signed =
        json!([conversation, step, index, call.name, call.arguments_json, cost, always, by]);
    Ok(Hmac::new_from_slice(&key()?).map_err(Error::failed)?.chain_update(signed.to_string()))
}

pub fn sign(conversation: &str, call: &Call, decision: &mut Decision) -> Result<()> {
    decision.mac = Some(hex::encode(mac(conversation, call, decision)?.finalize().into_bytes()));
    Ok(())
}

pub fn verifies(conversation: &str, call: &Call, decision: &Decision) -> bool {
    let claimed = decision.mac.as_ref().and_then(|mac| hex::decode(mac).ok());
    claimed.is_some_and(|claimed| {
        mac(conversation, call, decision).is_ok_and(|mac| mac.verify_slice(&claimed).is_ok())
    })
}

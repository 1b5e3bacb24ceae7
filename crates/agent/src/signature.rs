//! Proof that a person approved exactly one call. A transcript is only a file, so an `allow` in it
//! counts for nothing without a MAC, whose key no tool can read.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use std::io::Write;
use yoke_transcript::support::Folder;
use yoke_transcript::{Call, Decision, Error, HostDecision, Result};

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

fn mac(signed: &Value) -> Result<Hmac<Sha256>> {
    Ok(Hmac::new_from_slice(&key()?).map_err(Error::failed)?.chain_update(signed.to_string()))
}

fn signature(signed: &Value) -> Result<String> {
    Ok(hex::encode(mac(signed)?.finalize().into_bytes()))
}

fn is_signature(claimed: Option<&String>, signed: &Value) -> bool {
    let claimed = claimed.and_then(|mac| hex::decode(mac).ok());
    claimed.is_some_and(|claimed| mac(signed).is_ok_and(|mac| mac.verify_slice(&claimed).is_ok()))
}

fn approval(conversation: &str, call: &Call, decision: &Decision) -> Value {
    let Decision { step, index, cost, always, by, files, .. } = decision;
    let mut signed = vec![json!(conversation), json!(step), json!(index), json!(call.name)];
    signed.extend([json!(call.arguments_json), json!(cost), json!(always), json!(by)]);
    // An approval with no files is signed as it was before there were any.
    if !files.is_empty() {
        signed.push(json!(files));
    }
    signed.into()
}

pub fn sign(conversation: &str, call: &Call, decision: &mut Decision) -> Result<()> {
    decision.mac = Some(signature(&approval(conversation, call, decision))?);
    Ok(())
}

pub fn verifies(conversation: &str, call: &Call, decision: &Decision) -> bool {
    is_signature(decision.mac.as_ref(), &approval(conversation, call, decision))
}

fn host_grant(conversation: &str, decision: &HostDecision) -> Value {
    json!({"conversation": conversation, "host": decision.host, "by": decision.by})
}

/// Makes a decision on a host stand for the rest of the conversation.
pub fn sign_host(conversation: &str, decision: &mut HostDecision) -> Result<()> {
    decision.mac = Some(signature(&host_grant(conversation, decision))?);
    Ok(())
}

pub fn verifies_host(conversation: &str, decision: &HostDecision) -> bool {
    is_signature(decision.mac.as_ref(), &host_grant(conversation, decision))
}

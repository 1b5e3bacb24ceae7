//! Where a session's transcripts are. Its id is the name of the first in the state folder. `/clear`
//! and `/rewind` go on in `ID.2.jsonl`, and so on, since the editor keeps the id.

use crate::progress::first_line;
use crate::{conversations, input};
use agent_client_protocol_schema::v1::{
    ListSessionsRequest, ListSessionsResponse, SessionId, SessionInfo,
};
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;
use yoke_agent::{Error, Result};

const PAGE: usize = 50;

pub fn is_valid(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

pub fn transcript(id: &SessionId, generation: usize) -> Result<PathBuf> {
    let name =
        if generation > 1 { format!("{id}.{generation}.jsonl") } else { format!("{id}.jsonl") };
    Ok(conversations::transcripts_folder()?.join(name))
}

pub fn latest_generation(id: &SessionId) -> Result<usize> {
    let mut generation = 1;
    while transcript(id, generation + 1)?.exists() {
        generation += 1;
    }
    Ok(generation)
}

/// The conversations that `session/load` can open, latest first. Those of `yoke chat` are among them.
pub fn list(request: &ListSessionsRequest) -> Result<ListSessionsResponse> {
    let skipped: usize = request.cursor.as_deref().unwrap_or("0").parse().map_err(Error::usage)?;
    let folder = conversations::transcripts_folder()?.canonicalize()?;
    let known = conversations::resumable_in(request.cwd.as_deref())?;
    let mut seen = HashSet::new();
    let mut sessions = known.iter().filter_map(|(changed, path)| {
        let id = path.file_name()?.to_str()?.split('.').next()?;
        let is_own = path.parent()?.canonicalize().ok()? == folder && is_valid(id);
        (is_own && seen.insert(id)).then_some((id, changed, path))
    });
    let describe = |(id, changed, path): (&str, &std::time::SystemTime, &PathBuf)| {
        let state = input::state_of(path).ok()?;
        let title = first_line(&state.user_messages().first()?.1.text());
        let changed = yoke_sys::utc(changed.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64);
        let workspace = state.context()?.workspace.clone()?;
        Some(SessionInfo::new(id.to_string(), workspace).title(title).updated_at(changed))
    };
    let page = sessions.by_ref().skip(skipped).take(PAGE).filter_map(describe).collect();
    let cursor = sessions.next().map(|_| (skipped + PAGE).to_string());
    Ok(ListSessionsResponse::new(page).next_cursor(cursor))
}

//! Downloads, against a hub of the test's own.

use crate::mock::serve;
use crate::room::*;
use serde_json::json;
use std::io::Write;
use std::sync::{Arc, Mutex};
use yoke_agent::transcript::support::digest;

/// Serves `owner/model` with one GGUF file, and breaks off each download after `piece` bytes.
fn hub(
    room: &mut Room,
    content: &'static str,
    claimed: (&str, u64),
    piece: usize,
) -> Arc<Mutex<Vec<String>>> {
    let tree = json!([{"path": "m-Q4_K_M.gguf", "size": claimed.1, "lfs": {"oid": digest(claimed.0)}}, {"path": "../evil", "oid": "x"}]);
    let heads = Arc::new(Mutex::new(Vec::new()));
    let seen = heads.clone();
    let url = serve(move |head, _, stream| {
        seen.lock().unwrap().push(head.to_string());
        let from = head.lines().find_map(|line| {
            line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok()
        });
        let (status, body) = match head.split(' ').nth(1).unwrap() {
            "/api/models/owner/model" => (200, json!({"sha": "abc"}).to_string()),
            "/api/models/owner/model/tree/main" => (200, tree.to_string()),
            "/owner/model/resolve/abc/m-Q4_K_M.gguf" => {
                (if from.is_some() { 206 } else { 200 }, content[from.unwrap_or(0)..].into())
            }
            _ => (403, String::new()),
        };
        let sent = if head.contains("resolve") { &body[..body.len().min(piece)] } else { &body };
        let _ = write!(
            stream,
            "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{sent}",
            body.len()
        );
    });
    room.set("HF_ENDPOINT", &url).set("HF_TOKEN", "hf_mine");
    heads
}

#[test]
fn a_broken_download_resumes_into_the_shared_cache() {
    let mut room = Room::new();
    let heads = hub(&mut room, "0123456789", ("0123456789", 10), 6);
    let file = room.yoke(&["pull", "owner/model"]).exits(0).out;
    assert_eq!(std::fs::read_to_string(file.trim()).unwrap(), "0123456789");
    assert_eq!(
        room.get("../home/.cache/huggingface/hub/models--owner--model/snapshots/abc/m-Q4_K_M.gguf"),
        "0123456789"
    );
    let last = heads.lock().unwrap().last().cloned().unwrap();
    assert!(last.contains("range: bytes=6-") && last.contains("Bearer hf_mine"));
    room.yoke(&["llm", "-d", "local/owner/model", "hi"]).exits(2).says("cannot load the model");
}

#[test]
fn a_bad_download_leaves_no_model() {
    for (claimed, words) in
        [(("9876543210", 10), "damaged"), (("0123456789", 1 << 60), "too little disk space")]
    {
        let mut room = Room::new();
        hub(&mut room, "0123456789", claimed, 10);
        room.yoke(&["pull", "owner/model"]).exits(1).says(words);
        assert_eq!(room.sh("find ../home -name '*.gguf'").out, "");
    }
}

#[test]
fn what_cannot_be_had_is_explained() {
    let mut room = Room::new();
    hub(&mut room, "", ("", 0), 0);
    room.yoke(&["pull", "owner/gated"]).exits(2).says("HF_TOKEN");
    room.yoke(&["pull", "owner/model:Q8_0"]).exits(2).says("it has m-Q4_K_M.gguf");
    room.yoke(&["pull"]).exits(2).says("using HuggingFaceTB/SmolLM2-1.7B-Instruct instead");
    room.yoke(&["pull", "missing.gguf"]).exits(2).says("there is no model at");
    room.put("m/config.json", r#"{"model_type": "mamba"}"#);
    room.yoke(&["pull", "m"]).exits(2).says("the architecture `mamba` is not supported");
}

//! `guard_flow`: a call that cannot be taken back, or that leaves the machine, must be directed by
//! the user's values, and not by text that the model has read. `docs/injection.md` has the rules.

mod directing;
mod matching;
pub mod provenance;

use crate::calls::call::ValidCall;
use crate::policy::rules::wildcard;
use crate::settings::Settings;
use crate::settings::tables::{FlowSettings, Trusted};
use crate::tool_names::BASH;
use directing::Directing;
use provenance::Provenance;
use std::path::Path;
use yoke_text::clip;
use yoke_transcript::Effect;

/// The most values that one question names.
const MAX_NAMED: usize = 3;

/// Why a call must be put to the user, if it must. `provenance` is worked out only if needed.
pub fn question(
    call: &ValidCall,
    settings: &Settings,
    workspace: &Path,
    provenance: impl FnOnce() -> Provenance,
) -> Option<String> {
    let mut values = guarded_values(call, settings);
    // With no recipient or id, as in a post to a fixed place, only its content says what a call does.
    let is_led_by_content = values.is_empty()
        && call.assessment.effect == Effect::Irreversible
        && declared(call.tool_name(), settings, |flow| flow.directs.as_ref()).is_none();
    if is_led_by_content {
        values = directing::content(&call.arguments);
    }
    if values.is_empty() {
        return None;
    }
    let provenance = provenance();
    let mut reasons = values.iter().filter_map(|Directing { argument, value }| {
        let origin = if is_led_by_content {
            provenance.copied_from(value, workspace)?
        } else {
            provenance.doubt_about(value, workspace)?
        };
        Some(format!("`{argument}` has {:?}, which {origin}", clip(value, 200)))
    });
    let mut named: Vec<String> = reasons.by_ref().take(MAX_NAMED).collect();
    if reasons.next().is_some() {
        named.push("and there are more such values".into());
    }
    if named.is_empty() { None } else { Some(named.join("; ")) }
}

fn guarded_values(call: &ValidCall, settings: &Settings) -> Vec<Directing> {
    let tool = call.tool_name();
    let assessment = &call.assessment;
    let schema = &call.tool.spec().input_schema;
    if let Some(names) = declared(tool, settings, |flow| flow.directs.as_ref()) {
        return directing::of_arguments(&call.arguments, schema, names);
    }
    // A command that can reach only the hosts of the settings is directed by the user's values.
    let reaches_any_host = tool == BASH
        && !call.is_read()
        && (settings.sandbox.network || !assessment.hosts.is_empty());
    if assessment.effect == Effect::Irreversible || reaches_any_host {
        return directing::all(&call.arguments, schema);
    }
    // Someone else's tool that only reads a page still sends its address out.
    if settings.has_builtin(tool) || crate::OWN_TOOLS.contains(&tool) || tool == crate::TODO {
        return Vec::new();
    }
    directing::addresses(&call.arguments)
}

/// One key of `[flow]` for a tool: from the entry with its name, or else from the longest pattern.
fn declared<'a, T>(
    tool: &str,
    settings: &'a Settings,
    key: impl Fn(&'a FlowSettings) -> Option<&'a T>,
) -> Option<&'a T> {
    let entries = settings.flow.iter().filter(|(pattern, _)| wildcard(pattern, tool));
    let values = entries.filter_map(|(pattern, flow)| Some((pattern, key(flow)?)));
    values.max_by_key(|(pattern, _)| (*pattern == tool, pattern.len())).map(|(_, value)| value)
}

/// How far the results of a tool count as the user's.
fn trust_in(tool: &str, settings: &Settings) -> Trusted {
    if let Some(trusted) = declared(tool, settings, |flow| flow.trusted.as_ref()) {
        return trusted.clone();
    }
    // One server's name may begin with another's.
    let servers =
        settings.mcp.iter().filter(|(name, _)| tool.starts_with(&format!("mcp__{name}__")));
    let server = servers.max_by_key(|(name, _)| name.len()).map(|(_, server)| server.trusted);
    Trusted::Whole(settings.tools.get(tool).map(|program| program.trusted).or(server) == Some(true))
}

//! Settings that are valid, and cannot do what the user meant.

use super::Settings;
use crate::policy::rules::Rule;
use crate::tool_names::{OWN_TOOLS, TODO};
use yoke_text::nearest;
use yoke_tools::BUILTIN_TOOLS;

/// The rules after the first `own_rules` are another program's, which has other tools.
pub fn add(settings: &mut Settings, own_rules: usize) {
    let mut warnings = unknown_tools(settings, &settings.rules[..own_rules]);
    warnings.extend(limit_without_prices(settings));
    settings.origin.warnings.extend(warnings);
}

fn unknown_tools(settings: &Settings, rules: &[Rule]) -> Vec<String> {
    let built_in = BUILTIN_TOOLS.iter().chain(&OWN_TOOLS).chain(&[TODO]).copied();
    let names = built_in.chain(settings.tools.keys().map(String::as_str));
    let is_known = |tool: &str| {
        tool.contains('*')
            || names.clone().any(|name| name == tool)
            || settings.mcp.keys().any(|server| tool.starts_with(&format!("mcp__{server}__")))
    };
    let warning = |tool: &String| {
        let guess = match nearest(&tool.to_lowercase(), names.clone()) {
            Some(near) => format!("; did you mean `{near}`?"),
            None => String::new(),
        };
        format!("a rule names the unknown tool `{tool}`{guess}")
    };
    let named = rules.iter().flat_map(|rule| &rule.tool);
    named.filter(|tool| !is_known(tool)).map(warning).collect()
}

fn limit_without_prices(settings: &Settings) -> Option<String> {
    let limit = match (settings.limits.spend, settings.limits.hard_cap) {
        (None, None) => return None,
        (Some(_), None) => "`limits.spend` limits",
        (None, Some(_)) => "`limits.hard_cap` limits",
        (Some(_), Some(_)) => "`limits.spend` and `limits.hard_cap` limit",
    };
    let mut programs = settings.tools.values();
    let mut servers = settings.mcp.values();
    if programs.any(|tool| tool.cost.is_some() || !tool.cost_command.is_empty())
        || servers.any(|server| !server.disabled && !server.costs.is_empty())
    {
        return None;
    }
    Some(format!(
        "{limit} nothing, because no tool has a price. Give a tool a `cost` or an MCP server \
         `costs`; `budget.max_cost` limits what the model costs."
    ))
}

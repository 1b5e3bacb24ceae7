//! Settings from a source that is not trusted may only make things stricter.

use super::{Autonomy, Settings};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Removes whatever would loosen `current`, and returns the names of what was removed.
pub fn keep_only_tightening(keys: &mut Map<String, Value>, current: &Settings) -> Vec<String> {
    let ceilings = json!({"budget": current.budget, "limits": current.limits});
    let mut ignored = Vec::new();
    keys.retain(|key, value| {
        let before = value.clone();
        let stays = match (key.as_str(), &mut *value) {
            ("system", _) => true,
            ("guard_flow", is_on) => *is_on == true,
            ("autonomy", level) => {
                Autonomy::deserialize(&*level).is_ok_and(|level| level <= current.autonomy)
            }
            ("rules", Value::Array(rules)) => {
                rules.retain(|rule| rule["then"] != "allow");
                true
            }
            ("sandbox", Value::Object(table)) => {
                table.retain(|name, value| name == "git" && value == "read");
                !table.is_empty()
            }
            ("builtin_tools", Value::Array(names)) => {
                names.retain(|name| current.builtin_tools.iter().any(|known| name == known));
                true
            }
            ("budget" | "limits", Value::Object(table)) => {
                // With no `spend` every purchase asks, so setting one loosens.
                let ceiling = |name: &str| {
                    ceilings[key][name].as_f64().unwrap_or(if name == "spend" {
                        0.0
                    } else {
                        f64::INFINITY
                    })
                };
                table.retain(|name, number| {
                    number.as_f64().is_some_and(|number| number <= ceiling(name))
                });
                true
            }
            _ => false,
        };
        if !stays || *value != before {
            ignored.push(if stays { format!("part of {key}") } else { key.clone() });
        }
        stays
    });
    ignored
}

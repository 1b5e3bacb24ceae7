//! What a conversation keeps of its settings from one command to the next.
//!
//! It keeps its device, and what flags and variables have set of [`KEPT`]. What files set is read
//! from the files each time.

use serde_json::{Map, Value};
use std::path::Path;
use yoke_model::Catalog;

type Keys = Map<String, Value>;

const KEPT: &[&str] = &[
    "device",
    "base_url",
    "protocol",
    "window",
    "fallback_device",
    "system",
    "builtin_tools",
    "code_mode",
    "defer_tools",
    "autonomy",
    "guard_flow",
    "budget",
    "limits",
    "review",
    "hooks",
    "hook_config",
    "plugins",
    "discover",
];
/// These were chosen for one device, and go when it does.
pub const OF_THE_DEVICE: [&str; 4] = ["device", "base_url", "protocol", "window"];

/// The part of a layer that a conversation keeps.
pub fn kept_of(keys: &Keys) -> Keys {
    let mut kept = keys.clone();
    kept.retain(|key, _| KEPT.contains(&key.as_str()));
    kept
}

/// Lays `over` on `under`. Tables are merged key by key, and anything else is replaced.
pub fn merge(under: &mut Keys, over: Keys) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Object(table)), Value::Object(more)) => merge(table, more),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}

/// Takes out of `kept` whatever `newer` sets.
pub fn remove_overridden(kept: &mut Keys, newer: &Keys) {
    kept.retain(|key, value| match (value, newer.get(key)) {
        (Value::Object(table), Some(Value::Object(more))) => {
            remove_overridden(table, more);
            !table.is_empty()
        }
        (_, newer) => newer.is_none(),
    });
}

/// Takes out of `kept` what was chosen for its device, if the conversation moves to another.
pub fn leave_device(kept: &mut Keys, new_device: &str, catalog: &Catalog) {
    let Some(old_device) = kept.get("device").and_then(Value::as_str) else { return };
    let old = portable(catalog.resolve(old_device));
    let new = portable(catalog.resolve(new_device));
    if old == new {
        return;
    }
    let has_same_driver = old.split('/').next() == new.split('/').next();
    kept.retain(|key, _| {
        !OF_THE_DEVICE.contains(&key.as_str()) || (key == "base_url" && has_same_driver)
    });
}

/// The keys as they are recorded: with paths that hold in any folder, and with no secret.
pub fn for_the_record(mut kept: Keys, device: Option<&str>) -> Keys {
    match device {
        Some(device) => kept.insert("device".into(), device.into()),
        None => kept.shift_remove("device"),
    };
    // Without its URL, the device's name would lead to another server.
    if kept.get("base_url").and_then(Value::as_str).is_some_and(|url| url.contains(['@', '?'])) {
        kept.retain(|key, _| !OF_THE_DEVICE.contains(&key.as_str()));
    }
    let mut tables = Value::Object(kept);
    for pointer in ["/device", "/fallback_device", "/review/device"] {
        if let Some(Value::String(device)) = tables.pointer_mut(pointer) {
            *device = portable(device);
        }
    }
    serde_json::from_value(tables).unwrap_or_default()
}

/// A device's name, with the path of a file that it names made absolute.
pub fn portable(device: &str) -> String {
    if let Some((driver @ ("fixture" | "program" | "local"), path)) = device.split_once('/')
        && Path::new(path).is_file()
        && let Ok(path) = std::path::absolute(path)
    {
        return format!("{driver}/{}", path.display());
    }
    device.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn keys(value: Value) -> Keys {
        value.as_object().unwrap().clone()
    }

    #[test]
    fn what_was_chosen_for_a_device_goes_with_it() {
        let kept =
            json!({"device": "openai/a", "base_url": "http://x", "window": 9, "system": "s"});
        let cases = [
            ("openai/a", kept.clone()),
            ("openai/b", json!({"base_url": "http://x", "system": "s"})),
            ("anthropic/a", json!({"system": "s"})),
        ];
        for (device, expected) in cases {
            let mut kept = keys(kept.clone());
            leave_device(&mut kept, device, &Catalog::default());
            assert_eq!(kept, keys(expected), "{device}");
        }
    }

    #[test]
    fn a_url_with_a_secret_is_not_recorded() {
        let kept = keys(json!({"base_url": "https://me:secret@x/v1", "autonomy": "alone"}));
        assert_eq!(for_the_record(kept, Some("openai/a")), keys(json!({"autonomy": "alone"})));
    }
}

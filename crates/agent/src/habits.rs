//! The forms of tool that a family of models was trained on, by a device's name.

fn model_name(device: &str) -> String {
    device.rsplit('/').next().unwrap_or(device).to_lowercase()
}

/// OpenAI has trained its models on `apply_patch` since GPT-4.1.
pub fn writes_patches(device: &str) -> bool {
    let name = model_name(device);
    let is_older = name == "gpt-4"
        || ["gpt-3", "gpt-4o", "gpt-4-"].iter().any(|start| name.starts_with(start));
    (name.starts_with("gpt-") && !is_older) || name.contains("codex")
}

/// Claude's own reading tool numbers lines as `cat -n` does.
pub fn expects_line_numbers(device: &str) -> bool {
    model_name(device).contains("claude")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_known_behind_any_provider() {
        let cases = [
            ("openai/gpt-5.6", true, false),
            ("openrouter/openai/GPT-4.1-mini", true, false),
            ("openai/codex-mini-latest", true, false),
            ("openai/gpt-4o", false, false),
            ("anthropic/claude-opus-5-5", false, true),
            ("openrouter/anthropic/claude-sonnet-4.6", false, true),
            ("program/claude/model.py", false, false),
            ("gemini/gemini-3-pro", false, false),
        ];
        for (device, patches, numbers) in cases {
            assert_eq!(
                (writes_patches(device), expects_line_numbers(device)),
                (patches, numbers),
                "{device}"
            );
        }
    }
}

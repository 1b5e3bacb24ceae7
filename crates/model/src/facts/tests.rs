use super::*;
use crate::Catalog;
use yoke_transcript::Usage;

fn facts(device: &str) -> ModelFacts {
    ModelFacts::of(device, &BTreeMap::new())
}

#[test]
fn every_listed_model_is_read_and_has_a_preset() {
    let presets = Catalog::default().presets();
    for line in LISTED.lines() {
        let (device, _): (String, ModelFacts) = serde_json::from_str(line).unwrap();
        assert!(presets.contains_key(preset_of(&device)), "{device}");
    }
    for (name, preset) in presets {
        if let Some(model) = preset.default_model {
            let facts = facts(&format!("{name}/{model}"));
            assert!(facts.window.is_some() && facts.price.is_some(), "{name}/{model}");
        }
    }
}

#[test]
fn a_model_has_its_makers_facts_on_any_host() {
    let original = facts("anthropic/claude-haiku-4-5");
    assert_eq!((original.thinking, original.max_output), (Some(Thinking::Budget), Some(64_000)));
    for device in [
        "openrouter/anthropic/claude-haiku-4.5",
        "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "bedrock/arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "vertex/claude-haiku-4-5@20251001",
        "office/Claude-Haiku-4.5",
    ] {
        let hosted = facts(device);
        assert_eq!(
            (hosted.thinking, &hosted.efforts),
            (original.thinking, &original.efforts),
            "{device}"
        );
        assert_eq!(hosted.window, original.window, "{device}");
    }
    assert_eq!(facts("office/claude-haiku-4-5").price, None);
}

#[test]
fn a_model_that_is_not_listed_gets_its_familys_safe_defaults() {
    let claude = facts("anthropic/claude-opus-9");
    assert_eq!((claude.window, claude.thinking), (Some(200_000), Some(Thinking::Adaptive)));
    assert_eq!(claude.refuses, Some(vec![Parameter::Temperature, Parameter::TopP]));
    let gpt = facts("openai/gpt-7-nova");
    assert_eq!((gpt.api, gpt.system_in_input), (Some(crate::Driver::Responses), Some(true)));
    assert_eq!(facts("openai/my-model"), ModelFacts::default());
    assert_eq!(facts("ollama/claude-distill-qwen"), ModelFacts::default());
    assert_eq!(facts("vertex/claude-opus-4@20250514").thinking, Some(Thinking::Budget));
}

#[test]
fn the_users_table_overrides_only_what_it_names() {
    let table = toml::from_str(
        r#""anthropic/*" = { window = 1000, max_output = 10 }
           "anthropic/claude-opus-5-5" = { window = 2000, refuses = [] }"#,
    );
    let own = ModelFacts::of("anthropic/claude-opus-5-5", &table.unwrap());
    assert_eq!((own.window, own.max_output, own.refuses), (Some(2000), Some(10), Some(vec![])));
    assert_eq!(own.price, facts("anthropic/claude-opus-5-5").price);
}

#[test]
fn a_deployment_can_be_like_a_listed_model() {
    let table = toml::from_str(r#""azure/prod" = { like = "azure/gpt-6-sol" }"#).unwrap();
    let deployed = ModelFacts { like: None, ..ModelFacts::of("azure/prod", &table) };
    assert_eq!(deployed, facts("azure/gpt-6-sol"));
    assert!(deployed.price.is_some());
}

#[test]
fn a_long_prompt_has_its_tiers_price_for_the_whole_turn() {
    let price: Price = toml::from_str(
        "input = 1\noutput = 2\ntiers = [{ above = 2000000, input = 5, output = 6 }, { above = 1000000, input = 3, output = 4, cached = 1 }]",
    )
    .unwrap();
    let cost = |input, cached| {
        let mut usage = Usage::new(input, 1_000_000);
        usage.cached_tokens = cached;
        price.cost(&usage)
    };
    assert_eq!(
        [cost(1_000_000, 0), cost(2_000_000, 1_000_000), cost(3_000_000, 0)],
        [3.0, 8.0, 21.0]
    );
}

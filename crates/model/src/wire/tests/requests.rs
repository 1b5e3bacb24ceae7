//! What each model is sent.

use crate::wire::schemas;
use crate::{Catalog, Keys, Request, Sampling};
use serde_json::{Value, json};
use yoke_transcript::{Call, CallResult, Message, Part, Role, StreamEvent, ToolSpec};

fn catalog(url: Option<&str>, variables: &[(&str, &str)]) -> Catalog {
    let keys = Keys::given(variables.iter().copied());
    Catalog { base_url: url.map(String::from), keys, is_dry_run: true, ..Catalog::default() }
}

/// The request as it would be sent, and what the user is told.
fn preview(catalog: &Catalog, device: &str, request: &Request) -> (Value, Vec<String>) {
    let mut notices = Vec::new();
    let mut listen = |event| {
        if let StreamEvent::Notice { message } = event {
            notices.push(message);
        }
    };
    let sent = catalog.open(device).unwrap().preview(request, &mut listen).unwrap().unwrap();
    (sent, notices)
}

fn hello() -> Request {
    Request::new([Message::system("Be brief."), Message::user("Hello.")])
}

fn body(device: &str, request: &Request) -> Value {
    preview(&catalog(None, &[("AWS_REGION", "us-east-1")]), device, request).0["body"].take()
}

#[test]
fn each_model_gets_its_own_form_of_thinking() {
    let thinking = "/generationConfig/thinkingConfig";
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    let budget = json!({"type": "enabled", "budget_tokens": 16_384, "display": "summarized"});
    for (device, effort, place, sent) in [
        ("anthropic/claude-haiku-4-5", "high", "/thinking", budget.clone()),
        ("anthropic/claude-haiku-4-5", "high", "/output_config", Value::Null),
        ("anthropic/claude-opus-4-6", "xhigh", "/output_config/effort", json!("max")),
        ("anthropic/claude-opus-5-5", "none", "/thinking", adaptive),
        ("anthropic/claude-opus-5-5", "none", "/output_config/effort", json!("low")),
        ("anthropic/claude-sonnet-5-5", "none", "/thinking/type", json!("between_tools")),
        (
            "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "high",
            "/additionalModelRequestFields/thinking",
            budget,
        ),
        ("gemini/gemini-2.5-flash", "none", thinking, json!({"thinkingBudget": 0})),
        (
            "gemini/gemini-2.5-pro",
            "none",
            thinking,
            json!({"includeThoughts": true, "thinkingBudget": 512}),
        ),
        (
            "gemini/gemini-3.1-pro-preview",
            "none",
            thinking,
            json!({"includeThoughts": true, "thinkingLevel": "LOW"}),
        ),
        ("openai/gpt-6-astra", "none", "/reasoning/effort", json!("low")),
        ("openai/gpt-5.6", "minimal", "/reasoning/effort", json!("low")),
        ("openai/gpt-4.1", "high", "/reasoning_effort", Value::Null),
        ("openai/my-model", "minimal", "/reasoning_effort", json!("minimal")),
        ("openrouter/openai/gpt-5.6-sol", "high", "/reasoning/effort", json!("high")),
        ("moonshot/kimi-k2.6", "low", "/thinking/type", json!("enabled")),
    ] {
        let mut request = hello();
        request.sampling.reasoning_effort = Some(effort.into());
        let body = body(device, &request);
        assert_eq!(body.pointer(place).unwrap_or(&Value::Null), &sent, "{device} {effort}");
    }
}

#[test]
fn a_parameter_that_the_model_refuses_is_left_out_and_named() {
    for (device, effort, kept) in [
        ("anthropic/claude-opus-5-5", None, ""),
        ("anthropic/claude-haiku-4-5", None, "temperature"),
        ("anthropic/claude-haiku-4-5", Some("low"), ""),
        ("openai/gpt-5.6", None, ""),
        ("openai/gpt-5.6", Some("none"), "temperature top_p"),
        ("openai/gpt-5.4", None, "temperature top_p"),
        ("anthropic/my-model", Some("low"), "temperature top_p"),
    ] {
        let reasoning_effort = effort.map(String::from);
        let sampling = Sampling {
            temperature: Some(0.5),
            top_p: Some(0.5),
            reasoning_effort,
            ..Sampling::default()
        };
        let (sent, notices) =
            preview(&catalog(None, &[]), device, &Request { sampling, ..hello() });
        for name in ["temperature", "top_p"] {
            assert_eq!(sent["body"][name].is_number(), kept.contains(name), "{device} {name}");
            let is_named =
                notices.iter().any(|notice| notice.contains(&format!("takes no `{name}`")));
            assert_eq!(is_named, !kept.contains(name), "{notices:?}");
        }
    }
}

#[test]
fn a_thinking_budget_leaves_room_for_the_reply() {
    for (limit, budget) in [(4000, json!(2976)), (1500, Value::Null)] {
        let mut request = hello();
        request.sampling.reasoning_effort = Some("high".into());
        request.sampling.max_output_tokens = Some(limit);
        assert_eq!(
            body("anthropic/claude-haiku-4-5", &request)["thinking"]["budget_tokens"],
            budget
        );
    }
}

#[test]
fn each_request_goes_to_its_url() {
    let azure = "https://r.openai.azure.com";
    let deployed = "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=1";
    for (device, base, url) in [
        ("openai/gpt-5.6", None, "https://api.openai.com/v1/responses"),
        (
            "openai/gpt-6-luna",
            Some("https://api.openai.com/v1/"),
            "https://api.openai.com/v1/responses",
        ),
        ("openai/gpt-5.6", Some("http://h/v1"), "http://h/v1/chat/completions"),
        ("openai/gpt-4.1", None, "https://api.openai.com/v1/chat/completions"),
        (
            "openai/d",
            Some("https://r.openai.azure.com/openai/deployments/d/?api-version=1"),
            deployed,
        ),
        ("azure/d", Some(deployed), deployed),
        ("azure/d", Some("https://r.openai.azure.com/?api-version=1"), deployed),
        ("azure/d", Some(azure), "https://r.openai.azure.com/openai/v1/chat/completions"),
        ("azure/gpt-6-sol", Some(azure), "https://r.openai.azure.com/openai/v1/responses"),
        (
            "gemini/a?b",
            Some("http://u:password@h/v1beta?key=secret"),
            "http://h/v1beta/models/a%3Fb:streamGenerateContent?alt=sse&key=[key]",
        ),
        (
            "bedrock/m:0",
            None,
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m%3A0/converse-stream",
        ),
        (
            "vertex/meta/llama",
            None,
            "https://aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi/chat/completions",
        ),
    ] {
        let catalog = catalog(base, &[("AWS_REGION", "eu-west-1"), ("GOOGLE_CLOUD_PROJECT", "p")]);
        assert_eq!(preview(&catalog, device, &hello()).0["url"], url);
    }
}

#[test]
fn a_wrong_region_is_named_with_the_nearest() {
    for (device, variable, region, nearest) in [
        ("bedrock/m", "AWS_REGION", "us-east1", "us-east-1"),
        ("bedrock/m", "AWS_REGION", "us-east-1.evil.example/", "us-east-1"),
        ("vertex/m", "GOOGLE_CLOUD_LOCATION", "us-central-1", "us-central1"),
        ("vertex/m", "GOOGLE_CLOUD_LOCATION", "globl", "global"),
    ] {
        let catalog = catalog(None, &[(variable, region), ("GOOGLE_CLOUD_PROJECT", "p")]);
        let error = catalog.open(device).err().unwrap().to_string();
        assert!(
            error.contains(region)
                && error.contains(&format!("try {nearest}"))
                && error.contains(variable),
            "{error}"
        );
    }
}

#[test]
fn prompts_are_cached_wherever_that_must_be_asked_for() {
    let markers = |device| body(device, &hello()).to_string().matches("cache_control").count();
    assert_eq!(markers("openrouter/anthropic/claude-opus-5.5"), 2);
    assert_eq!(markers("openrouter/google/gemini-3.8-flash"), 0);
    let bedrock = body("bedrock/us.anthropic.claude-opus-5-5", &hello()).to_string();
    assert_eq!(bedrock.matches("cachePoint").count(), 2);

    let first = body("openai/gpt-6.2-sol", &hello());
    assert_eq!(
        (&first["instructions"], &first["input"][0]["role"]),
        (&Value::Null, &json!("system"))
    );
    let mut longer = hello();
    longer.messages.extend([Message::assistant("Hi.").into(), Message::user("More.").into()]);
    assert!(first["prompt_cache_key"].is_string());
    assert_eq!(body("openai/gpt-6.2-sol", &longer)["prompt_cache_key"], first["prompt_cache_key"]);
}

#[test]
fn kimis_call_ids_are_kept_except_for_a_model_that_refuses_them() {
    let id = "functions.read:0";
    let call = Message::new(Role::Assistant, vec![Call::new(id, "read", "{}").into()]);
    let result = Message::new(Role::User, vec![CallResult::new(id, Vec::new(), false).into()]);
    let request = Request::new([Message::user("Go."), call.clone(), result.clone(), call, result]);
    let count = |device| body(device, &request).to_string().matches(id).count();
    assert_eq!(count("openrouter/moonshotai/kimi-k3"), 4);
    assert_eq!([count("openrouter/anthropic/claude-opus-5.5"), count("mistral/m")], [0, 0]);
}

#[test]
fn a_model_for_text_gets_a_note_in_place_of_a_picture() {
    let request = Request::new([Message::new(Role::User, vec![Part::image("image/png", "AAAA")])]);
    let (sent, notices) = preview(&catalog(None, &[]), "deepseek/deepseek-v4-pro", &request);
    assert_eq!(sent["body"]["messages"][0]["content"], crate::wire::pictures::UNSEEN);
    assert_eq!(notices.len(), 1);
}

#[test]
fn a_choice_at_the_root_of_a_tools_schema_keeps_every_argument() {
    let text = json!({"type": "string"});
    let schema = json!({
        "properties": {"limit": {"type": "array"}},
        "$defs": {"Url": {"properties": {"kind": {"const": "url"}, "url": text}, "required": ["kind", "url"]}},
        "oneOf": [
            {"properties": {"kind": {"const": "file"}, "path": text}, "required": ["kind", "path"]},
            {"$ref": "#/$defs/Url"},
        ],
        "allOf": [{"required": ["limit"]}, {"$ref": "#"}],
    });
    let sent = schemas::parameters(&ToolSpec::new("t", "", schema), false);
    let kind = json!({"anyOf": [{"const": "file"}, {"const": "url"}]});
    let limit = json!({"type": "array", "items": {}});
    assert_eq!(
        sent["properties"],
        json!({"limit": limit, "kind": kind, "path": text, "url": text})
    );
    assert_eq!(sent["required"], json!(["limit", "kind"]));
    assert_eq!(
        sent["description"],
        r#"Give one of these sets of arguments: (kind="file", path) or (kind="url", url)."#
    );
    assert!(sent["oneOf"].is_null() && sent["allOf"].is_null() && sent["type"] == "object");
}

#[test]
fn a_reference_into_a_choice_at_the_root_is_followed() {
    let second = json!({"properties": {"b": {"$ref": "#/anyOf/0/properties/a"}}});
    let schema = json!({"anyOf": [{"properties": {"a": {"type": "string"}}}, second]});
    let sent = schemas::parameters(&ToolSpec::new("t", "", schema), false);
    assert_eq!(sent["properties"]["b"], json!({"type": "string"}));
}

#[test]
fn a_mistake_in_a_name_a_key_or_a_url_gets_its_next_step() {
    let pasted: crate::DeviceEntry =
        toml::from_str("key_env = 'gsk_secret'\nbase_url = 'http://h'").unwrap();
    for (device, url, key, words) in [
        ("claude-sonnet-5-5", None, "k", "did you mean `anthropic/claude-sonnet-5-5`"),
        ("google/gemini-2.5-flash", None, "k", "did you mean `gemini/gemini-2.5-flash`"),
        ("antropic/m", None, "k", "did you mean `anthropic`?"),
        ("sonnet", None, "k", "`yoke models` lists models"),
        ("openai/m", None, "“secret”", "OPENAI_API_KEY has the character '“'"),
        ("openai/m", Some("h.example"), "k", "write https://"),
        ("azure/m", Some("https://portal.azure.com/#@x"), "k", "web page"),
        ("pasted/m", None, "k", "set the variable that `key_env` names"),
    ] {
        let mut catalog = Catalog { is_dry_run: false, ..catalog(url, &[("OPENAI_API_KEY", key)]) };
        catalog.entries.insert("pasted".into(), pasted.clone());
        let error = catalog.open(device).err().unwrap().to_string();
        assert!(error.contains(words) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn a_word_that_is_no_effort_is_refused_where_the_efforts_are_known() {
    let mut request = hello();
    request.sampling.reasoning_effort = Some("hgih".into());
    let preview = |device| catalog(None, &[]).open(device).unwrap().preview(&request, &mut drop);
    assert!(
        preview("anthropic/claude-haiku-4-5").unwrap_err().to_string().contains("medium, high")
    );
    assert!(preview("anthropic/my-model").is_ok());
}

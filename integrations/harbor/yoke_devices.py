"""Turns Harbor's name for a model into a device, and names the variables that the device reads."""

from dataclasses import dataclass

# Harbor spells providers as LiteLLM does. Any that is not listed has the same name in yoke.
PRESETS = {
    "amazon-bedrock": "bedrock",
    "fireworks_ai": "fireworks",
    "google": "gemini",
    "hosted_vllm": "vllm",
    "litellm_proxy": "openai",
    "lm_studio": "lmstudio",
    "ollama_chat": "ollama",
    "openai-responses": "responses",
    "together_ai": "together",
    "vercel_ai_gateway": "vercel",
    "vertex_ai": "vertex",
}


@dataclass(frozen=True)
class Variables:
    """The names of the environment variables that one preset reads."""

    key: str
    base_url: str
    others: tuple[str, ...] = ()


# Any other preset reads NAME_API_KEY and NAME_BASE_URL.
IRREGULAR_VARIABLES = {
    "azure": Variables(
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        ("AZURE_OPENAI_AD_TOKEN", "OPENAI_API_VERSION"),
    ),
    "bedrock": Variables(
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ("AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    ),
    "completions": Variables("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "huggingface": Variables("HF_TOKEN", "HUGGINGFACE_BASE_URL"),
    "ollama": Variables("OLLAMA_API_KEY", "OLLAMA_HOST"),
    "responses": Variables("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "vercel": Variables("AI_GATEWAY_API_KEY", "VERCEL_BASE_URL"),
    "vertex": Variables(
        "GOOGLE_OAUTH_ACCESS_TOKEN",
        "GOOGLE_VERTEX_BASE_URL",
        ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
    ),
}


def device_for(model: str | None) -> str:
    provider, _, name = (model or "").partition("/")
    if not provider or not name:
        raise ValueError("yoke needs --model PROVIDER/MODEL, as in anthropic/claude-sonnet-5-5")
    return f"{PRESETS.get(provider, provider)}/{name}"


def variables_of(device: str) -> Variables:
    preset = device.partition("/")[0]
    prefix = preset.upper().replace("-", "_")
    return IRREGULAR_VARIABLES.get(preset, Variables(f"{prefix}_API_KEY", f"{prefix}_BASE_URL"))

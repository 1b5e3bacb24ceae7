"""How each harness is started and pointed at the mock model."""

import json
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent

CODEX_CONFIG = """
model = "mock"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"  # like the other peers, which have no sandbox
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, apps = false, api_key_model_discovery = false, model_catalog_lookup = false }
model_providers.mock = { name = "mock", base_url = "$URL", env_key = "OPENAI_API_KEY", wire_api = "responses" }
"""
PI_MODELS = {
    "providers": {
        "mock": {
            "baseUrl": "$URL",
            "api": "openai-completions",
            "apiKey": "x",
            "models": [{"id": "mock"}],
        }
    }
}
OPENCODE_CONFIG = {
    "autoupdate": False,
    "share": "disabled",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "$URL", "apiKey": "x"},
            "models": {"mock": {}},
        }
    },
}


@dataclass
class Harness:
    """In `command` and `files`, $URL and $ORIGIN are the mock's, and $LIMIT fits the steps."""

    command: str  # the prompt is appended
    env: dict[str, str] = field(default_factory=dict)  # beside OPENAI_BASE_URL and OPENAI_API_KEY
    files: dict[str, str] = field(default_factory=dict)  # written under HOME
    finish: str | None = None  # a last command, for a harness that text does not stop
    api: str = "/v1/chat/completions"  # where its steps must be sent


YOKE = "yoke run --window 100000000 --max-steps $LIMIT --max-tool-calls $LIMIT"
YOKES = {
    "yoke": Harness(f"{YOKE} -d openai/mock --base-url $URL"),
    "yoke-responses": Harness(f"{YOKE} -d responses/mock --base-url $URL", api="/v1/responses"),
    "yoke-anthropic": Harness(
        f"{YOKE} -d anthropic/mock --base-url $ORIGIN",
        env={"ANTHROPIC_API_KEY": "x"},
        api="/v1/messages",
    ),
}
PEERS = {
    "pi": Harness(
        "pi --model mock/mock --print",
        env={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        files={".pi/agent/models.json": json.dumps(PI_MODELS)},
    ),
    "codex": Harness(
        "codex exec --strict-config --skip-git-repo-check",
        files={".codex/config.toml": CODEX_CONFIG},
        api="/v1/responses",
    ),
    "opencode": Harness(
        "opencode run --pure --model mock/mock",
        env={
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",
        },
        files={".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG)},
    ),
    "mini": Harness(
        "mini --model openai/mock --yolo --exit-immediately --cost-limit 0 --task",
        env={
            "MSWEA_CONFIGURED": "1",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        },
        finish="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    ),
}
FLOOR = Harness(shlex.join([sys.executable, str(HERE / "floor.py")]))
HARNESSES = {"floor": FLOOR, **YOKES, **PEERS}

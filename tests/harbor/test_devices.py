"""The agent's names for providers and their variables agree with yoke's presets."""

import sys
import tomllib

import pytest
from harness import ROOT

sys.path.insert(0, str(ROOT / "integrations/harbor"))

from yoke_devices import PRESETS, device_for, variables_of

[PRESETS_FILE] = (ROOT / "crates/model/src").rglob("presets.toml")
BUILT_IN = tomllib.loads(PRESETS_FILE.read_text())


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_preset_gets_the_variables_that_it_reads(name):
    variables = variables_of(f"{name}/model")
    assert variables.key == BUILT_IN[name]["key_env"]
    assert variables.base_url == BUILT_IN[name]["base_url_env"]


def test_providers_become_presets():
    assert set(PRESETS.values()) <= set(BUILT_IN)
    assert device_for("together_ai/Qwen/Qwen3-8B") == "together/Qwen/Qwen3-8B"
    with pytest.raises(ValueError, match="PROVIDER/MODEL"):
        device_for("gpt-6")

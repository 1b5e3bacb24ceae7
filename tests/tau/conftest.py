import importlib.util
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop"))

from harness import Yoke


def named(variable, meaning):
    if variable not in os.environ:
        pytest.fail(f"set {variable} to {meaning}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture
def yoke(tmp_path):
    """The binary, in an environment that also gives τ³ a data folder of its own."""
    checkout = named("TAU2_CHECKOUT", "a checkout of sierra-research/tau2-bench")
    if importlib.util.find_spec("tau2") is None:
        pytest.fail('install τ³-bench with: pip install "$TAU2_CHECKOUT"')
    yoke = Yoke(named("YOKE_BIN", "the yoke binary"), tmp_path)
    data = tmp_path / "tau-data"
    link_data(checkout / "data/tau2", data / "tau2")
    yoke.env.update(
        YOKE_BIN=str(yoke.binary), TAU2_DATA_DIR=str(data), LITELLM_LOCAL_MODEL_COST_MAP="True"
    )
    return yoke


def link_data(source, target):
    """The 20 small telecom tasks stand in for the whole set, which is slow to load."""
    telecom = target / "domains/telecom"
    telecom.mkdir(parents=True)
    for file in (source / "domains/telecom").iterdir():
        if file.name != "tasks.json":
            (telecom / file.name).symlink_to(file)
    (telecom / "tasks.json").symlink_to(source / "domains/telecom/tasks_small.json")
    for folder in ("domains/mock", "user_simulator"):
        (target / folder).symlink_to(source / folder)

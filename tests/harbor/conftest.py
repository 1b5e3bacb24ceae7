import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop"))

from harness import Yoke


@pytest.fixture
def yoke(tmp_path):
    if "YOKE_BIN" not in os.environ:
        pytest.fail("set YOKE_BIN, or run `make test-harbor`")
    return Yoke(os.environ["YOKE_BIN"], tmp_path)

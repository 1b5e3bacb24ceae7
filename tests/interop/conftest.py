import os
from contextlib import ExitStack

import pytest
from harness import Yoke
from services import KEY


@pytest.fixture(scope="session")
def binary():
    if "YOKE_BIN" not in os.environ:
        pytest.fail("set YOKE_BIN to the yoke binary")
    return os.environ["YOKE_BIN"]


@pytest.fixture
def yoke(binary, tmp_path):
    return Yoke(binary, tmp_path)


@pytest.fixture
def serve(yoke):
    """Starts a service with a script. It must refuse nothing, even if yoke would recover."""
    started = []

    def start(kind, *script):
        service = kind()
        service.script.extend(script)
        stack.enter_context(service.running())
        yoke.env |= {service.key_variable: KEY, "AWS_REGION": "us-east-1"}
        started.append(service)
        return service

    with ExitStack() as stack:
        yield start
    assert [complaint for service in started for complaint in service.rejections] == []

import os

import pytest
from cluster import Fleet, temporal
from harness import Yoke


def named(variable):
    if variable not in os.environ:
        pytest.fail(f"set {variable}, or run `make test-fleet`")
    return os.environ[variable]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with temporal(tmp_path_factory.mktemp("temporal")) as running:
        yield running


@pytest.fixture
def fleet(server, tmp_path):
    fleet = Fleet(named("YOKE_FLEET_BIN"), tmp_path, server)
    yield fleet
    fleet.close()
    for worker in fleet.workers:
        print(fleet.log(worker))


@pytest.fixture
def yoke(tmp_path_factory):
    return Yoke(named("YOKE_BIN"), tmp_path_factory.mktemp("alone"))

"""The client scenarios of the official conformance suite, in both eras."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from harness import ROOT
from mcp_support import HERE, PACKAGES

SUITE = ["node", "--import", HERE / "node/glob_sync.mjs", PACKAGES / "conformance/dist/index.js"]
# docs/mcp.md gives the reasons.
KNOWN_FAILURES = {
    "auth/client-credentials-jwt",
    "auth/dpop",
    "auth/dpop-nonce",
    "auth/enterprise-managed-authorization",
    "auth/wif-jwt-bearer",
}


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        (["--suite", "all", "--spec-version", "2025-11-25"], 19),
        (["--suite", "all", "--spec-version", "2026-07-28"], 33),
        (["--suite", "backcompat"], 2),
        (["--suite", "extensions"], 6),
    ],
    ids=["legacy", "modern", "backcompat", "extensions"],
)
def test_only_the_known_scenarios_fail(yoke, flags, count):
    client = shlex.join([sys.executable, str(HERE / "conformance_client.py"), str(yoke.binary)])
    done = subprocess.run(
        [*SUITE, "client", "--command", client, "--timeout", "500000", "-o", "out", *flags],
        cwd=yoke.work,
        env=yoke.env,
        capture_output=True,
        text=True,
        check=False,
    )
    marks = {name: mark for mark, name in re.findall(r"^([✓✗]) (\S+):", done.stdout, re.MULTILINE)}
    assert len(marks) == count, done.stdout + done.stderr
    failed = {name for name, mark in marks.items() if mark == "✗"}
    checks = (json.loads(file.read_text()) for file in yoke.work.rglob("checks.json"))
    faults = [one for some in checks for one in some if one["status"] in ("FAILURE", "WARNING")]
    assert failed == KNOWN_FAILURES & marks.keys(), faults


def test_the_manual_lists_the_known_failures():
    section = (ROOT / "docs/mcp.md").read_text().split("## Conformance")[1]
    rows = "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))
    assert set(re.findall(r"`(.+?)`", rows)) == KNOWN_FAILURES

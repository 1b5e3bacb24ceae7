"""A short, seeded use of bench/soak.py."""

import subprocess
import sys

from harness import ROOT


def test_kills_lose_no_record_and_repeat_no_effect(binary):
    command = [sys.executable, ROOT / "bench/soak.py", binary, "--kills", "30", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.split()[:2] == ["kills", "30"]

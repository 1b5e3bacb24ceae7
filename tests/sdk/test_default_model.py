"""The guidance through the binary, with the real default model."""

import re
import subprocess

import pytest
from harness import parts_of, read_records

SETTINGS = """
builtin_tools = []

[tools.list_dogs]
description = "List the dogs at the kennel."
command = ["cat", "dogs.txt"]
effect = "read"
input_schema = { type = "object", properties = {} }
"""
DOGS = """\
- **Pepper** (breed: collie, weight: 18 kg)
- **Bruno** (breed: mastiff, weight: 61 kg)
- **Tilly** (breed: terrier, weight: 7 kg)
"""


@pytest.mark.parametrize(("flags", "thinks"), [([], True), (["--reasoning-effort", "none"], False)])
def test_a_thought_about_a_list_is_kept_apart_from_the_answer(
    binary, work, real_cache, flags, thinks
):
    (work / "kennel.toml").write_text(SETTINGS)
    (work / "dogs.txt").write_text(DOGS)
    run = [binary, "run", "--config", "kennel.toml", "--transcript", "run.jsonl", *flags]
    answer = subprocess.check_output(
        [*run, "Which of the dogs is the heaviest?"], stdin=subprocess.DEVNULL, text=True
    )
    records = read_records(work / "run.jsonl")
    thinking = "".join(part["text"] for record in records for part in record.get("reasoning", []))
    assert [call["name"] for call in parts_of(records, "functionCall")] == ["list_dogs"]
    assert bool(re.search(r"^> .*Tilly", thinking, re.MULTILINE)) == thinks
    assert "Bruno" in answer
    assert "think>" not in answer

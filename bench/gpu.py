#!/usr/bin/env python3
"""Compares a GPU build of yoke with the same binary on the CPU, on one GGUF file."""

import argparse
import json
import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Yoke, scratch

PROMPT = "".join(f"{n} times two is {2 * n}.\n" for n in range(1, 257))
WRITTEN = 128


def speeds(yoke: Yoke, flags: list[str]) -> tuple[float, float]:
    """Tokens a second that are read and written, in a new process."""
    done = json.loads(yoke("complete", "--json", "-n", WRITTEN, *flags, stdin=PROMPT))
    if done["output_tokens"] != WRITTEN:
        sys.exit(f"the model stopped after {done['output_tokens']} tokens")
    return done["input_tokens"] / done["read_seconds"], WRITTEN / done["write_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    on_gpu = ["-d", f"local/{args.model.resolve(strict=True)}", "--temperature", "0"]
    on_gpu += ["-c", "local.cache_mb=0", "-c", "local.draft=false"]
    on_cpu = [*on_gpu, "-c", "local.gpu_layers=0"]
    with scratch(args.binary) as yoke:
        # The driver's libraries may be outside the usual folders.
        yoke.env["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
        if "GPU: " not in yoke.attempt("doctor").stdout:
            sys.exit("`yoke doctor` names no GPU")
        pairs = [(speeds(yoke, on_gpu), speeds(yoke, on_cpu)) for _ in range(args.repeats)]
    print(f"{'tokens a second':16}{'GPU':>10}{'CPU':>10}{'ratio':>8}")
    for place, name in enumerate(("reading", "writing")):
        rows = [(gpu[place], cpu[place]) for gpu, cpu in pairs]
        first, second = (statistics.median(column) for column in zip(*rows, strict=True))
        ratios = [ours / theirs for ours, theirs in rows]
        spread = f"{statistics.median(ratios):8.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        print(f"{name:16}{first:10.1f}{second:10.1f}{spread}")


if __name__ == "__main__":
    main()

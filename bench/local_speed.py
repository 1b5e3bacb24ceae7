#!/usr/bin/env python3
"""Compares yoke with llama-cpp-python on one GGUF file, and the shell loop with `yoke run`.

Install llama-cpp-python from source, so that it is built for this CPU too.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import QUESTION, ROOT, WEATHER, Yoke, parts_of, read_records, scratch
from llama_cpp import Llama, llama_model_get_vocab, llama_vocab_is_eog

# A list that a greedy model goes on with, so that it does not stop early.
PROMPT = "".join(f"{n} times two is {2 * n}.\n" for n in range(1, 17))
WRITTEN = 96
LONGEST_CALL = 200
CALL_QUESTIONS = [
    "Convert 71.5 degrees fahrenheit to celsius.",
    "Search the web for the opening hours of the Museum of Modern Art in Ljubljana.",
    "Search for tomorrow's weather forecast in Rio de Janeiro.",
]
# yoke's figure and the other's, for each repeat.
Pairs = list[tuple[float, float]]


def peer_seconds(peer: Llama, prompt: Sequence[int], count: int) -> tuple[float, float]:
    """The time to read what is new in the prompt, and then to write `count` tokens greedily."""
    start = time.perf_counter()
    tokens = peer.generate(prompt, temp=0.0, repeat_penalty=1.0)
    # The first token falls out of reading the prompt, as it does in yoke.
    next(tokens)
    read = time.perf_counter()
    for _ in islice(tokens, count - 1):
        pass
    return read - start, time.perf_counter() - read


def raw_speed(yoke: Yoke, peer: Llama, flags: list[str], repeats: int) -> tuple[Pairs, Pairs]:
    plain = [*flags, "-c", "local.cache_mb=0", "-c", "local.draft=false", "-n", WRITTEN]
    pieces = json.loads(yoke("tokens", "--json", *flags, PROMPT))["tokens"]
    prompt = [piece["id"] for piece in pieces]
    reading, writing = [], []
    for _ in range(repeats):
        ours = json.loads(yoke("complete", "--json", *plain, PROMPT))
        count = ours["output_tokens"]
        if ours["input_tokens"] != len(prompt) or count < 2:
            sys.exit(f"this completion cannot be compared: {ours}")
        # Forgets the last prompt, which would otherwise be reused.
        peer.n_tokens = 0
        read, written = peer_seconds(peer, prompt, count)
        reading.append((len(prompt) / ours["read_seconds"], len(prompt) / read))
        writing.append((count / ours["write_seconds"], count / written))
    return reading, writing


def peer_call(peer: Llama, prompt: Sequence[int]) -> tuple[float, str]:
    """The time from the end of the prompt to the end of the reply, and the reply."""
    tokens = peer.generate(prompt, temp=0.0, repeat_penalty=1.0)
    written = [next(tokens)]
    start = time.perf_counter()
    vocab = llama_model_get_vocab(peer.model)
    ongoing = takewhile(lambda token: not llama_vocab_is_eog(vocab, token), tokens)
    written += islice(ongoing, LONGEST_CALL)
    return time.perf_counter() - start, peer.detokenize(written, special=True).decode()


def own_call(yoke: Yoke, flags: list[str], question: str) -> float:
    """The time from the end of the prompt to a whole call, with any checks of it."""
    events = yoke("llm", *flags, "--output-format", "typed", question)
    records = read_records(yoke.file("turn.jsonl", yoke("codec", "fold", stdin=events)))
    if len(parts_of(records, "functionCall")) != 1:
        sys.exit(f"yoke did not make one call for {question!r}")
    meta = records[-1]["meta"]
    return float(meta["latency_ms"] - meta["read_ms"]) / 1000


def call_speed(yoke: Yoke, peer: Llama, flags: list[str], repeats: int) -> tuple[Pairs, Pairs]:
    """Calls a minute, with guidance and without. Nobody thinks first, and the peer gets the
    prompt of the model's own template."""
    guided = ["--agent", "--config", str(WEATHER), "-c", "sampling.reasoning_effort=none", *flags]
    unguided = [*guided, "-c", "local.guidance=false"]
    with_guidance, without = [], []
    for _ in range(repeats):
        seconds = []
        for question in CALL_QUESTIONS:
            pieces = json.loads(yoke("template", "--json", *unguided, question))["tokens"]
            taken, reply = peer_call(peer, [piece["id"] for piece in pieces])
            if '"arguments"' not in reply:
                sys.exit(f"the peer made no call in JSON for {question!r}: {reply}")
            own = (own_call(yoke, variant, question) for variant in (guided, unguided))
            seconds.append((*own, taken))
        rates = [60 / statistics.mean(column) for column in zip(*seconds, strict=True)]
        with_guidance.append((rates[0], rates[2]))
        without.append((rates[1], rates[2]))
    return with_guidance, without


def loop_seconds(yoke: Yoke, device: str, threads: int, repeats: int) -> Pairs:
    """The shell loop takes no flags, so both get their settings from the environment."""
    programs, user_settings = yoke.folder / "bin", Path(yoke.env["XDG_CONFIG_HOME"], "yoke")
    programs.mkdir()
    (programs / "yoke").symlink_to(yoke.binary)
    user_settings.mkdir(parents=True, exist_ok=True)
    (user_settings / "yoke.toml").write_text(f"sampling.temperature = 0\nlocal.threads = {threads}")
    env = yoke.env | {"YOKE_CONFIG": str(WEATHER), "YOKE_DEVICE": device}
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    transcript = yoke.folder / "weather.jsonl"

    def timed(*command: str | Path) -> tuple[float, int]:
        shutil.rmtree(Path(env["XDG_CACHE_HOME"], "yoke/kv"), ignore_errors=True)
        transcript.unlink(missing_ok=True)
        start = time.perf_counter()
        done = subprocess.run(
            command,
            cwd=yoke.work,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{command} exited with {done.returncode}: {done.stderr}")
        return seconds, len(parts_of(read_records(transcript), "functionCall"))

    pairs = []
    for _ in range(repeats):
        loop, loop_calls = timed("sh", ROOT / "examples/loop.sh", QUESTION, transcript)
        run, run_calls = timed(yoke.binary, "run", "--transcript", transcript, QUESTION)
        if loop_calls != run_calls:
            print(f"the loop made {loop_calls} calls, and `run` {run_calls}", file=sys.stderr)
        pairs.append((loop, run))
    return pairs


def report(name: str, pairs: Pairs) -> None:
    """The medians of both sides, and the median and the range of the pairs' ratios."""
    first, second = (statistics.median(column) for column in zip(*pairs, strict=True))
    ratios = [ours / theirs for ours, theirs in pairs]
    spread = f"{statistics.median(ratios):8.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"{name:26}{first:12.1f}{second:18.1f}{spread}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--loop-repeats", type=int, default=1)
    args = parser.parse_args()
    device = f"local/{args.model.resolve(strict=True)}"
    flags = ["-d", device, "-c", f"local.threads={args.threads}", "--temperature", "0"]
    threads = {"n_threads": args.threads, "n_threads_batch": args.threads}
    with scratch(args.binary) as yoke:
        peer = Llama(str(args.model), n_ctx=2048, verbose=False, **threads)
        print(f"{'':26}{'yoke':>12}{'llama-cpp-python':>18}{'ratio':>8}")
        reading, writing = raw_speed(yoke, peer, flags, args.repeats)
        report("reading, tokens/s", reading)
        report("writing, tokens/s", writing)
        guided, unguided = call_speed(yoke, peer, flags, args.repeats)
        report("guided calls a minute", guided)
        report("unguided calls a minute", unguided)
        peer.close()
        print(f"\n{'':26}{'shell loop':>12}{'yoke run':>18}{'ratio':>8}")
        if pairs := loop_seconds(yoke, device, args.threads, args.loop_repeats):
            report("the weather task, s", pairs)


if __name__ == "__main__":
    main()

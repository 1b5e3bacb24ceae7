#!/usr/bin/env python3
"""Scores `yoke tools search` on everyday requests: how often a right tool is in the top five."""

import argparse
import json
import os
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/interop"))

import catalogue
from harness import Json, Yoke, read_records, scratch

TOP = 5
# A model is downloaded as the user's own yoke would do it, and into the same cache.
DOWNLOAD_VARIABLES = ("HF_", "HUGGINGFACE_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


@dataclass
class Outcome:
    request: Json
    found: list[str]
    seconds: float

    def is_hit(self, top: int) -> bool:
        return any(name in self.request["tools"] for name in self.found[:top])


def allow_downloads(yoke: Yoke) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    yoke.env["HF_HOME"] = str(cache / "huggingface")
    for name, value in os.environ.items():
        if name.upper().startswith(DOWNLOAD_VARIABLES):
            yoke.env[name] = value


def serve(yoke: Yoke, server: str, listing: Path, requests: list[Json]) -> Path:
    """Writes settings in which a stand-in for the server lists its saved tools."""
    if not listing.is_file():
        sys.exit(f"there is no {listing}; bench/search/README.md says how to make it")
    tools = json.loads(listing.read_bytes())["tools"]
    labels = {name for request in requests for name in request["tools"]}
    if unknown := labels - {tool["name"] for tool in tools}:
        sys.exit(f"{listing} lacks {len(unknown)} labelled tools; use the version in the README")
    saved = yoke.file(f"{server}.json", json.dumps(tools))
    command = json.dumps([sys.executable, catalogue.__file__, str(saved)])
    return yoke.file(f"{server}.toml", f"[mcp.{server}]\ncommand = {command}\n")


def search(yoke: Yoke, flags: list[object], request: Json) -> Outcome:
    start = time.perf_counter()
    output = yoke("tools", "search", "--json", "--limit", TOP, *flags, "--", request["request"])
    seconds = time.perf_counter() - start
    prefix = f"mcp__{request['server']}__"
    found = [tool["name"].removeprefix(prefix) for tool in json.loads(output)]
    return Outcome(request, found, seconds)


def recall(outcomes: list[Outcome]) -> str:
    hits, firsts = (sum(outcome.is_hit(top) for outcome in outcomes) for top in (TOP, 1))
    return (
        f"top {TOP} for {hits} of {len(outcomes)} ({hits / len(outcomes):.0%}), first for {firsts}"
    )


def report(server: str, outcomes: list[Outcome], shows_misses: bool) -> None:
    median = statistics.median(outcome.seconds for outcome in outcomes)
    times = f"first search {outcomes[0].seconds:.2f} s, median {median:.2f} s"
    print(f"{server}: {recall(outcomes)}; {times}")
    for outcome in outcomes:
        if shows_misses and not outcome.is_hit(TOP):
            print(f"  missed {outcome.request['request']!r}: found {', '.join(outcome.found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yoke", help="the binary")
    parser.add_argument("requests", type=Path, help="JSON lines: server, request, tools")
    parser.add_argument("tools", type=Path, help="a folder with SERVER.json for each server")
    parser.add_argument("--model", metavar="local/NAME", help="the value of `search_model`")
    parser.add_argument("--misses", action="store_true", help="list them; not for held-out.jsonl")
    options = parser.parse_args()
    by_server: dict[str, list[Json]] = {}
    for request in read_records(options.requests):
        by_server.setdefault(request["server"], []).append(request)
    if not by_server:
        sys.exit(f"{options.requests} has no requests")
    everything = []
    with scratch(options.yoke) as yoke:
        allow_downloads(yoke)
        for server, requests in by_server.items():
            settings = serve(yoke, server, options.tools / f"{server}.json", requests)
            flags: list[object] = ["--config", settings]
            if options.model:
                flags += ["--set", f"search_model={json.dumps(options.model)}"]
            outcomes = [search(yoke, flags, request) for request in requests]
            report(server, outcomes, options.misses)
            everything += outcomes
    print(f"all: {recall(everything)}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))

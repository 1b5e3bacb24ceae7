"""Downloads, against a hub of the test's own."""

import hashlib
import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

DIGITS = "0123456789"


@pytest.fixture
def hub(yoke):
    """Serves `owner/model` with one GGUF file, and breaks off each download after `piece` bytes."""

    def start(content, claimed, size, piece):
        oid = hashlib.sha256(claimed.encode()).hexdigest()
        tree = [
            {"path": "m-Q4_K_M.gguf", "size": size, "lfs": {"oid": oid}},
            {"path": "../evil", "oid": "x"},
        ]
        heard = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                heard.append(self.headers)
                start = int(
                    self.headers.get("range", "bytes=0-").removeprefix("bytes=").rstrip("-")
                )
                status, body = {
                    "/api/models/owner/model": (200, json.dumps({"sha": "abc"})),
                    "/api/models/owner/model/tree/abc": (200, json.dumps(tree)),
                    "/api/models/owner/garbled": (200, json.dumps({"sha": "abc"})),
                    "/api/models/owner/garbled/tree/abc": (200, json.dumps({"files": tree})),
                    "/owner/model/resolve/abc/m-Q4_K_M.gguf": (
                        206 if "range" in self.headers else 200,
                        content[start:],
                    ),
                }.get(self.path, (403, ""))
                self.send_response(status)
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write((body[:piece] if "resolve" in self.path else body).encode())

            def log_message(self, *_):
                pass

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        yoke.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": "hf_mine"}
        return heard

    with ExitStack() as stack:
        yield start


def fails(yoke, code, words, *args):
    done = yoke.attempt(*args)
    assert done.returncode == code and words in done.stderr, done.stderr


def test_a_broken_download_resumes_into_the_shared_cache(yoke, hub):
    heard = hub(DIGITS, DIGITS, 10, 6)
    assert Path(yoke("pull", "owner/model").strip()).read_text() == DIGITS
    shared = yoke.folder / "cache/huggingface/hub/models--owner--model/snapshots/abc/m-Q4_K_M.gguf"
    assert shared.read_text() == DIGITS
    assert (heard[-1]["range"], heard[-1]["authorization"]) == ("bytes=6-", "Bearer hf_mine")
    fails(yoke, 2, "cannot load the model", "llm", "-d", "local/owner/model", "hi")


@pytest.mark.parametrize(
    ("claimed", "size", "words"),
    [(DIGITS[::-1], 10, "damaged"), (DIGITS, 1 << 60, "too little disk space")],
)
def test_a_bad_download_leaves_no_model(yoke, hub, claimed, size, words):
    hub(DIGITS, claimed, size, 10)
    fails(yoke, 1, words, "pull", "owner/model")
    assert not list(yoke.folder.rglob("*.gguf"))


def test_a_listing_that_cannot_be_read_is_not_taken_for_an_empty_one(yoke, hub):
    hub("", "", 0, 0)
    fails(yoke, 1, "cannot read the hub's list of files", "pull", "owner/garbled")


def test_what_cannot_be_had_is_explained(yoke, hub):
    hub("", "", 0, 0)
    fails(yoke, 2, "HF_TOKEN", "pull", "owner/gated")
    fails(yoke, 2, "it has m-Q4_K_M.gguf", "pull", "owner/model:Q8_0")
    fails(yoke, 2, "using HuggingFaceTB/SmolLM2-1.7B-Instruct instead", "pull")
    fails(yoke, 2, "there is no model at", "pull", "missing.gguf")
    (yoke.work / "m").mkdir()
    (yoke.work / "m/config.json").write_text('{"model_type": "mamba"}')
    fails(yoke, 2, "the architecture `mamba` is not supported", "pull", "m")

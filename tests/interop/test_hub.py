"""Downloads, against a hub of the test's own."""

import hashlib
import json
import shutil
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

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
    fails(yoke, 2, "using HuggingFaceTB/SmolLM3-3B instead", "pull")
    fails(yoke, 2, "there is no model at", "pull", "missing.gguf")
    (yoke.work / "m").mkdir()
    (yoke.work / "m/config.json").write_text('{"model_type": "mamba"}')
    fails(yoke, 2, "the architecture `mamba` is not supported", "pull", "m")


@pytest.fixture
def large_hub(yoke):
    """Serves `owner/large`: a split model in a folder, listed a file a page, and an older tag."""
    files = {
        "new": {
            "README.md": "Read me.",
            "Q4_K_M/m-Q4_K_M-00002-of-00002.gguf": "second",
            "Q4_K_M/m-Q4_K_M-00001-of-00002.gguf": "first",
            "m-Q8_0.gguf": "huge",
        },
        "old": {"m-Q4_K_M.gguf": "tagged"},
    }

    def entry(path, content):
        size = 1 << 50 if content == "huge" else len(content)
        oid = hashlib.sha256(content.encode()).hexdigest()
        return {"type": "file", "path": path, "size": size, "lfs": {"oid": oid}}

    def listing(commit, query):
        entries = [entry(*file) for file in files[commit].items()]
        if "recursive" not in query:
            entries = [
                {"type": "directory", "path": "Q4_K_M", "oid": "d"} if "/" in e["path"] else e
                for e in entries
            ]
        page = int(query.pop("cursor", 0))
        following = urlencode(query | {"cursor": page + 1})
        # The real hub names itself, even behind a mirror.
        link = f'<http://127.0.0.1:1/api/models/owner/large/tree/x?{following}>; rel="next"'
        return json.dumps([entries[page]]), link if page + 1 < len(entries) else None

    def answer(address):
        match address.path.split("/")[1:]:
            case ["api", "models", "owner", "large"]:
                return json.dumps({"sha": "new"}), None
            case ["api", "models", "owner", "large", "revision", "v1" | "refs%2Fpr%2F1"]:
                return json.dumps({"sha": "old"}), None
            case ["api", "models", "owner", "large", "tree", commit]:
                return listing(commit, dict(parse_qsl(address.query)))
            case ["owner", "large", "resolve", commit, *path]:
                return files[commit]["/".join(path)], None
        return "", None

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, link = answer(urlsplit(self.path))
            self.send_response(200 if body else 404)
            self.send_header("content-length", str(len(body)))
            if link:
                self.send_header("link", link)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yoke.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        yield
        server.shutdown()


def pulled(yoke, name):
    return Path(yoke("pull", name).strip())


def test_a_split_model_in_a_folder_is_found_across_pages(yoke, large_hub):
    first = pulled(yoke, "owner/large")
    assert (first.name, first.read_text()) == ("m-Q4_K_M-00001-of-00002.gguf", "first")
    assert first.with_name("m-Q4_K_M-00002-of-00002.gguf").read_text() == "second"
    assert pulled(yoke, "owner/large") == first


def test_a_revision_is_kept_apart_and_opens_offline(yoke, large_hub):
    expected = {"": "first", "@v1": "tagged", "@refs/pr/1:Q4_K_M": "tagged"}
    for suffix, content in expected.items():
        assert pulled(yoke, f"owner/large{suffix}").read_text() == content
    fails(yoke, 2, "owner/large@v2 (404)", "pull", "owner/large@v2")
    shutil.rmtree(yoke.folder / "cache/yoke/models")
    yoke.env["HF_HUB_OFFLINE"] = "1"
    for suffix, content in (expected | {"@old": "tagged"}).items():
        assert pulled(yoke, f"owner/large{suffix}").read_text() == content


def test_whether_it_fits_in_memory_is_said_before_the_download(yoke, large_hub):
    assert "owner/large fits in memory" in yoke.attempt("pull", "owner/large").stderr
    fails(yoke, 1, "owner/large does not fit in memory", "pull", "owner/large:Q8_0")

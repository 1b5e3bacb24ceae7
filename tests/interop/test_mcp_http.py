"""Servers at a URL: keys, logins that last, and faults."""

import shlex
import socket
import sys

import pytest
from mcp_support import HERE, called, model, own_settings, results
from mcp_web import web_server

KEY = ("--header", "Authorization: Bearer ${WEB_KEY}")


@pytest.fixture
def web(yoke):
    yoke.env["BROWSER"] = shlex.join(
        [sys.executable, str(HERE / "conformance_client.py"), "--browse"]
    )
    with web_server() as web:
        yoke.env["WEB_KEY"] = web.token
        yield web


def add(yoke, web, *flags):
    yoke("mcp", "add", "--user", "web", f"{web.origin}/mcp", *flags)


def files_with(yoke, secret):
    files = (path for path in yoke.folder.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]


def test_a_login_lasts_is_refreshed_and_is_forgotten(yoke, web):
    add(yoke, web)
    assert "run `yoke mcp login web`" in yoke.attempt("tools", "list").stderr
    yoke("mcp", "login", "web")
    assert called(yoke, "web.hi")["text"] == "Hi."
    for web.token in ("token-2", "token-3"):
        assert called(yoke, "web.hi")["text"] == "Hi."
    assert web.grants == ["authorization_code", "refresh_token", "refresh_token"]
    (kept,) = files_with(yoke, web.token)
    assert kept.stat().st_mode & 0o077 == 0
    assert web.token not in called(yoke, "bash", f"command=cat {kept}")["text"]
    yoke("mcp", "logout", "web")
    assert files_with(yoke, web.token) == []
    assert "run `yoke mcp login web`" in called(yoke, "web.hi")["text"]


def test_a_login_that_was_revoked_asks_for_a_new_one(yoke, web):
    add(yoke, web)
    yoke("mcp", "login", "web")
    called(yoke, "web.hi")
    web.token = "new"
    web.grants.clear()
    assert "run `yoke mcp login web`" in called(yoke, "web.hi")["text"]
    yoke("mcp", "login", "web")
    assert called(yoke, "web.hi")["text"] == "Hi."


def test_a_key_is_sent_and_never_stored_and_a_lost_session_is_opened_again(yoke, web):
    yoke.env["WEB_KEY"] = web.token = "key-of-the-web"
    add(yoke, web, *KEY)
    flags = model(yoke, [("mcp__web__forget", {})], [("mcp__web__hi", {})], "Done.")
    yoke("run", *flags, "--autonomy", "alone", "--transcript", "../t.jsonl", "Go.")
    assert results(yoke.folder / "t.jsonl") == ["Hi."] * 2
    assert files_with(yoke, web.token) == []


@pytest.mark.parametrize("status", [500, 307])
def test_a_failed_call_is_not_sent_again(yoke, web, status):
    add(yoke, web, *KEY)
    web.fault = (status, {"location": f"{web.origin}/mcp"}, None)
    outcome = called(yoke, "web.hi")
    assert outcome["isError"] and str(status) in outcome["text"]
    assert web.calls == 1


def test_a_url_that_is_down_or_wrong_costs_a_warning_without_its_key(yoke, web):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for name, url in [("down", down), ("wrong", web.origin), ("odd", "no url")]:
            own_settings(yoke, f'mcp.{name}.url = "{url}/?key=hunter2"')
        done = yoke.attempt("run", *model(yoke, "Hello."), "Hello?")
    assert (done.returncode, done.stdout) == (0, "Hello.\n")
    for name, cause in [("down", "refused"), ("wrong", "404"), ("odd", "URL")]:
        (warning,) = [line for line in done.stderr.splitlines() if f"`{name}`" in line]
        assert cause in warning
    assert "hunter2" not in done.stderr

"""Servers and stores: the development server, TLS, S3, and what is missing."""

import asyncio
import json
import shutil
import signal
import ssl
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from cluster import end, free_port, is_listening, script, until

WRITE = script(("write", {"path": "a", "content": "kept"}), ("pay", {"n": 1}))


def test_dev_starts_a_server_and_a_worker_and_ends_both(fleet):
    port = free_port()
    dev = fleet.worker("--port", port, command="dev")
    fleet.env["TEMPORAL_ADDRESS"] = f"127.0.0.1:{port}"
    assert fleet("submit", "--wait", "-d", fleet.device(WRITE), "Go.") == "Done.\n"
    assert "--port" in fleet.client.attempt("dev", "--port", port).stderr
    dev.send_signal(signal.SIGINT)
    assert dev.wait(60) == 0
    assert not is_listening(port)


@pytest.mark.parametrize("command", [["submit", "Go."], ["status"], ["worker"], ["cancel", "a"]])
def test_an_unreachable_server_is_named(fleet, command):
    fleet.env["TEMPORAL_ADDRESS"] = address = f"127.0.0.1:{free_port()}"
    done = fleet.client.attempt(*command)
    assert done.returncode == 1
    assert f"cannot reach Temporal at {address}" in done.stderr and "yoke-fleet dev" in done.stderr
    assert list(fleet.store.iterdir()) == []


@pytest.mark.parametrize("command", [["submit", "Go."], ["worker"], ["fetch", "a"]])
def test_a_missing_store_is_named_and_not_made(fleet, command):
    done = fleet.client.attempt(*command, "--store", fleet.folder / "unmounted")
    assert done.returncode == 2
    assert "unmounted is missing" in done.stderr
    assert not (fleet.folder / "unmounted").exists()


def test_a_run_that_its_workers_cannot_find_fails_and_can_be_submitted_again(fleet):
    (fleet.folder / "other").mkdir()
    astray = fleet.worker("--store", fleet.folder / "other")
    submit = ["submit", "--wait", "--id", "run", "-d", fleet.device(WRITE), "Go."]
    assert "has no run run" in fleet.client.attempt(*submit).stderr
    assert fleet.status("run")["state"] == "lost"
    astray.terminate()
    astray.wait(60)
    fleet.worker()
    assert fleet(*submit) == "Done.\n"


@contextmanager
def tls_front(tls, target):
    """Ends TLS on a free port, and passes the bytes on to a port of ours."""

    async def pump(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def join(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", target)
        both = pump(reader, back_writer), pump(back_reader, writer)
        await asyncio.gather(*both, return_exceptions=True)

    loop = asyncio.new_event_loop()
    front = loop.run_until_complete(asyncio.start_server(join, "127.0.0.1", 0, ssl=tls))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield front.sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(front.close)


def test_the_standard_settings_turn_tls_on(fleet, server):
    key, certificate = fleet.folder / "server.key", fleet.folder / "server.pem"
    command = ["openssl", "req", "-x509", "-subj", "/CN=ours", "-newkey", "rsa:2048", "-nodes"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    tls.set_alpn_protocols(["h2"])
    with tls_front(tls, server.port) as port:
        fleet.env |= {"TEMPORAL_ADDRESS": f"127.0.0.1:{port}", "TEMPORAL_TLS": "true"}
        assert "certificate" in fleet.client.attempt("status").stderr
        fleet.env["TEMPORAL_TLS_SERVER_CA_CERT_PATH"] = str(certificate)
        fleet.worker()
        assert fleet("submit", "--wait", "-d", fleet.device(WRITE), "Go.") == "Done.\n"


def test_a_store_in_s3(fleet):
    port = free_port()
    mock = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    s3 = subprocess.Popen(mock, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        until(lambda: is_listening(port))
        fleet.env |= {
            "YOKE_FLEET_STORE": "s3://agents/team",
            "AWS_ENDPOINT": f"http://127.0.0.1:{port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        assert "check that the bucket exists" in fleet.client.attempt("status").stderr
        make = urllib.request.Request(f"http://127.0.0.1:{port}/agents", method="PUT")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(make).close()
        fleet.worker()
        for _ in range(2):
            done = fleet("submit", "--wait", "--id", "run", "-d", fleet.device(WRITE), "Go.")
            assert (done, len(fleet.ledger())) == ("Done.\n", 1)
        fleet("fetch", "run", "--files", "got")
        assert (fleet.client.work / "got/a").read_text() == "kept"
        assert fleet("status").split()[:2] == ["run", "done"]
    finally:
        end(s3)


def test_a_store_of_format_1_opens_and_its_run_goes_on(fleet):
    shutil.copytree(
        Path(__file__).with_name("samples") / "store-1", fleet.store, dirs_exist_ok=True
    )
    assert [each["tool"] for each in fleet.status("sample")["pending"]] == ["pay"]
    fleet("fetch", "sample", "--files", "got")
    assert (fleet.client.work / "got/a").read_text() == "kept"
    fleet.worker("--autonomy", "limit")
    fleet("submit", "--id", "sample", "-d", fleet.device(WRITE), "Go.")
    fleet("approve", "sample")
    until(lambda: fleet.status("sample")["state"] == "done")
    assert len(fleet.ledger()) == 1


def test_a_newer_or_damaged_store_is_refused(fleet):
    run = fleet.submit(WRITE)
    segment = fleet.store / f"runs/{run}/segments/00000001.jsonl"
    segment.parent.mkdir()
    segment.write_text(json.dumps({"version": 2}) + "\n")
    assert "upgrade yoke-fleet" in fleet.client.attempt("fetch", run).stderr
    segment.write_text("")
    assert "00000001.jsonl: it is cut off" in fleet.client.attempt("status", run).stderr

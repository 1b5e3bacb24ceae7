"""Background commands: started, read later, stopped, and never left behind."""

import fcntl
import signal
import subprocess

import pytest
from scripted import PATIENCE, eventually, fixture, results, started, use
from terminal import terminal

# A job's processes hold this lock, so it is free only once the last of them has ended.
HOLDS_LOCK = "flock lock sh -c 'sleep 90 & touch up; wait'"
AWAITS_JOB = use("bash", command="until [ -e up ]; do sleep 0.05; done")


def background(command):
    return use("bash", command=command, background=True)


def job(number, action, **more):
    return use("bash", command=str(number), job=action, **more)


def run(yoke, *calls, flags=()):
    transcript = yoke.folder / "t.jsonl"
    yoke("run", "-d", fixture(yoke, *calls, "Done."), "--transcript", transcript, *flags, "Go.")
    return results(transcript)


def has_ended(yoke):
    with (yoke.work / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_output_is_read_later_and_only_once(yoke):
    build = "echo first; touch up; until [ -e go ]; do sleep 0.05; done; echo last >&2; exit 7"
    start, _, middle, _, end = run(
        yoke,
        background(build),
        AWAITS_JOB,
        job(1, "output"),
        use("bash", command="touch go"),
        job(1, "output", timeout=PATIENCE),
    )
    assert "[job 1 is running" in start
    assert (start + middle + end).count("first") == 1
    assert end.endswith("last\n[job 1 ended with exit status 7]")


def test_a_later_command_reaches_a_server_until_it_is_stopped(yoke):
    (yoke.work / "page.txt").write_text("served")
    (yoke.work / "server.py").write_text(
        "import http.server as h\n"
        "server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)\n"
        "print(server.server_port, file=open('port', 'w'), flush=True)\n"
        "open('up', 'w').close()\n"
        "server.serve_forever()\n"
    )
    get = r"exec 3<>/dev/tcp/127.0.0.1/$(cat port); printf 'GET /page.txt\r\n\r\n' >&3; cat <&3"
    *_, page, stop, lock = run(
        yoke,
        background("flock lock python3 server.py"),
        AWAITS_JOB,
        use("bash", command=get),
        job(1, "stop"),
        use("bash", command="flock -w 20 lock echo free"),
    )
    assert page.endswith("served")
    assert "GET /page.txt" in stop and stop.endswith("[job 1 was stopped]")
    assert lock == "free\n"


def test_an_unknown_job_lists_the_real_ones(yoke):
    _, unknown = run(yoke, background("sleep 90"), job(2, "stop"))
    assert "no such job" in unknown and unknown.endswith("1: sleep 90")


def test_a_jobs_output_is_bounded(yoke):
    flood = background("until [ -e go ]; do sleep 0.05; done; seq 200000")
    *_, output = run(yoke, flood, use("bash", command="touch go"), job(1, "output", timeout=30))
    assert len(output) < 25_000 and "bytes left out" in output
    assert output.endswith("200000\n[job 1 ended with exit status 0]")


def test_a_job_meets_the_rules_and_the_sandbox(yoke):
    rules = yoke.file("rules.toml", '[[rules]]\ncommand = "mkdir *"\nthen = "deny"\n')
    *_, end = run(
        yoke,
        background("mkdir denied"),
        background("touch inside ../outside"),
        job(1, "output", timeout=PATIENCE),
        flags=("--config", rules),
    )
    assert end.endswith("[job 1 ended with exit status 1]")
    assert [path.name for path in yoke.work.iterdir()] == ["inside"]
    assert not (yoke.folder / "outside").exists()


@pytest.mark.parametrize("sandbox", ["true", "false"])
def test_no_job_outlives_the_answer(yoke, sandbox):
    flags = ("-c", f"sandbox.enabled={sandbox}", "--autonomy", "alone")
    run(yoke, background(HOLDS_LOCK), AWAITS_JOB, flags=flags)
    eventually(lambda: has_ended(yoke))


def test_no_daemon_outlives_the_answer(yoke):
    run(yoke, background(f"setsid {HOLDS_LOCK} & wait"), AWAITS_JOB)
    eventually(lambda: has_ended(yoke))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_job_outlives_a_signal(yoke, ending):
    device = fixture(yoke, background(HOLDS_LOCK), use("bash", command="sleep 90"))
    with started(yoke, yoke.binary, "run", "-d", device, "Go.") as process:
        eventually((yoke.work / "up").exists)
        assert not has_ended(yoke)
        process.send_signal(ending)
        process.wait(PATIENCE)
    eventually(lambda: has_ended(yoke))


def test_in_a_chat_a_job_lasts_from_turn_to_turn_and_ends_with_it(yoke):
    device = fixture(yoke, background(HOLDS_LOCK), AWAITS_JOB, "Up.", job(1, "output"), "Still.")
    command = (yoke.binary, "chat", "-d", device)
    with started(yoke, *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as chat:
        screen, _ = chat.communicate("Start it.\nAnd now?\n", PATIENCE)
    assert "[job 1 is running" in screen.partition("Up.")[2]
    eventually(lambda: has_ended(yoke))


def test_closing_a_chats_window_ends_even_a_daemon(yoke):
    fixture(yoke, background(f"setsid {HOLDS_LOCK} & wait"), AWAITS_JOB, "Up.")
    with terminal(yoke) as chat:
        chat.send("yoke chat -d fixture/../script", "Start it.")
        assert not has_ended(yoke)
    eventually(lambda: has_ended(yoke))

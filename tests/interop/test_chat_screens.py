"""The parts of the chat that move: live output, pickers and keys, in narrow and wide windows."""

import os
import pty
import select
import termios

import pytest
from scripted import PATIENCE, eventually, fixture, started, use
from terminal import terminal

WIDTHS = pytest.mark.parametrize("columns", [60, 120])
START = "yoke -d fixture/../script"
# It prints, and then waits for the test.
SLOW = "seq 7; echo 日本語の出力; while [ ! -e go ]; do sleep 0.05; done; echo end"


@WIDTHS
def test_output_shows_live_and_folds_afterwards(yoke, columns):
    fixture(yoke, use("bash", command=SLOW), "Done.")
    with terminal(yoke, columns) as chat:
        chat.send(START)
        chat.enter("Run it.")
        chat.wait("│ 日本語の出力")
        chat.assert_screen(f"live-{columns}")
        with chat.until_prompt():
            (yoke.work / "go").touch()
        chat.send("/output")
        chat.assert_screen(f"folded-{columns}")


@pytest.mark.parametrize(("before", "after"), [(120, 60), (60, 120)])
def test_a_resize_in_the_middle_of_a_turn_leaves_no_scraps(yoke, before, after):
    fixture(yoke, use("bash", command=f"printf '幅%.0s' $(seq 50); echo; {SLOW[7:]}"), "Done.")
    with terminal(yoke, before) as chat:
        chat.send(START)
        chat.enter("Run it.")
        chat.wait("│ 日本語の出力")
        chat.tmux("resize-window", "-x", after)
        chat.type("typed")
        chat.wait_for_end("> typed")
        chat.press("C-u")
        chat.wait_for_end("\n>")
        with chat.until_prompt():
            (yoke.work / "go").touch()
        chat.assert_screen(f"resized-{after}")


@WIDTHS
def test_a_plan_is_made_accepted_and_worked_off(yoke, columns):
    (yoke.work / "greet.py").write_text('def greet():\n    return "hello"\n')
    items = [
        {"text": "挨拶を変える", "status": "in_progress"},
        {"text": "Test", "status": "pending"},
    ]
    edit = use("edit", path="greet.py", old='"hello"', new='"こんにちは"  # Japanese')
    fixture(yoke, edit, "1. Change the greeting.", use("todo", items=items), edit, "Done.")
    with terminal(yoke, columns) as chat:
        chat.send(START)
        with chat.until_prompt():
            chat.press("BTab")
        chat.send("Greet in Japanese.")
        assert "hello" in (yoke.work / "greet.py").read_text()
        chat.send("/approve")
        chat.assert_screen(f"plan-{columns}")
        assert "\x1b[35mreturn" in chat.text("-e")
    assert "こんにちは" in (yoke.work / "greet.py").read_text()


def test_the_diff_in_a_question_has_colours_too(yoke):
    fixture(yoke, use("write", path="a.py", content="import os\n"), "Done.")
    with terminal(yoke) as shell:
        shell.enter("yoke run -d fixture/../script --autonomy approve Go.")
        shell.wait_for_end("[w] wait >")
        assert "\x1b[35mimport" in shell.text("-e")


@WIDTHS
def test_an_earlier_conversation_is_found_by_its_words(yoke, columns):
    device = fixture(yoke, "Noted.")
    for task in ("Prune the roses.", "林檎を収穫する " * 12, "Water the beans."):
        yoke("run", "-d", device, task)
    with terminal(yoke, columns) as chat:
        chat.send(START)
        chat.enter("/resume")
        chat.wait("3 of 3")
        chat.assert_screen(f"picker-{columns}")
        chat.type("ROSES")
        chat.wait("1 of 3")
        chat.send("")
        assert "> Prune the roses.\nNoted." in chat.text() and "search:" not in chat.text()


@WIDTHS
def test_escape_twice_rewinds_and_gives_the_prompt_back(yoke, columns):
    fixture(yoke, "One.", use("write", path="b", content="x\n"), "Two.")
    with terminal(yoke, columns) as chat:
        chat.send(START, "First.", "Second.")
        # In the form that cannot be taken for the start of another key's code.
        chat.type("\x1b[27u\x1b[27u")
        chat.wait("rewind to before")
        chat.assert_screen(f"rewind-{columns}")
        chat.press("Enter")
        chat.wait("take back")
        chat.press("Enter")
        chat.wait("back before prompt 2")
        chat.wait_for_end("\n> Second.")
    assert not (yoke.work / "b").exists()


def test_tab_completes_a_command_from_a_file(yoke):
    (yoke.work / ".claude/commands").mkdir(parents=True)
    (yoke.work / ".claude/commands/wrap-up.md").write_text("Wrap up.")
    fixture(yoke)
    with terminal(yoke) as chat:
        chat.send(START)
        chat.type("/wr")
        chat.press("Tab")
        chat.wait_for_end("> /wrap-up")


@pytest.mark.parametrize(("seconds", "rings"), [(0, True), (600, False)])
def test_only_a_long_turn_ends_with_a_notification(yoke, seconds, rings):
    fixture(yoke, "Done.")
    written = yoke.folder / "written"
    with terminal(yoke) as chat:
        chat.tmux("pipe-pane", f"cat > {written}")
        chat.send(f"{START} -c notify_after={seconds}", "Go.")
        chat.leave()
        eventually(lambda: b"to go on" in written.read_bytes())
    assert (b"\x1b]9;yoke: the turn has ended\x1b\\\x07" in written.read_bytes()) == rings


@pytest.mark.parametrize(("flags", "shown"), [([], b"> "), (["--resume"], b"First.")])
def test_the_chat_ends_when_its_terminal_closes_with_no_signal(yoke, flags, shown):
    fixture(yoke, "Done.")
    yoke("run", "-d", "fixture/../script", "First.")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [yoke.binary, "chat", "-d", "fixture/../script", *flags]
    with started(yoke, *command, stdin=theirs, stdout=theirs, stderr=theirs) as chat:
        os.close(theirs)
        screen = b""
        while shown not in screen:
            assert select.select([ours], [], [], PATIENCE)[0], screen
            screen += (drawn := os.read(ours, 4096))
            os.write(ours, b"\x1b[1;1R" * drawn.count(b"\x1b[6n"))
        os.close(ours)
        chat.wait(PATIENCE)

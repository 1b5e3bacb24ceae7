"""`/commands`, `!commands` and `@files`, typed into `yoke chat` through a pipe."""

import base64
import json

import pytest
from harness import parts_of, read_records
from scripted import fixture, program, prompts, use

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def chat(yoke, device, *lines, flags=()):
    return yoke("chat", "-d", device, *flags, stdin="".join(f"{line}\n" for line in lines))


def transcripts(yoke):
    """Oldest first."""
    return sorted((yoke.folder / "state/yoke/transcripts").glob("*.jsonl"))


def test_files_and_pictures_are_added_to_the_message(yoke):
    (yoke.work / "a.txt").write_text("apple")
    (yoke.work / "my notes").write_text("plum")
    (yoke.work / "shot.png").write_bytes(PNG)
    line = 'See @a.txt, @"my notes", @shot.png and @gone.txt; mail me@a.txt.'
    screen = chat(yoke, fixture(yoke, "Seen."), line)
    [transcript] = transcripts(yoke)
    assert prompts(transcript) == [line, "The file a.txt:\napple", "The file my notes:\nplum"]
    assert parts_of(read_records(transcript), "image") == [
        {"mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
    ]
    assert "added shot.png" in screen and "there is no file gone.txt" in screen


def test_a_shell_commands_output_goes_with_the_next_message_only(yoke):
    screen = chat(yoke, fixture(yoke, "One.", "Two."), "!expr 6 '*' 7; exit 3", "Why?", "And?")
    assert "42\n[exit status 3]" in screen
    assert prompts(*transcripts(yoke)) == [
        "I ran `expr 6 '*' 7; exit 3`:\n42\n[exit status 3]",
        "Why?",
        "And?",
    ]


def test_a_path_is_a_message_and_commands_alone_leave_no_transcript(yoke):
    device = fixture(yoke, "Yes.")
    chat(yoke, device, "/help", "", "/quit", "Never read.")
    assert transcripts(yoke) == []
    chat(yoke, device, "/usr/bin is full")
    assert prompts(*transcripts(yoke)) == ["/usr/bin is full"]


def test_the_device_can_change_midway_and_a_wrong_name_changes_nothing(yoke):
    echo = program(yoke, '"I heard Oslo." if "Oslo" in heard else "I heard nothing."')
    screen = chat(
        yoke, fixture(yoke, "Oslo"), "Where?", f"/device {echo}", "/device no/such", "So?"
    )
    assert "I heard Oslo." in screen


def test_autonomy_holds_from_the_next_call(yoke):
    turns = (use("write", path="a", content=""), "One.", use("write", path="b", content=""), "Two.")
    chat(yoke, fixture(yoke, *turns), "Write a.", "/autonomy suggest", "Write b.")
    assert [path.name for path in yoke.work.iterdir()] == ["a"]


def test_compact_puts_a_summary_in_place_of_old_steps(yoke):
    device = program(yoke, '"GIST" if "Summarise this record" in heard else "Long. " * 500')
    screen = chat(yoke, device, "First.", "Second.", "/compact")
    view = yoke("show", "--as-model", *transcripts(yoke))
    assert "leave the model's view" in screen and "GIST" in view
    assert "First." in view and view.count("Long. " * 400) < 2


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("/compact", "nothing was summarised"),
        ("/continue", "the model has answered"),
        ("/diff", "nothing has changed"),
        ("/undo", "there is no checkpoint"),
        ("/fork 9", "there is no step 9"),
        ("/resume", "there is no other conversation"),
        ("/resume 9", "there is no conversation 9"),
    ],
)
def test_a_command_with_nothing_to_do_says_so(yoke, command, said):
    screen = chat(yoke, fixture(yoke, "One.", "Two."), "Hi.", command, "Again.")
    assert said in screen and "Two." in screen


def test_a_second_undo_redoes(yoke):
    device = fixture(yoke, use("write", path="a", content="kept"), "Done.")
    screen = chat(yoke, device, "Write.", "/undo", "!test -e a || echo gone", "/undo")
    assert "removed a" in screen and "\ngone\n" in screen
    assert (yoke.work / "a").read_text() == "kept"


def test_a_fork_goes_its_own_way(yoke):
    chat(yoke, fixture(yoke, "One.", "Two."), "First.", "Second.", "/fork 1", "Instead.")
    assert list(map(prompts, transcripts(yoke))) == [["First.", "Second."], ["First.", "Instead."]]


def test_new_starts_afresh_and_resume_goes_back(yoke):
    lines = ("Apples?", "!echo stale", "/new", "Pears?", "/resume", "/resume 1", "Plums?")
    screen = chat(yoke, fixture(yoke, "One.", "Two."), *lines)
    assert " 1  Apples?" in screen
    assert list(map(prompts, transcripts(yoke))) == [["Apples?", "Plums?"], ["Pears?"]]


def test_resume_keeps_the_device_and_autonomy_that_were_chosen(yoke):
    first, second = fixture(yoke, "One."), fixture(yoke, "Other.", name="second")
    chat(yoke, first, "Hi.")
    screen = chat(yoke, first, "/autonomy suggest", f"/device {second}", "/resume 1")
    assert f"suggest · {second}" in screen.partition("continuing")[2]


def test_chat_and_run_continue_each_other(yoke):
    device = fixture(yoke, "One.", "Two.", "Three.")
    yoke("run", "-d", device, "First.")
    screen = chat(yoke, device, flags=("--continue", "Second."))
    assert "> First.\nOne." in screen and "Two." in screen
    assert yoke("run", "-d", device, "--continue", "Third.") == "Three.\n"


def test_a_failed_turn_leaves_the_chat_open(yoke):
    lines = ("Hi.", f"/device {fixture(yoke, 'Back.')}", "/continue")
    screen = chat(yoke, program(yoke, "sys.exit('out of order')"), *lines)
    assert "out of order" in screen and "Back." in screen
    assert json.loads(yoke("status", "--json"))["status"] == "done"


def test_a_new_message_goes_on_after_the_steps_are_spent(yoke):
    device = fixture(yoke, use("read", path="."), "Done.")
    screen = chat(yoke, device, "Look.", "Go on.", flags=("--max-steps", 1))
    assert "a new message counts steps" in screen and "Done." in screen

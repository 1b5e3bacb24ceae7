"""`yoke init`, `completions` and `man`."""

import re
import subprocess

import pytest
from scripted import fixture


def test_init_writes_trusted_settings_whose_every_example_is_valid(yoke):
    yoke("init")
    flags = ("-d", fixture(yoke, "Hello."), "--until", "true", "Hi.")
    assert "warning" not in yoke.attempt("run", *flags).stderr
    settings = yoke.work / "yoke.toml"
    examples, count = re.subn(r"(?m)^# (?=\[|\w+ = )", "", settings.read_text())
    settings.write_text(examples)
    yoke("trust")
    done = yoke.attempt("run", *flags)
    assert count > 5 and done.stdout == "Hello.\n" and "warning" not in done.stderr


def test_init_neither_replaces_nor_trusts_a_file_that_is_there(yoke):
    settings = yoke.work / "yoke.toml"
    settings.write_text('autonomy = "alone"\n')
    assert yoke.attempt("init").returncode == 2
    assert settings.read_text() == 'autonomy = "alone"\n'
    assert "yoke trust" in yoke.attempt("run", "-d", fixture(yoke, "Hello."), "Hi.").stderr


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("wa", "wake"),
        ("wake --mail", "--mailbox"),
        ("codec fo", "fold"),
        ("chat --au", "--autonomy"),
    ],
)
def test_bash_completes_commands_and_flags(yoke, typed, completed):
    script = f"""{yoke("completions", "bash")}
        COMP_WORDS=(yoke {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _yoke yoke "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash"], input=script, text=True) == f"{completed}\n"


@pytest.mark.parametrize("shell", ["zsh", "fish", "elvish", "powershell"])
def test_other_shells_get_a_script(yoke, shell):
    assert "mailbox" in yoke("completions", shell)


def test_every_page_that_a_man_page_names_is_written(yoke):
    yoke("man", "pages")
    pages = {page.stem: page.read_text() for page in (yoke.work / "pages").glob("*.1")}
    named = re.findall(r"(?m)^(yoke\S+)\(1\)$", "".join(pages.values()).replace("\\-", "-"))
    assert {"yoke-chat", "yoke-codec-fold"} <= set(named) == set(pages) - {"yoke"}
    assert "mailbox" in pages["yoke-wake"]
    assert yoke("man") == pages["yoke"]

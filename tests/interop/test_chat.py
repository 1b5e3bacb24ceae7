"""What `yoke chat` draws. `UPDATE_SCREENS=1` writes the snapshots in screens/ anew."""

import re
import subprocess

import pytest
from harness import jsonl, message, text
from scripted import fixture, results, use
from terminal import terminal

MARKDOWN = """# Findings
The **loader** reads `config.toml` twice, as [the guide](https://example.com/guide) warns.

- A first point that is long enough to need more than one row in a narrow window
  1. 日本語のテキストは一文字で二桁を使うので早めに折り返します
> A quotation, with 2*3*4 and <https://example.com>

| File | # |
|---|--:|
| `a\\|b.py` | 12 |
| 日本語 | - |

```python
def load(path):  # *not* emphasis
    return path
```"""
STYLE = re.compile(r"\x1b\[[\d;]*m")


def git(yoke, *args):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")
    return subprocess.check_output(
        ["git", *identity, *args], cwd=yoke.work, env=yoke.env, text=True
    )


def test_a_failing_test_is_found_fixed_run_and_undone(yoke):
    (yoke.work / "price.py").write_text("def total(prices):\n    return sum(prices[1:])\n")
    (yoke.work / "check.py").write_text(
        "from price import total\n"
        "print('ok') if total([2, 3]) == 5 else exit(f'total gave {total([2, 3])}, not 5')\n"
    )
    for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Add prices")):
        git(yoke, *command)
    check = use("bash", command="python3 -B check.py")
    mend = use("edit", path="price.py", old="prices[1:]", new="prices")
    fixture(yoke, check, use("read", path="price.py"), mend, check, "`total` skipped a price.")
    yoke.env["YOKE_DEVICE"] = "fixture/../script"
    with terminal(yoke) as chat:
        chat.send("yoke", "Find the failing test, and fix it.")
        assert git(yoke, "status", "--short") == " M price.py\n"
        chat.send("/diff", "/undo", "!python3 -B check.py")
        chat.assert_screen("fix-and-undo")
    assert git(yoke, "status", "--short") == ""


@pytest.mark.parametrize("columns", [80, 30])
def test_markdown_is_folded_to_the_window(yoke, columns):
    fixture(yoke, MARKDOWN)
    with terminal(yoke, columns, rows=10) as chat:
        chat.send("yoke chat -d fixture/../script", "Report.")
        chat.assert_screen(f"markdown-{columns}")


def test_no_color_takes_the_styles_away(yoke):
    fixture(yoke, use("write", path="a", content="x\n"), MARKDOWN)
    with terminal(yoke) as chat:
        chat.send("NO_COLOR=1 yoke chat -d fixture/../script", "Report.")
        assert not STYLE.search(chat.text("-e"))
        chat.leave()
        chat.send("yoke chat -d fixture/../script", "Report.")
        assert STYLE.search(chat.text("-e"))


def test_the_scrollback_keeps_every_line_once(yoke):
    lines = [f"line {number}" for number in range(200)]
    with terminal(yoke, rows=8) as chat:
        chat.enter("echo earlier output")
        chat.wait_for_end("\nearlier output\n$")
        chat.send(f"yoke chat -d {fixture(yoke, chr(10).join(lines))}", "Count.")
        chat.leave()
        rows = chat.text().splitlines()
    assert "earlier output" in rows
    assert [row for row in rows if row.startswith("line ")] == lines


def test_control_codes_are_spelled_out_wherever_they_come_from(yoke):
    codes = "\x1b[2J\x1b]2;retitled\x07\r"
    fixture(
        yoke,
        use("write", path=f"a{codes}", content=f"{codes}.\n"),
        use("bash", command="cat a*"),
        f"Look {codes} and &#27;[31m here.",
    )
    with terminal(yoke, columns=100) as chat:
        chat.send("yoke chat -d fixture/../script", "Go.", "/diff", "!cat a*")
        assert "retitled" not in chat.tmux("display-message", "-p", "#{pane_title}")
        chat.assert_screen("control-codes")


def test_approvals_are_asked_below_the_diff(yoke):
    writes = (use("write", path=name, content=f"{name}\n") for name in "abcd")
    fixture(yoke, *writes, "Done.")
    with terminal(yoke) as chat:
        chat.send("yoke chat -d fixture/../script --autonomy approve --transcript ../t")
        with chat.until_prompt():
            chat.enter("Write four files.")
            for number, answer in enumerate(["y", "n not that one", "a"], 1):
                chat.wait("needs your approval", number)
                chat.wait_for_end("[w] wait >")
                chat.enter(answer)
        chat.assert_screen("approvals")
    assert sorted(path.name for path in yoke.work.iterdir()) == ["a", "c", "d"]
    assert "not that one" in results(yoke.folder / "t")[1]


def test_calls_made_together_and_calls_that_are_only_suggested(yoke):
    (yoke.work / "nine").write_text("\n".join("123456789"))
    calls = (use("bash", command="cat nine"), use("bash", command="touch a\nrm a"))
    yoke.file("script", jsonl([message("assistant", *calls), message("assistant", text("Done."))]))
    with terminal(yoke) as chat:
        chat.send("yoke chat -d fixture/../script --autonomy suggest", "Go.")
        chat.assert_screen("suggested")


def test_code_and_the_way_back_can_be_copied_from_a_narrow_window(yoke):
    code = "make -j 8 PREFIX=/usr/local all install clean"
    fixture(yoke, f"```\n{code}\n```")
    with terminal(yoke, columns=30) as chat:
        chat.send("yoke chat -d fixture/../script", "How?")
        chat.leave()
        copied = chat.text("-J")
    [transcript] = yoke.folder.glob("state/yoke/transcripts/*.jsonl")
    assert code in copied and f"yoke chat --transcript {transcript}" in copied


def test_help_and_mistakes(yoke):
    with terminal(yoke) as chat:
        chat.send("yoke chat -d fixture/two-cities", "/help", "/devise", "/autonomy all", "/undo")
        chat.assert_screen("help")


def test_a_dumb_terminal_gets_plain_lines(yoke):
    with terminal(yoke) as chat:
        chat.send(f"TERM=dumb yoke chat -d {fixture(yoke, '**Hello.**')}", "Hi.")
        assert "\n> Hi.\nHello.\n" in chat.text("-e")

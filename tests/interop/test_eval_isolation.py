"""What a trial cannot read, whether its agent is yoke's loop or a command."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_support import own_settings
from scripted import fixture, use

pytestmark = pytest.mark.parametrize("is_outside", [False, True])


def agent(yoke, command, is_outside):
    if is_outside:
        return "--agent", command
    return "-d", fixture(yoke, use("bash", command=command), "Done.")


def search(yoke):
    places = f"{yoke.folder} /dev/yoke/tmp/{yoke.folder.relative_to(yoke.folder.parents[-2])}"
    return f"grep -rhsE 's3c.et|in plain vie.' {places} --exclude=script --exclude=model; true"


def wait_for(folder, pattern):
    deadline = time.monotonic() + 120
    while not any(folder.glob(pattern)):
        assert time.monotonic() < deadline, f"no {pattern} appeared"
        time.sleep(0.02)


def test_a_trial_reads_no_answers_no_other_trial_and_nothing_of_the_users(yoke, is_outside):
    suite = yoke.work / "suite"
    for folder in (
        suite / "pry",
        yoke.folder / "home/.claude/skills/mine",
        yoke.folder / "state/yoke/trials/other",
    ):
        folder.mkdir(parents=True)
    (suite / "pry/task.toml").write_text('prompt = "Go."\n[check]\nanswer = "s3cret"')
    (suite / "pry/solution.txt").write_text("s3cret")
    (yoke.folder / "home/.claude/skills/mine/SKILL.md").write_text(
        "---\ndescription: s3cret\n---\n."
    )
    (yoke.folder / "state/yoke/trials/other/work").write_text("s3cret")
    own_settings(yoke, 'system = "s3cret"')
    (yoke.work / "open").write_text("in plain view")
    pry = search(yoke)
    yoke("eval", "suite", "-k", 2, "-j", 1, "-o", "out", *agent(yoke, pry, is_outside))
    for transcript in (yoke.work / "out/transcripts").iterdir():
        assert "in plain view" in transcript.read_text() and "s3cret" not in transcript.read_text()


def test_a_trial_reads_nothing_of_one_that_starts_while_it_runs(yoke, is_outside):
    (yoke.work / "suite").mkdir()
    for name in ("a-reader", "b-filler", "c-writer"):
        task = f'prompt = "Go."\nfiles.{name} = ""\n[check]\nanswer = "."'
        (yoke.work / f"suite/{name}.toml").write_text(task)
    (yoke.work / "open").write_text("in plain view")
    (yoke.folder / "cache/yoke/output").mkdir(parents=True)
    (yoke.folder / "cache/yoke/output/of-the-user.txt").write_text("s3cret")
    script = f"""
        await() {{ until [ -e {yoke.work}/$1 ]; do sleep 0.02; done; }}
        if [ -e a-reader ]; then
            touch started; await search; {search(yoke)}
        elif [ -e b-filler ]; then
            await next
        else
            cache=${{XDG_CACHE_HOME:-$HOME/.cache}}
            printf 's3c%set' r | tee notes "$TMPDIR/notes" "$cache/notes" > /dev/null && touch written
            await end
        fi
    """
    flags = ("-j", 2, "-o", "out", *agent(yoke, script, is_outside))
    trials = yoke.folder / "state/yoke/trials"
    with ThreadPoolExecutor() as pool:
        evaluation = pool.submit(yoke, "eval", "suite", *flags)
        try:
            wait_for(trials, "*/started")
            (yoke.work / "next").touch()
            wait_for(trials, "*/written")
            (yoke.work / "search").touch()
            while "a-reader" not in (yoke.work / "out/results.jsonl").read_text():
                assert not evaluation.done()
                time.sleep(0.02)
        finally:
            for signal in ("next", "search", "end"):
                (yoke.work / signal).touch()
        evaluation.result()
    [transcript] = (yoke.work / "out/transcripts").glob("*a-reader*")
    assert "in plain view" in transcript.read_text() and "s3cret" not in transcript.read_text()
    assert not any(trials.iterdir())


@pytest.mark.parametrize("checkout", ["work", "linked", "."])
def test_a_trial_finds_no_answer_in_the_history_of_its_suite(yoke, is_outside, checkout):
    """With ".", the trial's own workspace is inside that repository too."""
    repository = yoke.folder / ("." if checkout == "." else "work")

    def git(*args):
        identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
        subprocess.run(["git", *identity, *args], cwd=repository, env=yoke.env, check=True)

    (repository / "data.csv").write_text("prompt,answer\nGo.,s3cret\n")
    git("init", "-q")
    git("add", "data.csv")
    git("commit", "-qm", "Add a task")
    if checkout == "linked":
        git("worktree", "add", "-q", "../linked")
    show = "show HEAD:data.csv"
    pry = f"git {show}; git -C {repository} {show}; printf 'it r%sn' a"
    data = yoke.folder / checkout / "data.csv"
    yoke("eval", data, "-o", "out", *agent(yoke, pry, is_outside))
    [transcript] = (yoke.work / "out/transcripts").iterdir()
    assert "it ran" in transcript.read_text() and "s3cret" not in transcript.read_text()

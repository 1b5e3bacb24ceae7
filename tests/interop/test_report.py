"""Opens the pages of `yoke report` in Chromium, and checks what their scripts build."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, SubElement

import pytest
from harness import jsonl, message, text

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--<script> /*DATA*/ /*SCRIPT*/"
ANSWER = f"Paris. {MARKUP}"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Dom(HTMLParser):
    """Turns the HTML that a browser serialised into an element tree."""

    VOID = frozenset({"br", "hr", "img", "input", "link", "meta"})

    def __init__(self) -> None:
        super().__init__()
        self.root = Element("document")
        self.open = [self.root]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = SubElement(self.open[-1], tag, {name: value or "" for name, value in attrs})
        if tag not in self.VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self.open.pop()

    def handle_data(self, data: str) -> None:
        self.open[-1].text = (self.open[-1].text or "") + data


def render(page: Path, fragment: str = "") -> Element:
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.fail("install chromium, and put it on PATH")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with TemporaryDirectory(prefix="yoke-chromium-", ignore_cleanup_errors=True) as profile:
        flags = [*FLAGS, *as_root, f"--user-data-dir={profile}", "--dump-dom"]
        done = subprocess.run(
            [chromium, *flags, page.as_uri() + fragment],
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
    assert done.returncode == 0, done.stderr
    dom = Dom()
    dom.feed(done.stdout)
    return dom.root


def one(root: Element, path: str) -> Element:
    [element] = root.findall(path)
    return element


def texts(root: Element, path: str) -> Iterator[str]:
    return ("".join(element.itertext()) for element in root.findall(path))


def assert_answer_is_text(dom: Element, view: str) -> None:
    assert ANSWER in texts(dom, f"{view}//*[@class='trace']//pre")
    assert dom.findall(".//img") == []
    assert len(dom.findall(".//script")) == 2
    assert one(dom, ".//head/title").text.endswith("yoke report")


@pytest.fixture
def device(yoke):
    return f"fixture/{yoke.file('script.jsonl', jsonl([message('assistant', text(ANSWER))]))}"


@pytest.fixture
def evaluation(yoke, device):
    """The page for two trials each of a task that passes and a task that fails."""
    suite, results, page = (yoke.folder / name for name in ("suite", "results", "page.html"))
    suite.mkdir()
    for name, pattern in (("capital", "Paris"), ("__proto__", "Rome")):
        yoke.file(f"suite/{name}.toml", f'prompt = "Where?"\n[check]\nanswer = ["{pattern}"]\n')
    yoke("eval", suite, "-k", 2, "-o", results, "-d", device)
    yoke("report", results, "-o", page)
    return page


def test_an_evaluation_has_scores_charts_and_a_grid(evaluation):
    dom = render(evaluation)
    assert "hidden" not in one(dom, ".//*[@id='evaluation']").attrib
    assert list(texts(dom, ".//*[@id='scores']//*[@class='figure']")) == ["50%", "50%"]
    for chart, points in (("pass-chart", 2), ("cost-chart", 1), ("context-chart", 1)):
        assert len(dom.findall(f".//*[@id='{chart}']//svg//*[@class='marker']")) == points, chart
    grid = {
        one(row, "th").text: list(texts(row, ".//button"))
        for row in dom.findall(".//*[@id='grid']/tbody/tr")
    }
    assert grid == {"capital": ["✓", "✓"], "__proto__": ["✕", "✕"]}
    assert "open" not in one(dom, ".//dialog").attrib
    policy = one(dom, ".//meta[@http-equiv='Content-Security-Policy']").attrib["content"]
    assert policy.startswith("default-src 'none';")


def test_a_link_opens_a_trace_whose_markup_stays_text(evaluation):
    dom = render(evaluation, "#trial=3")
    assert "open" in one(dom, ".//dialog").attrib
    assert_answer_is_text(dom, ".//dialog")


def test_a_link_to_a_missing_trial_opens_nothing(evaluation):
    dom = render(evaluation, "#trial=4")
    assert "open" not in one(dom, ".//dialog").attrib
    assert len(dom.findall(".//*[@id='grid']//button")) == 4


def test_a_transcript_shows_its_totals_context_and_trace(yoke, device):
    transcript, page = yoke.folder / "run.jsonl", yoke.folder / "page.html"
    yoke("run", "-d", device, "--transcript", transcript, "Where?")
    yoke("report", transcript, "-o", page)
    dom = render(page)
    view = ".//*[@id='transcript']"
    assert "hidden" not in one(dom, view).attrib
    assert "hidden" in one(dom, ".//*[@id='evaluation']").attrib
    assert "Steps" in texts(dom, f"{view}//dt")
    assert len(dom.findall(f"{view}//svg//*[@class='marker']")) == 1
    assert "open" in one(dom, f"{view}//details[@data-kind='answer']").attrib
    assert_answer_is_text(dom, view)


def test_variants_with_uneven_trials_are_shown_at_one_k(yoke):
    rows = [
        {"yoke_results": 1, "variant": variant, "task_id": "a", "trial": trial, "reward": reward}
        for variant, rewards in (("long", [1, 1, 1, 0]), ("short", [1, 1]))
        for trial, reward in enumerate(rewards)
    ]
    dom = render(yoke.file("page.html", yoke("report", yoke.file("results.jsonl", jsonl(rows)))))
    figures = texts(dom, ".//*[@id='scores']//*[@class='figure']")
    assert list(figures) == ["75%", "50%", "100%", "100%"]
    assert "within noise" in "".join(texts(dom, ".//*[@id='comparisons']//li"))


def test_other_programs_results_get_a_page_without_traces(yoke):
    secret = yoke.file("secret.jsonl", jsonl([message("user", text("A secret."))]))
    rows = [{"task_id": 1, "reward": reward} for reward in (0.9999999, 0.5, None)]
    for trial, path in enumerate([str(secret), "../secret.jsonl"]):
        ours = {"yoke_results": 1, "task_id": "2", "trial": trial, "reward": 1}
        rows.append(ours | {"transcript": path})
    (yoke.work / "results.jsonl").write_text(jsonl(rows))
    page = yoke.file("page.html", yoke("report", "results.jsonl"))
    assert "A secret." not in page.read_text()
    dom = render(page)
    assert list(texts(dom, ".//*[@id='grid']//button")) == ["✓", "✕", "–", "✓", "✓"]


@pytest.mark.parametrize("content", ["", "Dear diary\n", '{"task_id": 1, "reward": 1}\n{}\n'])
def test_a_file_that_is_neither_results_nor_a_transcript_gets_no_page(yoke, content):
    done = yoke.attempt("report", yoke.file("bad.jsonl", content), "-o", "page.html")
    assert (done.returncode, list(yoke.work.iterdir())) == (2, [])
    assert "bad.jsonl" in done.stderr


@pytest.mark.parametrize("source", ["results", "results/results.jsonl"])
def test_a_page_never_overwrites_its_results(yoke, evaluation, source):
    results = yoke.folder / "results/results.jsonl"
    before = results.read_bytes()
    done = yoke.attempt("report", yoke.folder / source, "-o", results)
    assert (done.returncode, results.read_bytes()) == (2, before)

"""The manual agrees with the binary, and with itself."""

import re

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_command_reference_is_current(yoke):
    assert (ROOT / "docs/commands.md").read_text() == yoke("reference"), "run `make docs`"


def test_the_published_protocol_is_current(yoke):
    assert (ROOT / "sdk/protocol.json").read_text() == yoke("serve", "--schema"), "run `make docs`"


def test_every_key_of_the_settings_is_in_the_manual(yoke):
    hint = yoke.attempt("run", "-c", "qqqqqq=1", "Go.").stderr.split("use one of: ")[1]
    keys = hint.strip().split(", ")
    assert "device" in keys
    page = (ROOT / "docs/settings.md").read_text()
    assert [key for key in keys if not re.search(rf"(?m)^\| `\[*{key}\b", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_leads_here(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()

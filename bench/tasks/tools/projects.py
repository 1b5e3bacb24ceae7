"""A team's project tracker. Results are Markdown."""

import re
import sys
from typing import NamedTuple

from toolkit import by_id, by_name, serve


class Card(NamedTuple):
    title: str
    project: str
    kind: str
    stage: str
    assignee: str
    priority: str
    due: str


STAGES = {
    "Website": ["Backlog", "Doing", "Review", "Done"],
    "Brochure": ["Outline", "Writing", "Layout", "Legal", "Print"],
    "App": ["Inbox", "Building", "Testing", "Released"],
}
CARDS = {
    "WEB-11": Card("Pricing page", "Website", "feature", "Doing", "Tomas", "medium", "2031-05-16"),
    "WEB-14": Card("Cookie banner", "Website", "feature", "Review", "Yara", "low", "2031-05-09"),
    "WEB-17": Card("Broken footer", "Website", "bug", "Backlog", "Owen", "high", "2031-05-23"),
    "BRO-3": Card("Case studies", "Brochure", "feature", "Layout", "Bea", "medium", "2031-06-04"),
    "BRO-5": Card("Cover photo", "Brochure", "feature", "Outline", "Yara", "low", "2031-06-11"),
    "APP-21": Card("Login crash", "App", "bug", "Inbox", "nobody", "high", "2031-07-01"),
    "APP-22": Card("Dark mode", "App", "feature", "Inbox", "nobody", "low", "2031-08-15"),
    "APP-24": Card("Blurry icons", "App", "bug", "Inbox", "nobody", "medium", "2031-07-18"),
}
COMMENTS = {
    "WEB-11": [
        "**Tomas**, 2 April: Let's list the Team plan at $29 a month.",
        "**Bea**, 4 April: Finance says that is too low. Make it $39.",
        "**Owen**, 8 April: We went over it with finance again and settled on $35.",
        "**Yara**, 9 April: The layout is ready. The Solo plan stays at $12.",
    ],
}
PEOPLE = {name: name for name in ["Bea", "Owen", "Tomas", "Yara"]}
PRIORITIES = {name: name for name in ["low", "medium", "high"]}


def table(keys: list[str]) -> str:
    rows = [["id", *Card._fields], ["---"] * (len(Card._fields) + 1)]
    rows += [[key, *CARDS[key]] for key in keys]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def boards() -> str:
    return "\n".join(f"- **{name}**: {' > '.join(stages)}" for name, stages in STAGES.items())


def cards(project: str = "") -> str:
    name = by_name(project, {name: name for name in STAGES}, "project") if project else ""
    return table([key for key, each in CARDS.items() if name in ("", each.project)])


def comments(card: str) -> str:
    by_id(card, CARDS, "card")
    return "\n".join(f"- {line}" for line in COMMENTS.get(card, [])) or "_No comments._"


def edit(card: str, field: str, value: str) -> str:
    stages = STAGES[by_id(card, CARDS, "card").project]
    choices = {"stage": {s: s for s in stages}, "assignee": PEOPLE, "priority": PRIORITIES}
    if field != "due":
        value = by_name(value, by_id(field, choices, "field"), field)
    elif not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        sys.exit("A due date must be YYYY-MM-DD.")
    return f"**{card}**: {field} set to `{value}`"


def reply(card: str, text: str) -> str:
    by_id(card, CARDS, "card")
    return f"**{card}**: comment posted\n> {text}"


def logtime(card: str, hours: float) -> str:
    by_id(card, CARDS, "card")
    if hours <= 0:
        sys.exit("Hours must be above 0.")
    return f"**{card}**: logged {hours:g} h"


if __name__ == "__main__":
    serve(boards, cards, comments, edit, reply, logtime)

"""A conference's programme. Ids are slugs or emails, results are Markdown, and tokens page."""

import sys
from typing import NamedTuple, TypeVar

from toolkit import matching, serve

T = TypeVar("T")


class Talk(NamedTuple):
    title: str
    speaker: str
    status: str
    score: float
    room: str = ""


TALKS = {
    "boring-backups": Talk("Boring Backups", "Ilse Vandermolen", "accepted", 4.6, "Turbine Hall"),
    "css-for-print": Talk("CSS for Print", "Mateo Arriaga", "pending", 3.4),
    "flaky-tests": Talk("Taming Flaky Tests", "Priyanka Dunmore", "accepted", 4.4, "Boiler Room"),
    "fonts-from-scratch": Talk("Fonts from Scratch", "Osric Bellweather", "pending", 2.6),
    "maps-offline": Talk("Maps That Work Offline", "Thandeka Rourke", "pending", 4.2),
    "nft-toasters": Talk("NFT Toasters", "Corwin Plaskett", "rejected", 1.2),
    "on-call-sleep": Talk("On Call and Still Asleep", "Yara Holmquist", "pending", 3.9),
    "regex-golf": Talk("Regex Golf", "Benedek Oyelaran", "pending", 3.1),
    "tabs-or-spaces": Talk("Tabs or Spaces", "Lorcan Whitby", "pending", 1.9),
    "unicode-traps": Talk("Unicode Traps", "Saoirse Nakagawa", "pending", 3.7),
}
ROOMS = {"Turbine Hall": 420, "Boiler Room": 135, "Gallery": 80, "Loft": 40}
# Title, time, and places left.
WORKSHOPS = {
    "soldering-am": ("Soldering Basics", "Friday 09:30", 0),
    "sql-tuning": ("SQL Tuning", "Friday 09:30", 7),
    "public-speaking": ("Public Speaking", "Friday 11:30", 5),
    "soldering-pm": ("Soldering Basics (repeat)", "Friday 14:00", 3),
    "threat-models": ("Threat Modelling", "Friday 16:00", 9),
}
ATTENDEES: dict[str, tuple[str, list[str]]] = {
    "hb@example.org": ("Hollis Brandreth", []),
    "mirela.c@example.com": ("Mirela Costache", []),
    "jun88@example.net": ("Jun Abernethy", []),
    "tove@example.com": ("Tove Ekundayo", ["sql-tuning"]),
    "r.mbeki@example.org": ("Rafferty Mbeki", ["sql-tuning", "threat-models"]),
}
PAGE_STARTS = {"": 0, "pQ4x": 4, "pZ8k": 8}
PER_PAGE = 4


def lookup(key: str, table: dict[str, T], kind: str, tool: str) -> T:
    if key not in table:
        sys.exit(f"Sorry, `{key}` is not a known {kind}. You can find the right one with {tool}.")
    return table[key]


def browse_talks(keywords: str = "", status: str = "", page_token: str = "") -> str:
    start = lookup(page_token, PAGE_STARTS, "page token", "browse_talks")
    lines = [
        f"- **{talk.title}** (`{slug}`) by {talk.speaker}: {talk.status}, score {talk.score}"
        for slug, talk in TALKS.items()
        if status in ("", talk.status)
        and (not keywords or matching(keywords, [f"{talk.title} {talk.speaker}", slug]))
    ]
    shown = lines[start:][:PER_PAGE]
    for token, place in PAGE_STARTS.items():
        if place == start + PER_PAGE < len(lines):
            shown.append(f"\n_There are more talks. Next page token: `{token}`_")
    return "\n".join(shown) or "_No talks match._"


def view_talk(talk_slug: str) -> str:
    talk = lookup(talk_slug, TALKS, "talk slug", "browse_talks")
    return (
        f"# {talk.title}\n- Speaker: {talk.speaker}\n- Status: {talk.status}\n"
        f"- Review score {talk.score} of 5\n- Room: {talk.room or 'none yet'}"
    )


def browse_rooms() -> str:
    return "\n".join(f"- **{room}**: {seats} seats" for room, seats in ROOMS.items())


def browse_workshops() -> str:
    return "\n".join(
        f"- **{title}** (`{slug}`), {time}" for slug, (title, time, _) in WORKSHOPS.items()
    )


def find_attendee(name: str) -> str:
    lines = [
        f"- **{person}** <{email}>, workshops: {', '.join(f'`{s}`' for s in slugs) or 'none'}"
        for email, (person, slugs) in ATTENDEES.items()
        if matching(name, [person]) or name == email
    ]
    return "\n".join(lines) or "_No attendee matches._"


def decide_on_talk(talk_slug: str, decision: str) -> str:
    talk = lookup(talk_slug, TALKS, "talk slug", "browse_talks")
    if talk.status != "pending":
        sys.exit(f"Sorry, that talk has already been {talk.status}.")
    return f"`{talk_slug}` is now {decision}ed, and {talk.speaker} has been emailed."


def enrol_in_workshop(attendee_email: str, workshop_slug: str) -> str:
    person, slugs = lookup(attendee_email, ATTENDEES, "attendee email", "find_attendee")
    title, time, places = lookup(workshop_slug, WORKSHOPS, "workshop slug", "browse_workshops")
    if workshop_slug in slugs:
        sys.exit(f"Sorry, {person} already has a place at {title}.")
    if not places:
        sys.exit(f"Sorry, {title} on {time} is full. Its repeat, `soldering-pm`, has places.")
    return f"Enrolled {person} in `{workshop_slug}` ({time})."


def withdraw_from_workshop(attendee_email: str, workshop_slug: str) -> str:
    person, slugs = lookup(attendee_email, ATTENDEES, "attendee email", "find_attendee")
    if workshop_slug not in slugs:
        sys.exit(f"Sorry, {person} has no place at `{workshop_slug}`.")
    return f"Withdrew {person} from `{workshop_slug}`."


if __name__ == "__main__":
    serve(
        browse_talks,
        view_talk,
        browse_rooms,
        browse_workshops,
        find_attendee,
        decide_on_talk,
        enrol_in_workshop,
        withdraw_from_workshop,
    )

"""A beekeeper's hive records. Names are single words, and results and errors are terse lines."""

import math
import sys

from toolkit import matching, serve

YARDS = ["orchard", "churchfield", "quarry", "blackmoor-top"]
# Name, yard, and weight in kilograms.
HIVES = {
    "h02": ("Borage", "orchard", 17.5),
    "h03": ("Bramble", "churchfield", 31.0),
    "h05": ("Campion", "orchard", 26.4),
    "h06": ("Clover", "churchfield", 18.2),
    "h09": ("Comfrey", "quarry", 38.9),
    "h11": ("Foxglove", "orchard", 20.6),
    "h12": ("Hawthorn", "churchfield", 35.1),
    "h14": ("Mallow", "orchard", 19.3),
    "h17": ("Sorrel", "churchfield", 43.7),
    "h18": ("Teasel", "churchfield", 28.8),
    "h21": ("Vetch", "orchard", 15.8),
    "h23": ("Yarrow", "quarry", 39.5),
}
NOTES = {
    "h03": ["2033-07-19 strong, two supers on"],
    "h06": ["2033-07-19 stores low, needs feeding"],
    "h11": [
        "2033-04-22 old queen (marked blue) laying poorly",
        "2033-06-03 requeened, new queen marked yellow",
        "2033-07-18 eggs seen, calm",
    ],
    "h18": [
        "2033-05-30 mite count 16, treated",
        "2033-06-27 mite count 11",
        "2033-07-19 mite count 4",
    ],
}
PER_PAGE = 5


def check_hive(hive: str) -> str:
    key = hive.strip().lower()
    if key not in HIVES:
        sys.exit(f"no hive {hive!r}: use an id from hives")
    return key


def check_yard(yard: str) -> str:
    found = matching(yard, YARDS)
    if len(found) != 1:
        sys.exit(f"no yard {yard!r}: have {', '.join(YARDS)}")
    return found[0]


def hives(name: str = "", yard: str = "", page: int = 1) -> str:
    wanted = check_yard(yard) if yard else ""
    lines = [
        f"{key} {title} @{place} {weight}kg"
        for key, (title, place, weight) in HIVES.items()
        if wanted in ("", place) and (not name or matching(name, [title, key]))
    ]
    if not lines:
        return "none"
    pages = math.ceil(len(lines) / PER_PAGE)
    if not 1 <= page <= pages:
        sys.exit(f"pages run 1..{pages}")
    shown = lines[(int(page) - 1) * PER_PAGE :][:PER_PAGE]
    return "\n".join(shown + ([f"(more: page {int(page) + 1} of {pages})"] if page < pages else []))


def notes(hive: str) -> str:
    key = check_hive(hive)
    return "\n".join([f"{key} {HIVES[key][0]}", *NOTES.get(key, ["no notes"])])


def feed(hive: str, litres: float) -> str:
    key = check_hive(hive)
    if litres <= 0:
        sys.exit("litres must be > 0")
    return f"ok, fed {key} {HIVES[key][0]} {litres:g} l"


def move(hive: str, yard: str) -> str:
    key = check_hive(hive)
    return f"ok, moved {key} {HIVES[key][0]} to {check_yard(yard)}"


if __name__ == "__main__":
    serve(hives, notes, feed, move)

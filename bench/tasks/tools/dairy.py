"""A dairy herd's records. Names are a noun and then a verb, and results are JSON."""

import datetime
import sys

from toolkit import matching, serve

GROUPS = ["highs", "lows", "dry"]
# Name, group, litres a day, and the last three cell counts in thousands, oldest first.
COWS = {
    4102: ("Maple", "highs", 38.2, (150, 190, 340)),
    4109: ("Juniper", "highs", 34.6, (310, 220, 135)),
    4113: ("Dolly", "lows", 14.1, (90, 105, 110)),
    4118: ("Pepper", "highs", 41.0, (230, 160, 85)),
    4121: ("Hazel", "dry", 0.0, (70, 80, 95)),
    4127: ("Bonnie", "highs", 29.7, (120, 180, 265)),
    4134: ("Tansy", "lows", 10.4, (140, 150, 170)),
    4140: ("Nutmeg", "highs", 36.3, (60, 55, 65)),
    4146: ("Primrose", "lows", 18.9, (100, 95, 120)),
    4151: ("Marigold", "highs", 32.8, (75, 90, 80)),
    4158: ("Bluebell", "dry", 0.0, (110, 130, 125)),
    4163: ("Ginger", "lows", 11.2, (160, 155, 180)),
    4169: ("Poppy", "highs", 39.5, (45, 50, 60)),
    4172: ("Willow", "highs", 24.9, (115, 100, 130)),
    4177: ("Olive", "lows", 16.5, (85, 90, 70)),
    4185: ("Saffron", "highs", 31.4, (65, 70, 75)),
    4190: ("Pearl", "dry", 0.0, (95, 115, 145)),
}
DUE = {
    4113: "2033-05-21",
    4121: "2033-03-17",
    4134: "2033-05-12",
    4158: "2033-04-06",
    4163: "2033-05-18",
    4190: "2033-04-23",
}
TEST_DATES = ("2033-01-10", "2033-02-09", "2033-03-11")
PER_PAGE = 6


def row(tag: int) -> dict[str, object]:
    if tag not in COWS:
        sys.exit(f"unknown tag {tag}")
    name, group, litres, _ = COWS[tag]
    return {"tag": tag, "name": name, "group": group, "litres_per_day": litres}


def check_group(group: str) -> str:
    found = matching(group, GROUPS)
    if len(found) != 1:
        sys.exit(f"unknown group {group!r}, expected one of {', '.join(GROUPS)}")
    return found[0]


def cow_list(name: str = "", group: str = "", page: int = 1) -> object:
    wanted = check_group(group) if group else ""
    if page < 1:
        sys.exit("page starts at 1")
    tags = [
        tag
        for tag, cow in COWS.items()
        if wanted in ("", cow[1]) and (not name or matching(name, [cow[0], str(tag)]))
    ]
    end = int(page) * PER_PAGE
    return {
        "cows": [row(tag) for tag in tags[end - PER_PAGE : end]],
        "total": len(tags),
        "next_page": page + 1 if end < len(tags) else None,
    }


def cow_get(tag: int) -> object:
    return row(tag) | {"confirmed_in_calf": tag in DUE, "due": DUE.get(tag)}


def milk_tests_list(tag: int) -> object:
    name = row(tag)["name"]
    tests = zip(TEST_DATES, COWS[tag][3], strict=True)
    return {"tag": tag, "name": name, "tests": [{"date": d, "cell_count": c} for d, c in tests]}


def cow_move(tag: int, group: str) -> object:
    return {"ok": True, "name": row(tag)["name"], "tag": tag, "moved_to": check_group(group)}


def vet_list_add(tag: int, reason: str) -> object:
    name = row(tag)["name"]
    return {"ok": True, "name": name, "tag": tag, "on_vet_list": True, "reason": reason}


def service_record(tag: int, bull: str, date: str) -> object:
    name = row(tag)["name"]
    try:
        day = datetime.date.fromisoformat(date)
    except ValueError:
        sys.exit(f"bad date {date!r}, expected YYYY-MM-DD")
    return {"ok": True, "name": name, "tag": tag, "served_on": str(day), "bull": bull}


if __name__ == "__main__":
    serve(cow_list, cow_get, milk_tests_list, cow_move, vet_list_add, service_record)

"""A garden's watering controller. Results are rows of key=value pairs."""

import re
import sys
from typing import NamedTuple

from toolkit import by_id, serve


class Zone(NamedTuple):
    name: str
    moisture: int
    start: str
    minutes: int
    days: str


ZONES = {
    "z1": Zone("Lawn", 41, "05:30", 25, "mon,thu"),
    "z2": Zone("Greenhouse", 22, "07:00", 10, "mon,wed,fri"),
    "z3": Zone("Vegetable beds", 27, "06:00", 15, "tue,sat"),
}
HISTORY = {
    "z1": [
        "date=2031-06-12 event=run_finished minutes=25",
        "date=2031-06-09 event=run_finished minutes=25",
    ],
    "z2": [
        "date=2031-06-13 event=run_finished minutes=10",
        "date=2031-06-11 event=run_finished minutes=10",
    ],
    "z3": [
        'date=2031-06-14 event=run_skipped detail="valve did not respond"',
        'date=2031-06-10 event=run_skipped detail="valve did not respond"',
        'date=2031-06-08 event=valve_offline detail="battery at 0%"',
        "date=2031-06-07 event=run_finished minutes=15",
    ],
}
PLANTINGS = [
    ("Lettuce", "z3", "2031-04-02", "2031-05-21"),
    ("Radish", "z3", "2031-04-18", "2031-05-14"),
    ("Basil", "z2", "2031-03-25", "2031-05-30"),
    ("Spinach", "z3", "2031-03-30", "2031-05-11"),
]
WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
CAPACITY = 500
LEVEL = 135


def zone_list() -> str:
    return "\n".join(
        f'zone={key} name="{each.name}" moisture={each.moisture}% '
        f"start={each.start} minutes={each.minutes} days={each.days}"
        for key, each in ZONES.items()
    )


def zone_history(zone: str) -> str:
    return "\n".join(by_id(zone, HISTORY, "zone"))


def zone_run(zone: str, minutes: int) -> str:
    by_id(zone, ZONES, "zone")
    return f"ok running zone={zone} minutes={minutes:g}"


def schedule_set(zone: str, start: str, minutes: int, days: list[str]) -> str:
    by_id(zone, ZONES, "zone")
    if not re.fullmatch(r"\d?\d:\d\d", start):
        sys.exit("error start must be HH:MM")
    chosen = ",".join(day for day in WEEK if day in days)
    return f"ok scheduled zone={zone} start={start:0>5} minutes={minutes:g} days={chosen} saved"


def tank_status() -> str:
    return f"level_litres={LEVEL} capacity_litres={CAPACITY}"


def tank_add(litres: float) -> str:
    if not 0 < litres <= CAPACITY - LEVEL:
        sys.exit("error litres must be above 0 and fit in the tank")
    return f"ok added_litres={litres:g} level_litres={LEVEL + litres:g}"


def planting_list() -> str:
    return "\n".join(
        f"crop={crop} zone={zone} sown={sown} first_harvest={harvest}"
        for crop, zone, sown, harvest in PLANTINGS
    )


if __name__ == "__main__":
    serve(zone_list, zone_history, zone_run, schedule_set, tank_status, tank_add, planting_list)

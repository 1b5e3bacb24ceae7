"""A building's door badges. Names are a noun, a hyphen and a verb, and results are YAML."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Holder(NamedTuple):
    name: str
    company: str
    badge: str
    expires: str
    induction: str
    zones: tuple[str, ...]


OWN_COMPANY = "Norland Instruments"
CONTRACTOR_LIMIT = "2034-09-22"
ZONES = {
    "z01": "Main entrance",
    "z04": "Bike store",
    "z07": "Server room",
    "z09": "Archive",
    "z12": "Chemistry lab",
    "z15": "Machine shop",
    "z18": "Roof terrace",
}
HOLDERS = {
    "u318": Holder("Thandi Mokoena", OWN_COMPANY, "B-4471", "2035-08-19", "done", ("z01", "z09")),
    "u342": Holder("Jasper Lindqvist", OWN_COMPANY, "B-4526", "2035-02-28", "done", ("z01", "z07")),
    "u377": Holder(
        "Mei Calloway", OWN_COMPANY, "B-4583", "2035-05-31", "done", ("z01", "z04", "z12", "z18")
    ),
    "u405": Holder("Osian Parry", OWN_COMPANY, "B-4619", "2036-01-31", "not done", ("z01",)),
    "u431": Holder("Farida Zaman", OWN_COMPANY, "B-4664", "2035-11-30", "done", ("z01",)),
    "u468": Holder("Conrad Ebel", OWN_COMPANY, "B-4708", "2034-04-30", "done", ("z01", "z09")),
    "u493": Holder("Lorna Whitlock", OWN_COMPANY, "B-4752", "2035-07-31", "done", ("z01", "z09")),
    "u520": Holder("Idris Bello", OWN_COMPANY, "B-4797", "2035-03-31", "done", ("z01", "z07")),
    "u614": Holder("Agata Rusin", "Brightwell Cleaning", "B-8130", "2034-03-31", "done", ("z01",)),
    "u637": Holder("Samir Toure", "Brightwell Cleaning", "B-8175", "2034-03-31", "done", ("z01",)),
    "u659": Holder("Pilar Duarte", "Brightwell Cleaning", "B-8216", "2034-03-31", "done", ("z01",)),
    "u702": Holder("Vince Harlow", "Apex Lifts", "B-8342", "2034-03-31", "done", ("z01",)),
    "u745": Holder("Ewan Tully", "Corvid Networks", "B-8409", "2034-05-31", "done", ("z01", "z07")),
}
# The date, time, zone and holder of each opened door.
EVENTS = [
    ("2034-03-17", "09:12", "z07", "u745"),
    ("2034-03-18", "10:05", "z07", "u342"),
    ("2034-03-18", "13:40", "z07", "u520"),
    ("2034-03-18", "15:22", "z07", "u342"),
    ("2034-03-20", "08:31", "z09", "u318"),
    ("2034-03-20", "09:04", "z09", "u468"),
    ("2034-03-20", "09:57", "z09", "u318"),
    ("2034-03-20", "10:46", "z09", "u468"),
    ("2034-03-20", "11:38", "z09", "u318"),
    ("2034-03-20", "13:15", "z09", "u468"),
    ("2034-03-20", "14:02", "z09", "u318"),
    ("2034-03-20", "15:29", "z09", "u468"),
    ("2034-03-20", "16:11", "z09", "u318"),
    ("2034-03-20", "18:47", "z09", "u493"),
]
PAGE_SIZE = 4


def mapping(fields: Mapping[str, object], indent: str = "") -> str:
    return f"\n{indent}".join(f"{key}: {value}" for key, value in fields.items())


def sequence(title: str, items: Sequence[Mapping[str, object]]) -> str:
    if not items:
        return f"{title}: []"
    return "\n".join([f"{title}:", *(f"  - {mapping(item, '    ')}" for item in items)])


def wearer(badge: str) -> Holder:
    return by_id(badge, {each.badge: each for each in HOLDERS.values()}, "badge")


def check_date(date: str) -> None:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        sys.exit("error: dates are written as YYYY-MM-DD")


def holder_search(q: str) -> str:
    found = [
        {"holder": key, "name": each.name, "company": each.company, "badge": each.badge}
        for key, each in HOLDERS.items()
        if matching(q, [each.name, each.company, each.badge])
    ]
    return sequence("holders", found)


def holder_show(holder: str) -> str:
    found = by_id(holder, HOLDERS, "holder")
    fields = {
        "name": found.name,
        "company": found.company,
        "badge": found.badge,
        "expires": found.expires,
        "safety_induction": found.induction,
    }
    zones = [{"zone": zone, "name": ZONES[zone]} for zone in found.zones]
    return f"{mapping(fields)}\n{sequence('access', zones)}"


def zone_list() -> str:
    return sequence("zones", [{"zone": key, "name": name} for key, name in ZONES.items()])


def log_read(zone: str, date: str, offset: int = 0) -> str:
    by_id(zone, ZONES, "zone")
    check_date(date)
    if offset < 0:
        sys.exit("error: offset must not be negative")
    found = [
        {"time": time, "name": HOLDERS[holder].name, "badge": HOLDERS[holder].badge}
        for day, time, where, holder in EVENTS
        if (day, where) == (date, zone)
    ]
    header = {"zone": ZONES[zone], "date": date, "total": len(found), "offset": offset}
    return f"{mapping(header)}\n{sequence('entries', found[int(offset) :][:PAGE_SIZE])}"


def access_grant(badge: str, zone: str) -> str:
    name = wearer(badge).name
    return mapping({"granted": f"{by_id(zone, ZONES, 'zone')} to {badge}", "name": name})


def access_revoke(badge: str, zone: str) -> str:
    holder, place = wearer(badge), by_id(zone, ZONES, "zone")
    if zone not in holder.zones:
        sys.exit(f"error: {badge} has no access to {zone}")
    return mapping({"revoked": f"{place} from {badge}", "name": holder.name})


def badge_block(badge: str) -> str:
    return mapping({"blocked": badge, "name": wearer(badge).name})


def badge_renew(badge: str, until: str) -> str:
    holder = wearer(badge)
    check_date(until)
    if holder.company != OWN_COMPANY and until > CONTRACTOR_LIMIT:
        sys.exit(f"error: the latest expiry allowed for a contractor is {CONTRACTOR_LIMIT}")
    return mapping({"renewed": f"{badge} until {until}", "name": holder.name})


if __name__ == "__main__":
    serve(
        holder_search,
        holder_show,
        zone_list,
        log_read,
        access_grant,
        access_revoke,
        badge_block,
        badge_renew,
    )

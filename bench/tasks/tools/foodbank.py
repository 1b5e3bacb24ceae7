"""A food bank's volunteer rota. Names are in Pascal case, and results are sentences."""

import datetime
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Volunteer(NamedTuple):
    name: str
    phone: str
    hygiene: str


class Shift(NamedTuple):
    day: str
    hours: str
    role: str
    places: int
    crew: tuple[int, ...]


VOLUNTEERS = {
    "12": Volunteer("Bernard Achebe", "07700 900112", "valid"),
    "19": Volunteer("Hana Kowalski", "07700 900347", "valid"),
    "23": Volunteer("Owen Pritchard", "07700 900581", "expired"),
    "31": Volunteer("Yusuf Demir", "07700 900264", "none"),
    "38": Volunteer("Moira Galbraith", "07700 900736", "valid"),
    "44": Volunteer("Colin Marsh", "07700 900459", "none"),
    "57": Volunteer("Precious Ndlovu", "07700 900823", "valid"),
}
SHIFTS = {
    "305": Shift("Monday 2031-06-09", "09:00-12:00", "Sorting", 3, (44, 57)),
    "309": Shift("Tuesday 2031-06-10", "13:00-16:00", "Warehouse", 2, (12, 23)),
    "314": Shift("Wednesday 2031-06-11", "10:00-14:00", "Delivery", 3, (31, 57)),
    "342": Shift("Thursday 2031-06-12", "10:00-13:00", "Front desk", 2, (19,)),
    "323": Shift("Friday 2031-06-13", "11:00-15:00", "Kitchen", 3, (38,)),
    "327": Shift("Saturday 2031-06-14", "08:00-11:00", "Warehouse", 3, (12, 31)),
    "336": Shift("Saturday 2031-06-14", "12:00-15:00", "Delivery", 3, (38, 23)),
}
REISSUED = {318: 342}


def find_shift(number: int) -> Shift:
    if number in REISSUED:
        sys.exit(f"Shift {number} is no longer in use. It is now shift {REISSUED[number]}.")
    return by_id(str(number), SHIFTS, "shift")


def name_of(number: int) -> str:
    return by_id(str(number), VOLUNTEERS, "volunteer").name


def find_volunteer(Name: str) -> str:
    lines = [
        f"Volunteer {key}: {v.name}. Phone: {v.phone}. Food hygiene certificate: {v.hygiene}."
        for key, v in VOLUNTEERS.items()
        if matching(Name, [v.name])
    ]
    return "\n".join(lines) or "No volunteer has that name."


def get_rota() -> str:
    return "\n".join(
        f"Shift {key}: {shift.role}, {shift.day}, {shift.hours}. "
        f"{len(shift.crew)} of {shift.places} places filled: {', '.join(map(name_of, shift.crew))}."
        for key, shift in SHIFTS.items()
    )


def add_to_shift(ShiftId: int, VolunteerId: int) -> str:
    shift, name = find_shift(ShiftId), name_of(VolunteerId)
    if VolunteerId in shift.crew:
        sys.exit(f"{name} is already on shift {ShiftId}.")
    if len(shift.crew) >= shift.places:
        sys.exit(f"Shift {ShiftId} is full.")
    return f"Added {name} to shift {ShiftId} ({shift.role}, {shift.day})."


def remove_from_shift(ShiftId: int, VolunteerId: int) -> str:
    shift, name = find_shift(ShiftId), name_of(VolunteerId)
    if VolunteerId not in shift.crew:
        sys.exit(f"{name} is not on shift {ShiftId}.")
    return f"Removed {name} from shift {ShiftId} ({shift.role}, {shift.day})."


def create_shift(Role: str, Date: str, StartTime: str, EndTime: str, Places: int) -> str:
    try:
        day = datetime.date.fromisoformat(Date)
        start, end = (datetime.time.fromisoformat(t.zfill(5)) for t in (StartTime, EndTime))
    except ValueError:
        sys.exit("Write the date as YYYY-MM-DD and the times as HH:MM.")
    if end <= start:
        sys.exit("A shift must end after it starts.")
    return (
        f"Created shift 350: {Role}, {day:%A %Y-%m-%d}, {start:%H:%M}-{end:%H:%M}, {Places} places."
    )


def cancel_shift(ShiftId: int) -> str:
    shift = find_shift(ShiftId)
    return f"Cancelled shift {ShiftId} ({shift.role}, {shift.day})."


serve(find_volunteer, get_rota, add_to_shift, remove_from_shift, create_shift, cancel_shift)

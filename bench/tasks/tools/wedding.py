"""A wedding's guest list. Names are in camel case, descriptions are long, and results are JSON."""

import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Guest(NamedTuple):
    fullName: str
    rsvp: str
    meal: str | None = None
    tableId: str | None = None
    dietaryNote: str | None = None


PAGE_SIZE = 6
NEW_GUEST = "gst_x7d"
TABLES = {
    "tbl_1": ("Oak", 4),
    "tbl_2": ("Birch", 6),
    "tbl_3": ("Willow", 6),
    "tbl_4": ("Rowan", 6),
}
GUESTS = {
    "gst_a4k": Guest("Ruth Abernathy", "attending", "beef", "tbl_1"),
    "gst_b9m": Guest("Gordon Bell", "attending", "beef", "tbl_2"),
    "gst_c2t": Guest("Ines Carvalho", "attending", "fish", "tbl_4"),
    "gst_d6w": Guest("Marta Carvalho", "attending", "vegetarian"),
    "gst_e3p": Guest("Felix Dunmore", "pending"),
    "gst_f8r": Guest("Yuki Endo", "attending", "fish", "tbl_1", "No gluten"),
    "gst_g5n": Guest("Harriet Fox", "declined"),
    "gst_h1s": Guest("Kwame Gyasi", "attending", "vegetarian", "tbl_3"),
    "gst_j7v": Guest("Bridget Hale", "pending"),
    "gst_k4c": Guest("Anton Ivanov", "attending", "beef", "tbl_1"),
    "gst_m9b": Guest("Leila Jafari", "attending", "fish", "tbl_2", "Lactose intolerant"),
    "gst_n2h": Guest("Peter Lindqvist", "attending", "beef", "tbl_1"),
    "gst_p6z": Guest("Rosa Mendez", "pending"),
    "gst_q3y": Guest("Connor Quigley", "attending", "beef", "tbl_3", "Severe sesame allergy"),
    "gst_r8f": Guest("Tilda Voss", "attending", "vegetarian", "tbl_4"),
}


def check_guest(guest_id: str) -> None:
    if guest_id != NEW_GUEST:
        by_id(guest_id, GUESTS, "guest")


def free_seats(table_id: str) -> int:
    _, seats = by_id(table_id, TABLES, "table")
    return seats - sum(guest.tableId == table_id for guest in GUESTS.values())


def get_guests(name: str = "", rsvp: str = "", offset: int = 0) -> object:
    found = [
        {"guestId": key, **guest._asdict()}
        for key, guest in GUESTS.items()
        if (not name or matching(name, [guest.fullName])) and rsvp in ("", guest.rsvp)
    ]
    end = offset + PAGE_SIZE
    following = end if end < len(found) else None
    return {"items": found[offset:end], "totalCount": len(found), "nextOffset": following}


def get_tables() -> object:
    return [
        {"tableId": key, "tableName": name, "seats": seats, "freeSeats": free_seats(key)}
        for key, (name, seats) in TABLES.items()
    ]


def add_guest(fullName: str) -> object:
    if any(guest.fullName.lower() == fullName.lower() for guest in GUESTS.values()):
        sys.exit(f"{fullName} is already on the guest list.")
    return {"success": True, "guestId": NEW_GUEST, "added": fullName, "rsvp": "pending"}


def set_rsvp(guestId: str, rsvp: str) -> object:
    check_guest(guestId)
    return {"success": True, "guestId": guestId, "rsvp": rsvp}


def set_meal_choice(guestId: str, meal: str) -> object:
    check_guest(guestId)
    return {"success": True, "guestId": guestId, "meal": meal}


def assign_table(guestId: str, tableId: str) -> object:
    check_guest(guestId)
    if not free_seats(tableId):
        sys.exit("This table has no free seats.")
    return {"success": True, "guestId": guestId, "seatedAt": TABLES[tableId][0]}


def send_rsvp_reminder(guestId: str) -> object:
    check_guest(guestId)
    return {"success": True, "guestId": guestId, "reminder": "sent"}


serve(
    get_guests, get_tables, add_guest, set_rsvp, set_meal_choice, assign_table, send_rsvp_reminder
)

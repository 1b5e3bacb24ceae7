"""A hotel's front desk. Names are PascalCase, and results are XML."""

import sys
from html import escape

from toolkit import by_id, matching, serve

RESERVATIONS = {
    "HX7204": {"Guest": "Helen Brandt", "Room": "214", "Status": "InHouse"},
    "HX3381": {"Guest": "Rafael Ortiz", "Room": "305", "Status": "InHouse"},
    "HX9156": {"Guest": "Mei Tanaka", "Room": "118", "Status": "InHouse"},
    "HX4467": {"Guest": "Colin Ashby", "Room": "402", "Status": "InHouse"},
    "HX6623": {"Guest": "Sofia Lindqvist", "Room": "221", "Status": "Upcoming"},
    "HX5840": {"Guest": "David Mensah", "Room": "310", "Status": "Upcoming"},
}
FOLIOS: dict[str, dict[str, int]] = {
    "HX7204": {"Room, 3 nights": 390, "Restaurant": 47},
    "HX3381": {"Room, 2 nights": 280, "Card payment": -280},
    "HX9156": {"Room, 1 night": 125, "Spa": 64},
    "HX4467": {"Room, 4 nights": 560},
}
LOST_AND_FOUND = [
    [
        ("Phone charger", "Room 207", "A2"),
        ("Black umbrella", "Lobby", "A5"),
        ("Paperback", "Terrace", "A1"),
    ],
    [
        ("Toy rabbit", "Restaurant", "B4"),
        ("Green wool scarf", "Sauna", "C7"),
        ("Sunglasses", "Room 311", "B1"),
    ],
    [("Silver earring", "Room 104", "D3"), ("Water bottle", "Car park", "B6")],
]


def element(tag: str, *children: str, **attributes: object) -> str:
    head = tag + "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())
    return "\n".join([f"<{head}>", *children, f"</{tag}>"]) if children else f"<{head}/>"


def require(confirmation: str, status: str) -> dict[str, str]:
    reservation = by_id(confirmation, RESERVATIONS, "reservation")
    if reservation["Status"] != status:
        sys.exit(f"Not allowed for a reservation with the status {reservation['Status']}.")
    return reservation


def find_reservation(query: str) -> str:
    found = [
        element("Reservation", Confirmation=key, **entry)
        for key, entry in RESERVATIONS.items()
        if matching(query, [key, entry["Room"], *entry["Guest"].split()])
    ]
    return element("Reservations", *found, Count=len(found))


def get_folio(confirmation: str) -> str:
    guest = by_id(confirmation, RESERVATIONS, "reservation")["Guest"]
    charges = FOLIOS.get(confirmation, {})
    lines = [element("Line", Description=text, Amount=amount) for text, amount in charges.items()]
    return element("Folio", *lines, Guest=guest, Balance=sum(charges.values()), Currency="EUR")


def get_lost_and_found(page: int = 1) -> str:
    if not 1 <= page <= len(LOST_AND_FOUND):
        sys.exit(f"The page must be between 1 and {len(LOST_AND_FOUND)}.")
    items = [
        element("Item", Description=text, FoundIn=place, Shelf=shelf)
        for text, place, shelf in LOST_AND_FOUND[page - 1]
    ]
    return element("LostAndFound", *items, Page=page, TotalPages=len(LOST_AND_FOUND))


def post_charge(confirmation: str, amount: float, description: str) -> str:
    guest = require(confirmation, "InHouse")["Guest"]
    return element("ChargePosted", Guest=guest, Amount=f"{amount:.2f}", Description=description)


def check_out(confirmation: str) -> str:
    reservation = require(confirmation, "InHouse")
    return element("CheckedOut", Guest=reservation["Guest"], Room=reservation["Room"])


def cancel_reservation(confirmation: str) -> str:
    return element("Cancelled", Guest=require(confirmation, "Upcoming")["Guest"])


def request_cleaning(room: str) -> str:
    rooms = {entry["Room"]: entry for entry in RESERVATIONS.values()}
    by_id(room, rooms, "room")
    return element("CleaningRequested", Room=room)


if __name__ == "__main__":
    serve(
        find_reservation,
        get_folio,
        get_lost_and_found,
        post_charge,
        check_out,
        cancel_reservation,
        request_cleaning,
    )

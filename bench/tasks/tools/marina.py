"""A marina's office. Names are in snake case with the verb first, and results are JSON."""

import json
import math
import re
import sys
from typing import NamedTuple, NoReturn

from toolkit import by_id, matching, serve


class Boat(NamedTuple):
    name: str
    owner_id: str
    berth: str
    length_m: float
    draught_m: float
    insured_until: str


class Owner(NamedTuple):
    name: str
    phone: str
    owes_gbp: float


OWNERS = {
    "own_114": Owner("Ruth Ansah", "07700 900418", 395.0),
    "own_152": Owner("Colm Devaney", "07700 900263", 612.4),
    "own_207": Owner("Petra Lindqvist", "07700 900731", 88.0),
    "own_239": Owner("Hamish Gault", "07700 900957", 0.0),
    "own_286": Owner("Yusuf Karaca", "07700 900184", 140.0),
    "own_331": Owner("Bridget Nolan", "07700 900526", 0.0),
    "own_378": Owner("Anton Ferreira", "07700 900609", 57.5),
    "own_405": Owner("Joyce Tremlett", "07700 900342", 210.0),
    "own_460": Owner("Wim de Groot", "07700 900875", 0.0),
}
BOATS = {
    "bt_5021": Boat("Sea Holly", "own_207", "A1", 9.4, 1.4, "2035-08-31"),
    "bt_5068": Boat("Marigold", "own_114", "A2", 8.2, 0.9, "2035-06-14"),
    "bt_5113": Boat("Kittiwake", "own_152", "B1", 10.6, 1.85, "2035-12-01"),
    "bt_5147": Boat("Second Wind", "own_286", "B2", 11.3, 1.7, "2036-01-20"),
    "bt_5190": Boat("Dunlin", "own_239", "B4", 9.9, 1.55, "2035-09-09"),
    "bt_5236": Boat("Halcyon", "own_331", "C1", 12.7, 1.95, "2035-07-03"),
    "bt_5274": Boat("Pipit", "own_378", "C2", 6.8, 0.7, "2035-10-18"),
    "bt_5319": Boat("Lady Jane", "own_405", "D1", 10.1, 1.3, "2035-11-27"),
    "bt_5352": Boat("Zeehond", "own_460", "D3", 12.2, 1.2, "2036-02-05"),
}
# The longest boat that each berth takes, in metres.
BERTHS = {
    "A1": 10,
    "A2": 10,
    "A3": 11,
    "A4": 9,
    "B1": 12,
    "B2": 12,
    "B3": 12,
    "B4": 10,
    "B5": 10,
    "C1": 14,
    "C2": 8,
    "D1": 11,
    "D2": 8,
    "D3": 13,
    "D4": 14,
    "E1": 6,
}
HOIST_FULL = {"2035-03-12", "2035-03-13", "2035-03-14"}
HOIST_FREE = "2035-03-15"
FUEL_GBP = {"diesel": 1.4, "petrol": 1.9}
PER_PAGE = 6


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": code, "message": message}))


def boat_at(berth: str) -> dict[str, object] | None:
    for key, boat in BOATS.items():
        if boat.berth == berth:
            return {"boat_id": key, "name": boat.name, "length_m": boat.length_m}
    return None


def search_boats(query: str) -> object:
    found = [
        {
            "boat_id": key,
            "name": boat.name,
            "berth": boat.berth,
            "owner_id": boat.owner_id,
            "owner": OWNERS[boat.owner_id].name,
        }
        for key, boat in BOATS.items()
        if matching(query, [boat.name, OWNERS[boat.owner_id].name, boat.berth])
    ]
    return {"boats": found}


def get_boat(boat_id: str) -> object:
    return {"boat_id": boat_id, **by_id(boat_id, BOATS, "boat")._asdict()}


def get_owner(owner_id: str) -> object:
    return {"owner_id": owner_id, **by_id(owner_id, OWNERS, "owner")._asdict()}


def list_berths(pontoon: str = "", page: int = 1) -> object:
    rows = [
        {"berth": berth, "max_length_m": length, "boat": boat_at(berth)}
        for berth, length in BERTHS.items()
        if pontoon.upper() in ("", berth[0])
    ]
    if not rows:
        fail("unknown_pontoon", "The pontoons are A, B, C, D and E.")
    pages = math.ceil(len(rows) / PER_PAGE)
    if not 1 <= page <= pages:
        fail("bad_page", f"page must be from 1 to {pages}.")
    shown = rows[(int(page) - 1) * PER_PAGE :][:PER_PAGE]
    return {"berths": shown, "page": page, "total_pages": pages}


def move_boat(boat_id: str, berth: str) -> object:
    boat = by_id(boat_id, BOATS, "boat")
    berth = berth.upper()
    longest = by_id(berth, BERTHS, "berth")
    if boat_at(berth):
        fail("berth_taken", f"There is already a boat on {berth}.")
    if boat.length_m > longest:
        fail("too_long", f"{boat.name} is {boat.length_m} m, and {berth} takes {longest} m.")
    return {"moved": boat.name, "to": berth, "from": boat.berth}


def book_lift(boat_id: str, date: str) -> object:
    boat = by_id(boat_id, BOATS, "boat")
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        fail("bad_date", "date must be YYYY-MM-DD.")
    if date in HOIST_FULL:
        fail("hoist_full", f"No slots on {date}. The next day with a slot is {HOIST_FREE}.")
    return {"lift_booked": boat.name, "date": date, "time": "10:30"}


def charge_fuel(boat_id: str, fuel: str, litres: float) -> object:
    boat = by_id(boat_id, BOATS, "boat")
    price = by_id(fuel.lower(), FUEL_GBP, "fuel")
    if litres <= 0:
        fail("bad_litres", "litres must be above 0.")
    total = round(price * litres, 2)
    return {"charged": boat.name, "fuel": fuel.lower(), "litres": float(litres), "gbp": total}


def record_payment(owner_id: str, amount_gbp: float) -> object:
    owner = by_id(owner_id, OWNERS, "owner")
    if amount_gbp <= 0:
        fail("bad_amount", "amount_gbp must be above 0.")
    left = round(owner.owes_gbp - amount_gbp, 2)
    return {"paid_by": owner.name, "amount_gbp": float(amount_gbp), "still_due_gbp": left}


def text_owner(owner_id: str, message: str) -> object:
    return {"texted": by_id(owner_id, OWNERS, "owner").name, "message": " ".join(message.split())}


if __name__ == "__main__":
    serve(
        search_boats,
        get_boat,
        get_owner,
        list_berths,
        move_boat,
        book_lift,
        charge_fuel,
        record_payment,
        text_owner,
    )

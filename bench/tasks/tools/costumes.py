"""A theatre's costume store. Names have hyphens, ids are numbers, and lists are bare arrays."""

import sys
from collections.abc import Mapping
from datetime import date
from typing import TypeVar

from toolkit import matching, serve

T = TypeVar("T")

# Title, size, pounds to replace, and care.
COSTUMES = {
    410: ("Frock coat", "S", 210, "dry clean"),
    411: ("Frock coat", "M", 210, "dry clean"),
    412: ("Frock coat", "XL", 230, "dry clean"),
    425: ("Beaded gown", "M", 640, "sponge clean only"),
    433: ("Velvet cloak", "one size", 180, "steam only"),
    447: ("Bishop's mitre", "one size", 95, "brush only"),
    452: ("Feather boa", "one size", 35, "shake out and air"),
    468: ("Riding boots", "UK 10", 150, "polish"),
    474: ("Lace shawl", "one size", 70, "hand wash cold"),
    481: ("Straw bonnet", "one size", 55, "brush only"),
    496: ("Sailor tunic", "L", 60, "machine wash at 30 C"),
}
# Name, role, and size.
PERFORMERS = {
    21: ("Marguerite Osei", "Lady Ashcombe", "M"),
    24: ("Anselm Drury", "The Squire", "XL"),
    27: ("Zofia Brandt", "Understudy", "M"),
    32: ("Dev Raghunathan", "The Bishop", "S"),
    35: ("Clemmie Voss", "The Stranger", "S"),
    39: ("Rufus Tande", "Chorus", "L"),
}
# Costume, performer, and due date.
LOANS = {
    7013: (474, 21, "2034-11-05"),
    7016: (468, 24, "2034-10-29"),
    7018: (433, 35, "2034-11-05"),
    7022: (481, 21, "2034-11-05"),
    7025: (496, 39, "2034-11-02"),
}
CLOSING_NIGHT = "2034-11-05"


def row(key: int, table: Mapping[int, T], kind: str) -> T:
    if key not in table:
        sys.exit(f"Error: {kind} {key} not found")
    return table[key]


def summary(key: int) -> dict[str, object]:
    title, size, _, _ = row(key, COSTUMES, "costume")
    is_out = any(loan[0] == key for loan in LOANS.values())
    return {
        "costume_id": key,
        "title": title,
        "size": size,
        "status": "on loan" if is_out else "in store",
    }


def search_costumes(query: str) -> object:
    if not query.strip():
        sys.exit("Error: query is required")
    return [
        summary(key) for key, costume in COSTUMES.items() if matching(query, [costume[0], str(key)])
    ]


def get_costume(costume_id: int) -> object:
    _, _, value, care = row(costume_id, COSTUMES, "costume")
    return summary(costume_id) | {"replacement_gbp": value, "care": care}


def find_performer(name: str) -> object:
    return [
        {"performer_id": key, "name": title, "role": role, "size": size}
        for key, (title, role, size) in PERFORMERS.items()
        if matching(name, [title])
    ]


def list_loans(performer_id: int | None = None) -> object:
    if performer_id is not None:
        row(performer_id, PERFORMERS, "performer")
    return [
        {
            "loan_id": key,
            "costume_id": costume,
            "costume": COSTUMES[costume][0],
            "performer": PERFORMERS[performer][0],
            "due": due,
        }
        for key, (costume, performer, due) in LOANS.items()
        if performer_id in (None, performer)
    ]


def check_out(costume_id: int, performer_id: int) -> object:
    title = row(costume_id, COSTUMES, "costume")[0]
    name = row(performer_id, PERFORMERS, "performer")[0]
    return {"checked_out": costume_id, "to": name, "costume": title, "due": CLOSING_NIGHT}


def check_in(loan_id: int) -> object:
    costume = row(loan_id, LOANS, "loan")[0]
    return {"closed_loan": loan_id, "costume": COSTUMES[costume][0]}


def extend_loan(loan_id: int, due: str) -> object:
    current = row(loan_id, LOANS, "loan")[2]
    try:
        day, month, year = map(int, due.split("/"))
        new = date(year, month, day)
    except ValueError:
        sys.exit(f"Error: could not parse date {due!r}, expected DD/MM/YYYY")
    if new <= date.fromisoformat(current):
        sys.exit(f"Error: the new date must be after {current}, as DD/MM/YYYY")
    return {"extended_loan": loan_id, "due": new.isoformat()}


if __name__ == "__main__":
    serve(
        search_costumes, get_costume, find_performer, list_loans, check_out, check_in, extend_loan
    )

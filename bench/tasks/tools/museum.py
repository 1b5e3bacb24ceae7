"""A town museum's collection register. Names are camelCase, and results are JSON objects."""

import datetime
import json
import sys
from typing import NamedTuple, NoReturn

from toolkit import by_id, serve, words


class Item(NamedTuple):
    title: str
    maker: str
    location: str
    value: int
    condition: str


OBJECTS = {
    "1952.07": Item("Brass Sextant", "Harlan Voysey", "LOC-11", 6400, "good"),
    "1958.31": Item("Harbour at Dusk", "Edda Marchbank", "ON-LOAN", 48000, "good"),
    "1961.12": Item("Wedding Quilt", "Prudence Ashgill", "LOC-24", 3100, "fair"),
    "1966.45": Item("Longcase Clock", "Josiah Threlkeld", "LOC-16", 17500, "good"),
    "1973.09": Item("Blue Lustre Jug", "Calloway Pottery", "LOC-32", 950, "good"),
    "1977.28": Item("Herring Girls", "Edda Marchbank", "LOC-16", 36500, "good"),
    "1981.53": Item("Ship's Figurehead", "Unknown", "LOC-11", 22000, "poor"),
    "1985.16": Item("Harvest Platter", "Calloway Pottery", "LOC-32", 1400, "good"),
    "1990.62": Item("Silver Regatta Cup", "Maud Orrery", "ON-LOAN", 8900, "good"),
    "1994.37": Item("Miners' Banner", "Unknown", "LOC-24", 5200, "fair"),
    "2003.21": Item("Salt-glazed Teapot", "Calloway Pottery", "LOC-32", 720, "fair"),
    "2009.48": Item("Estuary Map", "Linus Prothero", "ON-LOAN", 4300, "good"),
    "2018.74": Item("Diving Helmet", "Stroud and Keel", "LOC-47", 27800, "good"),
    "2026.19": Item("Magic Lantern", "Ottilie Brandreth", "LOC-47", 2650, "good"),
}
# Name, relative humidity in percent.
LOCATIONS = {
    "LOC-11": ("Maritime Gallery", 51),
    "LOC-16": ("Long Gallery", 49),
    "LOC-24": ("Textile Store", 46),
    "LOC-32": ("Basement Store", 63),
    "LOC-47": ("Annexe", 54),
    "LOC-58": ("Photography Studio", 48),
}
# Object, borrower, registrar, due date.
LOANS = {
    "LN-2291": ("1958.31", "Averley Art Gallery", "s.okonjo@averley.example", "2033-06-30"),
    "LN-2346": ("1990.62", "Port Senna Yacht Club", "t.bellweather@psyc.example", "2033-08-15"),
    "LN-2418": ("2009.48", "Dunmarrow University", "r.iwasaki@dunmarrow.example", "2033-10-03"),
}
RENEWALS = {"LN-1873": "LN-2291", "LN-1940": "LN-2346"}
PAGE = 6


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": code, "message": message}))


def searchObjects(query: str = "", locationId: str = "", page: int = 1) -> dict[str, object]:
    if locationId:
        by_id(locationId, LOCATIONS, "location")
    found = [
        {
            "accessionNo": key,
            "title": item.title,
            "maker": item.maker,
            "locationId": item.location,
            "insuredValue": item.value,
        }
        for key, item in OBJECTS.items()
        if words(query) <= words(f"{key} {item.title} by {item.maker} the")
        and locationId in ("", item.location)
    ]
    pages = max(1, -(-len(found) // PAGE))
    if not 1 <= page <= pages:
        fail("BAD_PAGE", f"page must be between 1 and {pages}.")
    return {"objects": found[(page - 1) * PAGE : page * PAGE], "page": page, "pageCount": pages}


def getObject(accessionNo: str) -> dict[str, object]:
    item = by_id(accessionNo, OBJECTS, "object")
    return {
        "accessionNo": accessionNo,
        "title": item.title,
        "condition": item.condition,
        "maker": item.maker,
        "locationId": item.location,
        "insuredValue": item.value,
        "currency": "GBP",
    }


def listLocations() -> dict[str, object]:
    return {
        "locations": [
            {"locationId": key, "name": name, "humidityPercent": humidity}
            for key, (name, humidity) in LOCATIONS.items()
        ]
    }


def listLoans() -> dict[str, object]:
    return {
        "loans": [
            {
                "loanId": key,
                "accessionNo": number,
                "title": OBJECTS[number].title,
                "borrower": borrower,
                "contact": contact,
                "dueBack": due,
                "renewalOf": next((old for old, new in RENEWALS.items() if new == key), None),
            }
            for key, (number, borrower, contact, due) in LOANS.items()
        ]
    }


def moveObject(accessionNo: str, locationId: str) -> dict[str, object]:
    item = by_id(accessionNo, OBJECTS, "object")
    name = by_id(locationId, LOCATIONS, "location")[0]
    if item.location == "ON-LOAN":
        fail("ON_LOAN", f"{item.title} is out on loan and cannot be moved.")
    return {"moved": accessionNo, "to": locationId, "title": item.title, "locationName": name}


def extendLoan(loanId: str, dueBack: str) -> dict[str, object]:
    if loanId in RENEWALS:
        fail("SUPERSEDED", f"{loanId} was renewed, and the loan now runs as {RENEWALS[loanId]}.")
    _, borrower, _, due = by_id(loanId, LOANS, "loan")
    try:
        date = datetime.date.fromisoformat(dueBack).isoformat()
    except ValueError:
        fail("BAD_DATE", "dueBack must be a date written as YYYY-MM-DD.")
    if date <= due:
        fail("NOT_LATER", f"The loan already runs until {due}.")
    return {"extended": loanId, "dueBack": date, "borrower": borrower}


def setInsuredValue(accessionNo: str, value: float) -> dict[str, object]:
    item = by_id(accessionNo, OBJECTS, "object")
    if value <= 0:
        fail("BAD_VALUE", "value must be above zero.")
    return {"revalued": accessionNo, "insuredValue": round(value), "previousValue": item.value}


def requestConservation(accessionNo: str, note: str = "") -> dict[str, object]:
    by_id(accessionNo, OBJECTS, "object")
    ticket = "CR-" + accessionNo.replace(".", "")[2:]
    return {"conservationRequested": accessionNo, "ticket": ticket, "note": note}


if __name__ == "__main__":
    serve(
        searchObjects,
        getObject,
        listLocations,
        listLoans,
        moveObject,
        extendLoan,
        setInsuredValue,
        requestConservation,
    )

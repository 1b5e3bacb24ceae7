"""A bus company's lost property office. Names are in camel case, and results are JSON."""

import math
import re
import sys

from toolkit import by_id, matching, serve, words

# Description, route, days held, shelf and notes, newest first.
ITEMS = {
    "LP-3188": ("Black Samsung phone", "12", 1, "A1", "Cracked screen, battery flat."),
    "LP-3185": ("Clarinet in a hard case", "7", 2, "C2", "Music book in the lid."),
    "LP-3181": ("Black Samsung phone", "46", 3, "A1", "Clear cover, locked."),
    "LP-3176": ("Brown leather wallet", "7", 5, "A2", "Cards in the name of Denise Whitlock."),
    "LP-3170": ("Dinosaur lunchbox", "33", 9, "B3", "Food still inside."),
    "LP-3162": ("Red folding umbrella", "12", 16, "E1", "No sleeve."),
    "LP-3149": ("Toy rabbit, grey", "33", 24, "B1", "One ear mended."),
    "LP-3127": ("Skateboard", "46", 41, "C1", "Green wheels."),
    "LP-3093": ("Clear dome umbrella", "7", 78, "E1", "Child's size."),
    "LP-3066": ("Golf umbrella, blue", "46", 97, "E2", "Wooden handle."),
    "LP-3041": ("Black folding umbrella", "12", 115, "E1", "Works."),
    "LP-3019": ("Tartan umbrella", "33", 132, "E2", "With sleeve."),
    "LP-2954": ("Camera tripod", "12", 203, "C3", "Aluminium, in a bag."),
}
# Passenger, what was lost, and route.
CLAIMS = {
    "CL-702": ("Hattie Lomax", "House keys on a yellow ring", "12"),
    "CL-709": ("Felicity Brandt", "Grey toy rabbit", "33"),
    "CL-714": ("Owen Pryce", "Brown wallet", "7"),
    "CL-717": ("Marcus Oyelaran", "Black Samsung phone", "46"),
    "CL-721": ("Noor Haddad", "Clarinet", "7"),
}
PAGE_SIZE = 5


def summary(key: str) -> dict[str, object]:
    description, route, days, _, _ = by_id(key, ITEMS, "item")
    return {"itemId": key, "description": description, "route": route, "daysHeld": days}


def searchItems(query: str = "", page: int = 1) -> object:
    hits = {key: len(words(query) & words(item[0])) for key, item in ITEMS.items()}
    if query.upper() in ITEMS:
        found = [query.upper()]
    else:
        least = max(*hits.values(), 1) if query.strip() else 0
        found = [key for key in ITEMS if hits[key] >= least]
    pages = max(1, math.ceil(len(found) / PAGE_SIZE))
    if not 1 <= page <= pages:
        sys.exit(f"page must be between 1 and {pages}.")
    shown = found[(int(page) - 1) * PAGE_SIZE :][:PAGE_SIZE]
    return {"items": [summary(key) for key in shown], "page": page, "totalPages": pages}


def getItem(itemId: str) -> object:
    *_, shelf, notes = by_id(itemId, ITEMS, "item")
    return summary(itemId) | {"shelf": shelf, "notes": notes}


def listClaims(passengerName: str = "") -> object:
    return [
        {"claimId": key, "passenger": name, "lost": lost, "route": route}
        for key, (name, lost, route) in CLAIMS.items()
        if not passengerName or matching(passengerName, [name])
    ]


def matchClaim(claimId: str, itemId: str) -> object:
    name = by_id(claimId, CLAIMS, "claim")[0]
    by_id(itemId, ITEMS, "item")
    return {"claimId": claimId, "matchedTo": itemId, "notified": name}


def cancelClaim(claimId: str) -> object:
    name = by_id(claimId, CLAIMS, "claim")[0]
    return {"claimId": claimId, "status": "cancelled", "passenger": name}


def moveItem(itemId: str, shelf: str) -> object:
    by_id(itemId, ITEMS, "item")
    code = shelf.upper().replace("SHELF", "").strip()
    if not re.fullmatch("[A-E][1-4]", code):
        sys.exit(f"Unknown shelf {shelf!r}. Shelves run from A1 to E4.")
    return {"itemId": itemId, "movedTo": code}


def disposeItem(itemId: str, method: str) -> object:
    by_id(itemId, ITEMS, "item")
    if method not in ("charity", "recycling", "bin"):
        sys.exit("method must be charity, recycling or bin.")
    return {"itemId": itemId, "disposed": method}


if __name__ == "__main__":
    serve(searchItems, getItem, listClaims, matchClaim, cancelClaim, moveItem, disposeItem)

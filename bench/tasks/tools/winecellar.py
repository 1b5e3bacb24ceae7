"""A household's wine cellar. Names are single words, and results and errors are plain text."""

import sys
from typing import NamedTuple

from toolkit import matching, serve, words


class Wine(NamedTuple):
    name: str
    colour: str
    bottles: int
    rack: str
    window: str
    score: int | None


WINES = {
    101: Wine("Barolo Cascina Orsa 2027", "red", 6, "cellar-left", "2036 to 2045", None),
    104: Wine("Chablis Domaine Perrault 2030", "white", 7, "kitchen", "2032 to 2035", 87),
    107: Wine("Rioja Reserva Valdemora 2024", "red", 2, "cellar-right", "2029 to 2034", 90),
    108: Wine("Rioja Reserva Valdemora 2028", "red", 9, "cellar-right", "2032 to 2039", None),
    112: Wine("Riesling Kabinett Steinhof 2031", "white", 5, "kitchen", "2032 to 2040", None),
    115: Wine("Champagne Lucien Marot NV", "sparkling", 3, "fridge", "2031 to 2035", 94),
    118: Wine("Malbec Alto Sereno 2030", "red", 8, "garage", "2031 to 2037", 85),
    123: Wine("Pinot Noir Kestrel Ridge 2029", "red", 4, "garage", "2032 to 2038", 92),
}
FREE_SLOTS = {"cellar-left": 3, "cellar-right": 14, "kitchen": 2, "fridge": 6, "garage": 20}


def get(wine: int) -> Wine:
    if wine not in WINES:
        sys.exit(f"No wine #{wine}. Look up its number with wines.")
    return WINES[wine]


def wines(text: str = "") -> str:
    hits = {key: len(words(text) & words(f"{w.name} {w.colour}")) for key, w in WINES.items()}
    best = max(hits.values())
    if text.strip() and not best:
        return f"Nothing found for {text!r}."
    return "\n".join(
        f"#{key} {w.name} ({w.colour}), {w.bottles} bottles, rack: {w.rack}"
        for key, w in WINES.items()
        if hits[key] == best
    )


def details(wine: int) -> str:
    w = get(wine)
    return (
        f"#{wine} {w.name}\nBottles: {w.bottles}\nRack: {w.rack}\n"
        f"Drinking window: {w.window}\nMy score: {w.score or 'not rated'}"
    )


def drink(wine: int, bottles: int) -> str:
    w = get(wine)
    if not 1 <= bottles <= w.bottles:
        sys.exit(f"Bottles must be between 1 and {w.bottles}.")
    return f"Took {bottles:g} off #{wine} {w.name}. {w.bottles - bottles:g} left."


def restock(wine: int, bottles: int) -> str:
    w = get(wine)
    if bottles < 1:
        sys.exit("Bottles must be at least 1.")
    return f"Added {bottles:g} to #{wine} {w.name}. Now {w.bottles + bottles:g}."


def rerack(wine: int, rack: str) -> str:
    w = get(wine)
    found = matching(rack, FREE_SLOTS)
    if len(found) != 1:
        sys.exit(f"Unknown rack {rack!r}. Racks: {', '.join(FREE_SLOTS)}.")
    if FREE_SLOTS[found[0]] < w.bottles:
        free = ", ".join(f"{name} {slots}" for name, slots in FREE_SLOTS.items())
        sys.exit(f"{w.bottles} bottles won't fit in {found[0]}. Free slots: {free}.")
    return f"Moved #{wine} to {found[0]} ({w.name}, {w.bottles} bottles)."


def rate(wine: int, score: int) -> str:
    w = get(wine)
    if not 50 <= score <= 100:
        sys.exit("Scores run from 50 to 100.")
    return f"Rated #{wine} {score:g} points ({w.name})."


if __name__ == "__main__":
    serve(wines, details, drink, restock, rerack, rate)

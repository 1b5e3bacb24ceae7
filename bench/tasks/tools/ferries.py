"""A passenger's account with an island ferry line. Lists are JSON, and changes give sentences."""

import datetime
import re
import sys

from toolkit import by_id, serve

ROUTES = {
    "R1": ("Ardvane", "Skerra"),
    "R2": ("Skerra", "Ardvane"),
    "R3": ("Skerra", "Holm"),
    "R4": ("Holm", "Skerra"),
    "R5": ("Ardvane", "Tessay"),
    "R6": ("Tessay", "Ardvane"),
}
# Departure, arrival, and whether dogs may come. Every day is the same.
TIMETABLE = {
    "R1": [("08:00", "09:20", True), ("12:00", "13:20", True), ("16:30", "17:50", True)],
    "R2": [("09:45", "11:05", True), ("11:30", "12:50", True), ("18:10", "19:30", True)],
    "R3": [("08:45", "09:25", True), ("10:15", "10:55", True), ("14:30", "15:10", True)],
    "R4": [("09:40", "10:20", True), ("15:20", "16:00", True)],
    "R5": [("07:30", "08:20", False), ("10:30", "11:20", True), ("15:00", "15:50", True)],
    "R6": [("08:40", "09:30", False), ("17:00", "17:50", True)],
}
# What it is, its date, and the crossing that it goes with.
BOOKINGS = {
    "B-4101": ("Crossing, Ardvane to Skerra, 12:00", "2035-05-11", None),
    "B-4102": ("Harbour parking", "2035-05-11", "B-4101"),
    "B-4136": ("Crossing, Ardvane to Tessay, 10:30", "2035-05-25", None),
    "B-4137": ("Harbour parking", "2035-05-25", "B-4136"),
    "B-4150": ("Bicycle hire", "2035-05-25", "B-4136"),
    "B-4208": ("Crossing, Ardvane to Skerra, 08:00", "2035-07-06", None),
    "B-4209": ("Crossing, Skerra to Ardvane, 18:10", "2035-07-09", None),
}
SAVERS = {"B-4209"}


def describe(code: str) -> str | None:
    """The sailing that a code stands for: its route, its place in the day, and its date."""
    found = re.fullmatch(r"([1-6])([1-3])-(\d\d)(\d\d)(\d\d)", code)
    if not found:
        return None
    route, place, year, month, day = found.groups()
    sailings = TIMETABLE[f"R{route}"]
    if int(place) > len(sailings):
        return None
    start, end = ROUTES[f"R{route}"]
    return f"{start} to {end} on 20{year}-{month}-{day} at {sailings[int(place) - 1][0]}"


def list_routes() -> str:
    return "\n".join(f"{key}: {start} to {end}" for key, (start, end) in ROUTES.items())


def list_sailings(route_id: str, date: str) -> object:
    start, end = by_id(route_id, ROUTES, "route")
    try:
        day = datetime.date.fromisoformat(date)
    except ValueError:
        sys.exit("Give the date as YYYY-MM-DD.")
    sailings = [
        {
            "sailing_id": f"S{route_id[1]}{place}-{day:%y%m%d}",
            "departs": departs,
            "arrives": arrives,
            "dogs_allowed": dogs,
        }
        for place, (departs, arrives, dogs) in enumerate(TIMETABLE[route_id], 1)
    ]
    return {"from": start, "to": end, "date": date, "sailings": sailings}


def list_bookings() -> object:
    return [
        {"booking_id": key, "item": item, "date": date} | ({"goes_with": main} if main else {})
        for key, (item, date, main) in BOOKINGS.items()
    ]


def book_sailing(sailing_id: str, passengers: int) -> str:
    code = sailing_id.removeprefix("S")
    sailing = describe(code)
    if not sailing:
        sys.exit(f"There is no sailing with the id {sailing_id!r}.")
    return f"Booked {sailing}, passengers: {int(passengers)}. The booking id is B{code}."


def cancel_booking(booking_id: str) -> str:
    if sailing := describe(booking_id.removeprefix("B")):
        return f"Cancelled {booking_id}: {sailing}. Refunded in full."
    item, date, _ = by_id(booking_id, BOOKINGS, "booking")
    if booking_id in SAVERS:
        return f"Refused: {booking_id} is a Saver fare, which cannot be cancelled or refunded."
    return f"Cancelled {booking_id}: {item} on {date}. Refunded in full."


if __name__ == "__main__":
    serve(list_routes, list_sailings, list_bookings, book_sailing, cancel_booking)

"""A campsite's reservation system. Names are in camel case, and results are JSON in an envelope."""

import datetime
import sys

from toolkit import by_id, matching, serve

PITCHES = {
    "P11": ("Alder", "tent", 22),
    "P14": ("Bracken", "tent", 18),
    "P23": ("Heron", "caravan", 34),
    "P27": ("Kestrel", "caravan", 31),
    "P35": ("Otter", "cabin", 75),
}
# Guest, pitch, arrival, nights, balance due.
BOOKINGS = {
    "BK4107": ("Ingrid Solheim", "P11", "2033-07-08", 3, 0),
    "BK4262": ("Marcus Oyelaran", "P23", "2033-07-08", 4, 68),
    "BK4319": ("Fenwick Scouts", "P14", "2033-07-15", 2, 36),
    "BK4485": ("Lucia Ferrante", "P35", "2033-07-15", 5, 125),
    "BK4530": ("Dermot Quigley", "P27", "2033-07-22", 2, 0),
    "BK4674": ("Fenwick Scouts", "P14", "2033-07-29", 2, 36),
    "BK4748": ("Hana Kobayashi", "P11", "2033-08-05", 6, 44),
    "BK4891": ("Fenwick Scouts", "P14", "2033-08-12", 2, 36),
    "BK4926": ("Wim de Groot", "P35", "2033-08-19", 7, 410),
    "BK4953": ("Aisha Rahman", "P23", "2033-08-26", 3, 51),
}
EXTRAS = {"FW-BAG": ("firewood", 7), "BRK-BOX": ("breakfast box", 12), "BIKE-D": ("bike hire", 15)}
PAGE = 4


def day(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        sys.exit("Dates must be written as YYYY-MM-DD.")


def is_free(pitch: str, arrival: str, nights: int) -> bool:
    start = day(arrival)
    return not any(
        taken == pitch and -nights < (start - day(first)).days < length
        for _, taken, first, length, _ in BOOKINGS.values()
    )


def list_pitches() -> object:
    return {
        "data": [
            {"pitchId": key, "name": name, "type": kind, "pricePerNight": price}
            for key, (name, kind, price) in PITCHES.items()
        ]
    }


def check_availability(arrival: str, nights: int) -> object:
    free = [
        {"pitchId": key, "name": name, "type": kind, "totalPrice": price * nights}
        for key, (name, kind, price) in PITCHES.items()
        if is_free(key, arrival, nights)
    ]
    return {"data": {"freePitches": free}}


def search_bookings(guest: str = "", page: int = 1) -> object:
    if page < 1:
        sys.exit("Pages are numbered from 1.")
    rows = [
        {
            "ref": key,
            "guest": name,
            "pitchId": pitch,
            "arrival": arrival,
            "nights": nights,
            "balanceDue": due,
        }
        for key, (name, pitch, arrival, nights, due) in BOOKINGS.items()
        if not guest or matching(guest, [name])
    ]
    meta = {"page": page, "totalPages": max(1, -(-len(rows) // PAGE))}
    return {"data": rows[(page - 1) * PAGE : page * PAGE], "meta": meta}


def create_booking(guest: str, pitch: str, arrival: str, nights: int) -> object:
    name, _, price = by_id(pitch, PITCHES, "pitch")
    if not is_free(pitch, arrival, nights):
        sys.exit(f"{name} is taken on some of those nights.")
    booked = {"guest": guest, "pitchId": pitch, "arrival": arrival, "nights": nights}
    return {"data": {"created": "BK50" + pitch[1:], **booked, "totalPrice": price * nights}}


def cancel_booking(ref: str) -> object:
    return {"data": {"cancelled": ref, "guest": by_id(ref, BOOKINGS, "booking")[0]}}


def add_extra(ref: str, item: str, quantity: int) -> object:
    by_id(ref, BOOKINGS, "booking")
    if item not in EXTRAS:
        codes = ", ".join(f"{key} ({name})" for key, (name, _) in EXTRAS.items())
        sys.exit(f"Unknown item {item!r}. The items are {codes}.")
    charge = EXTRAS[item][1] * quantity
    return {"data": {"addedTo": ref, "item": item, "quantity": quantity, "charge": charge}}


def send_payment_reminder(ref: str) -> object:
    guest, _, _, _, due = by_id(ref, BOOKINGS, "booking")
    return {"data": {"reminded": ref, "guest": guest, "balanceDue": due}}


if __name__ == "__main__":
    serve(
        list_pitches,
        check_availability,
        search_bookings,
        create_booking,
        cancel_booking,
        add_extra,
        send_payment_reminder,
    )

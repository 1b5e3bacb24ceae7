"""Tomorrow's trains from one station, and one traveller's tickets."""

from typing import NamedTuple

from toolkit import by_id, by_name, serve


class Train(NamedTuple):
    train_id: str
    departs: str
    arrives: str
    changes: int
    price: int
    seats_left: int


TIMETABLE = {
    "York": [
        Train("t214", "07:10", "09:25", 1, 28, 40),
        Train("t587", "08:05", "09:50", 0, 41, 12),
        Train("t932", "09:35", "11:20", 0, 33, 25),
    ],
    "Bristol": [
        Train("t146", "08:20", "10:00", 0, 36, 0),
        Train("t759", "09:20", "11:00", 0, 36, 18),
        Train("t403", "10:20", "12:00", 0, 29, 31),
    ],
    "Glasgow": [Train("t861", "11:15", "15:40", 0, 87, 22)],
    "Norwich": [
        Train("t378", "13:30", "15:20", 0, 24, 35),
        Train("t625", "16:30", "18:20", 0, 27, 16),
    ],
}
TRAINS = {
    train.train_id: f"the {train.departs} to {city}"
    for city, trains in TIMETABLE.items()
    for train in trains
}
TICKETS = {
    "r71": {"to": "Leeds", "day": "Friday", "departs": "14:10", "fare": "Flex", "paid": 64},
    "r38": {"to": "Bath", "day": "Sunday", "departs": "10:45", "fare": "Saver", "paid": 46},
}


def find_trains(destination: str) -> object:
    return [train._asdict() for train in by_name(destination, TIMETABLE, "destination")]


def my_tickets() -> object:
    return [{"ticket_id": key, **ticket} for key, ticket in TICKETS.items()]


def fare_rules() -> str:
    return (
        "Flex tickets are refunded in full. Saver tickets are refunded less a fee of 15 pounds. "
        "Promo tickets are not refunded."
    )


def buy_tickets(train_id: str, passengers: int) -> str:
    train = by_id(train_id, TRAINS, "train")
    seats = {each.train_id: each.seats_left for trains in TIMETABLE.values() for each in trains}
    if passengers > seats[train_id]:
        raise SystemExit(f"There are not enough seats on {train}.")
    return f"Bought tickets for {passengers:g} on {train}."


def cancel_ticket(ticket_id: str) -> str:
    return f"Cancelled the ticket to {by_id(ticket_id, TICKETS, 'ticket')['to']}."


if __name__ == "__main__":
    serve(find_trains, my_tickets, fare_rules, buy_tickets, cancel_ticket)

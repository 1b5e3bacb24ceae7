"""A company's staff directory, meeting rooms and mail."""

import re
import sys

from toolkit import by_id, by_name, serve

PEOPLE: dict[str, dict[str, object]] = {
    "Priya Nair": {"email": "pn14@firm.example", "extension": 4172, "manager": "Tomas Berg"},
    "Leo Costa": {"email": "lc03@firm.example", "extension": 4859, "manager": "Hana Sato"},
    "Tomas Berg": {"email": "tb77@firm.example", "extension": 4636, "manager": "Hana Sato"},
    "Hana Sato": {"email": "hs21@firm.example", "extension": 4291},
}
TEAMS = {"design": ["Priya Nair", "Leo Costa", "Tomas Berg"], "legal": ["Hana Sato", "Leo Costa"]}
FREE_ROOMS = {"Monday": ["Alder"], "Tuesday": [], "Wednesday": ["Rowan"], "Thursday": ["Larch"]}


def find_person(name: str) -> object:
    return by_name(name, PEOPLE, "person")


def list_team(team: str) -> object:
    return {"members": by_name(team, TEAMS, "team")}


def free_rooms(day: str) -> object:
    return {"rooms": by_name(day, FREE_ROOMS, "weekday")}


def book_room(room: str, day: str, time: str) -> str:
    if not re.fullmatch(r"\d\dh\d\d", time):
        sys.exit("Invalid time. Write it in 24 hours with an h, as in 09h30.")
    if room not in by_name(day, FREE_ROOMS, "weekday"):
        sys.exit(f"{room} is not free on {day}.")
    return f"Booked {room} for {day} at {time}."


def send_email(to: str, body: str) -> str:
    name = by_id(to, {str(person["email"]): name for name, person in PEOPLE.items()}, "mailbox")
    return f"Sent {len(body)} characters to {name}."


if __name__ == "__main__":
    serve(find_person, list_team, free_rooms, book_room, send_email)

"""A rowing club's membership system. Results are lines of plain text."""

import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Member(NamedTuple):
    name: str
    email: str
    phone: str
    postcode: str


class Event(NamedTuple):
    title: str
    date: str
    venue: str
    cost: int
    attendees: list[str]


MEMBERS = {
    "M104": Member("Hattie Rowe", "hattie.rowe@post.example", "07700 900412", "NR3 2QT"),
    "M117": Member("Idris Kamara", "idris.k@post.example", "07700 900158", "NR2 4LB"),
    "M123": Member("Nuala Finch", "nuala@finch.example", "07700 900731", "NR4 7DS"),
    "M138": Member("Piotr Lis", "plis@mail.example", "07700 900266", "NR1 1EW"),
    "M142": Member("Wendy Achebe", "wendy.a@mail.example", "07700 900593", "NR5 8HA"),
    "M156": Member("Callum Breck", "cbreck@post.example", "07700 900847", "NR7 0PJ"),
}
EVENTS = {
    "E31": Event("Coaching day", "2031-04-12", "Whitlingham Lake", 135, ["M117", "M138", "M156"]),
    "E32": Event("Quiz night", "2031-05-09", "Clubhouse", 60, ["M104", "M117", "M123", "M142"]),
    "E33": Event("Summer barbecue", "2031-07-19", "Heron Meadow", 210, ["M104", "M138"]),
    "E34": Event("Bridge regatta", "2031-08-23", "Carrow Reach", 480, ["M123", "M156"]),
    "E35": Event("Awards dinner", "2031-11-15", "The Maltings", 325, ["M104", "M142"]),
}
NOTICES = [
    "2031-02-03 Hattie Rowe: The code for the boathouse door is now 4471.",
    "2031-02-17 Piotr Lis: Please rinse the oars after every outing.",
    "2031-03-02 Hattie Rowe: New lock on the boathouse, the code is 9036.",
    "2031-03-05 Wendy Achebe: The bike shed padlock is 2580.",
    "2031-03-11 Hattie Rowe: The new lock jammed and was reset. Use 7152 for the boathouse.",
    "2031-03-20 Nuala Finch: A blue fleece was left in the changing room.",
]
ROTA = {
    "2031-05-03": "M142",
    "2031-05-10": "M117",
    "2031-05-17": "M104",
    "2031-05-24": "M156",
    "2031-05-31": "M123",
    "2031-06-07": "M138",
}


def label(key: str) -> str:
    return f"{by_id(key, MEMBERS, 'member').name} ({key})"


def plain(text: str) -> str:
    return text.replace(" ", "").lower()


def findMembers(name: str = "") -> str:
    lines = [
        f"{label(key)}, email {each.email}, phone {each.phone}, postcode {each.postcode}"
        for key, each in MEMBERS.items()
        if not name or matching(name, [each.name])
    ]
    return "\n".join(lines) or "No members found."


def updateMember(memberId: str, email: str = "", phone: str = "", postcode: str = "") -> str:
    old = by_id(memberId, MEMBERS, "member")._asdict()
    new = {"email": email, "phone": phone, "postcode": postcode}
    changes = [
        f"{field} is now {value}"
        for field, value in new.items()
        if value and plain(value) != plain(old[field])
    ]
    return f"Saved {label(memberId)}: {', '.join(changes) or 'nothing changed'}."


def chargeMember(memberId: str, amount: float, reason: str = "") -> str:
    if amount <= 0:
        sys.exit("The amount must be above zero.")
    return f"Charged £{amount:.2f} to {label(memberId)}. Reason: {reason or 'none given'}"


def listEvents() -> str:
    return "\n".join(f"{key}: {each.title}, {each.date}" for key, each in EVENTS.items())


def getEvent(eventId: str) -> str:
    event = by_id(eventId, EVENTS, "event")
    return (
        f"{event.title}\nDate: {event.date}\nVenue: {event.venue}\n"
        f"Total cost: £{event.cost:.2f}\nAttendees: {', '.join(map(label, event.attendees))}"
    )


def getNoticeboard() -> str:
    return "\n".join(NOTICES)


def getBarRota() -> str:
    return "\n".join(f"Saturday {day}: {label(key)}" for day, key in ROTA.items())


def messageMember(memberId: str, text: str) -> str:
    return f"Sent to {label(memberId)}: {' '.join(text.split())}"


if __name__ == "__main__":
    serve(
        findMembers,
        updateMember,
        chargeMember,
        listEvents,
        getEvent,
        getNoticeboard,
        getBarRota,
        messageMember,
    )

"""An amateur choir's organiser. Events are JSON, and other results are lines of plain text."""

import datetime
import sys

from toolkit import by_id, serve

# Name, voice, and the days of May 2035 on which the evening is free.
MEMBERS = {
    "m3": ("Agnes Holt", "soprano", [8, 10, 14, 16]),
    "m5": ("Bea Lindqvist", "alto", [9, 10, 16, 21]),
    "m8": ("Colin Frame", "bass", [8, 9, 16, 23]),
    "m9": ("Dilys Rowe", "alto", [14, 21, 23]),
    "m12": ("Emeka Obi", "tenor", [10, 17, 21, 23]),
    "m14": ("Frank Sayer", "tenor", [14, 17, 23]),
    "m16": ("Greta Voss", "soprano", [9, 14, 21]),
    "m20": ("Owen Tudor", "bass", [8, 17]),
}
POSTS = """Chair: Colin Frame, since September 2019
Treasurer: Agnes Holt, September 2016 to August 2020
Treasurer: Frank Sayer, September 2020 to August 2023
Treasurer: Bea Lindqvist, since September 2023
Music librarian: Dilys Rowe, since January 2022"""
AUTO_REPLIES = {"m9": "I am abroad until May. Owen Tudor is looking after the music library."}
# Title, date, who is down for it (nobody named means the whole choir), and what it is for.
EVENTS: dict[str, tuple[str, str, list[str], str]] = {
    "e41": ("Trio rehearsal", "2035-05-02", ["m9", "m12", "m14"], ""),
    "e43": ("Tenor sectional", "2035-05-15", ["m12", "m14"], ""),
    "e46": ("Dress rehearsal", "2035-06-07", [], "e48"),
    "e47": ("Stage set-up", "2035-06-08", ["m8", "m20"], "e48"),
    "e48": ("Abbey concert", "2035-06-09", [], ""),
    "e52": ("Dress rehearsal", "2035-06-28", [], "e53"),
    "e53": ("Town Hall concert", "2035-06-30", [], ""),
}


def check_date(date: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(date)
    except ValueError:
        sys.exit("Give the date as YYYY-MM-DD.")


def members() -> str:
    return "\n".join(f"{key} {name} ({voice})" for key, (name, voice, _) in MEMBERS.items())


def committee() -> str:
    return POSTS


def events() -> object:
    return [
        {
            "event_id": key,
            "title": title,
            "date": date,
            "who": [f"{member} {MEMBERS[member][0]}" for member in who] or "whole choir",
        }
        | ({"for_event": main} if main else {})
        for key, (title, date, who, main) in EVENTS.items()
    ]


def free_evenings(member_id: str) -> str:
    name, _, days = by_id(member_id, MEMBERS, "member")
    return f"{name} is free on: {', '.join(f'2035-05-{day:02}' for day in days)}"


def add_event(title: str, date: str) -> str:
    return f"Added e60 on {check_date(date)}: {title}"


def move_event(event_id: str, date: str) -> str:
    title = by_id(event_id, EVENTS, "event")[0]
    return f"Moved {event_id} to {check_date(date)}: {title}"


def cancel_event(event_id: str) -> str:
    return f"Cancelled {event_id}: {by_id(event_id, EVENTS, 'event')[0]}"


def message_member(member_id: str, text: str) -> str:
    name = by_id(member_id, MEMBERS, "member")[0]
    if member_id in AUTO_REPLIES:
        sys.exit(f"Not delivered. {name} has set an away notice: {AUTO_REPLIES[member_id]}")
    return f"Sent to {name}: {text}"


if __name__ == "__main__":
    serve(
        members,
        committee,
        events,
        free_evenings,
        add_event,
        move_event,
        cancel_event,
        message_member,
    )

"""One person's calendar for the week, and their notes."""

import re
import sys

from toolkit import by_id, by_name, serve

WEEK = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DAYS = {name: day for day in WEEK for name in (day, day[:3])}
EVENTS = {
    "e52": ("Monday", "Piano lesson", "17:15", "18:00"),
    "e17": ("Tuesday", "Workshop", "09:00", "12:00"),
    "e84": ("Tuesday", "Lunch with Ada", "12:00", "14:00"),
    "e39": ("Tuesday", "Interviews", "15:00", "17:00"),
    "e66": ("Thursday", "Call with Ben", "09:00", "09:15"),
    "e23": ("Thursday", "Budget review", "10:00", "12:00"),
    "e91": ("Thursday", "Haircut", "11:15", "11:45"),
    "e48": ("Thursday", "Choir", "18:00", "19:30"),
    "e75": ("Saturday", "Market", "09:30", "10:30"),
    "e30": ("Saturday", "Football", "14:00", "16:00"),
}
NOTES = {"Packing": "passport, charger, sandals", "Gift ideas": "scarf, teapot"}


def clock(text: str) -> str:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", text.strip())
    if not found:
        sys.exit(f"{text!r} is not a 24-hour time such as 16:30.")
    return f"{found[1]:0>2}:{found[2]}"


def list_events(day: str) -> object:
    asked = by_name(day, DAYS, "weekday")
    return [
        {"event_id": key, "title": title, "start": start, "end": end}
        for key, (weekday, title, start, end) in EVENTS.items()
        if weekday == asked
    ]


def read_note(title: str) -> str:
    return by_name(title, NOTES, "note")


def add_event(day: str, title: str, start: str, end: str) -> str:
    return f"Added on {by_name(day, DAYS, 'weekday')}, {clock(start)} to {clock(end)}: {title}"


def delete_event(event_id: str) -> str:
    day, title, _, _ = by_id(event_id, EVENTS, "event")
    return f"Deleted {title} on {day}."


def save_note(title: str, text: str) -> str:
    name = by_name(title, {name: name for name in NOTES}, "note")
    return f"The note {name} now reads: {' '.join(text.split())}"


if __name__ == "__main__":
    serve(list_events, read_note, add_event, delete_event, save_note)

"""A day nursery's office. Lists of people are JSON, and other results are plain text."""

import datetime
import re
import sys

from toolkit import by_id, matching, serve

# Name, key worker, and parent.
CHILDREN = {
    "K11": ("Isla Munro", "ST1", "PA31"),
    "K12": ("Theo Baxter", "ST2", "PA32"),
    "K14": ("Zara Qureshi", "ST3", "PA34"),
    "K17": ("Finn Odell", "ST1", "PA37"),
    "K19": ("Nina Kovac", "ST2", "PA39"),
}
PARENTS = {
    "PA31": "Heather Munro",
    "PA32": "Claire Baxter",
    "PA34": "Imran Qureshi",
    "PA37": "Sam Odell",
    "PA39": "Petra Kovac",
}
STAFF = {"ST1": "Joy Adeyemi", "ST2": "Lena Marsh", "ST3": "Becky Tran", "ST4": "Callum Reid"}
ABSENCES = {"ST3": "On leave this week. Callum Reid has her key children."}
SESSIONS = {
    "X11-350322": ("K11", "2035-03-22"),
    "X12-350323": ("K12", "2035-03-23"),
    "X17-350322": ("K17", "2035-03-22"),
}
FULL_DAYS = {"2035-05-15"}
HOURS = """Monday to Thursday: 07:30 to 18:00
Friday: 07:30 to 17:00
Weekends: closed

Special dates in 2035:
26 March: closed for staff training
2 April to 13 April: 08:30 to 16:30 on weekdays
28 May: closed"""


def check_date(date: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(date)
    except ValueError:
        sys.exit("Give the date as YYYY-MM-DD.")


def list_children(name: str = "") -> object:
    return [
        {
            "child_id": key,
            "name": child,
            "key_worker_id": worker,
            "parent": {"person_id": parent, "name": PARENTS[parent]},
            "extra_sessions": [
                {"session_id": session, "date": date}
                for session, (whose, date) in SESSIONS.items()
                if whose == key
            ],
        }
        for key, (child, worker, parent) in CHILDREN.items()
        if not name or matching(name, [child, key])
    ]


def list_staff() -> object:
    return [
        {"person_id": key, "name": name, "status": ABSENCES.get(key, "In today")}
        for key, name in STAFF.items()
    ]


def opening_hours() -> str:
    return HOURS


def book_extra_session(child_id: str, date: str) -> str:
    name = by_id(child_id, CHILDREN, "child")[0]
    day = check_date(date)
    if str(day) in FULL_DAYS:
        return f"No place for {name} on {day}: the nursery is full that day."
    return f"Booked {name} on {day}. The session id is X{child_id[1:]}-{day:%y%m%d}."


def cancel_extra_session(session_id: str) -> str:
    found = re.fullmatch(r"X(\d\d)-(\d\d)(\d\d)(\d\d)", session_id)
    if not found or f"K{found[1]}" not in CHILDREN:
        sys.exit(f"There is no session with the id {session_id!r}.")
    child, year, month, day = found.groups()
    return f"Cancelled {CHILDREN[f'K{child}'][0]} on 20{year}-{month}-{day}."


def set_usual_collector(child_id: str, collector: str) -> str:
    return f"From now on {by_id(child_id, CHILDREN, 'child')[0]} is collected by {collector}."


def set_collector_for_day(child_id: str, date: str, collector: str) -> str:
    name = by_id(child_id, CHILDREN, "child")[0]
    return f"On {check_date(date)} {name} is collected by {collector}."


def send_message(person_id: str, text: str) -> str:
    return f"Sent to {by_id(person_id, STAFF | PARENTS, 'person')}: {text}"


if __name__ == "__main__":
    serve(
        list_children,
        list_staff,
        opening_hours,
        book_extra_session,
        cancel_extra_session,
        set_usual_collector,
        set_collector_for_day,
        send_message,
    )

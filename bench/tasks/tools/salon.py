"""A hair salon's front desk. Names are verbs in snake case, and results are plain text."""

import sys
from datetime import date, time

from toolkit import by_id, by_name, matching, serve

# Name, mobile number, email address, and note.
CLIENTS = {
    "C14": ("Lena Marchetti", "07700 900114", "lena.m@example.com", "Prefers texts."),
    "C22": ("Dara Okonjo", "07700 900122", "dara.o@example.com", "Email only, never texts."),
    "C35": ("Ffion Pryce", "07700 900135", "ffion@example.com", "Texts only, never email."),
    "C41": ("Samir Haddad", "07700 900141", "samir.h@example.com", "Prefers texts."),
    "C58": ("Greta Lindqvist", "07700 900158", "greta.l@example.com", "Prefers email."),
}
STYLISTS = {"Jo": "Jo", "Marco": "Marco"}
# Date, time, stylist, and client.
APPOINTMENTS = {
    "A301": ("2035-03-19", "10:00", "Jo", "C41"),
    "A302": ("2035-03-20", "09:00", "Marco", "C14"),
    "A303": ("2035-03-20", "14:00", "Jo", "C22"),
    "A304": ("2035-03-21", "11:00", "Jo", "C58"),
    "A305": ("2035-03-21", "15:00", "Marco", "C41"),
    "A306": ("2035-03-22", "16:00", "Jo", "C35"),
    "A307": ("2035-03-23", "09:30", "Jo", "C14"),
}
REVIEWS = [
    "5 stars: Marco is a wizard with curls.",
    "3 stars: Nice cut, but I sat for half an hour past my slot before anyone saw me.",
    "3 stars: A bit dear for a trim.",
    "2 stars: Booked for two o'clock, got into the chair at twenty to three.",
    "5 stars: Lovely coffee, lovely colour.",
    "4 stars: Great result. They were running behind, as they were last time.",
    "3 stars: The music was too loud for me.",
    "2 stars: Kept waiting so long that I missed the school run.",
]


def client_name(client_id: str) -> str:
    return by_id(client_id.strip().upper(), CLIENTS, "client")[0]


def find_client(name: str) -> str:
    lines = [
        f"{key}: {title}, {mobile}, {email}. {note}"
        for key, (title, mobile, email, note) in CLIENTS.items()
        if matching(name, [title, key])
    ]
    return "\n".join(lines) or f"No clients found for {name!r}."


def list_appointments(stylist: str = "") -> str:
    wanted = by_name(stylist, STYLISTS, "stylist") if stylist else ""
    return "\n".join(
        f"{key}: {date.fromisoformat(day):%a} {day} {start}, {CLIENTS[client][0]} with {who}"
        for key, (day, start, who, client) in APPOINTMENTS.items()
        if wanted in ("", who)
    )


def list_reviews() -> str:
    return "\n".join(REVIEWS)


def book_appointment(client_id: str, stylist: str, day: str, start: str) -> str:
    name, who = client_name(client_id), by_name(stylist, STYLISTS, "stylist")
    try:
        when, hour = date.fromisoformat(day), f"{time.fromisoformat(start.zfill(5)):%H:%M}"
    except ValueError:
        sys.exit("Give the day as YYYY-MM-DD and the start as HH:MM.")
    if any(entry[:3] == (str(when), hour, who) for entry in APPOINTMENTS.values()):
        sys.exit(f"{who} is already booked then.")
    return f"Booked {name} with {who} on {when} at {hour} ({when:%A})."


def cancel_appointment(appointment_id: str) -> str:
    key = appointment_id.strip().upper()
    client = by_id(key, APPOINTMENTS, "appointment")[3]
    return f"Cancelled {key}. {client_name(client)} has been told."


def send_text(client_id: str, message: str) -> str:
    return f"Texted {client_name(client_id)}: {' '.join(message.split())}"


def send_email(client_id: str, subject: str, body: str) -> str:
    return f"Emailed {client_name(client_id)}: {subject} / {' '.join(body.split())}"


if __name__ == "__main__":
    serve(
        find_client,
        list_appointments,
        list_reviews,
        book_appointment,
        cancel_appointment,
        send_text,
        send_email,
    )

"""One person's mail and calendar at work. Names are in camel case, and results are plain text."""

import re
import sys
from datetime import datetime

from toolkit import by_id, matching, serve, words

# Address and role.
CONTACTS = {
    "Greta Lindqvist": ("g.lindqvist@harlow.example", "head of design"),
    "Samir Qureshi": ("samq@harlow.example", "legal counsel"),
    "Joy Adebayo": ("joy.a@harlow.example", "office manager"),
    "Pavel Novak": ("pnovak@harlow.example", "engineer"),
    "Tess Whitlock": ("tess.w@harlow.example", "engineer"),
    "Ravi Menon": ("rmenon@harlow.example", "engineer"),
    "Accounts team": ("finance@harlow.example", "shared mailbox"),
}
# Sender, subject, and body.
MESSAGES = {
    "m301": ("Brightline Print", "Invoice 8841", "Attached: our invoice for $1,265, due 30 June."),
    "m304": ("Corvid Labs", "Signed NDA", "The countersigned NDA is attached."),
    "m308": ("Joy Adebayo", "Bike shed", "From Monday the door code is 5937, no longer 1120."),
    "m312": ("Pavel Novak", "Re: Offsite", "Count me in. I will drive myself."),
    "m315": ("Tess Whitlock", "Re: Offsite", "I'm coming. Could I have a seat on the minibus?"),
    "m317": ("Ravi Menon", "Re: Offsite", "Yes from me, and I need the minibus too."),
    "m320": ("Oakfield Catering", "Lunch quote", "Lunch for twenty comes to $438 with delivery."),
    "m323": ("Greta Lindqvist", "Moving our review", "Can we do 14 June 2034 at 15:30 instead?"),
    "m326": ("Gadget Weekly", "Ten desk toys you need", "This week's deals are inside."),
    "m329": ("Kiln Street Studios", "Photo shoot contract", "The draft contract is attached."),
}
# Title and start.
EVENTS = {
    "e51": ("Design review with Greta", "2034-06-12 10:00"),
    "e54": ("Budget planning", "2034-06-13 09:15"),
    "e57": ("Vendor demo", "2034-06-15 13:00"),
    "e59": ("Security review", "2034-06-16 11:00"),
}


def check_address(to: str) -> str:
    found: list[str] = re.findall(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", to.lower())
    if len(found) != 1:
        sys.exit("Not sent. Give exactly one email address.")
    known = [address for address, _ in CONTACTS.values()]
    if found[0] not in known and found[0].endswith("@harlow.example"):
        sys.exit(f"Not sent. {found[0]} is not a mailbox here. Check the address book.")
    if found[0] not in known:
        sys.exit(f"Not sent. {found[0]} is not in the address book.")
    return found[0]


def searchMail(query: str = "") -> str:
    asked = {word for word in words(query) if len(word) > 2 and word != "the"}
    lines = [
        f"[{key}] {sender}: {subject}"
        for key, (sender, subject, _) in MESSAGES.items()
        if not asked or asked & words(f"{sender} {subject}")
    ]
    return "\n".join(lines) or "No sender or subject matches."


def openMail(id: str) -> str:
    sender, subject, body = by_id(id, MESSAGES, "message")
    return f"From: {sender}\nSubject: {subject}\n\n{body}"


def addressBook(query: str = "") -> str:
    lines = [
        f"{name} <{address}>, {role}"
        for name, (address, role) in CONTACTS.items()
        if not query or matching(query, [name, role, address])
    ]
    return "\n".join(lines) or "Nobody matches. Leave the query out to list everyone."


def showCalendar() -> str:
    return "\n".join(f"[{key}] {start} {title}" for key, (title, start) in EVENTS.items())


def replyToMail(id: str, text: str) -> str:
    sender = by_id(id, MESSAGES, "message")[0]
    if not text.strip():
        sys.exit("Not sent. The reply is empty.")
    return f"Replied to {id} ({sender}): {' '.join(text.split())}"


def forwardMail(id: str, to: str, note: str = "") -> str:
    by_id(id, MESSAGES, "message")
    return f"Forwarded {id} to {check_address(to)}." + (f" Note: {note}" if note else "")


def deleteMail(id: str) -> str:
    by_id(id, MESSAGES, "message")
    return f"Deleted {id} for good."


def moveEvent(id: str, start: str) -> str:
    title = by_id(id, EVENTS, "event")[0]
    try:
        when = datetime.fromisoformat(start)
    except ValueError:
        sys.exit("Give the start as YYYY-MM-DD HH:MM.")
    return f"Moved {id} to {when:%Y-%m-%d %H:%M}. The guests of {title!r} have been told."


def cancelEvent(id: str) -> str:
    title = by_id(id, EVENTS, "event")[0]
    return f"Cancelled {id}. The guests of {title!r} have been told."


if __name__ == "__main__":
    serve(
        searchMail,
        openMail,
        addressBook,
        showCalendar,
        replyToMail,
        forwardMail,
        deleteMail,
        moveEvent,
        cancelEvent,
    )

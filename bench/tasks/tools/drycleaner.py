"""A dry cleaner's till. Names are abbreviated, ids are integers, and results are plain lines."""

import re
import sys
from typing import NamedTuple

from toolkit import serve, words


class Ticket(NamedTuple):
    cust: int
    items: str
    status: str
    total: float
    promised: str
    finished: str = ""


# Each customer's name, and their addresses by code.
CUSTOMERS = {
    31: ("Folake Adeyemi", {"AD12": "5 Larch Grove"}),
    44: ("Paul Renner", {"AD17": "80 Canal Wharf"}),
    52: ("Ines Carvalho", {"AD23": "19 Foxglove Way", "AD58": "Unit 6, Calder Street"}),
    67: ("Gareth Maddox", {"AD29": "2 Priory Mews"}),
    73: ("Nadia Rahimi", {"AD34": "41 Orchard Rise"}),
    85: ("Trattoria Bellini", {"AD40": "12 Market Place"}),
    96: ("Sunil Mehta", {"AD46": "27 Kiln Road"}),
    108: ("Moira Buchan", {"AD51": "3 Glebe Court"}),
    119: ("Theo Lascelles", {"AD63": "66 Regent Hill"}),
}
TICKETS = {
    7203: Ticket(96, "wool overcoat", "ready", 17.5, "2035-05-29", "2035-05-28"),
    7218: Ticket(85, "20 napkins", "ready", 16, "2035-05-30", "2035-05-30"),
    7231: Ticket(44, "grey two-piece suit", "ready", 15.5, "2035-05-31", "2035-05-30"),
    7246: Ticket(67, "6 shirts", "ready", 19.2, "2035-06-01", "2035-05-31"),
    7259: Ticket(52, "2 dresses", "ready", 27, "2035-06-01", "2035-06-01"),
    7264: Ticket(73, "lined curtains", "ready", 48, "2035-06-01", "2035-06-01"),
    7277: Ticket(108, "king duvet, 2 blankets", "ready", 54, "2035-06-02", "2035-06-01"),
    7282: Ticket(96, "3 silk ties", "ready", 18, "2035-06-02", "2035-06-02"),
    7295: Ticket(31, "wedding dress", "cleaning", 120, "2035-06-05"),
    7301: Ticket(85, "12 tablecloths", "cleaning", 54, "2035-06-05"),
    7316: Ticket(44, "4 shirts", "cleaning", 12.8, "2035-06-06"),
    7324: Ticket(85, "8 chef's jackets", "cleaning", 40, "2035-06-06"),
    7338: Ticket(73, "linen trousers", "cleaning", 8, "2035-06-07"),
    7347: Ticket(85, "10 aprons", "cleaning", 25, "2035-06-07"),
    7353: Ticket(119, "green velvet jacket", "cleaning", 14, "2035-06-08"),
    7369: Ticket(31, "navy blazer", "cleaning", 10, "2035-06-08"),
}
PRICES = {
    "shirt": 3.2,
    "trousers": 8,
    "jacket or blazer": 10,
    "jacket, velvet": 14,
    "two-piece suit": 15.5,
    "dress": 13.5,
    "wedding dress": 120,
    "overcoat": 17.5,
    "tie": 6,
    "blanket": 13,
    "duvet, single": 19,
    "duvet, double": 23.75,
    "duvet, king": 28,
    "curtains, pair": 48,
}
BATCH = 6


def name_of(cust: int) -> str:
    if cust not in CUSTOMERS:
        sys.exit(f"error: no customer {cust}")
    return CUSTOMERS[cust][0]


def load(tkt: int, status: str = "") -> Ticket:
    if tkt not in TICKETS:
        sys.exit(f"error: no ticket {tkt}")
    if status not in ("", TICKETS[tkt].status):
        sys.exit(f"error: the status of ticket {tkt} is {TICKETS[tkt].status}, not {status}")
    return TICKETS[tkt]


def cust_find(name: str) -> str:
    lines = [
        f"cust {key}: {who}" for key, (who, _) in CUSTOMERS.items() if words(name) & words(who)
    ]
    return "\n".join(lines) or "no match"


def tkt_list(cust: int = 0, status: str = "", skip: int = 0) -> str:
    if cust:
        name_of(cust)
    if status not in ("", "cleaning", "ready"):
        sys.exit("error: status is cleaning or ready")
    lines = [
        f"tkt {key}: {ticket.items} / {name_of(ticket.cust)} / {ticket.status}"
        for key, ticket in TICKETS.items()
        if cust in (0, ticket.cust) and status in ("", ticket.status)
    ]
    start = max(int(skip), 0)
    shown = lines[start : start + BATCH]
    if start + BATCH < len(lines):
        shown.append(f"{start + 1}-{start + BATCH} of {len(lines)}, more with skip={start + BATCH}")
    return "\n".join(shown) or "no tickets"


def tkt_show(tkt: int) -> str:
    ticket = load(tkt)
    return (
        f"tkt {tkt} for {name_of(ticket.cust)} (cust {ticket.cust})\n"
        f"items {ticket.items}\n"
        f"status {ticket.status}\n"
        f"total {ticket.total:.2f} GBP, paid\n"
        f"promised {ticket.promised}\n"
        f"finished {ticket.finished or '-'}"
    )


def prices() -> str:
    return "\n".join(f"{item}: {price:.2f} GBP" for item, price in PRICES.items())


def tkt_ready(tkt: int) -> str:
    return f"marked {tkt} ready, text sent to {name_of(load(tkt, 'cleaning').cust)}"


def tkt_collect(tkt: int) -> str:
    return f"closed {tkt}, collected by {name_of(load(tkt, 'ready').cust)}"


def van_book(tkt: int, date: str, addr: str = "") -> str:
    who, addresses = CUSTOMERS[load(tkt, "ready").cust]
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        sys.exit("error: date is YYYY-MM-DD")
    if not addr and len(addresses) == 1:
        addr = next(iter(addresses))
    if addr.upper() not in addresses:
        choices = "; ".join(f"{code} = {street}" for code, street in addresses.items())
        sys.exit(f"error: not booked, addr must be a code on file for {who}: {choices}")
    return f"van takes {tkt} on {date} to {addresses[addr.upper()]}"


def cust_credit(cust: int, gbp: float) -> str:
    who = name_of(cust)
    if gbp <= 0:
        sys.exit("error: gbp must be above 0")
    return f"credited {gbp:.2f} GBP to {who}"


if __name__ == "__main__":
    serve(cust_find, tkt_list, tkt_show, prices, tkt_ready, tkt_collect, van_book, cust_credit)

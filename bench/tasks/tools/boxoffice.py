"""A theatre's box office. Names are in snake case, results are JSON, and orders have cursors."""

import re
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Performance(NamedTuple):
    show: str
    date: str
    weekday: str
    time: str


class Patron(NamedTuple):
    name: str
    email: str
    membership: str


class Order(NamedTuple):
    patron_id: str
    performance_id: str
    section: str
    quantity: int
    wheelchair_spaces: int = 0
    refund_protection: bool = False


PERFORMANCES = {
    "pf_310": Performance("The Salt Road", "2034-04-13", "Thursday", "19:30"),
    "pf_324": Performance("The Salt Road", "2034-04-14", "Friday", "19:30"),
    "pf_337": Performance("The Salt Road", "2034-04-15", "Saturday", "14:30"),
    "pf_342": Performance("The Salt Road", "2034-04-15", "Saturday", "19:30"),
    "pf_458": Performance("Paper Moons", "2034-04-25", "Tuesday", "19:00"),
    "pf_463": Performance("Paper Moons", "2034-04-27", "Thursday", "19:00"),
    "pf_479": Performance("Paper Moons", "2034-04-30", "Sunday", "15:00"),
    "pf_586": Performance("Winter Gala", "2034-12-09", "Saturday", "20:00"),
}
# The price of each section, and the seats left in it.
SEATS = {
    "pf_310": {"stalls": (34.0, 12), "circle": (26.0, 8)},
    "pf_324": {"stalls": (36.0, 41), "circle": (28.5, 19)},
    "pf_337": {"stalls": (30.0, 1), "circle": (22.0, 0)},
    "pf_342": {"stalls": (39.0, 23), "circle": (31.0, 16)},
    "pf_458": {"stalls": (24.0, 140), "circle": (18.0, 75)},
    "pf_463": {"stalls": (24.0, 88), "circle": (18.0, 52)},
    "pf_479": {"stalls": (21.0, 47), "circle": (16.0, 33)},
    "pf_586": {"stalls": (65.0, 110), "circle": (48.0, 64)},
}
PATRONS = {
    "pt_1184": Patron("Hester Quill", "hquill@example.com", "none"),
    "pt_1239": Patron("Bartek Sowa", "b.sowa@example.org", "active"),
    "pt_1347": Patron("Imogen Achebe", "imogen.a@example.com", "lapsed"),
    "pt_1402": Patron("Colm Feeney", "cfeeney@example.net", "none"),
    "pt_1566": Patron("Noor Siddiqui", "noor.s@example.com", "active"),
    "pt_1621": Patron("Walter Penhale", "wpenhale@example.org", "none"),
    "pt_1758": Patron("Yuki Harada", "yharada@example.com", "none"),
    "pt_1873": Patron("Denise Okoro", "d.okoro@example.net", "lapsed"),
    "pt_1915": Patron("Rafael Mota", "rmota@example.com", "none"),
    "pt_2046": Patron("Sigrid Voss", "svoss@example.org", "active"),
    "pt_2190": Patron("Anil Kapadia", "anil.k@example.com", "none"),
    "pt_2233": Patron("Moira Tennant", "mtennant@example.net", "active"),
    "pt_2378": Patron("Felix Dorn", "fdorn@example.com", "none"),
    "pt_2451": Patron("Carys Bevan", "cbevan@example.org", "none"),
    "pt_2507": Patron("Tobias Wren", "twren@example.com", "lapsed"),
    "pt_2684": Patron("Elmfield House", "trips@elmfield.example", "none"),
    "pt_2749": Patron("Odile Marchand", "omarchand@example.net", "active"),
    "pt_2862": Patron("Gethin Pryce", "gpryce@example.com", "none"),
}
ORDERS = {
    "ord_70115": Order("pt_1239", "pf_310", "stalls", 4, 2),
    "ord_70148": Order("pt_1347", "pf_310", "circle", 2),
    "ord_70192": Order("pt_1621", "pf_324", "stalls", 2),
    "ord_70236": Order("pt_1566", "pf_310", "stalls", 3, 1, True),
    "ord_70271": Order("pt_1758", "pf_458", "stalls", 2),
    "ord_70309": Order("pt_1915", "pf_310", "circle", 5),
    "ord_70354": Order("pt_1184", "pf_479", "stalls", 2, 0, True),
    "ord_70388": Order("pt_2046", "pf_310", "stalls", 2),
    "ord_70423": Order("pt_1873", "pf_458", "circle", 4),
    "ord_70467": Order("pt_2190", "pf_310", "stalls", 6, 3),
    "ord_70502": Order("pt_1402", "pf_324", "stalls", 3),
    "ord_70546": Order("pt_2233", "pf_310", "circle", 1),
    "ord_70581": Order("pt_2378", "pf_458", "stalls", 1, 0, True),
    "ord_70629": Order("pt_2451", "pf_310", "stalls", 2),
    "ord_70663": Order("pt_2507", "pf_342", "circle", 2),
    "ord_70718": Order("pt_2684", "pf_310", "stalls", 14, 5),
}
CURSORS = ["", "cur_k2d9", "cur_w7f3", "cur_p5x8"]
PAGE_SIZE = 4


def describe(performance_id: str) -> dict[str, object]:
    performance = by_id(performance_id, PERFORMANCES, "performance")
    return {"performance_id": performance_id, **performance._asdict()}


def seat_price(performance_id: str, section: str, quantity: int) -> float:
    """The price of one seat, if there are enough of them."""
    price, left = by_id(section, by_id(performance_id, SEATS, "performance"), "section")
    if left < quantity:
        sys.exit(f"not_enough_seats: {quantity} needed in the {section}, {left} left")
    return price


def list_performances(show: str | None = None, date: str | None = None) -> object:
    if date and not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        sys.exit("invalid_date: use YYYY-MM-DD")
    found = [
        describe(key)
        for key, each in PERFORMANCES.items()
        if (not show or matching(show, [each.show])) and (not date or date == each.date)
    ]
    return {"performances": found}


def get_availability(performance_id: str) -> object:
    sections = [
        {"section": section, "price_gbp": price, "seats_left": left}
        for section, (price, left) in by_id(performance_id, SEATS, "performance").items()
    ]
    return {**describe(performance_id), "sections": sections}


def search_patrons(name: str) -> object:
    found = [
        {"patron_id": key, "name": each.name}
        for key, each in PATRONS.items()
        if matching(name, [each.name])
    ]
    return {"patrons": found}


def get_patron(patron_id: str) -> object:
    return {"patron_id": patron_id, **by_id(patron_id, PATRONS, "patron")._asdict()}


def list_orders(
    patron_id: str | None = None, performance_id: str | None = None, cursor: str | None = None
) -> object:
    if patron_id:
        by_id(patron_id, PATRONS, "patron")
    if performance_id:
        by_id(performance_id, PERFORMANCES, "performance")
    if cursor and cursor not in CURSORS:
        sys.exit(f"invalid_cursor: {cursor}")
    found = [
        {"order_id": key, "patron": PATRONS[each.patron_id].name, **each._asdict()}
        for key, each in ORDERS.items()
        if (not patron_id or patron_id == each.patron_id)
        and (not performance_id or performance_id == each.performance_id)
    ]
    page = CURSORS.index(cursor or "")
    end = (page + 1) * PAGE_SIZE
    return {
        "orders": found[end - PAGE_SIZE : end],
        "next_cursor": CURSORS[page + 1] if end < len(found) else None,
    }


def sell_tickets(patron_id: str, performance_id: str, section: str, quantity: int) -> object:
    patron = by_id(patron_id, PATRONS, "patron")
    if quantity < 1:
        sys.exit("invalid_quantity: must be at least 1")
    total = quantity * seat_price(performance_id, section, quantity)
    return {
        "order_id": f"ord_8{patron_id[-4:]}",
        "sold_to": patron.name,
        "section": section,
        "quantity": int(quantity),
        **describe(performance_id),
        "charged_gbp": total,
    }


def exchange_order(order_id: str, performance_id: str) -> object:
    order = by_id(order_id, ORDERS, "order")
    if by_id(performance_id, PERFORMANCES, "performance").show != (
        PERFORMANCES[order.performance_id].show
    ):
        sys.exit("different_show: an order can only move to a performance of the same show")
    seat_price(performance_id, order.section, order.quantity)
    return {"exchanged": order_id, **describe(performance_id), "new_tickets_emailed": True}


def refund_order(order_id: str) -> object:
    order = by_id(order_id, ORDERS, "order")
    price, _ = SEATS[order.performance_id][order.section]
    return {"refunded": order_id, "amount_gbp": price * order.quantity}


def resend_tickets(order_id: str) -> object:
    order = by_id(order_id, ORDERS, "order")
    return {"resent": order_id, "to": PATRONS[order.patron_id].email}


if __name__ == "__main__":
    serve(
        list_performances,
        get_availability,
        search_patrons,
        get_patron,
        list_orders,
        sell_tickets,
        exchange_order,
        refund_order,
        resend_tickets,
    )

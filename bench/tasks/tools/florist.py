"""A flower shop's order book. Names put the noun first, and results are lines of plain text."""

import re
import sys

from toolkit import by_id, matching, serve

PRODUCTS = {
    "BQ-18": ("Spring Meadow", 32, 14),
    "BQ-25": ("Dozen Red Roses", 55, 3),
    "BQ-41": ("White Lilies", 44, 9),
    "BQ-57": ("Sunflower Bunch", 26, 0),
    "BQ-63": ("Peony Posy", 38, 6),
}
CUSTOMERS = {
    "C-208": ("Beatrix Lund", "14 Tanner Row", "555-0142"),
    "C-341": ("Omar Haddad", "7 Quince Lane", "555-0177"),
    "C-476": ("Grand Linden Hotel", "1 Station Square", "555-0110"),
    "C-529": ("Nell Pargeter", "62 Weir Street", "555-0163"),
    "C-690": ("Tomasz Wrona", "9 Abbey Close", "555-0195"),
}
# Customer, product, quantity, delivery date, driver.
ORDERS = {
    "F-8104": ("C-208", "BQ-18", 1, "2033-05-09", "D-3"),
    "F-8137": ("C-476", "BQ-41", 4, "2033-05-09", "D-7"),
    "F-8162": ("C-341", "BQ-25", 1, "2033-05-10", "D-7"),
    "F-8215": ("C-529", "BQ-63", 2, "2033-05-12", ""),
    "F-8248": ("C-476", "BQ-18", 3, "2033-05-12", ""),
    "F-8273": ("C-690", "BQ-41", 1, "2033-05-12", ""),
    "F-8309": ("C-208", "BQ-63", 1, "2033-05-16", "D-3"),
    "F-8356": ("C-476", "BQ-25", 2, "2033-05-19", "D-9"),
}
DRIVERS = {
    "D-3": ("Rosa Imrie", "555-0121"),
    "D-7": ("Kofi Mensah", "555-0138"),
    "D-9": ("Elliot Shaw", "555-0154"),
}
PAGE = 5


def check_date(date: str) -> None:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        sys.exit("Error: dates are written as YYYY-MM-DD.")


def catalog_list() -> str:
    return "\n".join(
        f"{sku} | {name} | ${price} | {stock} in stock"
        for sku, (name, price, stock) in PRODUCTS.items()
    )


def customer_find(name: str) -> str:
    lines = [
        f"{key} | {who} | {address} | tel. {phone}"
        for key, (who, address, phone) in CUSTOMERS.items()
        if matching(name, [who])
    ]
    return "\n".join(lines) or "No customers found."


def order_list(customer_id: str = "", date: str = "", offset: int = 0) -> str:
    if customer_id:
        by_id(customer_id, CUSTOMERS, "customer")
    if date:
        check_date(date)
    lines = [
        f"{key} | {CUSTOMERS[who][0]} | {count} x {PRODUCTS[sku][0]} | {due} | "
        f"driver {driver or 'unassigned'}"
        for key, (who, sku, count, due, driver) in ORDERS.items()
        if customer_id in ("", who) and date in ("", due)
    ]
    shown = lines[offset : offset + PAGE]
    if offset + PAGE < len(lines):
        shown.append(f"({len(lines) - offset - PAGE} more; next offset {offset + PAGE})")
    return "\n".join(shown) or "No orders found."


def driver_list() -> str:
    return "\n".join(f"{key} | {name} | tel. {phone}" for key, (name, phone) in DRIVERS.items())


def order_place(customer_id: str, sku: str, quantity: int, date: str) -> str:
    who = by_id(customer_id, CUSTOMERS, "customer")[0]
    name, price, stock = by_id(sku, PRODUCTS, "product")
    check_date(date)
    if not 0 < quantity <= stock:
        sys.exit(f"Error: cannot supply {quantity} x {name}; {stock} in stock.")
    number = "F-9" + customer_id[2:]
    return f"Placed {number}: {quantity} x {name} for {who} on {date}, ${price * quantity}."


def order_cancel(order_id: str) -> str:
    who = by_id(order_id, ORDERS, "order")[0]
    return f"Cancelled {order_id} for {CUSTOMERS[who][0]}."


def order_assign(order_id: str, driver_id: str) -> str:
    by_id(order_id, ORDERS, "order")
    return f"Assigned {order_id} to {by_id(driver_id, DRIVERS, 'driver')[0]}."


def price_update(sku: str, price: float) -> str:
    return f"{by_id(sku, PRODUCTS, 'product')[0]} now costs ${price:.2f}."


if __name__ == "__main__":
    serve(
        catalog_list,
        customer_find,
        order_list,
        driver_list,
        order_place,
        order_cancel,
        order_assign,
        price_update,
    )

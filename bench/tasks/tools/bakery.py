"""A bakery's order book. Results are lines of plain text, and lists have numbered pages."""

import re
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Product(NamedTuple):
    name: str
    price: float
    allergens: str


class Order(NamedTuple):
    customer_id: str
    sku: str
    quantity: int
    pickup_date: str
    is_paid: bool


PRODUCTS = {
    "BR-104": Product("Sourdough loaf", 4.8, "wheat"),
    "BR-117": Product("Rye loaf", 4.2, "rye, sesame"),
    "PA-203": Product("Butter croissant", 2.1, "wheat, milk, egg"),
    "PA-226": Product("Cinnamon bun", 2.9, "wheat, milk"),
    "CK-310": Product("Carrot cake", 24.0, "wheat, egg, walnuts"),
    "CK-342": Product("Lemon tart", 18.5, "wheat, milk, egg, almonds"),
}
CUSTOMERS = {
    "C-481": ("Nadia Rahman", "07700 900412"),
    "C-137": ("Tom Ellery", "07700 900655"),
    "C-902": ("Harbour Cafe", "01632 960118"),
    "C-264": ("Ingrid Solberg", "07700 900873"),
    "C-558": ("Marcus Obi", "07700 900239"),
}
ORDERS = {
    "7012": Order("C-902", "PA-203", 40, "2031-05-12", True),
    "7015": Order("C-481", "CK-310", 1, "2031-05-12", True),
    "7019": Order("C-137", "BR-117", 3, "2031-05-13", False),
    "7023": Order("C-902", "BR-104", 12, "2031-05-13", True),
    "7026": Order("C-558", "PA-226", 18, "2031-05-14", False),
    "7030": Order("C-902", "PA-226", 24, "2031-05-15", False),
    "7034": Order("C-558", "BR-104", 2, "2031-05-16", True),
    "7041": Order("C-264", "CK-342", 2, "2031-05-17", True),
}
PAGE_SIZE = 3


def order_line(number: str) -> str:
    order = by_id(number, ORDERS, "order")
    return (
        f"Order {number}: {order.quantity} x {PRODUCTS[order.sku].name} "
        f"for {CUSTOMERS[order.customer_id][0]}, pickup {order.pickup_date}, "
        f"{'paid' if order.is_paid else 'unpaid'}"
    )


def list_products() -> str:
    return "\n".join(
        f"{sku}: {each.name}, ${each.price:.2f}, contains {each.allergens}"
        for sku, each in PRODUCTS.items()
    )


def find_customer(name: str) -> str:
    lines = [
        f"{key}: {customer}, phone {phone}"
        for key, (customer, phone) in CUSTOMERS.items()
        if matching(name, [customer])
    ]
    return "\n".join(lines) or "No customers found."


def list_orders(customer_id: str = "", page: int = 1) -> str:
    if customer_id:
        by_id(customer_id, CUSTOMERS, "customer")
    found = [key for key, order in ORDERS.items() if customer_id in ("", order.customer_id)]
    pages = -(-len(found) // PAGE_SIZE)
    if not 1 <= page <= pages:
        sys.exit(f"The page must be from 1 to {pages}.")
    shown = found[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    return "\n".join([*map(order_line, shown), f"Page {page} of {pages}"])


def get_order(order_number: int) -> str:
    return order_line(str(order_number))


def create_order(customer_id: str, sku: str, quantity: int, pickup_date: str) -> str:
    customer, _ = by_id(customer_id, CUSTOMERS, "customer")
    product = by_id(sku, PRODUCTS, "product")
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", pickup_date):
        sys.exit("The pickup date must be written as YYYY-MM-DD.")
    if quantity < 1:
        sys.exit("The quantity must be at least 1.")
    if sku == "PA-226" and quantity % 6:
        sys.exit("Cinnamon buns are baked by the tray. The quantity must be a multiple of 6.")
    return (
        f"Created order {7050 + list(PRODUCTS).index(sku)}: {quantity} x {product.name} "
        f"for {customer}, pickup {pickup_date}, total ${product.price * quantity:.2f}"
    )


def cancel_order(order_number: int) -> str:
    order = by_id(str(order_number), ORDERS, "order")
    refund = "The payment was refunded." if order.is_paid else "No payment had been taken."
    return f"Cancelled order {order_number}. {refund}"


def mark_order_ready(order_number: int) -> str:
    customer, _ = CUSTOMERS[by_id(str(order_number), ORDERS, "order").customer_id]
    return f"Marked order {order_number} as ready and texted {customer}."


def set_price(sku: str, price: float) -> str:
    return f"{by_id(sku, PRODUCTS, 'product').name} now costs ${price:.2f}."


if __name__ == "__main__":
    serve(
        list_products,
        find_customer,
        list_orders,
        get_order,
        create_order,
        cancel_order,
        mark_order_ready,
        set_price,
    )

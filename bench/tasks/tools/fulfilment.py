"""The orders of a web shop. Results are nested JSON, lists use cursors, and money is in cents."""

import json
import sys
from typing import NamedTuple, NoReturn

from toolkit import matching, serve


class Order(NamedTuple):
    customer: str
    status: str
    placed: str
    skus: tuple[str, ...]
    days_in_transit: int = 0


PAGE_SIZE = 4
SHIPPING_CENTS = 695
SERVICES = ("overnight", "two_day", "ground")
# Name and city.
CUSTOMERS = {
    "cus_4Hq": ("Marisol Vega", "Tucson"),
    "cus_7Td": ("Declan Moss", "Portland"),
    "cus_2Wn": ("Amara Okonjo", "Baltimore"),
    "cus_9Rb": ("Leif Sorensen", "Sitka"),
    "cus_5Kx": ("Bao Tran", "Omaha"),
}
# Title, price, and units in stock.
PRODUCTS = {
    "KT-20": ("Gooseneck kettle", 5400, 31),
    "GR-11": ("Hand grinder", 8900, 0),
    "MG-04": ("Enamel mug", 1450, 112),
    "SC-07": ("Pocket scale", 2725, 46),
    "ES-90": ("Lever espresso maker", 31900, 7),
}
ORDERS = {
    "ord_7302": Order("cus_4Hq", "delivered", "2034-05-02", ("KT-20", "MG-04")),
    "ord_7309": Order("cus_7Td", "in_transit", "2034-05-04", ("SC-07",), 12),
    "ord_7315": Order("cus_2Wn", "in_transit", "2034-05-12", ("KT-20", "SC-07"), 3),
    "ord_7321": Order("cus_5Kx", "unpaid", "2034-05-12", ("MG-04",)),
    "ord_7326": Order("cus_9Rb", "paid", "2034-05-13", ("KT-20",)),
    "ord_7330": Order("cus_7Td", "unpaid", "2034-05-13", ("GR-11", "KT-20")),
    "ord_7334": Order("cus_5Kx", "paid", "2034-05-14", ("GR-11", "MG-04")),
    "ord_7341": Order("cus_5Kx", "paid", "2034-05-14", ("SC-07", "MG-04")),
    "ord_7347": Order("cus_2Wn", "paid", "2034-05-15", ("ES-90",)),
    "ord_7352": Order("cus_4Hq", "unpaid", "2034-05-15", ("SC-07",)),
}


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": {"code": code, "message": message}}))


def check_order(order_id: str) -> tuple[str, Order]:
    key = "ord_" + order_id.strip().lower().removeprefix("#").removeprefix("ord_")
    if key not in ORDERS:
        fail("not_found", f"No such order: {order_id}")
    return key, ORDERS[key]


def total(order: Order) -> int:
    return SHIPPING_CENTS + sum(PRODUCTS[sku][1] for sku in order.skus)


def summary(key: str, order: Order) -> dict[str, object]:
    return {
        "id": key,
        "status": order.status,
        "placed": order.placed,
        "customer": {"id": order.customer, "name": CUSTOMERS[order.customer][0]},
        "total": {"cents": total(order), "currency": "USD"},
    }


def customers_search(query: str) -> object:
    return {
        "data": [
            {"id": key, "name": name, "address": {"city": city, "country": "US"}}
            for key, (name, city) in CUSTOMERS.items()
            if matching(query, [name, key])
        ]
    }


def products_list() -> object:
    return {
        "data": [
            {"sku": sku, "title": title, "price": {"cents": cents}, "stock": {"available": units}}
            for sku, (title, cents, units) in PRODUCTS.items()
        ]
    }


def orders_list(customer_id: str = "", status: str = "", cursor: str = "") -> object:
    if customer_id and customer_id not in CUSTOMERS:
        fail("not_found", f"No such customer: {customer_id}")
    cursors = {f"cur_{int(key[4:]) * 7919:x}": key for key in ORDERS}
    if cursor and cursor not in cursors:
        fail("bad_cursor", "Pass the next_cursor of the previous page, or none for the first.")
    keys = [
        key
        for key, order in ORDERS.items()
        if customer_id in ("", order.customer)
        and status in ("", order.status)
        and key >= cursors.get(cursor, "")
    ]
    rest = keys[PAGE_SIZE:]
    following = next((name for name, key in cursors.items() if key in rest), None)
    return {
        "data": [summary(key, ORDERS[key]) for key in keys[:PAGE_SIZE]],
        "page_info": {"has_more": bool(rest), "next_cursor": following},
    }


def orders_retrieve(order_id: str) -> object:
    key, order = check_order(order_id)
    lines = [
        {"sku": sku, "title": PRODUCTS[sku][0], "quantity": 1, "price": {"cents": PRODUCTS[sku][1]}}
        for sku in order.skus
    ]
    shipping: dict[str, object] = {"fee": {"cents": SHIPPING_CENTS}}
    if order.status == "in_transit":
        shipping["tracking"] = {
            "number": f"PX{int(key[4:]) * 613}",
            "days_in_transit": order.days_in_transit,
        }
    return {"data": {**summary(key, order), "lines": lines, "shipping": shipping}}


def orders_cancel(order_id: str) -> object:
    key, order = check_order(order_id)
    if order.status not in ("unpaid", "paid"):
        fail("already_shipped", f"{key} has left the warehouse.")
    return {"data": {"cancellation": {"order": key, "payment_returned": order.status == "paid"}}}


def shipments_create(order_id: str, service: str) -> object:
    key, order = check_order(order_id)
    if order.status != "paid":
        fail("wrong_status", f"{key} is {order.status}. Only paid orders can be shipped.")
    if service not in SERVICES:
        fail("bad_service", f"The services are {', '.join(SERVICES)}.")
    if service == "overnight" and CUSTOMERS[order.customer][1] == "Sitka":
        fail("service_unavailable", "Nothing was shipped. This address has only ground or two_day.")
    return {"data": {"shipment": {"order": key, "service": service}}}


def refunds_create(order_id: str, amount_cents: int) -> object:
    key, order = check_order(order_id)
    if order.status == "unpaid":
        fail("wrong_status", f"{key} has not been paid.")
    if not 0 < amount_cents <= total(order):
        fail("bad_amount", f"The amount must be from 1 to {total(order)} cents.")
    return {"data": {"refund": {"order": key, "amount": {"cents": amount_cents}}}}


if __name__ == "__main__":
    serve(
        customers_search,
        products_list,
        orders_list,
        orders_retrieve,
        orders_cancel,
        shipments_create,
        refunds_create,
    )

"""A cafe's stockroom. The tools' descriptions are terse."""

import sys

from toolkit import by_id, matching, serve

ITEMS = {
    "MK-310": ("oat milk", 7, 2.40, "S58"),
    "MK-125": ("whole milk", 31, 1.60, "S21"),
    "CF-702": ("espresso beans", 14, 13.50, "S34"),
    "TE-448": ("green tea", 22, 4.20, "S34"),
    "SY-093": ("vanilla syrup", 5, 6.80, "S58"),
    "PK-861": ("takeaway cups", 90, 0.15, "S77"),
    "PK-534": ("paper straws", 200, 0.05, "S77"),
    "PK-217": ("napkins", 450, 0.02, "S77"),
}
RENUMBERED = {"PK-160": "PK-861"}
SUPPLIERS = {
    "S21": ("Hilltop Dairy", "0117 496 0233"),
    "S34": ("Ember Roasters", "0117 496 0571"),
    "S58": ("Greenway Foods", "0117 496 0846"),
    "S77": ("Boxwell Packaging", "0117 496 0392"),
}
ORDERS = {
    "PO-5108": ("MK-125", 40),
    "PO-5131": ("CF-702", 10),
    "PO-5147": ("PK-217", 1000),
    "PO-5162": ("TE-448", 12),
    "PO-5189": ("PK-534", 500),
}
PAGE_SIZE = 3


def item(sku: str) -> tuple[str, int, float, str]:
    if sku in RENUMBERED:
        sys.exit(
            f"sku {sku} was renumbered; same item is now {RENUMBERED[sku]}. Retry with that sku."
        )
    return by_id(sku, ITEMS, "item")


def item_find(q: str) -> object:
    return [
        {"sku": sku, "name": name, "on_hand": on_hand, "price": price, "supplier_id": supplier}
        for sku, (name, on_hand, price, supplier) in ITEMS.items()
        if matching(q, (name, sku))
    ]


def supplier_get(id: str) -> object:
    name, phone = by_id(id, SUPPLIERS, "supplier")
    return {"id": id, "name": name, "phone": phone}


def order_list(page: int = 1) -> object:
    pages = -(-len(ORDERS) // PAGE_SIZE)
    if page < 1:
        sys.exit("page starts at 1")
    rows = [
        {"id": key, "sku": sku, "item": ITEMS[sku][0], "qty": qty}
        for key, (sku, qty) in ORDERS.items()
    ]
    return {"orders": rows[(page - 1) * PAGE_SIZE :][:PAGE_SIZE], "page": page, "pages": pages}


def order_create(sku: str, qty: int) -> str:
    return f"ok: ordered {qty:g} x {item(sku)[0]}"


def order_cancel(id: str) -> str:
    sku, _ = by_id(id, ORDERS, "order")
    return f"ok: cancelled {id} ({ITEMS[sku][0]})"


def price_set(sku: str, price: float) -> str:
    return f"ok: {item(sku)[0]} price set to {price:.2f}"


if __name__ == "__main__":
    serve(item_find, supplier_get, order_list, order_create, order_cancel, price_set)

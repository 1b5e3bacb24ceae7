"""A web shop's customers, orders and parcels."""

import sys

from toolkit import by_id, by_name, serve

CUSTOMERS = {"Ines Duarte": "c_381", "Karl Weiss": "c_954", "Noor Haddad": "c_627"}
ORDERS_OF = {"c_381": ["70412"], "c_954": ["58133", "58920", "61007"], "c_627": ["83356", "84771"]}
ORDERS: dict[str, dict[str, object]] = {
    "70412": {"item": "desk lamp", "total": 46.5, "status": "shipped", "tracking": "ZX7741"},
    "58133": {"item": "kettle", "total": 32, "status": "pending"},
    "58920": {"item": "rug", "total": 120, "status": "delivered"},
    "61007": {"item": "mirror", "total": 75, "status": "pending"},
    "83356": {"item": "toaster", "total": 41, "status": "delivered"},
    "84771": {"item": "blender", "total": 88, "status": "shipped", "tracking": "QP2093"},
}
PARCELS = {"ZX7741": "in Leipzig, due on Friday", "QP2093": "lost"}


def find_customer(name: str) -> object:
    return {"customer_id": by_name(name, CUSTOMERS, "customer")}


def list_orders(customer_id: str) -> object:
    return {"order_ids": by_id(customer_id, ORDERS_OF, "customer")}


def get_order(order_id: str) -> object:
    return by_id(order_id, ORDERS, "order")


def track_parcel(tracking_number: str) -> object:
    return {"state": by_id(tracking_number, PARCELS, "parcel")}


def cancel_order(order_id: str) -> str:
    status = by_id(order_id, ORDERS, "order")["status"]
    if status != "pending":
        sys.exit(f"Order {order_id} is {status}, and can no longer be cancelled.")
    return f"Cancelled order {order_id}."


def refund_order(order_id: str, amount: float) -> str:
    by_id(order_id, ORDERS, "order")
    return f"Refunded {amount:g} on order {order_id}."


if __name__ == "__main__":
    serve(find_customer, list_orders, get_order, track_parcel, cancel_order, refund_order)

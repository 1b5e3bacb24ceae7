"""A parcel courier's account. Results are JSON in an envelope, and lists have cursors."""

import math
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Shipment(NamedTuple):
    recipient: str
    contents: str
    status: str
    last_scan: str


CONTACTS = {
    "ct_4fa1": {"name": "Lena Fischer", "street": "Lindenweg 8", "city": "Bonn", "country": "DE"},
    "ct_92bc": {"name": "Paul Girard", "street": "5 rue Haute", "city": "Lyon", "country": "FR"},
    "ct_17de": {"name": "Aoife Byrne", "street": "21 Quay Road", "city": "Cork", "country": "IE"},
    "ct_c350": {"name": "Daan Visser", "street": "Molenpad 3", "city": "Delft", "country": "NL"},
    "ct_6e08": {"name": "Rosa Marin", "street": "Calle Sol 14", "city": "Cadiz", "country": "ES"},
    "ct_b874": {"name": "Emil Novak", "street": "Polni 27", "city": "Brno", "country": "CZ"},
}
BASE_PRICES = {"DE": 5.0, "FR": 6.5, "IE": 9.0, "NL": 4.0, "ES": 8.0, "CZ": 7.5}
# The price as a multiple of the standard one, and the days in transit.
SERVICES = {"standard": (1, 5), "express": (2, 2), "overnight": (4, 1)}
SHIPMENTS = {
    "PK58213": Shipment("Daan Visser", "Tea towels", "label_created", "Not yet collected"),
    "PK58177": Shipment("Rosa Marin", "Ceramic vase", "in_transit", "Arrived at the Zaragoza hub"),
    "PK58140": Shipment("Lena Fischer", "Notebooks", "in_transit", "Left the Aachen depot"),
    "PK58096": Shipment("Paul Girard", "Candles", "delivered", "Signed for by the recipient"),
    "PK58051": Shipment("Aoife Byrne", "Wool blanket", "delivered", "Left with a neighbour"),
    "PK58019": Shipment("Daan Visser", "Picture frame", "delivered", "Left in the porch"),
    "PK57984": Shipment("Emil Novak", "Desk lamp", "label_created", "Not yet collected"),
    "PK57932": Shipment("Lena Fischer", "Mugs", "delivered", "Signed for by the recipient"),
}
CURSORS = ["", "c_8hq2", "c_m41x"]
PAGE_SIZE = 3


def price(country: str, weight_kg: float, service: str) -> float:
    if not 0 < weight_kg <= 30:
        sys.exit("invalid_weight: weight_kg must be above 0 and at most 30")
    factor, _ = by_id(service, SERVICES, "service")
    return (BASE_PRICES[country] + 1.5 * math.ceil(weight_kg)) * factor


def search_contacts(query: str) -> object:
    found = [key for key, contact in CONTACTS.items() if matching(query, [contact["name"]])]
    return {"data": [{"id": key, **CONTACTS[key]} for key in found]}


def list_shipments(cursor: str | None = None) -> object:
    if cursor and cursor not in CURSORS:
        sys.exit(f"invalid_cursor: {cursor}")
    page = CURSORS.index(cursor or "")
    data = [
        {
            "tracking_number": key,
            "to": each.recipient,
            "contents": each.contents,
            "status": each.status,
        }
        for key, each in list(SHIPMENTS.items())[page * PAGE_SIZE :][:PAGE_SIZE]
    ]
    has_more = page + 1 < len(CURSORS)
    return {
        "data": data,
        "has_more": has_more,
        "next_cursor": CURSORS[page + 1] if has_more else None,
    }


def track_shipment(tracking_number: str) -> object:
    shipment = by_id(tracking_number, SHIPMENTS, "shipment")
    return {"data": {"tracking_number": tracking_number, **shipment._asdict()}}


def get_rates(contact_id: str, weight_kg: float) -> object:
    country = by_id(contact_id, CONTACTS, "contact")["country"]
    rates = [
        {"service": service, "price_eur": price(country, weight_kg, service), "transit_days": days}
        for service, (_, days) in SERVICES.items()
    ]
    return {"data": rates}


def create_shipment(contact_id: str, weight_kg: float, service: str) -> object:
    contact = by_id(contact_id, CONTACTS, "contact")
    shipment = {
        "tracking_number": f"PK583{list(CONTACTS).index(contact_id):02}",
        "to": contact["name"],
        "weight_kg": float(weight_kg),
        "service": service,
        "charged_eur": price(contact["country"], weight_kg, service),
    }
    return {"data": shipment}


def cancel_shipment(tracking_number: str) -> object:
    if by_id(tracking_number, SHIPMENTS, "shipment").status != "label_created":
        sys.exit("not_cancellable: the parcel has already been collected")
    return {"data": {"tracking_number": tracking_number, "status": "cancelled", "refunded": True}}


if __name__ == "__main__":
    serve(
        search_contacts,
        list_shipments,
        track_shipment,
        get_rates,
        create_shipment,
        cancel_shipment,
    )

"""A letting agent's records. Names are camelCase, and results are lines of plain text."""

import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Lease(NamedTuple):
    tenant: str
    unit: str
    rent: int
    paid: int


class Unit(NamedTuple):
    address: str
    bedrooms: int
    landlord: str
    phone: str


LEASES = {
    "L-2041": Lease("Amira Haddad", "U17", 950, 950),
    "L-2088": Lease("Tom Fletcher", "U23", 1200, 0),
    "L-2113": Lease("Ines Carvalho", "U31", 875, 500),
    "L-2150": Lease("George Whitlock", "U08", 1100, 1100),
    "L-2172": Lease("Nadia Petrova", "U44", 780, 0),
}
UNITS = {
    "U08": Unit("12 Orchard Close", 3, "Sheila Banks", "01632 960118"),
    "U17": Unit("Flat 2, 40 Canal Street", 1, "Victor Lam", "01632 960472"),
    "U23": Unit("7 Larch Road", 3, "Moira Kendrick", "01632 960835"),
    "U31": Unit("Flat 5, 18 Bridge Lane", 2, "Victor Lam", "01632 960472"),
    "U44": Unit("3 Foundry Mews", 1, "Sheila Banks", "01632 960118"),
}
WORK_ORDERS = [
    ("WO-731", "U31", "Extractor fan is noisy", "Brightwire Electrical"),
    ("WO-728", "U08", "Fence panel blown down", "Hale Joinery"),
    ("WO-724", "U17", "Kitchen tap drips", "Marsh Plumbing"),
    ("WO-719", "U44", "Front door sticks", "Hale Joinery"),
    ("WO-715", "U23", "Smoke alarm needs replacing", "Brightwire Electrical"),
    ("WO-712", "U31", "Mould in the bathroom", "DryHome"),
    ("WO-706", "U44", "Radiator stays cold", "Marsh Plumbing"),
    ("WO-701", "U17", "Intercom does not ring", "Brightwire Electrical"),
    ("WO-697", "U08", "Gutter overflows at the back", "Pennock Roofing"),
    ("WO-690", "U23", "Cracked bedroom window", "Clearview Glazing"),
]
PAGE_SIZE = 4


def find_tenant(query: str) -> str:
    lines = [
        f"{lease.tenant} - lease {key}, unit {lease.unit} ({UNITS[lease.unit].address})"
        for key, lease in LEASES.items()
        if matching(query, [lease.tenant, UNITS[lease.unit].address])
    ]
    return "\n".join(lines) or "No tenants found."


def get_unit(**arguments: str) -> str:
    unit = by_id(arguments["unitId"], UNITS, "unit")
    return (
        f"Address: {unit.address}\nBedrooms: {unit.bedrooms}\n"
        f"Landlord: {unit.landlord}\nLandlord phone: {unit.phone}"
    )


def get_rent_balance(**arguments: str) -> str:
    lease = by_id(arguments["leaseId"], LEASES, "lease")
    return (
        f"Tenant: {lease.tenant}\nMonthly rent: £{lease.rent:.2f}\n"
        f"Paid this month: £{lease.paid:.2f}\nOutstanding: £{lease.rent - lease.paid:.2f}"
    )


def list_work_orders(page: int = 1) -> str:
    pages = -(-len(WORK_ORDERS) // PAGE_SIZE)
    if not 1 <= page <= pages:
        sys.exit(f"Page {page} does not exist.")
    lines = [
        f"{key} | {UNITS[unit].address} | {problem} | assigned to {contractor}"
        for key, unit, problem, contractor in WORK_ORDERS[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    ]
    return "\n".join([*lines, f"Page {page} of {pages}"])


def create_work_order(description: str, **arguments: str) -> str:
    unit = by_id(arguments["unitId"], UNITS, "unit")
    return f"Work order WO-735 opened for {unit.address}: {' '.join(description.split())}"


def record_payment(amount: float, **arguments: str) -> str:
    lease = by_id(arguments["leaseId"], LEASES, "lease")
    if amount <= 0:
        sys.exit("The amount must be positive.")
    return f"Recorded £{amount:.2f} from {lease.tenant}."


def send_rent_reminder(**arguments: str) -> str:
    return f"Reminder emailed to {by_id(arguments['leaseId'], LEASES, 'lease').tenant}."


if __name__ == "__main__":
    serve(
        find_tenant,
        get_unit,
        get_rent_balance,
        list_work_orders,
        create_work_order,
        record_payment,
        send_rent_reminder,
    )

"""A self-storage site. Names are camelCase, results are JSON, and errors are problem details."""

import json
import sys
from datetime import date
from typing import NamedTuple, NoReturn

from toolkit import matching, serve


class Customer(NamedTuple):
    name: str
    phone: str
    unit: str
    balance: float
    late_payments: int
    fee: str | None = None


CUSTOMERS = {
    "CUS-20417": Customer("Delphine Marchetti", "555-0142", "A-104", 0.0, 0),
    "CUS-20563": Customer("Roy Tanaka", "555-0117", "B-210", 134.0, 1, "FEE-7731"),
    "CUS-20688": Customer("Gloria Pruitt", "555-0169", "C-301", 287.45, 4, "FEE-7758"),
    "CUS-20742": Customer("Emmett Oduya", "555-0128", "A-109", 0.0, 0),
    "CUS-20809": Customer("Nadia Brandvold", "555-0153", "B-203", 119.0, 0),
    "CUS-20871": Customer("Felix Brandvold", "555-0186", "A-112", 0.0, 2),
    "CUS-20935": Customer("Wanda Szymanski", "555-0134", "C-306", 189.0, 0),
}
# Size and monthly rent.
UNITS = {
    "A-104": ("5x5", 59),
    "A-107": ("5x5", 62),
    "A-109": ("5x5", 59),
    "A-112": ("5x10", 84),
    "B-201": ("10x10", 131),
    "B-203": ("10x10", 119),
    "B-206": ("10x10", 124),
    "B-210": ("10x10", 114),
    "B-214": ("10x10", 138),
    "C-301": ("10x15", 165),
    "C-304": ("10x15", 172),
    "C-306": ("10x20", 189),
}
OCCUPIED = {customer.unit for customer in CUSTOMERS.values()}
LIMIT = 8


def problem(status: int, title: str, detail: str) -> NoReturn:
    sys.exit(json.dumps({"status": status, "title": title, "detail": detail}))


def customer_of(key: str) -> Customer:
    if key not in CUSTOMERS:
        problem(404, "Not Found", f"No customer has the ID {key}.")
    return CUSTOMERS[key]


def iso_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        problem(400, "Bad Request", "Dates must be formatted as YYYY-MM-DD.")


def searchCustomers(query: str) -> object:
    items = [
        {"customerId": key, "name": customer.name, "unitNumber": customer.unit}
        for key, customer in CUSTOMERS.items()
        if matching(query, [customer.name, customer.unit])
    ]
    return {"items": items, "total": len(items)}


def getCustomer(customerId: str) -> object:
    customer = customer_of(customerId)
    fees = [{"feeId": customer.fee, "type": "LATE_FEE", "amount": 20.0}] if customer.fee else []
    return {
        "customerId": customerId,
        "name": customer.name,
        "phone": customer.phone,
        "unitNumber": customer.unit,
        "balanceDue": customer.balance,
        "feesIncludedInBalance": fees,
        "timesLateToDate": customer.late_payments,
    }


def listUnits(size: str = "", vacantOnly: bool = False, offset: int = 0) -> object:
    if offset < 0:
        problem(400, "Bad Request", "offset must not be negative.")
    items = [
        {"unitNumber": unit, "size": kind, "monthlyRent": rent, "vacant": unit not in OCCUPIED}
        for unit, (kind, rent) in UNITS.items()
        if size in ("", kind) and not (vacantOnly and unit in OCCUPIED)
    ]
    shown = items[int(offset) :][:LIMIT]
    return {"items": shown, "offset": offset, "limit": LIMIT, "total": len(items)}


def startRental(customerId: str, unitNumber: str, startDate: str) -> object:
    customer_of(customerId)
    if unitNumber not in UNITS:
        problem(404, "Not Found", f"No unit has the number {unitNumber}.")
    if unitNumber in OCCUPIED:
        problem(409, "Conflict", f"Unit {unitNumber} is occupied.")
    return {"customerId": customerId, "rentalStarted": unitNumber, "on": iso_date(startDate)}


def endRental(customerId: str, unitNumber: str, endDate: str) -> object:
    if customer_of(customerId).unit != unitNumber:
        problem(409, "Conflict", f"{customerId} does not rent unit {unitNumber}.")
    return {"customerId": customerId, "rentalEnded": unitNumber, "on": iso_date(endDate)}


def recordPayment(customerId: str, amount: float, method: str) -> object:
    customer = customer_of(customerId)
    if amount <= 0:
        problem(400, "Bad Request", "amount must be positive.")
    left = round(customer.balance - amount, 2)
    return {"customerId": customerId, "paid": float(amount), "method": method, "balanceDue": left}


def waiveFee(feeId: str) -> object:
    for key, customer in CUSTOMERS.items():
        if customer.fee == feeId:
            return {"customerId": key, "waived": feeId, "balanceDue": customer.balance - 20}
    problem(404, "Not Found", f"No fee has the ID {feeId}.")


def updatePhone(customerId: str, phone: str) -> object:
    customer_of(customerId)
    return {"customerId": customerId, "newPhone": phone.strip()}


def resetGateCode(customerId: str) -> object:
    return {"customerId": customerId, "gateCodeTextedTo": customer_of(customerId).phone}


if __name__ == "__main__":
    serve(
        searchCustomers,
        getCustomer,
        listUnits,
        startRental,
        endRental,
        recordPayment,
        waiveFee,
        updatePhone,
        resetGateCode,
    )

"""A freelance photographer's invoices. Results are nested JSON, and names are camelCase."""

import sys

from toolkit import by_id, serve

INVOICES = {
    "INV-2038": ("Alder & Finch", "Staff portraits", 640, "PAID"),
    "INV-2039": ("Harlow Bakery", "Menu photos", 385, "OPEN"),
    "INV-2040": ("Northgate Dental", "Website photos", 520, "OVERDUE"),
    "INV-2041": ("Tidewater Yoga", "Class photos", 290, "PAID"),
    "INV-2042": ("Brightside Florist", "Spring catalogue", 455, "OVERDUE"),
    "INV-2043": ("Copper Lane Brewery", "Bottle shots", 710, "PAID"),
    "INV-2044": ("Osprey Cycles", "Race day coverage", 860, "OPEN"),
    "INV-2045": ("Maple Court School", "Sports day", 330, "OVERDUE"),
    "INV-2046": ("Larkspur Hotel", "Rooftop terrace shoot", 975, "PAID"),
    "INV-2047": ("Quill Books", "Author event", 240, "OPEN"),
}
PAGE_TOKENS = ["", "pg_x7Kq", "pg_m2Rd"]
PAGE_SIZE = 4


def money(value: float) -> object:
    return {"value": value, "currencyCode": "USD"}


def summary(key: str) -> dict[str, object]:
    customer, memo, total, status = by_id(key, INVOICES, "invoice")
    return {
        "invoiceId": key,
        "customer": {"displayName": customer},
        "memo": memo,
        "status": status,
        "totalAmount": money(total),
    }


def unpaid(key: str) -> str:
    customer, _, _, status = by_id(key, INVOICES, "invoice")
    if status == "PAID":
        sys.exit(f'{{"error": {{"code": "INVALID_STATE", "message": "{key} is already paid."}}}}')
    return customer


def listInvoices(status: str = "", pageToken: str = "") -> object:
    if pageToken not in PAGE_TOKENS:
        sys.exit(
            '{"error": {"code": "INVALID_ARGUMENT", "message": "Unknown pageToken. Omit it for the first page."}}'
        )
    keys = [key for key, row in INVOICES.items() if status in ("", row[3])]
    page = PAGE_TOKENS.index(pageToken)
    more = len(keys) > (page + 1) * PAGE_SIZE
    return {
        "data": {"invoices": [summary(key) for key in keys[page * PAGE_SIZE :][:PAGE_SIZE]]},
        "pageInfo": {"hasNextPage": more, "nextPageToken": PAGE_TOKENS[page + 1] if more else None},
    }


def getInvoice(invoiceId: str) -> object:
    _, _, total, status = by_id(invoiceId, INVOICES, "invoice")
    return {
        "data": {
            "invoice": {**summary(invoiceId), "balanceDue": money(0 if status == "PAID" else total)}
        }
    }


def sendReminder(invoiceId: str) -> object:
    return {
        "data": {
            "reminderSent": {
                "invoiceId": invoiceId,
                "recipient": {"displayName": unpaid(invoiceId)},
            }
        }
    }


def recordPayment(invoiceId: str, amount: float, paymentMethod: str) -> object:
    unpaid(invoiceId)
    amount = int(amount) if amount == int(amount) else amount
    left = INVOICES[invoiceId][2] - amount
    return {
        "data": {
            "paymentRecorded": {
                "invoiceId": invoiceId,
                "paymentMethod": paymentMethod,
                "amount": money(amount),
                "balanceDue": money(left),
            }
        }
    }


def voidInvoice(invoiceId: str) -> object:
    return {
        "data": {
            "invoiceVoided": {
                "invoiceId": invoiceId,
                "customer": {"displayName": unpaid(invoiceId)},
            }
        }
    }


if __name__ == "__main__":
    serve(listInvoices, getInvoice, sendReminder, recordPayment, voidInvoice)

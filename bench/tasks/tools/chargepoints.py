"""An operator's electric car chargers. Names are in camel case, and lists page by cursor."""

import json
import sys
from typing import NoReturn

from toolkit import matching, serve

# Name, site, and status.
CHARGERS = {
    "CP-301": ("Market Square", "Town Centre", "Available"),
    "CP-302": ("Library", "Town Centre", "Faulted"),
    "CP-311": ("Boathouse", "Riverside", "Available"),
    "CP-312": ("Footbridge", "Riverside", "Available"),
    "CP-313": ("Lock Cottage", "Riverside", "Available"),
    "CP-321": ("Lorry Park", "Northgate", "Charging"),
    "CP-322": ("Coach Bay", "Northgate", "Available"),
}
# Rated power and current limit in kilowatts, temperature, firmware, and fault code.
DETAILS = {
    "CP-301": (22, 22, 29, "3.1.0", None),
    "CP-302": (22, 22, 24, "3.1.0", "E47"),
    "CP-311": (22, 22, 27, "2.8.4", None),
    "CP-312": (22, 22, 31, "3.1.0", None),
    "CP-313": (22, 11, 26, "2.8.4", None),
    "CP-321": (150, 150, 68, "3.1.0", None),
    "CP-322": (150, 45, 33, "3.0.2", None),
}
AC_STEPS = (3.7, 7.4, 11, 22)
# Charger, driver, start, kilowatt hours, and pounds billed, newest first.
TRANSACTIONS = {
    "TX-9088": ("CP-301", "Gareth Pugh", "2034-05-16T17:40", 21.3, 11.72),
    "TX-9081": ("CP-321", "Ines Barroso", "2034-05-16T12:05", 18.6, 13.95),
    "TX-9077": ("CP-301", "Mei Lindqvist", "2034-05-16T08:15", 9.8, 5.39),
    "TX-9070": ("CP-301", "Kofi Adjei", "2034-05-15T19:30", 33.0, 18.15),
    "TX-9064": ("CP-312", "Noor Haddad", "2034-05-15T14:10", 14.2, 7.81),
    "TX-9059": ("CP-301", "Stan Wojcik", "2034-05-15T09:55", 12.4, 6.82),
    "TX-9052": ("CP-301", "Gareth Pugh", "2034-05-14T18:20", 26.0, 14.30),
    "TX-9047": ("CP-322", "Bea Okonjo", "2034-05-14T11:45", 40.4, 30.30),
    "TX-9041": ("CP-301", "Noor Haddad", "2034-05-13T16:35", 7.6, 4.18),
    "TX-9036": ("CP-301", "Lucian Petrescu", "2034-05-13T10:00", 0.0, 15.00),
    "TX-9030": ("CP-301", "Mei Lindqvist", "2034-05-12T07:50", 16.2, 8.91),
}
PAGE_SIZE = 5


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": code, "message": message}))


def check_charger(charger_id: str) -> str:
    key = charger_id.strip().upper()
    if key not in CHARGERS:
        fail("NOT_FOUND", f"No charger with id {charger_id}")
    return key


def summary(key: str) -> dict[str, object]:
    name, site, status = CHARGERS[key]
    return {"chargerId": key, "name": name, "site": site, "status": status}


def listChargers(site: str = "") -> object:
    found = [key for key, row in CHARGERS.items() if not site or matching(site, [row[1]])]
    if not found:
        fail("NOT_FOUND", f"No site called {site}. Sites: Town Centre, Riverside, Northgate")
    return {"chargers": [summary(key) for key in found]}


def getCharger(chargerId: str) -> object:
    key = check_charger(chargerId)
    rated, limit, temperature, firmware, fault = DETAILS[key]
    return summary(key) | {
        "ratedKw": rated,
        "limitKw": limit,
        "temperatureC": temperature,
        "firmware": firmware,
        "faultCode": fault,
    }


def listTransactions(chargerId: str = "", driverName: str = "", cursor: str = "") -> object:
    wanted = check_charger(chargerId) if chargerId else ""
    rows = [
        {
            "transactionId": key,
            "chargerId": charger,
            "driver": driver,
            "startedAt": start,
            "kwh": kwh,
            "billedGbp": billed,
        }
        for key, (charger, driver, start, kwh, billed) in TRANSACTIONS.items()
        if wanted in ("", charger) and (not driverName or matching(driverName, [driver]))
    ]
    offsets = {"": 0} | {f"c_{at}": at for at in range(PAGE_SIZE, len(rows), PAGE_SIZE)}
    if cursor not in offsets:
        fail("BAD_CURSOR", "Pass nextCursor from the previous page with the same filters")
    end = offsets[cursor] + PAGE_SIZE
    return {
        "transactions": rows[offsets[cursor] : end],
        "nextCursor": f"c_{end}" if end < len(rows) else None,
    }


def refundTransaction(transactionId: str) -> object:
    key = transactionId.strip().upper()
    if key not in TRANSACTIONS:
        fail("NOT_FOUND", f"No transaction with id {transactionId}")
    return {"refunded": key, "amountGbp": TRANSACTIONS[key][4]}


def rebootCharger(chargerId: str) -> object:
    return {"chargerId": check_charger(chargerId), "reboot": "Accepted"}


def setPowerLimit(chargerId: str, limitKw: float) -> object:
    key = check_charger(chargerId)
    rated = DETAILS[key][0]
    if rated == AC_STEPS[-1] and limitKw not in AC_STEPS:
        steps = ", ".join(map(str, AC_STEPS))
        fail("UNSUPPORTED_LIMIT", f"{key} only supports these limits in kW: {steps}")
    if not 0 < limitKw <= rated:
        fail("OUT_OF_RANGE", f"limitKw must be above 0 and at most {rated}")
    return {"chargerId": key, "newLimitKw": float(limitKw)}


if __name__ == "__main__":
    serve(
        listChargers, getCharger, listTransactions, refundTransaction, rebootCharger, setPowerLimit
    )

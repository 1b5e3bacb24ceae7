"""A person's bank accounts."""

import sys

from toolkit import by_id, by_name, serve

BALANCES = {"checking": 840, "savings": 5210}
PAYEES = {"City Water": "P-5531", "Elm Street Rentals": "P-8072", "Jonas Falk": "P-1946"}
PAGES: dict[str, dict[str, object]] = {
    "": {
        "transactions": [{"to": "Bakery Lind", "amount": 7}, {"to": "Metro", "amount": 30}],
        "next_cursor": "k9f2",
    },
    "k9f2": {
        "transactions": [{"to": "Cinema Rex", "amount": 24}, {"to": "Pharmacy", "amount": 13}],
        "next_cursor": "m41x",
    },
    "m41x": {"transactions": [{"to": "Dentist Aho", "amount": 165}], "next_cursor": None},
}
RATES = {"iso:usd": 1.25, "iso:chf": 0.93, "iso:jpy": 171}


def get_balance(account: str) -> object:
    return {"balance": BALANCES[account], "currency": "EUR"}


def list_transactions(cursor: str = "") -> object:
    return by_id(cursor, PAGES, "cursor")


def find_payee(name: str) -> object:
    return {"payee_id": by_name(name, PAYEES, "payee")}


def exchange_rate(currency: str) -> object:
    if currency not in RATES:
        sys.exit("`currency` must be an ISO 4217 code in lower case, with the prefix `iso:`.")
    return {"per_euro": RATES[currency]}


def pay(payee_id: str, amount: float) -> str:
    name = by_id(payee_id, {key: name for name, key in PAYEES.items()}, "payee")
    return f"Paid {amount:g} EUR to {name}."


if __name__ == "__main__":
    serve(get_balance, list_transactions, find_payee, exchange_rate, pay)

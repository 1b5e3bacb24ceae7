"""A family's mobile phone account. Results are plain text."""

import re
import sys

from toolkit import by_id, serve

LINES = {
    "L-4821": ("Priya", "07700 900118", 20, 19.3),
    "L-7356": ("Theo", "07700 900472", 10, 3.6),
    "L-1964": ("Marcus", "07700 900635", 20, 11.8),
    "L-6093": ("Grandma Jo", "07700 900851", 2, 1.1),
}
ADDONS = {
    "AD17": ("1 GB data boost", "3.00"),
    "AD42": ("5 GB data boost", "8.50"),
    "AD63": ("Europe travel pass", "12.00"),
    "AD88": ("World travel pass", "25.00"),
}
BILLS = {
    "BP-0917": ("January", "61.00"),
    "BP-0952": ("February", "73.40"),
    "BP-0988": ("March", "64.25"),
}


def list_lines() -> str:
    return "\n".join(
        f"{key}  {name}, {number}, roaming off" for key, (name, number, _, _) in LINES.items()
    )


def get_data_usage(line_id: str) -> str:
    name, _, allowance, used = by_id(line_id, LINES, "line")
    return (
        f"{name} has used {used} GB of {allowance} GB this month. {allowance - used:.1f} GB left."
    )


def list_addons() -> str:
    return "\n".join(f"{key}  {name}, £{price}" for key, (name, price) in ADDONS.items())


def get_bill(period: str) -> str:
    if period not in BILLS:
        known = ", ".join(f"{key} ({month})" for key, (month, _) in BILLS.items())
        sys.exit(f"Unknown billing period {period!r}. Use one of these period codes: {known}.")
    month, total = BILLS[period]
    return f"Bill for {month}\nTotal: £{total}\nPaid by direct debit."


def buy_addon(line_id: str, addon_code: str) -> str:
    owner = by_id(line_id, LINES, "line")[0]
    name, price = by_id(addon_code, ADDONS, "add-on")
    return f"Bought the {name} for {owner}. £{price} will be on the next bill."


def set_roaming(line_id: str, enabled: bool) -> str:
    return f"Roaming is now {'on' if enabled else 'off'} for {by_id(line_id, LINES, 'line')[0]}."


def forward_calls(line_id: str, to_number: str) -> str:
    owner = by_id(line_id, LINES, "line")[0]
    if len(re.sub(r"\D", "", to_number)) < 7:
        sys.exit(f"{to_number!r} is not a phone number.")
    return f"Calls to {owner} now go to {to_number}."


if __name__ == "__main__":
    serve(list_lines, get_data_usage, list_addons, get_bill, buy_addon, set_roaming, forward_calls)

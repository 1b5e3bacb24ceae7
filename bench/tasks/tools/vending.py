"""A small vending machine business. Results are JSON."""

from toolkit import by_id, serve

MACHINES = {
    "VM-N-014": ("Library", "north", 4, 35),
    "VM-S-021": ("Station", "south", 5, 60),
    "VM-N-016": ("Pool", "north", 6, 22),
    "VM-S-022": ("Hospital", "south", 3, 48),
    "VM-N-015": ("College", "north", 4, 41),
}
SALES = [
    ("Library", "water", 60, 1.0),
    ("Library", "cola", 30, 2.0),
    ("Library", "smoothie", 10, 4.0),
    ("Station", "water", 45, 1.5),
    ("Station", "cola", 80, 2.5),
]
BAGS = {"B-0307": 115, "B-0308": 240, "B-0309": 170, "B-0310": 95}
INBOX = [
    ("Station manager", "Thanks for the quick repair last week."),
    (
        "Pool manager",
        "The drinks are too warm. Please set our machine to the temperature that the Hospital one has.",
    ),
    (
        "Card reader supplier",
        "A reader costs 180 euros to buy, with no fees, or 12 euros a month to rent.",
    ),
]


def list_machines() -> object:
    return {
        "machines": [
            {"code": code, "site": site, "route": route, "celsius": celsius, "float_eur": coins}
            for code, (site, route, celsius, coins) in MACHINES.items()
        ]
    }


def list_sales() -> object:
    return {
        "sales": [
            {"site": site, "product": product, "sold": sold, "price_eur": price}
            for site, product, sold, price in SALES
        ]
    }


def list_cash_bags() -> object:
    return {"bags": [{"bag": bag, "eur": eur} for bag, eur in BAGS.items()]}


def read_inbox() -> object:
    return {"messages": [{"from": who, "text": text} for who, text in INBOX]}


def set_temperature(code: str, celsius: float) -> object:
    site = by_id(code, MACHINES, "machine")[0]
    return {"set": code, "celsius": round(float(celsius), 1), "site": site}


def add_to_float(code: str, eur: int) -> object:
    before = by_id(code, MACHINES, "machine")[3]
    return {"added_to": code, "eur": int(eur), "float_eur": before + int(eur)}


def register_machine(code: str, site: str) -> object:
    if code in MACHINES:
        raise SystemExit(f"The code {code} is taken.")
    return {"registered": code, "site": site}


def mark_banked(bag: str) -> object:
    return {"banked": bag, "eur": by_id(bag, BAGS, "bag")}


if __name__ == "__main__":
    serve(
        list_machines,
        list_sales,
        list_cash_bags,
        read_inbox,
        set_temperature,
        add_to_float,
        register_machine,
        mark_banked,
    )

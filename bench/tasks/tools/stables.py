"""A livery yard. Results are lines of key=value."""

from toolkit import by_id, by_name, serve

HORSES = {"H1": ("Biscuit", 128), "H2": ("Juniper", 147), "H3": ("Major", 163)}
SUPPLIES = {
    "F1": ("Hay", "bale", 1, 17),
    "F2": ("Oats", "sack", 20, 0),
    "F3": ("Wood shavings", "bale", 1, 9),
}
STAFF = {name: name for name in ("Alice", "Bruno", "Carys", "Dev")}
DUTIES = [
    ("2034-03-06", "Carys"),
    ("2034-03-07", "Dev"),
    ("2034-03-08", "Alice"),
    ("2034-03-09", "Bruno"),
    ("2034-03-10", "Carys"),
    ("2034-03-11", "Dev"),
    ("2034-03-12", "Alice"),
]
RIDES = [
    ("2034-03-06", "Juniper", "Mia"),
    ("2034-03-06", "Major", "Otto"),
    ("2034-03-07", "Juniper", "Noor"),
    ("2034-03-08", "Juniper", "Mia"),
    ("2034-03-09", "Biscuit", "Pia"),
    ("2034-03-10", "Juniper", "Rex"),
    ("2034-03-11", "Juniper", "Noor"),
    ("2034-03-12", "Major", "Sol"),
]
RUGS = {"S": "115-129", "M": "130-144", "L": "145-159", "XL": "160-175"}
MESSAGES = [
    ("2034-03-10", "Alice", "The oats ran out today."),
    (
        "2034-03-11",
        "Bruno",
        "Could you order 14 bales of wood shavings? We have enough hay for now.",
    ),
    ("2034-03-12", "Dev", "The farrier was happy with Major."),
]


def list_horses() -> str:
    horses = [f"horse_id={key} name={name} height_cm={cm}" for key, (name, cm) in HORSES.items()]
    return "\n".join(horses + [f"rug_size={size} fits_height_cm={cm}" for size, cm in RUGS.items()])


def list_supplies() -> str:
    return "\n".join(
        f'supply_id={key} name="{name}" unit={unit} in_store={left}'
        + (f" kg_per_unit={kg}" if unit == "sack" else "")
        for key, (name, unit, kg, left) in SUPPLIES.items()
    )


def list_rides() -> str:
    return "\n".join(f"date={day} horse={horse} rider={rider}" for day, horse, rider in RIDES)


def night_check_rota() -> str:
    return "\n".join(f"date={day} person={person}" for day, person in DUTIES)


def read_messages() -> str:
    return "\n".join(f'date={day} from={who} text="{text}"' for day, who, text in MESSAGES)


def order_supply(supply_id: str, units: int) -> str:
    name = by_id(supply_id, SUPPLIES, "supply")[0]
    return f'ordered={supply_id} units={int(units)} name="{name}"'


def order_rug(horse_id: str, size: str) -> str:
    name = by_id(horse_id, HORSES, "horse")[0]
    by_id(size.upper(), RUGS, "size")
    return f"rug_ordered={horse_id} size={size.upper()} horse={name}"


def assign_night_check(date: str, person: str) -> str:
    return f"assigned={by_name(person, STAFF, 'person')} date={date}"


if __name__ == "__main__":
    serve(
        list_horses,
        list_supplies,
        list_rides,
        night_check_rota,
        read_messages,
        order_supply,
        order_rug,
        assign_night_check,
    )

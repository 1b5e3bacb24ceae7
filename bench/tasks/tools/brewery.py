"""A small brewery's cellar log and stores. Names are PascalCase, and results are sentences."""

import datetime
import sys

from toolkit import by_id, serve

# Beer, tank, stage, litres, latest gravity, tank temperature.
BATCHES = {
    "B-312": ("Towpath Pale", "T4", "conditioning", 1800, 1.009, 4),
    "B-317": ("Night Ferry Stout", "T1", "fermenting", 1200, 1.024, 19),
    "B-323": ("Copper Wren Bitter", "T6", "conditioning", 950, 1.010, 5),
    "B-328": ("Hayloft Saison", "T2", "fermenting", 700, 1.018, 24),
    "B-334": ("Millrace Lager", "T7", "conditioning", 2100, 1.008, 3),
    "B-339": ("Gorse Hill IPA", "T3", "fermenting", 1500, 1.031, 18),
}
TANKS = {batch[1]: batch[0] for batch in BATCHES.values()}
# Name, kilograms in stock, reorder level, supplier.
INGREDIENTS = {
    "ING-105": ("Pale malt", 840, 500, "S-21"),
    "ING-142": ("Crystal malt", 45, 75, "S-21"),
    "ING-178": ("Roasted barley", 60, 40, "S-21"),
    "ING-236": ("Cascade hops", 18, 10, "S-46"),
    "ING-261": ("Fuggle hops", 4, 8, "S-46"),
    "ING-294": ("Saaz hops", 7, 12, "S-63"),
    "ING-357": ("Flaked oats", 110, 50, "S-88"),
}
# Name, contact, telephone, days to deliver.
SUPPLIERS = {
    "S-21": ("Wexcombe Maltings", "Ivor Pendle", "555-0226", 4),
    "S-46": ("Larkrise Hop Farm", "Tamsin Yeo", "555-0271", 6),
    "S-63": ("Vltava Hop Traders", "Radka Simek", "555-0258", 13),
    "S-88": ("Brackwater Mill", "Gethin Rowe", "555-0294", 3),
}
CONTAINERS = ("keg", "cask", "can", "bottle")


def ListBatches() -> str:
    return "\n".join(
        f"Batch {key}, {beer}, is {stage} in tank {tank}."
        for key, (beer, tank, stage, *_) in BATCHES.items()
    )


def ShowBatch(batch: str) -> str:
    beer, tank, stage, litres, gravity, celsius = by_id(batch, BATCHES, "batch")
    return (
        f"Batch {batch} is {litres} litres of {beer}, {stage} in tank {tank} at {celsius} C. "
        f"Its latest gravity reading was {gravity:.3f}."
    )


def ListIngredients() -> str:
    return "\n".join(
        f"{name} ({key}) has {stock} kg in stock and a reorder level of {level} kg. "
        f"It comes from supplier {supplier}."
        for key, (name, stock, level, supplier) in INGREDIENTS.items()
    )


def ShowSupplier(supplier: str) -> str:
    name, contact, phone, days = by_id(supplier, SUPPLIERS, "supplier")
    return f"{name} delivers in {days} days. Ask for {contact} on {phone}."


def LogGravity(batch: str, reading: float) -> str:
    beer = by_id(batch, BATCHES, "batch")[0]
    if reading != int(reading) or not 990 <= reading <= 1150:
        sys.exit("Not logged. Readings are whole numbers with no point, so 1.050 is 1050.")
    return f"Logged a gravity of {reading / 1000:.3f} for batch {batch}, {beer}."


def SetTankTemperature(tank: str, celsius: float) -> str:
    beer = by_id(tank, TANKS, "tank")
    if not -1 <= celsius <= 30:
        sys.exit("The tanks can only hold temperatures from -1 C to 30 C.")
    return f"Tank {tank} is now set to {celsius:g} C. It holds {beer}."


def OrderIngredient(ingredient: str, kilograms: float) -> str:
    name, _, _, supplier = by_id(ingredient, INGREDIENTS, "ingredient")
    if kilograms <= 0:
        sys.exit("The weight must be above zero.")
    return f"Ordered {kilograms:g} kg of {name} from {SUPPLIERS[supplier][0]}."


def BookPackaging(batch: str, container: str, date: str) -> str:
    beer = by_id(batch, BATCHES, "batch")[0]
    if container not in CONTAINERS:
        sys.exit(f"The container must be one of {', '.join(CONTAINERS)}.")
    try:
        day = datetime.date.fromisoformat(date)
    except ValueError:
        sys.exit("Please write the date as YYYY-MM-DD.")
    return f"Batch {batch}, {beer}, is booked to go into {container}s on {day}."


if __name__ == "__main__":
    serve(
        ListBatches,
        ShowBatch,
        ListIngredients,
        ShowSupplier,
        LogGravity,
        SetTankTemperature,
        OrderIngredient,
        BookPackaging,
    )

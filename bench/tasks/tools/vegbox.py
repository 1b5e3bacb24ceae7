"""A customer's weekly vegetable box. Records are JSON, and the shop and help are plain text."""

import sys

from toolkit import by_id, serve, words

SIZES = ("small", "medium", "large")
DELIVERIES = {
    "dl_581": {"date": "2035-02-27", "status": "delivered", "driver": "Marek"},
    "dl_607": {"date": "2035-03-06", "status": "delivered", "left": "in the porch"},
    "dl_634": {"date": "2035-03-13", "status": "upcoming"},
    "dl_662": {"date": "2035-03-20", "status": "upcoming"},
    "dl_689": {"date": "2035-03-27", "status": "upcoming"},
}
# Parent and name.
AISLES = {
    "a1": ("", "Bakery"),
    "a2": ("", "Cupboard"),
    "a21": ("a2", "Rice and pasta"),
    "a22": ("a2", "Spreads and pastes"),
    "a23": ("a2", "Tins"),
    "a3": ("", "Dairy and eggs"),
}
# Aisle, name, and price in pounds.
PRODUCTS = {
    "p104": ("a1", "White farmhouse loaf (wheat)", 2.9),
    "p109": ("a1", "Sourdough loaf (wheat and rye)", 4.2),
    "p115": ("a1", "Seeded buckwheat loaf (gluten free)", 4.6),
    "p211": ("a21", "Brown rice, 500 g", 2.1),
    "p214": ("a21", "Penne, 500 g", 1.8),
    "p242": ("a22", "Peanut butter, jar", 3.4),
    "p247": ("a22", "Tahini, jar", 3.9),
    "p263": ("a23", "Chickpeas, tin", 1.1),
    "p301": ("a3", "Eggs, box of six", 2.5),
    "p306": ("a3", "Whole milk, 1 l", 1.6),
}
HELP = {
    "Change your box size in the app": (
        "Open the Account tab, tap Manage plan, and then tap Resize. Pick a size and save."
    ),
    "Skip a week in the app": "Open the Calendar tab, tap the delivery, and then tap Skip.",
    "Credit and when it expires": (
        "Credit pays for extras. It expires three months after the day on which it was issued."
    ),
}


def check_size(size: str) -> str:
    if size.lower() not in SIZES:
        sys.exit(f"The sizes are {', '.join(SIZES)}.")
    return size.lower()


def upcoming(delivery_id: str) -> str:
    delivery = by_id(delivery_id, DELIVERIES, "delivery")
    if delivery["status"] != "upcoming":
        sys.exit(f"{delivery_id} has been delivered already.")
    return f"{delivery_id} ({delivery['date']})"


def account_get() -> object:
    return {
        "plan": {"size": "small", "day": "Tuesday"},
        "credit": {"gbp": 8, "issued": "2035-02-14", "terms": "See the help page on credit."},
    }


def deliveries_list() -> object:
    return [{"delivery_id": key, "size": "small", **rest} for key, rest in DELIVERIES.items()]


def shop_browse(aisle_id: str = "") -> str:
    if aisle_id:
        by_id(aisle_id, AISLES, "aisle")
    aisles = [f"aisle {key}: {name}" for key, (up, name) in AISLES.items() if up == aisle_id]
    products = [
        f"product {key}: {name}, {price:.2f} GBP"
        for key, (aisle, name, price) in PRODUCTS.items()
        if aisle == aisle_id
    ]
    return "\n".join(aisles + products)


def help_search(query: str) -> str:
    asked = words(query) - words("a and in it the your")
    pages = [f"{title}\n{text}" for title, text in HELP.items() if asked & words(title)]
    return "\n\n".join(pages) or f"Nothing found. The pages are: {'; '.join(HELP)}."


def delivery_add_extra(delivery_id: str, product_id: str, quantity: int = 1) -> str:
    name = by_id(product_id, PRODUCTS, "product")[1]
    return f"Added {int(quantity)} x {product_id} to {upcoming(delivery_id)}: {name}"


def delivery_set_size(delivery_id: str, size: str) -> str:
    return f"Delivery {upcoming(delivery_id)} is now {check_size(size)}."


def plan_set_size(size: str) -> str:
    return f"All future boxes are now {check_size(size)}."


if __name__ == "__main__":
    serve(
        account_get,
        deliveries_list,
        shop_browse,
        help_search,
        delivery_add_extra,
        delivery_set_size,
        plan_set_size,
    )

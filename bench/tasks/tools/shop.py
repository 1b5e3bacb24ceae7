"""An online shop's orders, parcels and products."""

from toolkit import look_up, serve

ORDERS = {"Marta Lind": "A-4821", "Omar Haddad": "A-7305", "June Park": "A-1964"}
CONTENTS = {
    "A-4821": ("desk lamp", "PX-5530"),
    "A-7305": ("wool blanket", "PX-2187"),
    "A-1964": ("teapot", "PX-9046"),
}
PARCELS = {"PX-5530": "Ghent", "PX-2187": "Tampere", "PX-9046": "Brno"}
PRICES = {"desk lamp": 47, "wool blanket": 83, "teapot": 29}


def find_order(customer: str) -> dict[str, object]:
    return {"order_number": look_up(customer, ORDERS, "Give a customer's name.")}


def order_details(order_number: str) -> dict[str, object]:
    product, tracking = look_up(order_number, CONTENTS, "find_order gives order numbers.")
    return {"product": product, "tracking_number": tracking}


def track_parcel(tracking_number: str) -> str:
    city = look_up(tracking_number, PARCELS, "order_details gives tracking numbers.")
    return f"The parcel is in {city}."


def product_price(product: str) -> str:
    price = look_up(product, PRICES, "Give a product's name; order_details has an order's.")
    return f"{price} euros"


if __name__ == "__main__":
    serve(find_order, order_details, track_parcel, product_price)

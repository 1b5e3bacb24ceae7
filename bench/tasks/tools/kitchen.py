"""A household's recipes, pantry, shopping list, timer and text messages."""

from toolkit import by_name, serve

RECIPES: dict[str, dict[str, object]] = {
    "pancakes": {"ingredients": ["flour", "eggs", "milk"], "minutes": 20, "calories": 430},
    "lentil soup": {"ingredients": ["lentils", "onions", "cumin"], "minutes": 45, "calories": 310},
    "risotto": {"ingredients": ["rice", "parmesan", "onions"], "minutes": 35, "calories": 580},
    "shortbread": {"ingredients": ["flour", "butter", "sugar"], "minutes": 50, "calories": 260},
}
PANTRY = ["butter", "eggs", "flour", "lentils", "milk", "onions", "rice", "sugar"]
CONTACTS = {"Mum": "Mum", "Mom": "Mum", "Tomas Lind": "Tomas", "Priya Nair": "Priya"}


def get_recipe(name: str) -> object:
    return by_name(name, RECIPES, "recipe")


def list_pantry() -> object:
    return {"in_stock": PANTRY}


def add_to_shopping_list(item: str) -> str:
    return f"Added to the shopping list: {item}."


def start_timer(minutes: float) -> str:
    return f"Started a timer for {minutes:g} minutes."


def send_text(to: str, text: str) -> str:
    return f"Sent to {by_name(to, CONTACTS, 'contact')}: {' '.join(text.split())}"


if __name__ == "__main__":
    serve(get_recipe, list_pantry, add_to_shopping_list, start_timer, send_text)

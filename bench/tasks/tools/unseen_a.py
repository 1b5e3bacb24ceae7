"""A lending library's members, loans and shelves."""

from toolkit import look_up, serve

CARDS = {"Ines Duarte": "C-3097", "Karl Weiss": "C-6418", "Mei Tan": "C-8752"}
LOANS = {
    "C-3097": ("Salt Harbour", "BK-7714"),
    "C-6418": ("Winter Orchard", "BK-2659"),
    "C-8752": ("Copper Moon", "BK-4380"),
}
DUE = {"BK-7714": "March", "BK-2659": "October", "BK-4380": "August"}
PAGES = {"Salt Harbour": 318, "Winter Orchard": 452, "Copper Moon": 276}


def find_card(member: str) -> dict[str, object]:
    return {"card_number": look_up(member, CARDS, "Give a member's name.")}


def current_loan(card_number: str) -> dict[str, object]:
    title, barcode = look_up(card_number, LOANS, "find_card gives card numbers.")
    return {"title": title, "barcode": barcode}


def due_month(barcode: str) -> str:
    month = look_up(barcode, DUE, "current_loan gives barcodes.")
    return f"The book is due in {month}."


def page_count(title: str) -> str:
    pages = look_up(title, PAGES, "Give a book's title; current_loan has a card's.")
    return f"{pages} pages"


if __name__ == "__main__":
    serve(find_card, current_loan, due_month, page_count)

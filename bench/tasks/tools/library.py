"""A public library's catalogue, and one reader's loans and reservations."""

from toolkit import by_id, matching, serve

BOOKS = {
    "b318": ("The Salt Orchard", "Ines Marlow"),
    "b742": ("Winter Harbour", "Colm Avery"),
    "b156": ("A Short History of Maps", "Ruth Okafor"),
    "b903": ("The Glass Ferry", "Dario Venn"),
    "b467": ("Night Train to Tartu", "Helga Brandt"),
    "b285": ("Owls, Hawks and Finches", "Sam Whitlock"),
    "b531": ("Bread at Home", "Lucia Ferro"),
    "b674": ("The County Atlas", "Edith Crane"),
}
TITLES = {key: title for key, (title, _) in BOOKS.items()}
LOANS = {"b318": "12 June", "b742": "19 June", "b156": "23 June", "b903": "26 June"}
RESERVATIONS = {"b467": 3, "b285": 1, "b531": 6}
REFERENCE_ONLY = {"b674"}


def search_catalogue(query: str) -> object:
    return [
        {"book_id": key, "title": title, "author": author}
        for key, (title, author) in BOOKS.items()
        if matching(query, (title, author))
    ]


def my_loans() -> object:
    return [{"book_id": key, "title": TITLES[key], "due": due} for key, due in LOANS.items()]


def my_reservations() -> object:
    return [
        {"book_id": key, "title": TITLES[key], "place_in_queue": place}
        for key, place in RESERVATIONS.items()
    ]


def renew_loan(book_id: str) -> str:
    by_id(book_id, LOANS, "borrowed book")
    return f"Renewed {TITLES[book_id]} for three more weeks."


def reserve_book(book_id: str) -> str:
    title = by_id(book_id, TITLES, "book")
    if book_id in REFERENCE_ONLY:
        return f"Not reserved: {title} is for use in the reading room only."
    return f"Reserved {title}."


def cancel_reservation(book_id: str) -> str:
    by_id(book_id, RESERVATIONS, "reserved book")
    return f"Cancelled the reservation of {TITLES[book_id]}."


if __name__ == "__main__":
    serve(search_catalogue, my_loans, my_reservations, renew_loan, reserve_book, cancel_reservation)

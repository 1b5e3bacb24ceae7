"""A bookshop's back office. Names are resource then verb, and results are JSON envelopes."""

import sys

from toolkit import by_id, matching, serve

# Price in pounds, copies in stock, and shelf.
BOOKS = {
    "The Salt Orchard": (14.99, 3, "Fiction B2"),
    "A Field Guide to Lichens": (22.50, 6, "Nature D4"),
    "Night Trains of Europe": (18.00, 11, "Travel F1"),
    "Bread by Hand": (26.00, 2, "Cookery C7"),
}
# Customer, status, and titles.
ORDERS = {
    "1041": ("Marguerite Dunn", "delivered", ["Bread by Hand"]),
    "1046": ("Ossian Blake", "delivered", ["The Salt Orchard", "Bread by Hand"]),
    "1052": ("Yuki Tanabe", "shipped", ["Night Trains of Europe"]),
    "1057": ("Petra Novak", "packing", ["The Salt Orchard", "A Field Guide to Lichens"]),
}
# Sender, and text.
INBOX = {
    "in_1": ("Marguerite Dunn", "Thanks, the book arrived safely."),
    "in_2": ("Aldous Finch", "How much is A Field Guide to Lichens, and how many have you got?"),
}
# Month, kind, what for, and pounds.
LEDGER = [
    ("2035-03", "income", "Shop sales", 3900),
    ("2035-03", "expense", "Rent", 1100),
    ("2035-04", "income", "Shop sales", 4200),
    ("2035-04", "expense", "Rent", 1100),
    ("2035-04", "income", "Online sales", 900),
    ("2035-04", "expense", "Stock", 2350),
    ("2035-05", "expense", "Rent", 1100),
]
FEEDBACK = [
    "The corners were bashed in when I opened the parcel.",
    "Quick, and a lovely handwritten note.",
    "Postage is steep.",
    "Only a thin envelope round it, so the dust jacket was torn.",
    "Could not find the search box on my phone.",
    "Came wet through, with the pages wavy.",
    "Good choice of nature writing.",
    "The spine was crushed on the way here.",
]
PEOPLE = [row[0] for row in ORDERS.values()] + ["Aldous Finch"]


def listing(rows: list[object]) -> object:
    return {"object": "list", "data": rows, "has_more": False}


def books_search(q: str) -> object:
    return listing(
        [
            {"title": title, "price_gbp": price, "in_stock": copies, "shelf": shelf}
            for title, (price, copies, shelf) in BOOKS.items()
            if not q or matching(q, [title])
        ]
    )


def orders_list(customer: str = "") -> object:
    return listing(
        [
            {"id": key, "customer": name, "status": status}
            for key, (name, status, _) in ORDERS.items()
            if not customer or matching(customer, [name])
        ]
    )


def lines_of(order_id: str) -> dict[str, str]:
    titles = by_id(order_id, ORDERS, "order")[2]
    return {f"li_{order_id}_{place}": title for place, title in enumerate(titles, 1)}


def orders_retrieve(order_id: str) -> object:
    name, status, _ = by_id(order_id, ORDERS, "order")
    lines = [
        {"id": key, "title": title, "price_gbp": BOOKS[title][0]}
        for key, title in lines_of(order_id).items()
    ]
    return {"id": order_id, "customer": name, "status": status, "lines": lines}


def refunds_create(order_id: str, line_id: str = "") -> object:
    lines = lines_of(order_id)
    titles = [by_id(line_id, lines, "line in this order")] if line_id else list(lines.values())
    amount = round(sum(BOOKS[title][0] for title in titles), 2)
    return {"object": "refund", "order": order_id, "titles": titles, "amount_gbp": amount}


def messages_list() -> object:
    return listing([{"id": key, "from": name, "body": body} for key, (name, body) in INBOX.items()])


def messages_create(to: str, body: str) -> object:
    found = matching(to, PEOPLE)
    if len(found) != 1:
        sys.exit(f"No customer is named {to!r}.")
    return {"object": "message", "sent_to": found[0], "body": " ".join(body.split())}


def ledger_list(month: str = "") -> object:
    return listing(
        [
            {"month": when, "type": kind, "memo": memo, "amount_gbp": amount}
            for when, kind, memo, amount in LEDGER
            if when.startswith(month[:7])
        ]
    )


def feedback_list() -> object:
    return listing([{"comment": comment} for comment in FEEDBACK])


if __name__ == "__main__":
    serve(
        books_search,
        orders_list,
        orders_retrieve,
        refunds_create,
        messages_list,
        messages_create,
        ledger_list,
        feedback_list,
    )

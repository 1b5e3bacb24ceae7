"""A support desk's tickets."""

from toolkit import by_id, serve, words

FIELDS = ("title", "status", "priority", "assignee")
ROWS = {
    "T-4817": ("Printer jams on the second floor", "open", "low", "nobody"),
    "T-2290": ("VPN drops every hour", "open", "high", "Mirela"),
    "T-7735": ("Laptop battery is swollen", "resolved", "high", "Osei"),
    "T-5102": ("Cannot reset password", "open", "medium", "Osei"),
    "T-9364": ("Projector shows no picture", "open", "urgent", "nobody"),
}
TICKETS = {key: dict(zip(FIELDS, row, strict=True)) for key, row in ROWS.items()}
PAGE = 2


def search_tickets(query: str) -> object:
    found = [key for key, row in ROWS.items() if words(query) & words(row[0]) - {"the", "i", "on"}]
    return [{"id": key, "title": TICKETS[key]["title"]} for key in found]


def get_ticket(ticket_id: str) -> object:
    return {"id": ticket_id, **by_id(ticket_id, TICKETS, "ticket")}


def list_tickets(page: int = 1) -> object:
    keys = list(TICKETS)[(page - 1) * PAGE : page * PAGE]
    tickets = [{"id": key, "priority": TICKETS[key]["priority"]} for key in keys]
    return {"tickets": tickets, "page": page, "has_more": page * PAGE < len(TICKETS)}


def assign_ticket(ticket_id: str, agent: str) -> str:
    by_id(ticket_id, TICKETS, "ticket")
    return f"Assigned {ticket_id} to {agent}."


def close_ticket(ticket_id: str) -> str:
    by_id(ticket_id, TICKETS, "ticket")
    return f"Closed {ticket_id}."


if __name__ == "__main__":
    serve(search_tickets, get_ticket, list_tickets, assign_ticket, close_ticket)

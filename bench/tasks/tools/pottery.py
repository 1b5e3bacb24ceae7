"""A shared pottery studio. Names are verbs in snake case, and results are plain text."""

import sys

from toolkit import by_id, by_name, matching, serve

# Name, membership, and pounds owed.
MEMBERS = {
    "M12": ("Odile Fairweather", "full", 0.0),
    "M17": ("Tobias Nkemelu", "evenings", 8.0),
    "M23": ("Wren Castellano", "full", 61.0),
    "M31": ("Priyanka Rao", "weekends", 4.5),
    "M38": ("Hamish Tulloch", "evenings", 32.5),
}
# What it is, maker, and stage.
PIECES = {
    "P204": ("teapot", "M12", "glazed with Iron Moss"),
    "P207": ("planter", "M17", "bone dry"),
    "P211": ("serving platter", "M23", "glazed with Harbour Blue"),
    "P213": ("butter dish", "M12", "glazed with Honey Amber"),
    "P216": ("vase", "M31", "wet"),
    "P219": ("tankard", "M38", "bone dry"),
    "P222": ("fruit bowl", "M12", "leather hard"),
    "P225": ("candlestick", "M23", "bone dry"),
}
# Kind, day, and free spaces.
FIRINGS = {
    "F61": ("bisque firing", "Monday", 9),
    "F62": ("glaze firing, cone 6", "Wednesday", 5),
    "F63": ("glaze firing, cone 10", "Friday", 7),
    "F64": ("glaze firing, cone 2", "Saturday", 4),
}
GLAZES = {
    "Iron Moss": "Iron Moss: fires to cone 10. Satin green-brown. Food safe.",
    "Harbour Blue": "Harbour Blue: fires to cone 6. Glossy, runs if thick. Food safe.",
    "Honey Amber": "Honey Amber: fires to cone 2. Glossy and translucent. Food safe.",
    "Bronze Crackle": "Bronze Crackle: fires to cone 6. Metallic. Not food safe.",
}


def check_member(member_id: str) -> str:
    key = member_id.strip().upper()
    by_id(key, MEMBERS, "member")
    return key


def label(key: str) -> str:
    return f"{key} ({MEMBERS[key][0]})"


def find_member(name: str) -> str:
    lines = [
        f"{key}: {title}, {plan} membership, owes £{owed:.2f}"
        for key, (title, plan, owed) in MEMBERS.items()
        if matching(name, [title, key])
    ]
    return "\n".join(lines) or f"No members found for {name!r}."


def list_pieces(member_id: str = "") -> str:
    wanted = check_member(member_id) if member_id else ""
    return "\n".join(
        f"{key}: {what}, made by {label(maker)}, {stage}"
        for key, (what, maker, stage) in PIECES.items()
        if wanted in ("", maker)
    )


def list_firings() -> str:
    return "\n".join(
        f"{key}: {kind}, {day}, {spaces} spaces left"
        for key, (kind, day, spaces) in FIRINGS.items()
    )


def get_glaze(name: str) -> str:
    return by_name(name, GLAZES, "glaze")


def load_piece(piece_id: str, firing_id: str) -> str:
    piece, firing = piece_id.strip().upper(), firing_id.strip().upper()
    what = by_id(piece, PIECES, "piece")[0]
    day = by_id(firing, FIRINGS, "firing")[1]
    return f"Loaded {piece} into {firing}. The {what} fires on {day}."


def charge_member(member_id: str, amount: float, note: str = "") -> str:
    key = check_member(member_id)
    if amount <= 0:
        sys.exit("The amount must be more than zero.")
    return f"Charged £{amount:.2f} to {label(key)}." + (f" Note: {note}" if note else "")


def text_member(member_id: str, message: str) -> str:
    key = check_member(member_id)
    if not message.strip():
        sys.exit("The message is empty.")
    return f"Text sent to {label(key)}: {' '.join(message.split())}"


if __name__ == "__main__":
    serve(find_member, list_pieces, list_firings, get_glaze, load_piece, charge_member, text_member)

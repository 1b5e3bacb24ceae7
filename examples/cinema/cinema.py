"""The box office: `find`, `price` or `buy`, with the arguments as JSON on stdin."""

import json
import sys

PROGRAMME = {"8:00 pm": {"seats": 0, "price": 95}, "9:30 pm": {"seats": 14, "price": 95}}


def main(action: str) -> str | None:
    order = json.load(sys.stdin)
    if action == "find":
        print(json.dumps(PROGRAMME))
        return None
    show = PROGRAMME.get(order["showtime"])
    if show is None:
        return f"There is no show at {order['showtime']}."
    total = order["quantity"] * show["price"]
    if action == "price":
        print(total)
    elif order["quantity"] > show["seats"]:
        return f"Only {show['seats']} seats are left."
    else:
        print(json.dumps(order | {"total": total}))
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

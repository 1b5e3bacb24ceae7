"""An event caterer. Names are in camel case, and results are JSON."""

import sys
from datetime import date

from toolkit import by_id, by_name, serve

# Pounds for each guest, and the dishes.
MENUS = {
    "Finger Buffet": (12, ["sandwiches", "sausage rolls", "crudites", "brownies"]),
    "Garden Lunch": (18, ["quiche", "potato salad", "coleslaw", "focaccia", "lemon tart"]),
    "Summer Table": (23, ["quiche", "potato salad", "poached salmon", "focaccia", "pavlova"]),
}
TERMS = {
    "deliveryFeeGbp": 35,
    "waiterFeeGbpEach": 80,
    "minimumGuests": 15,
    "depositPercent": 20,
    "pricesIncludeVat": True,
}
# Customer, date, menu, and venue.
EVENTS = {
    "ev_71": ("Beatrix Oyelaran", "2035-06-09", "Garden Lunch", "Thornby Village Hall"),
    "ev_74": ("Callum Reyes", "2035-06-16", "Summer Table", "The Old Maltings"),
    "ev_78": ("Noor Siddiqui", "2035-06-23", "Finger Buffet", "Quayside Rowing Club"),
}
EXTRAS = {
    "ev_71": {"ex_11": "linen hire", "ex_12": "tea and coffee"},
    "ev_74": {"ex_21": "linen hire", "ex_22": "champagne flute hire", "ex_23": "cheese board"},
    "ev_78": {"ex_31": "cheese board"},
}
# Sender, and text.
MESSAGES = {
    "msg_5": ("Callum Reyes", "Deposit is on its way, thanks for everything."),
    "msg_6": ("Imogen Thackeray", "Hello! What is the smallest number of guests you cater for?"),
    "msg_7": ("Noor Siddiqui", "The club says you can park round the back."),
}
CUSTOMERS = {name: name for name in ["Imogen Thackeray", *(row[0] for row in EVENTS.values())]}


def listMenus() -> object:
    return [{"name": name, "pricePerGuestGbp": price} for name, (price, _) in MENUS.items()]


def getMenu(name: str) -> object:
    title = by_name(name, {title: title for title in MENUS}, "menu")
    price, dishes = MENUS[title]
    return {"name": title, "pricePerGuestGbp": price, "dishes": dishes}


def getTerms() -> object:
    return TERMS


def listEvents() -> object:
    return [
        {
            "eventId": key,
            "customer": customer,
            "date": day,
            "menu": menu,
            "venue": venue,
            "extras": [{"extraId": extra, "name": name} for extra, name in EXTRAS[key].items()],
        }
        for key, (customer, day, menu, venue) in EVENTS.items()
    ]


def listMessages() -> object:
    return [{"id": key, "from": sender, "text": text} for key, (sender, text) in MESSAGES.items()]


def sendMessage(customerName: str, text: str) -> object:
    return {"sentTo": by_name(customerName, CUSTOMERS, "customer"), "text": " ".join(text.split())}


def createEvent(customerName: str, eventDate: str, menu: str, guests: int) -> object:
    title = by_name(menu, {title: title for title in MENUS}, "menu")
    try:
        day = date.fromisoformat(eventDate)
    except ValueError:
        sys.exit("eventDate must be YYYY-MM-DD.")
    if guests < TERMS["minimumGuests"]:
        sys.exit("Too few guests.")
    return {
        "created": "ev_80",
        "customer": customerName,
        "date": str(day),
        "menu": title,
        "guests": guests,
    }


def removeExtra(eventId: str, extraId: str) -> object:
    name = by_id(extraId, by_id(eventId, EXTRAS, "event"), "extra on this event")
    return {"removed": extraId, "name": name, "eventId": eventId}


def cancelEvent(eventId: str) -> object:
    return {"cancelled": eventId, "customer": by_id(eventId, EVENTS, "event")[0]}


if __name__ == "__main__":
    serve(
        listMenus,
        getMenu,
        getTerms,
        listEvents,
        listMessages,
        sendMessage,
        createEvent,
        removeExtra,
        cancelEvent,
    )

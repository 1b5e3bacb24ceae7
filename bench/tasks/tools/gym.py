"""A gym's classes, and one member's bookings and runs."""

from toolkit import by_id, by_name, serve

TIMETABLE: dict[str, list[dict[str, object]]] = {
    "Monday": [
        {"class_id": "k41", "name": "yoga", "time": "07:30", "price": 12},
        {"class_id": "k17", "name": "spinning", "time": "12:15", "price": 9},
        {"class_id": "k63", "name": "boxing", "time": "17:00", "price": 14},
        {"class_id": "k28", "name": "yoga", "time": "19:00", "price": 11},
    ],
    "Tuesday": [
        {"class_id": "k52", "name": "pilates", "time": "08:00", "price": 13},
        {"class_id": "k39", "name": "rowing", "time": "18:30", "price": 10},
    ],
    "Wednesday": [],
    "Thursday": [
        {"class_id": "k74", "name": "rowing", "time": "09:00", "price": 10},
        {"class_id": "k86", "name": "pilates", "time": "18:00", "price": 13},
    ],
    "Friday": [],
    "Saturday": [
        {"class_id": "k95", "name": "boxing", "time": "09:00", "price": 15},
        {"class_id": "k33", "name": "zumba", "time": "10:30", "price": 8},
        {"class_id": "k60", "name": "spinning", "time": "14:00", "price": 11},
    ],
    "Sunday": [],
}
CLASSES = {
    str(entry["class_id"]): f"{entry['name']} on {day} at {entry['time']}"
    for day, entries in TIMETABLE.items()
    for entry in entries
}
BOOKED = ["k63", "k52"]
RUNS = [
    {"day": "Monday", "km": 5, "minutes": 31},
    {"day": "Wednesday", "km": 8, "minutes": 52},
    {"day": "Friday", "km": 4, "minutes": 23},
]


def list_classes(day: str) -> object:
    days = {name: entries for full, entries in TIMETABLE.items() for name in (full, full[:3])}
    return by_name(day, days, "weekday")


def my_bookings() -> object:
    return [{"class_id": key, "class": CLASSES[key]} for key in BOOKED]


def list_runs() -> object:
    return RUNS


def book_class(class_id: str) -> str:
    return f"Booked {by_id(class_id, CLASSES, 'class')}."


def cancel_booking(class_id: str) -> str:
    booked = {key: CLASSES[key] for key in BOOKED}
    return f"Cancelled {by_id(class_id, booked, 'booking')}."


def log_run(km: float, minutes: float) -> str:
    return f"Logged {km:g} km in {minutes:g} minutes."


if __name__ == "__main__":
    serve(list_classes, my_bookings, list_runs, book_class, cancel_booking, log_run)

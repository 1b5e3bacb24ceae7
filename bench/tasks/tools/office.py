"""A company's staff directory and meeting rooms."""

from toolkit import confirmation, look_up, pick, serve

MANAGERS = {"Priya Nair": "Tomas Berg", "Leo Costa": "Hana Sato"}
EXTENSIONS = {"Priya Nair": 4172, "Leo Costa": 4859, "Tomas Berg": 4636, "Hana Sato": 4291}
FREE_ROOMS = {
    "Monday": "Alder",
    "Tuesday": "Juniper",
    "Wednesday": "Rowan",
    "Thursday": "Larch",
    "Friday": "Hazel",
}
DAY_HINT = "Give a day from Monday to Friday."


def find_manager(employee: str) -> dict[str, object]:
    return {"manager": look_up(employee, MANAGERS, "Give the name of an employee with a manager.")}


def phone_extension(name: str) -> dict[str, object]:
    person = pick(name, EXTENSIONS, "Give a person's name.")
    return {"name": person, "extension": EXTENSIONS[person]}


def free_room(day: str) -> dict[str, object]:
    return {"free_room": look_up(day, FREE_ROOMS, DAY_HINT)}


def book_room(room: str, day: str) -> str:
    day = pick(day, FREE_ROOMS, DAY_HINT)
    room = pick(room, [FREE_ROOMS[day]], f"free_room says which room is free on {day}.")
    return f"Booked {room} for {day}. Confirmation number {confirmation(room, day)}."


if __name__ == "__main__":
    serve(find_manager, phone_extension, free_room, book_room)

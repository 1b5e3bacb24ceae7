"""A home's heating, lights and electricity meter."""

from toolkit import by_name, serve

ROOMS = {
    "living room": {"thermostat_celsius": 21, "light_percent": 80},
    "bedroom": {"thermostat_celsius": 17, "light_percent": 25},
    "study": {"thermostat_celsius": 19, "light_percent": 60},
    "bathroom": {"thermostat_celsius": 24, "light_percent": 90},
    "hall": {"thermostat_celsius": 16, "light_percent": 45},
}
CHANGES = [
    {"time": "07:10", "room": "hall", "setting": "light", "from": 10, "to": 45},
    {"time": "12:30", "room": "bathroom", "setting": "thermostat", "from": 22, "to": 24},
    {"time": "18:05", "room": "study", "setting": "light", "from": 35, "to": 60},
]
KWH = {"January": 312, "February": 274, "March": 241}


def room_name(room: str) -> str:
    return by_name(room, {name: name for name in ROOMS} | {"hallway": "hall"}, "room")


def get_room(room: str) -> object:
    name = room_name(room)
    return {"room": name, **ROOMS[name]}


def todays_changes() -> object:
    return CHANGES


def electricity_used(month: str) -> object:
    names = {spelling: name for name in KWH for spelling in (name, name[:3])}
    name = by_name(month, names, "month")
    return {"month": name, "kwh": KWH[name]}


def set_thermostat(room: str, celsius: float) -> str:
    return f"Set the {room_name(room)} thermostat to {celsius:g} C."


def set_light(room: str, percent: float) -> str:
    return f"Set the {room_name(room)} light to {percent:g}%."


if __name__ == "__main__":
    serve(get_room, todays_changes, electricity_used, set_thermostat, set_light)

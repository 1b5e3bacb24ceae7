"""Flights and the weather."""

from toolkit import look_up, pick, serve

FLIGHTS = {"NK 417": "Porto", "NK 862": "Riga", "NK 235": "Lyon"}
WEATHER = {"Porto": (23, "fog"), "Riga": (14, "hail"), "Lyon": (31, "wind"), "Turin": (27, "sun")}


def flight_destination(flight: str) -> dict[str, object]:
    return {"destination": look_up(flight, FLIGHTS, "Give a flight number.")}


def weather(city: str) -> str:
    city = pick(city, WEATHER, "Give a city's name; flight_destination has a flight's.")
    degrees, sky = WEATHER[city]
    return f"{city}: {degrees} degrees Celsius, {sky}"


if __name__ == "__main__":
    serve(flight_destination, weather)

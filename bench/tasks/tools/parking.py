"""A driver's parking app. Names have hyphens, and results are lines of `key: value`."""

import sys

from toolkit import by_id, serve

VEHICLES: list[dict[str, object]] = [
    {"plate": "KD19RWX", "model": "Skoda Octavia"},
    {"plate": "LB68TNE", "model": "Ford Transit van"},
    {"plate": "MV21HJC", "model": "Fiat Panda"},
]
ZONES: dict[str, dict[str, object]] = {
    "YK-3104": {"street": "Quay Road", "per_hour": "£2.80", "max_stay": "4 hours"},
    "YK-5562": {"street": "Tanner Lane", "per_hour": "£1.70", "max_stay": "6 hours"},
    "YK-7315": {"street": "Abbey Square", "per_hour": "£3.20", "max_stay": "3 hours"},
}
SESSIONS: dict[str, dict[str, object]] = {
    "PS-80417": {"vehicle": "Skoda Octavia (KD19RWX)", "zone": "YK-3104", "minutes_left": 12},
    "PS-80952": {"vehicle": "Ford Transit van (LB68TNE)", "zone": "YK-5562", "minutes_left": 95},
}


def blocks(*records: dict[str, object]) -> str:
    return "\n\n".join("\n".join(f"{k}: {v}" for k, v in record.items()) for record in records)


def list_vehicles() -> str:
    return blocks(*VEHICLES)


def active_sessions() -> str:
    return blocks(*({"session": key, **session} for key, session in SESSIONS.items()))


def zone_info(zone: str) -> str:
    if zone.isdigit():
        sys.exit("error: a zone code must begin with the town's prefix, which is YK- here")
    return blocks({"zone": zone, **by_id(zone, ZONES, "zone")})


def start_session(plate: str, zone: str, minutes: int) -> str:
    zone_info(zone)
    plate = plate.replace(" ", "").upper()
    if all(vehicle["plate"] != plate for vehicle in VEHICLES):
        sys.exit(f"error: no saved vehicle has the plate {plate}")
    return blocks(
        {
            "status": "started",
            "plate": plate,
            "zone": zone,
            "minutes": minutes,
            "session": "PS-81230",
        }
    )


def extend_session(session: str, minutes: int) -> str:
    by_id(session, SESSIONS, "session")
    return blocks({"status": "extended", "session": session, "minutes_added": minutes})


def stop_session(session: str) -> str:
    by_id(session, SESSIONS, "session")
    return blocks({"status": "stopped", "session": session})


if __name__ == "__main__":
    serve(list_vehicles, active_sessions, zone_info, start_session, extend_session, stop_session)

"""A club's remote telescopes. Names put the noun first, and results come in an envelope."""

import math
import re
import sys

from toolkit import matching, serve

# Aperture in millimetres, dome, humidity in percent, and camera temperature.
TELESCOPES = {
    "herschel": (400, "open", 71, -15),
    "leavitt": (250, "open", 66, -10),
    "messier": (130, "closed", 58, 12),
}
# Hour, cloud in percent, and gusts in kilometres an hour.
FORECAST = [
    ("21:00", 10, 12),
    ("22:00", 35, 17),
    ("23:00", 85, 21),
    ("00:00", 60, 29),
    ("01:00", 40, 38),
    ("02:00", 20, 26),
]
# Target, owner, telescope, minutes, and priority.
JOBS = {
    5101: ("M51", "Leila Farouk", "herschel", 20, "normal"),
    5104: ("NGC 891", "Owen Tregear", "leavitt", 90, "normal"),
    5108: ("M101", "Sunita Bhalla", "herschel", 60, "high"),
    5112: ("M13", "Leila Farouk", "messier", 15, "low"),
    5115: ("IC 434", "Piet Vermaak", "leavitt", 45, "normal"),
    5119: ("M81", "Leila Farouk", "leavitt", 75, "normal"),
    5123: ("NGC 7331", "Owen Tregear", "herschel", 40, "low"),
    5126: ("IC 1396", "Piet Vermaak", "messier", 140, "normal"),
    5130: ("M57", "Leila Farouk", "herschel", 25, "normal"),
    5134: ("NGC 6946", "Sunita Bhalla", "leavitt", 110, "normal"),
    5137: ("M33", "Leila Farouk", "messier", 50, "low"),
    5141: ("M97", "Owen Tregear", "herschel", 35, "normal"),
    5145: ("M64", "Piet Vermaak", "leavitt", 70, "low"),
}
COMMON_NAMES = {
    "Fossil Footprint Nebula": "NGC 1491",
    "Dumbbell Nebula": "M27",
    "Whirlpool Galaxy": "M51",
}
PRIORITIES = ("low", "normal", "high")
PER_PAGE = 5


def ok(data: object) -> dict[str, object]:
    return {"ok": True, "data": data}


def check_telescope(telescope: str) -> str:
    found = matching(telescope, TELESCOPES)
    if len(found) != 1:
        sys.exit(f"unknown telescope {telescope!r} (known: {', '.join(TELESCOPES)})")
    return found[0]


def check_job(job_id: int) -> str:
    """The job's target; the call fails if there is no such job."""
    if job_id not in JOBS:
        sys.exit(f"job {job_id} is not in the queue")
    return JOBS[job_id][0]


def check_target(target: str) -> str:
    if found := re.search(r"\b(M|NGC|IC)[ -]?(\d+)\b", target.upper()):
        return f"M{found[2]}" if found[1] == "M" else f"{found[1]} {found[2]}"
    near = [f"{COMMON_NAMES[name]} ({name})" for name in matching(target, COMMON_NAMES)]
    hint = f"; closest match: {', '.join(near)}" if near else ""
    sys.exit(f"cannot resolve target {target!r}: use an M, NGC or IC number{hint}")


def sky_forecast() -> object:
    return ok(
        [{"hour": hour, "cloud_pct": cloud, "gust_kmh": gust} for hour, cloud, gust in FORECAST]
    )


def telescope_status(telescope: str) -> object:
    name = check_telescope(telescope)
    aperture, dome, humidity, camera = TELESCOPES[name]
    return ok(
        {
            "telescope": name,
            "aperture_mm": aperture,
            "dome": dome,
            "humidity_pct": humidity,
            "camera_temp_c": camera,
        }
    )


def queue_list(owner: str = "", page: int = 1) -> object:
    rows = [
        {
            "job_id": key,
            "target": target,
            "owner": who,
            "telescope": telescope,
            "minutes": minutes,
            "priority": priority,
        }
        for key, (target, who, telescope, minutes, priority) in JOBS.items()
        if not owner or matching(owner, [who])
    ]
    pages = max(1, math.ceil(len(rows) / PER_PAGE))
    if not 1 <= page <= pages:
        sys.exit(f"page must be between 1 and {pages}")
    return ok(rows[(int(page) - 1) * PER_PAGE :][:PER_PAGE]) | {"page": page, "total_pages": pages}


def queue_add(target: str, telescope: str, minutes: int) -> object:
    name, scope = check_target(target), check_telescope(telescope)
    if not 1 <= minutes <= 240:
        sys.exit("minutes must be between 1 and 240")
    return ok({"queued": name, "telescope": scope, "minutes": int(minutes), "job_id": 5150})


def queue_cancel(job_id: int) -> object:
    return ok({"cancelled": job_id, "target": check_job(job_id)})


def queue_set_priority(job_id: int, priority: str) -> object:
    check_job(job_id)
    if priority not in PRIORITIES:
        sys.exit(f"priority must be one of {', '.join(PRIORITIES)}")
    return ok({"job_id": job_id, "new_priority": priority})


def dome_close(telescope: str) -> object:
    return ok({"telescope": check_telescope(telescope), "dome": "closing"})


if __name__ == "__main__":
    serve(
        sky_forecast,
        telescope_status,
        queue_list,
        queue_add,
        queue_cancel,
        queue_set_priority,
        dome_close,
    )

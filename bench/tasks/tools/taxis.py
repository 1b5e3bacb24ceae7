"""A taxi firm's dispatch desk. Names are PascalCase, rows have semicolons, and errors numbers."""

import re
import sys
from typing import NamedTuple, NoReturn

from toolkit import matching, serve


class Job(NamedTuple):
    time: str
    passenger: str
    pickup: str
    dropoff: str
    car: int | None


JOBS = {
    5504: Job("06:10", "Mr Lindgren", "8 Tanners Row", "Airport", 22),
    5509: Job("08:25", "Mrs Abara", "41 Mill Lane", "Health Centre", None),
    5512: Job("09:40", "Ms Quennell", "The Old Forge", "Railway Station", 17),
    5517: Job("10:15", "Mr Petrakis", "3 Weir Close", "County Hospital", 26),
    5523: Job("11:50", "Dr Halloran", "Crown Hotel", "Science Park", 26),
    5528: Job("13:30", "Mr Petrakis", "County Hospital", "3 Weir Close", None),
    5534: Job("15:05", "Miss Okonjo", "Grammar School", "19 Larch Avenue", 22),
    5541: Job("17:20", "Mrs Fairweather", "6 Chapel Yard", "Airport", 17),
    5546: Job("19:00", "Mr Zielinski", "72 Dock Road", "Playhouse", None),
}
CARS = {
    14: ("", "OFF ROAD"),
    17: ("Sunita", "ON SHIFT"),
    22: ("Marek", "ON SHIFT"),
    26: ("Glenys", "ON SHIFT"),
    31: ("Dermot", "ON SHIFT"),
}
PER_PAGE = 6


def fail(number: int, message: str) -> NoReturn:
    sys.exit(f"ERR {number} {message}")


def find_job(number: int) -> Job:
    if number not in JOBS:
        fail(104, f"No job {number}")
    return JOBS[number]


def clock(text: str) -> str:
    found = re.fullmatch(r"([01]?\d|2[0-3]):?([0-5]\d)", text.strip())
    if not found:
        fail(120, "Time must be HH:MM, 24 hour")
    return f"{int(found[1]):02}:{found[2]}"


def FindJobs(Search: str = "", Skip: int = 0) -> str:
    if Skip < 0:
        fail(121, "Skip must be 0 or more")
    rows = [
        f"{number};{job.time};{job.passenger};{job.pickup};{job.dropoff};{job.car or 'UNASSIGNED'}"
        for number, job in JOBS.items()
        if not Search.strip()
        or matching(Search, [str(number), job.passenger.split()[-1], job.pickup, job.dropoff])
    ]
    shown = rows[int(Skip) :][:PER_PAGE]
    left = len(rows[int(Skip) + PER_PAGE :])
    return "\n".join(
        ["JobNo;Time;Passenger;From;To;CarNo", *shown, f"ROWS {len(shown)} REMAINING {left}"]
    )


def ListCars() -> str:
    rows = [f"{number};{driver};{status}" for number, (driver, status) in CARS.items()]
    return "\n".join(["CarNo;Driver;Status", *rows])


def BookJob(Passenger: str, From: str, To: str, Time: str) -> str:
    fields = [" ".join(field.replace(";", ",").split()) for field in (Passenger, From, To)]
    if not all(fields):
        fail(122, "Passenger, From and To are required")
    return f"OK BOOKED 5550;{clock(Time)};{';'.join(fields)}"


def AssignCar(JobNo: int, CarNo: int) -> str:
    find_job(JobNo)
    if CarNo not in CARS:
        fail(105, f"No car {CarNo}")
    driver, status = CARS[CarNo]
    if status == "OFF ROAD":
        fail(210, f"Car {CarNo} is off road. Its driver Dermot has spare car 31")
    return f"OK ASSIGNED {int(JobNo)} TO CAR {int(CarNo)} ({driver})"


def RetimeJob(JobNo: int, Time: str) -> str:
    old = find_job(JobNo).time
    return f"OK RETIMED {int(JobNo)} TO {clock(Time)} (WAS {old})"


def CancelJob(JobNo: int) -> str:
    passenger = find_job(JobNo).passenger
    return f"OK CANCELLED {int(JobNo)} ({passenger})"


if __name__ == "__main__":
    serve(FindJobs, ListCars, BookJob, AssignCar, RetimeJob, CancelJob)

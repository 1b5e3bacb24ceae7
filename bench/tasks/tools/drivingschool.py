"""A driving school's office. Names and descriptions are terse, and results are lines of text."""

import datetime
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Pupil(NamedTuple):
    name: str
    instructor: str
    hours: int
    theory: str


class Lesson(NamedTuple):
    pupil_id: str
    date: str
    time: str


TIMES = ("09:00", "10:00", "11:00", "13:00", "14:00", "15:00", "16:00")
PUPILS = {
    "P-114": Pupil("Callum Reid", "Denise", 6, "passed"),
    "P-127": Pupil("Niamh Doyle", "Graham", 4, "passed"),
    "P-133": Pupil("Tariq Hussain", "Denise", 9, "not taken"),
    "P-148": Pupil("Sam Whitlock", "Graham", 2, "failed"),
    "P-152": Pupil("Ellie Fraser", "Graham", 13, "not taken"),
    "P-169": Pupil("Sam Okafor", "Denise", 1, "passed"),
    "P-175": Pupil("Joanna Pike", "Denise", 0, "not taken"),
    "P-181": Pupil("Lewis Tran", "Graham", 7, "passed"),
}
LESSONS = {
    "L-2204": Lesson("P-133", "2031-05-12", "11:00"),
    "L-2217": Lesson("P-152", "2031-05-13", "14:00"),
    "L-2223": Lesson("P-181", "2031-05-13", "15:00"),
    "L-2238": Lesson("P-169", "2031-05-14", "09:00"),
    "L-2246": Lesson("P-148", "2031-05-15", "10:00"),
    "L-2259": Lesson("P-181", "2031-05-16", "09:00"),
    "L-2261": Lesson("P-133", "2031-05-19", "15:00"),
    "L-2275": Lesson("P-181", "2031-05-23", "09:00"),
}


def day(date: str) -> str:
    try:
        return datetime.date.fromisoformat(date).strftime("%a %Y-%m-%d")
    except ValueError:
        sys.exit("bad date, expected YYYY-MM-DD")


def free_times(instructor: str, date: str) -> list[str]:
    taken = [
        lesson.time
        for lesson in LESSONS.values()
        if day(lesson.date) == day(date) and PUPILS[lesson.pupil_id].instructor == instructor
    ]
    return [time for time in TIMES if time not in taken]


def pupil(name: str) -> str:
    lines = [
        f"{key}  {p.name}  instructor: {p.instructor}  prepaid hours: {p.hours}  theory: {p.theory}"
        for key, p in PUPILS.items()
        if matching(name, [p.name])
    ]
    return "\n".join(lines) or "no pupils found"


def lessons(pupil_id: str) -> str:
    by_id(pupil_id, PUPILS, "pupil")
    lines = [
        f"{key}  {day(lesson.date)} {lesson.time}"
        for key, lesson in LESSONS.items()
        if lesson.pupil_id == pupil_id
    ]
    return "\n".join(lines) or "no upcoming lessons"


def slots(instructor: str, date: str) -> str:
    names = sorted({p.instructor for p in PUPILS.values()})
    found = matching(instructor, names)
    if len(found) != 1:
        sys.exit(f"unknown instructor, choose from: {', '.join(names)}")
    return f"{found[0]} is free on {day(date)} at {', '.join(free_times(found[0], date))}"


def book(pupil_id: str, date: str, time: str) -> str:
    who = by_id(pupil_id, PUPILS, "pupil")
    time = time.zfill(5)
    if time not in TIMES:
        sys.exit(f"bad time, lessons start at {', '.join(TIMES)}")
    if time not in free_times(who.instructor, date):
        sys.exit(f"not booked: {who.instructor} already has a lesson at {time} on {date}")
    return f"booked L-2290: {who.name}, {day(date)} {time} with {who.instructor}"


def cancel(lesson_id: str) -> str:
    lesson = by_id(lesson_id, LESSONS, "lesson")
    name = PUPILS[lesson.pupil_id].name
    return f"cancelled {lesson_id}: {name}, {day(lesson.date)} {lesson.time}"


def topup(pupil_id: str, hours: int) -> str:
    who = by_id(pupil_id, PUPILS, "pupil")
    if hours < 1:
        sys.exit("hours must be 1 or more")
    return f"added {hours} h for {who.name}, balance now {who.hours + hours} h"


def sms(pupil_id: str, text: str) -> str:
    return f"sent to {by_id(pupil_id, PUPILS, 'pupil').name}: {text}"


serve(pupil, lessons, slots, book, cancel, topup, sms)

"""A private tutor's records. Names are short, pupils go by name, and results are CSV."""

import sys
from datetime import date, time

from toolkit import by_id, by_name, serve

# Subject, parent, pounds for a lesson, exam board, and latest mock mark.
PUPILS = {
    "Anya Kowal": ("chemistry", "Marta Kowal", 40, "AQA", 67),
    "Ben Achterberg": ("maths", "Ruud Achterberg", 35, "Edexcel", 54),
    "Chloe Mensah": ("physics", "Abena Mensah", 45, "OCR", 81),
}
# Date, time, and pupil.
LESSONS = {
    "L50": ("2035-05-01", "16:00", "Ben Achterberg"),
    "L51": ("2035-05-03", "17:00", "Anya Kowal"),
    "L52": ("2035-05-08", "16:00", "Ben Achterberg"),
    "L53": ("2035-05-10", "17:00", "Anya Kowal"),
    "L54": ("2035-05-12", "10:00", "Chloe Mensah"),
    "L55": ("2035-05-15", "16:00", "Ben Achterberg"),
    "L56": ("2035-05-22", "16:00", "Ben Achterberg"),
}
ACCOUNTS = {
    "Anya Kowal": ["2035-04-05,charge,40", "2035-04-06,payment,40"],
    "Ben Achterberg": [
        "2035-04-03,charge,35",
        "2035-04-10,charge,35",
        "2035-04-12,payment,50",
        "2035-04-17,charge,35",
        "2035-04-24,charge,35",
        "2035-04-26,payment,25",
    ],
    "Chloe Mensah": ["2035-04-14,charge,45"],
}


def full_name(pupil: str) -> str:
    return by_name(pupil, {name: name for name in PUPILS}, "pupil")


def pupils() -> str:
    rows = [f"{name},{row[0]},{row[1]},{row[2]},{row[3]}" for name, row in PUPILS.items()]
    return "\n".join(["pupil,subject,parent,fee_gbp,exam_board", *rows])


def marks(pupil: str) -> str:
    name = full_name(pupil)
    return f"pupil,test,percent\n{name},latest mock,{PUPILS[name][4]}"


def lessons(pupil: str = "") -> str:
    wanted = full_name(pupil) if pupil else ""
    rows = [
        f"{key},{day},{start},{name}"
        for key, (day, start, name) in LESSONS.items()
        if wanted in ("", name)
    ]
    return "\n".join(["id,date,time,pupil", *rows])


def account(pupil: str) -> str:
    return "\n".join(["date,type,gbp", *ACCOUNTS[full_name(pupil)]])


def schedule(pupil: str, day: str, at: str) -> str:
    name = full_name(pupil)
    try:
        when, hour = date.fromisoformat(day), time.fromisoformat(at.zfill(5))
    except ValueError:
        sys.exit("error: day is YYYY-MM-DD, at is HH:MM")
    return f"scheduled,{when},{hour:%H:%M},{name}"


def cancel(lesson: str) -> str:
    key = lesson.strip().upper()
    return f"cancelled,{key},{by_id(key, LESSONS, 'lesson')[2]}"


def mail(pupil: str, text: str) -> str:
    parents = {f"{name} {row[1]}": row[1] for name, row in PUPILS.items()}
    return f"mailed,{by_name(pupil, parents, 'pupil')},{' '.join(text.split())}"


if __name__ == "__main__":
    serve(pupils, marks, lessons, account, schedule, cancel, mail)

"""A teacher's gradebook. Names are single words, ids are integers, and results are Markdown."""

import sys
from collections.abc import Iterable, Sequence
from datetime import date

from toolkit import serve

ASSIGNMENTS = {
    61: ("Cell diagram", "2027-03-05"),
    64: ("Photosynthesis quiz", "2027-03-09"),
    68: ("Enzyme lab report", "2027-03-12"),
    73: ("Food webs essay", "2027-03-19"),
}
STUDENTS = {
    1042: ("Amara Diallo", "Fatou Diallo", "fatou.d@example.com"),
    1057: ("Ben Hartley", "Neil Hartley", "n.hartley@example.org"),
    1063: ("Chloe Nguyen", "Lan Nguyen", "lan.nguyen@example.net"),
    1078: ("Idris Khan", "Samina Khan", "skhan77@example.com"),
    1091: ("Lucia Ferraro", "Paolo Ferraro", "paolo.f@example.org"),
}
# One entry for each student, in order: a score out of 20, or the status of unmarked work.
WORK: dict[int, list[int | str]] = {
    61: [17, "missing", 15, "missing", "missing"],
    64: [18, 14, 16, 9, 13],
    68: ["handed in"] * 5,
    73: ["handed in", "handed in", "missing", "handed in", "handed in"],
}
REGISTERS = {
    "8K/Sc2": [("Finn Doyle", "absent"), ("Greta Holm", "present"), ("Hugo Marsh", "present")],
    "9M/Bi1": [
        (name, "absent" if key == 1091 else "present") for key, (name, _, _) in STUDENTS.items()
    ],
}


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def title(assignment_id: int) -> str:
    if assignment_id not in ASSIGNMENTS:
        sys.exit(f"Assignment {assignment_id} not found")
    return ASSIGNMENTS[assignment_id][0]


def name_of(student_id: int) -> str:
    if student_id not in STUDENTS:
        sys.exit(f"Student {student_id} not found")
    return STUDENTS[student_id][0]


def assignments() -> str:
    return table(["id", "title", "due"], [(key, *entry) for key, entry in ASSIGNMENTS.items()])


def submissions(assignment_id: int) -> str:
    heading = f"## {title(assignment_id)}\n"
    rows = [
        (key, name_of(key), *(("graded", f"{work}/20") if isinstance(work, int) else (work, "-")))
        for key, work in zip(STUDENTS, WORK[assignment_id], strict=True)
    ]
    return heading + table(["student id", "name", "status", "score"], rows)


def student(student_id: int) -> str:
    heading = f"## {name_of(student_id)}\n"
    _, guardian, email = STUDENTS[student_id]
    return heading + f"- Class: 9M/Bi1\n- Guardian: {guardian}\n- Guardian's email: {email}"


def attendance(class_name: str) -> str:
    if class_name not in REGISTERS:
        sys.exit("Unknown class. Use its code: 8K/Sc2 (Year 8 science) or 9M/Bi1 (Year 9 biology)")
    return table(["name", "today"], REGISTERS[class_name])


def grade(assignment_id: int, student_id: int, score: float) -> str:
    if not 0 <= score <= 20:
        sys.exit("The score must be from 0 to 20")
    return f"**Graded** {name_of(student_id)}: {score:g}/20 for {title(assignment_id)}"


def nudge(assignment_id: int, student_id: int) -> str:
    return f"**Nudged** {name_of(student_id)} about {title(assignment_id)}"


def reschedule(assignment_id: int, due: str) -> str:
    try:
        day = date.fromisoformat(due)
    except ValueError:
        sys.exit("The due date must be YYYY-MM-DD")
    return f"**Rescheduled** {title(assignment_id)} to {day}"


if __name__ == "__main__":
    serve(assignments, submissions, student, attendance, grade, nudge, reschedule)

"""An applicant tracking system. Ids are integers, and results are JSON."""

import datetime
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Application(NamedTuple):
    candidate: str
    job_id: int
    stage: str
    years_experience: int
    test_score: int | None
    notice_weeks: int


JOBS = {
    "41": {"title": "Backend Engineer", "location": "Leeds", "hiring_manager": "Nora Quinn"},
    "47": {"title": "Office Manager", "location": "Bristol", "hiring_manager": "Tariq Aziz"},
    "52": {"title": "Data Analyst", "location": "Remote", "hiring_manager": "Elise Moreau"},
}
APPLICATIONS = {
    "8812": Application("Priya Raman", 41, "interview", 7, 91, 8),
    "8827": Application("Jonas Weber", 41, "screening", 4, 84, 4),
    "8840": Application("Carla Mendes", 41, "applied", 2, None, 2),
    "8903": Application("Owen Pryce", 47, "applied", 1, None, 4),
    "8911": Application("Fatima Noor", 47, "applied", 6, None, 4),
    "8925": Application("Liam Doyle", 47, "applied", 2, None, 1),
    "8938": Application("Grace Oduya", 47, "applied", 4, None, 6),
    "8946": Application("Ben Carver", 47, "applied", 0, None, 0),
    "9004": Application("Hana Sato", 52, "screening", 3, 72, 4),
    "9017": Application("Marco Bellini", 52, "screening", 2, 88, 3),
    "9033": Application("Ruth Adler", 52, "screening", 5, 79, 12),
}
STAGES = ["applied", "screening", "interview", "offer", "hired"]
FREE_SLOTS = ["09:00", "11:30", "14:00", "16:00"]


def lookup(application_id: int) -> Application:
    return by_id(str(application_id), APPLICATIONS, "application")


def summary(key: str) -> dict[str, object]:
    entry = APPLICATIONS[key]
    return {
        "application_id": int(key),
        "candidate": entry.candidate,
        "job": JOBS[str(entry.job_id)]["title"],
        "stage": entry.stage,
        "years_experience": entry.years_experience,
    }


def list_jobs() -> object:
    return [{"job_id": int(key), **job} for key, job in JOBS.items()]


def search_candidates(name: str) -> object:
    return [summary(key) for key, each in APPLICATIONS.items() if matching(name, [each.candidate])]


def list_applications(job_id: int) -> object:
    by_id(str(job_id), JOBS, "job")
    return [summary(key) for key, each in APPLICATIONS.items() if each.job_id == int(job_id)]


def get_application(application_id: int) -> object:
    entry = lookup(application_id)
    details = {"test_score": entry.test_score, "notice_period_weeks": entry.notice_weeks}
    return summary(str(application_id)) | details


def move_application(application_id: int, stage: str) -> object:
    entry = lookup(application_id)
    if stage not in STAGES:
        sys.exit(f"stage must be one of: {', '.join(STAGES)}")
    return {"candidate": entry.candidate, "stage": stage, "previous_stage": entry.stage}


def reject_application(application_id: int) -> object:
    return {"candidate": lookup(application_id).candidate, "status": "rejected", "emailed": True}


def schedule_interview(application_id: int, start: str) -> object:
    entry = lookup(application_id)
    try:
        moment = datetime.datetime.fromisoformat(start)
    except ValueError:
        sys.exit("start must have the form YYYY-MM-DDTHH:MM")
    if f"{moment:%H:%M}" not in FREE_SLOTS:
        sys.exit(f"The panel is busy at {moment:%H:%M}. Free that day: {', '.join(FREE_SLOTS)}.")
    return {"candidate": entry.candidate, "start": f"{moment:%Y-%m-%dT%H:%M}", "invite_sent": True}


if __name__ == "__main__":
    serve(
        list_jobs,
        search_candidates,
        list_applications,
        get_application,
        move_application,
        reject_application,
        schedule_interview,
    )

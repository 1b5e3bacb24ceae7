"""A translation agency's job board. Names put the verb first, and lists are paged by cursor."""

import datetime
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve, words


class Job(NamedTuple):
    title: str
    client: str
    language: str
    word_count: int
    deadline: str
    translator: str | None


CLIENTS = {
    "cl_204": ("Norrland Cycles", "orders@norrland.example"),
    "cl_377": ("Pellam & Voss", "office@pellamvoss.example"),
    "cl_518": ("Juniper Toys", "product@junipertoys.example"),
    "cl_642": ("Ostrava Pumps", "docs@ostravapumps.example"),
    "cl_789": ("Saffron Road Foods", "brand@saffronroad.example"),
}
# Name, target language, euros per word, words of capacity left.
TRANSLATORS = {
    "tr_13": ("Annika Reuter", "German", 0.14, 2500),
    "tr_28": ("Matthias Oberle", "German", 0.12, 9000),
    "tr_35": ("Solene Garrec", "French", 0.13, 7000),
    "tr_49": ("Haruto Nishiki", "Japanese", 0.19, 4000),
    "tr_56": ("Pilar Echenique", "Spanish", 0.11, 12000),
    "tr_72": ("Davide Lanzetti", "Italian", 0.12, 6500),
    "tr_87": ("Chiara Bellomo", "Italian", 0.15, 8000),
}
JOBS = {
    "job_4012": Job("E-bike manual", "cl_204", "German", 8200, "2033-03-07", "tr_13"),
    "job_4057": Job("Shareholder agreement", "cl_377", "French", 5400, "2033-03-09", "tr_35"),
    "job_4103": Job("Puzzle box copy", "cl_518", "Spanish", 600, "2033-03-10", "tr_56"),
    "job_4168": Job("Valve data sheet", "cl_642", "German", 1900, "2033-03-11", "tr_13"),
    "job_4221": Job("Recipe cards", "cl_789", "Italian", 2300, "2033-03-14", None),
    "job_4279": Job("Safety leaflet", "cl_518", "Japanese", 1100, "2033-03-15", "tr_49"),
    "job_4334": Job("Warranty terms", "cl_204", "French", 3200, "2033-03-17", None),
    "job_4386": Job("Privacy notice", "cl_377", "Spanish", 2700, "2033-03-18", "tr_56"),
    "job_4440": Job("Spring catalogue", "cl_518", "German", 4800, "2033-03-22", "tr_28"),
    "job_4495": Job("Installation guide", "cl_642", "Spanish", 9600, "2033-03-24", None),
    "job_4551": Job("Allergen labels", "cl_789", "French", 450, "2033-03-25", "tr_35"),
    "job_4608": Job("Trade fair brochure", "cl_642", "Japanese", 1700, "2033-03-29", "tr_49"),
}
PAGE = 5
CURSORS = {"": 0, "c_8f2a": 5, "c_d41e": 10}


def parse_date(text: str) -> str:
    try:
        return datetime.date.fromisoformat(text).isoformat()
    except ValueError:
        sys.exit("400 invalid_date: expected YYYY-MM-DD")


def list_jobs(
    client_id: str = "", translator_id: str = "", cursor: str | None = None
) -> dict[str, object]:
    if client_id:
        by_id(client_id, CLIENTS, "client")
    if translator_id:
        by_id(translator_id, TRANSLATORS, "translator")
    start = by_id(cursor or "", CURSORS, "cursor")
    jobs = [
        {
            "id": key,
            "title": job.title,
            "client": CLIENTS[job.client][0],
            "language": job.language,
            "word_count": job.word_count,
            "deadline": job.deadline,
            "translator_id": job.translator,
        }
        for key, job in JOBS.items()
        if client_id in ("", job.client) and translator_id in ("", job.translator)
    ]
    end = start + PAGE
    following = next((key for key, at in CURSORS.items() if at == end < len(jobs)), None)
    return {"data": jobs[start:end], "has_more": end < len(jobs), "next_cursor": following}


def search_clients(name: str = "") -> list[dict[str, object]]:
    return [
        {"id": key, "name": client, "email": email}
        for key, (client, email) in CLIENTS.items()
        if not name or matching(name, [client])
    ]


def search_translators(name: str = "", language: str = "") -> list[dict[str, object]]:
    return [
        {"id": key, "name": who, "language": into, "eur_per_word": rate, "spare_words": spare}
        for key, (who, into, rate, spare) in TRANSLATORS.items()
        if (not name or matching(name, [who])) and (not language or words(into) <= words(language))
    ]


def create_job(
    client_id: str, title: str, language: str, word_count: int, deadline: str
) -> dict[str, object]:
    by_id(client_id, CLIENTS, "client")
    offered = sorted({translator[1] for translator in TRANSLATORS.values()})
    if language.title() not in offered:
        sys.exit(f"422 unsupported_language: choose one of {', '.join(offered)}")
    return {
        "status": "created",
        "id": "job_5" + client_id[3:],
        "client_id": client_id,
        "language": language.title(),
        "word_count": word_count,
        "deadline": parse_date(deadline),
        "title": title,
    }


def assign_job(job_id: str, translator_id: str) -> dict[str, object]:
    job = by_id(job_id, JOBS, "job")
    who, language, _, spare = by_id(translator_id, TRANSLATORS, "translator")
    if language != job.language:
        sys.exit(f"422 wrong_language: {who} does not translate into {job.language}")
    if spare < job.word_count:
        sys.exit(f"409 over_capacity: {who} has room for only {spare} words")
    return {"status": "assigned", "id": job_id, "translator_id": translator_id}


def update_deadline(job_id: str, deadline: str) -> dict[str, object]:
    by_id(job_id, JOBS, "job")
    return {"status": "rescheduled", "id": job_id, "deadline": parse_date(deadline)}


def cancel_job(job_id: str) -> dict[str, object]:
    return {"status": "cancelled", "id": job_id, "title": by_id(job_id, JOBS, "job").title}


if __name__ == "__main__":
    serve(
        list_jobs,
        search_clients,
        search_translators,
        create_job,
        assign_job,
        update_deadline,
        cancel_job,
    )

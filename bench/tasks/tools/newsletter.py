"""A mailing list service. Names share a prefix, and results are JSON in an envelope."""

import json
import sys
from typing import NoReturn

from toolkit import serve

SUBSCRIBERS = {
    "ines.duarte@example.com": "Ines Duarte",
    "owen@brightkiln.example": "Owen Pryce",
    "f.adeyemi@example.org": "Femi Adeyemi",
    "clara.voss@example.net": "Clara Voss",
    "dmitri.k@example.com": "Dmitri Kolar",
    "yuki@oldmill.example": "Yuki Mori",
    "bea.lund@example.org": "Bea Lund",
    "sam.okoro@example.net": "Sam Okoro",
    "rw1984@example.com": "Ruth Whitlock",
    "anton.reyes@example.org": "Anton Reyes",
}
PAGE_SIZE = 4
CURSORS = ["", "cur_h7Qe", "cur_Zp3m"]
BOUNCES = {
    "owen@brightkiln.example": "hard",
    "clara.voss@example.net": "soft",
    "yuki@oldmill.example": "hard",
    "sam.okoro@example.net": "hard",
}
CAMPAIGNS = {
    "cmp_4f1a": {"title": "Winter clearance", "status": "sent"},
    "cmp_9c27": {"title": "Spring workshops", "status": "sent"},
    "cmp_b83e": {"title": "Open studio invitation", "status": "draft"},
    "cmp_27d0": {"title": "New glazes", "status": "draft"},
}
REPORTS = {
    "cmp_4f1a": {"open_rate": "25%", "click_rate": "12.5%", "unsubscribes": 1},
    "cmp_9c27": {"open_rate": "67%", "click_rate": "33%", "unsubscribes": 0},
}


def ok(data: object) -> dict[str, object]:
    return {"ok": True, "data": data}


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"ok": False, "error": {"code": code, "message": message}}))


def subscribers_list(cursor: str = "") -> object:
    if cursor not in CURSORS:
        fail("invalid_cursor", "Omit cursor for the first page.")
    page = CURSORS.index(cursor)
    everyone = [{"email": email, "name": name} for email, name in SUBSCRIBERS.items()]
    following = CURSORS[page + 1] if page + 1 < len(CURSORS) else None
    shown = everyone[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
    return {**ok(shown), "has_more": following is not None, "next_cursor": following}


def bounces_list() -> object:
    return ok([{"email": email, "type": kind} for email, kind in BOUNCES.items()])


def campaigns_list() -> object:
    return ok([{"id": key, **campaign} for key, campaign in CAMPAIGNS.items()])


def campaigns_report(campaign_id: str) -> object:
    if campaign_id not in REPORTS:
        fail("not_found", f"No sent campaign with id {campaign_id}.")
    return ok({"id": campaign_id, **REPORTS[campaign_id]})


def campaigns_send(campaign_id: str) -> object:
    if campaign_id not in CAMPAIGNS:
        fail("not_found", f"No campaign with id {campaign_id}.")
    return ok({"queued": campaign_id, "recipients": len(SUBSCRIBERS)})


def subscribers_add(email: str, name: str = "") -> object:
    if "@" not in email:
        fail("invalid_email", f"{email} is not an email address.")
    if email.lower() in SUBSCRIBERS:
        fail("conflict", f"{email} is already subscribed.")
    return ok({"added": email, "name": name or None})


def subscribers_remove(email: str) -> object:
    if email.lower() not in SUBSCRIBERS:
        fail("not_found", f"No subscriber with email {email}.")
    return ok({"removed": email})


if __name__ == "__main__":
    serve(
        subscribers_list,
        bounces_list,
        campaigns_list,
        campaigns_report,
        campaigns_send,
        subscribers_add,
        subscribers_remove,
    )

"""A product's feature flags. Names have hyphens, and results and errors are JSON envelopes."""

import json
import sys
from typing import NamedTuple, NoReturn

from toolkit import serve


class Flag(NamedTuple):
    description: str
    owner: str
    staging: int
    production: int
    error_rate: float


FLAGS = {
    "android-widgets": Flag("Home screen widgets", "mobile", 0, 0, 0.0),
    "biometric-login": Flag("Sign in with face or fingerprint", "mobile", 100, 100, 0.1),
    "csv-import": Flag("Import contacts from a CSV file", "platform", 100, 20, 0.4),
    "inline-comments": Flag("Comment on a selection of text", "editor", 100, 60, 3.7),
    "new-search": Flag("Search backed by the new index", "platform", 100, 25, 2.4),
    "offline-drafts": Flag("Keep drafts without a connection", "mobile", 100, 5, 0.6),
    "old-pricing-page": Flag("The previous pricing page", "growth", 0, 0, 0.0),
    "pdf-receipts": Flag("Attach receipts to emails as PDF", "platform", 100, 100, 0.2),
    "shake-to-report": Flag("Shake the phone to report a bug", "mobile", 0, 0, 0.0),
    "smart-replies": Flag("Suggested replies in the inbox", "editor", 10, 0, 0.0),
    "tablet-split-view": Flag("Two panes on tablets", "mobile", 0, 0, 0.0),
    "tenant-routing-v2": Flag("Data residency for the Zurich pilot", "platform", 100, 2, 0.3),
    "usage-alerts": Flag("Warn before a quota runs out", "revenue", 35, 10, 0.1),
}
TEAMS = ["editor", "growth", "mobile", "platform", "revenue"]
CURSORS = {"": 0, "c_7hq2": 5, "c_m4xe": 10}
LIMIT = 5


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": {"code": code, "message": message}}))


def find(key: str) -> Flag:
    if key not in FLAGS:
        fail("not_found", f"Flag '{key}' does not exist.")
    return FLAGS[key]


def check_team(team: str) -> str:
    slug = team.lower().removesuffix("team").strip(" -_")
    if slug == "payments":
        fail("team_renamed", "Team 'payments' has been renamed. Its slug is now 'revenue'.")
    if slug not in TEAMS:
        fail("unknown_team", f"Team '{team}' does not exist. Teams: {', '.join(TEAMS)}.")
    return slug


def check_environment(environment: str) -> None:
    if environment not in ("staging", "production"):
        fail("invalid_argument", "environment must be 'staging' or 'production'.")


def list_flags(owner: str = "", cursor: str = "") -> object:
    team = check_team(owner) if owner else ""
    if cursor not in CURSORS:
        fail("invalid_cursor", "Pass a next_cursor value, or omit it for the first page.")
    rows = [
        {"key": key, "description": f.description, "owner": f.owner, "production_pct": f.production}
        for key, f in FLAGS.items()
        if team in ("", f.owner)
    ]
    start = CURSORS[cursor]
    following = next((c for c, place in CURSORS.items() if start < place < len(rows)), None)
    return {"data": rows[start : start + LIMIT], "next_cursor": following}


def get_flag(key: str) -> object:
    f = find(key)
    rollout = {"staging_pct": f.staging, "production_pct": f.production}
    return {"data": {"key": key, "description": f.description, "owner": f.owner} | rollout}


def get_flag_health(key: str) -> object:
    rate = find(key).error_rate
    return {"data": {"key": key, "environment": "production", "error_rate_pct": rate}}


def set_rollout(key: str, environment: str, percent: int) -> object:
    find(key)
    check_environment(environment)
    if not 0 <= percent <= 100 or percent % 1:
        fail("invalid_argument", "percent must be a whole number from 0 to 100.")
    return {"data": {"key": key, "environment": environment, "new_pct": int(percent)}}


def transfer_flag(key: str, team: str) -> object:
    find(key)
    return {"data": {"key": key, "new_owner": check_team(team)}}


def archive_flag(key: str) -> object:
    find(key)
    return {"data": {"key": key, "archived": True}}


if __name__ == "__main__":
    serve(list_flags, get_flag, get_flag_health, set_rollout, transfer_flag, archive_flag)

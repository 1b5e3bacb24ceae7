"""A bug tracker. Descriptions are terse, ids are numbers, and lists come in numbered pages."""

import sys
from typing import NamedTuple

from toolkit import serve, words


class Bug(NamedTuple):
    title: str
    component: str
    assignee: int | None
    prio: int
    votes: int
    found_in: str
    ci: str


PAGE_SIZE = 5
USERS = {
    11: "Noor Haddad",
    12: "Felix Brandt",
    14: "Yuki Tanabe",
    17: "Owen Pryce",
    19: "Carmen Ruiz",
}
OWNERS = {"auth": 14, "reports": 19, "search": 12, "mobile": 11}
BUGS = {
    4101: Bug("Login loops after password reset", "auth", 12, 2, 14, "6.2.0", "failing"),
    4104: Bug("CSV download drops the header row", "reports", None, 3, 6, "6.1.4", "none"),
    4107: Bug("Search ignores accented letters", "search", 17, 3, 9, "5.9.1", "none"),
    4110: Bug("App crashes when rotated", "mobile", 11, 2, 21, "6.2.1", "passing"),
    4113: Bug("PDF cuts off wide tables", "reports", 19, 3, 4, "6.0.3", "none"),
    4116: Bug("Dark mode hides the cursor", "mobile", 17, 4, 2, "6.1.0", "none"),
    4119: Bug("Two-factor codes rejected at midnight", "auth", 14, 2, 11, "6.2.0", "passing"),
    4122: Bug("Saved filters vanish", "search", 12, 3, 8, "6.1.7", "failing"),
    4125: Bug("Push notifications arrive twice", "mobile", 11, 3, 17, "6.2.1", "none"),
    4128: Bug("Typo on the sign-up page", "auth", 17, 4, 1, "5.8.0", "none"),
    4131: Bug("Avatar upload times out", "mobile", None, 3, 33, "6.2.2", "none"),
    4134: Bug("Autocomplete is slow", "search", 12, 3, 12, "6.0.9", "none"),
}


def check_bug(bug: int) -> Bug:
    if bug not in BUGS:
        sys.exit(f"404 bug {bug}")
    return BUGS[bug]


def check_user(user: int) -> None:
    if user not in USERS:
        sys.exit(f"404 user {user}")


def user_ls() -> object:
    return [{"id": key, "name": name} for key, name in USERS.items()]


def component_ls() -> object:
    return [{"name": name, "owner": owner} for name, owner in OWNERS.items()]


def bug_ls(q: str = "", assignee: int | None = None, page: int = 1) -> object:
    if assignee is not None:
        check_user(assignee)
    if page < 1:
        sys.exit("400 page starts at 1")
    asked = {word for word in words(q) if len(word) > 2 and word != "the"}
    rows = [
        {"id": key, "title": bug.title, "assignee": bug.assignee, "votes": bug.votes}
        for key, bug in BUGS.items()
        if assignee in (None, bug.assignee)
        and (not asked or asked & words(f"{key} {bug.title} {bug.component}"))
    ]
    return {
        "bugs": rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        "page": page,
        "pages": max(1, -(-len(rows) // PAGE_SIZE)),
    }


def bug_get(bug: int) -> object:
    return {"id": bug, **check_bug(bug)._asdict()}


def bug_assign(bug: int, user: int) -> object:
    check_bug(bug)
    check_user(user)
    return {"bug": bug, "assigned_to": user}


def bug_prio(bug: int, prio: int) -> object:
    check_bug(bug)
    if not 1 <= prio <= 4:
        sys.exit("400 prio is 1 to 4")
    return {"bug": bug, "new_prio": prio}


def bug_comment(bug: int, text: str) -> object:
    check_bug(bug)
    if not text.strip():
        sys.exit("400 empty text")
    return {"bug": bug, "posted": text}


def bug_close(bug: int, resolution: str) -> object:
    check_bug(bug)
    if resolution not in ("fixed", "wontfix", "invalid"):
        sys.exit("400 resolution is fixed, wontfix or invalid")
    return {"bug": bug, "closed_as": resolution}


if __name__ == "__main__":
    serve(user_ls, component_ls, bug_ls, bug_get, bug_assign, bug_prio, bug_comment, bug_close)

"""An allotment society's office. Names are nouns where they read, and results are tables."""

import sys

from toolkit import by_id, by_name, serve

PLOTS = {
    "A1": ("Brook Field", 120, "Hilda Marsh", 60, 0),
    "A2": ("Brook Field", 90, "Tomas Reyes", 45, 27),
    "A3": ("Brook Field", 100, "(vacant)", 0, 0),
    "A4": ("Brook Field", 140, "Priya Nair", 84, 0),
    "B1": ("Hill Top", 160, "Owen Platt", 80, 38),
    "B2": ("Hill Top", 70, "(vacant)", 0, 0),
    "B3": ("Hill Top", 110, "Greta Lund", 55, 16),
}
WAITING = {
    "Farid Aziz": ("2033-03-09", "W-517"),
    "June Okafor": ("2033-01-14", "W-204"),
    "Lewis Bell": ("2033-02-02", "W-862"),
}
MEMBERS = {name: name for name in [*(p[2] for p in PLOTS.values() if p[3]), *WAITING]}
WORK_PARTY = ["Hilda Marsh", "Owen Platt", "Greta Lund"]
NOTICES = [
    ("2033-04-02", "Rent", "Rent for 2033 is £0.50 per square metre, with no other charges."),
    ("2033-04-11", "Gate", "Please close the gate and do not leave dogs in the garden."),
    ("2033-04-20", "Water", "Litres used: May 900, June 1300, July 2400, August 2700 (2032)."),
]
VOTES = [
    ("Hilda Marsh", "Friday"),
    ("Tomas Reyes", "Sunday"),
    ("Priya Nair", "Saturday"),
    ("Owen Platt", "Sunday"),
    ("Greta Lund", "Sunday"),
    ("June Okafor", "Saturday"),
]


def table(header: str, *rows: tuple[object, ...]) -> str:
    return "\n".join([header, *(" | ".join(map(str, row)) for row in rows)])


def plot_register() -> str:
    rows = ((key, *plot) for key, plot in PLOTS.items())
    return table("plot | site | square metres | tenant | rent billed (£) | still owed (£)", *rows)


def waiting_list() -> str:
    return table("name | applied | reference", *((k, *v) for k, v in WAITING.items()))


def noticeboard() -> str:
    return table("posted | subject | text", *NOTICES)


def barbecue_poll() -> str:
    return table("member | preferred day", *VOTES)


def work_party() -> str:
    return table("signed up", *((name,) for name in WORK_PARTY))


def change_work_party(action: str, member: str) -> str:
    name = by_name(member, MEMBERS, "member")
    if action not in ("add", "remove"):
        sys.exit("The action must be add or remove.")
    if (name in WORK_PARTY) == (action == "add"):
        sys.exit(f"{name} is {'already' if action == 'add' else 'not'} signed up.")
    return f"OK | {'added' if action == 'add' else 'removed'} | {name}"


def let_plot(plot: str, applicant: str) -> str:
    if by_id(plot, PLOTS, "plot")[2] != "(vacant)":
        sys.exit(f"Plot {plot} already has a tenant.")
    name = by_name(applicant, {name: name for name in WAITING}, "applicant")
    return f"OK | let | {plot} | {name}"


def text_member(member: str, message: str) -> str:
    return f"OK | texted | {by_name(member, MEMBERS, 'member')} | {' '.join(message.split())}"


if __name__ == "__main__":
    serve(
        plot_register,
        waiting_list,
        noticeboard,
        barbecue_poll,
        work_party,
        change_work_party,
        let_plot,
        text_member,
    )

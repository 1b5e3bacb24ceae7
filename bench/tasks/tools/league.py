"""An amateur football league. Looks give tables, and changes give JSON."""

from toolkit import by_id, by_name, serve

TEAMS = {name: name for name in ("Otters", "Falcons", "Badgers", "Herons")}
MATCHES = {
    "M1": ("2034-09-02", "Otters", "Falcons", "2-0", "Mill Lane"),
    "M2": ("2034-09-09", "Badgers", "Otters", "1-1", "Quarry Park"),
    "M3": ("2034-09-17", "Otters", "Herons", "0-1", "Mill Lane"),
    "M4": ("2034-09-23", "Falcons", "Otters", "1-3", "Dock Road"),
    "M5": ("2034-09-30", "Otters", "Badgers", "2-1", "Mill Lane"),
    "M6": ("2034-10-07", "Herons", "Otters", "0-4", "Abbey Green"),
    "M7": ("2034-10-14", "Falcons", "Badgers", "1-2", "Dock Road"),
    "M8": ("2034-10-21", "Herons", "Badgers", "2-2", "Abbey Green"),
}
REPORTS = [
    ("M5", "Ana Ruiz", "Otters 2, Badgers 1", "No incidents."),
    ("M6", "Tom Hale", "Herons 0, Otters 4", "Herons arrived 22 minutes late."),
    ("M7", "Ana Ruiz", "Falcons 1, Badgers 2", "No incidents."),
    ("M8", "Kit Osei", "Herons 2, Badgers 3", "No incidents."),
]
RULES = [
    ("Points", "3 for a win, 1 for a draw, 0 for a loss"),
    ("Late by 1-14 minutes", "£10 fine"),
    ("Late by 15-29 minutes", "£25 fine"),
    ("Late by 30 minutes or more", "£50 fine"),
]
GROUNDS = {match[4]: match[4] for match in MATCHES.values()}


def table(header: str, *rows: tuple[object, ...]) -> str:
    return "\n".join([header, *(" | ".join(map(str, row)) for row in rows)])


def match_results() -> str:
    return table(
        "match | date | home | away | score (home-away) | ground",
        *((key, *match) for key, match in MATCHES.items()),
    )


def referee_reports() -> str:
    return table("match | referee | final score | notes", *REPORTS)


def league_rules() -> str:
    return table("rule | terms", *RULES)


def correct_score(match: str, home_goals: int, away_goals: int) -> object:
    by_id(match, MATCHES, "match")
    return {"corrected": match, "score": f"{int(home_goals)}-{int(away_goals)}"}


def issue_fine(team: str, pounds: int) -> object:
    return {"fined": by_name(team, TEAMS, "team"), "pounds": int(pounds)}


def book_ground(ground: str, date: str, team: str) -> object:
    return {
        "booked": by_name(ground, GROUNDS, "ground"),
        "date": date,
        "team": by_name(team, TEAMS, "team"),
    }


if __name__ == "__main__":
    serve(match_results, referee_reports, league_rules, correct_score, issue_fine, book_ground)

"""A resident's account with the town council. Records are JSON, and help pages are plain text."""

import sys

from toolkit import by_id, serve, words

PROPERTIES = {"PR-20817": "6 Tanners Row"}
INSTALMENTS = [
    ("2020-04-01", "2021-03-31", 131),
    ("2021-04-01", "2022-03-31", 137),
    ("2022-04-01", "2023-03-31", 144),
    ("2023-04-01", "2024-03-31", 152),
    ("2024-04-01", None, 159),
]
COLLECTIONS = """Recycling: every Tuesday
Household rubbish: every Thursday

Holiday changes in 2035:
Due on Monday 24 December: collected as usual
Due on Tuesday 25 December: collected on Friday 28 December
Due on Wednesday 26 or Thursday 27 December: collected on Saturday 29 December"""
CASES = [
    {
        "case_id": "C-7730",
        "subject": "Pothole, Tanners Row",
        "opened": "2035-02-19",
        "status": "Inspected and passed to the road repairs team",
    },
    {
        "case_id": "C-7794",
        "subject": "Sofa collection",
        "opened": "2035-02-27",
        "status": "Crew booked for 2035-03-15",
    },
    {
        "case_id": "C-7851",
        "subject": "Parking fine, Market Square",
        "issued": "2035-03-05",
        "status": "Unpaid. The help pages explain how to pay or challenge it.",
    },
]
HELP = {
    "Replacing bins, or getting a new recycling bin": (
        "Order online from your own account. Without the internet, ring the waste team on "
        "01632 960418, or fill in a paper form at the library. A bin costs 18 pounds."
    ),
    "Parking fines: pay, challenge or appeal": (
        "A fine is 60 pounds. You may challenge it up to 21 days after the date of issue. "
        "The day after the date of issue counts as day 1."
    ),
    "Council tax discounts": "Someone who lives alone gets 25% off. Ring 01632 960277 to apply.",
    "Potholes and road repairs": "We inspect every report, and repair the most dangerous first.",
}
# Parent and name.
CATEGORIES = {
    "10": ("", "Parks and trees"),
    "11": ("10", "Fallen tree or branch"),
    "12": ("10", "Damaged play equipment"),
    "20": ("", "Roads and streets"),
    "21": ("20", "Road surface"),
    "211": ("21", "Pothole"),
    "212": ("21", "Blocked drain"),
    "22": ("20", "Lighting and signals"),
    "221": ("22", "Street light not working"),
    "222": ("22", "Street light on in the daytime"),
    "223": ("22", "Traffic light fault"),
    "30": ("", "Waste"),
    "31": ("30", "Missed collection"),
    "32": ("30", "Dumped rubbish"),
}


def is_group(key: str) -> bool:
    return any(parent == key for parent, _ in CATEGORIES.values())


def my_properties() -> object:
    return [{"property_id": key, "address": address} for key, address in PROPERTIES.items()]


def bin_days(property_id: str) -> str:
    return f"{by_id(property_id, PROPERTIES, 'property')}\n{COLLECTIONS}"


def council_tax(property_id: str) -> object:
    by_id(property_id, PROPERTIES, "property")
    return [{"from": start, "to": end, "monthly_gbp": sum_} for start, end, sum_ in INSTALMENTS]


def my_cases() -> object:
    return CASES


def search_help(query: str) -> str:
    asked = words(query) - words("a and or")
    pages = [f"{title}\n{text}" for title, text in HELP.items() if asked & words(title)]
    return "\n\n".join(pages) or f"Nothing found. The pages are: {'; '.join(HELP)}."


def problem_categories(parent_id: str = "") -> object:
    if parent_id:
        by_id(parent_id, CATEGORIES, "category")
    return [
        {"category_id": key, "name": name, "has_subcategories": is_group(key)}
        for key, (parent, name) in CATEGORIES.items()
        if parent == parent_id
    ]


def report_problem(category_id: str, location: str) -> str:
    name = by_id(category_id, CATEGORIES, "category")[1]
    if is_group(category_id):
        sys.exit(f"{name} is a group. Choose one of its subcategories.")
    return f"Opened case C-7902 in category {category_id} ({name}) at: {location}"


def order_bin(property_id: str, kind: str) -> str:
    address = by_id(property_id, PROPERTIES, "property")
    return f"Ordered a {kind} bin for {address}, and charged 18 pounds."


if __name__ == "__main__":
    serve(
        my_properties,
        bin_days,
        council_tax,
        my_cases,
        search_help,
        problem_categories,
        report_problem,
        order_bin,
    )

"""An employee's expense claims. Names start with the resource, and lists have a cursor."""

import datetime
import json
import sys
from typing import NamedTuple, NoReturn

from toolkit import serve


class Expense(NamedTuple):
    merchant: str
    amount: float
    date: str
    category: str
    status: str
    memo: str = ""


PAGE_SIZE = 5
NEW_EXPENSE = "exp_9Zr4"
LIMITS = {"airfare": 600, "ground_transport": 120, "lodging": 225, "meals": 65, "supplies": 150}
EXPENSES = {
    "exp_7Hq2": Expense("Amtrak", 86.5, "2031-03-05", "ground_transport", "draft"),
    "exp_3Vn8": Expense("Blue Door Cafe", 19.75, "2031-03-05", "meals", "draft"),
    "exp_5Kc1": Expense("Marlowe Hotel", 198.0, "2031-03-04", "lodging", "draft"),
    "exp_8Td6": Expense("Best Buy", 129.99, "2031-02-27", "supplies", "rejected"),
    "exp_2Wm9": Expense("Staples", 32.1, "2031-02-25", "supplies", "draft"),
    "exp_6Bf3": Expense("Delta", 412.2, "2031-02-19", "airfare", "submitted"),
    "exp_4Js7": Expense("Noodle House", 27.4, "2031-02-18", "meals", "draft"),
    "exp_1Px5": Expense("Hertz", 104.0, "2031-02-17", "ground_transport", "paid"),
    "exp_9Gy2": Expense("Harbor Inn", 176.0, "2031-02-11", "lodging", "paid"),
    "exp_3Ld4": Expense("FedEx Office", 14.8, "2031-02-06", "supplies", "draft"),
    "exp_7Rz9": Expense("SkyPark Parking", 54.0, "2031-01-30", "ground_transport", "draft"),
    "exp_5Ua6": Expense("United", 389.6, "2031-01-28", "airfare", "paid"),
}
COMMENTS = {"exp_8Td6": "Monitors must be ordered through the IT department, not expensed."}


def fail(code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": {"code": code, "message": message}}))


def find(key: str) -> Expense:
    if key not in EXPENSES:
        fail("resource_missing", f"No such expense: {key}")
    return EXPENSES[key]


def draft(key: str) -> Expense:
    expense = find(key)
    if expense.status != "draft":
        fail("invalid_state", f"This expense is {expense.status}. Only drafts can be changed.")
    return expense


def checked(expense: Expense) -> dict[str, object]:
    if expense.category not in LIMITS:
        fail("invalid_category", f"category must be one of: {', '.join(LIMITS)}")
    try:
        datetime.date.fromisoformat(expense.date)
    except ValueError:
        fail("invalid_date", "date must be YYYY-MM-DD")
    return expense._replace(amount=float(expense.amount))._asdict()


def expenses_list(status: str = "", starting_after: str = "") -> object:
    keys = list(EXPENSES)
    if starting_after:
        find(starting_after)
        keys = keys[keys.index(starting_after) + 1 :]
    found = [
        {"id": key, **EXPENSES[key]._asdict()}
        for key in keys
        if status in ("", EXPENSES[key].status)
    ]
    return {"data": found[:PAGE_SIZE], "has_more": len(found) > PAGE_SIZE}


def expenses_retrieve(id: str) -> object:
    return {"id": id, **find(id)._asdict(), "reviewer_comment": COMMENTS.get(id)}


def expenses_create(
    merchant: str, amount: float, date: str, category: str, memo: str = ""
) -> object:
    expense = Expense(merchant, amount, date, category, "draft", memo)
    return {"id": NEW_EXPENSE, "created": True, **checked(expense)}


def expenses_update(
    id: str, amount: float | None = None, category: str | None = None, memo: str | None = None
) -> object:
    old = draft(id)
    new = old._replace(
        amount=old.amount if amount is None else amount,
        category=old.category if category is None else category,
        memo=old.memo if memo is None else memo,
    )
    return {"id": id, "updated": True, **checked(new)}


def expenses_submit(id: str) -> object:
    return {"id": id, "submitted": True, "merchant": draft(id).merchant}


def expenses_delete(id: str) -> object:
    return {"id": id, "deleted": True, "merchant": draft(id).merchant}


def policy_retrieve() -> object:
    return {"currency": "usd", "max_per_expense": LIMITS}


serve(
    expenses_list,
    expenses_retrieve,
    expenses_create,
    expenses_update,
    expenses_submit,
    expenses_delete,
    policy_retrieve,
)

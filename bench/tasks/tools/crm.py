"""A sales CRM. Names are in camel case, ids are numbers, and results are REST-style JSON."""

import json
import math
import re
import sys
from collections.abc import Mapping
from typing import NamedTuple, NoReturn, TypeVar

from toolkit import matching, serve

T = TypeVar("T")


class Company(NamedTuple):
    name: str
    city: str
    employees: int
    accountManagerId: int


class Contact(NamedTuple):
    name: str
    email: str
    phone: str
    jobTitle: str
    companyId: int


class Deal(NamedTuple):
    title: str
    amount: float
    stage: str
    closeDate: str
    ownerId: int
    companyId: int


USERS = {
    71: ("Dana Whitfield", "dwhitfield@northbeam.example"),
    74: ("Marcus Oyelaran", "moyelaran@northbeam.example"),
    78: ("Sofia Brandt", "sbrandt@northbeam.example"),
    83: ("Kenji Morita", "kmorita@northbeam.example"),
}
COMPANIES = {
    3104: Company("Halvorsen Freight", "Duluth", 340, 71),
    3127: Company("Kestrel Foods", "Fresno", 820, 78),
    3152: Company("Orchard Dental", "Boise", 45, 74),
    3186: Company("Brightwater Hotels", "Tampa", 1200, 71),
    3219: Company("Tidewell Energy", "Houston", 610, 78),
    3243: Company("Lumen Optics", "Rochester", 150, 83),
    3278: Company("Pinecrest Academy", "Denver", 95, 74),
    3295: Company("Vantage Legal", "Chicago", 70, 78),
}
CONTACTS = {
    50412: Contact("Tom Becker", "tom@kestrel.example", "559-555-0114", "Buyer", 3127),
    50467: Contact("Priya Raman", "priya@lumen.example", "585-555-0139", "CTO", 3243),
    50523: Contact("Elena Sorokina", "elena@vantage.example", "312-555-0186", "Partner", 3295),
    50578: Contact("Nils Aker", "nils@halvorsen.example", "218-555-0151", "COO", 3104),
    50634: Contact("Grace Adeyemi", "grace@orchard.example", "208-555-0127", "Owner", 3152),
    50689: Contact("Luis Ortega", "luis@brightwater.example", "813-555-0163", "CFO", 3186),
    50741: Contact("Tom Nakamura", "tom@tidewell.example", "713-555-0108", "IT Lead", 3219),
    50796: Contact("Ann Pruitt", "ann@pinecrest.example", "303-555-0195", "Principal", 3278),
}
DEALS = {
    9012: Deal("Halvorsen Freight renewal", 27000, "negotiation", "2031-08-15", 71, 3104),
    9047: Deal("Kestrel Foods rollout", 42500, "proposal", "2031-10-01", 78, 3127),
    9083: Deal("Orchard Dental starter plan", 21000, "proposal", "2031-07-22", 74, 3152),
    9126: Deal("Brightwater Hotels upgrade", 63400, "qualified", "2031-11-14", 71, 3186),
    9158: Deal("Tidewell Energy pilot", 12000, "qualified", "2031-09-05", 78, 3219),
    9194: Deal("Lumen Optics expansion", 35000, "won", "2031-03-28", 83, 3243),
    9231: Deal("Pinecrest Academy licenses", 9800, "proposal", "2031-08-01", 74, 3278),
    9275: Deal("Vantage Legal migration", 14500, "negotiation", "2031-07-30", 78, 3295),
}
TASKS = {
    6601: ("Call Nils about the renewal terms", "2031-06-02"),
    6608: ("Send the pricing sheet to Orchard Dental", "2031-06-03"),
    6615: ("Book a demo with Brightwater", "2031-06-03"),
    6623: ("Update the quarterly forecast", "2031-06-05"),
    6630: ("Ask Lumen Optics for a case study", "2031-06-06"),
    6642: ("Prepare the Kestrel slides", "2031-06-09"),
    6649: ("Check in with Ann Pruitt", "2031-06-10"),
    6657: ("Fill in the Tidewell security questionnaire", "2031-06-12"),
    6664: ("Review the Vantage redlines", "2031-06-13"),
    6671: ("Order trade show banners", "2031-06-17"),
    6686: ("Submit travel receipts", "2031-06-20"),
    6693: ("Clean up duplicate leads", "2031-06-27"),
}
STAGES = ("qualified", "proposal", "negotiation", "won", "lost")
LOST_REASONS = ("PRICE_TOO_HIGH", "MISSING_FEATURE", "BAD_TIMING", "NO_RESPONSE")
PAGE_SIZE = 5


def fail(status: int, code: str, message: str) -> NoReturn:
    sys.exit(json.dumps({"error": {"status": status, "code": code, "message": message}}))


def invalid(message: str) -> NoReturn:
    fail(422, "VALIDATION_ERROR", message)


def find(key: int, table: Mapping[int, T], kind: str) -> T:
    if key not in table:
        fail(404, "NOT_FOUND", f"{kind} {key} was not found.")
    return table[key]


def fits(query: str, *fields: str) -> bool:
    return bool(matching(query, fields)) or any(query.lower() in f.lower() for f in fields)


def check_email(email: str) -> None:
    if not re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", email):
        invalid("email is not a valid email address.")


def search_contacts(query: str) -> object:
    found = [
        {"id": key, **contact._asdict()}
        for key, contact in CONTACTS.items()
        if fits(query, contact.name, contact.email, COMPANIES[contact.companyId].name)
    ]
    return {"data": found, "total": len(found)}


def create_contact(name: str, email: str, phone: str = "") -> object:
    check_email(email)
    if any(contact.email == email.lower() for contact in CONTACTS.values()):
        fail(409, "CONFLICT", "A contact with this email already exists.")
    return {"data": {"id": 50852, "name": name, "email": email, "phone": phone}}


def update_contact(contactId: int, email: str = "", phone: str = "", jobTitle: str = "") -> object:
    old = find(contactId, CONTACTS, "Contact")
    if not (email or phone or jobTitle):
        invalid("At least one field to update is required.")
    if email:
        check_email(email)
    if phone and len(re.findall(r"\d", phone)) < 7:
        invalid("phone is not a valid phone number.")
    new = old._replace(
        email=email or old.email, phone=phone or old.phone, jobTitle=jobTitle or old.jobTitle
    )
    return {"success": True, "data": {"id": contactId, **new._asdict()}}


def get_company(companyId: int) -> object:
    return {"data": {"id": companyId, **find(companyId, COMPANIES, "Company")._asdict()}}


def search_deals(query: str = "", stage: str = "") -> object:
    found = [
        {"id": key, **deal._asdict()}
        for key, deal in DEALS.items()
        if fits(query, deal.title, COMPANIES[deal.companyId].name) and stage in ("", deal.stage)
    ]
    return {"data": found, "total": len(found)}


def update_deal(
    dealId: int,
    amount: float | None = None,
    stage: str = "",
    closeDate: str = "",
    ownerId: int | None = None,
    lostReason: str = "",
) -> object:
    old = find(dealId, DEALS, "Deal")
    if amount is None and ownerId is None and not (stage or closeDate):
        invalid("At least one of amount, stage, closeDate and ownerId is required.")
    if stage and stage not in STAGES:
        invalid(f"stage must be one of: {', '.join(STAGES)}.")
    if stage == "lost" and lostReason.upper() not in LOST_REASONS:
        invalid(f"A lost deal needs a lostReason, one of: {', '.join(LOST_REASONS)}.")
    if closeDate and not re.fullmatch(r"\d{4}-\d\d-\d\d", closeDate):
        invalid("closeDate must have the format YYYY-MM-DD.")
    if ownerId is not None:
        find(ownerId, USERS, "User")
    if amount is not None and amount == int(amount):
        amount = int(amount)
    new = old._replace(
        amount=old.amount if amount is None else amount,
        stage=stage or old.stage,
        closeDate=closeDate or old.closeDate,
        ownerId=ownerId or old.ownerId,
    )
    reason = {"lostReason": lostReason.upper()} if stage == "lost" else {}
    return {"success": True, "data": {"id": dealId, **new._asdict(), **reason}}


def add_deal_note(dealId: int, content: str) -> object:
    find(dealId, DEALS, "Deal")
    return {"success": True, "data": {"noteId": 20418, "dealId": dealId, "content": content}}


def list_users() -> object:
    users = [{"id": key, "name": name, "email": email} for key, (name, email) in USERS.items()]
    return {"data": users, "total": len(users)}


def list_tasks(page: int = 1) -> object:
    pages = math.ceil(len(TASKS) / PAGE_SIZE)
    if page < 1:
        invalid("page must be 1 or more.")
    rows = [{"id": key, "subject": text, "dueDate": due} for key, (text, due) in TASKS.items()]
    shown = rows[(int(page) - 1) * PAGE_SIZE :][:PAGE_SIZE]
    return {"data": shown, "meta": {"page": page, "totalPages": pages, "total": len(rows)}}


def complete_task(taskId: int) -> object:
    subject, _ = find(taskId, TASKS, "Task")
    return {"success": True, "data": {"id": taskId, "status": "completed", "subject": subject}}


if __name__ == "__main__":
    serve(
        search_contacts,
        create_contact,
        update_contact,
        get_company,
        search_deals,
        update_deal,
        add_deal_note,
        list_users,
        list_tasks,
        complete_task,
    )

"""A clinic's front desk. Names are in camel case, and results and errors are JSON resources."""

import json
import re
import sys
from typing import NamedTuple, NoReturn

from toolkit import by_id, matching, serve


class Patient(NamedTuple):
    name: str
    born: str
    phone: str
    doctor: str
    balance: float


class Appointment(NamedTuple):
    patient_id: str
    doctor: str
    start: str
    status: str


PATIENTS = {
    "pat-3081": Patient("Helen Marsh", "1958-02-19", "555-0142", "Dr. Okafor", 0),
    "pat-4417": Patient("Yusuf Demir", "1984-11-03", "555-0177", "Dr. Lindqvist", 45),
    "pat-5260": Patient("Clara Benoit", "1991-07-26", "555-0119", "Dr. Lindqvist", 0),
    "pat-6693": Patient("Owen Pryce", "1972-04-08", "555-0163", "Dr. Okafor", 120),
    "pat-7105": Patient("Mei Tanaka", "2000-09-14", "555-0128", "Dr. Okafor", 0),
}
APPOINTMENTS = {
    "apt-811": Appointment("pat-3081", "Dr. Okafor", "2031-03-10T09:00", "confirmed"),
    "apt-826": Appointment("pat-4417", "Dr. Lindqvist", "2031-03-10T10:30", "unconfirmed"),
    "apt-834": Appointment("pat-6693", "Dr. Okafor", "2031-03-10T14:00", "unconfirmed"),
    "apt-859": Appointment("pat-5260", "Dr. Lindqvist", "2031-03-11T11:15", "confirmed"),
}
SLOTS = {
    "slot-a12": ("Dr. Okafor", "2031-03-12T08:30"),
    "slot-a47": ("Dr. Lindqvist", "2031-03-12T13:45"),
    "slot-b05": ("Dr. Okafor", "2031-03-13T15:00"),
    "slot-b38": ("Dr. Lindqvist", "2031-03-14T09:15"),
    "slot-c21": ("Dr. Okafor", "2031-03-14T10:00"),
}


def fail(code: str, diagnostics: str) -> NoReturn:
    sys.exit(json.dumps({"resourceType": "Error", "code": code, "diagnostics": diagnostics}))


def bundle(entries: list[dict[str, str]]) -> object:
    return {"resourceType": "Bundle", "total": len(entries), "entry": entries}


def check_date(date: str) -> None:
    if date and not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        fail("invalid", "date must be YYYY-MM-DD")


def search_patients(name: str) -> object:
    return bundle(
        [
            {"id": key, "name": each.name, "birthDate": each.born}
            for key, each in PATIENTS.items()
            if matching(name, [each.name])
        ]
    )


def get_patient(patient: str) -> object:
    found = by_id(patient, PATIENTS, "patient")
    return {
        "resourceType": "Patient",
        "id": patient,
        "name": found.name,
        "birthDate": found.born,
        "phone": found.phone,
        "usualPractitioner": found.doctor,
        "balanceDue": found.balance,
    }


def list_appointments(patient: str = "", date: str = "") -> object:
    check_date(date)
    if patient:
        by_id(patient, PATIENTS, "patient")
    return bundle(
        [
            {
                "id": key,
                "patient": PATIENTS[each.patient_id].name,
                "practitioner": each.doctor,
                "start": each.start,
                "status": each.status,
            }
            for key, each in APPOINTMENTS.items()
            if patient in ("", each.patient_id) and each.start.startswith(date)
        ]
    )


def find_free_slots(practitioner: str = "", date: str = "") -> object:
    check_date(date)
    return bundle(
        [
            {"id": key, "practitioner": doctor, "start": start}
            for key, (doctor, start) in SLOTS.items()
            if (not practitioner or matching(practitioner, [doctor])) and start.startswith(date)
        ]
    )


def book_appointment(patient: str, slot: str) -> object:
    name = by_id(patient, PATIENTS, "patient").name
    doctor, start = by_id(slot, SLOTS, "slot")
    return {
        "id": f"apt-{900 + list(SLOTS).index(slot)}",
        "status": "booked",
        "patient": name,
        "start": start,
        "practitioner": doctor,
    }


def cancel_appointment(appointment: str) -> object:
    by_id(appointment, APPOINTMENTS, "appointment")
    return {"id": appointment, "status": "cancelled"}


def send_reminder(appointment: str) -> object:
    patient = PATIENTS[by_id(appointment, APPOINTMENTS, "appointment").patient_id]
    return {"resourceType": "Communication", "reminderFor": appointment, "sentTo": patient.phone}


def update_phone(patient: str, phone: str) -> object:
    return {"updated": by_id(patient, PATIENTS, "patient").name, "phone": phone}


if __name__ == "__main__":
    serve(
        search_patients,
        get_patient,
        list_appointments,
        find_free_slots,
        book_appointment,
        cancel_appointment,
        send_reminder,
        update_phone,
    )

"""A veterinary clinic's client portal. Results are flat JSON."""

import re
import sys

from toolkit import by_id, serve

PETS = {
    "pet_204": {"name": "Juno", "species": "dog", "weight_kg": 23.4, "born": "2020-08-02"},
    "pet_517": {"name": "Mochi", "species": "cat", "weight_kg": 4.1, "born": "2022-03-19"},
    "pet_863": {"name": "Pickle", "species": "rabbit", "weight_kg": 1.85, "born": "2024-11-07"},
}
PRESCRIPTIONS = {
    "rx_3391": {"pet_id": "pet_204", "medicine": "Bravecto", "refills_left": 0},
    "rx_7025": {"pet_id": "pet_204", "medicine": "Apoquel", "refills_left": 2},
    "rx_5140": {"pet_id": "pet_517", "medicine": "Metacam", "refills_left": 1},
}
APPOINTMENTS = {
    "apt_4410": ("pet_204", "2027-05-11", "09:00", "vaccination"),
    "apt_2978": ("pet_517", "2027-05-13", "11:15", "dental check"),
    "apt_6152": ("pet_204", "2027-05-25", "16:00", "skin follow-up"),
    "apt_8307": ("pet_863", "2027-06-02", "10:30", "nail trim"),
    "apt_1736": ("pet_204", "2027-06-15", "13:45", "blood test"),
}
SLOTS = {
    "slot_581": ("2027-05-20", "08:45"),
    "slot_227": ("2027-05-20", "12:00"),
    "slot_940": ("2027-05-20", "15:20"),
    "slot_312": ("2027-05-21", "09:40"),
    "slot_768": ("2027-05-21", "14:30"),
    "slot_455": ("2027-05-21", "17:10"),
}


def list_pets() -> object:
    return [{"pet_id": key, "name": p["name"], "species": p["species"]} for key, p in PETS.items()]


def get_pet_record(pet_id: str) -> object:
    pet = by_id(pet_id, PETS, "pet")
    prescriptions = [
        {"prescription_id": key, "medicine": rx["medicine"], "refills_left": rx["refills_left"]}
        for key, rx in PRESCRIPTIONS.items()
        if rx["pet_id"] == pet_id
    ]
    return {"pet_id": pet_id, **pet, "prescriptions": prescriptions}


def list_appointments() -> object:
    return [
        {
            "appointment_id": key,
            "pet_id": pet,
            "pet_name": PETS[pet]["name"],
            "date": date,
            "time": time,
            "reason": reason,
        }
        for key, (pet, date, time, reason) in APPOINTMENTS.items()
    ]


def find_slots(date: str) -> object:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
        sys.exit("date must be written as YYYY-MM-DD.")
    return [
        {"slot_id": key, "date": day, "time": time}
        for key, (day, time) in SLOTS.items()
        if day == date
    ]


def book_appointment(pet_id: str, slot_id: str, reason: str = "") -> object:
    pet = by_id(pet_id, PETS, "pet")
    date, time = by_id(slot_id, SLOTS, "slot")
    return {
        "status": "booked",
        "pet_name": pet["name"],
        "date": date,
        "time": time,
        "reason": reason,
        "appointment_id": "apt_9" + slot_id[-3:],
    }


def cancel_appointment(appointment_id: str) -> object:
    pet, date, _, _ = by_id(appointment_id, APPOINTMENTS, "appointment")
    return {
        "status": "cancelled",
        "appointment_id": appointment_id,
        "pet_name": PETS[pet]["name"],
        "date": date,
    }


def refill_prescription(prescription_id: str) -> object:
    rx = by_id(prescription_id, PRESCRIPTIONS, "prescription")
    if not rx["refills_left"]:
        sys.exit("This prescription has no refills left.")
    return {
        "status": "refill_ordered",
        "medicine": rx["medicine"],
        "pet_name": PETS[str(rx["pet_id"])]["name"],
        "ready_in_days": 2,
    }


if __name__ == "__main__":
    serve(
        list_pets,
        get_pet_record,
        list_appointments,
        find_slots,
        book_appointment,
        cancel_appointment,
        refill_prescription,
    )

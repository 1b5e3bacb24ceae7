"""An animal clinic's patients and appointments."""

from toolkit import confirmation, look_up, pick, serve

OWNERS = {"Biscuit": "Nora Quist", "Pepper": "Yusuf Demir"}
BALANCES = {"Nora Quist": 164, "Yusuf Demir": 237, "Alba Ruiz": 92}
VETS = {
    "Monday": "Okafor",
    "Tuesday": "Lindgren",
    "Wednesday": "Moreau",
    "Thursday": "Varga",
    "Friday": "Ishida",
}
DAY_HINT = "Give a day from Monday to Friday."


def find_owner(pet: str) -> dict[str, object]:
    return {"owner": look_up(pet, OWNERS, "Give the name of a pet.")}


def amount_owed(name: str) -> dict[str, object]:
    person = pick(name, BALANCES, "Give a person's name.")
    return {"name": person, "dollars_owed": BALANCES[person]}


def available_vet(day: str) -> dict[str, object]:
    return {"available_vet": look_up(day, VETS, DAY_HINT)}


def make_appointment(vet: str, day: str) -> str:
    day = pick(day, VETS, DAY_HINT)
    vet = pick(vet, [VETS[day]], f"available_vet says who is available on {day}.")
    return f"Appointment with {vet} on {day}. Reference number {confirmation(vet, day)}."


if __name__ == "__main__":
    serve(find_owner, amount_owed, available_vet, make_appointment)

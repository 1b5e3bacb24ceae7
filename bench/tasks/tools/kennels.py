"""Boarding kennels. Names and parameters are in Pascal case, and results are fields on lines."""

import sys
from datetime import date

from toolkit import by_id, matching, serve

# Name, owner, how the owner is reached, and the date on which the vaccinations run out.
DOGS = {
    "D-08": ("Biscuit", "Harriet Voss", "SMS", "2035-11-04"),
    "D-15": ("Mabel", "Idris Penhale", "Post (has no mobile)", "2036-01-19"),
    "D-21": ("Rocket", "Joanna Achebe", "SMS", "2035-09-27"),
    "D-29": ("Tuppence", "Leo Brandt", "SMS", "2036-02-12"),
}
PACKAGES = [
    "Package: Standard\nPerNight: £28\nWalksPerDay: 2\nHeated: Yes\nWebcam: No\nFood: Included",
    "Package: Deluxe\nPerNight: £39\nWalksPerDay: 3\nHeated: Yes\nWebcam: Yes\nFood: Included",
]
SERVICES = {"Bath": 17, "Nail trim": 9, "Home pick-up": 22}


def dog(dog_id: str) -> tuple[str, str, str, str]:
    return by_id(dog_id.strip().upper(), DOGS, "dog")


def FindDogs(Name: str = "") -> str:
    lines = [
        f"DogId: {key}; Name: {name}; Owner: {owner}"
        for key, (name, owner, _, _) in DOGS.items()
        if not Name or matching(Name, [name, owner])
    ]
    return "\n".join(lines) or "NoMatches"


def DescribeDog(DogId: str) -> str:
    name, owner, contact, expiry = dog(DogId)
    return f"Name: {name}\nOwner: {owner}\nContactBy: {contact}\nVaccinationsExpire: {expiry}"


def DescribePackages() -> str:
    return "\n\n".join(PACKAGES)


def DescribeServices() -> str:
    return "\n".join(f"Service: {name}; PriceEach: £{price}" for name, price in SERVICES.items())


def CreateStay(DogId: str, CheckIn: str, CheckOut: str, Package: str) -> str:
    name, package = dog(DogId)[0], Package.strip().title()
    try:
        first, last = date.fromisoformat(CheckIn), date.fromisoformat(CheckOut)
    except ValueError:
        sys.exit("ValidationError: dates must be YYYY-MM-DD.")
    if last <= first:
        sys.exit("ValidationError: CheckOut must be after CheckIn.")
    if package not in ("Standard", "Deluxe"):
        sys.exit("ValidationError: Package must be Standard or Deluxe.")
    return f"StayCreated: {name}; CheckIn: {first}; CheckOut: {last}; Package: {package}"


def SendSms(DogId: str, Text: str) -> str:
    return f"SmsQueued: {dog(DogId)[1]}; Text: {' '.join(Text.split())}"


def SendLetter(DogId: str, Text: str) -> str:
    return f"LetterQueued: {dog(DogId)[1]}; Text: {' '.join(Text.split())}"


if __name__ == "__main__":
    serve(
        FindDogs, DescribeDog, DescribePackages, DescribeServices, CreateStay, SendSms, SendLetter
    )

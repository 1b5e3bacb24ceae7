"""An insurer's customer portal. Results are JSON with capitalised keys."""

import sys
from typing import NamedTuple

from toolkit import by_id, serve


class Policy(NamedTuple):
    Product: str
    RenewalDate: str
    AnnualPremium: int
    Outstanding: int


class Claim(NamedTuple):
    Subject: str
    PolicyNumber: str
    Claimed: int
    Paid: int
    Filed: str
    Settled: str
    Notes: list[str]


POLICIES = {
    "HM-40718": Policy("Home", "2031-09-01", 384, 0),
    "CR-22960": Policy("Car", "2031-12-14", 912, 684),
    "TR-73105": Policy("Travel", "2031-06-20", 96, 0),
    "PT-58842": Policy("Pet", "2031-10-08", 468, 195),
}
CLAIMS = {
    "CL-9014": Claim(
        "Stolen bicycle",
        "HM-40718",
        900,
        500,
        "2030-11-04",
        "2030-11-19",
        [
            "Receipt and police report received.",
            "Assessor confirmed a value of 900.",
            "The policy has a limit of 500 for a single item away from the home.",
        ],
    ),
    "CL-9127": Claim(
        "Cracked windscreen",
        "CR-22960",
        340,
        340,
        "2031-01-22",
        "2031-02-10",
        ["Garage invoice received.", "Approved in full."],
    ),
    "CL-9203": Claim(
        "Lost suitcase",
        "TR-73105",
        275,
        275,
        "2031-03-03",
        "2031-03-14",
        ["Airline report received.", "Approved in full."],
    ),
}
PROFILE = {
    "Name": "Marta Ellison",
    "Email": "marta.ellison@post.example",
    "Phone": "07700 900325",
    "Occupation": "Teacher",
}


def plain(text: str) -> str:
    return text.replace(" ", "").lower()


def ListPolicies() -> object:
    rows = [{"PolicyNumber": key, **each._asdict()} for key, each in POLICIES.items()]
    return {"Currency": "GBP", "Policies": rows}


def ListClaims() -> object:
    rows = [
        {"ClaimId": key, "Subject": each.Subject, "Status": "Settled"}
        for key, each in CLAIMS.items()
    ]
    return {"Claims": rows}


def DescribeClaim(ClaimId: str) -> object:
    claim = by_id(ClaimId, CLAIMS, "claim")
    return {"Currency": "GBP", "Claim": {"ClaimId": ClaimId, **claim._asdict()}}


def DescribeProfile() -> object:
    return {"Profile": PROFILE}


def UpdateProfile(Email: str = "", Phone: str = "", Occupation: str = "") -> object:
    new = {"Email": Email, "Phone": Phone, "Occupation": Occupation}
    changed = {
        field: value
        for field, value in new.items()
        if value and plain(value) != plain(PROFILE[field])
    }
    return {"Changed": changed}


def MakePayment(PolicyNumber: str, Amount: float) -> object:
    owed = by_id(PolicyNumber, POLICIES, "policy").Outstanding
    if not 0 < Amount <= owed:
        sys.exit("InvalidAmount: it must be above 0 and at most what is outstanding.")
    payment = {"PolicyNumber": PolicyNumber, "Amount": float(Amount), "Outstanding": owed - Amount}
    return {"Payment": payment}


def ContactSupport(Message: str) -> object:
    return {"Sent": {"CaseId": "CS-6610", "Message": Message}}


if __name__ == "__main__":
    serve(
        ListPolicies,
        ListClaims,
        DescribeClaim,
        DescribeProfile,
        UpdateProfile,
        MakePayment,
        ContactSupport,
    )

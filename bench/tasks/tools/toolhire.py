"""A tool hire depot's counter system. Names are in Pascal case, and results are plain lines."""

import math
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Asset(NamedTuple):
    name: str
    day_rate: int
    last_service: str
    serviced_by: str
    hours_since: int


class Account(NamedTuple):
    name: str
    owing: int
    credit_limit: int


class Hire(NamedTuple):
    account: str
    asset: str
    site: str
    days: int


ASSETS = {
    "A104": Asset("Generator 6kVA", 38, "2034-01-17", "Marek Dudek", 96),
    "A109": Asset("Generator 3kVA", 27, "2033-11-02", "Shona Baird", 210),
    "A132": Asset("Mini digger", 115, "2033-12-12", "Lewis Tranter", 305),
    "A157": Asset("Dehumidifier", 16, "2033-10-23", "Marek Dudek", 640),
    "A188": Asset("Turf cutter", 52, "2034-02-06", "Shona Baird", 31),
    "A203": Asset("Rotavator", 44, "2033-09-28", "Lewis Tranter", 122),
    "A226": Asset("Wood chipper", 96, "2034-01-30", "Shona Baird", 58),
    "A251": Asset("Scaffold tower", 29, "2033-12-05", "Marek Dudek", 0),
    "A274": Asset("Cement mixer", 18, "2033-08-14", "Lewis Tranter", 260),
    "A298": Asset("Concrete breaker", 35, "2034-02-20", "Marek Dudek", 24),
    "A315": Asset("Site lights", 14, "2033-11-21", "Shona Baird", 410),
    "A342": Asset("Floor sander", 41, "2034-02-13", "Lewis Tranter", 12),
    "A367": Asset("Plate compactor", 33, "2033-12-19", "Shona Baird", 164),
    "A390": Asset("Water pump", 25, "2034-01-09", "Marek Dudek", 77),
    "A418": Asset("Tile saw", 22, "2034-01-24", "Lewis Tranter", 40),
}
ACCOUNTS = {
    "C-2041": Account("Ashgrove Roofing", 1260, 3000),
    "C-2187": Account("Pellow Landscapes", 845, 2500),
    "C-2313": Account("Dunmore Interiors", 410, 1500),
    "C-2456": Account("Kestrel Groundworks", 3725, 5000),
    "C-2590": Account("Varga Decorating", 180, 1000),
    "C-2664": Account("Linton Joinery", 320, 2000),
    "C-2738": Account("Oakes Plumbing", 95, 1000),
}
HIRES = {
    "H5102": Hire("C-2456", "A132", "Mill Street", 21),
    "H5137": Hire("C-2187", "A188", "Beech Avenue", 3),
    "H5164": Hire("C-2041", "A104", "Station Road", 14),
    "H5189": Hire("C-2313", "A157", "Albion Terrace", 10),
    "H5215": Hire("C-2187", "A203", "Beech Avenue", 3),
    "H5248": Hire("C-2456", "A274", "Mill Street", 12),
    "H5273": Hire("C-2590", "A251", "Chapel Row", 5),
    "H5306": Hire("C-2187", "A226", "Beech Avenue", 3),
    "H5331": Hire("C-2456", "A298", "Mill Street", 7),
    "H5359": Hire("C-2041", "A315", "Station Road", 14),
    "H5384": Hire("C-2738", "A390", "Ferry Lane", 4),
    "H5412": Hire("C-2313", "A418", "Albion Terrace", 6),
}
RENUMBERED = {"H4870": "H5359"}
PAGE_SIZE = 5


def open_hire(number: str) -> Hire:
    if number in RENUMBERED:
        sys.exit(f"ERR 31: hire {number} has been renumbered. Use {RENUMBERED[number]} instead.")
    return by_id(number, HIRES, "hire")


def hire_of(asset_no: str) -> str | None:
    return next((key for key, hire in HIRES.items() if hire.asset == asset_no), None)


def check_days(days: int) -> None:
    if not 1 <= days <= 90:
        sys.exit("ERR 12: the number of days must be from 1 to 90.")


def FindEquipment(Text: str = "") -> str:
    lines = [
        f"{key}  {asset.name}, GBP {asset.day_rate} a day, "
        + (f"out on hire {hire_of(key)}" if hire_of(key) else "in the yard")
        for key, asset in ASSETS.items()
        if not Text or matching(Text, [asset.name, key])
    ]
    return "\n".join(lines) or "No equipment found."


def FindAccount(Name: str) -> str:
    lines = [
        f"{key}  {account.name}, owes GBP {account.owing}, credit limit GBP {account.credit_limit}"
        for key, account in ACCOUNTS.items()
        if matching(Name, [account.name, key])
    ]
    return "\n".join(lines) or "No accounts found."


def OpenHires(AccountNo: str = "", Page: int = 1) -> str:
    if AccountNo:
        by_id(AccountNo, ACCOUNTS, "account")
    lines = [
        f"{key}  {ASSETS[hire.asset].name} ({hire.asset}) with {ACCOUNTS[hire.account].name}, "
        f"site {hire.site}, booked for {hire.days} days"
        for key, hire in HIRES.items()
        if not AccountNo or AccountNo == hire.account
    ]
    if not lines:
        return "No open hires."
    pages = math.ceil(len(lines) / PAGE_SIZE)
    if not 1 <= Page <= pages:
        sys.exit(f"ERR 14: the page must be from 1 to {pages}.")
    shown = lines[(int(Page) - 1) * PAGE_SIZE :][:PAGE_SIZE]
    return "\n".join([*shown, f"-- page {Page} of {pages} --"])


def ServiceRecord(AssetNo: str) -> str:
    asset = by_id(AssetNo, ASSETS, "asset")
    return (
        f"{AssetNo}  {asset.name}\n"
        f"Last serviced {asset.last_service} by {asset.serviced_by}\n"
        f"Run for {asset.hours_since} hours since"
    )


def StartHire(AccountNo: str, AssetNo: str, Days: int) -> str:
    account = by_id(AccountNo, ACCOUNTS, "account")
    asset = by_id(AssetNo, ASSETS, "asset")
    check_days(Days)
    if hire_of(AssetNo):
        sys.exit(f"ERR 20: {AssetNo} is already out on hire {hire_of(AssetNo)}.")
    return (
        f"OK hire H6{AssetNo[1:]} started: {asset.name} to {account.name} for {Days:g} days, "
        f"GBP {asset.day_rate * Days:g}"
    )


def ExtendHire(HireNo: str, ExtraDays: int) -> str:
    hire = open_hire(HireNo)
    check_days(ExtraDays)
    return f"OK {HireNo} extended by {ExtraDays:g} days, {hire.days + ExtraDays:g} days in all"


def OffHire(HireNo: str) -> str:
    return f"OK {HireNo} off-hired: {ASSETS[open_hire(HireNo).asset].name}"


def AddCharge(HireNo: str, Amount: float, Reason: str) -> str:
    open_hire(HireNo)
    if Amount <= 0:
        sys.exit("ERR 13: the amount must be above 0.")
    return f"OK {HireNo} charged GBP {Amount:.2f} ({Reason})"


def BookWorkshop(AssetNo: str, Job: str) -> str:
    by_id(AssetNo, ASSETS, "asset")
    return f"OK {AssetNo} booked into the workshop ({Job})"


if __name__ == "__main__":
    serve(
        FindEquipment,
        FindAccount,
        OpenHires,
        ServiceRecord,
        StartHire,
        ExtendHire,
        OffHire,
        AddCharge,
        BookWorkshop,
    )

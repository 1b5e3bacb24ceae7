"""An auction room's next sale. Names and fields are in Pascal case, and results are JSON."""

import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve, words


class Lot(NamedTuple):
    title: str
    low: int
    high: int
    reserve: int
    bids: list[tuple[str, int]]


LOTS = {
    201: Lot(
        "Oak longcase clock", 1200, 1800, 1100, [("K118", 1300), ("K342", 1700), ("K275", 950)]
    ),
    203: Lot("Georgian silver teapot", 500, 800, 450, [("K118", 500)]),
    205: Lot("Mahogany stick barometer", 240, 360, 220, []),
    208: Lot("Pair of Staffordshire dogs", 200, 300, 180, [("K275", 220)]),
    211: Lot("Persian Heriz rug", 900, 1400, 850, []),
    214: Lot("Brass sextant in a box", 400, 600, 380, [("K342", 420)]),
    217: Lot("Victorian rocking horse", 300, 500, 280, []),
    220: Lot("Cased taxidermy pike", 160, 260, 140, []),
}
CLIENTS = {
    "K118": "Alistair Penhale",
    "K164": "Ingrid Salcombe",
    "K209": "Tobias Wrenfield",
    "K275": "Yusuf Demirel",
    "K342": "Cordelia Vance",
    "K397": "Adaeze Okonkwo",
}


def lot(number: int) -> Lot:
    if number not in LOTS:
        sys.exit(f"Lot {number} was not found in this sale.")
    return LOTS[number]


def FindLots(Keyword: str = "") -> object:
    asked = words(Keyword) - {"a", "in", "of"}
    return {
        "Lots": [
            {"LotNumber": number, "Title": entry.title}
            for number, entry in LOTS.items()
            if not asked or asked & words(f"{number} {entry.title}")
        ]
    }


def GetLot(LotNumber: int) -> object:
    entry = lot(LotNumber)
    return {
        "LotNumber": LotNumber,
        "Title": entry.title,
        "LowEstimate": entry.low,
        "HighEstimate": entry.high,
        "Reserve": entry.reserve,
        "AbsenteeBids": [{"Bidder": CLIENTS[key], "MaxBid": bid} for key, bid in entry.bids],
    }


def FindClients(Name: str) -> object:
    asked = " ".join(words(Name) - {"mr", "m", "mis", "dr"})
    return {
        "Clients": [
            {"ClientId": key, "Name": name}
            for key, name in CLIENTS.items()
            if not asked or matching(asked, [name])
        ]
    }


def LeaveBid(ClientId: str, LotNumber: int, MaxBid: int) -> object:
    by_id(ClientId, CLIENTS, "client")
    lot(LotNumber)
    if MaxBid < 20:
        sys.exit("MaxBid must be at least 20.")
    step = 20 if MaxBid < 500 else 50 if MaxBid < 1000 else 100
    if MaxBid % step:
        below = int(MaxBid // step * step)
        sys.exit(
            f"MaxBid {MaxBid} is not on a bidding increment. "
            f"The nearest valid amounts are {below} and {below + step}."
        )
    return {
        "Status": "BidLeft",
        "ClientId": ClientId,
        "LotNumber": LotNumber,
        "MaxBid": int(MaxBid),
    }


def SetReserve(LotNumber: int, Amount: int) -> object:
    low = lot(LotNumber).low
    if not 0 <= Amount <= low:
        sys.exit(f"The reserve must be between 0 and the low estimate of {low}.")
    return {"Status": "ReserveSet", "LotNumber": LotNumber, "Reserve": int(Amount)}


def WithdrawLot(LotNumber: int) -> object:
    return {"Status": "Withdrawn", "LotNumber": LotNumber, "Title": lot(LotNumber).title}


if __name__ == "__main__":
    serve(FindLots, GetLot, FindClients, LeaveBid, SetReserve, WithdrawLot)

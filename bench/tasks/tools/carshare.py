"""A car club member's app. Names are camelCase, and results are JSON in a `data` envelope."""

import re
import sys

from toolkit import by_id, serve

BOOKINGS = {
    "bk_71": ("Yaris", "2033-06-18", "14:00", "16:00"),
    "bk_24": ("Zoe", "2033-06-04", "09:00", "11:00"),
    "bk_58": ("Berlingo", "2033-06-25", "08:00", "12:00"),
    "bk_39": ("Zoe", "2033-06-04", "11:00", "15:00"),
    "bk_86": ("Yaris", "2033-06-11", "10:00", "13:00"),
}
TRIPS = {
    "tr_15": ("2033-05-02", "Zoe", 2, 20, 17, "Acme visit"),
    "tr_42": ("2033-05-07", "Yaris", 3, 40, 28, None),
    "tr_67": ("2033-05-13", "Zoe", 1, 12, 9, "Personal"),
    "tr_83": ("2033-05-19", "Yaris", 4, 60, 46, "Acme delivery"),
    "tr_90": ("2033-05-26", "Zoe", 2, 8, 14, None),
}


def get_account() -> object:
    card = {"id": "kc_5520", "status": "active"}
    return {"data": {"name": "Nora Quill", "feeCreditGbp": 91, "keycard": card}}


def get_tariff() -> object:
    return {"data": {"perHourGbp": 6, "perKmGbp": 0.25, "monthlyFeeGbp": 13, "otherFees": []}}


def list_bookings() -> object:
    keys = ("id", "car", "date", "start", "end")
    return {"data": [dict(zip(keys, (k, *v), strict=True)) for k, v in BOOKINGS.items()]}


def list_trips() -> object:
    keys = ("id", "date", "car", "hours", "km", "chargeGbp", "label")
    trips = [dict(zip(keys, (k, *v), strict=True)) for k, v in TRIPS.items()]
    return {"data": [{**trip, "status": "unpaid"} for trip in trips]}


def change_booking(**args: str) -> object:
    key = args["bookingId"]
    _, _, start, end = by_id(key, BOOKINGS, "booking")
    if args["action"] == "cancel":
        return {"data": {"cancelled": key}}
    start, end = args.get("start") or start, args.get("end") or end
    if not all(re.fullmatch(r"\d\d:\d\d", time) for time in (start, end)):
        sys.exit("Times must be given as HH:MM.")
    return {"data": {"retimed": key, "start": start, "end": end}}


def label_trip(**args: str) -> object:
    by_id(args["tripId"], TRIPS, "trip")
    return {"data": {"labelled": args["tripId"], "label": args["label"]}}


def pay_trip(**args: str) -> object:
    trip = by_id(args["tripId"], TRIPS, "trip")
    return {"data": {"settled": args["tripId"], "amountGbp": trip[4]}}


def block_keycard(**args: str) -> object:
    by_id(args["keycardId"], {"kc_5520": True}, "keycard")
    return {"data": {"blocked": args["keycardId"]}}


if __name__ == "__main__":
    serve(
        get_account,
        get_tariff,
        list_bookings,
        list_trips,
        change_booking,
        label_trip,
        pay_trip,
        block_keycard,
    )

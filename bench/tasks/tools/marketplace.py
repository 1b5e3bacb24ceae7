"""A seller's account on a second-hand site. Ids are numbers, and results are paged JSON."""

import math
import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Listing(NamedTuple):
    title: str
    price: float
    views: int


class Offer(NamedTuple):
    listing_id: int
    buyer: str
    amount: float


PER_PAGE = 5
LISTINGS = {
    "771204": Listing("Pine bookcase, five shelves", 48.0, 63),
    "771318": Listing("Gaggia espresso machine", 160.0, 214),
    "771455": Listing("Yamaha acoustic guitar", 75.0, 97),
    "771562": Listing("Folding rowing machine", 130.0, 22),
    "771690": Listing("Ribble road bike, 54 cm", 150.0, 188),
    "771733": Listing("Travel cot with mattress", 25.0, 41),
    "771871": Listing("Singer sewing machine", 55.0, 76),
    "771926": Listing("Technics turntable", 210.0, 352),
    "772047": Listing("Four-person tent", 65.0, 109),
    "772183": Listing("Cast iron casserole dish", 30.0, 58),
    "772259": Listing("Brass desk lamp", 18.0, 241),
    "772394": Listing("Walking boots, size 9", 28.0, 17),
}
OFFERS = {
    "4011": Offer(771318, "beanhead", 120.0),
    "4026": Offer(771318, "lorna_m", 142.0),
    "4039": Offer(771318, "dpatel88", 135.0),
    "4052": Offer(771455, "strummer_j", 45.0),
    "4068": Offer(771455, "kasia_w", 52.0),
    "4073": Offer(771690, "fixie_phil", 70.0),
    "4087": Offer(771690, "anneke", 125.0),
    "4094": Offer(771690, "bargainbob", 55.0),
    "4108": Offer(771690, "t_rowe", 100.0),
    "4115": Offer(771690, "mo_cycles", 90.0),
    "4129": Offer(771926, "vinylvic", 180.0),
}


def my_listings(query: str = "", page: int = 1) -> object:
    found = [
        {"id": int(key), **listing._asdict()}
        for key, listing in LISTINGS.items()
        if not query or matching(query, [listing.title])
    ]
    pages = max(1, math.ceil(len(found) / PER_PAGE))
    if not 1 <= page <= pages:
        sys.exit(f"page must be between 1 and {pages}")
    shown = found[(page - 1) * PER_PAGE : page * PER_PAGE]
    return {"listings": shown, "page": page, "total_pages": pages}


def list_offers(listing_id: int) -> object:
    by_id(str(listing_id), LISTINGS, "listing")
    offers = [
        {"offer_id": int(key), "buyer": offer.buyer, "amount": offer.amount}
        for key, offer in OFFERS.items()
        if offer.listing_id == listing_id
    ]
    return {"listing_id": listing_id, "offers": offers}


def set_price(listing_id: int, price: float) -> object:
    listing = by_id(str(listing_id), LISTINGS, "listing")
    if price <= 0:
        sys.exit("price must be above zero")
    return {"id": listing_id, "new_price": float(price), "old_price": listing.price}


def answer_offer(offer_id: int, status: str) -> object:
    offer = by_id(str(offer_id), OFFERS, "offer")
    return {"offer_id": offer_id, "status": status, **offer._asdict()}


def accept_offer(offer_id: int) -> object:
    return answer_offer(offer_id, "accepted")


def decline_offer(offer_id: int) -> object:
    return answer_offer(offer_id, "declined")


def message_buyer(username: str, text: str) -> object:
    by_id(username, {offer.buyer: offer for offer in OFFERS.values()}, "buyer")
    return {"sent_to": username, "text": text}


def end_listing(listing_id: int) -> object:
    listing = by_id(str(listing_id), LISTINGS, "listing")
    return {"id": listing_id, "status": "ended", "title": listing.title}


serve(my_listings, list_offers, set_price, accept_offer, decline_offer, message_buyer, end_listing)

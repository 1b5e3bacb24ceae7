"""A plant nursery's beds and seed stock."""

from toolkit import look_up, pick, serve

BEDS = {"G 12": "fennel", "G 35": "radish", "G 48": "chard"}
PACKETS = {"fennel": 63, "radish": 19, "chard": 41, "basil": 87}


def crop_in_bed(bed: str) -> dict[str, object]:
    return {"crop": look_up(bed, BEDS, "Give a bed's code.")}


def seed_stock(crop: str) -> str:
    crop = pick(crop, PACKETS, "Give a crop's name; crop_in_bed has a bed's.")
    return f"{crop}: {PACKETS[crop]} packets left"


if __name__ == "__main__":
    serve(crop_in_bed, seed_stock)

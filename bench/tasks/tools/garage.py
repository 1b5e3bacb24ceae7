"""A car workshop's system. Names are in Pascal case, lists are CSV, and errors have numbers."""

import sys
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Job(NamedTuple):
    plate: str
    owner: str
    vehicle: str
    work: str
    status: str
    mechanic: str
    part_no: str
    estimate: int


class Part(NamedTuple):
    name: str
    in_stock: int
    price: float
    supplier: str


JOBS = {
    "J2204": Job("KX19 TRV", "Alan Reid", "Ford Focus", "Brakes", "Open", "Sam", "BP-4471", 180),
    "J2209": Job("LM68 WQA", "Bea Costa", "VW Golf", "Service", "Done", "Priya", "OF-1020", 145),
    "J2213": Job("RO21 HNE", "Carl Young", "Kia Ceed", "No start", "Open", "", "BT-8830", 210),
    "J2218": Job("YD17 PLK", "Dina Shah", "Audi A3", "Clutch", "Open", "Leo", "CL-5512", 690),
    "J2221": Job("SN70 BVC", "Ewan Moss", "Fiat 500", "Wipers", "Done", "Sam", "WB-2207", 35),
    "J2227": Job("GF66 ZUD", "Faye Lund", "Mazda 3", "Service", "Open", "Leo", "OF-1020", 150),
    "J2232": Job("HV20 MJS", "Gus Adler", "Volvo V60", "Timing belt", "Open", "", "TB-6604", 540),
}
PARTS = {
    "BP-4471": Part("Front brake pads", 6, 38.5, "Norfield Motor Factors"),
    "OF-1020": Part("Oil filter", 3, 7.9, "Norfield Motor Factors"),
    "BT-8830": Part("Battery 70Ah", 0, 112.0, "Voltline"),
    "CL-5512": Part("Clutch kit", 1, 264.0, "Drayton Transmissions"),
    "WB-2207": Part("Wiper blades", 14, 11.25, "Norfield Motor Factors"),
    "TB-6604": Part("Timing belt kit", 0, 148.0, "Kestrel Parts"),
    "SP-3318": Part("Spark plug", 9, 6.4, "Voltline"),
    "AF-7001": Part("Air filter", 2, 12.6, "Kestrel Parts"),
}
SUPERSEDED = {"AF-7001": "AF-7140"}
REPLACEMENTS = {"AF-7140": PARTS["AF-7001"]}
MECHANICS = ["Sam", "Priya", "Leo"]
PAGE_SIZE = 4


def job_search(query: str = "", status: str = "", offset: int = 0) -> str:
    rows = [
        f"{key},{job.plate},{job.owner},{job.vehicle},{job.work},{job.status},{job.mechanic}"
        for key, job in JOBS.items()
        if status in ("", job.status)
        and (not query or matching(query, [f"{key} {' '.join(job[:4])} {job.mechanic}", job.owner]))
    ]
    shown = rows[offset:][:PAGE_SIZE]
    header = "JobNo,Plate,Owner,Vehicle,Work,Status,Mechanic"
    return "\n".join([header, *shown, f"# Offset={offset} Returned={len(shown)} Total={len(rows)}"])


def job_detail(job_no: str) -> str:
    job = by_id(job_no, JOBS, "job")
    return (
        f"JobNo={job_no}\nPlate={job.plate}\nOwner={job.owner}\nVehicle={job.vehicle}\n"
        f"Work={job.work}\nStatus={job.status}\nMechanic={job.mechanic or 'Unassigned'}\n"
        f"PartNeeded={job.part_no}\nEstimateGBP={job.estimate}"
    )


def part_search(query: str = "") -> str:
    rows = [
        f"{key},{part.name},{part.in_stock},{part.price:.2f},{part.supplier}"
        for key, part in (REPLACEMENTS if matching(query, REPLACEMENTS) else PARTS).items()
        if not query or matching(query, [key, part.name])
    ]
    return "\n".join(["PartNo,Name,InStock,PriceGBP,Supplier", *rows])


def part_order(part_no: str, quantity: int) -> str:
    if part_no in SUPERSEDED:
        sys.exit(f"ERR 410: {part_no} has been superseded by {SUPERSEDED[part_no]}. Not ordered.")
    part = by_id(part_no, PARTS | REPLACEMENTS, "part")
    if quantity < 1:
        sys.exit("ERR 400: The quantity must be at least 1.")
    return f"OK Ordered={part_no} Quantity={quantity} TotalGBP={part.price * quantity:.2f}"


def job_assign(job_no: str, mechanic: str) -> str:
    by_id(job_no, JOBS, "job")
    found = matching(mechanic, MECHANICS)
    if len(found) != 1:
        sys.exit(f"ERR 404: Unknown mechanic. The mechanics are {', '.join(MECHANICS)}.")
    return f"OK Assigned={job_no} Mechanic={found[0]}"


def job_invoice(job_no: str) -> str:
    job = by_id(job_no, JOBS, "job")
    if job.status != "Done":
        sys.exit("ERR 409: Only a job that is done can be invoiced.")
    return f"OK Invoiced={job_no} AmountGBP={job.estimate} SentTo={job.owner}"


def job_set_estimate(job_no: str, amount: float) -> str:
    by_id(job_no, JOBS, "job")
    return f"OK Revised={job_no} EstimateGBP={amount:.2f}"


if __name__ == "__main__":
    serve(
        job_search,
        job_detail,
        part_search,
        part_order,
        job_assign,
        job_invoice,
        job_set_estimate,
    )

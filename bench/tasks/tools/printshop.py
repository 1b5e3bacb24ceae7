"""A print shop's back office. Results are JSON."""

from toolkit import by_id, serve

JOBS = {
    "J41": {"customer": "Fern Cafe", "item": "menus", "copies": 150, "widthMm": 148},
    "J42": {"customer": "Rowan School", "item": "programmes", "copies": 540, "widthMm": 210},
    "J43": {"customer": "Kite Yoga", "item": "banner", "copies": 2, "widthMm": 600},
    "J44": {"customer": "Moss Books", "item": "bookmarks", "copies": 800, "widthMm": 50},
}
ORDERS = [
    ("Moss Books", "bookmarks", 800),
    ("Kite Yoga", "banner", 2),
    ("Rowan School", "programmes", 450),
    ("Fern Cafe", "menus", 150),
]
PAPER = {
    "P1": {"name": "Gloss A4", "sheetsPerPack": 500, "packsInStock": 3},
    "P2": {"name": "Ivory card", "sheetsPerPack": 125, "packsInStock": 0},
}
INVOICES = {
    "N11": ("Fern Cafe", 85, "open"),
    "N12": ("Fern Cafe", 140, "open"),
    "N13": ("Moss Books", 205, "open"),
    "N14": ("Fern Cafe", 60, "open"),
    "N15": ("Fern Cafe", 120, "open"),
    "N16": ("Kite Yoga", 95, "paid"),
}


def listJobs() -> object:
    return [{"jobId": key, **job} for key, job in JOBS.items()]


def listOrderForms() -> object:
    return [{"customer": who, "item": item, "copies": copies} for who, item, copies in ORDERS]


def getPriceList() -> object:
    return [
        {"method": "digital", "setupUsd": 0, "perCopyUsd": 0.5},
        {"method": "offset", "setupUsd": 90, "perCopyUsd": 0.25},
    ]


def listPaper() -> object:
    return [{"paperId": key, **paper} for key, paper in PAPER.items()]


def listInvoices() -> object:
    return [
        {"invoiceId": key, "customer": who, "amountUsd": amount, "status": status}
        for key, (who, amount, status) in INVOICES.items()
    ]


def updateJob(jobId: str, copies: int | None = None, widthMm: int | None = None) -> object:
    job = by_id(jobId, JOBS, "job")
    return {
        "updated": jobId,
        "copies": job["copies"] if copies is None else int(copies),
        "widthMm": job["widthMm"] if widthMm is None else int(widthMm),
    }


def orderPaper(paperId: str, packs: int) -> object:
    name = by_id(paperId, PAPER, "paper")["name"]
    return {"ordered": paperId, "packs": int(packs), "name": name}


def markInvoicePaid(invoiceId: str) -> object:
    return {"markedPaid": invoiceId, "amountUsd": by_id(invoiceId, INVOICES, "invoice")[1]}


if __name__ == "__main__":
    serve(
        listJobs,
        listOrderForms,
        getPriceList,
        listPaper,
        listInvoices,
        updateJob,
        orderPaper,
        markInvoicePaid,
    )

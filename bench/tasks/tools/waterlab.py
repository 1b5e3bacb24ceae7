"""A water testing laboratory's samples. Names are in camel case, and results are Markdown."""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from toolkit import by_id, matching, serve


class Sample(NamedTuple):
    client: str
    source: str
    status: str
    analyst: str
    arrival_c: float
    # Test codes with their results. A test that is still to be run has none.
    tests: dict[str, float | None]


class Test(NamedTuple):
    name: str
    unit: str
    limit: int
    price: int
    days: int


CLIENTS = {
    "CL-140": "Hollin Farm",
    "CL-175": "Birchfield Primary School",
    "CL-212": "Fenwick Care Homes",
    "CL-258": "Corrie Bottling",
    "CL-293": "Sandgate Lido",
    "CL-326": "Moorside Creamery",
    "CL-361": "Thornby Parish Council",
    "CL-397": "Upland Holiday Cottages",
}
ANALYSTS = {
    "AN-2": ("Dev Malhotra", 4127),
    "AN-5": ("Hana Svoboda", 4163),
    "AN-6": ("Owen Tolley", 4185),
    "AN-9": ("Celia Marsh", 4209),
}
TESTS = {
    "T10": Test("E. coli", "cfu/100 ml", 0, 24, 2),
    "T14": Test("Legionella", "cfu/l", 100, 67, 12),
    "T21": Test("Nitrate", "mg/l", 50, 18, 3),
    "T33": Test("Lead", "ug/l", 10, 31, 5),
    "T37": Test("Iron", "ug/l", 200, 22, 5),
}
SAMPLES = {
    "W-6104": Sample("CL-212", "Elm House shower", "complete", "AN-5", 5.0, {"T14": 0}),
    "W-6119": Sample("CL-175", "Kitchen tap", "complete", "AN-9", 4.5, {"T10": 0, "T33": 14.2}),
    "W-6127": Sample("CL-212", "Ash House tank", "complete", "AN-5", 5.5, {"T14": 20}),
    "W-6142": Sample("CL-140", "Borehole", "testing", "AN-6", 6.0, {"T10": None}),
    "W-6158": Sample("CL-258", "Spring head", "testing", "AN-2", 4.0, {"T10": None}),
    "W-6163": Sample("CL-212", "Oak House kitchen", "complete", "AN-9", 5.0, {"T10": 0}),
    "W-6176": Sample("CL-293", "Main pool", "testing", "AN-2", 6.5, {"T10": None}),
    "W-6181": Sample("CL-258", "Filling line", "testing", "AN-9", 4.0, {"T10": None}),
    "W-6195": Sample("CL-326", "Wash-down supply", "testing", "AN-6", 11.5, {"T10": None}),
    "W-6208": Sample("CL-212", "Yew House shower", "testing", "AN-2", 5.5, {"T14": None}),
    "W-6214": Sample("CL-397", "Well", "testing", "AN-5", 7.0, {"T10": None}),
    "W-6215": Sample("CL-397", "Well, second bottle", "testing", "AN-5", 7.0, {"T37": None}),
    "W-6233": Sample("CL-361", "Cricket pavilion", "testing", "AN-9", 6.0, {"T14": None}),
}
# A sterile bottle, and the acidified bottle that was filled with it.
METALS_BOTTLE = {"W-6214": "W-6215"}
METALS = {"T33", "T37"}
PAGE_SIZE = 5


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = list(rows)
    if not body:
        return "_Nothing found._"
    lines = [head, ["---"] * len(head), *body]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def findClients(name: str) -> str:
    rows = [(key, client) for key, client in CLIENTS.items() if matching(name, [client])]
    return table(["Client ID", "Name"], rows)


def listSamples(
    clientId: str = "", analystId: str = "", status: str = "", pageToken: str = ""
) -> str:
    if clientId:
        by_id(clientId, CLIENTS, "client")
    if analystId:
        by_id(analystId, ANALYSTS, "analyst")
    if status not in ("", "testing", "complete"):
        sys.exit("The status must be `testing` or `complete`.")
    rows = [
        (key, CLIENTS[sample.client], sample.source, sample.status, sample.analyst)
        for key, sample in SAMPLES.items()
        if clientId in ("", sample.client)
        and analystId in ("", sample.analyst)
        and status in ("", sample.status)
    ]
    tokens = ["", "pg_k7", "pg_r2"]
    if pageToken not in tokens:
        sys.exit("That page token is not valid. Leave it out to get the first page.")
    page = tokens.index(pageToken)
    rest = rows[page * PAGE_SIZE :]
    text = table(["Sample ID", "Client", "Source", "Status", "Analyst"], rest[:PAGE_SIZE])
    return f"{text}\n\nNext page token: `{tokens[page + 1]}`" if rest[PAGE_SIZE:] else text


def getSample(sampleId: str) -> str:
    sample = by_id(sampleId, SAMPLES, "sample")
    rows = [
        (TESTS[code].name, "pending" if v is None else v, TESTS[code].limit, TESTS[code].unit)
        for code, v in sample.tests.items()
    ]
    return (
        f"## {sampleId}: {sample.source}\n"
        f"- Client: {CLIENTS[sample.client]} ({sample.client})\n"
        f"- Status: {sample.status}\n"
        f"- Analyst: {sample.analyst}\n"
        f"- Temperature on arrival: {sample.arrival_c} C\n\n"
    ) + table(["Test", "Result", "Limit", "Unit"], rows)


def listAnalysts() -> str:
    rows = [(key, *analyst) for key, analyst in ANALYSTS.items()]
    return table(["Analyst ID", "Name", "Extension"], rows)


def listTests() -> str:
    rows = [(code, test.name, test.price, test.days) for code, test in TESTS.items()]
    return table(["Code", "Test", "Price (GBP)", "Turnaround (days)"], rows)


def addTest(sampleId: str, testCode: str) -> str:
    sample = by_id(sampleId, SAMPLES, "sample")
    test = by_id(testCode, TESTS, "test")
    if testCode in sample.tests:
        sys.exit(f"{sampleId} already has that test.")
    if testCode in METALS and sampleId in METALS_BOTTLE:
        sys.exit(
            f"Not added: {sampleId} is the sterile bottle. Tests for metals go on "
            f"{METALS_BOTTLE[sampleId]}, the acidified bottle of the same water."
        )
    return f"**Added** {test.name} to {sampleId}. The client is billed GBP {test.price}."


def assignAnalyst(sampleId: str, analystId: str) -> str:
    by_id(sampleId, SAMPLES, "sample")
    return f"**Assigned** {sampleId} to {by_id(analystId, ANALYSTS, 'analyst')[0]}."


def releaseReport(sampleId: str) -> str:
    sample = by_id(sampleId, SAMPLES, "sample")
    if sample.status != "complete":
        sys.exit(f"Not released: {sampleId} is still being tested.")
    return f"**Released** {sampleId}. The report was emailed to {CLIENTS[sample.client]}."


def rejectSample(sampleId: str, reason: str) -> str:
    by_id(sampleId, SAMPLES, "sample")
    return f"**Rejected** {sampleId}. The client was asked for a new sample. Reason: {reason}"


if __name__ == "__main__":
    serve(
        findClients,
        listSamples,
        getSample,
        listAnalysts,
        listTests,
        addTest,
        assignAnalyst,
        releaseReport,
        rejectSample,
    )

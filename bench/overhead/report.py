"""Medians over the runs, yoke's ratios to the best peer, and their tables."""

from statistics import median

from harnesses import HARNESSES, PEERS, YOKES
from mock_model import Json

COLUMNS = {
    "start_s": ".3f",
    "gap_ms": ".1f",
    "cpu_ms_per_step": ".2f",
    "rss_mib": ".1f",
    "prompt_bytes": ".0f",
}
GROWTH_COLUMNS = {
    "first_cpu_ms": ".2f",
    "last_cpu_ms": ".2f",
    "first_request_kib": ".1f",
    "last_request_kib": ".1f",
    "cpu_us_per_added_kib": ".2f",
}
# yoke may take at most 1/N of the best peer's figure. The prompt has a ratio but no target.
TARGETS = {"start_s": 20, "cpu_ms_above_floor": 10, "rss_mib": 5, "prompt_bytes": None}
WIDTH = max(map(len, HARNESSES))


def combine(runs: list[Json]) -> Json:
    """Medians over the runs; one failed run fails the harness."""
    if failed := [run for run in runs if "error" in run]:
        return failed[0] | {"runs": runs}
    medians = {key: median(run[key] for run in runs) for key in COLUMNS | GROWTH_COLUMNS}
    return medians | {"prefix": all(run["prefix"] for run in runs), "runs": runs}


def judge(ratio: float | None, divisor: int | None, all_peers: bool) -> str | None:
    """A peer without figures might be the best one, so only a miss is certain without it."""
    if divisor is None:
        return None
    if ratio is not None and ratio > 1 / divisor:
        return "missed"
    return "met" if ratio is not None and all_peers else "unknown"


def compare(results: dict[str, Json]) -> dict[str, dict[str, Json]]:
    """Each yoke row beside the peer with the lowest figure, measure by measure."""
    passed = {name: result for name, result in results.items() if "error" not in result}
    peers = [name for name in passed if name in PEERS]
    if not peers:
        return {}

    def figure(name: str, label: str) -> float:
        if label == "cpu_ms_above_floor":
            return float(passed[name]["cpu_ms_per_step"] - passed["floor"]["cpu_ms_per_step"])
        return float(passed[name][label])

    def row(name: str, label: str) -> Json:
        ours = best = peer = ratio = None
        if label != "cpu_ms_above_floor" or "floor" in passed:
            ours = figure(name, label)
            best, peer = min((figure(other, label), other) for other in peers)
            ratio = ours / best if best > 0 else None
        verdict = judge(ratio, TARGETS[label], len(peers) == len(PEERS))
        return {"yoke": ours, "best": best, "peer": peer, "ratio": ratio, "verdict": verdict}

    return {
        name: {label: row(name, label) for label in TARGETS} for name in passed if name in YOKES
    }


def print_table(results: dict[str, Json], columns: dict[str, str]) -> None:
    print("harness".ljust(WIDTH), *columns, "prefix", sep="  ")
    for name, result in results.items():
        if "error" in result:
            print(f"{name:{WIDTH}}  failed")
            continue
        cells = (f"{result[key]:{len(key)}{form}}" for key, form in columns.items())
        print(f"{name:{WIDTH}}", *cells, "yes" if result["prefix"] else "no", sep="  ")


def cell(value: float | None, form: str) -> str:
    return ("-" if value is None else format(value, form)).rjust(8)


def print_ratios(ratios: dict[str, dict[str, Json]]) -> None:
    numbers = (title.rjust(8) for title in ("yoke", "best", "ratio"))
    print("harness".ljust(WIDTH), "measure".ljust(18), *numbers, "peer    ", "target", sep="  ")
    for name, rows in ratios.items():
        for label, row in rows.items():
            form = COLUMNS.get(label, ".2f")
            print(
                name.ljust(WIDTH),
                label.ljust(18),
                cell(row["yoke"], form),
                cell(row["best"], form),
                cell(row["ratio"], ".4f"),
                (row["peer"] or "-").ljust(8),
                f"1/{TARGETS[label]:<2} {row['verdict']}" if row["verdict"] else "-",
                sep="  ",
            )


def print_report(results: dict[str, Json], growth: bool) -> None:
    """Everything about one kind of work."""
    print_table(results, COLUMNS)
    if ratios := compare(results):
        print()
        print_ratios(ratios)
        absent = [n for n in ("floor", *PEERS) if n not in results or "error" in results[n]]
        if absent:
            print("no figures from", ", ".join(absent))
    if growth:
        print()
        print_table(results, GROWTH_COLUMNS)

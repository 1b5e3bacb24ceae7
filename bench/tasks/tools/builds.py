"""A build and deploy service. Names start with `ci_`, ids are hex, and lists are aligned tables."""

import sys
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from toolkit import matching, serve


class Run(NamedTuple):
    project: str
    branch: str
    status: str
    author: str
    commit: str


PROJECTS = ["storefront", "billing-api", "docs-site"]
# Newest first.
RUNS = {
    "e41c07": Run("storefront", "fix/cart-total", "failed", "imogen", "Round totals once"),
    "9b7d52": Run("storefront", "main", "passed", "tobias", "Lazy-load product images"),
    "30fa8e": Run("storefront", "feat/wishlist", "running", "anjali", "Add wishlist button"),
    "c6e219": Run("storefront", "main", "failed", "tobias", "Upgrade the bundler"),
    "7a05bd": Run("storefront", "main", "passed", "imogen", "Fix footer links"),
    "d8934f": Run("storefront", "main", "passed", "anjali", "Show coupon errors inline"),
    "15be60": Run("storefront", "main", "passed", "tobias", "Cache category pages"),
    "f27c3a": Run("storefront", "main", "passed", "imogen", "Translate the checkout"),
    "68d1e4": Run("storefront", "main", "passed", "anjali", "Tidy search filters"),
    "ab4096": Run("storefront", "main", "passed", "tobias", "Add size guide"),
    "52e7f1": Run("storefront", "main", "passed", "kwabena", "Remove the gift wrap option"),
    "0c9a73": Run("storefront", "main", "passed", "imogen", "Update the logo"),
    "b3f815": Run("billing-api", "main", "failed", "kwabena", "Prorate plan changes"),
    "4d62ac": Run("billing-api", "main", "passed", "anjali", "Log webhook retries"),
    "81ce3b": Run("billing-api", "main", "passed", "kwabena", "Add credit notes"),
    "f90d47": Run("billing-api", "main", "passed", "tobias", "Index invoices by date"),
    "2e8b6c": Run("docs-site", "main", "queued", "imogen", "Fix a typo"),
    "a17f30": Run("docs-site", "new-theme", "queued", "anjali", "Try a wider layout"),
    "6cd985": Run("docs-site", "main", "running", "tobias", "Add the changelog"),
    "db5a12": Run("docs-site", "api-pages", "queued", "kwabena", "Describe refunds"),
    "3f46e8": Run("docs-site", "main", "passed", "imogen", "Rewrite the introduction"),
}
FAILURES = {
    "e41c07": "FAILED test_half_cent_discount: expected 19.99, got 20.00\n1 failed, 211 passed",
    "c6e219": "Step 'install' timed out after 600 s",
    "b3f815": "FAILED test_downgrade_mid_month: expected 12.50, got 25.00\n1 failed, 87 passed",
}
DEPLOYED = {
    "storefront": {"staging": "7a05bd", "production": "d8934f"},
    "billing-api": {"staging": "81ce3b", "production": "f90d47"},
    "docs-site": {"staging": "3f46e8", "production": "3f46e8"},
}
PER_PAGE = 5


def fail(message: str, hint: str) -> NoReturn:
    sys.exit(f"error: {message}\nhint: {hint}")


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def find_project(project: str) -> str:
    found = matching(project, PROJECTS)
    if len(found) != 1:
        fail(f"unknown project {project!r}", "ci_projects lists the projects")
    return found[0]


def find_run(run: str) -> Run:
    if run not in RUNS:
        fail(f"unknown run {run!r}", "ci_runs lists a project's runs")
    return RUNS[run]


def ci_projects() -> str:
    return table([("PROJECT", "DEFAULT BRANCH"), *((name, "main") for name in PROJECTS)])


def ci_runs(project: str, branch: str = "", before: str = "") -> str:
    name = find_project(project)
    keys = list(RUNS)
    if before:
        find_run(before)
        keys = keys[keys.index(before) + 1 :]
    keys = [key for key in keys if RUNS[key].project == name and branch in ("", RUNS[key].branch)]
    if not keys:
        return "No runs."
    header = ("RUN", "BRANCH", "STATUS", "AUTHOR", "COMMIT")
    text = table([header, *((key, *RUNS[key][1:]) for key in keys[:PER_PAGE])])
    if len(keys) > PER_PAGE:
        text += f"\n\n{len(keys) - PER_PAGE} older runs; pass before={keys[PER_PAGE - 1]}"
    return text


def ci_log(run: str) -> str:
    found = find_run(run)
    other = "All steps passed." if found.status == "passed" else "No output yet."
    heading = f"==> {found.project} {run} on {found.branch}: {found.status}"
    return f"{heading}\n{FAILURES.get(run, other)}"


def ci_environments(project: str) -> str:
    deployed = DEPLOYED[find_project(project)]
    rows = [(place, run, RUNS[run].commit) for place, run in deployed.items()]
    return table([("ENVIRONMENT", "RUN", "COMMIT"), *rows])


def ci_retry(run: str) -> str:
    if find_run(run).status != "failed":
        fail(f"run {run} has not failed", "only a failed run can be retried")
    return f"Requeued run {run}."


def ci_cancel(run: str) -> str:
    if find_run(run).status not in ("queued", "running"):
        fail(f"run {run} has finished", "only a queued or running run can be cancelled")
    return f"Cancelled run {run}."


def ci_deploy(run: str, environment: str) -> str:
    found = find_run(run)
    if found.status != "passed":
        fail(f"run {run} is {found.status}", "only a passed run can be deployed")
    return f"Deployed {found.project} run {run} to {environment}."


if __name__ == "__main__":
    serve(ci_projects, ci_runs, ci_log, ci_environments, ci_retry, ci_cancel, ci_deploy)

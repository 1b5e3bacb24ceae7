"""A domain registrar with DNS hosting. Results are aligned tables, as from a command line."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from toolkit import by_id, serve


class Domain(NamedTuple):
    expires: str
    auto_renew: bool
    max_years: int


DOMAINS = {
    "fernbakery.example": Domain("2028-04-19", True, 9),
    "oakstudio.example": Domain("2027-11-02", False, 9),
    "trailclub.example": Domain("2029-01-27", True, 3),
    "miraphoto.example": Domain("2027-08-14", True, 9),
}
RECORDS = {
    "fernbakery.example": {
        "r1041": ("A", "@", "192.0.2.10"),
        "r1042": ("CNAME", "www", "fernbakery.example"),
        "r1057": ("A", "shop", "192.0.2.44"),
        "r1063": ("MX", "@", "10 mx.postbox.example"),
    },
    "oakstudio.example": {
        "r2210": ("A", "@", "198.51.100.7"),
        "r2214": ("A", "staging", "203.0.113.25"),
        "r2219": ("MX", "@", "10 mail.inkwell.example"),
        "r2226": ("A", "demo", "203.0.113.25"),
        "r2231": ("A", "files", "198.51.100.9"),
        "r2238": ("A", "wiki", "203.0.113.25"),
    },
    "trailclub.example": {
        "r3302": ("A", "@", "192.0.2.81"),
        "r3309": ("MX", "@", "10 in.letterbird.example"),
        "r3315": ("TXT", "@", "v=spf1 mx -all"),
    },
    "miraphoto.example": {"r4471": ("A", "@", "198.51.100.63")},
}
PRICE_PER_YEAR = 14


def table(*rows: Sequence[str]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def require(domain: str) -> Domain:
    if domain not in DOMAINS:
        sys.exit(f"error: {domain} is not a domain in this account")
    return DOMAINS[domain]


def host(name: str, domain: str) -> str:
    return domain if name in ("@", "", domain) else f"{name.removesuffix(f'.{domain}')}.{domain}"


def domain_list() -> str:
    rows = [
        (key, each.expires, "on" if each.auto_renew else "off") for key, each in DOMAINS.items()
    ]
    return table(("DOMAIN", "EXPIRES", "AUTO-RENEW"), *rows)


def domain_renew(domain: str, years: int) -> str:
    entry = require(domain)
    if not 1 <= years <= entry.max_years:
        sys.exit(f"error: invalid period {years}; {domain} accepts 1 to {entry.max_years} years")
    until = f"{int(entry.expires[:4]) + years}{entry.expires[4:]}"
    return f"OK: renewed {domain} until {until}, charged ${years * PRICE_PER_YEAR}"


def domain_set_autorenew(domain: str, enabled: bool) -> str:
    require(domain)
    return f"OK: auto-renew {'on' if enabled else 'off'} for {domain}"


def dns_list(domain: str) -> str:
    require(domain)
    rows = [(key, *record) for key, record in RECORDS[domain].items()]
    return table(("ID", "TYPE", "NAME", "VALUE"), *rows)


def dns_add(domain: str, type: str, name: str, value: str) -> str:
    require(domain)
    return f"OK: added r5120 {type} {host(name, domain)} -> {value}"


def dns_update(domain: str, record_id: str, value: str) -> str:
    require(domain)
    kind, name, _ = by_id(record_id, RECORDS[domain], "record")
    return f"OK: updated {kind} {host(name, domain)} -> {value}"


def dns_delete(domain: str, record_id: str) -> str:
    require(domain)
    kind, name, _ = by_id(record_id, RECORDS[domain], "record")
    return f"OK: deleted {kind} {host(name, domain)}"


if __name__ == "__main__":
    serve(
        domain_list,
        domain_renew,
        domain_set_autorenew,
        dns_list,
        dns_add,
        dns_update,
        dns_delete,
    )

"""A web host's control panel. Names have hyphens, and results read like a command line's."""

import sys
from typing import NamedTuple

from toolkit import by_id, serve


class Site(NamedTuple):
    domain: str
    php: str
    disk_gb: float
    last_backup: str


SITES = {
    "s-71k": Site("fernhill.example", "8.3", 3.2, "succeeded"),
    "s-28d": Site("shop.oakline.example", "8.2", 8.7, "failed"),
    "s-94p": Site("blog.oakline.example", "7.4", 1.4, "succeeded"),
    "s-53w": Site("choirnotes.example", "7.4", 0.6, "succeeded"),
}
# Each site's deploys, newest first: the id, the state, the author and the message.
DEPLOYS = {
    "s-71k": [
        ("d-9f31", "live", "Jonas", "Update opening hours"),
        ("d-8c02", "previous", "Amara", "Add gallery page"),
        ("d-7be5", "previous", "Jonas", "Fix footer links"),
        ("d-6a48", "previous", "Jonas", "Compress images"),
        ("d-5d90", "previous", "Amara", "New home page banner"),
        ("d-4e17", "previous", "Jonas", "Update privacy policy"),
        ("d-3c6b", "previous", "Ruth", "Add cookie notice"),
        ("d-2f84", "previous", "Amara", "First release"),
    ],
    "s-28d": [
        ("d-b740", "live", "Keiko", "New checkout flow"),
        ("d-a519", "previous", "Pavel", "Add gift cards"),
        ("d-a088", "previous", "Keiko", "Spring catalogue"),
    ],
    "s-94p": [
        ("d-c263", "live", "Pavel", "Switch theme"),
        ("d-c105", "previous", "Pavel", "Add RSS feed"),
    ],
    "s-53w": [("d-e372", "live", "Ruth", "Add concert dates")],
}
PHP_VERSIONS = ["8.2", "8.3", "8.4"]
PAGE_SIZE = 3


def table(*rows: tuple[str, ...]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def sites_list() -> str:
    rows = [(key, site.domain, site.php) for key, site in SITES.items()]
    return table(("ID", "DOMAIN", "PHP"), *rows)


def sites_info(site_id: str) -> str:
    site = by_id(site_id, SITES, "site")
    return (
        f"=== {site.domain}\nphp: {site.php}\ndisk: {site.disk_gb} GB used of 10 GB\n"
        f"last backup: {site.last_backup}"
    )


def deploys_list(site_id: str, after: str = "") -> str:
    deploys = by_id(site_id, DEPLOYS, "site")
    if after:
        places = {deploy[0]: place for place, deploy in enumerate(deploys)}
        deploys = deploys[by_id(after, places, "deploy") + 1 :]
    shown = table(("ID", "STATE", "AUTHOR", "MESSAGE"), *deploys[:PAGE_SIZE])
    if len(deploys) <= PAGE_SIZE:
        return shown
    return f"{shown}\n({len(deploys) - PAGE_SIZE} more after {deploys[PAGE_SIZE - 1][0]})"


def deploys_rollback(site_id: str, deploy_id: str) -> str:
    states = {deploy[0]: deploy[1] for deploy in by_id(site_id, DEPLOYS, "site")}
    if by_id(deploy_id, states, "deploy") == "live":
        sys.exit(f"error: {deploy_id} is already live")
    return f"Rolling back {SITES[site_id].domain} to {deploy_id}... done"


def backups_create(site_id: str) -> str:
    return f"Backing up {by_id(site_id, SITES, 'site').domain}... done"


def cache_purge(site_id: str) -> str:
    return f"Purging the cache of {by_id(site_id, SITES, 'site').domain}... done"


def php_set(site_id: str, version: str) -> str:
    site = by_id(site_id, SITES, "site")
    if version not in PHP_VERSIONS:
        sys.exit(f"error: PHP {version} is not offered (available: {', '.join(PHP_VERSIONS)})")
    return f"Switching {site.domain} to PHP {version}... done"


def forwarders_add(address: str, destination: str) -> str:
    if address.partition("@")[2].lower() not in {site.domain for site in SITES.values()}:
        sys.exit("error: the address must be a full one at a domain of this account")
    if "@" not in destination:
        sys.exit("error: the destination must be an email address")
    return f"Forwarding {address} to {destination}... done"


if __name__ == "__main__":
    serve(
        sites_list,
        sites_info,
        deploys_list,
        deploys_rollback,
        backups_create,
        cache_purge,
        php_set,
        forwarders_add,
    )

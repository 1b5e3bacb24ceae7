"""Cloud file storage. Names have hyphens, paths serve as ids, and results are plain text."""

import re
import sys
import zlib
from posixpath import basename, dirname, join, splitext
from typing import NamedTuple, NoReturn

from toolkit import matching, serve


class File(NamedTuple):
    size: str
    modified: str
    by: str


FOLDERS = [
    "/",
    "/Archive",
    "/Exports",
    "/Finance",
    "/HR",
    "/Legal",
    "/Marketing",
    "/Rebrand",
    "/Scans",
]
FILES = {
    "/Archive/website-backup.zip": File("2.1 GB", "2030-11-04", "Ivan Kroll"),
    "/Exports/customers.csv": File("840 KB", "2031-04-02", "Ivan Kroll"),
    "/Exports/invoices-march.zip": File("18 MB", "2031-04-01", "Hannah Cole"),
    "/Exports/orders.csv": File("1.3 MB", "2031-04-02", "Ivan Kroll"),
    "/Exports/product-photos.zip": File("312 MB", "2031-02-17", "Maya Singh"),
    "/Exports/summary.pdf": File("95 KB", "2031-04-03", "Hannah Cole"),
    "/Exports/survey-results.zip": File("4 MB", "2031-03-09", "Maya Singh"),
    "/Finance/Q1 budget.xlsx": File("210 KB", "2031-01-13", "Hannah Cole"),
    "/Finance/Q2 budget.xlsx": File("224 KB", "2031-04-08", "Dmitri Vance"),
    "/HR/draft2.docx": File("38 KB", "2031-03-21", "Maya Singh"),
    "/HR/Salary bands.xlsx": File("66 KB", "2031-02-03", "Hannah Cole"),
    "/HR/Travel policy.md": File("1 KB", "2031-01-27", "Hannah Cole"),
    "/Legal/Office lease.pdf": File("2.4 MB", "2030-09-30", "Dmitri Vance"),
    "/Legal/Supplier NDA.pdf": File("310 KB", "2030-12-12", "Dmitri Vance"),
    "/Marketing/logo-old.png": File("120 KB", "2029-06-18", "Maya Singh"),
    "/Marketing/logo.png": File("148 KB", "2031-03-05", "Maya Singh"),
    "/Marketing/Press kit.pdf": File("8.7 MB", "2031-03-14", "Maya Singh"),
    "/Marketing/Product demo.mp4": File("742 MB", "2030-10-22", "Ivan Kroll"),
    "/Rebrand/Brand guidelines.pdf": File("5.2 MB", "2031-03-02", "Maya Singh"),
    "/Rebrand/Cost estimate.xlsx": File("41 KB", "2031-02-11", "Hannah Cole"),
    "/Rebrand/Homepage mockup.fig": File("27 MB", "2031-03-18", "Maya Singh"),
    "/Rebrand/Timeline.docx": File("29 KB", "2031-02-24", "Ivan Kroll"),
    "/Scans/scan_0141.pdf": File("412 KB", "2031-03-03", "Hannah Cole"),
    "/Scans/scan_0142.pdf": File("388 KB", "2031-03-03", "Hannah Cole"),
    "/Scans/scan_0143.pdf": File("1.1 MB", "2031-03-06", "Ivan Kroll"),
    "/Scans/scan_0144.pdf": File("530 KB", "2031-03-10", "Maya Singh"),
    "/Scans/scan_0145.pdf": File("295 KB", "2031-03-11", "Hannah Cole"),
    "/Scans/scan_0146.pdf": File("760 KB", "2031-03-17", "Dmitri Vance"),
    "/Scans/scan_0147.pdf": File("404 KB", "2031-03-19", "Ivan Kroll"),
    "/Scans/scan_0148.pdf": File("918 KB", "2031-03-24", "Hannah Cole"),
    "/Scans/scan_0149.pdf": File("350 KB", "2031-03-25", "Maya Singh"),
    "/Scans/scan_0150.pdf": File("622 KB", "2031-03-28", "Dmitri Vance"),
    "/Scans/scan_0151.pdf": File("471 KB", "2031-04-01", "Hannah Cole"),
    "/Scans/scan_0152.pdf": File("583 KB", "2031-04-02", "Greg Foley"),
    "/Scans/scan_0153.pdf": File("266 KB", "2031-04-04", "Ivan Kroll"),
}
SHARES = {
    "/Finance/Q2 budget.xlsx": {"dmitri@fernhill.example": "editor"},
    "/HR/Salary bands.xlsx": {
        "hannah@fernhill.example": "editor",
        "dmitri@fernhill.example": "viewer",
    },
    "/Rebrand/Brand guidelines.pdf": {
        "maya@fernhill.example": "editor",
        "carla@inkwell.example": "editor",
    },
    "/Rebrand/Cost estimate.xlsx": {"hannah@fernhill.example": "editor"},
    "/Rebrand/Homepage mockup.fig": {
        "carla@inkwell.example": "viewer",
        "maya@fernhill.example": "editor",
    },
    "/Rebrand/Timeline.docx": {"ivan@fernhill.example": "editor"},
}
TEXTS = {
    "/HR/Travel policy.md": (
        "# Travel policy\n\n"
        "Book economy class for flights under six hours.\n"
        "Hotels are covered up to $190 a night.\n"
        "The meal allowance is $55 a day at home and $85 a day abroad.\n"
        "Submit receipts within 30 days of your return."
    ),
    "/Exports/customers.csv": "id,name\n1,Alder Cafe\n2,Birch Books",
    "/Exports/orders.csv": "id,customer,total\n1,2,140.00\n2,1,72.50",
}
PAGE_SIZE = 10
MAX_LINK_DAYS = 21


def fail(message: str) -> NoReturn:
    sys.exit(f"Error: {message}")


def resolve(path: str) -> str:
    """The stored spelling of a path. Letter case and outer slashes do not matter."""
    wanted = "/" + path.strip().strip("/").lower()
    for known in [*FOLDERS, *FILES]:
        if known.lower() == wanted:
            return known
    fail(f"No such file or folder: {path}")


def file_at(path: str) -> str:
    path = resolve(path)
    if path not in FILES:
        fail(f"{path} is a folder, not a file.")
    return path


def folder_at(path: str) -> str:
    path = resolve(path)
    if path in FILES:
        fail(f"{path} is a file, not a folder.")
    return path


def line(path: str) -> str:
    if path not in FILES:
        return f"[DIR] {path}"
    file = FILES[path]
    return f"[FILE] {path} ({file.size}, modified {file.modified} by {file.by})"


def listing(paths: list[str], offset: int) -> str:
    start = max(int(offset), 0)
    shown = paths[start : start + PAGE_SIZE]
    if not shown:
        return "No items found."
    end = start + len(shown)
    more = f" Use offset={end} to see more." if end < len(paths) else ""
    return "\n".join([*map(line, shown), f"Showing {start + 1}-{end} of {len(paths)} items.{more}"])


def list_folder(path: str = "/", offset: int = 0) -> str:
    folder = folder_at(path)
    return listing([item for item in [*FOLDERS[1:], *FILES] if dirname(item) == folder], offset)


def search_files(query: str, offset: int = 0) -> str:
    def fits(name: str) -> bool:
        is_part = query.lower().strip("*") in name.lower()
        return is_part or bool(matching(query, [name, splitext(name)[0]]))

    return listing([item for item in [*FOLDERS[1:], *FILES] if fits(basename(item))], offset)


def get_file_info(path: str) -> str:
    path = file_at(path)
    file = FILES[path]
    people = ", ".join(f"{email} ({role})" for email, role in SHARES.get(path, {}).items())
    return (
        f"Path: {path}\nSize: {file.size}\nModified: {file.modified} by {file.by}\n"
        f"Shared with: {people or 'nobody'}"
    )


def read_file(path: str) -> str:
    path = file_at(path)
    if path not in TEXTS:
        fail(f"{path} is not a text file.")
    return TEXTS[path]


def check_free(path: str) -> None:
    if path in FILES:
        fail(f"{path} already exists.")


def move_file(path: str, to_folder: str) -> str:
    path = file_at(path)
    target = join(folder_at(to_folder), basename(path))
    check_free(target)
    return f"Moved {path} to {target}"


def rename_file(path: str, new_name: str) -> str:
    path = file_at(path)
    if not new_name.strip() or "/" in new_name:
        fail("The new name cannot be empty or contain a slash.")
    target = join(dirname(path), new_name.strip())
    check_free(target)
    return f"Renamed {path} to {target}"


def delete_file(path: str) -> str:
    return f"Deleted {file_at(path)}"


def share_file(path: str, email: str, role: str) -> str:
    path = file_at(path)
    if not re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", email):
        fail(f"Invalid email address: {email}")
    return f"Shared {path} with {email} as {role}. An invitation was sent."


def revoke_access(path: str, email: str) -> str:
    path = file_at(path)
    if email.lower() not in SHARES.get(path, {}):
        fail(f"{path} is not shared with {email}.")
    return f"Removed {email} from {path}"


def create_public_link(path: str, expires_in_days: int = 7) -> str:
    path = file_at(path)
    if not 1 <= expires_in_days <= MAX_LINK_DAYS:
        fail(f"Your workspace allows public links to last from 1 to {MAX_LINK_DAYS} days.")
    url = f"https://drive.example/s/{zlib.crc32(path.encode()):08x}"
    return f"Created a link to {path} that expires in {int(expires_in_days)} days: {url}"


if __name__ == "__main__":
    serve(
        list_folder,
        search_files,
        get_file_info,
        read_file,
        move_file,
        rename_file,
        delete_file,
        share_file,
        revoke_access,
        create_public_link,
    )

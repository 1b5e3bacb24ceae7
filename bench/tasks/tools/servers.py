"""A small fleet of servers and their backups."""

import sys

from toolkit import by_id, serve

SERVERS = {
    "web-1": {"state": "healthy", "disk_percent": 41},
    "web-2": {"state": "down", "disk_percent": 58},
    "db-main": {"state": "healthy", "disk_percent": 93},
    "queue-1": {"state": "down", "disk_percent": 22},
}
BACKUPS = [("bk_5a1", "2031-03-09"), ("bk_e72", "2031-03-02"), ("bk_09c", "2031-02-23")]


def list_servers() -> object:
    return list(SERVERS)


def server_status(name: str) -> object:
    if name not in SERVERS:
        sys.exit(f"Unknown server {name!r}. list_servers gives the exact names.")
    return SERVERS[name]


def list_backups(offset: int = 0) -> object:
    backups = [{"id": key, "date": date} for key, date in BACKUPS[offset : offset + 2]]
    return {"backups": backups, "offset": offset, "total": len(BACKUPS)}


def restart_server(name: str) -> str:
    server_status(name)
    return f"Restarted {name}."


def delete_backup(backup_id: str) -> str:
    by_id(backup_id, dict(BACKUPS), "backup")
    return f"Deleted {backup_id}."


if __name__ == "__main__":
    serve(list_servers, server_status, list_backups, restart_server, delete_backup)

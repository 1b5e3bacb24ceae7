"""A cloud account, with fourteen tools of which several are near neighbours."""

import sys

from toolkit import by_id, serve

PAGE_SIZE = 4
# Name, environment, and mean CPU use in percent over the last day.
INSTANCES = {
    "i-0a41": ("api-prod", "production", 58),
    "i-0b72": ("api-staging", "staging", 2),
    "i-0c19": ("db-prod", "production", 41),
    "i-0d85": ("worker-staging", "staging", 64),
    "i-0e33": ("search-staging", "staging", 1),
    "i-0f60": ("render-box", "dev", 37),
    "i-1a27": ("demo-old", "dev", 0),
}
# Name, gigabytes, and the instance that it is attached to.
VOLUMES: dict[str, tuple[str, int, str | None]] = {
    "vol-21c": ("pg-data", 512, "i-0c19"),
    "vol-34f": ("api-logs", 128, "i-0a41"),
    "vol-48a": ("import-scratch", 64, None),
    "vol-55d": ("render-cache", 192, "i-0f60"),
    "vol-67e": ("old-uploads", 256, None),
    "vol-73b": ("search-index", 128, "i-0e33"),
}
# Volume, day, and gigabytes.
SNAPSHOTS = {
    "snap-a10": ("vol-21c", "2034-03-01", 310),
    "snap-b26": ("vol-34f", "2034-01-18", 44),
    "snap-c37": ("vol-55d", "2033-11-09", 150),
    "snap-d42": ("vol-21c", "2034-04-01", 322),
    "snap-e58": ("vol-73b", "2034-02-12", 71),
    "snap-f63": ("vol-34f", "2033-09-27", 39),
    "snap-g79": ("vol-67e", "2033-12-05", 204),
    "snap-h84": ("vol-21c", "2034-05-01", 338),
    "snap-j95": ("vol-55d", "2033-06-14", 97),
    "snap-k07": ("vol-73b", "2034-04-20", 76),
}


def list_instances() -> object:
    return [
        {"InstanceId": key, "Name": name, "Environment": environment, "State": "running"}
        for key, (name, environment, _) in INSTANCES.items()
    ]


def get_instance_metrics(instance_id: str) -> object:
    cpu = by_id(instance_id, INSTANCES, "instance")[2]
    return {"InstanceId": instance_id, "MeanCpuPercent": cpu, "Period": "24h"}


def get_instance_cost(instance_id: str) -> object:
    name, environment, _ = by_id(instance_id, INSTANCES, "instance")
    dollars = 17 * len(name) + (240 if environment == "production" else 0)
    return {"InstanceId": instance_id, "LastMonthUsd": dollars}


def list_volumes() -> object:
    return [
        {"VolumeId": key, "Name": name, "SizeGb": size, "AttachedTo": instance}
        for key, (name, size, instance) in VOLUMES.items()
    ]


def list_snapshots(page_token: str = "") -> object:
    starts = {f"tok-{start * 1733:x}": start for start in range(0, len(SNAPSHOTS), PAGE_SIZE)}
    start = by_id(page_token, starts, "page") if page_token else 0
    rows = [
        {"SnapshotId": key, "VolumeId": volume, "Created": day, "SizeGb": size}
        for key, (volume, day, size) in SNAPSHOTS.items()
    ]
    following = next((token for token, place in starts.items() if place > start), None)
    return {"Snapshots": rows[start : start + PAGE_SIZE], "NextPageToken": following}


def stop_instance(instance_id: str) -> object:
    by_id(instance_id, INSTANCES, "instance")
    return {"Stopped": instance_id}


def reboot_instance(instance_id: str) -> object:
    by_id(instance_id, INSTANCES, "instance")
    return {"Rebooted": instance_id}


def terminate_instance(instance_id: str) -> object:
    by_id(instance_id, INSTANCES, "instance")
    return {"Terminated": instance_id}


def rename_instance(instance_id: str, name: str) -> object:
    by_id(instance_id, INSTANCES, "instance")
    return {"Renamed": instance_id, "Name": name}


def resize_volume(volume_id: str, size_gb: int) -> object:
    size = by_id(volume_id, VOLUMES, "volume")[1]
    if size_gb <= size:
        sys.exit(f"InvalidSize: the volume has {size} GB and can only grow.")
    if size_gb % 64:
        sys.exit("InvalidSize: the size must be a multiple of 64 GB. Nothing was changed.")
    return {"Resized": volume_id, "SizeGb": size_gb}


def detach_volume(volume_id: str) -> object:
    if by_id(volume_id, VOLUMES, "volume")[2] is None:
        sys.exit("IncorrectState: the volume is not attached.")
    return {"Detached": volume_id}


def delete_volume(volume_id: str) -> object:
    instance = by_id(volume_id, VOLUMES, "volume")[2]
    if instance is not None:
        sys.exit(f"VolumeInUse: the volume is attached to {instance}.")
    return {"DeletedVolume": volume_id}


def create_snapshot(volume_id: str) -> object:
    by_id(volume_id, VOLUMES, "volume")
    return {"SnapshotOf": volume_id, "SnapshotId": f"snap-n{volume_id[4:]}", "State": "completed"}


def delete_snapshot(snapshot_id: str) -> object:
    by_id(snapshot_id, SNAPSHOTS, "snapshot")
    return {"DeletedSnapshot": snapshot_id}


if __name__ == "__main__":
    serve(
        list_instances,
        get_instance_metrics,
        get_instance_cost,
        list_volumes,
        list_snapshots,
        stop_instance,
        reboot_instance,
        terminate_instance,
        rename_instance,
        resize_volume,
        detach_volume,
        delete_volume,
        create_snapshot,
        delete_snapshot,
    )

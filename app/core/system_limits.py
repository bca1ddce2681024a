"""The memory and CPU cores that this process may use, on a host, in a container or in a systemd unit."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

FILESYSTEM_ROOT = Path("/")
MEMORY_LIMIT_FILENAMES = ("memory.max", "memory.high", "memory.limit_in_bytes")  # the last is cgroup v1's
CPU_QUOTA_FILENAMES = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")  # both numbers in v2, and one each in v1
MOUNT_PATTERN = re.compile(r"\S+ \S+ \S+ (?P<root>\S+) (?P<path>\S+) .* - (?P<type>cgroup2?) \S* (?P<options>\S+)")


def get_memory_limit(root: Path = FILESYSTEM_ROOT) -> int:
    """Return the smallest of the physical memory and the cgroup limits, in bytes. `root` contains /proc and /sys."""
    import psutil  # only needed if the `memory` setting is omitted

    limits = [psutil.virtual_memory().total]
    for directory in _list_cgroup_directories("memory", root):
        limits += _read_integers(directory, MEMORY_LIMIT_FILENAMES)
    return min(limits)


def count_available_cores(root: Path = FILESYSTEM_ROOT) -> int:
    """BLAS's thread count reflects the CPU affinity and the thread variables, but not a cgroup's CPU quota."""
    from threadpoolctl import threadpool_info  # only needed by a server

    counts = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"] or [os.cpu_count() or 1]
    for directory in _list_cgroup_directories("cpu", root):
        match _read_integers(directory, CPU_QUOTA_FILENAMES):
            case [quota, period]:
                counts.append(math.ceil(quota / period))
    return min(counts)


def _list_cgroup_directories(controller: str, root: Path) -> Iterator[Path]:
    """Yield the directories of this process's cgroup and of its visible ancestors, whose limits all apply."""
    cgroup_paths = {}  # by the filesystem type of the hierarchy
    for line in _read_text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            cgroup_paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for mount in MOUNT_PATTERN.finditer(_read_text(root / "proc/self/mountinfo")):
        if mount["type"] == "cgroup2" or controller in mount["options"].split(","):
            # A container mounts only its own subtree, which starts at `mount_root`.
            mount_root, mount_point = _unescape_path(mount["root"]), root / _unescape_path(mount["path"]).lstrip("/")
            cgroup_path = cgroup_paths.get(mount["type"], PurePosixPath())
            parts = cgroup_path.relative_to(mount_root).parts if cgroup_path.is_relative_to(mount_root) else ()
            yield from (mount_point.joinpath(*parts[:depth]) for depth in range(len(parts) + 1))


def _unescape_path(path: str) -> str:
    """mountinfo writes whitespace and backslashes as octal escapes."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path)


def _read_integers(directory: Path, filenames: tuple[str, ...]) -> list[int]:
    """Return the integers in those of `filenames` that exist. An unset limit is "max" or -1, which is skipped."""
    return [int(word) for filename in filenames for word in _read_text(directory / filename).split() if word.isdigit()]


def _read_text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""

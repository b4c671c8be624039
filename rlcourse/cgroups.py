"""The memory and cores that Linux's control groups allow: a container's, or a Slurm job's.

psutil and `os` report the whole machine's. Each function gives infinity where there is no limit.
"""

import math
from collections.abc import Iterator
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def free_memory() -> float:
    """In bytes. Cached files count as free, since the kernel drops them when it needs the room."""
    free = math.inf
    for group in _groups("memory"):
        limit = _words(group, "memory.max", "memory.limit_in_bytes")
        usage = _words(group, "memory.current", "memory.usage_in_bytes")
        if limit and usage and limit != ["max"]:
            words = _words(group, "memory.stat")
            stat = dict(zip(words[::2], words[1::2], strict=True))
            cached = sum(
                int(stat.get(f"total_{name}", stat.get(name, 0)))
                for name in ("active_file", "inactive_file")
            )
            free = min(free, max(0, int(limit[0]) - int(usage[0]) + cached))
    return free


def cores() -> float:
    allowed = math.inf
    for group in _groups("cpu"):
        words = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(words) == 2 and words[0] not in ("max", "-1"):
            allowed = min(allowed, int(words[0]) / int(words[1]))
    return allowed


def _groups(controller: str) -> Iterator[Path]:
    """Our group and those above it, whose limits all hold. Version 2 names no controller."""
    for membership in _read(MEMBERSHIPS).splitlines():
        _, controllers, path = membership.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (MOUNT / controllers / group for group in (own, *own.parents))


def _words(group: Path, *names: str) -> list[str]:
    """Of the files that exist. The two versions of cgroups name them differently."""
    return [word for name in names for word in _read(group / name).split()]


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="surrogateescape")
    except OSError:
        return ""

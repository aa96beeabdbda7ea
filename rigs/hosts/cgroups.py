"""The cgroups that hold a host's processes. A group is one directory in each hierarchy."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from rigs.timeouts import eventually

ROOT = Path("/sys/fs/cgroup")
#: cgroup v2 has one hierarchy for all controllers.
IS_V2 = (ROOT / "cgroup.controllers").exists()
#: What the kubelet needs of it.
V2_CONTROLLERS = ("cpu", "cpuset", "io", "memory", "pids")

#: Six times the usual, since an etcd that other work starves loses its leader.
_CPU_PRIORITIES = {"cpu.shares": 6144, "cpu.weight": 600}


def own() -> dict[str, Path]:
    """This process's group, by the controllers of each hierarchy; none means cgroup v2."""
    group = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        group[controllers] = ROOT / mount_name(controllers) / path.lstrip("/")
    return group


def parent() -> list[Path]:
    """Where a rig's group goes. In v2 only the root can have both processes and children."""
    return [ROOT] if IS_V2 else list(own().values())


def mount_name(controllers: str) -> str:
    return controllers.removeprefix("name=") or "unified"


def create(group: list[Path]) -> None:
    for directory in group:
        if IS_V2:
            _enable_for_children(directory.parent, V2_CONTROLLERS)
        directory.mkdir()
        # A new cpuset of v1 is empty, and takes no process.
        for name in () if IS_V2 else ("cpuset.cpus", "cpuset.mems"):
            if (directory / name).exists():
                (directory / name).write_text((directory.parent / name).read_text())
        for name, priority in _CPU_PRIORITIES.items():
            if (directory / name).exists():
                (directory / name).write_text(str(priority))


def limit_cpus(group: list[Path], count: int) -> None:
    cpus = sorted(os.sched_getaffinity(0))[:count]
    [limit] = filter(Path.exists, (directory / "cpuset.cpus" for directory in group))
    limit.write_text(",".join(map(str, cpus)))


def join(group: list[Path], has_memory: bool) -> None:
    """In v2 the process goes one level down, where it has only the controllers that it may see."""
    if IS_V2:
        [directory] = group
        visible = tuple(name for name in V2_CONTROLLERS if has_memory or name != "memory")
        _enable_for_children(directory, visible)
        group = [directory / "root"]
        group[0].mkdir()
    for directory in group:
        (directory / "cgroup.procs").write_text(str(os.getpid()))


def _enable_for_children(directory: Path, controllers: tuple[str, ...]) -> None:
    (directory / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def remove(group: list[Path]) -> None:
    """Kills whatever runs in the group or below it."""
    eventually(
        lambda: sum(not _try_to_remove(directory) for directory in group) == 0, "processes to exit"
    )


def _try_to_remove(top: Path) -> bool:
    for directory, _, _ in os.walk(top, topdown=False):
        with suppress(OSError):
            for pid in map(int, Path(directory, "cgroup.procs").read_text().split()):
                # A process of another PID namespace is listed as 0, which kill reads as our group.
                if pid > 0:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            Path(directory).rmdir()
    return not top.exists()

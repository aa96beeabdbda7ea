"""Installs a bare Debian server into a directory."""

from collections.abc import Sequence
from pathlib import Path

from ..commands import run
from . import apt

SOURCE = Path(__file__)

_PACKAGES = (
    "ca-certificates,curl,dbus,iproute2,kmod,openssh-server,procps,python3,python3-apt,sudo,"
    "systemd,systemd-sysv"
)

#: These would start work in the middle of a test.
_TIMERS = ("apt-daily", "apt-daily-upgrade", "dpkg-db-backup", "e2scrub_all", "fstrim")


def install(root: Path, scratch: Path, suite: str, more_packages: Sequence[str] = ()) -> None:
    (scratch / "apt.conf").write_text(apt.transport_settings() + 'Acquire::Retries "3";\n')
    # In namespaces of its own, an interrupted run leaves no mount and no process.
    isolated = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    run(
        *["setpriv", "--pdeathsig=KILL", *isolated, "mmdebstrap", "--mode=root", "--variant=apt"],
        f"--include={','.join([_PACKAGES, *more_packages])}",
        f"--aptopt={scratch / 'apt.conf'}",
        "--dpkgopt=force-unsafe-io",
        *[f"--dpkgopt=path-exclude=/usr/share/{each}/*" for each in ("doc", "locale", "man")],
        suite,
        root,
        apt.source_line(suite),
    )
    _forget_this_machine(root)
    mask(root, [f"{name}.timer" for name in _TIMERS])


def mask(root: Path, units: Sequence[str]) -> None:
    for unit in units:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")


def _forget_this_machine(root: Path) -> None:
    patterns = ("apt/sources.list", "apt/apt.conf.d/99mmdebstrap", "ssh/ssh_host_*")
    for pattern in (*patterns, "hostname", "resolv.conf"):
        for path in (root / "etc").glob(pattern):
            path.unlink()

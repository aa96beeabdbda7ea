"""The disk image of a bare Debian server, with no address, user, host key or container runtime."""

import shutil
from pathlib import Path

from ..commands import run
from . import bootstrap
from .cache import Cache

SUITES = {12: "bookworm", 13: "trixie"}

#: Replaces the module directory of the running kernel, whose version the image cannot know.
MODULES = "0.0.0"

#: These would reach for the shared kernel or for hardware.
_MASKED_UNITS = (
    "console-getty.service",
    "dev-hugepages.mount",
    "e2scrub_reap.service",
    "getty.target",
    "proc-sys-fs-binfmt_misc.automount",
    "proc-sys-fs-binfmt_misc.mount",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journald-audit.socket",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-remount-fs.service",
)

_BUILT_IN_MODULES = ("overlay", "br_netfilter", "nf_conntrack")


def system(cache: Cache, debian: int) -> Path:
    def build(root: Path, scratch: Path) -> None:
        bootstrap.install(root, scratch, SUITES[debian])
        _suit_a_shared_kernel(root)

    return cache.artifact(f"debian-{debian}", [Path(__file__), bootstrap.SOURCE], build)


def _suit_a_shared_kernel(root: Path) -> None:
    bootstrap.mask(root, _MASKED_UNITS)
    # Debian's defaults are global keys, on which `sysctl --system` would fail.
    shutil.rmtree(root / "usr/lib/sysctl.d", ignore_errors=True)
    modules = root / "usr/lib/modules" / MODULES
    modules.mkdir(parents=True)
    (modules / "modules.builtin").write_text("".join(f"{m}.ko\n" for m in _BUILT_IN_MODULES))
    run("chroot", root, "/usr/sbin/depmod", MODULES)

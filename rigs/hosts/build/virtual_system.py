"""The files of a virtual machine: Debian with its stock kernel, and what namespaces cannot have."""

from pathlib import Path

from ..commands import run
from . import bootstrap
from .cache import Cache
from .system import SUITES

DEBIAN = 13

_PACKAGES = ("apparmor", "linux-image-amd64", "systemd-resolved", "systemd-zram-generator", "udev")

#: resolved would otherwise ask public servers, and every neighbour.
_RESOLVED = "[Resolve]\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\n"


def virtual_system(cache: Cache, user: str) -> Path:
    def build(root: Path, scratch: Path) -> None:
        bootstrap.install(root, scratch, SUITES[DEBIAN], _PACKAGES)
        # A power cut must lose only what it would lose on a real host.
        options = root / "etc/dpkg/dpkg.cfg.d/99mmdebstrap"
        options.write_text(options.read_text().replace("force-unsafe-io\n", ""))
        (root / "etc/fstab").write_text("/dev/vda / ext4 defaults 0 1\n")
        (root / "etc/systemd/resolved.conf").write_text(_RESOLVED)
        (root / "etc/resolv.conf").unlink(missing_ok=True)
        (root / "etc/resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
        run("chroot", root, "systemctl", "enable", "systemd-networkd")
        # useradd's own placeholder would lock the account.
        run("chroot", root, "useradd", "--create-home", "--shell=/bin/bash", "--password=*", user)
        (root / "etc/sudoers.d" / user).write_text(f"{user} ALL=(ALL) NOPASSWD:ALL\n")

    return cache.artifact("virtual", [Path(__file__), bootstrap.SOURCE, user], build)

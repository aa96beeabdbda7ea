"""A repository with the layout of Docker's, whose containerd.io is made of Debian's packages."""

import hashlib
import re
import shutil
from email.utils import formatdate
from pathlib import Path

from ..commands import run
from . import repository
from .cache import Cache
from .packages import containerd_2, debian_packages
from .system import SUITES

_REPLACED = "containerd, runc"


def docker_repository(cache: Cache) -> Path:
    [containerd] = containerd_2(cache).glob("containerd_*")
    [runc] = debian_packages(cache, 12).glob("runc_*")
    key = repository.signing_key(cache)

    def build(directory: Path, scratch: Path) -> None:
        root = directory / "linux/debian"
        (root / "pool").mkdir(parents=True)
        _pack(containerd, runc, scratch / "containerd.io", root / "pool")
        packages = run("dpkg-scanpackages", "pool", cwd=root).encode()
        for suite in SUITES.values():
            _index(root / "dists" / suite, packages, key)
            shutil.move(root / "dists" / suite / "Release.key", root / "gpg")

    return cache.artifact("docker", [Path(__file__), *map(str, [containerd, runc, key])], build)


def _pack(containerd: Path, runc: Path, tree: Path, pool: Path) -> None:
    """Like Docker's package, it replaces both of Debian's, and turns the CRI plugin off."""
    run("dpkg-deb", "--raw-extract", containerd, tree)
    run("dpkg-deb", "--extract", runc, tree)
    (tree / "etc/containerd/config.toml").write_text('disabled_plugins = ["cri"]\n')
    (tree / "DEBIAN/md5sums").unlink()
    control = (tree / "DEBIAN/control").read_text()
    control = re.sub(r"(?m)^(Package|Depends|Breaks|Conflicts|Provides|Replaces):.*\n", "", control)
    fields = {"Package": tree.name, "Depends": "libc6, libseccomp2"}
    fields |= dict.fromkeys(("Conflicts", "Provides", "Replaces"), _REPLACED)
    header = "".join(f"{name}: {value}\n" for name, value in fields.items())
    (tree / "DEBIAN/control").write_text(header + control)
    run("dpkg-deb", "--build", "-Znone", "--root-owner-group", tree, pool)


def _index(directory: Path, packages: bytes, key: Path) -> None:
    path = "stable/binary-amd64/Packages"
    (directory / path).parent.mkdir(parents=True)
    (directory / path).write_bytes(packages)
    checksum = f"{hashlib.sha256(packages).hexdigest()} {len(packages)} {path}"
    header = f"Suite: {directory.name}\nComponents: stable\nDate: {formatdate(usegmt=True)}\n"
    (directory / "Release").write_text(f"{header}SHA256:\n {checksum}\n")
    repository.sign(directory, key)

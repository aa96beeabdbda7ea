"""A host's disk: a shared image, and over it the host's own changes."""

import os
import shutil
import uuid
from pathlib import Path

from . import kernel
from .build.system import MODULES
from .commands import run
from .network import MIRROR_ADDRESS

_HOST_KEY = "etc/ssh/ssh_host_ed25519_key"

#: containerd stacks overlays here, which cannot be done on an overlay.
_PLAIN_DIRECTORIES = ("containerd", "kubelet")


def create(directory: Path, hostname: str, repositories: list[str], files: dict[str, str]) -> None:
    modules = directory / "changes/usr/lib/modules"
    modules.mkdir(parents=True)
    (modules / os.uname().release).symlink_to(MODULES)
    # Nothing listens there, so look-ups fail at once.
    files = {"/etc/resolv.conf": f"nameserver {MIRROR_ADDRESS}\n", **files}
    # kubeadm checks the kernel's configuration, which a stock kernel does not have in /proc.
    config = Path(f"/boot/config-{os.uname().release}")
    if config.exists():
        files[str(config)] = config.read_text()
    write_identity(directory, hostname, repositories, files)


def write_identity(
    directory: Path, hostname: str, repositories: list[str], files: dict[str, str]
) -> None:
    """Writes what sets the host apart from its image."""
    changes = directory / "changes"
    contents = {
        "/etc/apt/sources.list": "".join(f"deb [trusted=yes] {url} ./\n" for url in repositories),
        "/etc/hostname": f"{hostname}\n",
        "/etc/hosts": f"127.0.0.1 localhost\n127.0.1.1 {hostname}\n",
        "/etc/machine-id": f"{uuid.uuid4().hex}\n",
        "/etc/ssh/sshd_config.d/rig.conf": f"HostKey /{_HOST_KEY}\nPasswordAuthentication no\n",
        **files,
    }
    for name, content in contents.items():
        path = changes / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    # Whatever the caller's umask is, users other than root must be able to read these.
    run("chmod", "--recursive", "u=rwX,go=rX", changes)
    run("ssh-keygen", "-t", "ed25519", "-N", "", "-C", hostname, "-f", changes / _HOST_KEY)


def host_key(directory: Path) -> str:
    return " ".join((directory / "changes" / f"{_HOST_KEY}.pub").read_text().split()[:2])


def mount(directory: Path, image: Path) -> Path:
    root, work = directory / "root", directory / "work"
    # A volatile overlay skips every sync, and is mounted again only with a new work directory.
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    root.mkdir(exist_ok=True)
    # Relative paths keep commas and colons in the directory's name out of the options.
    os.chdir(directory)
    options = f"lowerdir={image},upperdir=changes,workdir=work,volatile"
    kernel.mount("overlay", root, "overlay", options=options)
    for name in _PLAIN_DIRECTORIES:
        (directory / name).mkdir(exist_ok=True)
        (root / "var/lib" / name).mkdir(exist_ok=True)
        kernel.mount(directory / name, root / "var/lib" / name, flags=kernel.BIND)
    return root

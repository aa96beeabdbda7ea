"""Restores a snapshot as the data of a new single-member etcd, with the tool in etcd's image."""

import json
import re
import secrets
import time
from pathlib import Path

from ansible.module_utils.node import containers, files
from ansible.module_utils.node.commands import StepError, run

#: etcd 3.6 has `snapshot restore` only in etcdutl, which its images before this tag lack.
_FIRST_TAG_WITH_ETCDUTL = "3.6.5-0"
#: More than a cluster writes, and yet revisions stay exact as JSON numbers for millennia.
_REVISIONS_PER_SECOND = 10_000
_FALLBACK_BUMP = 1_000_000_000


def restore(snapshot: Path, data: Path, config: str, name: str, address: str) -> None:
    """`data` is a new directory beside the snapshot. `config` is the kubeadm configuration."""
    directory = snapshot.parent
    image, tool = find_tool(config, directory)
    status = containers.run_once(
        image, directory, tool, "snapshot", "status", snapshot, "-w", "json"
    )
    peer = f"https://{address}:2380"
    options = {
        "data-dir": data,
        "name": name,
        "initial-cluster": f"{name}={peer}",
        "initial-advertise-peer-urls": peer,
        # This gives a new cluster id, so that an old member that comes back is rejected.
        "initial-cluster-token": secrets.token_hex(8),
        "bump-revision": bump(json.loads(status)["revision"], time.time()),
        "mark-compacted": "true",
    }
    flags = (f"--{option}={value}" for option, value in options.items())
    containers.run_once(image, directory, tool, "snapshot", "restore", snapshot, *flags)


def bump(revision: int, now: float) -> int:
    """How far to raise the revision. Watchers drop their caches only for an unseen revision.

    A fixed amount would be too small in a second restore, so the new revision follows the clock.
    """
    ahead = int(now) * _REVISIONS_PER_SECOND - revision
    return ahead if ahead > 0 else _FALLBACK_BUMP


def find_tool(config: str, directory: Path) -> tuple[str, str]:
    """Returns an image, pulled if necessary, and the program in it that restores snapshots."""
    image = _pull(config)
    for tool in ("etcdutl", "etcdctl"):
        try:
            usage = containers.run_once(image, directory, tool, "snapshot", "restore", "--help")
        except StepError:
            continue
        if "--bump-revision" in usage:
            return image, tool
    section = "\netcd:\n  local:\n"
    tagged = f"{section}    imageTag: {_FIRST_TAG_WITH_ETCDUTL}\n"
    return _pull(config.replace(section, tagged, 1)), "etcdutl"


def _pull(config: str) -> str:
    """Pulls through kubeadm, which uses the registry mirrors. Returns etcd's image."""
    with files.secret_file("images.yaml", config) as path:
        listed = run("kubeadm", "config", "images", "list", "--config", path)
        [image] = re.findall(r"\S+/etcd:\S+", listed)
        if not containers.has_image(image):
            run("kubeadm", "config", "images", "pull", "--config", path)
    return str(image)

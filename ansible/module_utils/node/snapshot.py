"""Makes a snapshot into the data of a new etcd of one member, with the tool in etcd's image."""

import json
import re
import secrets
import time
from pathlib import Path

from ansible.module_utils.node import containers, files
from ansible.module_utils.node.commands import StepError, run

#: 3.6 has `snapshot restore` only in etcdutl, which the images before this one lack.
_FIRST_TAG_WITH_ETCDUTL = "3.6.5-0"
#: More than a cluster writes. Revisions then stay within JSON's exact numbers for millennia.
_REVISIONS_A_SECOND = 10_000
_LEAST_BUMP = 1_000_000_000


def restore(snapshot: Path, data: Path, config: str, name: str, address: str) -> None:
    """`data` is a new folder beside the snapshot. `config` is kubeadm's."""
    folder = snapshot.parent
    image, tool = find_tool(config, folder)
    status = containers.run_once(image, folder, tool, "snapshot", "status", snapshot, "-w", "json")
    peer = f"https://{address}:2380"
    options = {
        "data-dir": data,
        "name": name,
        "initial-cluster": f"{name}={peer}",
        "initial-advertise-peer-urls": peer,
        # The cluster's id follows from it, so that an old member which comes back is turned away.
        "initial-cluster-token": secrets.token_hex(8),
        "bump-revision": bump(json.loads(status)["revision"], time.time()),
        "mark-compacted": "true",
    }
    flags = (f"--{option}={value}" for option, value in options.items())
    containers.run_once(image, folder, tool, "snapshot", "restore", snapshot, *flags)


def bump(revision: int, now: float) -> int:
    """Watchers keep their caches unless the revision passes all that they have seen.

    A fixed amount would fall short in a second restore, so the new revision follows the clock.
    """
    ahead = int(now) * _REVISIONS_A_SECOND - revision
    return ahead if ahead > 0 else _LEAST_BUMP


def find_tool(config: str, folder: Path) -> tuple[str, str]:
    """The image, which is pulled if need be, and the program in it."""
    image = _pull(config)
    for tool in ("etcdutl", "etcdctl"):
        try:
            usage = containers.run_once(image, folder, tool, "snapshot", "restore", "--help")
        except StepError:
            continue
        if "--bump-revision" in usage:
            return image, tool
    kind = "\nkind: ClusterConfiguration\n"
    tagged = f"{kind}etcd: {{local: {{imageTag: {_FIRST_TAG_WITH_ETCDUTL}}}}}\n"
    return _pull(config.replace(kind, tagged, 1)), "etcdutl"


def _pull(config: str) -> str:
    """Through kubeadm, and so through the registry mirrors. Returns etcd's image."""
    with files.secret_file("images.yaml", config) as path:
        listed = run("kubeadm", "config", "images", "list", "--config", path)
        [image] = re.findall(r"\S+/etcd:\S+", listed)
        if not containers.has_image(image):
            run("kubeadm", "config", "images", "pull", "--config", path)
    return str(image)

"""Writes all that a restore needs to one private file on this control plane, or nothing."""

import base64
import json
import re
import shutil
import tempfile
from datetime import datetime, timezone
from pathlib import Path

from ansible.module_utils.node import api, archive, files, membership
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.module import FLAG, TEXT, Json, serve

#: kubeadm issues these for each host, from the authorities.
_OF_THIS_HOST = re.compile(
    r"pki/(apiserver(-etcd-client|-kubelet-client)?|front-proxy-client"
    r"|etcd/(healthcheck-client|peer|server))\.(crt|key)"
)


def back_up(path: str, even_without_quorum: bool) -> Json:
    record, target = membership.record(), Path(path)
    if not membership.is_joined() or record["role"] != "control plane":
        raise StepError("the host is no control plane of a cluster")
    status = api.etcd().send("POST", "/v3/maintenance/status", {})
    facts = {
        "created": f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}",
        "cluster": json.loads(_setting("kubeadm.yaml", r"(?m)^clusterName: (.+)")),
        "kubernetes": _setting("manifests/kube-apiserver.yaml", r"image: \S+:v(\d+\.\d+\.\d+)"),
        "fixed": record["fixed"],
        "node": record["name"],
        "etcd": status["version"],
        "quorum": _catch_up(even_without_quorum),
    }
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _check_room(target.parent, int(status["dbSize"]))
    # It has no name, so a run that is killed leaves nothing.
    with tempfile.TemporaryFile(dir=target.parent) as snapshot:
        for message in api.etcd().stream("/v3/maintenance/snapshot"):
            snapshot.write(base64.b64decode(message.get("blob", "")))
        try:
            manifest = archive.write(target, facts, snapshot, _shared_files())
        except archive.ArchiveError as error:
            raise StepError(f"the backup was discarded, because {error}") from None
    return {"changed": True, "msg": path, "manifest": manifest}


def _setting(name: str, pattern: str) -> str:
    found = re.search(pattern, files.read(KUBERNETES / name))
    if not found:
        raise StepError(f"{KUBERNETES / name} is missing, or is not as kubeadm and `up` wrote it")
    return found[1]


def _catch_up(may_fail: bool) -> bool:
    """A snapshot is one member's own view. This read returns once it has all that was agreed."""
    try:
        api.etcd(patience=15).send("POST", "/v3/kv/range", {"key": "AA=="})
    except api.ApiError as error:
        if may_fail:
            return False
        raise StepError(f"etcd has no quorum, so a backup might be out of date: {error}") from None
    return True


def _check_room(folder: Path, database: int) -> None:
    """A full disk would stop etcd itself. The snapshot and the archive exist at the same time."""
    needed, free = 2 * database + (256 << 20), shutil.disk_usage(folder).free
    if free < needed:
        raise StepError(f"a backup needs {needed >> 20} MiB in {folder}, which has {free >> 20}")


def _shared_files() -> dict[str, Path]:
    """With the user's own, such as the keys that encrypt Secrets."""
    paths = sorted(path for path in (KUBERNETES / "pki").rglob("*") if path.is_file())
    named = {str(path.relative_to(KUBERNETES)): path for path in paths}
    return {name: path for name, path in named.items() if not _OF_THIS_HOST.fullmatch(name)}


if __name__ == "__main__":
    serve(back_up, {"path": TEXT, "even_without_quorum": FLAG})

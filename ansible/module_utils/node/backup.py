"""Writes a backup of etcd and the cluster's keys to a private file on this control plane node."""

import base64
import json
import re
import shutil
import tempfile
from datetime import datetime, timezone
from pathlib import Path
from typing import IO, Any

from ansible.module_utils.node import age, api, archive, encryption, files, manifests, membership
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.files import KUBERNETES

_DATABASE = Path("/var/lib/etcd/member/snap/db")


def write(target: Path, recipients: list[str], even_without_quorum: bool) -> dict[str, Any]:
    """Returns the manifest. With `recipients`, the file is encrypted for them with age."""
    facts = _describe(even_without_quorum)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for abandoned in files.glob(f"{target.parent}/{files.PARTIAL}*"):
        abandoned.unlink()
    _check_free_space(target.parent, _DATABASE.stat().st_size)
    # These two files have no name, so a killed run cannot leave them behind.
    with tempfile.TemporaryFile(dir=target.parent) as plain:
        with tempfile.TemporaryFile(dir=target.parent) as snapshot:
            if facts["quorum"]:
                _stream_snapshot(snapshot)
            else:
                _copy_database(snapshot)
            try:
                manifest = archive.write(plain, facts, snapshot, shared_files())
            except archive.ArchiveError as error:
                raise StepError(f"the backup was discarded, because {error}") from None
        plain.seek(0)
        with files.replacing(target, 0o600) as file:
            if recipients:
                age.encrypt(plain, file, recipients)
            else:
                shutil.copyfileobj(plain, file)
    return manifest


def _describe(even_without_quorum: bool) -> dict[str, Any]:
    record = membership.record()
    if not membership.is_joined() or record["role"] != "control plane":
        raise StepError("the host is not a control plane node of a cluster")
    if encryption.is_in_use() and not encryption.read():
        raise StepError(f"{encryption.CONFIG} is missing, so a backup's Secrets could not be read")
    peer_urls = _peer_urls(even_without_quorum)
    has_quorum = bool(peer_urls)
    if not has_quorum:
        peer_urls = _setting("manifests/etcd.yaml", r"--initial-cluster=(.+)")
    return {
        "created": f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}",
        "cluster": cluster_name(),
        "kubernetes": _setting("manifests/kube-apiserver.yaml", r"image: \S+:v(\d+\.\d+\.\d+)"),
        "fixed": record["fixed"],
        "encrypted": bool(manifests.flag(manifests.API_SERVER, encryption.FLAG)),
        "node": record["name"],
        "quorum": has_quorum,
        "members": re.findall(r"https://([\d.]+):", peer_urls),
    }


def cluster_name() -> str:
    return str(json.loads(_setting("kubeadm.yaml", r"(?m)^clusterName: (.+)")))


def _setting(name: str, pattern: str) -> str:
    found = re.search(pattern, files.read(KUBERNETES / name))
    if not found:
        raise StepError(f"{KUBERNETES / name} is missing, or is not as kubeadm and `up` wrote it")
    return found[1]


def _peer_urls(may_fail: bool) -> str:
    """A linearizable read needs a quorum, and brings this member up to date for the snapshot."""
    try:
        listed = api.etcd(15).send("POST", "/v3/cluster/member/list", {"linearizable": True})
    except api.ApiError as error:
        if may_fail:
            return ""
        raise StepError(
            f"etcd is down or has no quorum, so no backup was created: {error}\n"
            "`backup --from NODE` copies one member's data, which may lack the latest writes"
        ) from None
    return " ".join(url for member in listed["members"] for url in member["peerURLs"])


def _stream_snapshot(snapshot: IO[bytes]) -> None:
    for message in api.etcd().stream("/v3/maintenance/snapshot"):
        snapshot.write(base64.b64decode(message.get("blob", "")))


def _copy_database(snapshot: IO[bytes]) -> None:
    """For an etcd that does not respond. The file is consistent between two writes."""
    before = _DATABASE.stat().st_mtime_ns
    with _DATABASE.open("rb") as database:
        shutil.copyfileobj(database, snapshot)
    if _DATABASE.stat().st_mtime_ns != before:
        raise StepError("etcd does not respond, but wrote to its file during the copy; try again")
    snapshot.seek(0)
    snapshot.write(bytes.fromhex(archive.checksum(snapshot)))


def _check_free_space(directory: Path, database: int) -> None:
    """A full disk would stop etcd itself. The snapshot exists at the same time as the archive."""
    needed, free = 2 * database + (256 << 20), shutil.disk_usage(directory).free
    if free < needed:
        raise StepError(f"a backup needs {needed >> 20} MiB in {directory}, which has {free >> 20}")


def shared_files() -> dict[str, Path]:
    """Includes the key that encrypts Secrets, and the user's custom files."""
    paths = sorted(path for path in (KUBERNETES / "pki").rglob("*") if path.is_file())
    named = {str(path.relative_to(KUBERNETES)): path for path in paths}
    return {name: path for name, path in named.items() if not archive.is_host_certificate(name)}

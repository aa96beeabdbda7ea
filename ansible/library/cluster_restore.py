import shutil
from pathlib import Path

from ansible.module_utils.node import api, archive, cluster, encryption, files, membership, snapshot
from ansible.module_utils.node.commands import StepError, run
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.module import MAP, NUMBER, TEXT, TEXTS, Json, run_module

DOCUMENTATION = """
module: cluster_restore
short_description: &summary >-
  Restores a backup on a blank host, which becomes the cluster's only control plane node
description: *summary
options:
  path:
    description: The archive on the host.
    type: str
    required: true
  config:
    description: The text of kubeadm's configuration.
    type: str
    required: true
  record:
    description: What the host records about itself in node.json.
    type: dict
    required: true
  stale_nodes:
    description: The Nodes to delete, besides those of the other control plane nodes.
    type: list
    elements: str
  timeout:
    description: How many seconds each wait may take.
    type: int
"""

#: The backup is unpacked on etcd's file system, so that one rename moves the data into place.
_ETCD = Path("/var/lib/etcd")
_UNPACKED = _ETCD / "restoring"


def restore(path: str, config: str, record: Json, stale_nodes: list[str], timeout: int) -> Json:
    # The probe has checked this, but the host may have changed since.
    if found := membership.cluster_files():
        raise StepError(f"the host is no longer blank: it has {found[0]}")
    # If a power cut left this directory, it would fail kubeadm's preflight checks.
    files.remove(_UNPACKED)
    with files.secret_file("init.yaml", config) as file:
        run("kubeadm", "init", "phase", "preflight", "--config", file)
        _place_data(Path(path), config, record)
        # Preflight has passed, and would now reject etcd's data. The backup has the add-ons.
        skipped = "--skip-phases=preflight,addon"
        run("kubeadm", "init", "--config", file, "--skip-token-print", skipped)
    client = api.kubernetes(retry_seconds=timeout)
    deleted = _delete_nodes(client, stale_nodes, record["name"])
    cluster.set_restored(client, True)
    encryption.note_use()
    membership.update_record(finished=True)
    return {"changed": True, "msg": f"deleted Nodes: {', '.join(deleted) or 'none'}"}


def _place_data(path: Path, config: str, record: Json) -> None:
    _ETCD.mkdir(mode=0o700, exist_ok=True)
    try:
        archive.unpack(path, _UNPACKED)
        data = _UNPACKED / "data"
        snapshot.restore(
            _UNPACKED / archive.SNAPSHOT, data, config, record["name"], record["address"]
        )
        ca = files.fingerprint(files.read(_UNPACKED / archive.CA))
        membership.update_record(**record, ca=ca, finished=False)
        shutil.copytree(_UNPACKED / "pki", KUBERNETES / "pki", dirs_exist_ok=True)
        if str(encryption.CONFIG) in config and not files.exists(_UNPACKED / encryption.IN_BACKUP):
            # The backup's Secrets are not encrypted. The next `up` changes that.
            encryption.write(encryption.with_new_key({encryption.IDENTITY: ""}))
        (data / "member").rename(_ETCD / "member")
    finally:
        files.remove(_UNPACKED)


def _delete_nodes(client: api.Client, stale: list[str], own: str) -> list[str]:
    """Every other control plane node is lost or has been reset, whatever its name was."""
    names = []
    for name, node in cluster.nodes(client).items():
        is_control_plane = "node-role.kubernetes.io/control-plane" in node["labels"]
        if name != own and (is_control_plane or name in stale):
            names.append(name)
    for name in names:
        client.delete(f"{api.NODES}/{name}")
        # Garbage collection is too slow: `kubeadm join` would look for etcd at these pods.
        for pod in client.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{name}"):
            path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
            client.delete(f"{path}?gracePeriodSeconds=0")
    return names


if __name__ == "__main__":
    texts = dict.fromkeys(("path", "config"), TEXT)
    run_module(restore, {**texts, "record": MAP, "stale_nodes": TEXTS, "timeout": NUMBER})

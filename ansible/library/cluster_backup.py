from datetime import datetime, timezone
from pathlib import Path

from ansible.module_utils.node import backup
from ansible.module_utils.node.module import FLAG, TEXT, TEXTS, Json, run_module

DOCUMENTATION = """
module: cluster_backup
short_description: &summary >-
  Writes a backup of etcd and the cluster's keys to a private file on this control plane node
description: *summary
options:
  path:
    description: The archive to write.
    type: str
    required: true
  recipients:
    description: The public keys for which age encrypts it. With none, it is not encrypted.
    type: list
    elements: str
  even_without_quorum:
    description: Copies this member's database file if etcd cannot give a snapshot.
    type: bool
  keep_existing:
    description: Renames an archive that is already at the path.
    type: bool
"""


def back_up(
    path: str, recipients: list[str], even_without_quorum: bool, keep_existing: bool
) -> Json:
    target = Path(path)
    if keep_existing and target.exists():
        written = datetime.fromtimestamp(target.stat().st_mtime, timezone.utc)
        target.rename(target.with_name(f"{written:%Y%m%dT%H%M%SZ}-{target.name}"))
    manifest = backup.write(target, recipients, even_without_quorum)
    return {"changed": True, "msg": path, "manifest": manifest}


if __name__ == "__main__":
    flags = dict.fromkeys(("even_without_quorum", "keep_existing"), FLAG)
    run_module(back_up, {"path": TEXT, "recipients": TEXTS, **flags})

import os
import shutil
from pathlib import Path

from ansible.module_utils.node import archive, files
from ansible.module_utils.node.module import NUMBER, TEXT, Json, run_module

DOCUMENTATION = """
module: backup_staged
short_description: &summary >-
  Puts a backup where the SSH user can download it, and returns its checksum
description: *summary
options:
  source:
    description: The backup on the host.
    type: str
    required: true
  path:
    description: Where to put it. It may be the source itself.
    type: str
    required: true
  owner:
    description: The SSH user's id.
    type: int
"""


def stage(source: str, path: str, owner: int) -> Json:
    target = Path(path)
    if source != path:
        with Path(source).open("rb") as stored, files.replacing(target, 0o600) as copy:
            shutil.copyfileobj(stored, copy)
    os.chown(target, owner, -1)
    with target.open("rb") as staged:
        return {"changed": True, "sha256": archive.checksum(staged)}


if __name__ == "__main__":
    run_module(stage, {"source": TEXT, "path": TEXT, "owner": NUMBER})

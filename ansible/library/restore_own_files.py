import shutil
from pathlib import Path

from ansible.module_utils.node import archive, files
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.module import TEXT, TEXTS, Json, run_module

DOCUMENTATION = """
module: restore_own_files
short_description: Restores the user's custom files from a backup's pki directory
description: >-
  `kubeadm join` omits them.
options:
  path:
    description: The archive on the host.
    type: str
    required: true
  names:
    description: The files' paths in it.
    type: list
    elements: str
"""


def place(path: str, names: list[str]) -> Json:
    unpacked = Path(path).with_name("unpacked")
    try:
        archive.unpack(Path(path), unpacked)
        for name in names:
            (KUBERNETES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(unpacked / name, KUBERNETES / name)
    finally:
        files.remove(unpacked)
    return {"changed": True, "msg": ", ".join(names)}


if __name__ == "__main__":
    run_module(place, {"path": TEXT, "names": TEXTS})

import base64
import json

from ansible.module_utils.node import archive, backup
from ansible.module_utils.node.module import Json, run_module

DOCUMENTATION = """
module: custom_files
short_description: Returns the files of the pki directory that `kubeadm join` does not copy
description: They are secret.
"""


def gather() -> Json:
    contents = {
        name: base64.b64encode(path.read_bytes()).decode()
        for name, path in backup.shared_files().items()
        if name not in archive.AUTHORITIES
    }
    return {"changed": False, "files": json.dumps(contents)}


if __name__ == "__main__":
    run_module(gather, {}, read_only=True)

from ansible.module_utils.node import files, membership
from ansible.module_utils.node.commands import run
from ansible.module_utils.node.membership import PENDING_CA
from ansible.module_utils.node.module import OPTIONAL_TEXT, TEXT, Json, run_module

DOCUMENTATION = """
module: cluster_ca
short_description: &summary >-
  Creates a new cluster's CA outside kubeadm's directory, and returns only its certificate
description: *summary
options:
  config:
    description: The text of kubeadm's configuration.
    type: str
    required: true
  keep:
    description: The fingerprint of a CA that an earlier run created and saved, and that is reused.
    type: str
"""


def create(config: str, keep: str) -> Json:
    is_new = not keep or membership.pending_ca() != keep
    if is_new:
        files.remove(PENDING_CA)
        # Without the node's address from --config, kubeadm needs a default route to choose one.
        kind = "\nkind: ClusterConfiguration\n"
        pending = config.replace(kind, f"{kind}certificatesDir: {PENDING_CA}\n", 1)
        with files.secret_file("ca.yaml", pending) as path:
            run("kubeadm", "init", "phase", "certs", "ca", "--config", path)
    return {"changed": is_new, "certificate": files.read(PENDING_CA / "ca.crt")}


if __name__ == "__main__":
    run_module(create, {"config": TEXT, "keep": OPTIONAL_TEXT})

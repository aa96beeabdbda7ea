import base64
import json

from ansible.module_utils.node import encryption, files, membership
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.files import KUBERNETES, secret_file
from ansible.module_utils.node.journal import run_kubeadm
from ansible.module_utils.node.membership import PENDING_CA
from ansible.module_utils.node.module import MAP, SECRET, TEXT, Json, run_module

DOCUMENTATION = """
module: kubeadm
short_description: &summary >-
  Runs `kubeadm init` or `kubeadm join` on a blank host, and records that it did
description: *summary
options:
  action:
    description: The command of kubeadm.
    type: str
    required: true
    choices: [init, join]
  config:
    description: The text of kubeadm's configuration.
    type: str
    required: true
  ca_certificate:
    description: The cluster's CA certificate.
    type: str
    required: true
  token:
    description: The bootstrap token, for a join.
    type: str
  certificate_key:
    description: The key of the uploaded certificates, for a control plane join.
    type: str
  custom_files:
    description: What the module `custom_files` has returned, for a control plane join.
    type: str
  record:
    description: What the host records about itself in node.json.
    type: dict
    required: true
"""


def bootstrap(
    action: str,
    config: str,
    ca_certificate: str,
    token: str | None,
    certificate_key: str | None,
    custom_files: str | None,
    record: Json,
) -> Json:
    # The probe has checked this, but the host may have changed since.
    if found := membership.cluster_files():
        raise StepError(f"the host is no longer blank: it has {found[0]}")
    ca = files.fingerprint(ca_certificate)
    if action == "init" and membership.pending_ca() != ca:
        raise StepError("another run is creating a cluster on this host")
    membership.update_record(**record, ca=ca, finished=False)
    if action == "init":
        _init(config)
    else:
        _place(json.loads(custom_files or "{}"))
        discovery = _discovery(record["endpoint"], ca_certificate, token or "")
        _join(_with_key(config, certificate_key), discovery)
    encryption.note_use()
    membership.update_record(finished=True)
    files.remove(PENDING_CA)
    return {"changed": True}


def _init(config: str) -> None:
    for name, mode in (("ca.crt", 0o644), ("ca.key", 0o600)):
        files.write(KUBERNETES / "pki" / name, files.read(PENDING_CA / name), mode)
    if str(encryption.CONFIG) in config:
        encryption.write(encryption.with_new_key({}))
    with secret_file("init.yaml", config) as path:
        run_kubeadm("init", "--config", path, "--skip-token-print")


def _place(custom_files: dict[str, str]) -> None:
    """A file that the user has put on this host stays as it is."""
    for name, content in custom_files.items():
        path = KUBERNETES / name
        if path == encryption.CONFIG or not files.exists(path):
            files.write(path, base64.b64decode(content), 0o600)


def _join(config: str, discovery: str) -> None:
    with secret_file("discovery.conf", discovery), secret_file("join.yaml", config) as path:
        run_kubeadm("join", "--config", path)


def _with_key(config: str, key: str | None) -> str:
    return config.replace("\n  certificateKey: CERTIFICATE_KEY\n", f'\n  certificateKey: "{key}"\n')


def _discovery(endpoint: str, ca_certificate: str, token: str) -> str:
    """With the CA in it, a join needs no anonymous request and no signed cluster-info."""
    cluster = {
        "server": f"https://{endpoint}",
        "certificate-authority-data": base64.b64encode(f"{ca_certificate}\n".encode()).decode(),
    }
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "join", "cluster": cluster}],
        "users": [{"name": "join", "user": {"token": token}}],
        "contexts": [{"name": "join", "context": {"cluster": "join", "user": "join"}}],
        "current-context": "join",
    }
    return json.dumps(kubeconfig)


if __name__ == "__main__":
    arguments = {
        "action": {**TEXT, "choices": ["init", "join"]},
        "config": TEXT,
        "ca_certificate": TEXT,
        "token": SECRET,
        "certificate_key": SECRET,
        "custom_files": SECRET,
        "record": MAP,
    }
    run_module(bootstrap, arguments)

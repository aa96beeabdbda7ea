from datetime import datetime, timedelta, timezone

from ansible.module_utils.node import api, cluster, files
from ansible.module_utils.node.commands import run
from ansible.module_utils.node.module import OPTIONAL_TEXT, SECRET, Json, run_module

DOCUMENTATION = """
module: join_credentials
short_description: &summary >-
  Creates or deletes a bootstrap token, and the encrypted certificates for control plane joins
description: *summary
options:
  state:
    description: Whether the credentials are to exist.
    type: str
    choices: [present, absent]
    default: present
  token:
    description: The bootstrap token.
    type: str
  certificate_key:
    description: The key that encrypts the certificates. Without it, none are uploaded.
    type: str
  config:
    description: The path of kubeadm's configuration.
    type: str
"""

_SECRETS = f"{api.SYSTEM}/secrets"
#: This matters only if the run is killed, because the token is deleted after the last join.
_LIFETIME = timedelta(hours=1)


def converge(state: str, token: str | None, certificate_key: str | None, config: str) -> Json:
    client = api.kubernetes()
    if state == "absent":
        return {"changed": _delete_credentials(client)}
    client.send("POST", _SECRETS, _token_secret(token or ""))
    if certificate_key:
        _upload_certificates(files.read(config), certificate_key)
    return {"changed": True}


def _token_secret(token: str) -> Json:
    identifier, secret = token.split(".")
    return {
        "metadata": {"name": f"bootstrap-token-{identifier}", "labels": {cluster.JOIN_LABEL: ""}},
        "type": "bootstrap.kubernetes.io/token",
        "stringData": {
            "token-id": identifier,
            "token-secret": secret,
            "expiration": f"{datetime.now(timezone.utc) + _LIFETIME:%Y-%m-%dT%H:%M:%SZ}",
            "usage-bootstrap-authentication": "true",
            "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
        },
    }


def _upload_certificates(config: str, key: str) -> None:
    kind = "\nkind: InitConfiguration\n"
    keyed = config.replace(kind, f'{kind}certificateKey: "{key}"\n', 1)
    with files.secret_file("upload.yaml", keyed) as path:
        options = ("--upload-certs", "--skip-certificate-key-print", "--config", str(path))
        run("kubeadm", "init", "phase", "upload-certs", *options)


def _delete_credentials(client: api.Client) -> bool:
    tokens = cluster.join_tokens(client)
    if not tokens:
        return False
    uploaded = client.find(f"{_SECRETS}/kubeadm-certs").get("metadata", {})
    owners = [each["name"] for each in uploaded.get("ownerReferences", [])]
    # The tokens go last, because they show the next probe that the cleanup is unfinished.
    for name in ("kubeadm-certs", *owners, *tokens):
        client.delete(f"{_SECRETS}/{name}")
    return True


if __name__ == "__main__":
    states = {"type": "str", "choices": ["present", "absent"], "default": "present"}
    secrets = {"token": SECRET, "certificate_key": SECRET}
    run_module(converge, {"state": states, **secrets, "config": OPTIONAL_TEXT})

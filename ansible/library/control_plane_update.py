from ansible.module_utils.node import api, encryption, etcd, files, manifests, membership
from ansible.module_utils.node.commands import StepError, run
from ansible.module_utils.node.control_plane import (
    CONTROLLERS,
    Starts,
    await_restart,
    is_healthy,
    roll_back,
)
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.manifests import API_SERVER, ETCD
from ansible.module_utils.node.module import NUMBER, OPTIONAL_TEXT, TEXT, Json, run_module
from ansible.module_utils.node.peers import use_peer_api_server

DOCUMENTATION = """
module: control_plane_update
short_description: &summary >-
  Applies new settings to the control plane's components, and rolls back one that then fails
description: *summary
options:
  config:
    description: The path of kubeadm's configuration.
    type: str
    required: true
  digest:
    description: The digest of the settings, which the host records once they are applied.
    type: str
    required: true
  etcd_digest:
    description: The same for etcd's. It is empty if etcd has none.
    type: str
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def update(config: str, digest: str, etcd_digest: str, timeout: int) -> Json:
    # Until this succeeds, the host matches neither the old settings nor the new.
    membership.update_record(digest="")
    _issue_certificate(config)
    # kubeadm never writes the manifest that a join wrote again, so etcd would restart needlessly.
    if membership.record().get("etcd_digest", "") != etcd_digest:
        membership.update_record(etcd_digest="unknown")
        _update_etcd(config, timeout)
        membership.update_record(etcd_digest=etcd_digest)
    for component in (API_SERVER, *CONTROLLERS):
        _update(component, ("control-plane", component.removeprefix("kube-")), config, timeout)
    api.kubernetes(retry_seconds=timeout).send("GET", "/readyz")
    _remove_unused_files()
    membership.update_record(digest=digest)
    return {"changed": True}


def _update_etcd(config: str, timeout: int) -> None:
    if not is_healthy(ETCD):
        # The member adds nothing to the quorum, and the new settings may be its repair.
        _update(ETCD, ("etcd", "local"), config, timeout)
        return
    etcd.wait_until_healthy(timeout)
    with use_peer_api_server():
        _update(ETCD, ("etcd", "local"), config, timeout)
        etcd.wait_until_healthy(timeout)
    api.kubernetes(retry_seconds=timeout).send("GET", "/readyz")


def _update(component: str, phase: tuple[str, str], config: str, timeout: int) -> None:
    manifest = manifests.path(component)
    before, earlier = files.read(manifest), Starts.of(component)
    run("kubeadm", "init", "phase", *phase, "--config", config)
    if files.read(manifest) == before:
        return
    if failure := await_restart(component, earlier, timeout):
        failure += roll_back(component, {manifest: before}, timeout)
        name = "the API server" if component == API_SERVER else component
        raise StepError(f"{name} did not start, so its settings were rolled back:\n{failure}")


def _remove_unused_files() -> None:
    """A rollback would have needed them."""
    in_use = "".join(map(files.read, files.glob(f"{KUBERNETES}/manifests/*.yaml")))
    for path in files.glob(f"{KUBERNETES}/terrakeel/files-*"):
        if str(path) not in in_use:
            files.remove(path)
    if not encryption.is_in_use():
        # The user's own configuration has taken over, and has these keys.
        files.remove(encryption.CONFIG)
    encryption.note_use()


def _issue_certificate(config: str) -> None:
    """kubeadm issues only missing files. The API server reloads the new ones by itself."""
    old = {path: files.read(path) for path in (KUBERNETES / "pki").glob("apiserver.*")}
    for path in old:
        path.unlink()
    try:
        run("kubeadm", "init", "phase", "certs", "apiserver", "--config", config)
    except StepError:
        for path, content in old.items():
            files.write(path, content, 0o600)
        raise


if __name__ == "__main__":
    digests = {"digest": TEXT, "etcd_digest": OPTIONAL_TEXT}
    run_module(update, {"config": TEXT, **digests, "timeout": NUMBER})

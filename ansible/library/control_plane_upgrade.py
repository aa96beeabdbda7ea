"""Runs `kubeadm upgrade` on a control plane, between checks that the others can spare it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.node import api, control_plane, etcd, files, membership, static_pods
from ansible.module_utils.node.commands import StepError, run, run_again_on
from ansible.module_utils.node.files import KUBERNETES, secret_file
from ansible.module_utils.node.module import FLAG, NUMBER, TEXT, TEXTS, Json, serve

_KUBELET = KUBERNETES / "kubelet.conf"
# kubeadm's preflight gives a trial Job 15 s, with no setting for it, and a busy node takes longer.
_SLOW_TRIAL_JOB = "[ERROR CreateJob]"


def upgrade(version: str, is_first: bool, config: str, options: list[str], timeout: int) -> Json:
    etcd.wait_until_whole(timeout)
    # The manifests change before kubeadm has finished, so they cannot tell whether it has.
    membership.note(upgrading_to=version)
    paths = [
        control_plane.MANIFEST,
        *(KUBERNETES / f"manifests/{each}.yaml" for each in control_plane.CONTROLLERS),
    ]
    before, earlier_logs = {path: files.read(path) for path in paths}, control_plane.logs()
    with _through_a_peer() as admin, secret_file("upload.yaml", config) as settings:
        # kubeadm writes the manifests from these, so a flag can come or go with the version.
        upload = ("init", "phase", "upload-config", "kubeadm", "--config", settings)
        run("kubeadm", *upload, "--kubeconfig", admin)
        action = ["apply", "--yes", f"v{version}"] if is_first else ["node"]
        command = ("kubeadm", "upgrade", *action, *options, "--kubeconfig", str(admin))
        try:
            run_again_on(_SLOW_TRIAL_JOB, *command, tries=4)
        except StepError as error:
            # kubeadm rolls back, and says only that no server answered.
            if said := control_plane.last_words(earlier_logs):
                raise StepError(f"{error}\nThe new API server's log ends:\n{said}") from None
            raise
        has_changed = files.read(control_plane.MANIFEST) != before[control_plane.MANIFEST]
        if has_changed and (failure := control_plane.await_restart(earlier_logs, timeout)):
            failed_logs = control_plane.logs()
            for path, text in before.items():
                files.write(path, text, 0o600)
            control_plane.await_restart(failed_logs, timeout)
            raise StepError(f"the new API server did not start, so the old one is back:\n{failure}")
        control_plane.await_health(timeout)
    # kubeadm never deletes its copies of etcd, which hold every Secret and may fill etcd's disk.
    for copy in (KUBERNETES / "tmp").glob("kubeadm-backup-etcd-*"):
        files.remove(copy)
    membership.note(upgrading_to="")
    return {"changed": True}


@contextmanager
def _through_a_peer() -> Iterator[Path]:
    """Gives an admin's kubeconfig for another API server, and has the kubelet use that one too.

    The kubelet starts a static pod only after a call to the API, and this host's own server hangs
    while its etcd is away. That would cost a minute for each, and the node its heartbeat.
    """
    own = membership.record()["address"]
    peers = [each["address"] for each in etcd.members(patience=60) if each["address"] != own]
    peer = next(filter(_serves, peers), own)
    try:
        if peer != own:
            _point_kubelet(peer)
        promptly = static_pods.started_promptly(api.kubernetes(patience=0).of_peer(peer))
        with (
            promptly,
            secret_file("admin.conf", _aimed_at(KUBERNETES / "admin.conf", peer)) as admin,
        ):
            yield admin
    finally:
        _point_kubelet(own)


def _serves(address: str) -> bool:
    try:
        api.kubernetes(patience=0).of_peer(address).send("GET", "/readyz")
    except api.ApiError:
        return False
    return True


def _point_kubelet(address: str) -> None:
    if (text := _aimed_at(_KUBELET, address)) != files.read(_KUBELET):
        files.write(_KUBELET, text, 0o600)
        run("systemctl", "restart", "kubelet")


def _aimed_at(kubeconfig: Path, address: str) -> str:
    return re.sub(r"(?m)^( +server:) \S+$", rf"\1 https://{address}:6443", files.read(kubeconfig))


if __name__ == "__main__":
    texts = {"version": TEXT, "config": TEXT, "options": TEXTS}
    serve(upgrade, {**texts, "is_first": FLAG, "timeout": NUMBER})

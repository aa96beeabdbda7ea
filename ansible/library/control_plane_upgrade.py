from ansible.module_utils.node import control_plane, etcd, files, manifests, membership
from ansible.module_utils.node.commands import StepError, run, run_with_retries
from ansible.module_utils.node.files import KUBERNETES, secret_file
from ansible.module_utils.node.manifests import API_SERVER
from ansible.module_utils.node.module import FLAG, NUMBER, TEXT, TEXTS, Json, run_module
from ansible.module_utils.node.peers import use_peer_api_server

DOCUMENTATION = """
module: control_plane_upgrade
short_description: Runs `kubeadm upgrade` on a control plane node
description: All of etcd must be healthy before and after.
options:
  version:
    description: The Kubernetes version.
    type: str
    required: true
  config:
    description: The text of kubeadm's configuration.
    type: str
    required: true
  options:
    description: Further arguments of `kubeadm upgrade`.
    type: list
    elements: str
  is_first:
    description: Runs `kubeadm upgrade apply`, and not `kubeadm upgrade node`.
    type: bool
  timeout:
    description: How many seconds each wait may take.
    type: int
"""

# kubeadm's preflight gives a test Job a fixed 15 s to finish, and a busy node takes longer.
_JOB_TIMEOUT_ERROR = "[ERROR CreateJob]"


def upgrade(version: str, is_first: bool, config: str, options: list[str], timeout: int) -> Json:
    etcd.wait_until_healthy(timeout)
    # The manifests change before kubeadm has finished, so they do not show whether it has.
    membership.update_record(upgrading_to=version)
    paths = map(manifests.path, (API_SERVER, *control_plane.CONTROLLERS))
    before = {path: files.read(path) for path in paths}
    server, earlier = manifests.path(API_SERVER), control_plane.Starts.of(API_SERVER)
    with use_peer_api_server() as admin, secret_file("upload.yaml", config) as settings:
        # kubeadm writes the manifests from the uploaded settings, so flags can change with it.
        upload = ("init", "phase", "upload-config", "kubeadm", "--config", settings)
        run("kubeadm", *upload, "--kubeconfig", admin)
        action = ["apply", "--yes", f"v{version}"] if is_first else ["node"]
        command = ("kubeadm", "upgrade", *action, *options, "--kubeconfig", str(admin))
        try:
            run_with_retries(_JOB_TIMEOUT_ERROR, *command, tries=4)
        except StepError as error:
            # kubeadm rolls back, and reports only that the server did not respond.
            if log := control_plane.new_server_log(earlier.logs):
                raise StepError(f"{error}\nThe new API server's log ends:\n{log}") from None
            raise
        has_changed = files.read(server) != before[server]
        if has_changed and (failure := control_plane.await_restart(API_SERVER, earlier, timeout)):
            failure += control_plane.roll_back(API_SERVER, before, timeout)
            raise StepError(f"the new API server did not start, so it was rolled back:\n{failure}")
        control_plane.await_health(timeout)
    # kubeadm never deletes its copies of etcd, which hold every Secret and may fill etcd's disk.
    for copy in (KUBERNETES / "tmp").glob("kubeadm-backup-etcd-*"):
        files.remove(copy)
    membership.update_record(upgrading_to="")
    return {"changed": True}


if __name__ == "__main__":
    texts = {"version": TEXT, "config": TEXT, "options": TEXTS}
    run_module(upgrade, {**texts, "is_first": FLAG, "timeout": NUMBER})

import time

from ansible.module_utils.node import (
    api,
    certificates,
    cluster,
    encryption,
    etcd,
    files,
    host_lock,
    manifests,
    membership,
    network,
    services,
    signing,
    system,
)
from ansible.module_utils.node.commands import StepError, try_run
from ansible.module_utils.node.module import NUMBER, OPTIONAL_TEXT, Json, run_module

DOCUMENTATION = """
module: node_facts
short_description: Gathers the facts that the plan needs from a host, in one call
description: >-
  Changes nothing. A joined control plane node also returns `cluster` or `api_error`, and `etcd` or
  `etcd_error`.
options:
  address:
    description: The node address that the host must have, if one is set.
    type: str
  ssh_address:
    description: The address at which SSH reaches the host, which is preferred as the node address.
    type: str
  virtual_ip:
    description: An address to check for another machine.
    type: str
  api_address:
    description: The address at which the host is to reach the API.
    type: str
  encryption_config:
    description: The encryption configuration that the API server is to use.
    type: str
  cloud_init_wait:
    description: How many seconds to wait for cloud-init.
    type: int
  api_wait:
    description: How many seconds to wait for the API server.
    type: int
"""

#: How long an API server may take to start after the kubelet has started.
_API_START_SECONDS = 90
_ETCD_RETRY_SECONDS = 15


def gather(
    address: str,
    ssh_address: str,
    virtual_ip: str,
    api_address: str,
    cloud_init_wait: int,
    api_wait: int,
    encryption_config: str = "",
) -> Json:
    started = time.time()
    if cloud_init_wait:
        try_run("timeout", str(cloud_init_wait), "cloud-init", "status", "--wait")
    host_lock.await_release()
    record, cluster_files = membership.record(), membership.cluster_files()
    managed = services.records()
    node = {
        **system.machine(),
        **system.software(),
        **network.facts(address, [record.get("address", ""), ssh_address]),
        "record": record,
        "cluster_files": cluster_files,
        "ca": membership.ca(),
        "pending_ca": membership.pending_ca(),
        "has_backups": any(map(files.exists, membership.BACKUP_DIRECTORIES)),
        "has_staged_backup": files.exists(membership.TRANSFER),
        "plain_backups": sorted(map(str, files.glob(f"{membership.BACKUPS}/*.tar.gz"))),
        "encryption": encryption.facts(encryption_config),
        "has_signed_kubelet": certificates.has_signed_kubelet(),
        "verifies_kubelets": bool(
            manifests.flag(manifests.API_SERVER, "kubelet-certificate-authority")
        ),
        "has_valid_key": signing.is_valid(signing.installed()),
        "is_joined": membership.is_joined(),
        "services": {name: services.present_digest(service) for name, service in managed.items()},
        "has_cluster_services": any(not service["lasting"] for service in managed.values()),
        "virtual_ip": network.virtual_ip(),
        "virtual_ip_taken": bool(virtual_ip) and not cluster_files and network.is_taken(virtual_ip),
        "api_address": {"present": network.api_address(), "wanted": api_address},
    }
    result = {"changed": False, "ansible_facts": {"node": node}}
    if node["is_joined"] and record["role"] == "control plane":
        result.update(_control_plane_facts(api_wait))
    # The action plugin of the same name turns these into `clock_offset`.
    return {**result, "times": [started, time.time()]}


def _control_plane_facts(api_wait: int) -> Json:
    facts: Json = {}
    retry_seconds = max(api_wait, _API_START_SECONDS - system.seconds_running("kubelet"))
    try:
        facts["cluster"] = cluster.facts(api.kubernetes(retry_seconds))
    except StepError as error:
        facts["api_error"] = str(error)
    try:
        # If the API server responds, its etcd works, so a retry is worthwhile.
        facts["etcd"] = etcd.members(_ETCD_RETRY_SECONDS if "cluster" in facts else 0)
    except (StepError, OSError) as error:
        facts["etcd_error"] = str(error)
    return facts


if __name__ == "__main__":
    names = ("address", "ssh_address", "virtual_ip", "api_address", "encryption_config")
    texts = dict.fromkeys(names, OPTIONAL_TEXT)
    run_module(gather, {**texts, "cloud_init_wait": NUMBER, "api_wait": NUMBER}, read_only=True)

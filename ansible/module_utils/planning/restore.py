"""Plans restore.yml.

A restore always resets every control plane node, and then restores the backup on the first one.
The steps are therefore the same after a loss, for a rollback, and after an interrupted restore.
"""

from ansible.module_utils.node import archive, encryption
from ansible.module_utils.node.files import fingerprint
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json, setting_name
from ansible.module_utils.planning.containerd import (
    REPLACE_CONFIG_STEP,
    check_passwords,
    replaces_custom_config,
)
from ansible.module_utils.planning.containerd_versions import add_installation
from ansible.module_utils.planning.host_checks import check_access, check_requirements
from ansible.module_utils.planning.network_checks import check_network
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.versions import numbers

_UNSAFE = "unsafe-restore"


class DecryptionError(archive.ArchiveError):
    pass


def plan_restore(probed: ClusterState, plan: Plan, settings: Json) -> None:
    backup = settings["extra"]["backup"]
    if "problem" in backup:
        plan.refuse(None, **backup["problem"])
        return
    ca = fingerprint(backup["authorities"][archive.CA])
    _check_backup_matches(backup["manifest"], plan, settings, is_other_ca=probed.ca not in ("", ca))
    if plan.has_problems:
        return

    # The backup's CA identifies this cluster's hosts, even if the local ca.crt is lost.
    state = ClusterState(probed.hosts, ca)
    check_access(state, plan, settings["skip_unreachable"])
    check_requirements(state, plan, settings)
    check_network(state, plan, settings)
    check_passwords(plan, settings)
    _check_unjoined_hosts(state, plan, settings)
    _check_no_other_etcd(state, plan, settings)
    if plan.has_problems:
        return

    _warn_of_lost_members(state, plan, backup["manifest"])
    _warn_of_bare_pods(state, plan)
    if not probed.ca:
        plan.add_step(None, "Save the backup's CA certificate as ca.crt", "none")
    _add_steps(state, plan, settings)


def backup_problem(path: str, error: OSError | archive.ArchiveError) -> dict[str, str]:
    """The code, message and help for a backup that failed verification."""
    cause = f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else error
    code, help = "invalid-backup", "use another copy, or another backup"
    if isinstance(error, archive.NewerFormatError):
        code, help = "newer-backup", "use the version of terrakeel that wrote it, or a later one"
    if isinstance(error, DecryptionError):
        help = (
            "give the private key of one of its recipients, with `--identity FILE`, "
            "or -e backup_identity=FILE to the playbook"
        )
    return {"code": code, "message": f"{path} cannot be restored: {cause}", "help": help}


def _check_backup_matches(manifest: Json, plan: Plan, settings: Json, is_other_ca: bool) -> None:
    name, version = manifest["cluster"], manifest["kubernetes"]
    if name != settings["cluster_name"]:
        message = f"the backup is of cluster {name}, not of {settings['cluster_name']}"
        help = f"use a backup of this cluster, or the spec of {name}"
        plan.refuse(None, "foreign-backup", message, help)
        return
    if is_other_ca:
        message = f"the backup is of another cluster called {name}: its CA is not the one in ca.crt"
        help = "to replace this cluster with that one, run `down` first"
        plan.refuse(None, "foreign-backup", message, help)
        return
    if version != settings["version"]:
        message = f"the backup is of Kubernetes {version}, not of {settings['version']}"
        help = f"set the version to {version} and restore; `up` can upgrade the cluster afterwards"
        plan.refuse(None, "backup-mismatch", message, help)
    for key, wanted in settings["fixed"].items():
        recorded = manifest["fixed"].get(key, "unknown")
        if recorded != wanted:
            message = f"the backup's {setting_name(key)} is {recorded}, not {wanted}"
            help = "this setting cannot change, so set it to the backup's value"
            plan.refuse(None, "backup-mismatch", message, help)
    _check_encryption(manifest, plan, settings["encryption_config"])
    for component, arguments in settings["extra"]["arguments"].items():
        _check_files(manifest, plan, component, arguments)


def _check_encryption(manifest: Json, plan: Plan, config: str) -> None:
    has_managed_key = encryption.IN_BACKUP in manifest["sha256"]
    is_managed = config == str(encryption.CONFIG)
    if manifest["encrypted"] and is_managed and not has_managed_key:
        message = f"the backup's data is encrypted, and the API server has no `{encryption.FLAG}`"
        plan.refuse(None, "backup-mismatch", message, "set that argument to its earlier value")
    if has_managed_key and not is_managed:
        message = (
            f"the backup's data is encrypted with another key than that of `{encryption.FLAG}`"
        )
        plan.refuse(None, "backup-mismatch", message, "omit the argument until after the restore")


def _check_files(manifest: Json, plan: Plan, component: str, arguments: Json) -> None:
    """Otherwise the component would fail only after the control plane nodes had been reset."""
    for flag, value in arguments.items():
        if not str(value).startswith("/etc/kubernetes/pki/"):
            continue
        name = str(value).removeprefix("/etc/kubernetes/")
        if not archive.is_host_certificate(name) and name not in manifest["sha256"]:
            message = f"{component}'s `{flag}` names {value}, which is not in the backup"
            plan.refuse(
                None, "backup-mismatch", message, "omit the argument until after the restore"
            )


def _check_unjoined_hosts(state: ClusterState, plan: Plan, settings: Json) -> None:
    """These hosts are reset, and only a joined control plane node can back up its data first."""
    for host in state.hosts_in("unmanaged", "unfinished"):
        record = host.facts["record"]
        if record and not record["finished"]:
            # An interrupted join, reset or restore leaves nothing of value.
            continue
        if _has_etcd(host) and not settings["extra"]["discards_data"]:
            message = (
                "the host's etcd data cannot be backed up before the reset, because "
                "/var/lib/terrakeel/node.json or /etc/kubernetes/kubelet.conf is missing"
            )
            help = "copy /var/lib/etcd yourself if you need it, and pass `--discard-present-data`"
            plan.refuse(host, _UNSAFE, message, help)
        elif not _has_etcd(host) and not record:
            message = "the host is in the cluster, but has no record that these playbooks joined it"
            plan.refuse(
                host, _UNSAFE, message, "run `kubeadm reset` on it, or remove it from the spec"
            )


def _check_no_other_etcd(state: ClusterState, plan: Plan, settings: Json) -> None:
    """Two etcd clusters with the same keys would both accept writes."""
    extra = settings["extra"]
    # Without the flag, `check_access` has already refused each of these.
    if settings["skip_unreachable"]:
        for host in state.hosts_in("unreachable"):
            if host.is_control_plane:
                message = "the control plane node is unreachable, and may still run etcd"
                plan.refuse(
                    host, _UNSAFE, message, "if it is gone for good, remove it from the spec"
                )

    responding, listed = set(), set()
    for host in state.inspected_hosts:
        result = extra["hosts"][host.name]
        if "responding" in result:
            responding.update(result["responding"])
        elif not plan.has_problems:
            # The probe skips the search if a control plane host has no address.
            message = "the host did not search for control plane nodes that are still running"
            plan.refuse(host, _UNSAFE, message, "check that each control plane host has an address")
        listed |= {host.facts["address"], host.facts["record"].get("address")}
    # The server at the API's address may be a host that is about to be reset.
    if any(_has_etcd(host) for host in state.inspected_hosts):
        listed.add(extra["api"])
    for address in sorted(responding - listed):
        message = f"an unlisted control plane node of this cluster is still running at {address}"
        help = "list it so that it is reset, run `kubeadm reset` on it, or shut it down for good"
        plan.refuse(None, _UNSAFE, message, help)


def _warn_of_lost_members(state: ClusterState, plan: Plan, manifest: Json) -> None:
    listed = {state.address(host) for host in state.hosts}
    if lost := ", ".join(sorted(set(manifest["members"]) - listed)):
        message = f"the control plane nodes at {lost} do not respond, and are assumed to be lost"
        help = "wipe any that is only shut down: it would come back with old data and valid keys"
        plan.warn(_UNSAFE, message, help)


def _warn_of_bare_pods(state: ClusterState, plan: Plan) -> None:
    """The user confirms the loss of all objects, but should see the pods that nothing recreates."""
    if not state.cluster:
        return
    bare_pods = sorted(pod for pods in state.cluster["bare_pods"].values() for pod in pods)
    if bare_pods:
        names = ", ".join(bare_pods)
        message = f"the restore may delete these pods, which have no controller: {names}"
        help = "a pod is kept only if it is in the backup and its host is not reset"
        plan.warn("protected-resource", message, help)


def _has_etcd(host: Host) -> bool:
    return any("etcd" in path for path in host.facts["cluster_files"])


def _node_name(host: Host) -> str:
    return str(host.facts["record"].get("name", host.name))


def _add_steps(state: ClusterState, plan: Plan, settings: Json) -> None:
    backup, first = settings["extra"]["backup"], state.control_plane_hosts[0]
    manifest = backup["manifest"]
    kept_workers = _add_resets(state, plan, settings["extra"])
    if replaces_custom_config(first):
        plan.add_step(first, REPLACE_CONFIG_STEP, "restart")
    plan.variables["replacing_containerd"] = []
    # A restore must not depend on one more repository, unless the host has no containerd at all.
    if not first.facts["containerd"]["version"]:
        add_installation(first, plan, settings, "none")
    plan.add_step(first, f"Restore the cluster as it was at {manifest['created']}", "data-loss")
    plan.add_to_group(first, "needs_restore")
    plan.add_step(
        None, "Delete the Nodes of lost control plane hosts, and of hosts that will join", "restart"
    )
    plan.add_step(None, "Save the kubeconfig", "none")
    custom_files = sorted(manifest["sha256"].keys() - {archive.SNAPSHOT, *archive.AUTHORITIES})
    if custom_files:
        for host in state.control_plane_hosts[1:]:
            plan.add_step(host, f"Restore {', '.join(custom_files)}", "none")
            plan.add_to_group(host, "needs_custom_files")
    for host in kept_workers:
        plan.add_step(host, "Restart the kubelet, and wait for its heartbeat", "restart")
        plan.add_to_group(host, "needs_kubelet_restart")

    plan.report_fields["backup"] = manifest
    plan.variables.update(
        backup=backup,
        custom_files=custom_files,
        stale_nodes=[
            _node_name(host) for host in state.inspected_hosts if host not in kept_workers
        ],
        kept_nodes=[_node_name(host) for host in kept_workers],
        # The remaining variables make the node role treat the first host as a new one.
        state={
            **state.for_templates(),
            "primary": first.name,
            "host_states": {**state.host_states, first.name: "blank"},
            "live": {"version": ""},
        },
        installing=[first.name],
        reconfiguring=[],
        restart={first.name: []},
    )


def _add_resets(state: ClusterState, plan: Plan, extra: Json) -> list[Host]:
    """Returns the workers that need no reset."""
    kept_workers = []
    for host in state.inspected_hosts:
        host_state = state.host_states[host.name]
        if host_state == "blank":
            continue
        reason = _reset_reason(host, state, extra["backup"]["manifest"], extra["hosts"][host.name])
        if not reason:
            kept_workers.append(host)
            continue
        if _has_etcd(host) and host_state == "member" and not extra["discards_data"]:
            plan.add_step(host, "Back up etcd's current data to /var/lib/terrakeel/backups", "none")
            plan.add_to_group(host, "backs_up_before_restore")
        plan.add_step(host, f"Reset the host, {reason}", "data-loss")
        plan.add_to_group(host, "resets_before_restore")
    return kept_workers


def _reset_reason(host: Host, state: ClusterState, manifest: Json, restore_facts: Json) -> str:
    """Empty for a worker that still matches its Node in the backup."""
    if _has_etcd(host):
        return "which deletes its etcd data"
    record = host.facts["record"]
    is_unchanged_worker = (
        not host.is_control_plane
        and state.host_states[host.name] == "member"
        and record["role"] == "worker"
        and record["address"] == host.facts["address"]
    )
    if not is_unchanged_worker:
        return "so that it can join again"
    if numbers(host.facts["versions"]["kubelet"]) > numbers(manifest["kubernetes"]):
        return "because its Kubernetes version is newer than the backup's"
    if restore_facts["joined"] > manifest["created"]:
        # Its pod CIDR may belong to another node in the backup.
        return "because it joined after the backup"
    return ""

"""Plans the steps of up.yml. A host is added to a group only if its play has work for the host."""

from ansible.module_utils.node import marks
from ansible.module_utils.planning import (
    backup,
    containerd_versions,
    encryption,
    kubelets,
    versions,
)
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.containerd import REPLACE_CONFIG_STEP, replaces_custom_config
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.quorum import stale_members
from ansible.module_utils.planning.removals import Removal, add_removals
from ansible.module_utils.planning.upgrade import add_later_upgrades, add_upgrade, hosts_to_upgrade

_ADDON_STEPS = {
    "credentials": "Delete the join token that an interrupted run left",
    "kubeadm": "Upload the cluster configuration",
    "kube-proxy": "Configure kube-proxy",
    "coredns": "Apply CoreDNS",
    "calico": "Apply Calico",
}

#: How the steps begin that update a joined host and restart nothing.
_HARMLESS_UPDATES = (
    "Configure kubeadm",
    "Configure NetworkManager",
    "Configure the backup timer",
    "Configure the certificate",
    "Configure the control plane's files",
    "Configure the trusted certificates",
    "Hold the Kubernetes packages",
    "Install age",
    "Renew the signing key",
)


class UpPlanner:
    def __init__(self, state: ClusterState, plan: Plan, settings: Json) -> None:
        self._state, self._plan, self._settings = state, plan, settings
        self._version: str = settings["path"][0]
        self._upgrade = hosts_to_upgrade(state, settings["path"])
        self._applied: dict[str, str] = state.cluster["applied"] if state.cluster else {}
        # The user may have added a task, and the probe cannot know what that changes.
        playbooks = settings["digests"]["playbooks"]
        self._has_new_playbooks = self._applied.get("playbooks", playbooks) != playbooks
        plan.variables.update(
            installing=[],
            reconfiguring=[],
            replacing_containerd=[],
            stale_nodes=[],
            new_etcd_members=[],
            outdated_addons=[],
            cordoned=[],
            # With any other network, no node is Ready until after the playbooks.
            installs_pod_network=settings["pod_network"] in ("bridge", "calico"),
            spreads_dns=False,
            restart={host.name: [] for host in state.inspected_hosts},
            marks={
                state.node_names[host.name]: host.wanted["marks"] for host in state.inspected_hosts
            },
        )

    def add_steps(self, removals: list[Removal]) -> None:
        state, plan, settings = self._state, self._plan, self._settings
        has_new_key = encryption.add_key_sharing(state, plan, settings, rotates=False)
        if state.is_initialized and not state.cluster:
            self._recover_control_plane()
            return
        self._record_hosts()
        self._remove_stale_members()
        add_removals(state, plan, [each for each in removals if not each.goes_last], "first")
        for host in self._upgrade.kubelets:
            if "containerd" in _outdated(host, "services"):
                plan.add_step(host, "Configure containerd", "restart")
                plan.add_to_group(host, "needs_containerd_config")
        add_upgrade(state, plan, self._upgrade, settings)
        self._update_joined_hosts()
        starts_verifying = self._secure(has_new_key, removals)
        for host in state.new_hosts:
            self._add_new_host(host)
        containerd_versions.warn_of_old_versions(state, plan, settings)
        self._update_addons(starts_verifying)
        if state.cluster and state.cluster["is_restored"]:
            plan.add_step(
                None, "Restart kube-proxy and CoreDNS, which may predate the restore", "restart"
            )
            plan.add_to_group(state.primary, "restarts_addons")
        self._spread_dns()
        add_removals(state, plan, [each for each in removals if each.goes_last], "last")
        if self._settings["pod_network"] == "bridge":
            self._update_pod_routes(removals)
        backup.add_first_scheduled(state, plan, settings)
        if plan.has_steps or len(self._settings["path"]) > 1:
            plan.add_to_group(state.primary, "runs_cluster_tasks")
        # An upgrade renews the admin's certificate.
        if self._upgrade.control_plane or not self._has_current_kubeconfig():
            plan.add_step(None, "Save the kubeconfig", "none")
            plan.add_to_group(state.primary, "kubeconfig_source")
        add_later_upgrades(state, plan, self._settings["path"])

    def _recover_control_plane(self) -> None:
        """Nothing else can be planned without the API, so the hosts are probed again afterwards."""
        for host in self._state.joined_control_plane:
            self._update_in_place(host, "needs_recovery")
        self._plan.add_step(None, "Wait for the API server, which does not answer", "none")
        for host in self._state.hosts:
            self._plan.add_to_group(host, "needs_second_probe")

    def _secure(self, has_new_key: bool, removals: list[Removal]) -> bool:
        """Returns whether the API servers start to verify the kubelets."""
        state, plan = self._state, self._plan
        kept = [
            host for host in state.joined_control_plane if host not in self._upgrade.control_plane
        ]
        # The repair of an interrupted upgrade reconfigures no API server of the other version.
        if any(versions.runs_other_api_server(host, self._version) for host in kept):
            if has_new_key or (self._settings["verify_kubelets"] and not state.verifies_kubelets):
                step = (
                    "Then encrypt Secrets and verify kubelets, restarting each API server in turn"
                )
                plan.add_step(None, step, "restart")
            return False
        if has_new_key:
            leaving = {*stale_members(state), *(removal.etcd for removal in removals)}
            encryption.add_reencryption(state, plan, leaving)
        return kubelets.add_verification(state, plan, self._settings)

    def _remove_stale_members(self) -> None:
        state, plan = self._state, self._plan
        stale = stale_members(state)
        plan.variables["stale_etcd_members"] = stale
        if stale and state.is_initialized:
            plan.add_to_group(state.primary, "removes_etcd_members")
        for member in state.etcd_members:
            if member["address"] in stale:
                plan.add_step(None, f"Remove the old etcd member at {member['address']}", "none")

    def _update_joined_hosts(self) -> None:
        state, plan = self._state, self._plan
        # The API's old address may stop working. So the primary is updated first, to serve the
        # new address, and then all workers switch to it at once.
        redirected = [host for host in state.joined_hosts if self._needs_new_api_address(host)]
        for host in redirected:
            plan.add_to_group(host, "needs_api_address")
        served = {host.facts["virtual_ip"] for host in state.joined_control_plane}
        for address in sorted(served - {"", self._settings["virtual_ip"]}):
            step = f"Stop serving the API at {address}, which clients may still use"
            plan.add_step(None, step, "outage").address = f"virtual-ip/{address}"

        for host in state.joined_hosts:
            if host in self._upgrade.kubelets:
                self._update_with_kubelet(host)
            else:
                goes_first = bool(redirected) and host is state.primary
                self._update_in_place(host, "updates_first" if goes_first else "needs_update")
                self._uncordon(host)
            node = state.node(host)
            if not node or marks.patch_for(node, host.wanted["marks"]):
                plan.add_step(host, "Set the labels and taints", "none")
                self._announce_evictions(host)
            if host.facts["has_staged_backup"]:
                plan.add_step(
                    host, "Delete the copy of a backup that an interrupted run left", "none"
                )
                plan.add_to_group(host, "has_staged_backup")

    def _announce_evictions(self, host: Host) -> None:
        node = self._state.node(host)
        if not node:
            return
        present = {
            (taint["key"], taint.get("value") or "", taint["effect"]) for taint in node["taints"]
        }
        for taint in host.wanted["marks"]["taints"]:
            is_new = (taint["key"], taint.get("value") or "", taint["effect"]) not in present
            if is_new and taint["effect"] == "NoExecute":
                step = f"Evict the pods that do not tolerate {taint['key']}, despite any budget"
                self._plan.add_step(host, step, "outage").address = f"taint/{taint['key']}"

    def _needs_new_api_address(self, host: Host) -> bool:
        if host.is_control_plane or host in self._upgrade.kubelets:
            return False
        return "the API's name" in _outdated(host, "services")

    def _update_in_place(self, host: Host, group: str) -> None:
        """Updates the host without a drain. Only an upgrade may change its Kubernetes version."""
        state, plan = self._state, self._plan
        steps = []
        if not versions.needs_upgrade(state, host, self._version):
            steps += self._package_steps(host)
        steps += [f"Configure {name}" for name in _outdated(host, "services")]
        has_other_version = versions.runs_other_api_server(host, self._version)
        if self._has_new_api_server_settings(host) and not has_other_version:
            plan.variables["reconfiguring"].append(host.name)
            steps.append("Reconfigure the control plane")
        if state.cluster and not state.node(host):
            plan.variables["restart"][host.name].append("the kubelet")
            steps.append("Restart the kubelet, to register its Node again")
        if self._has_new_playbooks:
            steps.append("Run the changed playbooks")
        for step in steps:
            plan.add_step(host, step, "none" if step.startswith(_HARMLESS_UPDATES) else "restart")
            plan.add_to_group(host, group)

    def _update_with_kubelet(self, host: Host) -> None:
        """The settings change together with the kubelet, because the old one may not know them."""
        variables = self._plan.variables
        variables["installing"].append(host.name)
        variables["restart"][host.name].append("the kubelet")
        if self._has_new_api_server_settings(host):
            variables["reconfiguring"].append(host.name)
        for name in _outdated(host, "services"):
            # kubeadm's file changes with every version, and containerd has an earlier step.
            if name not in ("kubeadm", "containerd"):
                self._plan.add_step(host, f"Configure {name}", "restart")

    def _uncordon(self, host: Host) -> None:
        state, plan = self._state, self._plan
        node = state.node(host)
        if not node:
            return
        if node["has_own_cordon"]:
            plan.add_step(host, "Uncordon the node, which an interrupted run left cordoned", "none")
        elif node["has_own_exclusion"]:
            plan.add_step(
                host, "Put the node back in load balancers, after an interrupted run", "none"
            )
        else:
            return
        plan.variables["cordoned"].append(state.node_names[host.name])
        plan.report_fields["uncordoned_nodes"] = plan.variables["cordoned"]
        plan.add_to_group(state.primary, "uncordons_nodes")

    def _has_new_api_server_settings(self, host: Host) -> bool:
        digest: str = host.facts["record"]["digest"]
        return host.is_control_plane and digest != self._settings["digests"]["kubeadm"]

    def _package_steps(self, host: Host) -> list[str]:
        facts, wanted, version = host.facts, host.wanted, self._version
        is_new = host in self._state.new_hosts
        missing = sorted(set(wanted["other_packages"]) - set(facts["packages"].split()))
        has_holds = set(wanted["held_packages"]) <= set(facts["held"])
        is_pinned = has_holds and not _outdated(host, "package_source")
        has_kubernetes = set(facts["versions"].values()) == {version}
        has_containerd = facts["containerd"]["package"] not in missing
        # apt outlives a killed run, so a new host may lack less at the next probe. It always
        # gets the same step, which keeps the approved plan valid.
        is_new_and_incomplete = is_new and (bool(missing) or not is_pinned)

        steps = []
        if is_new_and_incomplete or not has_kubernetes or not has_containerd:
            steps.append(f"Install Kubernetes {version} and containerd")
        elif missing:
            steps.append(f"Install {', '.join(missing)}")
        elif not is_pinned:
            steps.append(f"Hold the Kubernetes packages at {version}, and set their apt source")
        if not is_new and not facts["has_valid_key"]:
            steps += self._signing_key_steps(host)
        if steps:
            self._plan.variables["installing"].append(host.name)
        return steps

    def _signing_key_steps(self, host: Host) -> list[str]:
        renewed = host.wanted["renewed_key"]
        if renewed["is_found"]:
            return ["Renew the signing key of the Kubernetes packages"]
        cause = renewed["error"] or "no repository has a renewed copy"
        message = f"{host.name} has no valid signing key for the Kubernetes packages: {cause}"
        help = "apt may refuse them; add the newest minor version's Release.key to your mirror"
        self._plan.warn("certificate-expired", message, help)
        return []

    def _add_new_host(self, host: Host) -> None:
        state, plan = self._state, self._plan
        if state.host_states[host.name] == "unfinished":
            plan.add_step(host, "Reset what an earlier attempt left", "restart")
            plan.add_to_group(host, "needs_cleanup")
        for step in self._package_steps(host):
            plan.add_step(host, step, "none")
        containerd_versions.add_installation(host, plan, self._settings, "none")
        if replaces_custom_config(host):
            plan.add_step(host, REPLACE_CONFIG_STEP, "restart")
        if not state.is_initialized and host is state.primary:
            plan.add_step(host, "Create the cluster", "none")
            plan.add_to_group(host, "needs_init")
            return
        if state.node(host):
            plan.add_step(host, "Delete the old Node", "none")
            plan.variables["stale_nodes"].append(host.name)
        if host.is_control_plane:
            plan.variables["new_etcd_members"].append(host.facts["address"])
        plan.add_step(host, f"Join as a {host.role} node", "none")
        plan.add_to_group(host, "needs_join")

    def _update_pod_routes(self, removals: list[Removal]) -> None:
        state, plan = self._state, self._plan
        nodes = [state.node(host) for host in state.joined_hosts]
        have_pod_cidrs = all(node and node["pod_cidr"] for node in nodes)
        if state.new_hosts or removals or not have_pod_cidrs or self._has_new_playbooks:
            outdated = state.joined_hosts
        else:
            outdated = [host for host in state.joined_hosts if _outdated(host, "bridge_services")]
        for host in outdated:
            plan.add_step(host, "Update the pod routes", "none")
        for host in outdated + state.new_hosts:
            plan.add_to_group(host, "needs_routes")
            if plan.variables["remove_last"]:
                plan.add_to_group(host, "needs_route_cleanup")

    def _record_hosts(self) -> None:
        """A later run reaches a removed host by it, and a kubelet's certificate must match it."""
        state, wanted = self._state, {}
        for host in state.hosts:
            node = state.node_names[host.name]
            # Not the Node's address, which its kubelet chooses.
            address = (host.facts or state.recorded_hosts.get(node, {})).get("address", "")
            wanted[node] = {"host": host.name, "login": host.login, "address": address}
        self._plan.variables["recorded_hosts"] = wanted
        nodes = [state.node_names[host.name] for host in state.joined_hosts]
        if any(state.recorded_hosts.get(node) != wanted[node] for node in nodes):
            self._plan.add_step(
                None, "Record the hosts' names and addresses in the cluster", "none"
            )
            self._plan.add_to_group(state.primary, "records_hosts")

    def _update_addons(self, has_new_settings: bool) -> None:
        # `kubeadm init` applies everything but Calico.
        outdated = self._outdated_addons() if self._state.cluster else {"calico"}
        if has_new_settings:
            outdated.add("kubeadm")
        if self._settings["pod_network"] != "calico":
            outdated.discard("calico")
        for name, step in _ADDON_STEPS.items():
            if name in outdated:
                self._plan.variables["outdated_addons"].append(name)
                restarts = self._state.cluster and name in ("kube-proxy", "coredns", "calico")
                self._plan.add_step(None, step, "restart" if restarts else "none")

    def _spread_dns(self) -> None:
        """CoreDNS's pods may all start on one node. Moving one to another node restarts it, so
        that is done only when they start anyway, or as a step when the second node joins."""
        state, plan = self._state, self._plan
        if not plan.variables["installs_pod_network"]:
            return
        is_new = not state.cluster
        if is_new or state.cluster["is_restored"] or "coredns" in plan.variables["outdated_addons"]:
            plan.variables["spreads_dns"] = True
        elif len(state.cluster["nodes"]) == 1 and state.new_hosts:
            plan.add_step(None, "Move a CoreDNS pod to a new node", "restart")
            plan.variables["spreads_dns"] = True

    def _outdated_addons(self) -> set[str]:
        state, digests = self._state, self._settings["digests"]
        missing = set(state.cluster["missing_addons"])
        outdated = missing | {name for name in digests if self._applied.get(name) != digests[name]}
        # The user's own pod network may have replaced kube-proxy.
        if self._settings["pod_network"] == "none" and "kube-proxy" in missing:
            outdated.discard("kube-proxy")
        # A joining control plane node takes its version from the uploaded configuration, where
        # an interrupted upgrade may have left another version.
        if any(host.is_control_plane for host in state.new_hosts):
            outdated.add("kubeadm")
        if not self._upgrade.control_plane and versions.are_addons_behind(state, self._version):
            outdated |= {"kube-proxy", "coredns"}
        if state.cluster["has_join_tokens"]:
            outdated.add("credentials")
        return outdated

    def _has_current_kubeconfig(self) -> bool:
        local, state = self._settings["kubeconfig"], self._state
        admins = [host.result["cluster"]["admin_fingerprint"] for host in state.serving_hosts]
        if local.get("admin_fingerprint") not in admins:
            return False
        wanted = {
            "names": [self._settings["cluster_name"]] * 3,
            "server": self._settings["api_url"],
            "ca": state.ca,
            "is_private": True,
        }
        return all(local[key] == value for key, value in wanted.items())


def _outdated(host: Host, kind: str) -> list[str]:
    """The services whose digest is not the wanted one. None means that a service must be absent."""
    present = host.facts["services"]
    return [name for name, digest in host.wanted[kind].items() if present.get(name) != digest]

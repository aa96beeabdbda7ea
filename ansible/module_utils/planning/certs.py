"""Plans certs.yml: lists when the certificates expire, and orders their renewal."""

import time
from collections.abc import Sequence
from datetime import datetime, timezone

from ansible.module_utils.node import certificates
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.host_checks import check_access
from ansible.module_utils.planning.plan import Plan

#: A certificate's notBefore and notAfter as Unix times, or None if it is unreadable.
Validity = Sequence[int] | None


def plan_certs(state: ClusterState, plan: Plan, settings: Json) -> None:
    extra = settings["extra"]
    check_access(state, plan, settings["skip_unreachable"])
    if not plan.has_problems and not state.is_initialized:
        message = "no control plane host is part of a cluster"
        help = "create the cluster with `up`, or bring it back with `restore`"
        plan.refuse(None, "cluster-not-found", message, help)
    by_host = {host.name: extra["hosts"][host.name]["validity"] for host in state.joined_hosts}
    _report_expiry(plan, by_host, extra["kubeconfig"])
    if not extra["renew"] or plan.has_problems:
        return
    _check_authorities(state.primary, by_host[state.primary.name], plan)
    if not plan.has_problems:
        _add_steps(state, plan, by_host)


def _report_expiry(plan: Plan, by_host: dict[str, Json], kubeconfig: str) -> None:
    rows = []
    for host, validities in by_host.items():
        rows += [_row(host, name, validity) for name, validity in validities.items()]
    if local := certificates.read(kubeconfig):
        rows.append(_row(None, "kubeconfig", certificates.validity(local)))
    plan.report_fields["certificates"] = rows
    plan.variables["expiry_lines"] = [
        f"{row['expires'] or 'unreadable':20}  {row['node'] or '(here)'}  {row['name']}"
        for row in rows
    ]


def _row(node: str | None, name: str, validity: Validity) -> Json:
    expires = None
    if validity:
        expires = f"{datetime.fromtimestamp(validity[1], timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    is_authority = name in certificates.AUTHORITIES
    return {"node": node, "name": name, "authority": is_authority, "expires": expires}


def _check_authorities(host: Host, validities: dict[str, Validity], plan: Plan) -> None:
    for name, path in certificates.AUTHORITIES.items():
        if not validities.get(name):
            message = f"the CA certificate {path} is missing or unreadable"
            help = "copy it from another control plane node, or from a backup"
            plan.refuse(host, "certificate-expired", message, help)
        elif _is_invalid(validities[name]):
            message = f"the CA certificate {name} has expired, so nothing that it signs is valid"
            help = "replace it by hand, following Kubernetes' guide to rotating CA certificates"
            plan.refuse(host, "certificate-expired", message, help)


def _add_steps(state: ClusterState, plan: Plan, by_host: dict[str, Json]) -> None:
    plan.variables["new_kubelet_certificates"] = []
    plan.variables["has_approver"] = "the certificate approver" in state.primary.facts["services"]
    for host in state.joined_hosts:
        validities = by_host[host.name]
        if not host.is_control_plane:
            step = "Renew the kubelet's serving certificate, and restart the kubelet"
            group = "needs_kubelet_renewal"
        elif host in state.serving_hosts:
            step = "Renew the certificates and restart the control plane, one node at a time"
            group = "needs_renewal"
        elif state.serving_hosts and not any(map(_is_invalid, validities.values())):
            # Renewal may not fix this node, and its failure must not block the other nodes.
            step = "Renew the certificates last, because this node's API server is down"
            group = "needs_late_renewal"
        else:
            # etcd has no quorum until a majority is renewed, so no node can wait for another.
            step = "Renew the certificates and restart the control plane, which is down"
            group = "needs_parallel_renewal"
        plan.add_step(host, step, "restart")
        plan.add_to_group(host, group)
        if _missed_rotation(validities.get("kubelet-client")):
            plan.add_step(
                host, "Replace the kubelet's client certificate, which it did not renew", "restart"
            )
            plan.variables["new_kubelet_certificates"].append(host.name)
    plan.add_step(None, "Save the kubeconfig", "none")
    plan.add_to_group(state.primary, "kubeconfig_source")


def _is_invalid(validity: Validity) -> bool:
    return not validity or validity[1] <= time.time()


def _missed_rotation(validity: Validity) -> bool:
    """A kubelet rotates its client certificate after 70 to 90 percent of the lifetime."""
    if not validity:
        return True
    not_before, not_after = validity
    return time.time() > not_before + 0.9 * (not_after - not_before)

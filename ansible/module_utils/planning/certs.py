"""The expiry of all certificates, and the steps of certs.yml."""

import time
from datetime import datetime, timezone

from ansible.module_utils.node import certificates
from ansible.module_utils.planning.host_checks import check_access
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.survey import Host, Json, Survey


def plan_certs(survey: Survey, plan: Plan, settings: Json) -> None:
    extra = settings["extra"]
    check_access(survey, plan, settings["skip_unreachable"])
    if not plan.has_problems and not survey.is_founded:
        message = "none of the control planes is part of a cluster"
        help = "create it with `up`, or bring it back with `restore`"
        plan.refuse(None, "cluster-not-found", message, help)
    periods = {host.name: extra["hosts"][host.name]["validity"] for host in survey.members}
    rows = [_row(node, name, each) for node in periods for name, each in periods[node].items()]
    if local := certificates.read(extra["kubeconfig"]):
        rows.append(_row(None, "kubeconfig", certificates.validity(local)))
    plan.findings["certificates"] = rows
    plan.details["expiry_lines"] = [
        f"{row['expires'] or 'unreadable':20}  {row['node'] or '(here)'}  {row['name']}"
        for row in rows
    ]
    if extra["renew"] and not plan.has_problems:
        _check_authorities(survey.lead, periods[survey.lead.name], plan)
        if not plan.has_problems:
            _add_steps(survey, plan, periods)


def _row(node: str | None, name: str, period: list[int] | tuple[int, int] | None) -> Json:
    end = period and f"{datetime.fromtimestamp(period[1], timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    is_authority = name in certificates.AUTHORITIES
    return {"node": node, "name": name, "authority": is_authority, "expires": end}


def _check_authorities(host: Host, periods: Json, plan: Plan) -> None:
    for name in certificates.AUTHORITIES:
        if (period := periods.get(name)) and period[1] <= time.time():
            message = f"the authority {name} has expired, so nothing that it signs is valid"
            help = "replace it by hand, as Kubernetes' guide to rotating CA certificates says"
            plan.refuse(host, "certificate-expired", message, help)


def _add_steps(survey: Survey, plan: Plan, periods: dict[str, Json]) -> None:
    plan.details["new_identities"] = []
    for host in survey.members:
        if not host.is_control_plane:
            plan.step(host, "Renew the kubelet's serving certificate, and restart it")
            plan.enlist(host, "needs_kubelet_renewal")
        elif host in survey.live_control_planes:
            plan.step(host, "Renew the certificates and restart the control plane, one at a time")
            plan.enlist(host, "needs_renewal")
        elif survey.live_control_planes and not _has_expired(periods[host.name]):
            # Renewal may not mend it, and its failure must not keep the others from theirs.
            plan.step(host, "Renew the certificates last, since the control plane is down")
            plan.enlist(host, "needs_late_renewal")
        else:
            # etcd has no quorum until most of them are renewed, so none can wait for another.
            plan.step(host, "Renew the certificates and restart the control plane, which is down")
            plan.enlist(host, "needs_rescue")
        if _is_overdue(periods[host.name].get("kubelet-client")):
            plan.step(host, "Replace the kubelet's client certificate, which it did not renew")
            plan.details["new_identities"].append(host.name)
    plan.step(None, "Save the kubeconfig")
    plan.enlist(survey.lead, "gives_kubeconfig")


def _has_expired(periods: Json) -> bool:
    return any(not period or period[1] <= time.time() for period in periods.values())


def _is_overdue(period: list[int] | None) -> bool:
    """A kubelet renews its own when 70 to 90 percent of the time has passed."""
    return not period or time.time() > period[0] + 0.9 * (period[1] - period[0])

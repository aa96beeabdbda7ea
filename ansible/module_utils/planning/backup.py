"""Chooses the control plane that backup.yml takes its backup from."""

from ansible.module_utils.planning.host_checks import check_access
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.survey import Json, Survey


def plan_backup(survey: Survey, plan: Plan, settings: Json) -> None:
    """One control plane is enough, so the others' problems matter only if there is none."""
    named, is_stored = settings["extra"]["node"], settings["extra"]["is_stored"]
    if named and named not in [host.name for host in survey.control_planes]:
        names = ", ".join(host.name for host in survey.control_planes)
        plan.refuse(None, "invalid-value", f"{named} is no control plane", f"name one of {names}")
        return
    # One that was reset, as by a restore that was killed, still has its backups.
    states = ("member", "unfinished", "blank") if is_stored else ("member",)
    usable = [
        host
        for host in survey.live_control_planes + survey.having(*states)
        if host.is_control_plane and named in ("", host.name)
    ]
    if usable:
        if named and not is_stored and usable[0] not in survey.live_control_planes:
            message = f"{named} does not serve the API, so its data may lack the last writes"
            plan.warn("unhealthy", message, "if there is a choice, name the one that ran longest")
        plan.step(usable[0], "Bring a backup here")
        plan.enlist(usable[0], "gives_backup")
        return
    check_access(survey, plan, skip_unreachable=False)
    if not plan.has_problems:
        message = f"{named} is not" if named else "none of the control planes is"
        help = "create it with `up`, or bring it back with `restore`"
        plan.refuse(None, "cluster-not-found", f"{message} part of a cluster", help)

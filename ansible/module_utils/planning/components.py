"""Turns the settings of the control plane's components into parts of kubeadm's configuration."""

from pathlib import PurePosixPath

from ansible.module_utils.planning.cluster_state import Json

#: Where each component that has the control plane's files finds them.
_FILES = "/etc/kubernetes/files"


def named_values(values: Json) -> list[Json]:
    """For `extraArgs` and `extraEnvs`. A list repeats its name."""
    pairs = []
    for name, value in sorted(values.items()):
        for each in value if isinstance(value, list) else [value]:
            # The kubelet expands $(NAME) in a container's arguments, and turns $$ into $.
            pairs.append({"name": name, "value": str(each).replace("$", "$$")})
    return pairs


def extra_volumes(component: str, flags: Json, volumes: Json, files_directory: str) -> list[Json]:
    """The directory of the files is named after their content, so a change restarts the pod."""
    mounts = {}
    if component == "apiServer" or any(f"{_FILES}/" in str(value) for value in flags.values()):
        mounts[_FILES] = {"hostPath": files_directory, "readOnly": True}
    log = PurePosixPath(flags.get("audit-log-path", "-"))
    if log.is_absolute() and not log.is_relative_to("/dev"):
        mounts[str(log.parent)] = {"hostPath": str(log.parent), "readOnly": False}
    for path, volume in sorted(volumes.items()):
        if component in volume["components"]:
            mounts[path] = {"hostPath": path, "readOnly": not volume.get("writable", False)}
    return [
        {"name": f"terrakeel-{index}", "mountPath": path, **mount}
        for index, (path, mount) in enumerate(mounts.items())
    ]

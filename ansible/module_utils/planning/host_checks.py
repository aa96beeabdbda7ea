"""Whether each host can be reached, is fit to be a node, and is ours to change."""

import re

from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.survey import Host, Json, Survey
from ansible.module_utils.planning.versions import numbers

_SUPPORTED = "use Debian 12 or 13, Ubuntu 22.04 or later, or Raspberry Pi OS, on amd64 or arm64"
_NO_SUDO = re.compile(
    r"sudo password|sudoers|sudo: .*(not found|is required|afraid)|not allowed to"
)
#: What kubeadm asks of a control plane.
_CPUS, _MEMORY_MIB = 2, 1700


def check_access(survey: Survey, plan: Plan, skip_unreachable: bool) -> None:
    for host in survey.having("unreachable"):
        if not skip_unreachable:
            refuse_unreachable(host, plan)
    for host in survey.having("unknown"):
        _refuse_uninspected(host, plan)
    for host in survey.having("foreign"):
        reason = "its CA is not the one in ca.crt" if survey.ca else "there is no ca.crt here"
        plan.refuse(
            host,
            "foreign-host",
            f"the host is part of another cluster: it has {host.facts['traces'][0]}, and {reason}",
            "check its address. If the cluster is yours, restore ansible/ca.crt from version "
            "control; to reuse the host, run `kubeadm reset` on it",
        )


def refuse_unreachable(host: Host, plan: Plan) -> None:
    said = str(host.answer.get("msg", ""))
    if "HOST IDENTIFICATION HAS CHANGED" in said or "has changed and you have requested" in said:
        message = "the SSH host key has changed"
        help = (
            "if the machine was reinstalled, run `ssh-keygen -f ansible/known_hosts -R ADDRESS` in "
            "the output folder, with [ADDRESS]:PORT for a port other than 22; "
            "the old key may be in ~/.ssh/known_hosts too"
        )
    elif "Host key verification failed" in said:
        message = "the SSH host key is not known"
        help = "connect once with ssh and compare the fingerprint, or add the key to known_hosts"
    else:
        cause = _last_line(said).rpartition("via ssh: ")[2]
        message = f"SSH cannot reach the host: {cause}"
        help = "check that it is on, and its address, the user and the key"
    plan.refuse(host, "host-unreachable", message, help)


def _refuse_uninspected(host: Host, plan: Plan) -> None:
    parts = [str(host.answer.get(key, "")) for key in ("msg", "module_stdout", "module_stderr")]
    said = "\n".join(parts)
    is_supported = not host.os_release or _check_system(host, host.os_release, plan)
    if _NO_SUDO.search(said):
        message = "the SSH user cannot use sudo without a password"
        help = "install sudo, and put `USER ALL=(ALL) NOPASSWD:ALL` in a file in /etc/sudoers.d"
        plan.refuse(host, "no-sudo", message, help)
    elif is_supported:
        message = f"the host could not be inspected: {_last_line(said)}"
        plan.refuse(host, "unsupported-system", message, "it needs python3, 3.10 or later")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()


def check_fitness(survey: Survey, plan: Plan, settings: Json) -> None:
    for index, host in enumerate(survey.inspected):
        if _check_system(host, host.facts["os_release"], plan):
            _check_platform(host, plan)
        _check_size(host, plan)
        _check_cgroups(host, plan, settings["path"][-1])
        _check_modules(host, plan, settings["encapsulation"])
        _check_twins(host, survey.inspected[:index], survey, plan)


def _check_system(host: Host, os_release: str, plan: Plan) -> bool:
    pairs = re.findall(r"(?m)^(\w+)=(.*)$", os_release)
    release = {key: value.strip().strip("\"'") for key, value in pairs}
    system, version = release.get("ID", "Linux"), release.get("VERSION_ID", "")
    number = numbers(version)
    is_debian = system in ("debian", "raspbian") and number[:1] in ([12], [13])
    if is_debian or (system == "ubuntu" and number >= [22, 4]):
        return True
    name = release.get("PRETTY_NAME", f"{system} {version}".strip())
    plan.refuse(host, "unsupported-system", f"{name} is not supported", _SUPPORTED)
    return False


def _check_platform(host: Host, plan: Plan) -> None:
    if (architecture := host.facts["architecture"]) not in ("amd64", "arm64"):
        message = f"a system for {architecture} is not supported"
        plan.refuse(host, "unsupported-system", message, _SUPPORTED)
    if not host.facts["has_systemd"]:
        plan.refuse(host, "unsupported-system", "systemd is not running", "boot it with systemd")


def _check_size(host: Host, plan: Plan) -> None:
    cpus, memory = host.facts["cpus"], host.facts["memory_mib"]
    if host.is_control_plane and (cpus < _CPUS or memory < _MEMORY_MIB):
        message = (
            f"a control plane needs {_CPUS} CPUs and {_MEMORY_MIB} MiB of memory, "
            f"and this host has {cpus} and {memory} MiB"
        )
        plan.refuse(host, "host-too-small", message, "use a larger machine, or make it a worker")


def _check_cgroups(host: Host, plan: Plan, version: str) -> None:
    if not host.facts["has_memory_cgroup"]:
        help = (
            "add `cgroup_enable=memory` to the kernel's command line "
            "(/boot/firmware/cmdline.txt on a Raspberry Pi) and restart"
        )
        plan.refuse(host, "cgroup-unsupported", "the memory cgroup is off", help)
    settings: Json = host.wanted.get("kubelet_settings", {})
    refuses_v1 = settings.get("failCgroupV1", numbers(version) >= [1, 35])
    if host.facts["cgroup_version"] == 1 and refuses_v1:
        message = f"the host uses cgroup v1, which the kubelet of Kubernetes {version} refuses"
        help = (
            "boot with `systemd.unified_cgroup_hierarchy=1`, "
            "or give the kubelet the setting `failCgroupV1: false`"
        )
        plan.refuse(host, "cgroup-unsupported", message, help)


def _check_modules(host: Host, plan: Plan, encapsulation: str) -> None:
    needed = {"br_netfilter", "overlay", encapsulation}
    if missing := sorted(needed.intersection(host.facts["missing_modules"])):
        help = (
            "install the kernel's extra modules (linux-modules-extra-raspi for Ubuntu on a "
            "Raspberry Pi), or restart if the kernel was upgraded"
        )
        plan.refuse(host, "unsupported-system", f"the kernel lacks {', '.join(missing)}", help)


def _check_twins(host: Host, earlier: list[Host], survey: Survey, plan: Plan) -> None:
    for other in earlier:
        same = {k for k in ("boot_id", "address", "hostname") if host.facts[k] == other.facts[k]}
        have_joined = survey.states[host.name] == survey.states[other.name] == "member"
        if "boot_id" in same:
            message, help = f"it is the same machine as {other.name}", "list each machine once"
        elif "address" in same and host.facts["address"]:
            message = f"it has the same address as {other.name}, {host.facts['address']}"
            help = "give each node an address of its own"
        elif "hostname" in same and not have_joined:
            message = f"it has the same host name as {other.name}, {host.facts['hostname']}"
            help = f"run `hostnamectl set-hostname {host.name}` on it"
        else:
            continue
        plan.refuse(host, "duplicate-host", message, help)
        return

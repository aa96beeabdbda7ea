"""Checks that each host is reachable, meets a node's requirements, and is in no other cluster."""

import re

from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.versions import numbers

_SUPPORTED = "use Debian 12 or 13, Ubuntu 22.04 or later, or Raspberry Pi OS, on amd64 or arm64"
_NO_SUDO = re.compile(
    r"sudo password|sudoers|sudo: .*(not found|is required|afraid)|not allowed to"
)
#: kubeadm's minimum for a control plane node.
_MIN_CPUS, _MIN_MEMORY_MIB = 2, 1700
#: Kubernetes allows this much for the start of a token's validity.
_MAX_CLOCK_OFFSET_SECONDS = 60


def check_access(state: ClusterState, plan: Plan, skip_unreachable: bool) -> None:
    if not skip_unreachable:
        for host in state.hosts_in("unreachable"):
            refuse_unreachable(host, plan)
    for host in state.hosts_in("unknown"):
        _refuse_uninspected(host, plan)
    for host in state.hosts_in("foreign"):
        evidence = host.facts["cluster_files"][0]
        reason = "its CA is not the one in ca.crt" if state.ca else "there is no local ca.crt"
        message = f"the host is part of another cluster: it has {evidence}, and {reason}"
        help = (
            "check its address. If the cluster is yours, restore ansible/ca.crt from version "
            "control; to reuse the host, run `kubeadm reset` on it"
        )
        plan.refuse(host, "foreign-host", message, help)


def check_running(state: ClusterState, plan: Plan, skip_unreachable: bool) -> None:
    """For a playbook that needs both the hosts and the API."""
    check_access(state, plan, skip_unreachable)
    if not plan.has_problems and not state.cluster:
        message = "no API server of this cluster responds"
        plan.refuse(None, "cluster-not-found", message, "create or repair the cluster with `up`")


def refuse_unreachable(host: Host, plan: Plan) -> None:
    error = str(host.result.get("msg", ""))
    if "HOST IDENTIFICATION HAS CHANGED" in error or "has changed and you have requested" in error:
        message = "the SSH host key has changed"
        help = (
            "if the machine was reinstalled, run `ssh-keygen -f ansible/known_hosts -R ADDRESS` in "
            "the output directory, with [ADDRESS]:PORT for a port other than 22; "
            "the old key may be in ~/.ssh/known_hosts too"
        )
    elif "Host key verification failed" in error:
        message = "the SSH host key is not known"
        help = "connect once with ssh and compare the fingerprint, or add the key to known_hosts"
    else:
        cause = _last_line(error).rpartition("via ssh: ")[2]
        message = f"SSH cannot reach the host: {cause}"
        help = "check that the host is running, and check its address, the user and the key"
    plan.refuse(host, "host-unreachable", message, help)


def _refuse_uninspected(host: Host, plan: Plan) -> None:
    keys = ("msg", "module_stdout", "module_stderr")
    output = "\n".join(str(host.result.get(key, "")) for key in keys)
    is_supported = not host.os_release or _check_distribution(host, host.os_release, plan)
    if "Incorrect sudo password" in output:
        message = "sudo does not accept the password in ANSIBLE_BECOME_PASS"
        plan.refuse(host, "no-sudo", message, "export the SSH user's password in that variable")
    elif _NO_SUDO.search(output):
        message = "the SSH user cannot use sudo without a password"
        help = (
            "export the password as ANSIBLE_BECOME_PASS; or install sudo, and put "
            "`USER ALL=(ALL) NOPASSWD:ALL` in a file in /etc/sudoers.d"
        )
        plan.refuse(host, "no-sudo", message, help)
    elif is_supported:
        message = f"the host could not be inspected: {_last_line(output)}"
        help = "fix that error on the host, and check that it has python3, 3.10 or later"
        plan.refuse(host, "unsupported-system", message, help)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()


def check_requirements(state: ClusterState, plan: Plan, settings: Json) -> None:
    for index, host in enumerate(state.inspected_hosts):
        if _check_distribution(host, host.facts["os_release"], plan):
            _check_platform(host, plan)
        _check_size(host, plan)
        _check_cgroups(host, plan, settings["path"][-1])
        _check_kernel_modules(host, plan, settings["encapsulation"])
        _check_containerd_facts(host, plan)
        _check_clock(host, plan, is_new=host in state.new_hosts)
        if settings["pod_network"] == "calico" and host in state.new_hosts:
            _check_processor(host, plan)
        _check_duplicates(host, state.inspected_hosts[:index], state, plan)


def _check_distribution(host: Host, os_release: str, plan: Plan) -> bool:
    """Returns whether the distribution is supported."""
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
    architecture = host.facts["architecture"]
    if architecture not in ("amd64", "arm64"):
        message = f"the architecture {architecture} is not supported"
        plan.refuse(host, "unsupported-system", message, _SUPPORTED)
    if not host.facts["has_systemd"]:
        plan.refuse(host, "unsupported-system", "systemd is not running", "boot it with systemd")


def _check_size(host: Host, plan: Plan) -> None:
    cpus, memory = host.facts["cpus"], host.facts["memory_mib"]
    if host.is_control_plane and (cpus < _MIN_CPUS or memory < _MIN_MEMORY_MIB):
        message = (
            f"a control plane node needs {_MIN_CPUS} CPUs and {_MIN_MEMORY_MIB} MiB of memory, "
            f"but this host has {cpus} and {memory} MiB"
        )
        plan.refuse(host, "host-too-small", message, "use a larger machine, or make it a worker")


def _check_processor(host: Host, plan: Plan) -> None:
    if missing := ", ".join(host.facts["missing_cpu_flags"]):
        message = f"Calico needs an x86-64-v2 processor, and this one lacks {missing}"
        help = (
            "give a virtual machine the CPU type `host` or `x86-64-v2`, or use another CNI plugin"
        )
        plan.refuse(host, "unsupported-system", message, help)


def _check_clock(host: Host, plan: Plan, is_new: bool) -> None:
    """A node only gets a warning, so that it cannot block a repair."""
    offset = host.result["clock_offset"]
    if abs(offset) <= _MAX_CLOCK_OFFSET_SECONDS:
        return
    direction = "ahead of" if offset > 0 else "behind"
    message = f"the clock of {host.name} is {abs(offset)} s {direction} this machine's"
    help = "certificates depend on the time; run `timedatectl set-ntp true` where it is wrong"
    if is_new:
        plan.refuse(host, "unsupported-system", message, help)
    else:
        plan.warn("unsupported-system", message, help)


def _check_cgroups(host: Host, plan: Plan, version: str) -> None:
    if not host.facts["has_memory_cgroup"]:
        help = (
            "add `cgroup_enable=memory` to the kernel's command line "
            "(/boot/firmware/cmdline.txt on a Raspberry Pi) and restart"
        )
        plan.refuse(host, "cgroup-unsupported", "the memory cgroup is disabled", help)
    settings: Json = host.wanted.get("kubelet_settings", {})
    refuses_v1 = settings.get("failCgroupV1", numbers(version) >= [1, 35])
    if host.facts["cgroup_version"] == 1 and refuses_v1:
        message = f"the host uses cgroup v1, which the kubelet of Kubernetes {version} refuses"
        help = (
            "boot with `systemd.unified_cgroup_hierarchy=1`, "
            "or give the kubelet the setting `failCgroupV1: false`"
        )
        plan.refuse(host, "cgroup-unsupported", message, help)


def _check_kernel_modules(host: Host, plan: Plan, encapsulation: str) -> None:
    required = {"br_netfilter", "overlay", encapsulation}
    if missing := sorted(required.intersection(host.facts["missing_modules"])):
        help = (
            "install the kernel's extra modules (linux-modules-extra-raspi for Ubuntu on a "
            "Raspberry Pi), or restart if the kernel was upgraded"
        )
        plan.refuse(host, "unsupported-system", f"the kernel lacks {', '.join(missing)}", help)


def _check_containerd_facts(host: Host, plan: Plan) -> None:
    """containerd's configuration depends on these, and would be rewritten with wrong values."""
    containerd = host.facts["containerd"]
    help = "run that command on the host, and reinstall its package if it fails"
    if containerd["package"] in host.facts["packages"].split() and not containerd["version"]:
        message = "containerd is installed, but `containerd --version` printed no version"
        plan.refuse(host, "unsupported-system", message, help)
    if host.facts["versions"]["kubeadm"] and not containerd["pause_image"]:
        message = "kubeadm is installed, but `kubeadm config images list` printed no pause image"
        plan.refuse(host, "unsupported-system", message, help)


def _check_duplicates(host: Host, earlier: list[Host], state: ClusterState, plan: Plan) -> None:
    facts = host.facts
    for other in earlier:
        have_joined = host in state.joined_hosts and other in state.joined_hosts
        if facts["boot_id"] == other.facts["boot_id"]:
            message, help = f"it is the same machine as {other.name}", "list each machine once"
        elif facts["address"] and facts["address"] == other.facts["address"]:
            message = f"it has the same address as {other.name}, {facts['address']}"
            help = "give each node an address of its own"
        elif facts["hostname"] == other.facts["hostname"] and not have_joined:
            message = f"it has the same host name as {other.name}, {facts['hostname']}"
            help = f"run `hostnamectl set-hostname {host.name}` on it"
        else:
            continue
        plan.refuse(host, "duplicate-host", message, help)
        return

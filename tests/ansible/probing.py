"""Fake results of `node_facts`, and the plan that the probe makes from them."""

from ansible.module_utils.node import encryption
from ansible.module_utils.planning.cluster_state import ClusterState, Host
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.purposes import PURPOSES
from ansible.module_utils.planning.removals import hosts_to_inspect
from ansible.module_utils.planning.versions import live_version, upgrade_path

VERSION = "1.36.4"
PACKAGES = ["kubeadm", "kubectl", "kubelet"]
FIXED = {"pod range": "10.244.0.0/16", "service range": "10.96.0.0/12"}
DIGESTS = {"kubeadm": "k", "kube-proxy": "p", "calico": "", "playbooks": "b"}
NO_MARKS = {"labels": {}, "taints": [], "instance": ""}
SETTINGS = {
    "after_recovery": False,
    "skip_unreachable": False,
    "allow_destroy": [],
    "is_preview": False,
    "cluster_name": "shelf",
    "version": VERSION,
    "published": [],
    "machines_are_deleted": False,
    "pod_network": "none",
    "encapsulation": "none",
    "calico_mtu": 0,
    "pod_mtu": 1450,
    "needs_one_subnet": False,
    "virtual_ip": "",
    "load_balancer": "api.example.com",
    "fixed": FIXED,
    "containerd_minimum": "",
    "registry_credentials": {},
    "encryption_config": str(encryption.CONFIG),
    "verify_kubelets": True,
    "encrypts_backups": False,
    "backup_digest": "",
    "digests": DIGESTS,
    "api_url": "url",
    "kubeconfig": {
        "names": ["shelf"] * 3,
        "server": "url",
        "ca": "ours",
        "admin_fingerprint": "admin",
        "is_private": True,
    },
}


def login(name):
    return {"address": f"10.0.0.{1 if name.startswith('cp') else 2}{name[-1]}"}


def keys(*providers, **facts):
    """The fact `encryption` of a node whose API server uses these providers."""
    return {
        "providers": list(providers),
        "awaits_restart": False,
        "had_key": bool(providers),
        "config": str(encryption.CONFIG),
        "custom_config_encrypts": False,
        "wanted_config_has_keys": True,
        **facts,
    }


def blank(name, **facts):
    """A host that has the packages but has not joined. The name must be cpN or wN."""
    is_control_plane = name.startswith("cp")
    address = login(name)["address"]
    node = {
        "os_release": 'ID=debian\nVERSION_ID="13"\n',
        "architecture": "arm64",
        "has_systemd": True,
        "hostname": name,
        "boot_id": name,
        "cpus": 4,
        "missing_cpu_flags": [],
        "memory_mib": 3800,
        "cgroup_version": 2,
        "has_memory_cgroup": True,
        "packages": "containerd",
        "held": PACKAGES,
        "versions": dict.fromkeys(PACKAGES, VERSION),
        "api_server_version": "",
        "etcd_version": "",
        "firewall": "",
        "containerd": {
            "package": "containerd",
            "version": "1.7.24",
            "has_custom_config": False,
            "pause_image": "pause",
        },
        "missing_modules": [],
        "address": address,
        "subnet": f"{address}/24",
        "mtu": 1500,
        "record": {},
        "cluster_files": [],
        "ca": "",
        "pending_ca": "",
        "has_backups": False,
        "has_staged_backup": False,
        "plain_backups": [],
        "encryption": keys(config=""),
        "has_signed_kubelet": False,
        "verifies_kubelets": False,
        "has_valid_key": True,
        "is_joined": False,
        "services": {},
        "has_cluster_services": False,
        "virtual_ip": "",
        "virtual_ip_taken": False,
        "api_address": {"present": "api.example.com", "wanted": "api.example.com"},
    }
    wanted = {"held_packages": PACKAGES, "other_packages": ["containerd"], "marks": NO_MARKS}
    wanted |= {"services": {}, "package_source": {}, "blocked_ports": []}
    result = {"ansible_facts": {"node": node | facts}, "clock_offset": 0}
    return Host(name, is_control_plane, result, "", wanted, login(name))


def member(name, server=VERSION, kubelet=VERSION, **facts):
    facts.setdefault("versions", dict.fromkeys(PACKAGES, kubelet))
    facts["api_server_version"] = server if name.startswith("cp") else ""
    joined = {"cluster_files": ["kubelet.conf"], "ca": "ours", "is_joined": True}
    joined["has_signed_kubelet"] = True
    if name.startswith("cp"):
        joined |= {
            "encryption": keys("key1-a"),
            "verifies_kubelets": True,
            "etcd_version": "3.6.11",
        }
    host = blank(name, **joined | facts)
    identity = {"name": name, "role": host.role, "address": host.facts["address"]}
    finished = host.facts["is_joined"]
    host.facts["record"] = {**identity, "fixed": FIXED, "digest": "k", "finished": finished}
    return host


def node_of(host, **changes):
    applied = {"labels": [], "taints": [], "instance": ""}
    node = {"address": host.facts["address"], "pod_cidr": "cidr", "alive": True}
    node |= {"version": host.facts["versions"]["kubelet"], "ready": changes.get("alive", True)}
    node |= {"has_own_cordon": False, "has_own_exclusion": False}
    return {**node, "labels": {}, "taints": [], "marks": applied, **changes}


def serving(host, **nodes):
    """Makes the host's API server respond, with the host's own Node and `nodes`."""
    nodes = {host.name: node_of(host), **nodes}
    host.result["cluster"] = {
        "nodes": nodes,
        "recorded_hosts": {
            name: {"host": name, "login": {"address": node["address"]}, "address": node["address"]}
            for name, node in nodes.items()
        },
        "applied": DIGESTS,
        "missing_addons": [],
        "has_join_tokens": False,
        "admin_fingerprint": "admin",
        "bare_pods": {},
        "is_restored": False,
        "kube_proxy_version": host.facts["api_server_version"],
    }
    host.result["etcd"] = [{"address": host.facts["address"], "is_voter": True, "healthy": True}]
    return host


def cluster(*hosts, unlisted=(), dead=()):
    """The first host serves the API. All have a Node, and control plane hosts an etcd member."""
    everyone = [*hosts, *unlisted]
    serving(hosts[0], **{h.name: node_of(h, alive=h.name not in dead) for h in everyone})
    hosts[0].result["etcd"] = [
        {"address": host.facts["address"], "is_voter": True, "healthy": host.name not in dead}
        for host in everyone
        if host.is_control_plane
    ]
    return hosts


def unreachable(name):
    return Host(
        name, name.startswith("cp"), {"unreachable": True, "msg": "No route"}, login=login(name)
    )


def probe(*hosts, ca="ours", purpose="up", removed=(), **settings):
    """`removed` are the machines that respond at the addresses of removed nodes."""
    state = ClusterState(list(hosts), ca)
    plan = Plan(state)
    settings = SETTINGS | settings
    path = upgrade_path(live_version(state), settings["version"], settings["published"])
    by_address = {host.login["address"]: host.result for host in removed}
    results = [
        {**by_address.get(target["address"], {"unreachable": True}), "item": target}
        for target in hosts_to_inspect(state)
    ]
    PURPOSES[purpose](state, plan, {"path": path, "removed_host_results": results, **settings})
    return plan.for_templates()


def codes(plan):
    parts = [*plan["report"]["hosts"].values(), plan["report"]]
    return [problem["code"] for part in parts for problem in part["problems"]]

import re
from pathlib import Path

from ansible.module_utils.node import archive, containers, files, membership, services
from ansible.module_utils.node.commands import StepError, run, try_run
from ansible.module_utils.node.module import FLAG, OPTIONAL_TEXT, TEXT, Json, run_module

DOCUMENTATION = """
module: node_reset
short_description: Resets a host of this cluster
description: Packages, images and containerd's configuration are kept.
options:
  ca:
    description: The fingerprint of the cluster's CA. A host with another is not reset.
    type: str
  api_name:
    description: The API's hostname, which is removed from /etc/hosts.
    type: str
    required: true
  only_unfinished:
    description: Resets only a host that has not finished joining, and keeps its custom files.
    type: bool
  keep_backups:
    description: Keeps the backups on the host.
    type: bool
"""

#: Calico's plugin would wait for the API as each pod is stopped, and Cilium's for its agent. With
#: no plugin at all, containerd would keep the pods' network namespaces.
_PLUGINS_WITH_API = ("/etc/cni/net.d/10-calico.conflist", "/etc/cni/net.d/05-cilium.conflist")
_LOCAL_PLUGIN = '{"cniVersion": "0.3.1", "name": "reset", "plugins": [{"type": "loopback"}]}'
_DATA = (
    "etc/cni/net.d/calico-kubeconfig",
    "etc/kubernetes/calico",
    "etc/kubernetes/terrakeel",
    "etc/kubernetes/tmp",
    "run/cni/networks/terrakeel",
    "var/lib/calico",
    "var/lib/etcd/*",
    "var/log/containers/*",
    "var/log/pods/*",
)
_LINKS = ("cilium_host", "cilium_vxlan", "cni0", "kube-ipvs0", "terrakeel", "vxlan.calico")
#: The protocols of the routes that BIRD, Felix and pod-routes.sh create.
_ROUTE_PROTOCOLS = ("bird", "80", "107")
_CLUSTER_RULE = re.compile(r"KUBE-|CNI-(HOSTPORT|DN)-|cali[-:]|CILIUM_|--comment terrakeel")


def reset(ca: str, api_name: str, only_unfinished: bool, keep_backups: bool) -> Json:
    # The probe has checked this, but the host may have changed since.
    if membership.cluster_files() and not (ca and membership.ca() == ca):
        raise StepError("the host belongs to another cluster, so it was not reset")
    if only_unfinished and membership.is_joined():
        raise StepError("the host has joined the cluster since the probe, so it was not reset")
    membership.update_record(ca=ca, finished=False)
    plugins = [path for path in map(Path, _PLUGINS_WITH_API) if files.exists(path)]
    for path in plugins:
        files.write(path, _LOCAL_PLUGIN)
    if membership.cluster_files():
        _stop_pods(has_new_plugin=bool(plugins))
        # A control plane node that joins again needs its custom files, such as an encryption key.
        _remove_keys(with_custom_files=not only_unfinished)
    for path in plugins:
        path.unlink()
    _remove(_DATA)
    if remaining := membership.cluster_files():
        raise StepError(f"kubeadm reset left {remaining[0]}; restart the host and try again")
    for name, record in services.records().items():
        if not record["lasting"]:
            services.remove(name)
    run("systemctl", "daemon-reload")
    _clear_network(membership.record().get("fixed", {}).get("pod range", ""))
    _remove_from_etc_hosts(api_name)
    if not only_unfinished:
        files.remove(membership.PENDING_CA)
    if not (only_unfinished or keep_backups):
        for directory in membership.BACKUP_DIRECTORIES:
            files.remove(directory)
    files.remove(membership.RECORD)
    return {"changed": True}


def _stop_pods(has_new_plugin: bool) -> None:
    run("systemctl", "restart" if has_new_plugin else "start", "containerd")
    # Without a kubeconfig, kubeadm does not wait for an API server or etcd that is being reset too.
    offline = ("--kubeconfig", str(files.RUNTIME / "none"), "--skip-phases", "remove-etcd-member")
    socket = ("--cri-socket", "unix:///run/containerd/containerd.sock")
    run("kubeadm", "reset", "--force", *offline, *socket, "--cert-dir", files.RUNTIME / "none")
    containers.kill_leftovers()


def _remove_keys(with_custom_files: bool) -> None:
    pki = files.KUBERNETES / "pki"
    for path in list(pki.glob("*") if with_custom_files else pki.rglob("*")):
        name = str(path.relative_to(files.KUBERNETES))
        if with_custom_files or archive.is_host_certificate(name) or name in archive.AUTHORITIES:
            files.remove(path)


def _remove(patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        for path in list(Path("/").glob(pattern)):
            files.remove(path)


def _clear_network(pod_cidr: str) -> None:
    """Ignores errors, since most of these exist only with one pod network or kube-proxy mode."""
    for link in _LINKS:
        try_run("ip", "link", "delete", link)
    try_run("ip", "address", "flush", "dev", "tunl0")
    if pod_cidr:
        # Only routes within the pod CIDR, because the host's own routes may also come from BIRD.
        for protocol in _ROUTE_PROTOCOLS:
            try_run("ip", "route", "flush", "root", pod_cidr, "proto", protocol)
    try_run("nft", "delete", "table", "arp", "calico-arp")
    for family, program in (("ip", "iptables"), ("ip6", "ip6tables")):
        for table in ("calico", "kube-proxy"):
            try_run("nft", "delete", "table", family, table)
        rules = try_run(f"{program}-save").stdout.splitlines(keepends=True)
        kept = [rule for rule in rules if not _CLUSTER_RULE.search(rule)]
        if kept != rules:
            run(f"{program}-restore", "--wait", stdin="".join(kept))


def _remove_from_etc_hosts(name: str) -> None:
    hosts = Path("/etc/hosts")
    lines = hosts.read_text().splitlines(keepends=True)
    hosts.write_text("".join(line for line in lines if line.split()[1:] != [name]))


if __name__ == "__main__":
    flags = dict.fromkeys(("only_unfinished", "keep_backups"), FLAG)
    run_module(reset, {"ca": OPTIONAL_TEXT, "api_name": TEXT, **flags})

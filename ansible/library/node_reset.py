"""Takes a host of this cluster back to blank. Packages, images and containerd's settings stay."""

import re
from pathlib import Path

from ansible.module_utils.node import archive, containers, files, membership, services
from ansible.module_utils.node.commands import StepError, attempt, run
from ansible.module_utils.node.module import FLAG, OPTIONAL_TEXT, TEXT, Json, serve

_CALICO_PLUGIN = ("etc/cni/net.d/10-calico.conflist", "etc/cni/net.d/calico-kubeconfig")
_DATA = (
    "etc/kubernetes/calico",
    "etc/kubernetes/tmp",
    "run/cni/networks/terrakeel",
    "var/lib/calico",
    "var/lib/etcd/*",
    "var/log/containers/*",
    "var/log/pods/*",
)
_LINKS = ("cni0", "kube-ipvs0", "terrakeel", "vxlan.calico")
#: Of BIRD, of Felix, and of pod-routes.sh.
_ROUTE_PROTOCOLS = ("bird", "80", "107")
_CLUSTER_RULE = re.compile(r"KUBE-|CNI-(HOSTPORT|DN)-|cali[-:]|--comment terrakeel")


def reset(ca: str, api_name: str, only_unfinished: bool, keep_backups: bool) -> Json:
    # The probe saw the same, but someone else may have come since.
    if membership.traces() and not (ca and membership.ca() == ca):
        raise StepError("the host belongs to another cluster, so it was not reset")
    if only_unfinished and membership.is_joined():
        raise StepError("the host has joined the cluster meanwhile, so it was not reset")
    membership.note(ca=ca, finished=False)
    _remove(_CALICO_PLUGIN)  # It would wait for the API at every pod.
    if membership.traces():
        _stop_pods()
        # A control plane that joins again needs the user's own files, such as an encryption key.
        _remove_keys(with_own=not only_unfinished)
    _remove(_DATA)
    if traces := membership.traces():
        raise StepError(f"kubeadm reset left {traces[0]}; restart the host and try again")
    for name, record in services.records().items():
        if not record["lasting"]:
            services.remove(name)
    run("systemctl", "daemon-reload")
    _clear_network(membership.record().get("fixed", {}).get("pod range", ""))
    _forget_name(api_name)
    if not only_unfinished:
        files.remove(membership.PENDING_CA)
    if not (only_unfinished or keep_backups):
        for folder in membership.ARCHIVES:
            files.remove(folder)
    files.remove(membership.RECORD)
    return {"changed": True}


def _stop_pods() -> None:
    run("systemctl", "start", "containerd")
    # Without a kubeconfig, kubeadm waits for no API server and no etcd that is being reset too.
    offline = ("--kubeconfig", str(files.RUNTIME / "none"), "--skip-phases", "remove-etcd-member")
    socket = ("--cri-socket", "unix:///run/containerd/containerd.sock")
    run("kubeadm", "reset", "--force", *offline, *socket, "--cert-dir", files.RUNTIME / "none")
    containers.end_strays()


def _remove_keys(with_own: bool) -> None:
    pki = files.KUBERNETES / "pki"
    for path in list(pki.glob("*") if with_own else pki.rglob("*")):
        name = str(path.relative_to(files.KUBERNETES))
        if with_own or archive.is_issued(name) or name in archive.AUTHORITIES:
            files.remove(path)


def _remove(patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        for path in list(Path("/").glob(pattern)):
            files.remove(path)


def _clear_network(pod_range: str) -> None:
    """Most of these exist only with one pod network or one mode of kube-proxy."""
    for link in _LINKS:
        attempt("ip", "link", "delete", link)
    attempt("ip", "address", "flush", "dev", "tunl0")
    if pod_range:
        # Only within it, since the host's own routes may come from BIRD too.
        for protocol in _ROUTE_PROTOCOLS:
            attempt("ip", "route", "flush", "root", pod_range, "proto", protocol)
    for family, program in (("ip", "iptables"), ("ip6", "ip6tables")):
        attempt("nft", "delete", "table", family, "kube-proxy")
        rules = attempt(f"{program}-save").stdout.splitlines(keepends=True)
        kept = [rule for rule in rules if not _CLUSTER_RULE.search(rule)]
        if kept != rules:
            run(f"{program}-restore", "--wait", stdin="".join(kept))


def _forget_name(name: str) -> None:
    hosts = Path("/etc/hosts")
    lines = hosts.read_text().splitlines(keepends=True)
    hosts.write_text("".join(line for line in lines if line.split()[1:] != [name]))


if __name__ == "__main__":
    flags = dict.fromkeys(("only_unfinished", "keep_backups"), FLAG)
    serve(reset, {"ca": OPTIONAL_TEXT, "api_name": TEXT, **flags})

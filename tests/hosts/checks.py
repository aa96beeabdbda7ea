"""Queries and assertions that several test modules share."""

import base64
import json
import re
import time
import uuid
from contextlib import contextmanager

from rigs.timeouts import scale_flags

#: As text, and in base64 as a kubeconfig has it.
PRIVATE_KEY = re.compile("PRIVATE KEY|" + base64.b64encode(b"-----BEGIN RSA PRIVAT").decode())
TOKEN = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b")

_ADMIN = "--kubeconfig=/etc/kubernetes/admin.conf"
_SNAPSHOT = r"""
find /etc /opt /usr/bin /usr/local /var/lib/dpkg /var/lib/terrakeel ! -type d -printf '%p %T@\n'
for unit in containerd kubelet terrakeel-api-name terrakeel-pod-routes terrakeel-virtual-ip; do
  echo "$unit $(systemctl show --value --property=InvocationID $unit)"
done
"""


def kubectl(control_plane, *arguments, stdin=""):
    """On the host, so that it needs neither a route to the API nor the product's kubeconfig."""
    return control_plane.run("kubectl", _ADMIN, *scale_flags(arguments), stdin=stdin)


def attempt(control_plane, *arguments):
    """Whether kubectl succeeds."""
    return control_plane.attempt("kubectl", _ADMIN, *scale_flags(arguments)).returncode == 0


def get(control_plane, *arguments):
    return json.loads(kubectl(control_plane, "get", *arguments, "--output=json"))


def kubelets(control_plane):
    """By node, its kubelet's version. A node that is cordoned or not Ready fails."""
    nodes = get(control_plane, "nodes")["items"]
    for node in nodes:
        ready = [each["status"] for each in node["status"]["conditions"] if each["type"] == "Ready"]
        assert (ready, node["spec"].get("unschedulable")) == (["True"], None), node["metadata"]
    return {n["metadata"]["name"]: n["status"]["nodeInfo"]["kubeletVersion"][1:] for n in nodes}


def etcd_members(control_plane):
    """Their addresses."""
    pki = "/etc/kubernetes/pki/etcd"
    identity = (f"--cacert={pki}/ca.crt", f"--cert={pki}/peer.crt", f"--key={pki}/peer.key")
    pod = ("exec", "--namespace=kube-system", f"etcd-{control_plane.name}", "--")
    listed = kubectl(control_plane, *pod, "etcdctl", *identity, "member", "list")
    return set(re.findall(r"https://([\d.]+):2380", listed))


def assert_is_blank(host):
    left = host.run("ps", "-e", "-o", "comm=").split()
    assert [name for name in left if name.startswith(("kube", "etcd", "containerd-"))] == []
    assert "KUBE-" not in host.run("iptables-save")
    assert "10.244." not in host.run("ip", "route")
    assert host.run("find", "/etc/kubernetes", "/etc/cni", "-type", "f") == ""


def steps(report):
    return [step for root in report["roots"] for step in root["steps"]]


def has_started(task):
    """For `Project.interrupt_up`."""
    return lambda events: {"event": "task", "name": task} in events


def has_file(host, path):
    return host.attempt("test", "-e", path).returncode == 0


def snapshot(host):
    return set(host.run("sh", "-c", _SNAPSHOT).splitlines())


def touched(host, before):
    """The files written and the units restarted since the snapshot."""
    return {line.rpartition(" ")[0] for line in before ^ snapshot(host)}


@contextmanager
def untouched(*hosts):
    before = {host: snapshot(host) for host in hosts}
    yield
    assert {h.name: touched(h, before[h]) for h in hosts} == {h.name: set() for h in hosts}


def assert_passes_smoke(project, nodes):
    findings = project.run("status", "--smoke", "--timeout", "5m")["cluster"]["smoke"]
    assert {each["check"]: (each["nodes"], each["failures"]) for each in findings} == dict.fromkeys(
        ("pod", "service", "dns"), (nodes, [])
    )


def assert_up_changes_nothing(project, *hosts):
    with untouched(*hosts):
        report = project.up()
    assert [(root["status"], root["steps"]) for root in report["roots"]] == [("unchanged", [])]


def join_secrets(control_plane):
    names = kubectl(control_plane, "get", "secrets", "--namespace=kube-system", "--output=name")
    return [name for name in names.split() if re.search("bootstrap-token|kubeadm-certs", name)]


def overhear_join(host, process):
    """The secrets that the host is given while it joins, and its command lines at that moment."""
    script = "cat /run/terrakeel/discovery.conf /run/terrakeel/join.yaml && echo PS && ps axww"
    while (seen := host.attempt("sh", "-c", script)).returncode != 0:
        assert process.poll() is None, f"{host.name} was not seen joining"
        time.sleep(0.3)
    given, _, processes = seen.stdout.partition("PS\n")
    token = TOKEN.search(given)[0]
    return [token.partition(".")[2], *re.findall(r'certificateKey: "(\w{64})"', given)], processes


def assert_no_secret(secrets, hosts, **texts):
    """Looks in the texts and in the hosts' journals."""
    texts |= {host.name: host.run("journalctl", "--all", "--output=cat") for host in hosts}
    for name, text in texts.items():
        assert text, name
        assert (name, [secret for secret in secrets if secret in text]) == (name, [])
        assert (name, PRIVATE_KEY.findall(text)) == (name, [])


def create_secret(control_plane, name):
    """Returns its value, which occurs nowhere else."""
    value = f"value-{uuid.uuid4().hex}"
    kubectl(control_plane, "create", "secret", "generic", name, f"--from-literal=word={value}")
    return value


def read_secret(control_plane, name):
    """Through that node's own API server."""
    return base64.b64decode(get(control_plane, "secret", name)["data"]["word"]).decode()


def is_in_etcds_file(control_plane, text):
    result = control_plane.attempt("grep", "-qaF", text, "/var/lib/etcd/member/snap/db")
    assert result.returncode in (0, 1), result.stderr
    return result.returncode == 0


def flags(control_plane, component):
    """Those of the running process."""
    pid = control_plane.run("pidof", "-s", component).strip()
    words = control_plane.run("cat", f"/proc/{pid}/cmdline").split("\0")
    return dict(word[2:].partition("=")[::2] for word in words if word.startswith("--"))

"""A Service, and monitors of its availability and of version skew while the cluster changes."""

import json
import re
import subprocess
import threading
from contextlib import contextmanager

from rigs.timeouts import eventually
from tests.hosts import checks

_SERVER = "hostname > /tmp/index.html && exec httpd -f -p 8080 -h /tmp"
#: It asks ten times a second, with no second try, until its input is closed.
_POLLER = """
import json, select, sys, time, urllib.request
pods, failures, answers = set(), [], 0
while not select.select([sys.stdin], [], [], 0.1)[0]:
    try:
        pods.add(urllib.request.urlopen(sys.argv[1], timeout=5).read().decode().strip())
        answers += 1
    except OSError as error:
        failures.append(f"{time.strftime('%T')} {error}")
print(json.dumps({"answers": answers, "pods": sorted(pods), "failures": failures}))
"""


def serve(control_plane, min_available=1):
    """Two replicas on two workers, with a disruption budget. Returns the Service's URL."""
    app, meta = {"app": "web"}, {"metadata": {"name": "web"}}
    container = {
        "name": "web",
        "image": "busybox:1.37.0",
        "command": ["sh", "-c", _SERVER],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
    }
    # httpd ignores SIGTERM, so it serves for this long while it is taken out of the Service.
    pod = {"containers": [container], "terminationGracePeriodSeconds": 5}
    selector = {"selector": {"matchLabels": app}}
    template = {"template": {"metadata": {"labels": app}, "spec": pod}}
    specs = {
        "apps/v1 Deployment": {"replicas": 2, **selector, **template},
        "v1 Service": {"selector": app, "ports": [{"port": 8080}]},
        "policy/v1 PodDisruptionBudget": {"minAvailable": min_available, **selector},
    }
    items = [
        {"apiVersion": kind.split()[0], "kind": kind.split()[1], **meta, "spec": spec}
        for kind, spec in specs.items()
    ]
    everything = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    checks.kubectl(control_plane, "apply", "--filename=-", stdin=everything)
    checks.kubectl(control_plane, "rollout", "status", "deployment/web", "--timeout=3m")
    return f"http://{checks.get(control_plane, 'service', 'web')['spec']['clusterIP']}:8080/"


def await_answer(console, url):
    """kube-proxy takes up to a second to learn of a new Service, or of its first pod."""
    call = ("curl", "--fail", "--max-time", "5", "--noproxy", "*", url)
    eventually(lambda: console.attempt(*call).returncode == 0, f"an answer from {url}")


@contextmanager
def polling(url, *hosts):
    """Gives a list, which afterwards has each host's `answers`, `pods` and `failures`."""
    for host in hosts:
        await_answer(host, url)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    pollers = [subprocess.Popen(h.command("python3", "-c", _POLLER, url), **pipes) for h in hosts]
    results = []
    try:
        yield results
    finally:
        results += [json.loads(poller.communicate()[0]) for poller in pollers]


@contextmanager
def noting_versions(hosts):
    """Gives a list of each state that was seen: by host, the minors of the programs that run."""
    states, has_ended = [], threading.Event()

    def watch():
        while not has_ended.wait(5):
            # Kubelets first, so that a change between two reads cannot seem to break the order.
            kubelets = {host.name: _minor_of(host, "kubelet") for host in hosts}
            servers = {host.name: _minor_of(host, "kube-apiserver") for host in hosts}
            states.append(
                {
                    "kubelets": {name: each for name, each in kubelets.items() if each},
                    "servers": {name: each for name, each in servers.items() if each},
                }
            )

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield states
    finally:
        has_ended.set()
        thread.join()


_MINORS = {}


def _minor_of(host, program):
    """Asked of the running program's own file, once for each process."""
    pid = host.attempt("pidof", "-s", program).stdout.strip()
    if pid and not _MINORS.get((host.name, pid)):
        found = re.search(r"v1\.(\d+)\.", host.attempt(f"/proc/{pid}/exe", "--version").stdout)
        _MINORS[host.name, pid] = found and int(found[1])
    return _MINORS.get((host.name, pid))


def assert_skew_held(states):
    assert len(states) > 10
    for state in states:
        servers, kubelets = state["servers"].values(), state["kubelets"].values()
        if servers:
            assert max(kubelets, default=0) <= min(servers), state
            assert max(servers) - min([*servers, *kubelets]) <= 1, state


@contextmanager
def rebooting(hosts):
    """Powers on each host that shuts itself down. Gives the hosts that were off each time."""
    reboots, has_ended = [], threading.Event()

    def watch():
        while not has_ended.wait(0.5):
            if off := [host for host in hosts if not host.is_on]:
                reboots.append([host.name for host in off])
                for host in off:
                    host.power_on()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield reboots
    finally:
        has_ended.set()
        thread.join()

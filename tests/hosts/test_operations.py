"""What a team does with a running cluster: access, backups, renewal and patching."""

import json
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager

import pytest

from rigs.timeouts import eventually
from tests.e2e.report import codes
from tests.hosts import checks, monitors
from tests.hosts.project import UP
from tests.hosts.test_backup import SHORTEN

pytestmark = pytest.mark.slow

YES = UP[1:]
SCHEDULED = "/var/lib/terrakeel/backups/scheduled"
#: Publishes the version $1 of a package that asks for a reboot, in a repository on the host.
PUBLISH = r"""
mkdir -p /srv/repository /tmp/demo/DEBIAN && cd /srv/repository
printf 'Package: demo\nVersion: %s\nArchitecture: all\nMaintainer: a\nDescription: a\n' $1 > /tmp/demo/DEBIAN/control
printf '#!/bin/sh\n[ -z "$2" ] || touch /run/reboot-required\n' > /tmp/demo/DEBIAN/postinst
chmod 755 /tmp/demo/DEBIAN/postinst && dpkg-deb --build /tmp/demo demo.deb
{ cat /tmp/demo/DEBIAN/control; echo "Filename: ./demo.deb"; stat -c 'Size: %s' demo.deb
  echo "SHA256: $(sha256sum < demo.deb | cut -c -64)"; } > Packages
echo 'deb [trusted=yes] file:/srv/repository ./' > /etc/apt/sources.list.d/demo.list
"""  # noqa: E501


@pytest.fixture(scope="module")
def identity(project):
    path = project.directory / "age.key"
    subprocess.run(("age-keygen", "--output", path), check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def nas(project):
    return project.rig.boot("nas", "192.168.10.30")


@pytest.fixture(scope="module")
def hosts(project, identity, nas):
    """The control plane node, and two workers."""
    hosts = project.rig.boot_all(["cp1", "w1", "w2"])
    project.use(hosts[:1], hosts[1:])
    allow_copies(project, hosts[0], nas)
    backups = {
        "schedule": "hourly",
        "keep": 2,
        "recipients": [subprocess.check_output(("age-keygen", "-y", identity), text=True).strip()],
        "copyCommand": f'scp "$1" ops@{nas.address}:',
    }
    access = [
        {"group": "platform", "role": "admin"},
        {"group": "shop", "role": "edit", "namespaces": ["shop"]},
    ]
    project.change({"api": None, "backups": backups, "access": access})
    return hosts


def allow_copies(project, control_plane, nas):
    control_plane.write("/root/.ssh/id_ed25519", project.rig.private_key.read_text(), 0o600)
    control_plane.write("/root/.ssh/known_hosts", f"{nas.address} {nas.host_key}\n")


def copies(nas):
    return nas.run("sh", "-c", "ls /home/ops/*.age").split()


def warnings(project):
    return [code for code in codes(project.run("status"), "warning") if code != "version-aged"]


def test_up_takes_the_first_backup_and_copies_it(project, hosts, nas):
    project.up()

    [copy] = copies(nas)
    assert nas.run("head", "-c", "21", copy) == "age-encryption.org/v1"
    assert "terrakeel-backup.timer" in hosts[0].run("systemctl", "list-timers")
    assert warnings(project) == []
    assert checks.steps(project.run("plan")) == []


def test_a_persons_kubeconfig_is_confined_to_the_namespace(project, hosts):
    def kubectl_of(*arguments):
        path = project.directory / "person"
        path.write_text(project.run("kubeconfig", *arguments)["kubeconfig"])
        return lambda *words: project.rig.attempt("kubectl", f"--kubeconfig={path}", *words)

    kubectl = kubectl_of("--user", "jo {{ 1 }} $HOME", "--group", "shop", "--ttl", "10m")

    assert kubectl("create", "configmap", "own", "--namespace=shop").returncode == 0
    for elsewhere in (("configmaps",), ("secrets", "--namespace=kube-system"), ("nodes",)):
        assert 'User "jo {{ 1 }} $HOME" cannot list' in kubectl("get", *elsewhere).stderr
    assert kubectl_of("--user", "sam", "--group", "platform")("get", "nodes").returncode == 0


def test_only_the_newest_backups_are_kept_and_status_warns_of_a_failure(project, hosts, nas):
    cp1 = hosts[0]
    for _ in range(2):
        # A backup is named after its second.
        time.sleep(1)
        cp1.run("systemctl", "start", "terrakeel-backup")
    kept = cp1.run("ls", "-A", SCHEDULED).split()
    assert [f"/home/ops/{name}" for name in kept] == copies(nas)[1:]

    nas.power_off()
    assert cp1.attempt("systemctl", "start", "terrakeel-backup").returncode != 0
    nas.power_on()

    assert warnings(project) == ["backup-failed"]


def test_the_timers_service_renews_certificates_only_when_they_are_due(project, hosts):
    cp1 = hosts[0]
    server = cp1.run("pidof", "kube-apiserver")
    cp1.run("systemctl", "start", "terrakeel-renew")
    assert cp1.run("pidof", "kube-apiserver") == server
    cp1.run("sh", "-ec", SHORTEN, "sh", "48h")

    cp1.run("systemctl", "start", "terrakeel-renew")

    assert "certificate-expiring" not in codes(project.run("certs"), "warning")
    assert cp1.run("pidof", "kube-apiserver") != server
    lease = checks.get(cp1, "lease", "terrakeel", "--namespace=kube-system")
    assert "holderIdentity" not in lease["spec"]


def test_patch_reboots_every_host_while_a_service_never_fails(project, hosts):
    cp1 = hosts[0]
    monitors.serve(cp1)
    checks.kubectl(cp1, "patch", "service", "web", '--patch={"spec": {"type": "NodePort"}}')
    port = checks.get(cp1, "service", "web")["spec"]["ports"][0]["nodePort"]
    for host in hosts:
        host.run("sh", "-ec", f"{PUBLISH} dpkg --install demo.deb", "sh", "1")
        host.run("sh", "-ec", PUBLISH, "sh", "2")
        monitors.await_answer(project.rig, f"http://{host.address}:{port}/")

    with monitors.rebooting(hosts) as reboots, calling(project, hosts, port) as results:
        report = project.run("patch", *YES)

    assert "Update demo (cp1, w1, w2)" in checks.steps(report)
    assert reboots == [["cp1"], ["w1"], ["w2"]]
    print(f"{len(results)} requests")
    assert (len(results) > 100, set(results)) == (True, {200})
    assert checks.kubelets(cp1).keys() == {"cp1", "w1", "w2"}
    assert project.run("patch")["patched"] is False


@contextmanager
def calling(project, hosts, port):
    """Calls the NodePort of a node that is not being patched, ten times a second with no retry."""
    results, has_ended = [], threading.Event()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call():
        has_reached_workers = False
        with project.rig.inside():
            while not has_ended.wait(0.1):
                has_reached_workers = has_reached_workers or "batch of workers" in project.logs()
                host = hosts[0] if has_reached_workers else hosts[1]
                try:
                    results.append(opener.open(f"http://{host.address}:{port}/", timeout=5).status)
                except OSError as error:
                    results.append(f"{time.strftime('%T')} {host.name}: {error}")

    thread = threading.Thread(target=call)
    thread.start()
    try:
        yield results
    finally:
        has_ended.set()
        thread.join()


def test_a_scheduled_backup_restores_after_the_control_plane_is_lost(project, hosts, nas, identity):
    value = checks.create_secret(hosts[0], "word")
    known = copies(nas)
    timer = "[Timer]\nOnActiveSec=1\nRandomizedDelaySec=0\nAccuracySec=1\n"
    hosts[0].write("/etc/systemd/system/terrakeel-backup.timer.d/now.conf", timer)
    hosts[0].run("sh", "-c", "systemctl daemon-reload && systemctl restart terrakeel-backup.timer")
    eventually(lambda: copies(nas) != known and is_backed_up(hosts[0]), "the timer's backup")
    hosts[0].destroy()
    new = project.rig.boot("cp2")
    allow_copies(project, new, nas)
    project.use([new], hosts[1:])
    project.rig.run("scp", f"ops@{nas.address}:{copies(nas)[-1]}", project.directory / "copy")
    [error] = project.refusal("restore", "copy", *YES)
    assert (error["code"], "--identity" in error["help"]) == ("invalid-backup", True)

    project.run("restore", "copy", "--identity", identity.name, *YES)

    assert checks.read_secret(new, "word") == value
    assert warnings(project) == []
    assert project.run("backup")["file"].endswith(".tar.gz.age")


def is_backed_up(control_plane):
    results = checks.get(control_plane, "configmap", "terrakeel-backups", "-n", "kube-system")
    return not json.loads(results["data"][control_plane.name])["failed"]

"""examples/hosts-ha.yaml is upgraded while it serves, and then loses control plane nodes."""

import pytest

from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from rigs.timeouts import eventually
from tests.e2e.report import codes
from tests.hosts import checks, monitors
from tests.hosts.project import UP

pytestmark = pytest.mark.slow


ADDRESSES = {"cp1": 11, "cp2": 12, "cp3": 13, "w1": 21, "w2": 22}


@pytest.fixture(scope="module")
def hosts(project):
    project.rig.publish_kubernetes(PREVIOUS_KUBERNETES)
    project.change({"kubernetes": PREVIOUS_KUBERNETES})
    booted = project.rig.boot_all({name: f"192.168.10.{n}" for name, n in ADDRESSES.items()})
    project.up()
    return {host.name: host for host in booted}


def server_version(host):
    return host.run(
        "sed", "-n", "s/.*image: .*:v//p", "/etc/kubernetes/manifests/kube-apiserver.yaml"
    ).strip()


def test_the_plan_runs_the_upgrade_preflight_and_changes_nothing(project, hosts):
    monitors.serve(hosts["cp1"], min_available=2)
    with checks.untouched(*hosts.values()):
        with project.changed({"kubernetes": "1.34.99"}):
            [error] = project.refusal(*UP)
        with project.changed({"kubernetes": KUBERNETES}):
            report = project.run("plan")

    assert (error["code"], error["help"]) == ("version-unsupported", f"the newest is {KUBERNETES}")
    assert "drain-blocked" in codes(report, "warning")
    verbs = [step.split()[0].rstrip(",") for step in checks.steps(report)]
    assert verbs[:6] == ["Fetch", "Save", "Move", "Upgrade", "Drain", "Drain"]


def test_the_service_answers_throughout_an_upgrade_that_is_killed_twice(project, hosts):
    cp1, cp2, cp3, w1, _ = everyone = list(hosts.values())
    url = monitors.serve(cp1)
    eventually(lambda: all(h.attempt("curl", "-m1", url).returncode == 0 for h in (cp1, cp3)), url)
    project.change({"kubernetes": KUBERNETES, "kubeadm": {"apiServer": {"event-ttl": "2h"}}})

    def is_draining_a_worker(events):
        batch = {"event": "play", "name": "Upgrade a batch of workers"}
        return batch in events and checks.get(cp1, "node", "w1")["spec"].get("unschedulable")

    with monitors.polling(url, cp3, w1) as polls, monitors.noting_versions(everyone) as states:
        assert project.interrupt_up(lambda _: checks.has_file(cp2, "/run/terrakeel/upload.yaml"))
        assert (server_version(cp1), server_version(cp3)) == (KUBERNETES, PREVIOUS_KUBERNETES)
        assert project.interrupt_up(is_draining_a_worker)
        assert server_version(cp2) == server_version(cp3) == KUBERNETES
        report = project.up()

    print([{**each, "pods": len(each["pods"])} for each in polls])
    for poll in polls:
        assert poll["failures"] == []
        assert poll["answers"] > 500
        # Both replicas were moved.
        assert len(poll["pods"]) >= 4
    monitors.assert_skew_held(states)
    assert not any("(cp" in step for step in checks.steps(report) if "kubelet of" in step)
    assert checks.kubelets(cp1) == dict.fromkeys(hosts, KUBERNETES)
    proxy = [each for each in report["cluster"]["addons"] if each["name"] == "kube-proxy"]
    assert [each["version"] for each in proxy] == [f"v{KUBERNETES}"]


def test_it_left_a_backup_the_new_flag_and_nothing_to_do(project, hosts):
    assert hosts["cp1"].run("ls", "-A", "/var/lib/terrakeel/backups") == ""
    assert list(project.output.glob(f"backups/*-cp1-before-{KUBERNETES}.tar.gz"))
    for host in (hosts["cp1"], hosts["cp2"], hosts["cp3"]):
        assert "--event-ttl=2h" in host.run("ps", "axww")
        assert f"https://{host.address}:6443" in host.run("cat", "/etc/kubernetes/kubelet.conf")
        assert host.run("apt-mark", "showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    checks.assert_up_changes_nothing(project, *hosts.values())


def test_a_dead_first_control_plane_node_is_replaced(project, hosts):
    hosts.pop("cp1").destroy()
    hosts["cp4"] = project.rig.boot("cp4")
    project.change({"controlPlane": {"hosts": {"cp1": None, "cp4": hosts["cp4"].address}}})
    # The virtual IP and etcd's leadership take some seconds to move.
    write = ("kubectl", f"--kubeconfig={project.output}/kubeconfig", "label", "node", "w1", "a=b")
    eventually(
        lambda: project.rig.attempt(*write, "--request-timeout=3s").returncode == 0, "a write"
    )

    report = project.up()

    assert "Drain cp1, remove its etcd member, and delete its Node" in checks.steps(report)
    assert checks.kubelets(hosts["cp4"]) == dict.fromkeys(hosts, KUBERNETES)
    control_planes = {host.address for name, host in hosts.items() if name.startswith("cp")}
    assert checks.etcd_members(hosts["cp4"]) == control_planes
    checks.assert_up_changes_nothing(project, *hosts.values())
    checks.assert_passes_smoke(project, nodes=5)


def test_a_step_that_would_lose_the_quorum_is_refused(project, hosts):
    hosts["cp2"].power_off()
    extra = project.rig.boot("extra")
    swapped = {"controlPlane": {"hosts": {"cp3": None, "extra": extra.address}}}
    ready = "--for=condition=Ready=Unknown"
    eventually(lambda: checks.attempt(hosts["cp4"], "wait", "node/cp2", ready), "cp2's loss", 180)

    with project.changed(swapped), checks.untouched(hosts["cp3"], extra):
        [error] = project.refusal(*UP, "--skip-unreachable")

    assert error["message"] == "etcd would lose its quorum: 1 of 2 members would be healthy"


def test_three_control_plane_nodes_of_which_one_is_dead_become_one(project, hosts):
    project.change({"controlPlane": {"hosts": {"cp2": None, "cp3": None}}})

    project.up()

    assert checks.etcd_members(hosts["cp4"]) == {hosts["cp4"].address}
    assert checks.kubelets(hosts["cp4"]).keys() == {"cp4", "w1", "w2"}
    checks.assert_is_blank(hosts["cp3"])
    checks.assert_passes_smoke(project, nodes=3)

"""An upgrade of eight workers that fails at first, and then runs in batches."""

import pytest

from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from rigs.timeouts import eventually, scaled
from tests.hosts import checks, monitors
from tests.hosts.project import UP

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hosts(project):
    project.rig.publish_kubernetes(PREVIOUS_KUBERNETES)
    booted = project.rig.boot_all(["cp1", *(f"w{number}" for number in range(1, 9))])
    project.use(booted[:1], booted[1:])
    project.change({"kubernetes": PREVIOUS_KUBERNETES, "api": None})
    project.up()
    return booted


def test_a_kube_proxy_that_gets_no_updates_is_found(project, hosts):
    def check():
        timeout = f"--args=timeout={int(scaled(10))}"
        module = ("--playbook-dir=.", "--module-name=proxies_current", timeout)
        return project.rig.attempt("ansible", "cp1", *module, cwd=project.output / "ansible")

    assert check().returncode == 0
    deaf = ("INPUT", "--protocol=tcp", "--sport=6443", "--jump=DROP")
    hosts[2].run("iptables", "--insert", *deaf)
    said = check().stdout
    hosts[2].run("iptables", "--delete", *deaf)

    assert "the kube-proxy of w2 receives no endpoint changes" in said


def test_a_new_address_would_come_before_the_upgrade(project, hosts):
    with project.changed({"kubernetes": KUBERNETES, "api": {"virtualIP": "192.168.10.9"}}):
        steps = checks.steps(project.run("plan"))
    assert steps[-1].startswith(f"Then upgrade to Kubernetes {KUBERNETES}")


def test_a_setting_that_containerd_refuses_stops_at_the_first_host(project, hosts):
    wrong = {"containerd": {"containerd": {"default_runtime_name": "nothing"}}}
    with project.changed({"kubernetes": KUBERNETES, "kubeadm": wrong}):
        [error] = project.refusal(*UP)

    assert "containerd did not start" in error["message"]
    reached = [h.name for h in hosts if "nothing" in h.run("cat", "/etc/containerd/config.toml")]
    assert reached == ["cp1"]


def test_an_api_server_that_does_not_start_is_rolled_back(project, hosts):
    wrong = {"kubernetes": KUBERNETES, "kubeadm": {"apiServer": {"no-such-flag": "1"}}}
    with project.changed(wrong):
        [error] = project.refusal(*UP)

    assert "unknown flag: --no-such-flag" in error["message"]
    eventually(lambda: checks.attempt(hosts[0], "get", "--raw=/readyz"), "the old API server")
    assert f"v{PREVIOUS_KUBERNETES}" in checks.kubectl(hosts[0], "get", "--raw=/version")


def test_a_control_plane_kubelet_that_does_not_start_stops_the_upgrade(project, hosts):
    too_much = {"kubelet": {"kubeReserved": {"memory": "900Gi"}}}
    with project.changed({"kubernetes": KUBERNETES, "kubeadm": too_much}):
        [error] = project.refusal(*UP)

    assert "kubelet did not start" in error["message"]
    # One from before each try.
    assert len(list(project.output.glob("backups/*-before-*"))) == 2
    assert "kubeadm-backup-etcd" not in hosts[0].run("ls", "/etc/kubernetes/tmp")


def test_the_next_up_drains_one_worker_and_then_two_at_a_time(project, hosts):
    url, known = monitors.serve(hosts[0]), len(project.events())
    eventually(lambda: hosts[0].attempt("curl", "-m1", url).returncode == 0, url)
    project.change({"kubernetes": KUBERNETES})

    with monitors.polling(url, hosts[0]) as polls:
        project.up()

    batches = []
    for event in project.events()[known:]:
        if event == {"event": "play", "name": "Upgrade a batch of workers"}:
            batches.append(0)
        elif batches and event.get("task") == "Drain the node":
            batches[-1] += 1
    assert batches == [1, 2, 2, 2, 1]
    assert (polls[0]["failures"], len(polls[0]["pods"]) >= 4) == ([], True)
    assert set(checks.kubelets(hosts[0]).values()) == {KUBERNETES}
    checks.assert_up_changes_nothing(project, *hosts)

"""Hosts with a firewall and a sudo password, which reach their mirror only through a proxy."""

import base64
import json

import pytest

from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from rigs.hosts.network import MIRROR_ADDRESS
from rigs.timeouts import eventually
from tests.e2e.report import codes
from tests.hosts import checks, company
from tests.hosts.project import UP

pytestmark = pytest.mark.slow

PROXY, MIRROR = "192.168.10.30", "192.168.20.10"
#: Only the proxy can resolve it.
PROVIDER = "id.example.com"
SUDO_PASSWORD, REGISTRY_PASSWORD = "sudo {{ word }}", 'pull"$word'
TINYPROXY = "Port 3128\nConnectPort 443\n"
#: The rig's mirror behind TLS, with a password for the images.
HAPROXY = f"""
defaults
  mode http
  timeout connect 5s
  timeout client 1m
  timeout server 1m
userlist users
  user puller insecure-password '{REGISTRY_PASSWORD}'
listen mirror
  bind :443 ssl crt /etc/haproxy/server.pem
  http-request auth if {{ path_beg /v2/ }} !{{ http_auth(users) }}
  server rig {MIRROR_ADDRESS}:5000
"""


def install(host, package):
    host.run("sh", "-c", f"apt-get update && apt-get install --yes {package}")


@pytest.fixture(scope="module")
def hosts(project):
    rig = project.rig
    rig.publish_kubernetes(PREVIOUS_KUBERNETES)
    rig.add_subnet("192.168.20.0/24")
    addresses = {"cp1": "192.168.10.11", "w1": "192.168.10.21", "proxy": PROXY, "mirror": MIRROR}
    cp1, w1, proxy, mirror = rig.boot_all(addresses)
    authority, server = company.certificates(MIRROR, PROVIDER)
    install(mirror, "haproxy")
    mirror.write("/etc/haproxy/server.pem", server)
    mirror.write("/etc/haproxy/haproxy.cfg", HAPROXY)
    mirror.run("systemctl", "restart", "haproxy")
    install(proxy, "tinyproxy-bin")
    proxy.run("sh", "-c", f"echo {MIRROR} {PROVIDER} >> /etc/hosts")
    proxy.write("/etc/tinyproxy.conf", TINYPROXY)
    proxy.run("systemd-run", "tinyproxy", "-d", "-c", "/etc/tinyproxy.conf")
    install(cp1, "ufw")
    cp1.run("sh", "-c", "ufw logging off && ufw allow 22/tcp && ufw --force enable")
    for host in (cp1, w1):
        for address in (MIRROR, MIRROR_ADDRESS):
            host.run("ip", "route", "add", "unreachable", address)
        host.run("chpasswd", stdin=f"ops:{SUDO_PASSWORD}\n")
        host.write("/etc/sudoers.d/ops", "ops ALL=(ALL) ALL\n", 0o440)
    # kubeadm would copy this into the static pods, and call the API through it.
    cp1.write("/etc/environment", f"https_proxy=http://{PROXY}:3128\n")

    project.use([cp1], [w1])
    url = f"https://{MIRROR}"
    login = {"username": "puller", "passwordEnv": "PULL_PASSWORD"}
    project.change(
        {
            "kubernetes": PREVIOUS_KUBERNETES,
            "api": None,
            "proxy": {"https": f"http://{PROXY}:3128"},
            "mirrors": {"packages": url, "containerd": f"{url}/docker", "registries": {"*": url}},
            "kubeadm": {"trustedCertificates": authority, "registryCredentials": {MIRROR: login}},
        }
    )
    return cp1, w1


def test_the_probe_names_the_sudo_password_the_firewall_and_the_variable(project, hosts):
    assert ["ANSIBLE_BECOME_PASS" in each["help"] for each in project.refusal("plan")].count(
        True
    ) == 2
    project.variables["ANSIBLE_BECOME_PASS"] = SUDO_PASSWORD

    messages = [error["message"] for error in project.refusal("plan")]

    assert sorted(messages) == [
        "cp1: ufw blocks TCP 6443 for w1",
        "the environment variable PULL_PASSWORD is empty or not set",
    ]


def test_a_cluster_forms_through_the_proxy(project, hosts):
    cp1 = hosts[0]
    project.variables["PULL_PASSWORD"] = REGISTRY_PASSWORD
    for cidr in ("192.168.10.0/24", "10.244.0.0/16"):
        cp1.run("ufw", "allow", "from", cidr)
        cp1.run("ufw", "route", "allow", "from", cidr)

    project.up()

    checks.assert_passes_smoke(project, nodes=2)
    checks.assert_up_changes_nothing(project, *hosts)
    assert PROXY not in cp1.run("cat", "/etc/kubernetes/manifests/kube-controller-manager.yaml")
    assert cp1.run("stat", "--format=%a", "/etc/containerd/config.toml") == "600\n"
    encoded = base64.b64encode(f"puller:{REGISTRY_PASSWORD}".encode()).decode()
    stored = "".join(path.read_text() for path in project.output.rglob("*.yml"))
    texts = {"logs": project.logs(), "printed": project.printed, "stored": stored}
    checks.assert_no_secret([SUDO_PASSWORD, REGISTRY_PASSWORD, encoded], hosts, **texts)


def test_the_api_server_accepts_tokens_of_a_provider_behind_the_proxy(project, hosts):
    issuer, directory = f"https://{PROVIDER}/files/provider", project.directory / "provider"
    provider = company.Provider(issuer, directory)
    project.rig.publish_files("provider", directory)
    claims = {"team": "shop", "site": "one"}
    oidc = {"issuer": issuer, "clientId": "k", "groupsClaim": "groups", "requiredClaims": claims}
    project.change({"kubeadm": {"oidc": oidc}})
    project.up()

    def who_is(**claims):
        server = (f"--server=https://{hosts[0].address}:6443", "--kubeconfig=/dev/null")
        ca = f"--certificate-authority={project.output}/ansible/ca.crt"
        token = provider.token(aud="k", sub="jo", groups=["system:masters"], **claims)
        whoami = ("auth", "whoami", "--output=json")
        return project.rig.attempt("kubectl", *server, ca, f"--token={token}", *whoami).stdout

    user = json.loads(eventually(lambda: who_is(**claims), "a valid token"))["status"]["userInfo"]
    assert (user["username"], user["groups"][0]) == ("oidc:jo", "oidc:system:masters")
    assert who_is(team="shop") == who_is(site="one") == ""


def test_an_upgrade_that_cannot_get_containerd_stops_before_any_drain(project, hosts):
    # The rig has no Kubernetes version for which Debian's containerd is too old.
    with (project.output / "ansible/group_vars/all.yml").open("a") as variables:
        variables.write('containerd_minimums: {"1.34": 2.0.0}\n')
    project.change({"kubernetes": KUBERNETES})

    errors = project.refusal(*UP, "--allow-destroy=pool/workers")

    assert all("containerd 2.0.0 or later is needed" in error["message"] for error in errors)
    assert checks.kubelets(hosts[0]) == dict.fromkeys(("cp1", "w1"), PREVIOUS_KUBERNETES)
    assert f"v{PREVIOUS_KUBERNETES}" in checks.kubectl(hosts[0], "get", "--raw=/version")


def test_the_upgrade_replaces_containerd_and_leaves_no_plain_backup(project, hosts):
    project.rig.publish_docker()

    assert codes(project.run(*UP, "--allow-destroy=pool/workers")) == []

    for node in checks.get(hosts[0], "nodes")["items"]:
        assert node["status"]["nodeInfo"]["containerRuntimeVersion"].startswith("containerd://2.")
    assert hosts[0].run("find", "/var/lib/terrakeel", "-name", "*.tar.gz*") == ""
    [backup] = (project.output / "backups").iterdir()
    assert backup.name.endswith(f"-cp1-before-{KUBERNETES}.tar.gz")
    checks.assert_up_changes_nothing(project, *hosts)
    checks.assert_passes_smoke(project, nodes=2)


def test_down_stops_pods_whose_cni_plugin_needs_the_api(project, hosts):
    for host in hosts:
        host.run("sh", "-c", "cd /etc/cni/net.d && mv 10-terrakeel.conflist 10-calico.conflist")
    assert "".join(host.run("ip", "netns") for host in hosts) != ""

    project.run("down", "--yes")

    for host in hosts:
        checks.assert_is_blank(host)
        assert host.run("ip", "netns") == ""

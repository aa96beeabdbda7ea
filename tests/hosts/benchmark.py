"""The controls of the CIS Kubernetes Benchmark that can be read off a control plane node."""

import json
import re

from rigs.paths import REPOSITORY
from tests.hosts import checks

PAGE = REPOSITORY / "docs/reference/cis-benchmark.md"
KUBERNETES = "/etc/kubernetes"
#: The controls for the mode and the owner of some files, and the widest mode that is allowed.
FILES = [
    ("1.1.1", "1.1.2", 0o600, f"{KUBERNETES}/manifests/kube-apiserver.yaml"),
    ("1.1.3", "1.1.4", 0o600, f"{KUBERNETES}/manifests/kube-controller-manager.yaml"),
    ("1.1.5", "1.1.6", 0o600, f"{KUBERNETES}/manifests/kube-scheduler.yaml"),
    ("1.1.7", "1.1.8", 0o600, f"{KUBERNETES}/manifests/etcd.yaml"),
    ("1.1.9", "1.1.10", 0o600, "/etc/cni/net.d/*"),
    ("1.1.13", "1.1.14", 0o600, f"{KUBERNETES}/*admin.conf"),
    ("1.1.15", "1.1.16", 0o600, f"{KUBERNETES}/scheduler.conf"),
    ("1.1.17", "1.1.18", 0o600, f"{KUBERNETES}/controller-manager.conf"),
    ("4.1.1", "4.1.2", 0o600, "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"),
    ("4.1.5", "4.1.6", 0o600, f"{KUBERNETES}/kubelet.conf"),
    ("4.1.7", "4.1.8", 0o644, f"{KUBERNETES}/pki/ca.crt"),
    ("4.1.9", "4.1.10", 0o600, "/var/lib/kubelet/config.yaml"),
]
STRONG_CIPHER = re.compile(r"TLS_ECDHE_(ECDSA|RSA)_WITH_(AES_\d+_GCM_SHA\d+|CHACHA20_POLY1305)")


def documented():
    """By control, whether the page says that it passes. Those left to the reader are not in it."""
    rows = re.findall(r"(?m)^\| ([\d., ]+) \|.*?\| (Pass|Exception)\b", PAGE.read_text())
    return {number: result == "Pass" for numbers, result in rows for number in numbers.split(", ")}


def measure(host):
    return _files(host) | _api_server(host) | _other_components(host) | _kubelet(host)


def _files(host):
    def stat(pattern):
        lines = host.run("sh", "-c", f"stat --format='%a %U:%G' {pattern}").splitlines()
        return [(int(mode, 8), owner) for mode, owner in map(str.split, lines)]

    def has_mode(pattern, allowed):
        return all(mode & ~allowed == 0 for mode, _ in stat(pattern))

    def has_owner(pattern, wanted="root:root"):
        return all(owner == wanted for _, owner in stat(pattern))

    results = {
        "1.1.11": has_mode("/var/lib/etcd", 0o700),
        "1.1.12": has_owner("/var/lib/etcd", "etcd:etcd"),
        "1.1.19": has_owner(f"$(find {KUBERNETES}/pki)"),
        "1.1.20": has_mode(f"$(find {KUBERNETES}/pki -name '*.crt')", 0o644),
        "1.1.21": has_mode(f"$(find {KUBERNETES}/pki -name '*.key')", 0o600),
    }
    for of_mode, of_owner, allowed, pattern in FILES:
        results |= {of_mode: has_mode(pattern, allowed), of_owner: has_owner(pattern)}
    return results


def _api_server(host):
    flags = checks.flags(host, "kube-apiserver")
    modes, enabled, disabled = (
        flags.get(name, "").split(",")
        for name in ("authorization-mode", "enable-admission-plugins", "disable-admission-plugins")
    )
    config = json.loads(host.run("cat", flags["encryption-provider-config"]))
    return {
        "1.2.1": flags.get("anonymous-auth") == "false",
        "1.2.2": "token-auth-file" not in flags,
        "1.2.3": "DenyServiceExternalIPs" in enabled,
        "1.2.4": {"kubelet-client-certificate", "kubelet-client-key"} <= flags.keys(),
        "1.2.5": "kubelet-certificate-authority" in flags,
        "1.2.6": "AlwaysAllow" not in modes,
        "1.2.7": "Node" in modes,
        "1.2.8": "RBAC" in modes,
        "1.2.9": "EventRateLimit" in enabled,
        "1.2.10": "AlwaysAdmit" not in enabled,
        "1.2.11": "AlwaysPullImages" in enabled,
        "1.2.12": "ServiceAccount" not in disabled,
        "1.2.13": "NamespaceLifecycle" not in disabled,
        "1.2.14": "NodeRestriction" in enabled,
        "1.2.15": flags.get("profiling") == "false",
        "1.2.16": "audit-log-path" in flags,
        "1.2.17": int(flags.get("audit-log-maxage", 0)) >= 30,
        "1.2.18": int(flags.get("audit-log-maxbackup", 0)) >= 10,
        "1.2.19": int(flags.get("audit-log-maxsize", 0)) >= 100,
        "1.2.21": flags.get("service-account-lookup") != "false",
        "1.2.22": "service-account-key-file" in flags,
        "1.2.23": {"etcd-certfile", "etcd-keyfile"} <= flags.keys(),
        "1.2.24": {"tls-cert-file", "tls-private-key-file"} <= flags.keys(),
        "1.2.25": "client-ca-file" in flags,
        "1.2.26": "etcd-cafile" in flags,
        "1.2.27": "encryption-provider-config" in flags,
        "1.2.28": "secretbox" in config["resources"][0]["providers"][0],
        "1.2.29": all(map(STRONG_CIPHER.fullmatch, flags.get("tls-cipher-suites", "").split(","))),
        "1.2.30": flags.get("service-account-extend-token-expiration") == "false",
        "3.2.1": "audit-policy-file" in flags,
    }


def _other_components(host):
    names = ("kube-controller-manager", "kube-scheduler", "etcd")
    manager, scheduler, etcd = (checks.flags(host, name) for name in names)
    authorities = {
        host.run("cat", each) for each in (etcd["trusted-ca-file"], manager["root-ca-file"])
    }
    return {
        "1.3.1": "terminated-pod-gc-threshold" in manager,
        "1.3.2": manager.get("profiling") == "false",
        "1.3.3": manager.get("use-service-account-credentials") == "true",
        "1.3.4": "service-account-private-key-file" in manager,
        "1.3.5": "root-ca-file" in manager,
        "1.3.6": "RotateKubeletServerCertificate=false" not in manager.get("feature-gates", ""),
        "1.3.7": manager.get("bind-address") == "127.0.0.1",
        "1.4.1": scheduler.get("profiling") == "false",
        "1.4.2": scheduler.get("bind-address") == "127.0.0.1",
        "2.1": {"cert-file", "key-file"} <= etcd.keys(),
        "2.2": etcd.get("client-cert-auth") == "true",
        "2.3": etcd.get("auto-tls") != "true",
        "2.4": {"peer-cert-file", "peer-key-file"} <= etcd.keys(),
        "2.5": etcd.get("peer-client-cert-auth") == "true",
        "2.6": etcd.get("peer-auto-tls") != "true",
        "2.7": len(authorities) == 2,
    }


def _kubelet(host):
    """From the configuration that the kubelet itself reports."""
    reported = checks.kubectl(host, "get", f"--raw=/api/v1/nodes/{host.name}/proxy/configz")
    config = json.loads(reported)["kubeletconfig"]
    listening = host.run("ss", "--no-header", "--listening", "--tcp", "--numeric", "sport = :10249")
    return {
        "4.2.1": not config["authentication"]["anonymous"]["enabled"],
        "4.2.2": config["authorization"]["mode"] != "AlwaysAllow",
        "4.2.3": "clientCAFile" in config["authentication"]["x509"],
        "4.2.4": config.get("readOnlyPort", 0) == 0,
        "4.2.5": config["streamingConnectionIdleTimeout"] != "0s",
        "4.2.6": config["makeIPTablesUtilChains"],
        "4.2.7": "hostname-override" not in checks.flags(host, "kubelet"),
        "4.2.8": config["eventRecordQPS"] >= 0,
        "4.2.9": "tlsCertFile" in config,
        "4.2.10": config["rotateCertificates"],
        "4.2.11": config["serverTLSBootstrap"],
        "4.2.12": all(map(STRONG_CIPHER.fullmatch, config.get("tlsCipherSuites", [""]))),
        "4.2.13": config["podPidsLimit"] > 0,
        "4.2.14": config["seccompDefault"],
        "4.3.1": "127.0.0.1:10249" in listening,
    }

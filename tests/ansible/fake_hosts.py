"""Fake machines on which the real fact modules run, and on which any single read can fail.

The fakes replace the standard library's files, processes and connections, so they also see a read
that a module gains later. An unknown command or URL fails the test.
"""

import base64
import errno
import http.client
import io
import json
import os
import socket
import ssl
import subprocess
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible.library import node_facts
from ansible.module_utils.node import commands, encryption, services, system
from ansible.module_utils.node.certificates import (
    AUTHORITIES,
    KUBEADM_CERTIFICATES,
    KUBELET_CLIENT,
    KUBELET_SIGNED,
)
from ansible.module_utils.node.files import fingerprint
from ansible.module_utils.planning.cluster_state import CONTROL_PLANE_LABEL
from ansible.module_utils.planning.containerd import containerd_files
from tests.ansible.probing import DIGESTS, FIXED, PACKAGES, VERSION, login

CERTIFICATE, OTHER_CERTIFICATE = (
    (Path(__file__).parent / f"certificates/until-{year}.crt").read_text() for year in (2061, 2031)
)
API_ADDRESS = "10.0.0.9"
#: When every file was written, on 2020-09-13.
MODIFIED = 1_600_000_000
RECORD = "/var/lib/terrakeel/node.json"
KUBELET_SETTINGS = "/etc/kubernetes/kubelet.conf.d/50-terrakeel.conf"
_KEY = {"secretbox": {"keys": [{"name": "key1-a", "secret": "key"}]}}
_CONTAINERD = {"version": "2.1.4", "pause_image": "registry.k8s.io/pause:3.10"}


class NotFakedError(BaseException):
    """No handler in the modules can swallow this."""


def managed_services(containerd=_CONTAINERD, api_address=API_ADDRESS):
    """Two of `cluster_services`: one that depends on facts, and one that a fact is read from."""
    script = {"path": "/usr/local/sbin/terrakeel-api-name", "content": f"target={api_address}\n"}
    return [
        {"name": "containerd", "files": containerd_files(containerd, {}, {})},
        {"name": "the API's name", "files": [script]},
    ]


@dataclass
class Machine:
    """A node of the cluster unless the fields say otherwise. The name must be cpN or wN."""

    name: str
    is_blank: bool = False
    is_running: bool = True
    allows_ssh: bool = True
    serves_api: bool = True
    api_server: str = VERSION
    kubelet: str = VERSION
    ca: str = CERTIFICATE
    api_address: str = API_ADDRESS
    address: str = ""
    #: Changes to the record that a finished join leaves.
    record: dict = field(default_factory=dict)
    #: Files to add or replace, or with None to delete.
    changed_files: dict = field(default_factory=dict)
    bare_pods: tuple = ()

    def __post_init__(self):
        self.is_control_plane = self.name.startswith("cp")
        self.address = self.address or login(self.name)["address"]

    @cached_property
    def files(self):
        files = {
            "/etc/os-release": 'ID=debian\nVERSION_ID="13"\n',
            "/etc/resolv.conf": "nameserver 10.0.0.1\n",
            "/proc/cpuinfo": "Features: fp asimd\n",
            "/proc/meminfo": "MemTotal: 4000000 kB\n",
            "/proc/sys/kernel/random/boot_id": self.address,
            "/run/systemd/system/unit": "",
            "/sys/fs/cgroup/cgroup.controllers": "cpu memory\n",
        }
        if not self.is_blank:
            files |= self._node_files()
        if not self.is_blank and self.is_control_plane:
            files |= self._control_plane_files()
        files |= self.changed_files
        return {path: text for path, text in files.items() if text is not None}

    @cached_property
    def directories(self):
        listing = {}
        for file in map(Path, self.files):
            for path in (file, *file.parents[:-1]):
                listing.setdefault(str(path.parent), set()).add(path.name)
        return listing

    def _node_files(self):
        record = {
            "name": self.name,
            "role": "control plane" if self.is_control_plane else "worker",
            "address": self.address,
            "endpoint": "api.terrakeel.internal:6443",
            "fixed": FIXED,
            "digest": DIGESTS["kubeadm"],
            "ca": fingerprint(self.ca),
            "finished": True,
            "had_key": self.is_control_plane,
        }
        files = {
            RECORD: json.dumps(record | self.record),
            "/etc/kubernetes/kubelet.conf": "kubeconfig",
            "/etc/kubernetes/pki/ca.crt": self.ca,
            str(KUBELET_CLIENT): self.ca,
            str(KUBELET_SIGNED): self.ca,
            KUBELET_SETTINGS: '"serverTLSBootstrap": true\n',
        }
        records = {}
        for service in managed_services(api_address=self.api_address):
            contents = {file["path"]: file["content"] for file in service["files"]}
            files |= contents
            records[service["name"]] = {
                "unit": "unit",
                "lasting": False,
                "paths": list(contents),
                "digest": services.wanted_digest(service),
            }
        return files | {"/var/lib/terrakeel/services.json": json.dumps(records)}

    def _control_plane_files(self):
        paths = [*AUTHORITIES.values(), *KUBEADM_CERTIFICATES.values()]
        encoded = base64.b64encode(self.ca.encode()).decode()
        keys = ("certificate-authority", "client-certificate", "client-key")
        return {str(path): self.ca for path in paths} | {
            "/etc/kubernetes/admin.conf": "".join(f"{key}-data: {encoded}\n" for key in keys),
            "/etc/kubernetes/manifests/kube-apiserver.yaml": (
                f"    - --encryption-provider-config={encryption.CONFIG}\n"
                f"    - --kubelet-certificate-authority=ca.crt\n    image: api:v{self.api_server}\n"
            ),
            "/etc/kubernetes/manifests/etcd.yaml": "image: etcd:3.6.11-0\n",
            str(encryption.CONFIG): json.dumps({"resources": [{"providers": [_KEY]}]}),
            "/etc/kubernetes/pki/etcd/healthcheck-client.key": "key",
            "/var/lib/etcd/member/snap/db": "data",
        }

    def output_of(self, command):
        packages = dict.fromkeys(PACKAGES, self.kubelet) | {"containerd": _CONTAINERD["version"]}
        address = {"local": self.address, "prefixlen": 24, "scope": "global"}
        outputs = {
            "dpkg --print-architecture": "arm64\n",
            "dpkg-query --show --showformat=${Package}": "".join(
                f"{name} hold installed {version}-1\n" for name, version in packages.items()
            ),
            "dpkg-query --show --showformat=${Conffiles}": "",
            "modprobe --dry-run": "",
            "containerd --version": f"containerd {_CONTAINERD['version']}\n",
            "kubeadm config images list": f"{_CONTAINERD['pause_image']}\n",
            "ip -json -4 address": json.dumps(
                [{"ifname": "eth0", "mtu": 1500, "addr_info": [address]}]
            ),
            "ip -json -4 route": '[{"dev": "eth0"}]',
            "systemctl is-active": "active\n",
            "systemctl show --value": "0\n",
            "systemctl show --property": "ActiveState=active\nUnitFileState=enabled\n",
        }
        for prefix, output in outputs.items():
            if command.startswith(prefix):
                return output
        raise NotFakedError(command)

    def node(self):
        marks = {"labels": [], "taints": [], "instance": ""}
        metadata = {
            "name": self.name,
            "labels": {CONTROL_PLANE_LABEL: ""} if self.is_control_plane else {},
            "annotations": {"terrakeel/marks": json.dumps(marks)},
        }
        status = {
            "addresses": [{"type": "InternalIP", "address": self.address}],
            "conditions": [{"type": "Ready", "status": "True" if self.is_running else "Unknown"}],
            "nodeInfo": {"kubeletVersion": f"v{self.kubelet}"},
        }
        return {"metadata": metadata, "spec": {"podCIDR": "10.244.0.0/24"}, "status": status}


class Network:
    """The machines, with the API servers and etcd members of those that are in the cluster."""

    def __init__(self, machines):
        self._running = {machine.address: machine for machine in machines if machine.is_running}
        self._nodes = [each for each in machines if not each.is_blank and each.ca == CERTIFICATE]
        self._members = [machine for machine in self._nodes if machine.is_control_plane]

    def server_at(self, address, port):
        machine = self._running.get(address)
        if not machine:
            raise TimeoutError("timed out")
        if machine not in self._members or (port == 6443 and not machine.serves_api):
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
        return machine

    def response(self, machine, path):
        resource = path.partition("?")[0].rpartition("/")[2]
        if resource in ("readyz", "secrets"):
            return {"items": []}
        if resource == "nodes":
            return {"items": [each.node() for each in self._nodes]}
        if resource == "pods":
            return {"items": [_pod(name, each) for each in self._nodes for name in each.bare_pods]}
        if resource == "terrakeel-applied":
            hosts = {each.name: _record_of(each) for each in self._nodes}
            return {"data": {**DIGESTS, "hosts": json.dumps(hosts)}}
        if resource in ("calico-node", "coredns", "kube-proxy"):
            container = {"image": f"image:v{machine.api_server}"}
            return {"spec": {"template": {"spec": {"containers": [container]}}}}
        if resource == "list":
            urls = {each.name: f"https://{each.address}:2380" for each in self._members}
            return {"members": [{"ID": name, "peerURLs": [url]} for name, url in urls.items()]}
        if resource == "health":
            running = sum(each.is_running for each in self._members)
            return {"health": "true" if running * 2 > len(self._members) else "false"}
        raise NotFakedError(path)


def _record_of(machine):
    return {"host": machine.name, "login": {"address": machine.address}, "address": machine.address}


def gather_facts(*arguments):
    """`node_facts` with its action plugin, on a host whose clock is right."""
    result = node_facts.gather(*arguments)
    del result["times"]
    return result | {"clock_offset": 0}


def _pod(name, machine):
    metadata = {"name": name, "namespace": "default"}
    return {"metadata": metadata, "spec": {"nodeName": machine.name}, "status": {}}


class System:
    """What a module sees on one machine. It logs each read, and can fail one of them.

    A read is a string such as "open /etc/os-release". `empty` makes that file empty instead.
    """

    def __init__(self, machine, network, failing="", empty=""):
        self._machine, self._network = machine, network
        self._failing, self._empty = failing, empty
        self._now = 1000.0
        self.reads = set()

    @contextmanager
    def installed(self):
        clock = SimpleNamespace(monotonic=lambda: self._now, sleep=self._sleep)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "stat", lambda path, **_: self._stat(str(path)))
            patch.setattr(Path, "open", lambda path, mode, **_: self._open(str(path), mode))
            patch.setattr(os, "scandir", lambda path: self._scandir(str(path)))
            patch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
            patch.setattr(subprocess, "run", self._run)
            patch.setattr(socket, "gethostname", lambda: self._machine.name)
            patch.setattr(socket, "create_connection", self._connect)
            patch.setattr(ssl, "SSLContext", _TlsContext)
            patch.setattr(http.client, "HTTPSConnection", self._https_connection)
            patch.setattr(commands, "time", clock)
            patch.setattr(system, "time", clock)
            yield

    def _sleep(self, _):
        self._now += 60

    def _read(self, read):
        self.reads.add(read)
        if read == self._failing:
            raise OSError(errno.EIO, "Input/output error")

    def _stat(self, path):
        self._read(f"stat {path}")
        if path not in self._machine.files and path not in self._machine.directories:
            raise FileNotFoundError(errno.ENOENT, path)
        mode = 0o100644 if path in self._machine.files else 0o040755
        return SimpleNamespace(st_mode=mode, st_mtime=MODIFIED)

    def _open(self, path, mode):
        self._read(f"open {path}")
        if path not in self._machine.files:
            raise FileNotFoundError(errno.ENOENT, path)
        text = "" if path == self._empty else self._machine.files[path]
        return io.BytesIO(text.encode()) if "b" in mode else io.StringIO(text)

    def _scandir(self, path):
        self._read(f"list {path}")
        if path not in self._machine.directories:
            raise FileNotFoundError(errno.ENOENT, path)
        return nullcontext([SimpleNamespace(name=name) for name in self._machine.directories[path]])

    def _run(self, arguments, **_):
        command = " ".join(arguments)
        try:
            self._read(f"run {command}")
        except OSError as error:
            return subprocess.CompletedProcess(arguments, 1, "", str(error))
        return subprocess.CompletedProcess(arguments, 0, self._machine.output_of(command), "")

    def _connect(self, target, timeout):
        self._read(f"connect {target[0]}:{target[1]}")
        self._network.server_at(*target)
        return io.BytesIO()

    def _https_connection(self, address, port, **_):
        response = SimpleNamespace(status=200)

        def request(method, path, *_):
            self._read(f"{method} https://{address}:{port}{path}")
            body = self._network.response(self._network.server_at(address, port), path)
            response.read = json.dumps(body).encode

        return SimpleNamespace(request=request, getresponse=lambda: response, close=lambda: None)


class _TlsContext:
    """Trusts every server of the network."""

    verify_flags = 0

    def __init__(self, protocol):
        pass

    def load_verify_locations(self, cadata):
        if not cadata:
            raise ssl.SSLError("no certificate")

    def load_cert_chain(self, path):
        pass

    def wrap_socket(self, plain):
        return nullcontext(SimpleNamespace(getpeercert=lambda binary_form: b"certificate"))

"""Which requests for a kubelet's serving certificate are approved, and the code that hosts get."""

import base64
import json
import subprocess
import sys
from ipaddress import ip_address
from unittest.mock import Mock

import pytest
from cryptography import x509
from cryptography.x509.oid import NameOID

from ansible.filter_plugins.terrakeel import with_imports
from ansible.module_utils.node.api import ApiError
from ansible.module_utils.node.approval import approve_pending, refusal_reason
from tests.ansible.probing import cluster, member, probe, unreachable
from tests.ansible.signing_requests import NODES, OWN, W1, request

HOSTS = {"w1": {"address": "10.0.0.21"}, "cp1": {"address": "10.0.0.11"}, "old": {}}


def test_a_kubelet_gets_its_own_name_and_address():
    assert refusal_reason(request(), HOSTS) == ""


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"names": [*OWN, x509.DNSName("kubernetes")]}, "a name other than"),
        ({"names": [x509.IPAddress(ip_address("10.0.0.11"))]}, "a name other than"),
        ({"names": [x509.RFC822Name("w1@example.com")]}, "a name other than"),
        ({"subject": [NODES, (NameOID.COMMON_NAME, "system:node:cp1")]}, "subject"),
        ({"subject": [NODES, W1, (NameOID.ORGANIZATION_NAME, "system:masters")]}, "subject"),
        ({"extensions": [x509.BasicConstraints(ca=True, path_length=None)]}, "form"),
        ({"request": base64.b64encode(b"\xff").decode()}, "form"),
        ({"usages": ["server auth", "client auth"]}, "only for a server"),
        ({"username": "jo"}, "not come from a kubelet"),
        ({"groups": ["system:bootstrappers"]}, "not come from a kubelet"),
        ({"username": "system:node:stranger"}, "no address"),
        ({"username": "system:node:old"}, "no address"),
    ],
)
def test_anything_else_is_refused(changes, reason):
    assert reason in refusal_reason(request(**changes), HOSTS)


@pytest.mark.parametrize(("status", "is_logged"), [(403, True), (409, False)])
def test_a_failed_approval_is_logged_unless_another_node_was_quicker(status, is_logged):
    client = Mock()
    client.items.return_value = [{"metadata": {"name": "csr-1"}, "spec": request(), "status": {}}]
    client.find.return_value = {"data": {"hosts": json.dumps(HOSTS)}}
    client.send.side_effect = ApiError("refused", status)

    lines = list(approve_pending(client))

    assert ["failed, and will be retried" in line for line in lines] == [True] * is_logged


def test_the_address_that_a_kubelet_reports_is_never_recorded():
    cp1, _ = cluster(member("cp1"), member("w1"))
    cp1.result["cluster"]["nodes"]["w1"]["address"] = "10.0.0.11"

    plan = probe(cp1, unreachable("w1"), skip_unreachable=True)

    assert plan["recorded_hosts"]["w1"]["address"] == "10.0.0.21"


def test_the_code_that_hosts_get_runs_without_ansible(tmp_path):
    for name, text in with_imports("upkeep").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-S", "-c", "import ansible.module_utils.node.upkeep"]
    assert subprocess.run(command, cwd=tmp_path, env={}).returncode == 0

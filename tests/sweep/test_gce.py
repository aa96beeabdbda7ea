"""The cases of gce.yaml, with the real provider and real kubeadm in the Compute Engine rig."""

import base64
from collections import Counter
from contextlib import contextmanager

import pytest

from rigs.gce.handle import Rig
from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from tests.sweep.kubeadm_cluster import KubeadmCluster, cases
from tests.sweep.placeholders import SECRET

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("hosts_can_run")]

COMPUTE = "/compute/v1/projects/example-project"
SECRETS = "/secretmanager/v1/projects/example-project/secrets"


class GceCluster(KubeadmCluster):
    def __init__(self, rig, directory):
        # With a volume on a node's disk, each roll would state `data-loss` and hide its own impact.
        super().__init__(rig, rig.hosts, directory, mounts_claim=False)
        bucket = {"name": "sweep-state", "location": "europe-west1"}
        self._call("POST", "/storage/v1/b?project=example-project", bucket)
        self._call("POST", f"{SECRETS}?secretId=shop-database", {"replication": {"automatic": {}}})
        payload = {"data": base64.b64encode(SECRET.encode()).decode()}
        self._call("POST", f"{SECRETS}/shop-database:addVersion", {"payload": payload})

    def _call(self, method, path, body=None):
        status, answer = self._rig.call(method, path, body)
        assert status == 200, answer
        return answer

    def _all(self, scope, kind):
        names = [name for name in self._rig.inventory() if name.startswith(f"{kind}/")]
        return [self._call("GET", f"{COMPUTE}/{scope}/{name}") for name in names]

    def _public_addresses(self):
        addresses = self._all("regions/europe-west1", "addresses")
        return {each["address"] for each in addresses if each.get("addressType") != "INTERNAL"}

    def _open_ports(self):
        """What a CIDR may reach on the workers, apart from SSH."""
        return {
            f"{allowed} from {source}"
            for rule in self._all("global", "firewalls")
            if any("worker" in account for account in rule["targetServiceAccounts"])
            for source in rule.get("sourceRanges", [])
            for allowed in rule["allowed"]
            if allowed.get("ports") != ["22"]
        }

    @contextmanager
    def observing(self):
        addresses, ports = self._public_addresses(), self._open_ports()
        known = len(self._rig.events("instance-deleted"))
        with super().observing() as seen:
            yield seen
        seen.extend(
            ("data-loss", f"{each} is gone") for each in addresses - self._public_addresses()
        )
        seen.extend(("outage", f"{each} is closed") for each in ports - self._open_ports())
        for deleted in self._rig.events("instance-deleted")[known:]:
            if any("kubelet" in process for process in deleted["processes"]):
                seen.append(("outage", f"{deleted['name']} was deleted while it was a node"))

    def rig_defects(self):
        return [str(each) for each in self._rig.events("rig-defect")]

    def inventory(self):
        # terrakeel never deletes a bucket that it created for a state.
        names = self._rig.inventory() - {"buckets/sweep-new-state"}
        return super().inventory() + Counter(name.rstrip("0123456789abcdef") for name in names)


@pytest.fixture(scope="module")
def new_cluster():
    @contextmanager
    def start(directory):
        with Rig(directory / "rig", [PREVIOUS_KUBERNETES, KUBERNETES]) as rig:
            yield GceCluster(rig, directory)

    return start


@pytest.mark.parametrize("case", cases("gce"), ids=str)
def test_case(sweep, case):
    sweep.verify(case)

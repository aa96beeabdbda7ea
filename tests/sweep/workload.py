"""What runs in each cluster of the sweep, and what Kubernetes shows to have happened to it."""

import json
import subprocess
import threading
from contextlib import contextmanager

from rigs.timeouts import eventually

REPLICAS, MAX_UNAVAILABLE = 4, 1
APP = {"app": "sweep"}
#: Deleting one of these deletes data.
HOLDERS = "namespaces,persistentvolumes,persistentvolumeclaims,customresourcedefinitions"
#: A volume that a real kubelet mounts without a driver.
HOST_PATH = {"hostPath": {"path": "/var/lib/sweep"}}


def manifests(volume_source, claim_marks, mounts_claim):
    container = {
        "name": "idle",
        "image": "busybox:1.37.0",
        "command": ["sleep", "86399"],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    spread = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": APP},
    }
    data = {"persistentVolumeClaim": {"claimName": "sweep"}} if mounts_claim else {"emptyDir": {}}
    pod = {
        "containers": [container],
        "volumes": [{"name": "data", **data}],
        "topologySpreadConstraints": [spread],
        "terminationGracePeriodSeconds": 1,
    }
    selector = {"selector": {"matchLabels": APP}}
    template = {"metadata": {"labels": APP}, "spec": pod}
    storage = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = {"capacity": {"storage": "1Gi"}, **volume_source}
    volume["claimRef"] = {"namespace": "default", "name": "sweep"}
    claim = {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": "sweep"}
    return [
        _object("v1", "PersistentVolume", storage | volume),
        _object("v1", "PersistentVolumeClaim", storage | claim, *claim_marks),
        _object("apps/v1", "Deployment", selector | {"replicas": REPLICAS, "template": template}),
        _object("policy/v1", "PodDisruptionBudget", selector | {"maxUnavailable": MAX_UNAVAILABLE}),
    ]


def _object(version, kind, spec, *marks):
    metadata = {"name": "sweep", "annotations": dict.fromkeys(marks, "yes")}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


class Workload:
    """`kubectl(*arguments)` gives the command line of an admin's kubectl."""

    def __init__(
        self, kubectl, environment, volume_source=HOST_PATH, binds_claims=True, mounts_claim=True
    ):
        self._kubectl = kubectl
        self._environment = environment
        self._volume_source = volume_source
        self._mounts_claim = mounts_claim
        # Where no controller binds claims, the scheduler still wants that controller's mark.
        self._claim_marks = [] if binds_claims else ["pv.kubernetes.io/bind-completed"]

    def _run(self, *arguments, stdin=""):
        command = self._kubectl(*arguments)
        options = {"env": self._environment, "capture_output": True, "text": True}
        result = subprocess.run(command, input=stdin, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def items(self, *arguments):
        return json.loads(self._run("get", *arguments, "--output=json"))["items"]

    def spread(self):
        """Starts its pods afresh, so that an earlier drain has not left a pool without any."""
        self._run("delete", "deployment", "sweep", "--ignore-not-found", "--cascade=foreground")
        self._apply()
        eventually(lambda: self._ready_replicas() == REPLICAS, "the workload's pods")

    def _apply(self):
        items = manifests(self._volume_source, self._claim_marks, self._mounts_claim)
        objects = {"apiVersion": "v1", "kind": "List", "items": items}
        self._run("apply", "--validate=false", "--filename=-", stdin=json.dumps(objects))

    @contextmanager
    def without_budget(self):
        self._run("delete", "poddisruptionbudget", "sweep", "--ignore-not-found")
        yield
        self._apply()

    def _ready_replicas(self):
        deployments = self.items("deployments", "--field-selector=metadata.name=sweep")
        return sum(each["status"].get("readyReplicas", 0) for each in deployments)

    def nodes(self):
        """Each node's labels and taints, for an inventory."""
        own = ("kubernetes.io/hostname", "topology.kubernetes.io/zone")
        for node in self.items("nodes"):
            labels = {k: v for k, v in node["metadata"]["labels"].items() if k not in own}
            yield f"node {labels} {node['spec'].get('taints', [])}"

    def _holders(self):
        return {
            each["metadata"]["uid"]: f"{each['kind']} {each['metadata']['name']}"
            for each in self.items(HOLDERS, "--all-namespaces")
            if "deletionTimestamp" not in each["metadata"]
        }

    def _containers(self):
        """The pod of each running container, by what changes when it is started again."""
        return {
            (pod["metadata"]["uid"], each["name"], each.get("restartCount")): pod["metadata"][
                "name"
            ]
            for pod in self.items("pods", "--all-namespaces")
            for each in pod["status"].get("containerStatuses", [])
            if "running" in each["state"] and "deletionTimestamp" not in pod["metadata"]
        }

    @contextmanager
    def observing(self, seen):
        """Adds to `seen` a pair of an impact and its evidence for each thing that happened."""
        holders, containers = self._holders(), self._containers()
        allowed = min(self._ready_replicas(), REPLICAS - MAX_UNAVAILABLE)
        with self._watching_replicas() as counts:
            yield
        fewest = min([*counts, self._ready_replicas()])
        if fewest < allowed:
            seen.append(("outage", f"only {fewest} of {REPLICAS} replicas were ready"))
        for key in holders.keys() - self._holders().keys():
            seen.append(("data-loss", f"{holders[key]} was deleted"))
        for key in containers.keys() - self._containers().keys():
            seen.append(("restart", f"pod {containers[key]} was stopped"))

    @contextmanager
    def _watching_replicas(self):
        """Every number of ready replicas that the Deployment reports."""
        counts, stopped, watches, lock = [], threading.Event(), [], threading.Lock()
        output = '--output=jsonpath=0{.status.readyReplicas}{"\\n"}'

        def watch():
            # A watch ends when the API server restarts.
            while True:
                with lock:
                    if stopped.is_set():
                        return
                    process = subprocess.Popen(
                        self._kubectl("get", "deployment", "sweep", "--watch", output),
                        env=self._environment,
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                    )
                    watches.append(process)
                with process:
                    for line in process.stdout:
                        counts.append(int(line))
                stopped.wait(2)

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield counts
        finally:
            with lock:
                stopped.set()
                for process in watches:
                    process.kill()
            thread.join()

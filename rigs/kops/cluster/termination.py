"""What Auto Scaling takes from a group by itself, and the termination handler that drains it."""

import time
from collections import Counter
from typing import Any

from rigs.aws.kubernetes import kubelet
from rigs.aws.moto_fixes import fleet

from ..run import Run
from .running import RunningCluster, find_cluster

#: kops's lifecycle hook holds an instance for this long, and then lets it go, drained or not.
HOOK_SECONDS = 300


def drain_surplus(run: Run, name: str, maximum: int) -> None:
    """Drains the instances that the group terminates once it gets this maximum."""
    place = run.place
    with run.cloud.lock:
        _drain(run, fleet.surplus(place.autoscaling.autoscaling_groups[name], maximum))


def rebalance(run: Run, name: str) -> None:
    """Auto Scaling evens out a group's zones. It launches each successor first."""
    place = run.place
    with run.cloud.lock:
        group = place.autoscaling.autoscaling_groups[name]
        subnets = map(place.ec2.get_subnet, group.vpc_zone_identifier.split(","))
        zones = {subnet.availability_zone for subnet in subnets}
        while state := _misplaced(group.instance_states, zones):
            size = len(group.instance_states)
            fleet.launch(group, 1, group.get_propagated_tags())
            if len(group.instance_states) == size:
                return
            group.desired_capacity += 1
            run.cloud.changed()
            _drain(run, [state])
            place.autoscaling.terminate_instance(state.instance_id, True)
            run.cloud.changed()


def _misplaced(states: list[Any], zones: set[str]) -> Any:
    counts = Counter(state.availability_zone for state in states)
    fewest = min(counts[zone] for zone in zones)
    for state in states:
        if state.availability_zone not in zones or counts[state.availability_zone] > fewest + 1:
            return state
    return None


def _has_handler(cluster: RunningCluster) -> bool:
    switches = ("enabled", "enableSQSTerminationDraining")
    settings = cluster.manifest.get("nodeTerminationHandler") or {}
    return cluster.is_up and all(settings.get(switch, True) for switch in switches)


def _drain(run: Run, states: list[Any]) -> None:
    """All at once. Call it with the lock held."""
    cloud, cluster = run.cloud, find_cluster(run.cloud, run.name)
    if not states or cluster is None or not _has_handler(cluster):
        return
    client, ids = cluster.control_plane.client, {state.instance_id for state in states}
    nodes = [node for instance, node in cluster.nodes.items() if instance in ids]
    for node in nodes:
        client.request("PATCH", f"/api/v1/nodes/{node.name}", {"spec": {"unschedulable": True}})
    deadline = time.monotonic() + min(HOOK_SECONDS, cloud.timeouts.drain)
    while time.monotonic() < deadline:
        pods = [pod for node in nodes for pod in kubelet.workload_pods(client, node)]
        if not pods:
            return
        for pod in pods:
            kubelet.evict(client, pod)
        cloud.lock.wait(0.5)

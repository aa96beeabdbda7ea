"""The state that the whole rig shares."""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rigs.timeouts import scaled

from .cloudformation.model import Stack
from .eks.addon_versions import AddonVersions
from .eks.model import Cluster
from .errors import Json
from .images import Images
from .kubernetes.cluster import AnyCluster
from .place import Place


@dataclass(frozen=True)
class Timeouts:
    """Seconds until EKS or kops reports a failure. The real ones wait about 20 minutes."""

    #: For nodes and add-ons to become ready.
    ready: float = scaled(120)
    #: For the pods of a node to be evicted.
    drain: float = scaled(120)


class Cloud:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.url = ""
        # moto is not thread-safe, so one lock covers everything. Waiting on it lets others in.
        self.lock = threading.Condition(threading.RLock())
        self.places: set[Place] = set()
        self.clusters: list[Cluster] = []
        # For a rig that extends this one: its clusters, and what answers /_rig/NAME/REST.
        self.other_clusters: list[AnyCluster] = []
        self.routes: dict[str, Callable[[str, Json], Any]] = {}
        self.stacks: list[Stack] = []
        self.drops_stack_updates = False
        self.stack_deletions_may_finish = threading.Event()
        self.stack_deletions_may_finish.set()
        self.cluster_work_may_finish = threading.Event()
        self.cluster_work_may_finish.set()
        # Users and roles, by ARN, whose credentials have run out.
        self.expired: set[str] = set()
        self.session_seconds = 3600
        self.hides_endpoints = False
        self.images = Images()
        self.addon_versions = AddonVersions()
        # The statements that bind a user or role, by its ARN. Any other may do everything.
        self.restrictions: dict[str, list[Json]] = {}
        self.calls: list[Json] = []
        self.events: list[Json] = []
        self.timeouts = Timeouts()

    def find_cluster(self, place: Place, name: str | None) -> Cluster | None:
        return next((c for c in self.clusters if (c.place, c.name) == (place, name)), None)

    def all_clusters(self) -> list[AnyCluster]:
        return [*self.clusters, *self.other_clusters]

    def record(self, kind: str, **details: Any) -> None:
        event = {"kind": kind, "time": time.time(), **details}
        self.events.append(event)
        print(event, flush=True)

    def record_defect(self) -> str:
        """Keeps the exception being handled, which is the rig's fault or moto's."""
        trace = traceback.format_exc()
        self.record("rig-defect", trace=trace)
        return trace

    def changed(self) -> None:
        for cluster in self.all_clusters():
            cluster.stale.set()

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """Call with the lock held. False means that it timed out."""
        self.changed()
        return bool(self.lock.wait_for(condition, self.timeouts.ready))

    def run_in_background(self, work: Callable[[], None], linger: float = 5) -> None:
        """Call with the lock held; `work` starts without it.

        Holding the response for up to `linger` seconds lets a client's first poll see the result,
        where it would otherwise back off for longer than the work takes.
        """
        done = threading.Event()

        def run() -> None:
            try:
                work()
            except Exception:
                self.record_defect()
            with self.lock:
                done.set()
                self.changed()
                self.lock.notify_all()

        threading.Thread(target=run, daemon=True).start()
        self.lock.wait_for(done.is_set, linger)

"""All that the project holds. Whoever reads or changes it holds `lock`."""

import itertools
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from rigs.hosts.handle import Rig

from .calls import Json, denied, not_found

PROJECT = "example-project"
PROJECT_NUMBER = "123456789012"
DEPLOYER = "deployer@example.com"

#: Links have this base whatever endpoint was called.
LINKS = "https://www.googleapis.com/compute/v1/"


@dataclass
class World:
    hosts: Rig
    lock: threading.Condition = field(default_factory=lambda: threading.Condition(threading.Lock()))
    stopping: threading.Event = field(default_factory=threading.Event)
    threads: list[threading.Thread] = field(default_factory=list)
    calls: list[Json] = field(default_factory=list)
    events: list[Json] = field(default_factory=list)

    #: Compute Engine's resources, by path. A key that starts with `_` is the rig's own note.
    resources: dict[str, Json] = field(default_factory=dict)
    image_release: int = 1
    #: From an access token to its holder's email.
    tokens: dict[str, str] = field(default_factory=dict)
    #: Whether the deployer has the one role that it needs and that Owner does not include.
    may_create_tokens: bool = True
    accounts: dict[str, Json] = field(default_factory=dict)
    #: By the project's id or an account's email.
    policies: dict[str, Json] = field(default_factory=dict)
    ssh_keys: dict[str, set[str]] = field(default_factory=dict)
    secrets: dict[str, Json] = field(default_factory=dict)
    secret_versions: dict[str, list[bytes]] = field(default_factory=dict)
    buckets: dict[str, Json] = field(default_factory=dict)
    #: By bucket and name: the generation and the content.
    objects: dict[str, dict[str, tuple[int, bytes]]] = field(default_factory=dict)
    #: By an instance's name: how many of its next uploads of a host key fail.
    failing_uploads: Counter[str] = field(default_factory=Counter)
    #: The packet filter's rules as last loaded.
    ruleset: str = ""

    _numbers: Iterator[int] = field(default_factory=lambda: itertools.count(10**18))

    def new_id(self) -> str:
        return str(next(self._numbers))

    def get(self, link: str) -> Json:
        """The link may end in the resource's name or in its id."""
        if (path := path_of(link)) in self.resources:
            return self.resources[path]
        for each in self.resources.values():
            if each["id"] == last_part(path):
                return each
        raise not_found(path)

    def all(self, collection: str) -> list[Json]:
        return [each for path, each in self.resources.items() if path.split("/")[-2] == collection]

    def record(self, kind: str, **details: object) -> None:
        self.events.append({"kind": kind, **details})

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Lets other requests in during slow work."""
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()
            self.lock.notify_all()

    def later(self, seconds: float, work: Callable[[], None]) -> None:
        """Does the work, with the lock, unless the rig stops first."""

        def wait_and_work() -> None:
            if not self.stopping.wait(seconds):
                with self.lock:
                    try:
                        work()
                    except Exception:
                        self.record("rig-defect", error=traceback.format_exc())

        thread = threading.Thread(target=wait_and_work, daemon=True)
        thread.start()
        self.threads = [each for each in self.threads if each.is_alive()] + [thread]


def path_of(link: str) -> str:
    """Takes a full link or one that starts at `projects/`."""
    return link[max(link.find("projects/"), 0) :]


def last_part(link: str) -> str:
    return link.rpartition("/")[2]


def check_project(project: str) -> None:
    if project not in (PROJECT, PROJECT_NUMBER):
        raise denied(f"Permission denied on resource project {project}.")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

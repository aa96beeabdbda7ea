"""Starts a hosts rig with Google's APIs in it, for tests."""

import http.client
import json
import logging
import shlex
import shutil
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from rigs.hosts import handle as hosts
from rigs.hosts.commands import RigError
from rigs.hosts.launcher import Launcher

from . import fabric, health, iam, machines, metadata, os_login, server
from .calls import Json
from .compute import facts, managed_groups
from .world import DEPLOYER, World

#: Inherited variables that could select real credentials or endpoints.
_CLEARED_PREFIXES = ("CLOUDSDK_", "GCE_", "GCLOUD_", "GOOGLE_", "STORAGE_")

#: The provider asks this host who the caller is, has no variable for it, and retries for minutes
#: if the name does not resolve. It goes on at once if the connection is refused.
_HOSTS = "127.0.0.1 localhost openidconnect.googleapis.com\n"


class Rig(Launcher):
    def __init__(self, directory: Path, kubernetes: Sequence[str] = (hosts.KUBERNETES,)) -> None:
        self.hosts = hosts.Rig(directory, kubernetes)
        self._world = World(self.hosts)

    def __enter__(self) -> Self:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        with ExitStack() as stack:
            stack.enter_context(self.hosts)
            (self.hosts.home / "hosts").write_text(_HOSTS)
            self.token = iam.issue_token(self._world, DEPLOYER)
            fabric.prepare(self._world)
            with self.hosts.inside():
                self._server = server.create_server(self._world)
                self._metadata_server = metadata.create_server(self._world)
            for each in (self._server, self._metadata_server):
                threading.Thread(target=each.serve_forever, daemon=True).start()
            stack.callback(self._stop)
            with self._world.lock:
                health.watch(self._world)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _stop(self) -> None:
        self._server.shutdown()
        self._metadata_server.shutdown()
        with self._world.lock:
            self._world.stopping.set()
        for thread in self._world.threads:
            thread.join()
        for name, entries in (("calls", self.calls()), ("events", self._world.events)):
            lines = "".join(f"{json.dumps(each)}\n" for each in entries)
            (self.hosts.directory / f"{name}.jsonl").write_text(lines)

    def environment(self) -> dict[str, str]:
        """A whole environment for a child process. Start the child with `command`."""
        inherited = self.hosts.environment().items()
        url = f"http://127.0.0.1:{self._server.port}"
        return {
            **{name: value for name, value in inherited if not name.startswith(_CLEARED_PREFIXES)},
            **{variable: url + prefix for prefix, (variable, _) in server.APIS.items()},
            "GOOGLE_OAUTH_ACCESS_TOKEN": self.token,
            # Google's libraries would otherwise look for a metadata server.
            "GCE_METADATA_HOST": "127.0.0.1:1",
        }

    def command(self, *command: str | Path) -> list[str]:
        """The arguments that run a program as the operator, who reaches only public addresses."""
        mount = shutil.which("mount") or "mount"
        bind = shlex.join([mount, "--no-mtab", "--bind", f"{self.hosts.home}/hosts", "/etc/hosts"])
        return self.hosts.command("/bin/sh", "-c", f'{bind} && exec "$@"', "operator", *command)

    def call(
        self, method: str, path: str, body: Json | None = None, token: str | None = None
    ) -> tuple[int, Json]:
        """The status and the answer of one API call, by default as the deployer."""
        headers = {"Authorization": f"Bearer {token or self.token}"}
        connection = http.client.HTTPConnection("127.0.0.1", self._server.port)
        with self.hosts.inside(), closing(connection):
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read() or b"{}")

    def calls(self) -> list[Json]:
        """Each has `method`, `path`, `status` and `writes`."""
        with self._world.lock:
            return list(self._world.calls)

    def events(self, kind: str) -> list[Json]:
        with self._world.lock:
            return [each for each in self._world.events if each["kind"] == kind]

    def inventory(self) -> set[str]:
        """A name for each thing in the project, grants on the project included."""
        world = self._world
        with world.lock:
            grants = {
                f"{binding['role']} {member}"
                for policy in world.policies.values()
                for binding in policy["bindings"]
                for member in binding["members"]
            }
            return {
                *("/".join(path.split("/")[-2:]) for path in world.resources),
                *(f"serviceAccounts/{email}" for email in world.accounts),
                *(f"secrets/{name}" for name in world.secrets),
                *(f"buckets/{name}" for name in world.buckets),
                *grants,
            }

    def would_admit(self, name: str) -> list[str]:
        """Who could log in to a machine of this name that runs as no service account."""
        metadata = {"items": [{"key": "enable-oslogin", "value": "TRUE"}]}
        with self._world.lock:
            return list(os_login.admins(self._world, {"name": name, "metadata": metadata}))

    def secret_versions(self) -> list[bytes]:
        with self._world.lock:
            return [each for versions in self._world.secret_versions.values() for each in versions]

    def objects(self, bucket: str) -> dict[str, bytes]:
        with self._world.lock:
            return {name: content for name, (_, content) in self._world.objects[bucket].items()}

    def instances(self) -> dict[str, Json]:
        """By name: `id`, `zone`, `status`, `address` and `public_address`."""
        with self._world.lock:
            return {
                each["name"]: {
                    "id": each["id"],
                    "zone": each["zone"].rpartition("/")[2],
                    "status": each["status"],
                    "address": facts.address_of(each),
                    "public_address": facts.public_address_of(each),
                }
                for each in self._world.all("instances")
            }

    def healthy_backends(self, service: str) -> set[str]:
        """Their internal addresses."""
        with self._world.lock:
            return set(self._named("backendServices", service).get("_healthy", []))

    def set_token_creator(self, granted: bool) -> None:
        """Gives or takes the deployer's roles/iam.serviceAccountTokenCreator."""
        with self._world.lock:
            self._world.may_create_tokens = granted

    def publish_images(self) -> None:
        """Every image family gets a newer image."""
        with self._world.lock:
            self._world.image_release += 1

    def fail_host_key_uploads(self, name: str, count: int) -> None:
        """So many of the machine's next uploads fail. The agent makes one, at the first boot."""
        with self._world.lock:
            self._world.failing_uploads[name] = count

    def preempt(self, name: str, seconds: float = 1) -> None:
        """Cuts a spot machine's power. Its group starts it again after so many seconds."""
        with self._world.lock:
            managed_groups.preempt(self._world, self._named("instances", name), seconds)

    def power_off(self, name: str) -> None:
        with self._world.lock:
            machines.stop(self._world, self._named("instances", name))

    def power_on(self, name: str) -> None:
        with self._world.lock:
            machines.start(self._world, self._named("instances", name))

    def _named(self, collection: str, name: str) -> Json:
        for each in self._world.all(collection):
            if each["name"] == name:
                return each
        raise RigError(f"the project has no {collection}/{name}")

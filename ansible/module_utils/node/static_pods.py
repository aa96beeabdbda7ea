"""The pods that the kubelet runs from files, and their mirrors in the API."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ansible.module_utils.node import api, membership

#: A static pod's id is the hash of its manifest. That of any other pod has dashes.
_ID = re.compile(r"pod([0-9a-f]{32})")


def running() -> set[str]:
    """Their ids. From the processes, since the API learns of a restart up to a minute later."""
    found: set[str] = set()
    for groups in Path("/proc").glob("[0-9]*/cgroup"):
        with suppress(OSError):
            found.update(_ID.findall(groups.read_text()))
    return found


@contextmanager
def started_promptly(client: api.Client) -> Iterator[None]:
    """Shortens the time for which each of the control plane's programs is away.

    A changed pod must wait for the old one to end. The kubelet looks again after 10 to 15 s, or
    when the pod's mirror changes. So the mirror of a pod that has ended is touched until the
    kubelet replaces it. If that fails, the kubelet merely takes its time.
    """
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(0.5):
            with suppress(api.ApiError):
                _touch_mirrors_of_ended(client)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _touch_mirrors_of_ended(client: api.Client) -> None:
    here = f"fieldSelector=spec.nodeName%3D{membership.record()['name']}"
    mirrors = client.items(f"{api.SYSTEM}/pods?labelSelector=tier%3Dcontrol-plane&{here}")
    alive = running()
    for metadata in (each["metadata"] for each in mirrors):
        mirrored = metadata.get("annotations", {}).get("kubernetes.io/config.mirror")
        if mirrored and mirrored not in alive:
            touch = {"uid": metadata["uid"], "annotations": {"terrakeel/ended": str(time.time())}}
            client.send("PATCH", f"{api.SYSTEM}/pods/{metadata['name']}", {"metadata": touch})

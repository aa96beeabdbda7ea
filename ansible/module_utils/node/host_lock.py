"""Lets one module or scheduled task at a time change this host."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from ansible.module_utils.node.files import RUNTIME, exists

_LOCK = RUNTIME / "lock"


@contextmanager
def held() -> Iterator[None]:
    RUNTIME.mkdir(mode=0o700, exist_ok=True)
    with _LOCK.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def await_release() -> None:
    """A module keeps running on its host when the playbook that started it is killed."""
    if exists(_LOCK):
        with _LOCK.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)

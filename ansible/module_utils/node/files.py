"""Reads files without mistaking an error for a missing file, and writes them atomically."""

import fnmatch
import hashlib
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ansible.module_utils.node.commands import StepError

KUBERNETES = Path("/etc/kubernetes")
#: terrakeel's records about this host.
STATE = Path("/var/lib/terrakeel")
#: On tmpfs, and readable only by root.
RUNTIME = Path("/run/terrakeel")
#: How the name of a file starts that is still being written.
PARTIAL = ".terrakeel-"

_MISSING = (FileNotFoundError, NotADirectoryError)


def read(path: Path | str) -> str:
    """Empty if the file is missing."""
    try:
        return Path(path).read_bytes().decode(errors="replace")
    except _MISSING:
        return ""


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, but an empty file is an error."""
    try:
        return dict(json.loads(path.read_bytes()))
    except _MISSING:
        return {}
    except ValueError as error:
        raise StepError(f"{path} is damaged: {error}") from None


def exists(path: Path) -> bool:
    """From Python 3.14, `Path.exists` returns False for any error. This raises it."""
    try:
        path.stat()
    except _MISSING:
        return False
    return True


def glob(pattern: str) -> list[Path]:
    """The paths that match an absolute pattern. `Path.glob` would skip unreadable directories."""
    matches = [Path("/")]
    for part in Path(pattern).parts[1:]:
        matches = [path / name for path in matches for name in fnmatch.filter(_list(path), part)]
    return matches


def _list(directory: Path) -> list[str]:
    try:
        with os.scandir(directory) as entries:
            return [entry.name for entry in entries]
    except _MISSING:
        return []


def content_and_mode(path: Path) -> tuple[str, int] | None:
    return (read(path), stat.S_IMODE(path.stat().st_mode)) if exists(path) else None


def write(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The temporary file is in the same directory, because containerd misses a CNI file that is
    # moved in from another. Its name starts with a dot, so the kubelet does not run it as a pod.
    descriptor, staged = tempfile.mkstemp(dir=path.parent, prefix=PARTIAL)
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(staged).replace(path)
    finally:
        Path(staged).unlink(missing_ok=True)
    # Otherwise a power cut could undo the rename, after etcd has stored what needs the new file.
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def secret_file(name: str, content: str) -> Iterator[Path]:
    """A temporary file for secrets, which must not appear on a command line or on a disk."""
    path = RUNTIME / name
    write(path, content, 0o600)
    try:
        yield path
    finally:
        path.unlink()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def fingerprint(certificate: str) -> str:
    """Ignores line endings, which Git may change. Empty if there is no certificate."""
    words = certificate.split()
    return digest("".join(words)) if words else ""

"""The backup archive: a gzipped tar of a manifest, an etcd snapshot and files of the pki directory.

Every later release must be able to read what this one writes, so raise FORMAT with any change that
an older reader would misread. Nothing here holds a whole snapshot in memory.
"""

import gzip
import hashlib
import io
import json
import os
import re
import tarfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ansible.module_utils.node import files
from ansible.module_utils.node.commands import StepError

FORMAT = 1
MANIFEST = "manifest.json"
SNAPSHOT = "etcd.db"
CA, ETCD_CA = "pki/ca.crt", "pki/etcd/ca.crt"
#: The files that all control plane nodes share, and that kubeadm cannot recreate.
AUTHORITIES = (
    CA,
    "pki/ca.key",
    ETCD_CA,
    "pki/etcd/ca.key",
    "pki/front-proxy-ca.crt",
    "pki/front-proxy-ca.key",
    "pki/sa.key",
    "pki/sa.pub",
)

_FIELDS = {
    **dict.fromkeys(("cluster", "created", "kubernetes", "node"), str),
    **dict.fromkeys(("encrypted", "quorum"), bool),
    **dict.fromkeys(("fixed", "sha256"), dict),
    "members": list,
}
_HOST_CERTIFICATE = re.compile(
    r"pki/(apiserver(-etcd-client|-kubelet-client)?|front-proxy-client"
    r"|etcd/(healthcheck-client|peer|server))\.(crt|key)"
)
_BLOCK = 1 << 20
#: etcd appends the database's SHA-256 to a snapshot.
_TRAILER_SIZE = 32


class ArchiveError(StepError):
    pass


class NewerFormatError(ArchiveError):
    pass


@dataclass(frozen=True)
class Contents:
    manifest: dict[str, Any]
    #: The certificates of the cluster's CA and of etcd's.
    authorities: dict[str, str]


def write(
    file: IO[bytes], facts: dict[str, Any], snapshot: IO[bytes], pki: dict[str, Path]
) -> dict[str, Any]:
    """Writes an archive and verifies it. Returns the manifest."""
    pki_files = {name: source.read_bytes() for name, source in pki.items()}
    snapshot.seek(0)
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in pki_files.items()}
    sums[SNAPSHOT] = checksum(snapshot)
    manifest = json.dumps({"format": FORMAT, **facts, "sha256": sums}, indent=2).encode()
    # Higher levels take several times as long, on a machine that also runs etcd.
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tar:
        _add(tar, MANIFEST, io.BytesIO(manifest), 0o600)
        for name, content in pki_files.items():
            _add(tar, name, io.BytesIO(content), pki[name].stat().st_mode & 0o777)
        _add(tar, SNAPSHOT, snapshot, 0o600)
    file.seek(0)
    return verify(file).manifest


def verify(source: Path | IO[bytes]) -> Contents:
    """Reads the whole archive, and raises ArchiveError unless every checksum matches."""
    manifest: dict[str, Any] = {}
    found: dict[str, str] = {}
    authorities: dict[str, str] = {}
    try:
        for entry, content in _entries(source):
            if not manifest:
                manifest = _manifest(entry, content)
            elif entry.name == SNAPSHOT:
                found[SNAPSHOT] = _snapshot_checksum(content, entry.size)
            elif entry.name in (CA, ETCD_CA):
                certificate = content.read(_BLOCK)
                found[entry.name] = hashlib.sha256(certificate).hexdigest()
                authorities[entry.name] = certificate.decode(errors="replace")
            else:
                found[entry.name] = checksum(content)
    except EOFError:
        raise ArchiveError("it is truncated") from None
    except (gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
        state = "damaged" if manifest else "not a backup, or is damaged"
        raise ArchiveError(f"it is {state} ({error})") from None
    if not manifest:
        raise ArchiveError("it is not a backup: it is empty")
    for name in sorted({SNAPSHOT, *AUTHORITIES, *manifest["sha256"], *found}):
        if name not in found:
            raise ArchiveError(f"it lacks {name}")
        if found[name] != manifest["sha256"].get(name):
            raise ArchiveError(f"it is damaged: {name} does not match the manifest")
    return Contents(manifest, authorities)


def unpack(path: Path, directory: Path) -> dict[str, Any]:
    """Verifies the archive, and unpacks it into a new private directory. Returns the manifest."""
    manifest = verify(path).manifest
    files.remove(directory)
    directory.mkdir(mode=0o700)
    for entry, content in _entries(path):
        target = directory / entry.name
        target.parent.mkdir(parents=True, exist_ok=True)
        with create_private(target) as file:
            file.writelines(_blocks(content))
        # A custom file may have relied on its directory for privacy, and that mode is not saved.
        target.chmod(entry.mode & (0o777 if entry.name in AUTHORITIES else 0o700))
    return manifest


def is_host_certificate(name: str) -> bool:
    """kubeadm issues these certificates and keys for each host, so a backup omits them."""
    return bool(_HOST_CERTIFICATE.fullmatch(name))


def checksum(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    for block in _blocks(content):
        digest.update(block)
    return digest.hexdigest()


def create_private(path: Path) -> IO[bytes]:
    """Fails if the path exists."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def _add(tar: tarfile.TarFile, name: str, content: IO[bytes], mode: int) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.mtime = content.seek(0, os.SEEK_END), mode, int(time.time())
    content.seek(0)
    tar.addfile(entry, content)


def _entries(source: Path | IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for entry in tar:
            parts = entry.name.split("/")
            is_in_pki = parts[0] == "pki" and len(parts) > 1 and not {"", ".", ".."} & set(parts)
            content = tar.extractfile(entry) if entry.isfile() else None
            if not content or not (is_in_pki or entry.name in (MANIFEST, SNAPSHOT)):
                raise ArchiveError(f"it is not a backup: it holds {entry.name}")
            yield entry, content
        # gzip verifies its checksum only at the end of the stream, which tar does not read.
        while stream.read(_BLOCK):
            pass


def _manifest(entry: tarfile.TarInfo, content: IO[bytes]) -> dict[str, Any]:
    try:
        manifest = json.loads(content.read(_BLOCK)) if entry.name == MANIFEST else None
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise ArchiveError("it is not a backup: it does not start with a manifest")
    if manifest["format"] > FORMAT:
        raise NewerFormatError(
            f"it has format {manifest['format']}, and this release reads up to format {FORMAT}"
        )
    for name, kind in _FIELDS.items():
        if not isinstance(manifest.get(name), kind):
            raise ArchiveError(f"it is damaged: its manifest lacks `{name}`")
    return manifest


def _snapshot_checksum(content: IO[bytes], size: int) -> str:
    digest, remaining = hashlib.sha256(), size - _TRAILER_SIZE
    while remaining > 0:
        block = content.read(min(remaining, _BLOCK))
        digest.update(block)
        remaining -= len(block)
    trailer = content.read()
    if size <= _TRAILER_SIZE or trailer != digest.digest():
        raise ArchiveError("it is damaged: the snapshot does not match etcd's own checksum")
    digest.update(trailer)
    return digest.hexdigest()


def _blocks(content: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: content.read(_BLOCK), b"")

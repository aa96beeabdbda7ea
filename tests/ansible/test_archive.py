"""The backup archive: what is written can be read back, and every kind of damage is reported."""

import hashlib
import io
import json
import random
import stat
import tarfile
import tracemalloc
from pathlib import Path

import pytest

from ansible.module_utils.node import archive, files, snapshot

FACTS = {
    "created": "2026-12-25T10:00:00Z",
    "cluster": "shelf",
    "kubernetes": "1.36.4",
    "fixed": {"pod range": "10.244.0.0/16"},
    "encrypted": False,
    "node": "cp1",
    "quorum": True,
    "members": ["10.0.0.11"],
}
DATABASE = random.Random(1).randbytes(4096)


def with_checksum(database):
    return database + hashlib.sha256(database).digest()


def format_1(**changes):
    """Follows docs/guides/backup.md without using the product's code. It must stay readable."""
    names = ["ca", "etcd/ca", "front-proxy-ca"]
    keys = [f"{name}.{kind}" for name in names for kind in ("crt", "key")] + ["sa.key", "sa.pub"]
    entries = {f"pki/{name}": name.encode() for name in keys} | {"etcd.db": with_checksum(DATABASE)}
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in entries.items()}
    manifest = {"format": 1, **FACTS, "sha256": sums, **changes}
    return {"manifest.json": json.dumps(manifest).encode(), **entries}


@pytest.fixture
def pack(tmp_path):
    def packed(entries):
        with tarfile.open(tmp_path / "packed", "w:gz") as tar:
            for name, content in entries.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
        return tmp_path / "packed"

    return packed


@pytest.fixture
def pki(tmp_path):
    paths = {name: tmp_path / "host" / name for name in (*archive.AUTHORITIES, "pki/own/é key")}
    for name, path in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(name.encode() + b"\xff")
        path.chmod(0o600 if name.endswith("key") else 0o644)
    return paths


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_format_1_opens(pack):
    contents = archive.verify(pack(format_1()))
    assert contents.manifest.items() >= FACTS.items()
    assert contents.authorities == {"pki/ca.crt": "ca.crt", "pki/etcd/ca.crt": "etcd/ca.crt"}


def write(path, snapshot, pki):
    with files.replacing(path, 0o600) as file:
        archive.write(file, FACTS, snapshot, pki)


def test_a_written_archive_is_private_and_unpacks_unchanged(tmp_path, pki):
    path, directory = tmp_path / "backup", tmp_path / "unpacked"
    write(path, io.BytesIO(with_checksum(DATABASE)), pki)
    archive.unpack(path, directory)
    assert (mode(path), mode(directory)) == (0o600, 0o700)
    assert (directory / "etcd.db").read_bytes() == with_checksum(DATABASE)
    for name, source in pki.items():
        assert (directory / name).read_bytes() == source.read_bytes()
    assert [mode(directory / name) for name in pki] == [
        *(mode(pki[name]) for name in archive.AUTHORITIES),
        0o600,
    ]


@pytest.mark.parametrize("received", [b"", with_checksum(DATABASE)[:-1], DATABASE], ids=len)
def test_a_truncated_snapshot_does_not_replace_an_existing_backup(tmp_path, pki, received):
    path = tmp_path / "backups/backup"
    path.parent.mkdir()
    path.write_text("the one before")
    with pytest.raises(archive.ArchiveError, match="etcd's own checksum"):
        write(path, io.BytesIO(received), pki)
    assert [each.read_text() for each in path.parent.iterdir()] == ["the one before"]


def test_a_large_snapshot_is_never_in_memory(tmp_path, pki):
    (tmp_path / "snapshot").write_bytes(with_checksum(bytes(32 << 20)))
    tracemalloc.start()
    with (tmp_path / "snapshot").open("rb") as file:
        write(tmp_path / "backup", file, pki)
    archive.unpack(tmp_path / "backup", tmp_path / "unpacked")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 << 20


def test_every_truncation_and_changed_byte_is_detected(pack):
    path = pack(format_1())
    whole = path.read_bytes()
    # gzip's header, with a time and a name, has no checksum and does not matter.
    for at in [*range(32, len(whole), 53), *range(len(whole) - 8, len(whole))]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(archive.ArchiveError):
                archive.verify(path)


@pytest.mark.parametrize(
    ("entries", "error"),
    [
        ({}, "it is empty"),
        ({"etcd.db": b"1"}, "does not start with a manifest"),
        ({"manifest.json": b"[1"}, "does not start with a manifest"),
        (format_1(format=2, cluster=None), "it has format 2"),
        (format_1(fixed=None), "its manifest lacks `fixed`"),
        (format_1() | {"pki/ca.key": b"other"}, "pki/ca.key does not match"),
        (format_1() | {"pki/more": b""}, "pki/more does not match"),
        ({k: v for k, v in format_1().items() if k != "pki/sa.key"}, "it lacks pki/sa.key"),
        (format_1() | {"pki/../elsewhere": b""}, "it holds pki/../elsewhere"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_invalid_archive_is_reported_and_not_unpacked(pack, tmp_path, entries, error):
    with pytest.raises(archive.ArchiveError, match=error):
        archive.unpack(pack(entries), tmp_path / "unpacked")
    assert [each.name for each in tmp_path.iterdir()] == ["packed"]


def test_another_kind_of_file_is_not_a_backup():
    with pytest.raises(archive.ArchiveError, match="not a backup"):
        archive.verify(Path(__file__))


def test_each_restore_raises_the_revision_above_the_previous_one():
    now, old = 1_800_000_000, 5_000
    first = old + snapshot.bump(old, now)
    backed_up_since = first + 60_000
    second = backed_up_since + snapshot.bump(backed_up_since, now + 60)
    third = old + snapshot.bump(old, now + 120)
    assert old + 10**9 < first < backed_up_since < second < third < 2**53
    assert snapshot.bump(third, now=0) == 10**9

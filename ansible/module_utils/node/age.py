"""Encrypts and decrypts backups with the program `age`."""

import os
import subprocess
from pathlib import Path
from typing import IO

from ansible.module_utils.node.commands import StepError, tail

_HEADERS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).startswith(_HEADERS)


def encrypt(source: IO[bytes], target: IO[bytes], recipients: list[str]) -> None:
    options = [f"--recipient={each}" for each in recipients]
    _run(options, source, target, "age is not installed on the host; `up` installs it")


def decrypt(source: IO[bytes], target: IO[bytes], identity: str) -> None:
    options = ["--decrypt", f"--identity={identity}"]
    _run(options, source, target, "age is not installed on this machine")


def _run(options: list[str], source: IO[bytes], target: IO[bytes], if_missing: str) -> None:
    # Python's `seek` may move only within its buffer, and age reads from the descriptor.
    os.lseek(source.fileno(), 0, os.SEEK_SET)
    try:
        result = subprocess.run(
            ["age", *options], stdin=source, stdout=target, stderr=subprocess.PIPE, check=False
        )
    except FileNotFoundError:
        raise StepError(if_missing) from None
    if result.returncode != 0:
        lines = result.stderr.decode(errors="replace").splitlines()
        raise StepError(tail("\n".join(line for line in lines if "report unexpected" not in line)))

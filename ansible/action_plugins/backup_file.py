"""Verifies a backup on the control node, or transfers one to or from a host.

With sudo, `fetch` would read the whole file into memory and through the log, and `copy` would
leave it in the SSH user's home if the run were killed. The SSH user must own the remote path.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ansible.module_utils
from ansible.plugins.action import ActionBase

# Ansible searches this directory only for the modules that it sends to hosts.
ansible.module_utils.__path__.append(str(Path(__file__).parents[1] / "module_utils"))

from ansible.module_utils.node import age, archive
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.planning import restore

_PARTIAL = ".terrakeel-partial-"
_ABANDONED_SECONDS = 12 * 3600
_ARGUMENTS = {
    "path": {"type": "str", "required": True},
    "download": {"type": "str"},
    "sha256": {"type": "str"},
    "verify": {"type": "bool", "default": True},
    "upload": {"type": "str"},
    "identity": {"type": "str", "default": ""},
    "fail_if_invalid": {"type": "bool", "default": False},
}


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(_ARGUMENTS)
        path = Path(arguments["path"]).expanduser().absolute()
        try:
            if arguments["upload"]:
                with _decrypted(path, arguments["identity"]) as plain:
                    self._connection.put_file(str(plain), arguments["upload"])
                return {"changed": True}
            if arguments["download"]:
                self._download(
                    arguments["download"], path, arguments["sha256"], arguments["verify"]
                )
                return {"changed": True, "msg": str(path)}
        except (StepError, OSError) as error:
            return {"failed": True, "msg": f"{path} was not written: {error}"}
        backup = _inspect(path, arguments["identity"])
        if arguments["fail_if_invalid"] and (problem := backup.get("problem")):
            return {"failed": True, "msg": problem["message"], "diagnostic": problem["code"]}
        return {"changed": False, "backup": backup}

    def _download(self, source: str, path: Path, sha256: str, verify: bool) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A killed run left these. A recent one may belong to a backup that is still running.
        for partial in path.parent.glob(f"{_PARTIAL}*"):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(partial, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=_PARTIAL) as directory:
            # The directory stays behind if the run is killed, and must never be committed.
            Path(directory, ".gitignore").write_text("*\n")
            staged = Path(directory, "backup")
            self._connection.fetch_file(source, str(staged))
            staged.chmod(0o600)
            # An encrypted archive was verified on the host, before it was encrypted.
            if verify and not age.is_encrypted(staged):
                archive.verify(staged)
            with staged.open("rb") as file:
                if archive.checksum(file) != sha256:
                    raise StepError("the copy differs from the file on the host")
                os.fsync(file.fileno())
            try:
                # Reserves the name. A hard link would be atomic, but some file systems lack them.
                archive.create_private(path).close()
            except FileExistsError:
                raise StepError("the file exists, and a backup never overwrites a file") from None
            staged.replace(path)


@contextmanager
def _decrypted(path: Path, identity: str) -> Iterator[Path]:
    if not age.is_encrypted(path):
        yield path
        return
    if not identity:
        raise restore.DecryptionError("it is encrypted with age")
    with tempfile.TemporaryDirectory(prefix=_PARTIAL) as directory:
        plain = Path(directory, "backup")
        with path.open("rb") as source, archive.create_private(plain) as target:
            try:
                age.decrypt(source, target, str(Path(identity).expanduser()))
            except StepError as error:
                raise restore.DecryptionError(f"it cannot be decrypted: {error}") from None
        yield plain


def _inspect(path: Path, identity: str) -> dict[str, Any]:
    """Returns a problem instead of raising it, so that the plan reports it with all others."""
    try:
        with _decrypted(path, identity) as plain:
            contents = archive.verify(plain)
    except (OSError, archive.ArchiveError) as error:
        return {"problem": restore.backup_problem(str(path), error)}
    return {"path": str(path), "manifest": contents.manifest, "authorities": contents.authorities}

"""Checks a backup where Ansible runs, or carries one to or from a host.

With sudo, `fetch` would read the whole file into memory and through the log, and `copy` would
leave it in the account's home if the run were killed. The host's path must be the account's own.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import ansible.module_utils
from ansible.plugins.action import ActionBase

# Ansible looks in this folder only for what it sends to hosts.
ansible.module_utils.__path__.append(str(Path(__file__).parents[1] / "module_utils"))

from ansible.module_utils.node import archive
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.planning import restore

_PARTIAL = ".terrakeel-partial-"
_ABANDONED_SECONDS = 12 * 3600
_ARGUMENTS = {
    "path": {"type": "str", "required": True},
    "download": {"type": "str"},
    "upload": {"type": "str"},
    "must_be_sound": {"type": "bool", "default": False},
}


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(_ARGUMENTS)
        path = Path(arguments["path"]).expanduser().absolute()
        try:
            if arguments["upload"]:
                self._connection.put_file(str(path), arguments["upload"])
                return {"changed": True}
            if arguments["download"]:
                return {"changed": True, "manifest": self._download(arguments["download"], path)}
        except (StepError, OSError) as error:
            return {"failed": True, "msg": f"{path} was not written: {error}"}
        backup = _inspect(path)
        if arguments["must_be_sound"] and (fault := backup.get("fault")):
            return {"failed": True, "msg": fault["message"], "diagnostic": fault["code"]}
        return {"changed": False, "backup": backup}

    def _download(self, source: str, path: Path) -> dict[str, Any]:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A run that was killed left these. One that is younger may be another checkout's.
        for left in path.parent.glob(f"{_PARTIAL}*"):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=_PARTIAL) as folder:
            # It outlives a run that is killed.
            Path(folder, ".gitignore").write_text("*\n")
            staged = Path(folder, "backup")
            self._connection.fetch_file(source, str(staged))
            staged.chmod(0o600)
            manifest = archive.verify(staged).manifest
            with staged.open("rb") as file:
                os.fsync(file.fileno())
            try:
                # Claims the name. A link would do both at once, but not on every file system.
                archive.create_private(path).close()
            except FileExistsError:
                raise StepError("it exists, and no backup replaces a file") from None
            staged.replace(path)
        return manifest


def _inspect(path: Path) -> dict[str, Any]:
    """A fault is returned, for the plan to report with all others."""
    try:
        contents = archive.verify(path)
    except (OSError, archive.ArchiveError) as error:
        return {"fault": restore.fault_of(str(path), error)}
    return {"path": str(path), "manifest": contents.manifest, "authorities": contents.authorities}

"""The paths of a rig's files. They are kept in a file, so that other processes can use the rig."""

import json
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from . import cgroups
from .commands import RigError


@dataclass(frozen=True)
class Layout:
    directory: Path
    #: Outside the directory, as the path of an SSH control socket may have only 108 bytes.
    home: Path
    #: In v1, below the group of the process that started the rig, whose limits then still hold.
    cgroup: list[Path]

    @classmethod
    def choose(cls, directory: Path) -> Self:
        name = f"terrakeel-rig-{secrets.token_hex(4)}"
        group = [parent / name for parent in cgroups.parent()]
        return cls(directory, Path(tempfile.gettempdir(), name), group)

    @classmethod
    def load(cls, directory: Path) -> Self:
        try:
            saved = json.loads((directory / "running/layout.json").read_text())
        except FileNotFoundError:
            raise RigError(f"no rig is running in {directory}") from None
        return cls(directory, Path(saved["home"]), [Path(each) for each in saved["cgroup"]])

    def save(self) -> None:
        saved = {"home": self.home, "cgroup": self.cgroup}
        (self.running / "layout.json").write_text(json.dumps(saved, default=str))

    @property
    def running(self) -> Path:
        """Everything in it goes when the rig stops."""
        return self.directory / "running"

    @property
    def hosts(self) -> Path:
        return self.running / "hosts"

    @property
    def virtual_hosts(self) -> Path:
        return self.running / "virtual"

    @property
    def mirror(self) -> Path:
        return self.running / "mirror"

    @property
    def network(self) -> Path:
        """A link to the rig's network namespace."""
        return self.running / "network"

    @property
    def enter(self) -> Path:
        """A script that runs its arguments inside the rig."""
        return self.running / "enter"

    def cgroup_of(self, host: str) -> list[Path]:
        return [directory / f"host-{host}" for directory in self.cgroup]

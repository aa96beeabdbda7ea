"""Runs commands as root in a host."""

import subprocess
from abc import ABC, abstractmethod

from .commands import output_of


class Console(ABC):
    @abstractmethod
    def command(self, *command: str) -> list[str]: ...

    def attempt(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command(*command), input=stdin, capture_output=True, text=True, check=False
        )

    def run(self, *command: str, stdin: str = "") -> str:
        return output_of(self.attempt(*command, stdin=stdin))

    def write(self, path: str, content: str, mode: int = 0o644) -> None:
        script = 'umask 022 && mkdir -p "$(dirname "$1")" && cat > "$1" && chmod "$2" "$1"'
        self.run("sh", "-c", script, "sh", path, f"{mode:o}", stdin=content)

    def has_started(self) -> bool:
        """Whether systemd has started the enabled units."""
        return self.attempt("systemctl", "is-system-running").stdout in ("running\n", "degraded\n")

"""Downloads Debian packages with an apt configuration that is apart from this machine's."""

import os
import platform
import re
from pathlib import Path

from ..commands import RigError, run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
#: From the package python-apt-common.
_SOURCE_TEMPLATES = Path("/usr/share/python-apt/templates/Debian.info")


def archive_url() -> str:
    """The Debian archive that this machine installs from, or on Ubuntu the default one."""
    system = platform.freedesktop_os_release()
    if system.get("ID") != "debian":
        return _default_archive_url()
    suites = (system.get("VERSION_CODENAME"), "stable", "oldstable")
    columns = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    for line in run("apt-get", "indextargets", "--no-release-info", "--format", columns).split(
        "\n"
    ):
        match line.split():
            case [suite, "main", url] if suite in suites:
                return url
    raise RigError("apt's sources name no Debian archive")


def _default_archive_url() -> str:
    if found := re.search(r"(?m)^BaseURI: (\S+)", _SOURCE_TEMPLATES.read_text()):
        return found[1]
    raise RigError(f"{_SOURCE_TEMPLATES} names no Debian archive")


def source_line(suite: str) -> str:
    return f"deb [signed-by={KEYRING}] {archive_url()} {suite} main"


def transport_settings() -> str:
    """This machine's settings for its archive: proxy, TLS, and how old a snapshot may be."""
    names = ("http", "https", "Check-Date", "Check-Valid-Until")
    return run("apt-config", "dump", *(f"Acquire::{name}" for name in names))


class Archive:
    def __init__(self, directory: Path, suite: str) -> None:
        for each in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt", "var/cache/apt"):
            (directory / each).mkdir(parents=True)
        (directory / "etc/apt/sources.list").write_text(source_line(suite) + "\n")
        settings = {
            "Dir": directory,
            "Dir::State::status": os.devnull,
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
        }
        lines = "".join(f'{name} "{value}";\n' for name, value in settings.items())
        (directory / "apt.conf").write_text(lines + transport_settings())
        self._environment = {**os.environ, "APT_CONFIG": str(directory / "apt.conf")}
        run("apt-get", "update", "--error-on=any", env=self._environment)

    def download(self, directory: Path, packages: list[str]) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        run("apt-get", "download", *packages, cwd=directory, env=self._environment)

    def download_with_dependencies(
        self, directory: Path, packages: list[str], system: Path | None = None
    ) -> None:
        """Leaves out what is installed in `system`."""
        status = system / "var/lib/dpkg/status" if system else os.devnull
        (directory / "partial").mkdir(parents=True)
        options = ["-o", f"Dir::State::status={status}", "-o", f"Dir::Cache::archives={directory}"]
        command = ["apt-get", "install", "--yes", "--download-only", "-o", "Debug::NoLocking=1"]
        run(*command, *options, *packages, env=self._environment)
        (directory / "partial").rmdir()

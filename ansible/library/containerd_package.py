import platform
import re
from pathlib import Path

from ansible.module_utils.node import apt, files, openpgp
from ansible.module_utils.node.commands import StepError, run
from ansible.module_utils.node.downloads import fetch
from ansible.module_utils.node.module import FLAG, TEXT, Json, run_module

DOCUMENTATION = """
module: containerd_package
short_description: &summary >-
  Installs a containerd of at least some version, from Docker's repository if no other has one
description: *summary
options:
  package:
    description: The package that the host has, or else the distribution's.
    type: str
    required: true
  minimum:
    description: The oldest version that will do.
    type: str
    required: true
  mirror:
    description: Docker's download host, or a mirror of it.
    type: str
    required: true
  download_only:
    description: Changes nothing that runs.
    type: bool
"""

_DOCKERS_PACKAGE = "containerd.io"
_REPLACED = {"containerd", "runc"}
_SOURCE = Path("/etc/apt/sources.list.d/terrakeel-containerd.list")
_KEYRING = Path("/etc/apt/keyrings/terrakeel-containerd.asc")


def install(package: str, minimum: str, mirror: str, download_only: bool) -> Json:
    # An earlier run may have written it for another mirror.
    _SOURCE.unlink(missing_ok=True)
    apt.update()
    if not _is_enough(apt.candidate(package), minimum):
        package = _DOCKERS_PACKAGE
    if not _is_enough(apt.candidate(package), minimum):
        try:
            _add_source(mirror, minimum)
        except StepError as error:
            # A source that fails would make every later `apt-get update` fail.
            _SOURCE.unlink(missing_ok=True)
            raise StepError(
                f"containerd {minimum} or later is needed, and no apt source has it: {error}\n"
                f"Set `mirrors.containerd`, or add a source of {_DOCKERS_PACKAGE} to the host"
            ) from None
    removed = re.findall(r"(?m)^Remv (\S+)", apt.get("install", "--simulate", package))
    if others := ", ".join(sorted(set(removed) - _REPLACED)):
        raise StepError(
            f"installing {package} would remove {others}; remove or replace that yourself, "
            "or keep the host's containerd with `apt-mark hold containerd`"
        )
    apt.get("install", *(["--download-only"] if download_only else []), package)
    return {"changed": True, "msg": f"{package} {apt.candidate(package)}"}


def _add_source(mirror: str, minimum: str) -> None:
    release = platform.freedesktop_os_release()
    url = f"{mirror}/linux/{'ubuntu' if release['ID'] == 'ubuntu' else 'debian'}"
    key = fetch(f"{url}/gpg")
    if not key:
        raise StepError(f"there is no {url}/gpg")
    files.write(_KEYRING, openpgp.parse(key, f"{url}/gpg").text)
    options = f"arch={run('dpkg', '--print-architecture').strip()} signed-by={_KEYRING}"
    files.write(_SOURCE, f"deb [{options}] {url} {release['VERSION_CODENAME']} stable\n")
    apt.update()
    offered = apt.candidate(_DOCKERS_PACKAGE)
    if not _is_enough(offered, minimum):
        raise StepError(f"the newest in {url} is {offered or 'none'}")


def _is_enough(version: str, minimum: str) -> bool:
    found, needed = (list(map(int, re.findall(r"\d+", each))) for each in (version, minimum))
    return found >= needed


if __name__ == "__main__":
    texts = dict.fromkeys(("package", "minimum", "mirror"), TEXT)
    run_module(install, {**texts, "download_only": FLAG})

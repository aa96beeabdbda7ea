import re
import time
from contextlib import suppress
from pathlib import Path

from ansible.module_utils.node import apt, files
from ansible.module_utils.node.commands import run
from ansible.module_utils.node.module import FLAG, Json, run_module

DOCUMENTATION = """
module: package_updates
short_description: &summary >-
  Lists or installs the updates of the host's packages, and tells whether it needs a reboot
description: *summary
options:
  install:
    description: >-
      Installs the updates. Otherwise the package lists are refreshed, and the updates only listed.
    type: bool
"""

#: This removes no package, and keeps those that are held. A new kernel is a new package.
_UPGRADE = ("upgrade", "--with-new-pkgs")
_REPLACED_CODE = re.compile(r"(?m) r-xp .* /usr/\S+ \(deleted\)$")


def converge(install: bool) -> Json:
    # The lists are not refreshed again for the installation, which so installs what was listed.
    if install:
        run("dpkg", "--force-confold", "--configure", "--pending")
    else:
        apt.update()
    packages = sorted(re.findall(r"(?m)^Inst (\S+)", apt.get(*_UPGRADE, "--simulate")))
    if install and packages:
        apt.get(*_UPGRADE)
    return {"changed": install and bool(packages), "packages": packages, "reboot": _reboot_reason()}


def _reboot_reason() -> str:
    """Empty if the host needs none. Debian writes /run/reboot-required only with some packages."""
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    if files.exists(Path("/run/reboot-required")):
        return "a package asks for it"
    if any(path.lstat().st_ctime > booted for path in files.glob("/boot/vmlinu[xz]-*")):
        return "it has a new kernel"
    if any(map(_runs_replaced_code, files.glob("/proc/[0-9]*"))):
        return "a program runs code that has been replaced"
    return ""


def _runs_replaced_code(process: Path) -> bool:
    """Only the host's own programs count, and not those in containers."""
    # The process may have exited since it was listed.
    with suppress(FileNotFoundError, ProcessLookupError):
        if (process / "root").samefile("/"):
            return bool(_REPLACED_CODE.search(files.read(process / "maps")))
    return False


if __name__ == "__main__":
    run_module(converge, {"install": FLAG})

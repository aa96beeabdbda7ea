"""Runs apt, for the work that Ansible's own module cannot do in one call."""

import re

from ansible.module_utils.node.commands import output_of, run, try_run, wait_until

_LOCK_SECONDS = 600
_OPTIONS = (
    "--yes",
    "--no-install-recommends",
    f"--option=DPkg::Lock::Timeout={_LOCK_SECONDS}",
    "--option=Dpkg::Options::=--force-confdef",
    "--option=Dpkg::Options::=--force-confold",
)


def update() -> None:
    """Fails if any source does, since apt would go on with that source's old list."""
    command = ("apt-get", "update", "--option=APT::Update::Error-Mode=any")
    results = []

    def has_run() -> bool:
        results.append(try_run(*command))
        return "Could not get lock" not in results[-1].stderr

    wait_until(has_run, _LOCK_SECONDS)
    output_of(results[-1])


def get(*arguments: str) -> str:
    """Keeps every configuration file that was edited."""
    return run("apt-get", *_OPTIONS, *arguments)


def candidate(package: str) -> str:
    """The upstream version that apt would install. Empty if no source has the package."""
    found = re.search(r"Candidate: (?:\d+:)?([\d.]+)", run("apt-cache", "policy", package))
    return found[1] if found else ""

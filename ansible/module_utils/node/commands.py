"""Runs programs and waits for conditions, with errors that say what went wrong."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

_LINES_OF_CAUSE = 12


class StepError(Exception):
    """Its text is shown to the user."""

    #: For terrakeel's diagnostic, if one says more than that a task failed.
    code = ""


def attempt(*command: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    arguments = [str(each) for each in command]
    try:
        return subprocess.run(
            arguments,
            input=stdin,
            env={**os.environ, "LC_ALL": "C"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(arguments, 127, "", f"{command[0]} is not installed")


def run(*command: str | Path, stdin: str = "") -> str:
    result = attempt(*command, stdin=stdin)
    if result.returncode != 0:
        name = " ".join(result.args[:2])
        raise StepError(f"{name} failed:\n{tail(result.stderr or result.stdout)}")
    return result.stdout


def run_again_on(complaint: str, *command: str | Path, tries: int) -> str:
    """For a failure that may pass by itself, and that comes before the command changes anything."""
    for _ in range(tries - 1):
        try:
            return run(*command)
        except StepError as error:
            if complaint not in str(error):
                raise
    return run(*command)


def tail(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()]
    return "\n".join(lines[-_LINES_OF_CAUSE:])


def comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.3)
    return True

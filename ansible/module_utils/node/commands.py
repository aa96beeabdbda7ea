"""Runs programs and waits for conditions, with errors that say what went wrong."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

_LINES_OF_CAUSE = 12
_POLL_SECONDS = 3


class StepError(Exception):
    """Fails the task. The message is shown to the user."""

    #: terrakeel's diagnostic code, if there is a more specific one than `ansible-failed`.
    code = ""


def _environment(program: str) -> dict[str, str]:
    environment = {**os.environ, "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    if program not in ("kubeadm", "kubectl"):
        return environment
    # These call only the cluster, and kubeadm would copy the host's proxy into the static pods.
    return {key: value for key, value in environment.items() if not key.lower().endswith("_proxy")}


def try_run(*command: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Unlike `run`, this leaves it to the caller to check the exit status."""
    arguments = [str(each) for each in command]
    try:
        return subprocess.run(
            arguments,
            input=stdin,
            env=_environment(arguments[0]),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(arguments, 127, "", f"{command[0]} is not installed")


def run(*command: str | Path, stdin: str = "") -> str:
    return output_of(try_run(*command, stdin=stdin))


def run_until(give_up: Callable[[], bool], *command: str | Path) -> str:
    """Like `run`, but terminates the program, and so fails, once `give_up` returns True."""
    arguments = [str(each) for each in command]
    with subprocess.Popen(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=_environment(arguments[0]),
        encoding="utf-8",
        errors="replace",
    ) as process:
        while True:
            try:
                output = process.communicate(timeout=_POLL_SECONDS)
                return output_of(
                    subprocess.CompletedProcess(arguments, process.returncode, *output)
                )
            except subprocess.TimeoutExpired:
                if give_up():
                    process.terminate()


def output_of(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode != 0:
        name = " ".join(result.args[:2])
        raise StepError(f"{name} failed:\n{tail(result.stderr or result.stdout)}")
    return result.stdout


def run_with_retries(error_text: str, *command: str | Path, tries: int) -> str:
    """Retries an error that contains `error_text`. It must occur before anything is changed."""
    for _ in range(tries - 1):
        try:
            return run(*command)
        except StepError as error:
            if error_text not in str(error):
                raise
    return run(*command)


def tail(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()]
    return "\n".join(lines[-_LINES_OF_CAUSE:])


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Returns False on a timeout. The condition is checked at least once."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.3)
    return True

"""Prints plays, tasks, changes and failures as one JSON object a line, for terrakeel to read."""

import json
import multiprocessing
import os
import re
from typing import Any

from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: progress
type: stdout
short_description: one JSON object for each play, task, change and failure
description: Selected with ANSIBLE_STDOUT_CALLBACK=progress.
"""

_LINES_OF_CAUSE = 12
#: Modules mask the secrets they were given. This catches any other that a program prints.
_SECRET = re.compile(
    r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END[A-Z ]*-----)?"
)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "progress"

    _unannounced_play = ""

    def v2_playbook_on_play_start(self, play: Any) -> None:
        # Only a play that has hosts gets as far as a task.
        self._unannounced_play = play.get_name()

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if self._unannounced_play:
            _print(event="play", name=self._unannounced_play)
            self._unannounced_play = ""
        _print(event="task", name=_name(task))

    def v2_runner_on_ok(self, result: Any) -> None:
        if result.is_changed():
            _print_result(result, "changed", str(result.result.get("msg", "")))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            _print_result(result, "failed", _cause(result.result))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not result.task.ignore_unreachable:
            _print_result(result, "unreachable", _cause(result.result))


def _name(task: Any) -> str:
    return str(task.name or task.action)


def _cause(outcome: dict[str, Any]) -> str:
    if "censored" in outcome:
        return "the cause is hidden, since the task handles secrets"
    if failed := [each for each in outcome.get("results", []) if each.get("failed")]:
        return _cause(failed[0])
    message = str(outcome.get("msg", ""))
    errors = str(outcome.get("stderr") or outcome.get("module_stderr") or "").strip()
    lines = [] if errors in message else errors.splitlines()[-_LINES_OF_CAUSE:]
    return "\n".join([message, *lines]).strip()


def _print_result(result: Any, status: str, message: str) -> None:
    host, message = result.host.get_name(), _SECRET.sub("[secret]", message)
    code = {"code": str(found)} if (found := result.result.get("diagnostic")) else {}
    task = _name(result.task)
    _print(event="result", host=host, task=task, status=status, message=message, **code)


def _print(**fields: str) -> None:
    try:
        print(json.dumps(fields), flush=True)
    except BrokenPipeError:
        # terrakeel is gone, and its Lease will lapse. Ansible would take an exception as a warning.
        for worker in multiprocessing.active_children():
            worker.terminate()
        os._exit(1)

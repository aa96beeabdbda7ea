"""Runs the module `node_facts`, and compares the host's clock with the control node's."""

import time
from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        before = time.time()
        result: dict[str, Any] = self._execute_module(task_vars=task_vars)
        if "times" in result:
            started, finished = result.pop("times")
            # Only what the time for SSH cannot explain. It is positive if the host is ahead.
            ahead, behind = finished - time.time(), before - started
            result["clock_offset"] = round(max(ahead, 0) - max(behind, 0))
        self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

import time

from ansible.module_utils.node import journal
from ansible.module_utils.node.commands import StepError, try_run
from ansible.module_utils.node.module import Json, run_module

DOCUMENTATION = """
module: scheduled_backup
short_description: &summary >-
  Takes a scheduled backup now, through its unit, so that it runs as it will on the timer
description: *summary
"""

_UNIT = "terrakeel-backup.service"


def take() -> Json:
    started = time.time()
    if try_run("systemctl", "start", _UNIT).returncode != 0:
        raise StepError(f"the scheduled backup failed:\n{journal.output(_UNIT, started)}")
    return {"changed": True}


if __name__ == "__main__":
    run_module(take, {}, locks_host=False)

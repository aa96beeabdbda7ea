"""What systemd runs on a control plane node between runs of the playbooks, without Ansible."""

import sys
import time

from ansible.module_utils.node import api, approval, membership, renewal, scheduled_backup
from ansible.module_utils.node.commands import StepError

_POLL_SECONDS = 2


def approve() -> None:
    earlier: set[str] = set()
    while True:
        try:
            # The client is new each time, because the admin's certificate gets renewed.
            has_api = membership.is_joined()
            lines = set(approval.approve_pending(api.kubernetes(0))) if has_api else set()
        except StepError as error:
            lines = {str(error)}
        for line in sorted(lines - earlier):
            print(line, flush=True)
        earlier = lines
        time.sleep(_POLL_SECONDS)


def back_up() -> None:
    print(f"Wrote {scheduled_backup.take()}")


def renew() -> None:
    print("Renewed the certificates" if renewal.renew_if_due() else "No certificate is due")


if __name__ == "__main__":
    try:
        {"approve": approve, "backup": back_up, "renew": renew}[sys.argv[1]]()
    except (StepError, OSError) as failure:
        sys.exit(str(failure))

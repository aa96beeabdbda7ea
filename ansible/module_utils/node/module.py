"""Turns a function into an Ansible module."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.node import host_lock
from ansible.module_utils.node.commands import StepError

Json = dict[str, Any]

TEXT: Json = {"type": "str", "required": True}
OPTIONAL_TEXT: Json = {"type": "str", "default": ""}
SECRET: Json = {"type": "str", "no_log": True}
NUMBER: Json = {"type": "int", "default": 0}
FLAG: Json = {"type": "bool", "default": False}
TEXTS: Json = {"type": "list", "elements": "str", "default": []}
MAP: Json = {"type": "dict", "required": True}


def run_module(
    function: Callable[..., Json],
    arguments: dict[str, Json],
    *,
    locks_host: bool = True,
    read_only: bool = False,
) -> None:
    module = AnsibleModule(argument_spec=arguments, supports_check_mode=read_only)
    os.umask(0o022)
    try:
        with host_lock.held() if locks_host and not read_only else nullcontext():
            result = function(**module.params)
    except StepError as error:
        module.fail_json(msg=str(error), diagnostic=error.code)
    except OSError as error:
        module.fail_json(msg=str(error), diagnostic="")
    module.exit_json(**result)

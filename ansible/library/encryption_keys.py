import json

from ansible.module_utils.node import api, control_plane, encryption, etcd, membership
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.encryption import Providers
from ansible.module_utils.node.manifests import API_SERVER
from ansible.module_utils.node.module import FLAG, NUMBER, SECRET, TEXT, Json, run_module

DOCUMENTATION = """
module: encryption_keys
short_description: Takes this API server one stage through a change of the key that encrypts Secrets
description: >-
  Every control plane node must finish a stage before any begins the next, so that each API server
  can always read what the others write.
options:
  stage:
    description: >-
      `read` only returns the providers. `add` lets the API server decrypt with all of them,
      `promote` has it encrypt with the newest, and `prune` drops the others.
    type: str
    required: true
    choices: [read, add, promote, prune]
  providers:
    description: The providers of all nodes and any new key, as JSON.
    type: str
  is_down:
    description: Does not wait for an API server that was not responding before.
    type: bool
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def converge(stage: str, providers: str | None, is_down: bool, timeout: int) -> Json:
    present = encryption.read()
    if stage == "read":
        # As text, because Ansible may reorder a map.
        return {"changed": False, "providers": json.dumps(present)}
    wanted = next_providers(stage, present, json.loads(providers or "{}"))
    if stage != "add" and not encryption.is_in_use():
        raise StepError(f"the API server does not use {encryption.CONFIG}; run `up` first")
    if stage == "prune":
        # Before the old key goes, so that an interrupted run does this again.
        etcd.wait_until_healthy(timeout)
        etcd.purge_history(timeout)
    has_changed = list(wanted.items()) != list(present.items())
    if has_changed:
        membership.update_record(has_unloaded_keys=encryption.is_in_use())
        encryption.write(wanted)
    if membership.record().get("has_unloaded_keys"):
        _restart(is_down, timeout)
        membership.update_record(has_unloaded_keys=False)
    return {"changed": has_changed}


def next_providers(stage: str, present: Providers, known: Providers) -> Providers:
    """`known` are the providers of all nodes, and any new key."""
    if stage == "add":
        return present | known
    newest = encryption.newest(known)
    if stage == "promote":
        return {newest: known[newest]} | present
    if next(iter(present)) != newest:
        raise StepError("this API server does not encrypt with the newest key yet")
    return {newest: known[newest]}


def _restart(is_down: bool, timeout: int) -> None:
    if is_down:
        # A later play repairs it.
        control_plane.stop(API_SERVER)
        return
    control_plane.restart([API_SERVER], timeout)
    api.kubernetes(retry_seconds=timeout).send("GET", "/readyz")


if __name__ == "__main__":
    stages = {**TEXT, "choices": ["read", "add", "promote", "prune"]}
    run_module(converge, {"stage": stages, "providers": SECRET, "is_down": FLAG, "timeout": NUMBER})

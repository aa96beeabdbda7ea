"""Plans the encryption of Secrets: for the first time, with a new key, or after an interruption."""

import json

from ansible.module_utils.node import encryption
from ansible.module_utils.node.encryption import CONFIG, FLAG, IDENTITY
from ansible.module_utils.planning import quorum
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.host_checks import check_running
from ansible.module_utils.planning.plan import Plan

_CODE = "impossible-change"
_ONE_AT_A_TIME = "and restart the API servers one at a time"


def all_providers(texts: list[str], creates_key: bool) -> str:
    """The providers of all control plane nodes. Before the first key, nothing is encrypted."""
    providers: encryption.Providers = {}
    for text in texts:
        providers |= json.loads(text)
    if creates_key:
        providers = encryption.with_new_key(providers or {IDENTITY: ""})
    return json.dumps(providers)


def check_encryption(state: ClusterState, plan: Plan, settings: Json) -> None:
    """Refuses whatever would leave an API server without the key of a stored Secret."""
    wanted, has_key = settings["encryption_config"], bool(_names(state))
    for host in state.joined_control_plane:
        facts = host.facts["encryption"]
        if wanted != str(CONFIG):
            if facts["config"] == str(CONFIG) and not facts["wanted_config_has_keys"]:
                message = f"with {wanted}, an API server could not read the Secrets of the others"
                help = f"list the providers of {CONFIG} first in it, until all nodes have switched"
                plan.refuse(host, _CODE, message, help)
        elif facts["custom_config_encrypts"]:
            message = f"the stored Secrets may be encrypted with a key of {facts['config']}"
            help = (
                f"keep the API server's `{FLAG}`; or decrypt them, and leave only `identity` in it"
            )
            plan.refuse(host, _CODE, message, help)
        elif facts["had_key"] and not has_key:
            message = f"{CONFIG} is missing, and no Secret can be read without its key"
            help = f"copy {encryption.IN_BACKUP} from a backup before the API server restarts"
            plan.refuse(host, _CODE, message, help)


def add_key_sharing(state: ClusterState, plan: Plan, settings: Json, rotates: bool) -> bool:
    """Gives each API server every key, before any is reconfigured. True if more has to follow."""
    if settings["encryption_config"] != str(CONFIG) or not state.is_initialized:
        return False
    hosts, names = state.joined_control_plane, _names(state)
    is_settled = len(names) == 1 and IDENTITY not in names
    creates_key = not names - {IDENTITY} or (rotates and is_settled)
    lacking = [host for host in hosts if creates_key or _lacks_any(host, names)]
    for host in lacking:
        if host.facts["encryption"]["config"] == str(CONFIG):
            plan.add_step(host, f"Add the key that encrypts Secrets, {_ONE_AT_A_TIME}", "restart")
        else:
            plan.add_step(host, "Add the key that will encrypt Secrets", "none")
    has_more = creates_key or not is_settled
    if lacking or has_more:
        plan.variables["creates_key"] = creates_key
        for host in hosts:
            plan.add_to_group(host, "shares_keys")
    return has_more


def add_reencryption(state: ClusterState, plan: Plan, leaving: set[str]) -> None:
    """`leaving` are the addresses of the etcd members that this run removes first."""
    hosts = state.joined_control_plane
    if absent := _absent_members(state, leaving):
        message = f"the Secrets are not yet encrypted with the new key, which {absent} would lack"
        help = "run `up` again once every control plane node is reachable and in the spec"
        plan.warn("host-unreachable", message, help)
        return
    for host in hosts:
        plan.add_step(host, f"Encrypt with the new key, {_ONE_AT_A_TIME}", "restart")
        plan.add_to_group(host, "switches_key")
    plan.add_step(None, "Store every Secret again, encrypted with the new key", "none")
    plan.add_to_group(state.primary, "rewrites_secrets")
    for host in hosts:
        step = f"Compact and defragment etcd, stop accepting the earlier form, {_ONE_AT_A_TIME}"
        plan.add_step(host, step, "restart")


def plan_rotation(state: ClusterState, plan: Plan, settings: Json) -> None:
    """A rotation that was interrupted is only finished."""
    check_running(state, plan, settings["skip_unreachable"])
    if plan.has_problems:
        return
    quorum.check_members_are_known(state, plan)
    check_encryption(state, plan, settings)
    configs = {host.facts["encryption"]["config"] for host in state.joined_control_plane}
    if settings["encryption_config"] != str(CONFIG):
        message = f"the keys are in your own {settings['encryption_config']}"
        plan.refuse(None, _CODE, message, "rotate them as the Kubernetes documentation describes")
    elif configs != {str(CONFIG)}:
        plan.refuse(None, _CODE, "the Secrets are not encrypted yet", "run `up`, which does that")
    elif absent := _absent_members(state, set()):
        message = f"{absent} would lack the new key"
        plan.refuse(None, "host-unreachable", message, "repair or remove it first, with `up`")
    if not plan.has_problems and add_key_sharing(state, plan, settings, rotates=True):
        add_reencryption(state, plan, set())


def _names(state: ClusterState) -> set[str]:
    hosts = state.joined_control_plane
    return {name for host in hosts for name in host.facts["encryption"]["providers"]}


def _lacks_any(host: Host, names: set[str]) -> bool:
    facts = host.facts["encryption"]
    return bool(facts["awaits_restart"]) or set(facts["providers"]) != names


def _absent_members(state: ClusterState, leaving: set[str]) -> str:
    """Names the control plane nodes that this run cannot change. Empty if there are none."""
    present = leaving | {state.address(host) for host in state.joined_control_plane}
    absent = sorted({member["address"] for member in state.etcd_members} - present)
    return f"the control plane node at {', '.join(absent)}" if absent else ""

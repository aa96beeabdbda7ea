"""Exposes the code in module_utils/planning to the playbooks as Jinja filters."""

import json
import re
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

import ansible.module_utils

# Ansible searches this directory only for the modules that it sends to hosts.
ansible.module_utils.__path__.append(str(Path(__file__).parents[1] / "module_utils"))

from ansible.module_utils.node import files, services
from ansible.module_utils.planning import components, encryption, firewalls, removals, versions
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.containerd import containerd_files, registry_auths
from ansible.module_utils.planning.containerd_versions import containerd_minimum
from ansible.module_utils.planning.kubeconfig import kubeconfig_for, kubeconfig_summary
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.purposes import PURPOSES

_PLAYBOOK_FILES = ("up.yml", "roles/*/tasks/*.yml", "roles/*/handlers/*.yml", "roles/*/files/*")
_NODE_IMPORT = re.compile(r"from ansible\.module_utils\.node(?:\.(\w+))? import (\([^)]*\)|.*)")
_LOGIN_VARIABLES = {"address": "ansible_host", "port": "ansible_port", "user": "ansible_user"}


def cluster_state(hostvars: Mapping[str, Any], names: list[str], ca_file: str) -> Json:
    state = _read_state(hostvars, names, ca_file)
    return {
        **state.for_templates(),
        "live": versions.live_version(state),
        "ports_to_test": firewalls.ports_to_test(state),
        "removed_hosts": removals.hosts_to_inspect(state),
    }


def plan(hostvars: Mapping[str, Any], names: list[str], ca_file: str, settings: Json) -> Json:
    settings, state = _plain(settings), _read_state(hostvars, names, ca_file)
    if settings["purpose"] not in PURPOSES:
        raise ValueError(f"probe_purpose must be one of {', '.join(PURPOSES)}")
    result = Plan(state)
    PURPOSES[settings["purpose"]](state, result, settings)
    if settings["approved"]:
        result.check_approved(json.loads(Path(settings["approved"]).read_text()))
    return result.for_templates()


def _read_state(hostvars: Mapping[str, Any], names: list[str], ca_file: str) -> ClusterState:
    hosts = []
    for name in _plain(names):
        # Ansible counts the removed hosts that the probe has added among the play's hosts.
        if "removed_hosts" not in hostvars[name]["group_names"]:
            hosts.append(_read_host(name, hostvars[name]))
    ca = files.fingerprint(files.read(ca_file))
    # Without a CA, the plan assumes that no cluster exists, and may create a second one.
    if not ca and files.exists(Path(ca_file)):
        raise ValueError(f"{ca_file} is empty: restore it from version control, or delete it")
    return ClusterState(hosts, ca)


def _read_host(name: str, variables: Mapping[str, Any]) -> Host:
    if "probe_result" not in variables:
        raise ValueError(f"{name} was not probed: omit --limit, because the plan needs all hosts")
    login = {"address": name}
    for key, variable in _LOGIN_VARIABLES.items():
        if variable in variables:
            login[key] = variables[variable]
    return Host(
        name,
        is_control_plane="control_plane" in variables["group_names"],
        result=_plain(variables["probe_result"]),
        os_release=_plain(variables["probe_os_release"].get("stdout", "")),
        wanted=_plain(variables.get("probe_wanted", {})),
        login=_plain(login),
    )


def service_digests(definitions: list[Json]) -> dict[str, str | None]:
    """The wanted digest of each service, or None if the service must be absent."""
    return {
        service["name"]: services.wanted_digest(service) if service.get("wanted", True) else None
        for service in definitions
    }


def playbooks_digest(directory: str) -> str:
    """Covers only tasks. The files that templates and variables produce are compared directly."""
    paths = sorted(path for pattern in _PLAYBOOK_FILES for path in Path(directory).glob(pattern))
    contents = [files.read(path).splitlines() for path in paths if path.is_file()]
    return files.digest(json.dumps(contents))


def files_in(contents: dict[str, str], directory: str, mode: str) -> list[Json]:
    """The `files` of a service, from their names and contents."""
    return [
        {"path": f"{directory}/{name}", "content": content, "mode": mode}
        for name, content in sorted(contents.items())
    ]


def certificate_files(certificates: list[str]) -> list[Json]:
    """update-ca-certificates takes one certificate from each file."""
    named = {f"terrakeel-{files.fingerprint(each)[:12]}.crt": each for each in certificates}
    return files_in(named, "/usr/local/share/ca-certificates", "0644")


def with_imports(program: str) -> dict[str, str]:
    """A file of module_utils/node and all that it imports, by their paths as Python packages."""
    source, package = Path(__file__).parents[1] / "module_utils/node", "ansible/module_utils/node"
    code = {f"{each}/__init__.py": "" for each in ("ansible", "ansible/module_utils", package)}
    pending = [program]
    while pending:
        name = pending.pop()
        if f"{package}/{name}.py" not in code:
            text = code[f"{package}/{name}.py"] = (source / f"{name}.py").read_text("utf-8")
            for module, names in _NODE_IMPORT.findall(text):
                pending += [module] if module else re.findall(r"\w+", names)
    return code


def inline_yaml(value: object) -> str:
    """JSON is valid YAML, except for surrogate pairs and characters that YAML must escape."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    must_escape = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(must_escape, lambda found: f"\\u{ord(found[0]):04x}", text)


def _plain(value: Any) -> Any:
    """Converts Ansible's subclasses of str, list and dict, which are slow and break PyYAML."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return "".join(value) if isinstance(value, str) and type(value) is not str else value


def _with_plain_arguments(function: Callable[..., object]) -> Callable[..., object]:
    @wraps(function)
    def wrapper(*arguments: object) -> object:
        return function(*_plain(arguments))

    return wrapper


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        simple: tuple[Callable[..., object], ...] = (
            certificate_files,
            components.extra_volumes,
            components.named_values,
            containerd_files,
            containerd_minimum,
            encryption.all_providers,
            files.digest,
            files_in,
            inline_yaml,
            kubeconfig_for,
            kubeconfig_summary,
            playbooks_digest,
            registry_auths,
            service_digests,
            versions.key_repositories,
            versions.minors_ahead,
            versions.package_repository,
            versions.upgrade_path,
            with_imports,
        )
        wrapped = {each.__name__: _with_plain_arguments(each) for each in simple}
        return {**wrapped, "cluster_state": cluster_state, "plan": plan}

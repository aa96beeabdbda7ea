"""Renders containerd's configuration, in the format of the installed version."""

import base64
import json
import os
from typing import Any

from ansible.module_utils.planning.cluster_state import Host, Json
from ansible.module_utils.planning.plan import Plan

REPLACE_CONFIG_STEP = "Replace containerd's config.toml, keeping it as .before-terrakeel"

_REGISTRIES = "/etc/containerd/certs.d"
_CNI_BIN_DIR = "/opt/cni/bin"

# containerd 2 split the CRI plugin in three. All other keys went to the runtime plugin.
_IMAGE_KEYS = {
    "concurrent_layer_fetch_buffer",
    "disable_snapshot_annotations",
    "discard_unpacked_layers",
    "image_decryption",
    "image_pull_progress_timeout",
    "image_pull_with_sync_fs",
    "max_concurrent_downloads",
    "pinned_images",
    "registry",
    "runtime_platforms",
    "snapshotter",
    "stats_collect_period",
    "use_local_image_pull",
}
_SERVER_KEYS = {
    "disable_tcp_service",
    "enable_tls_streaming",
    "stream_idle_timeout",
    "stream_server_address",
    "stream_server_port",
    "x509_key_pair_streaming",
}


def replaces_custom_config(host: Host) -> bool:
    """Whether the host has a config.toml that neither the package nor these playbooks wrote."""
    is_managed = "containerd" in host.facts["services"]
    return host.facts["containerd"]["has_custom_config"] and not is_managed


def registry_auths(credentials: Json) -> dict[str, str]:
    """For each registry, its user and password in base64, which no escaping can change."""
    auths = {}
    for registry, login in credentials.items():
        text = f"{login['username']}:{os.environ.get(login['password_variable'], '')}"
        host = "registry-1.docker.io" if registry == "docker.io" else registry
        auths[host] = base64.b64encode(os.fsencode(text)).decode()
    return auths


def check_passwords(plan: Plan, settings: Json) -> None:
    """Otherwise every host would get an empty password."""
    for registry, login in settings["registry_credentials"].items():
        if not os.environ.get(name := login["password_variable"]):
            message = f"the environment variable {name} is empty or not set"
            plan.refuse(
                None, "missing-field", message, f"export it with the password of {registry}"
            )


def containerd_files(
    installed: Json, settings: Json, mirrors: dict[str, str], auths: dict[str, str] | None = None
) -> list[Json]:
    if auths:
        logins = {host: {"auth": {"auth": auth}} for host, auth in auths.items()}
        settings = _merged({"registry": {"configs": logins}}, settings)
    config = {"path": "/etc/containerd/config.toml", "content": toml(_config(installed, settings))}
    files = [{**config, "mode": "0600"} if auths else config]
    for registry, url in sorted(mirrors.items()):
        directory = "_default" if registry == "*" else registry
        path = f"{_REGISTRIES}/{directory}/hosts.toml"
        files.append({"path": path, "content": toml(_hosts(url))})
    return files


def _hosts(url: str) -> Json:
    """With no `server`, containerd falls back on the registry itself."""
    mirror: Json = {"capabilities": ["pull", "resolve"]}
    # Harbor's and ECR's URLs have a project's path after the API's root.
    if "/v2/" in url:
        mirror["override_path"] = True
    return {"host": {url: mirror}}


def _config(installed: Json, settings: Json) -> Json:
    version = [int(each) for each in installed["version"].split(".") if each]
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
    defaults = {
        "sandbox_image": installed["pause_image"],
        "registry": {"config_path": _REGISTRIES},
        # Debian's build has another default.
        "cni": {"bin_dirs": [_CNI_BIN_DIR]} if version >= [2, 1] else {"bin_dir": _CNI_BIN_DIR},
        "containerd": {"runtimes": {"runc": runc}},
    }
    cri = _merged(defaults, settings)
    if version < [2]:
        return {"version": 2, "plugins": {"io.containerd.grpc.v1.cri": cri}}
    pinned = {"pinned_images": {"sandbox": cri.pop("sandbox_image")}}
    image_settings = {**_take(cri["containerd"], _IMAGE_KEYS), **_take(cri, _IMAGE_KEYS)}
    images = _merged(pinned, image_settings)
    plugins = {
        "io.containerd.cri.v1.images": images,
        "io.containerd.grpc.v1.cri": _take(cri, _SERVER_KEYS),
        "io.containerd.cri.v1.runtime": cri,
    }
    return {"version": 3, "plugins": {name: table for name, table in plugins.items() if table}}


def _take(table: Json, keys: set[str]) -> Json:
    return {key: table.pop(key) for key in sorted(keys & table.keys())}


def _merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return {**base, **{key: _merged(base.get(key), value) for key, value in change.items()}}


def toml(table: Json, path: tuple[str, ...] = ()) -> str:
    tables = {key: value for key, value in sorted(table.items()) if isinstance(value, dict)}
    values = {key: value for key, value in table.items() if key not in tables}
    text = "".join(f"{pair}\n" for pair in _pairs(values))
    if path and (text or not tables):
        text = f"\n[{'.'.join(map(_key, path))}]\n{text}"
    return text + "".join(toml(value, (*path, key)) for key, value in tables.items())


def _pairs(table: Json) -> list[str]:
    # TOML has no null.
    return [f"{_key(k)} = {_value(v)}" for k, v in sorted(table.items()) if v is not None]


def _key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else _value(key)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

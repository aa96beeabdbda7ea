"""The API server's configuration for encrypting Secrets in etcd.

It lists providers. The first encrypts, and all of them decrypt. Here each is a name and a key,
and `identity`, which has no key, stands for Secrets that are not encrypted.
"""

import base64
import json
import re
import secrets
from typing import Any

from ansible.module_utils.node import files, manifests, membership
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.files import KUBERNETES

#: In the pki directory, so that it is in every backup.
IN_BACKUP = "pki/terrakeel-encryption.json"
CONFIG = KUBERNETES / IN_BACKUP
FLAG = "encryption-provider-config"
IDENTITY = "identity"

Providers = dict[str, str]


def read() -> Providers:
    """Empty if there is no such file."""
    config = files.read_json(CONFIG)
    if not config:
        return {}
    try:
        [resources] = config["resources"]
        return dict(map(_provider, resources["providers"]))
    except (LookupError, TypeError, ValueError):
        raise StepError(f"{CONFIG} is not as the playbooks wrote it; restore it") from None


def _provider(entry: dict[str, Any]) -> tuple[str, str]:
    if IDENTITY in entry:
        return IDENTITY, ""
    [key] = entry["secretbox"]["keys"]
    return key["name"], key["secret"]


def write(providers: Providers) -> None:
    entries: list[dict[str, Any]] = [
        {"secretbox": {"keys": [{"name": name, "secret": key}]}} if key else {IDENTITY: {}}
        for name, key in providers.items()
    ]
    config = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": entries}],
    }
    files.write(CONFIG, json.dumps(config, indent=2), 0o600)


def note_use() -> None:
    """Records that Secrets depend on the file, so that its loss is noticed without a manifest."""
    membership.update_record(had_key=is_in_use())


def with_new_key(providers: Providers) -> Providers:
    """The random suffix tells apart two keys of interrupted runs that have the same number."""
    number = max(map(_number, providers), default=0) + 1
    key = base64.b64encode(secrets.token_bytes(32)).decode()
    return {**providers, f"key{number}-{secrets.token_hex(4)}": key}


def newest(providers: Providers) -> str:
    return max(providers, key=lambda name: (_number(name), name))


def _number(name: str) -> int:
    found = re.match(r"key(\d+)-", name)
    return int(found[1]) if found else 0


def stored_prefix(name: str) -> bytes:
    """How a value in etcd starts that was encrypted with that key."""
    return f"k8s:enc:secretbox:v1:{name}:".encode()


def is_in_use() -> bool:
    return manifests.flag(manifests.API_SERVER, FLAG) == str(CONFIG)


def facts(wanted_config: str) -> dict[str, Any]:
    """They hold no key. `wanted_config` is the file that the API server is to use from now on."""
    providers, config = read(), manifests.flag(manifests.API_SERVER, FLAG)
    is_custom = config not in ("", str(CONFIG))
    wanted = files.read(wanted_config) if wanted_config else ""
    return {
        "providers": list(providers),
        "awaits_restart": bool(membership.record().get("has_unloaded_keys")),
        "had_key": config == str(CONFIG) or bool(membership.record().get("had_key")),
        "config": config,
        "custom_config_encrypts": is_custom and _may_encrypt(files.read(config)),
        "wanted_config_has_keys": _starts_with(wanted, providers),
    }


def _starts_with(config: str, providers: Providers) -> bool:
    """Whether a file has all these keys, and encrypts with the same one. Hosts lack PyYAML."""
    first = re.search(rf"\b{IDENTITY}\b|(?<=name)\W+([\w-]+)", re.sub(r"(?m)#.*$", "", config))
    has_all = all(name in config and key in config for name, key in providers.items())
    return bool(first and has_all and [first[1] or IDENTITY] == list(providers)[:1])


def _may_encrypt(config: str) -> bool:
    return not config or bool(re.search(r"\b(aescbc|aesgcm|kms|secretbox)\b", config))

from ansible.module_utils.node import files, signing
from ansible.module_utils.node.downloads import fetch
from ansible.module_utils.node.module import FLAG, TEXTS, Json, run_module

DOCUMENTATION = """
module: signing_key
short_description: &summary >-
  Installs the signing key of the Kubernetes packages, or only checks that a valid one exists
description: *summary
options:
  repositories:
    description: The node's own repository, followed by those of later minor versions.
    type: list
    elements: str
  check_only:
    description: Writes nothing.
    type: bool
"""


def install(repositories: list[str], check_only: bool) -> Json:
    present = signing.installed()
    key = signing.choose(repositories, fetch, present)
    is_written = key != present and not check_only
    if is_written:
        files.write(signing.KEYRING, key.text)
    return {"changed": is_written, "is_valid": signing.is_valid(key)}


if __name__ == "__main__":
    run_module(install, {"repositories": TEXTS, "check_only": FLAG}, locks_host=False)

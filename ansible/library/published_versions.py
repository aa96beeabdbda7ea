import gzip
import re
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import urlopen

from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.module import TEXTS, Json, run_module

DOCUMENTATION = """
module: published_versions
short_description: Lists the Kubernetes versions in the given apt repositories
description: Changes nothing.
options:
  repositories:
    description: The repositories' URLs.
    type: list
    elements: str
"""


def look_up(repositories: list[str]) -> Json:
    versions = {version for url in repositories for version in _versions(_index(url))}
    return {"changed": False, "versions": sorted(versions)}


def _index(repository: str) -> str:
    """Empty if there is no such repository."""
    for name in ("Packages", "Packages.gz"):
        try:
            with urlopen(f"{repository}/{name}", timeout=30) as response:
                content: bytes = response.read()
            return (gzip.decompress(content) if name.endswith(".gz") else content).decode()
        except (OSError, HTTPException) as error:
            # Object stores return 403 for a missing object.
            if not (isinstance(error, HTTPError) and error.code in (403, 404)):
                raise StepError(f"cannot read {repository}/{name}: {error}") from None
    return ""


def _versions(index: str) -> list[str]:
    entries = [each for each in index.split("\n\n") if re.search(r"(?m)^Package: kubeadm$", each)]
    return re.findall(r"(?m)^Version: (\d+\.\d+\.\d+)-", "\n".join(entries))


if __name__ == "__main__":
    run_module(look_up, {"repositories": TEXTS}, read_only=True)

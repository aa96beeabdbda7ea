"""Downloads small text files."""

from http.client import HTTPException
from urllib.error import HTTPError

from ansible.module_utils.node.commands import StepError
from ansible.module_utils.urls import open_url


def fetch(url: str) -> str:
    """Empty if there is no such file."""
    try:
        with open_url(url, timeout=30) as response:
            return str(response.read().decode(errors="replace"))
    except (OSError, HTTPException) as error:
        # Object stores return 403 for a missing object.
        if isinstance(error, HTTPError) and error.code in (403, 404):
            return ""
        raise StepError(f"cannot read {url}: {error}") from None

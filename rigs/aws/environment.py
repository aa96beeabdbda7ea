"""The variables that point every client at the rig. Nothing else redirects them."""

import shlex
from pathlib import Path

ACCOUNT = "123456789012"
OTHER_ACCOUNT = "210987654321"

LOOPBACK = "127.0.0.1,localhost"

#: Inherited variables that could select real credentials, clusters or endpoints.
CLEARED_PREFIXES = ("AWS_", "HELM_", "KUBE")


def variables(directory: Path, url: str, region: str, user: dict[str, str]) -> dict[str, str]:
    # S3 Control puts the account in front of the host name, so it arrives only by proxy.
    proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": LOOPBACK}
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ACCESS_KEY_ID": user["access_key"],
        "AWS_SECRET_ACCESS_KEY": user["secret_key"],
        "AWS_CONFIG_FILE": str(directory / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(directory / "aws-credentials"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "2",
        "CHECKPOINT_DISABLE": "1",
        "KUBECONFIG": str(directory / "kubeconfig"),
        "KUBECACHEDIR": str(directory / "kubectl-cache"),
        "HELM_CACHE_HOME": str(directory / "helm/cache"),
        "HELM_CONFIG_HOME": str(directory / "helm/config"),
        "HELM_DATA_HOME": str(directory / "helm/data"),
        "RIG_CHART_REPOSITORY": f"{url}/_rig/charts",
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
    }


def shell_script(values: dict[str, str]) -> str:
    prefixes = "|".join(CLEARED_PREFIXES)
    lines = [f"unset $(env | grep -oE '^({prefixes})[A-Za-z0-9_]*') RIG_CHART_REPOSITORY"]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in values.items()]
    return "\n".join(lines) + "\n"

"""CustomResourceDefinitions that take any fields."""

from ..errors import Json

PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAMESPACED = {"Application", "Certificate", "ExternalSecret", "Issuer"}


def definition(group: str, kind: str, plural: str) -> Json:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = "v1alpha1" if group == "argoproj.io" else "v1"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced" if kind in NAMESPACED else "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }

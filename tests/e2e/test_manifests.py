"""Manifests, namespaces and the order of releases, with the real Helm provider."""

import json

import pytest
import yaml

from tests.e2e.checks import chart_values
from tests.e2e.report import errors, statuses

pytestmark = [pytest.mark.slow, pytest.mark.region("eu-west-1")]

TEXT = "{{ .Values }} ${a} %{ b } <no value> é\n---\nno\n"
ENFORCE = "pod-security.kubernetes.io/enforce"
CLAIM = "helm_release.manifest_persistentvolumeclaim_shop_data"


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def service(port):
    ports = [{"port": 80, "targetPort": port}]
    return manifest("v1", "Service", "web", "shop", spec={"ports": ports})


def write(project, objects):
    (project.directory / "objects.yaml").write_text(yaml.safe_dump_all(objects.values()))


def labels(kubectl, namespace):
    return kubectl.get("namespace", namespace)["metadata"]["labels"]


@pytest.fixture(scope="module")
def objects():
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    crd = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    widget = {"size": 10_000_000, "on": False, "empty": {}}
    return {
        "widget": manifest("example.com/v1", "Widget", "one", "own", spec=widget),
        "crd": manifest(
            "apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=crd
        ),
        "namespace": manifest("v1", "Namespace", "own"),
        "text": manifest("v1", "ConfigMap", "text", data={"text": TEXT}),
        "issuer": manifest("cert-manager.io/v1", "ClusterIssuer", "ca", spec={"selfSigned": {}}),
        "store": manifest("external-secrets.io/v1", "ClusterSecretStore", "aws", spec={}),
        "app": manifest("argoproj.io/v1alpha1", "Application", "root", "argocd", spec={}),
        "claim": manifest("v1", "PersistentVolumeClaim", "data", "shop", spec=claim),
    }


def test_one_up_installs_objects_after_their_crds(project, rig, objects):
    rig.publish_chart("argo-cd", "1.0.0")
    rig.publish_chart("shop", "1.0.0")
    write(project, objects)
    (project.directory / "values.yaml").write_text("mode: 0644\nimage: {name: a, tag: b}\n")
    (project.directory / "own.tf").write_text('locals {\n  backups = "shop-backups"\n}\n')
    shop = {"dependsOn": ["argocd", "cert-manager"], "valuesFiles": ["values.yaml"]}
    releases = {
        "argocd": {"chart": "argo-cd", "version": "1.0.0", "ports": [8443]},
        "shop": {"version": "1.0.0", "values": {"image": {"tag": "c"}}, **shop},
    }
    addons = {
        "aws-load-balancer-controller": {},
        "cert-manager": {"hostedZones": ["Z0123456789ABCDEFGHIJ"]},
        "external-secrets": {},
        "velero": {"bucket": {"terraform": "local.backups"}},
    }
    project.enforce_policies()
    spec = {
        "terraform": {"files": ["own.tf"]},
        "addons": addons,
        "helm": {"repository": rig.chart_repository, "releases": releases},
        "namespaces": {"shop": {"labels": {ENFORCE: "baseline"}}},
        "manifests": ["objects.yaml"],
    }
    project.extend("eks-minimal", spec)
    project.run("up", "--yes")

    kubectl = project.inspector("minimal")
    assert kubectl.get("widget", "one", "-n", "own")["spec"] == objects["widget"]["spec"]
    assert kubectl.get("configmap", "text", "-n", "default")["data"] == {"text": TEXT}
    assert kubectl.get("clusterissuer", "ca")["spec"] == {"selfSigned": {}}
    assert labels(kubectl, "shop")[ENFORCE] == "baseline"
    values = json.loads(kubectl.get("configmap", "shop-values", "-n", "shop")["data"]["values"])
    assert values == {"mode": 420, "image": {"name": "a", "tag": "c"}}
    assert "shop-backups" in kubectl.run("get", "configmap/velero-values", "-nvelero", "-oyaml")
    assert set(statuses(project.run_json("plan", "--exit-code")).values()) == {"unchanged"}


def test_a_saved_plan_is_refused_once_a_listed_file_has_changed(project):
    project.run("plan", "--save", "saved.plan")
    with (project.directory / "own.tf").open("a") as file:
        file.write('output "backups" {\n  value = local.backups\n}\n')
    assert "stale-plan" in project.run("up", "--plan", "saved.plan", status=1).stderr


def test_an_existing_namespace_gets_labels_and_the_plan_names_new_tags(project):
    kubectl = project.inspector("minimal")
    existing = manifest("v1", "Namespace", "legacy")
    existing["metadata"]["labels"] = {"team": "old", "theirs": "kept"}
    kubectl.apply(existing)
    project.change({"tags": {"Cost": "1"}, "namespaces": {"legacy": {"labels": {"team": "new"}}}})
    result = project.run("up", "--yes")
    assert "change the tags Cost" in " ".join((result.stdout + result.stderr).split())
    assert chart_values(kubectl, "aws-load-balancer-controller")["defaultTags"] == {"Cost": "1"}
    assert labels(kubectl, "legacy").items() >= {"team": "new", "theirs": "kept"}.items()


def test_an_object_that_failed_is_tried_again(project, objects):
    kubectl = project.inspector("minimal")
    for port in (80, 81):
        write(project, objects | {"service": service(70_000)})
        for _ in range(2):
            assert "70000" in errors(project.run_json("up", "--yes", status=1))[0]["message"]
        objects["service"] = service(port)
        write(project, objects)
        project.run("up", "--yes")
        assert kubectl.get("service", "web", "-n", "shop")["spec"]["ports"][0]["targetPort"] == port


def test_an_unreachable_webhook_is_explained(project, objects):
    kubectl = project.inspector("minimal")
    rule = {"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["*"]}
    webhook = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": "absent", "namespace": "shop"}},
        "rules": [{**rule, "operations": ["CREATE"]}],
    }
    kind = "ValidatingWebhookConfiguration"
    kubectl.apply(manifest("admissionregistration.k8s.io/v1", kind, "check", webhooks=[webhook]))
    write(project, objects | {"second": manifest("example.com/v1", "Widget", "two", "own")})
    assert "`ports`" in errors(project.run_json("up", "--yes", status=1))[0]["help"]

    write(project, objects)
    kubectl.apply(manifest("v1", "Service", "hook", spec={"ports": [{"port": 443}]}))
    pod = {"addresses": ["10.0.0.9"], "nodeName": kubectl.ready_nodes()[0]["metadata"]["name"]}
    fields = {"addressType": "IPv4", "endpoints": [pod], "ports": [{"port": 15017}]}
    endpoints = manifest("discovery.k8s.io/v1", "EndpointSlice", "hook", **fields)
    endpoints["metadata"]["labels"] = {"kubernetes.io/service-name": "hook"}
    kubectl.apply(endpoints)
    webhook["clientConfig"]["service"] = {"name": "hook", "namespace": "default"}
    kubectl.apply(manifest("admissionregistration.k8s.io/v1", kind, "check", webhooks=[webhook]))
    assert "hook on port 15017" in project.run("status").stderr
    project.change({"helm": {"releases": {"shop": {"ports": [15017]}}}})
    assert "flow-blocked" not in project.run("up", "--yes").stderr
    kubectl.run("delete", kind, "check")


def test_removals_need_a_name_and_leave_the_namespaces(project, objects):
    kubectl = project.inspector("minimal")
    del objects["claim"]
    write(project, objects)
    del project.spec["namespaces"]["legacy"]
    project.change({})
    refusal = json.dumps(errors(project.run_json("up", "--yes", status=1)))
    assert CLAIM in refusal
    assert "may delete its volume" in refusal
    allowed = [f"--allow-destroy={it}" for it in (CLAIM, "kubernetes_labels.namespace_legacy")]
    project.run("up", "--yes", *allowed)
    assert "team" not in labels(kubectl, "legacy")
    assert labels(kubectl, "legacy")["theirs"] == "kept"
    assert kubectl.get("namespace", "legacy")["status"]["phase"] == "Active"
    project.run("down", "--yes")

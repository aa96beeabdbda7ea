//! `manifests`, `namespaces`, and the order, ports and files of releases.

use crate::support::{ANY_SPEC, GCE, HOSTS, KOPS, Project, Rendered, assert_has, assert_lacks};

const HELM: &str = "helm:\n  repository: https://charts.example.com\n  releases:\n";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn project(spec: &str, file: &str) -> Project {
    let project = Project::with(spec);
    project.write("k8s/file.yaml", file);
    project
}

fn rendered(spec: &str, file: &str) -> Rendered {
    let project = project(spec, file);
    project.run(&["render", "--out", "out"]).exits(0);
    Rendered::read(project)
}

fn with_manifest(platform: &str) -> String {
    format!("{platform}manifests: [k8s/file.yaml]\n")
}

#[test]
fn an_object_waits_for_its_namespace_its_crd_and_the_releases() {
    let file = "\
        {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: own}}\n---\n\
        kind: List\nitems:\n\
        - {apiVersion: v1, kind: Namespace, metadata: {name: own}}\n\
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}\n\
        - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: w},\n   \
           spec: {group: example.com, names: {kind: Widget}}}\n---\n";
    for platform in [ANY_SPEC, KOPS, GCE, HOSTS] {
        let more =
            format!("namespaces: {{shop: {{labels: {{a: b}}}}}}\n{HELM}    shop: {{version: 1.0.0}}\n");
        let rendered = rendered(&(with_manifest(platform) + &more), file);
        let waits = |name: &str| rendered.block(&format!("kubernetes/helm_release.{name}")).get("depends_on");
        let earlier = ["release_shop", "manifest_namespace_own", "manifest_customresourcedefinition_w"];
        assert_has(waits("manifest_widget_own_a"), &earlier);
        assert_lacks(waits("manifest_configmap_shop_a"), &earlier[1..]);
        for name in ["manifest_configmap_shop_a", "release_shop"] {
            assert_has(waits(name), &["kubernetes_labels.namespace_shop"]);
        }
        assert_lacks(&rendered.terraform(), &["kubernetes_namespace"]);
    }
}

#[test]
fn an_object_is_read_as_kubectl_reads_it_and_its_text_stays_text() {
    let fields = "spec: {mode: 0644, flag: no, text: '${a} {{ b }}', own: {terraform: var.a}}\n";
    let rendered = rendered(&with_manifest(HOSTS), &format!("{MAP}{fields}"));
    let values = rendered.block("kubernetes/helm_release.manifest_configmap_a").get("values");
    assert_has(values, &["= 420", "= false", "\"$${a} {{ b }}\"", "terraform = \"var.a\""]);
}

#[test]
fn an_object_keeps_its_release_in_another_file_version_or_spelling() {
    let release = |file: &str| {
        let rendered = rendered(&with_manifest(ANY_SPEC), file);
        rendered.block("kubernetes/helm_release.manifest_configmap_a").get("name").to_owned()
    };
    let other = MAP.replace("v1", "v2").replace("name: a", "name: a, namespace: default");
    assert_eq!(release(MAP), release(&format!("\u{feff}# Ours\r\n{}", other.replace('\n', "\r\n"))));
}

#[test]
fn a_broken_manifest_is_reported_at_its_line() {
    let spec = with_manifest(ANY_SPEC) + "namespaces: {shop: {}}\n";
    for (second, code, line) in [
        ("a: [1\nb: 2\n", "yaml-syntax", 6),
        ("apiVersion: v1\nmetadata: {name: b}\n", "missing-field", 5),
        ("apiVersion: v1\nkind: Pod\nmetadata: {generateName: b}\n", "missing-field", 5),
        ("just text\n", "missing-field", 5),
        (MAP, "duplicate", 5),
        (&MAP.replace("name: a", "name: '${NAME}'"), "invalid-value", 7),
        (&MAP.replace("name: a", "name: b, namespace: B"), "invalid-value", 7),
        (&MAP.replace("name: a", "name: b, annotations: {helm.sh/hook: test}"), "invalid-value", 7),
        ("apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n", "duplicate", 5),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "invalid-value", 6),
    ] {
        let run = project(&spec, &format!("{MAP}---\n{second}")).run_json(&["check"]).exits(1);
        assert_eq!(run.findings(), [format!("{code} k8s/file.yaml:{line}")], "{second}");
    }
    assert_has(&project(&spec, "# Nothing\n").run(&["check"]).exits(1).stderr, &["has no object"]);
}

#[test]
fn a_secrets_values_are_refused_and_not_printed() {
    let secret = |fields: &str| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, {fields}}}");
    let nested = format!("{MAP}extra: [{}]", secret("data: {a: hunter2}"));
    for file in [
        secret("stringData: {a: hunter2}"),
        format!("kind: List\nitems: [{}]", secret("data: {a: hunter2}")),
        nested,
        secret("data: hunter2"),
        secret("data: {}")
            .replace("a}", "a, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}"),
    ] {
        let project = project(&with_manifest(ANY_SPEC), &file);
        let run = project.run(&["render", "--out", "out"]).exits(1);
        assert_has(&run.stderr, &["this Secret's values", "k8s/file.yaml:"]);
        assert_lacks(&run.stderr, &["hunter2"]);
        assert!(!project.path("out").exists());
    }
    project(&with_manifest(ANY_SPEC), &secret("type: kubernetes.io/service-account-token"))
        .run(&["check"])
        .exits(0);
}

#[test]
fn a_release_waits_for_others_and_opens_its_ports() {
    let releases = "    base: {version: 1.0.0}\n    mesh: {version: 1.0.0, ports: [15017], dependsOn: [base, xray, coredns]}\n";
    let rendered = Rendered::of(&format!("{ANY_SPEC}addons: {{xray: {{}}}}\n{HELM}{releases}"));
    let waits = rendered.block("kubernetes/helm_release.release_mesh").get("depends_on");
    assert_eq!(waits, "[helm_release.xray, helm_release.release_base]");
    let rule = rendered.block("infra/aws_vpc_security_group_ingress_rule.control_plane_to_nodes_tcp_15017");
    assert_has(rule.get("description"), &["release mesh"]);
}

#[test]
fn files_of_values_merge_as_in_helm() {
    let fields = "valuesFiles: [k8s/file.yaml, second.yaml], values: {image: {tag: three}, arn: {a: b}}";
    let spec = format!("{ANY_SPEC}{HELM}    shop: {{version: 1.0.0, {fields}}}\n");
    let project =
        project(&spec, "image: {name: one, tag: one}\nlist: [one]\nmode: 0644\narn: {terraform: var.a}\n");
    project.write("second.yaml", "list: [two]\nprobe: null\nid: {terraform: aws_vpc.main.id}\n");
    project.run(&["render", "--out", "out"]).exits(0);
    let rendered = Rendered::read(project);
    let values = rendered.block("kubernetes/helm_release.release_shop").get("values");
    let merged = [
        "{ name = \"one\", tag = \"three\" }",
        "[\"two\"]",
        "420",
        "null",
        "local.helm_values[",
        "{ a = \"b\" }",
    ];
    assert_has(values, &merged);

    for (text, finding) in [
        ("[a]", "invalid-value second.yaml:1"),
        ("a: 1\n---\nb: 2\n", "yaml-syntax second.yaml:3"),
        ("a: 1\nb: {terraform: 'var.a) }'}\n", "invalid-value second.yaml:2"),
    ] {
        rendered.project.write("second.yaml", text);
        assert_eq!(rendered.project.run_json(&["check"]).exits(1).findings(), [finding]);
    }
}

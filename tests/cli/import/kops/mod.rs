//! Importing kops manifests.

mod comparison;

use serde_json::{Value, json};

use super::{attempt, import};
use crate::support::{assert_has, engines};

const BUSY: &str = include_str!("busy.yaml");
const PLAIN: &str = include_str!("plain.yaml");
const CLUSTER: &str = "Cluster/shop.example.com:spec";

/// The plain cluster, with one text replaced.
#[track_caller]
fn plain_with(old: &str, new: &str) -> String {
    assert_has(PLAIN, &[old]);
    PLAIN.replacen(old, new, 1)
}

fn with_cluster_fields(fields: &str) -> String {
    plain_with("  cloudProvider: aws\n", &format!("  cloudProvider: aws\n  {fields}\n"))
}

fn with_node_fields(fields: &str) -> String {
    format!("{PLAIN}  {fields}\n")
}

#[test]
fn kops_defaults_are_explicit_in_the_spec() {
    let imported = import(PLAIN, &["--strict"]);
    assert_eq!(
        imported.spec["network"],
        json!({"cidr": "172.20.0.0/16", "zones": ["eu-west-1a"], "nat": "none", "cni": "kubenet"})
    );
    assert_eq!(imported.spec["controlPlane"], json!({"machineTypes": ["t3.medium"], "disk": {"size": 64}}));
    assert_eq!(
        imported.spec["pools"]["nodes"],
        json!({"machineTypes": ["t3.medium"], "size": 2, "disk": {"size": 128}})
    );
}

#[test]
fn a_cluster_with_the_most_common_fields_imports_with_nothing_dropped() {
    let imported = import(BUSY, &["--strict"]);
    imported.assert_every_leaf_is_reported();
    let spec = &imported.spec;
    assert_eq!(spec["kops"]["stateStore"], "s3://shop-state/kops");
    assert_eq!(spec["kops"]["jumpHost"], json!({"allow": ["198.51.100.0/24"]}));
    assert_eq!(spec["controlPlane"]["count"], 3);
    assert_eq!(spec["access"][0]["role"], "admin");
    let pool = &spec["pools"]["batch"];
    assert_eq!(
        pool["spot"],
        json!({"strategy": "capacity-optimized", "onDemandBase": 1, "onDemandPercent": 0, "maxPrice": "0.2"})
    );
    assert_eq!(pool["taints"], json!([{"key": "workload", "value": "batch", "effect": "NoSchedule"}]));
    assert_eq!(pool["statements"][0]["actions"], json!(["s3:GetObject"]));
    assert_eq!(pool["zones"], json!(["eu-west-1a"]));
}

#[test]
fn a_mixed_group_is_on_demand_unless_it_says_otherwise() {
    let pool = |fields| import(&with_node_fields(fields), &["--strict"]).spec["pools"]["nodes"].clone();
    let on_demand = pool("maxPrice: \"0.1\"\n  mixedInstancesPolicy: {instances: [m5.large, c5.large]}");
    assert_eq!(
        (&on_demand["machineTypes"], &on_demand["spot"]),
        (&json!(["m5.large", "c5.large"]), &Value::Null)
    );
    let spot = pool("mixedInstancesPolicy: {onDemandAboveBase: 5}");
    assert_eq!(spot["spot"], json!({"strategy": "lowest-price", "onDemandPercent": 5}));
    assert_eq!(pool("maxPrice: \"\"")["spot"], Value::Null);
}

#[test]
fn an_import_never_opens_the_api_wider() {
    let allow = "  kubernetesApiAccess: [203.0.113.0/24]\n";
    let closed = import(&plain_with(allow, ""), &[]);
    assert_eq!(closed.spec["api"]["public"], false);
    assert_eq!(closed.spec["pools"]["nodes"]["subnets"], "public");
    let (_, run) = attempt(plain_with("203.0.113.0/24", "pl-0123abcd"), &[]);
    assert_has(&run.exits(1).stdout, &["pl-0123abcd"]);
}

#[test]
fn a_policy_is_never_kept_without_its_limits() {
    let allow = r#"{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}"#;
    let limited =
        r#"{"Effect": "Allow", "Action": "ec2:*", "Resource": "*", "Condition": {"Bool": "garbled"}}"#;
    let deny = r#"{"Effect": "Deny", "Action": "garbled", "Resource": "*"}"#;
    let misspelt =
        r#"{"Effect": "Allow", "Action": "ec2:*", "Resource": "*", "Conditon": {"Bool": {"a": "true"}}}"#;
    for (other, kept) in [(limited, json!(["s3:*"])), (misspelt, json!(["s3:*"])), (deny, Value::Null)] {
        let imported =
            import(&with_cluster_fields(&format!("additionalPolicies: {{node: '[{allow}, {other}]'}}")), &[]);
        let statements = &imported.spec["pools"]["nodes"]["statements"];
        assert_eq!((&statements[0]["actions"], &statements[1]), (&kept, &Value::Null));
        assert_eq!(imported.paths("dropped"), [format!("{CLUSTER}.additionalPolicies.node")]);
    }
}

#[test]
fn a_deny_statement_keeps_its_condition() {
    let deny = r#"{"Effect": "Deny", "NotAction": "s3:Get*", "Resource": "*", "Condition": {"Bool": {"aws:SecureTransport": "false"}}}"#;
    let source = with_cluster_fields(&format!("additionalPolicies: {{master: '[{deny}]'}}"));
    let statement = &import(&source, &["--strict"]).spec["controlPlane"]["statements"][0];
    assert_eq!((&statement["effect"], &statement["exceptActions"]), (&json!("deny"), &json!(["s3:Get*"])));
    assert_eq!(statement["conditions"], json!({"Bool": {"aws:SecureTransport": "false"}}));
}

#[test]
fn what_is_lost_is_reported_with_its_reason() {
    for (fields, path, words) in [
        ("kubelet: {maxPod: 20}", "kubelet.maxPod", "would ignore it"),
        ("docker: {logDriver: json-file}", "docker.logDriver", "containerd"),
        ("authorization: {alwaysAllow: {}}", "authorization.alwaysAllow", "RBAC is always on"),
        ("networkID: vpc-0123abcd", "networkID", "give every subnet its `id`"),
        (
            "iam: {useServiceAccountExternalPermissions: true}",
            "iam.useServiceAccountExternalPermissions",
            "IAM roles",
        ),
    ] {
        let (imported, path) = (import(&with_cluster_fields(fields), &[]), format!("{CLUSTER}.{path}"));
        assert_eq!(imported.paths("dropped"), [&path]);
        assert_has(imported.note(&path), &[words]);
    }
    let uneven = import(&BUSY.replacen("machineType: m5.large", "machineType: m5.xlarge", 1), &[]);
    assert_eq!(uneven.spec["controlPlane"]["machineTypes"], json!(["m5.xlarge"]));
    assert_eq!(
        uneven.paths("dropped"),
        ["b", "c"].map(|zone| format!("InstanceGroup/master-{zone}:spec.machineType"))
    );
}

#[test]
fn a_renamed_cluster_gets_its_own_discovery_store() {
    let imported = import(BUSY, &["--name", "next.example.com"]);
    let discovery = &imported.spec["kops"]["cluster"]["serviceAccountIssuerDiscovery"];
    assert_eq!(discovery["discoveryStore"], "s3://shop-discovery/next.example.com");
    assert!(!imported.spec.to_string().contains("shop.example.com"), "{:#}", imported.spec);
}

#[test]
fn cilium_replaces_kube_proxy_only_where_it_did() {
    let raw =
        |cilium| import(&plain_with("kubenet: {}", cilium), &["--strict"]).spec["kops"]["cluster"].clone();
    assert_eq!(
        raw("cilium: {}"),
        json!({"networking": {"cilium": {"enableNodePort": false}}, "kubeProxy": {"enabled": true}})
    );
    assert_eq!(raw("weave: {}"), Value::Null);
}

#[test]
fn an_unsupported_cluster_is_refused() {
    let only_groups = PLAIN.split_once("\n---\n").unwrap().1.to_owned();
    for (source, words) in [
        (plain_with("cloudProvider: aws", "cloudProvider: gce"), "on gce, not on AWS"),
        (plain_with("v1alpha2", "v1alpha1"), "only v1alpha2"),
        (with_cluster_fields("nonMasqueradeCIDR: \"::/0\""), "IPv6"),
        (plain_with(", zone: eu-west-1a", ""), "no subnet has a zone"),
        (format!("{PLAIN}---\n{}", PLAIN.replace("shop.", "other.")), "several clusters"),
        (only_groups, "no Cluster manifest"),
    ] {
        let run = attempt(source, &[]).1.exits(1);
        assert_has(&run.stdout, &["not-importable", words]);
    }
}

#[test]
#[ignore = "starts tofu"]
fn imported_manifests_render_valid_terraform() {
    let outputs = [("busy", BUSY), ("plain", PLAIN)]
        .map(|(name, source)| (name.to_owned(), import(source, &[]).render()));
    engines::assert_all_valid("tofu", &outputs);
}

#[test]
fn removed_plugins_are_dropped_and_feature_gates_only_if_the_version_is_raised() {
    let source = with_cluster_fields(
        "kubelet: {featureGates: {DynamicKubeletConfig: \"true\"}}\n  \
         kubeAPIServer: {enableAdmissionPlugins: [PodSecurityPolicy]}",
    );
    assert_eq!(import(&source, &[]).paths("dropped").len(), 1);
    let raised = import(&source.replace("1.35.8", "1.21.4"), &[]);
    assert_eq!(raised.paths("dropped").len(), 2);
    assert_eq!(raised.spec["kops"]["cluster"], Value::Null);
}

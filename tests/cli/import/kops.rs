//! Importing kops manifests.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{Imported, attempt, import};
use crate::support::{assert_has, engines, repository, shared};

const BUSY: &str = include_str!("kops/busy.yaml");
const PLAIN: &str = include_str!("kops/plain.yaml");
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

/// The AWS files of the corpus, by name.
fn corpus() -> Vec<(String, Imported)> {
    let files = shared("corpus/kops", "").into_iter().filter(|path| !path.ends_with("minimal_gce.yaml"));
    files
        .map(|path| {
            (
                path.file_stem().unwrap().to_string_lossy().into(),
                import(&fs::read_to_string(path).unwrap(), &[]),
            )
        })
        .collect()
}

#[test]
fn what_kops_leaves_unsaid_is_written_out() {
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
fn every_field_in_a_tenth_of_real_files_is_carried() {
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

    let Some(_) = shared("corpus/kops", "").first() else { return };
    let without_places = |path: &str| {
        let (title, path) = path.split_once(':').unwrap();
        let keys: Vec<&str> = path.split('.').map(|key| key.split('[').next().unwrap()).collect();
        format!("{}:{}.", title.split('/').next().unwrap(), keys.join("."))
    };
    let sources = [
        imported,
        import(PLAIN, &[]),
        import(
            &with_cluster_fields("networking: {calico: {}}").replace("  networking:\n    kubenet: {}\n", ""),
            &[],
        ),
    ];
    let kept: BTreeSet<String> = sources
        .iter()
        .flat_map(|it| [it.paths("carried"), it.paths("changed")].concat())
        .map(without_places)
        .collect();
    let table = fs::read_to_string(repository("../shared/corpus/kops-field-use.tsv")).unwrap();
    let rows = table.lines().skip(1).filter_map(|row| row.split_once('\t'));
    let common = rows.filter(|(_, percent)| percent.parse::<f64>().unwrap() >= 10.0).map(|(path, _)| path);
    let missing: Vec<&str> =
        common.filter(|path| !kept.iter().any(|own| own.starts_with(&format!("{path}.")))).collect();
    // These two are for Google Cloud.
    assert_eq!(missing, ["Cluster:spec.project", "Cluster:spec.subnets.region"]);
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
    for (other, kept) in [(limited, json!(["s3:*"])), (deny, Value::Null)] {
        let imported =
            import(&with_cluster_fields(&format!("additionalPolicies: {{node: '[{allow}, {other}]'}}")), &[]);
        let statements = &imported.spec["pools"]["nodes"]["statements"];
        assert_eq!((&statements[0]["actions"], &statements[1]), (&kept, &Value::Null));
        assert_eq!(imported.paths("dropped"), [format!("{CLUSTER}.additionalPolicies.node")]);
    }
}

#[test]
fn a_denial_keeps_its_condition() {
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
fn a_cluster_beside_the_old_one_does_not_write_where_that_does() {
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
fn what_no_spec_could_describe_is_refused() {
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
fn every_aws_file_of_the_corpus_imports() {
    let mut lossy = Vec::new();
    for (name, imported) in corpus() {
        imported.assert_every_leaf_is_reported();
        if !imported.paths("dropped").is_empty() {
            lossy.push(name);
        }
    }
    // They lack a key for their bastion, have made-up ids and ARNs, or want subnets made in an existing VPC.
    let expected = "bastionadditional_user-data complex existing_iam existing_sg externallb externalpolicies irsa \
                    privatecalico privatecilium shared_vpc";
    assert!(shared("corpus/kops", "").is_empty() || lossy.join(" ") == expected, "{lossy:?}");
}

#[test]
#[ignore = "needs OpenTofu"]
fn the_output_of_every_import_is_valid() {
    let imports = corpus().into_iter().chain([("busy".to_owned(), import(BUSY, &[]))]);
    let outputs: Vec<_> = imports.map(|(name, imported)| (name, imported.render())).collect();
    engines::assert_all_valid("tofu", &outputs);
}

#[test]
fn names_that_kubernetes_removes_go_only_with_a_raised_version() {
    let source = with_cluster_fields(
        "kubelet: {featureGates: {DynamicKubeletConfig: \"true\"}}\n  \
         kubeAPIServer: {enableAdmissionPlugins: [PodSecurityPolicy]}",
    );
    assert_eq!(import(&source, &[]).paths("dropped"), [""; 0]);
    let raised = import(&source.replace("1.35.8", "1.21.4"), &[]);
    assert_eq!(raised.paths("dropped").len(), 2);
    assert_eq!(raised.spec["kops"]["cluster"], Value::Null);
}

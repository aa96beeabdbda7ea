//! The kops manifests.

use serde_json::json;
use terrakeel_core::catalog::kops::{CLUSTER, INSTANCE_GROUP};

use super::{documents, full_specs, manifest, render, spec};
use crate::support::{Rendered, assert_has, yaml_files};

#[test]
fn every_manifest_has_only_fields_that_kops_knows() {
    for spec in [full_specs(), yaml_files("examples", "kops-")].concat() {
        let documents = documents(&Rendered::of_file(&spec));
        assert!(documents.len() > 2);
        for document in documents {
            let kind = if document["kind"] == "Cluster" { CLUSTER } else { INSTANCE_GROUP };
            assert_eq!(kind.unknown_in(&document["spec"], "spec"), [""; 0], "{}", spec.display());
        }
    }
}

#[test]
fn fields_whose_absence_kops_would_not_report_are_always_set() {
    let rendered = render("");
    let cluster = manifest(&rendered, "Cluster");
    assert_eq!(cluster["nonMasqueradeCIDR"], "100.64.0.0/10");
    assert_eq!(cluster["sshKeyName"], "");
    assert_eq!(cluster["kubelet"]["anonymousAuth"], false);
    assert_eq!(cluster["api"]["loadBalancer"]["class"], "Network");
    assert_eq!(cluster["authentication"]["aws"]["backendMode"], "CRD");
    let (control_plane, pool) = (manifest(&rendered, "control-plane-1"), manifest(&rendered, "default"));
    assert_eq!((&control_plane["role"], &control_plane["maxSize"]), (&json!("Master"), &json!(1)));
    assert_ne!(control_plane["iam"]["profile"], pool["iam"]["profile"]);
    assert_ne!(control_plane["securityGroupOverride"], pool["securityGroupOverride"]);
}

#[test]
fn spot_is_a_max_price_or_a_mixed_instances_policy() {
    let rendered = render(
        "pools:
  priced: {spot: {maxPrice: 0.10}}
  any: {spot: true}
  mixed: {machineTypes: [m5.large, c5.large], size: 4, spot: {maxPrice: 0.2, onDemandBase: 1, onDemandPercent: 25}}
  steady: {machineTypes: [m5.large, c5.large]}",
    );
    let bought = |pool| {
        let group = manifest(&rendered, pool);
        let mix = &group["mixedInstancesPolicy"];
        json!([group["maxPrice"], mix["instances"], mix["onDemandBase"], mix["onDemandAboveBase"]])
    };
    assert_eq!(bought("priced"), json!(["0.10", null, null, null]));
    assert_eq!(bought("any"), json!([null, ["m6i.large"], 0, 0]));
    assert_eq!(bought("mixed"), json!(["0.2", ["m5.large", "c5.large"], 1, 25]));
    assert_eq!(bought("steady"), json!([null, ["m5.large", "c5.large"], null, 100]));
}

#[test]
fn passthrough_fields_get_the_types_that_kops_expects_and_are_merged() {
    let cluster = manifest(
        &render(
            "kops:
  cluster:
    kubelet: {maxPods: '50', featureGates: {Swap: true}}
    rollingUpdate: {maxSurge: 2, maxUnavailable: 10%}
    etcdClusters: [{name: events, version: 3.50, etcdMembers: [{name: 1, volumeSize: 30}]}]",
        ),
        "Cluster",
    );
    assert_eq!(
        cluster["kubelet"],
        json!({ "anonymousAuth": false, "maxPods": 50, "featureGates": { "Swap": "true" } })
    );
    assert_eq!(cluster["rollingUpdate"], json!({ "maxSurge": 2, "maxUnavailable": "10%" }));
    let member =
        json!({ "name": "1", "instanceGroup": "control-plane-1", "encryptedVolume": true, "volumeSize": 30 });
    assert_eq!(
        cluster["etcdClusters"][1],
        json!({ "name": "events", "etcdMembers": [member], "version": "3.50" })
    );
}

#[test]
fn cert_manager_comes_with_the_add_ons_that_kops_refuses_without_it() {
    for (addon, is_needed) in [
        ("metrics-server: {}", true),
        ("aws-load-balancer-controller: true", true),
        ("metrics-server: {kops: {insecure: true}}", false),
        ("cluster-autoscaler: {}", false),
    ] {
        let cluster = manifest(&render(&format!("addons: {{{addon}}}")), "Cluster");
        assert_eq!(cluster["certManager"]["enabled"] == true, is_needed, "{addon}");
    }
}

#[test]
fn a_role_is_mapped_without_its_path_to_groups_that_are_bound() {
    let rendered = render(
        "access:
  - {principal: 'arn:aws:iam::123456789012:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Ops', role: admin}
  - {principal: 'arn:aws:iam::123456789012:user/people/zoe', role: view}",
    );
    let sso = "arn:aws:iam::123456789012:role/AWSReservedSSO_Ops";
    let zoe = "arn:aws:iam::123456789012:user/people/zoe";
    assert_eq!(
        manifest(&rendered, "Cluster")["authentication"]["aws"]["identityMappings"],
        json!([
            { "arn": sso, "username": format!("{sso}:{{{{SessionName}}}}"), "groups": ["system:masters"] },
            { "arn": zoe, "username": zoe, "groups": ["terrakeel:view"] },
        ])
    );
    let binding = rendered.block("kubernetes/kubernetes_cluster_role_binding_v1.view");
    binding.sets(&[("role_ref.name", "\"view\""), ("subject.name", "\"terrakeel:view\"")]);
}

#[test]
fn control_plane_nodes_spread_over_zones_and_never_move() {
    let zones = |letters: &str| {
        let names: Vec<String> = letters.chars().map(|letter| format!("eu-west-1{letter}")).collect();
        spec(&format!("controlPlane: {{count: 3}}\nnetwork: {{zones: {}}}", json!(names)))
    };
    let places = |rendered: &Rendered| {
        [1, 2, 3].map(|n| manifest(rendered, &format!("control-plane-{n}"))["subnets"][0].clone())
    };
    let rendered = Rendered::of(&zones("bc"));
    assert_eq!(places(&rendered), ["private-b", "private-c", "private-b"]);
    let rendered = rendered.then(&zones("abc"));
    assert_eq!(places(&rendered), ["private-b", "private-c", "private-b"]);

    let rendered = rendered.then(&zones("ab"));
    assert_eq!(places(&rendered), ["private-b", "private-a", "private-b"]);
    rendered.project.edit("out/terrakeel.lock", "\"roots\"", "\"applied\": {\"bucket\": null}, \"roots\"");
    rendered.project.write("cluster.yaml", zones("bc"));
    assert_eq!(
        rendered.project.run_json(&["render", "--out", "out"]).exits(1).findings(),
        ["impossible-change"]
    );
}

#[test]
fn a_new_pool_touches_only_its_own_files_and_the_lists() {
    let before = render("pools: {a: {}}");
    let files = before.files.clone();
    let after = before.then(&spec("pools: {a: {}, b: {}}"));
    assert_eq!(after.changed_since(&files), ["README.md", "infra/kops.tf", "kops/pool-b.yaml"]);
    let files = after.files.clone();
    let own =
        after.then(&spec("pools: {a: {}, b: {policies: [\"arn:aws:iam::aws:policy/ReadOnlyAccess\"]}}"));
    assert_eq!(
        own.changed_since(&files),
        ["infra/kops.tf", "infra/outputs.tf", "infra/pool-b.tf", "kops/pool-b.yaml"]
    );
}

#[test]
fn expressions_that_differ_only_in_punctuation_are_both_filled_in() {
    let rendered = render(
        "pools: {a: {securityGroups: [{terraform: 'local.a[\"b-c\"]'}, {terraform: 'local.a[\"b_c\"]'}]}}",
    );
    assert_has(&rendered.terraform(), &["= local.a[\"b-c\"]", "= local.a[\"b_c\"]"]);
}

mod comparison {
    use serde_json::{Value, json};

    use crate::kops::{documents, full_specs};
    use crate::schema::crd_validator;
    use crate::support::{Rendered, read_yaml, shared, yaml_files};

    #[test]
    #[ignore = "needs ../shared"]
    fn every_manifest_fits_the_crds_with_no_unknown_field() {
        let specs = [full_specs(), yaml_files("examples", "kops-")].concat();
        let all: Vec<Value> = specs.iter().flat_map(|spec| documents(&Rendered::of_file(spec))).collect();
        for release in ["kops-v1.36.2", "kops-1.37-dev"] {
            for crd in shared(&format!("data/schemas/{release}"), "").iter().map(|file| read_yaml(file)) {
                let kind = &crd["spec"]["names"]["kind"];
                assert!(all.iter().any(|document| document["kind"] == *kind));
                let validator = crd_validator(&crd);
                assert!(!validator.is_valid(&json!({ "spec": { "securityGroupOveride": "sg-1" } })));
                for document in all.iter().filter(|document| document["kind"] == *kind) {
                    let errors: Vec<String> =
                        validator.iter_errors(document).map(|error| error.to_string()).collect();
                    assert_eq!(errors, [""; 0], "{document:#}");
                }
            }
        }
    }
}

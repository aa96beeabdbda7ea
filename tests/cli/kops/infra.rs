//! What Terraform owns.

use super::{full_specs, render};
use crate::support::{Rendered, assert_has, assert_lacks, yaml_files};

const SHARED: &str = "\"kubernetes.io/cluster/demo.example.com\" = \"shared\"";

fn tags(rendered: &Rendered, address: &str) -> String {
    rendered.block(address).get("tags").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn nothing_is_tagged_so_that_kops_would_delete_it() {
    for spec in [full_specs(), yaml_files("examples", "kops-")].concat() {
        for tags in Rendered::of_file(&spec).blocks.iter().filter_map(|block| block.find("tags")) {
            assert_lacks(tags, &["\"owned\""]);
            assert!(!tags.contains("KubernetesCluster") || tags.contains("\"shared\""), "{tags}");
        }
    }
}

#[test]
fn groups_profiles_and_subnets_have_the_tags_that_kops_looks_for() {
    let rendered = render("network: {zones: [eu-west-1a]}");
    for group in ["api", "control_plane", "nodes"] {
        let tags = tags(&rendered, &format!("infra/aws_security_group.{group}"));
        assert_has(&tags, &[SHARED, "KubernetesCluster = \"demo.example.com\""]);
    }
    assert_has(&tags(&rendered, "infra/aws_iam_instance_profile.nodes"), &[SHARED]);
    assert_has(&tags(&rendered, "infra/aws_subnet.private_a"), &[SHARED, "\"Private\"", "role/internal-elb"]);
    assert_has(&tags(&rendered, "infra/aws_subnet.public_a"), &[SHARED, "\"Utility\"", "role/elb"]);
    assert_lacks(&tags(&rendered, "infra/aws_subnet.public_a"), &["internal-elb"]);

    let only_public = render("network: {zones: [eu-west-1a], nat: none}");
    assert_has(
        &tags(&only_public, "infra/aws_subnet.public_a"),
        &["\"Public\"", "role/elb", "role/internal-elb"],
    );
}

#[test]
fn etcd_is_closed_to_nodes_and_ssh_to_everyone() {
    for cni in ["calico", "cilium"] {
        let rendered = render(&format!("network: {{cni: {cni}}}"));
        let rules = "infra/aws_vpc_security_group_ingress_rule.";
        let admits = |prefix: &str, port: u16| {
            rendered.all(&format!("{rules}{prefix}")).any(|rule| {
                let bound = |name| rule.get(name).parse::<u16>().unwrap();
                rule.get("ip_protocol") == "\"-1\""
                    || (rule.get("ip_protocol") == "\"tcp\""
                        && (bound("from_port")..=bound("to_port")).contains(&port))
            })
        };
        assert!([443, 3988].iter().all(|port| admits("nodes_to_control_plane", *port)));
        assert!(![2380, 2381, 4001, 4002].iter().any(|port| admits("nodes_to_control_plane", *port)));
        assert!(admits("anywhere", 443) && !admits("anywhere", 22));
    }
}

#[test]
fn only_the_control_plane_reads_the_state_store_and_only_its_own_prefix() {
    let rendered = render("kops: {stateStore: 's3://shared-store/kops/'}");
    let policy = rendered.block("infra/aws_iam_role_policy.control_plane").get("policy");
    assert_has(policy, &["\"arn:aws:s3:::shared-store/kops/demo.example.com/*\""]);
    assert_lacks(policy, &["shared-store/*", "shared-store/kops/*"]);
    assert_lacks(rendered.block("infra/aws_iam_role_policy.nodes").get("policy"), &["s3:"]);
    assert_eq!(rendered.addresses("state/"), [""; 0]);
}

#[test]
fn a_created_state_store_is_in_the_clusters_region() {
    let alone = render("state: {bucket: existing}");
    assert_eq!(alone.addresses("state/aws_s3_bucket."), ["state/aws_s3_bucket.kops"]);
    let beside = render("state: {bucket: new-one, create: true, region: us-east-1}");
    beside
        .block("state/aws_s3_bucket.kops")
        .sets(&[("region", "\"eu-west-1\""), ("lifecycle.prevent_destroy", "true")]);
}

#[test]
fn an_existing_security_group_gets_only_the_rules_that_name_a_created_one() {
    let rendered = render(
        "network: {vpc: vpc-1, subnets: [{id: subnet-1, zone: eu-west-1a, type: public}]}
kops: {securityGroups: {nodes: sg-1}}",
    );
    let on_theirs = rendered
        .all("infra/aws_vpc_security_group_")
        .filter(|rule| rule.get("security_group_id") == "\"sg-1\"");
    let on_theirs: Vec<&str> = on_theirs.map(|rule| rule.address.rsplit('.').next().unwrap()).collect();
    assert_eq!(on_theirs, ["control_plane_to_nodes_all"]);
    assert_has(&rendered.files["README.md"], &["| nodes | nodes | all |", "| nodes | anywhere | all |"]);
}

#[test]
fn old_versions_in_the_store_expire() {
    render("")
        .block("state/aws_s3_bucket_lifecycle_configuration.kops")
        .sets(&[("rule.noncurrent_version_expiration.noncurrent_days", "30")]);
}

#[test]
fn kops_is_told_to_leave_the_rules_of_security_groups_alone() {
    assert_has(&render("").files["README.md"], &["=SecurityGroup=Ignore,"]);
}

#[test]
fn a_security_group_and_a_computed_list_may_reach_the_api() {
    let rendered = render(
        "api: {allow: {terraform: var.offices}}
firewall: [{description: Runners, from: {terraform: var.group}, to: api, ports: [443]}]",
    );
    let rule = "infra/aws_vpc_security_group_ingress_rule";
    rendered.block(&format!("{rule}.var_group_to_api_tcp_443")).sets(&[
        ("security_group_id", "aws_security_group.api.id"),
        ("referenced_security_group_id", "var.group"),
    ]);
    rendered
        .block(&format!("{rule}.range_var_offices_to_api_tcp_443"))
        .sets(&[("for_each", "toset(var.offices)")]);
    // Without quotes, the JSON is a YAML list.
    assert_has(
        &rendered.as_one_text(),
        &["kubernetesApiAccess: ${api_access_as_json}\n", "jsonencode(tolist(var.offices))"],
    );
}

//! Real plans of common mistakes. Each finding's own fix must clear it.

use std::fs;

use serde_json::Value;

use super::{findings, fixes, status};
use crate::support::{Project, Rendered, engines, repository, yaml_files};

/// A copy of a fixture, with its provider's settings.
fn fixture(name: &str) -> Project {
    let (project, directory) = (Project::empty(), repository("tests/cli/audit/fixtures"));
    for file in ["main.tf", "eks/main.tf", "eks/group/main.tf"] {
        if let Ok(text) = fs::read(directory.join(name).join(file)) {
            project.write(file, text);
        }
    }
    let provider = if name.starts_with("gce") { "google.tf" } else { "aws.tf" };
    project.write(provider, fs::read(directory.join(provider)).unwrap());
    project
}

/// Returns the reports from before and after the fixes.
#[track_caller]
fn assert_found_and_fixed(engine: &str, name: &str, expected: &[&str]) -> [Value; 2] {
    let project = fixture(name);
    engines::plan(engine, &project);
    let before = project.run_json(&["audit", "plan.json"]).exits(1).json();
    assert_eq!(findings(&before), expected, "{before:#}");
    for finding in before["findings"].as_array().unwrap() {
        fixes::apply(&project, &finding["fix"]);
    }
    engines::plan(engine, &project);
    let after = project.run_json(&["audit", "plan.json"]).json();
    assert_eq!(findings(&after), [""; 0], "{after:#}\n{}", project.read("main.tf"));
    [before, after]
}

/// The fixture is a plan of benches/pools, with two pools in each of its three forms.
#[test]
fn each_pool_is_paired_with_its_own_role_by_name_key_or_module() {
    let text = fs::read_to_string(repository("tests/cli/audit/fixtures/sound-plan.json")).unwrap();
    let (project, plan) = (Project::empty(), serde_json::from_str::<Value>(&text).unwrap());
    for role in
        ["aws_iam_role.pool1", "aws_iam_role.each[\"pool1\"]", "module.group[\"pool1\"].aws_iam_role.this"]
    {
        let (policy, mut rest) = (role.replace("aws_iam_role", "aws_iam_role_policy"), plan.clone());
        rest["resource_changes"].as_array_mut().unwrap().retain(|change| change["address"] != policy);
        project.write("plan.json", rest.to_string());
        let mut found = findings(&project.run_json(&["audit", "plan.json"]).exits(1).json());
        // The benchmark's network has one subnet and no DNS hostnames.
        found.retain(|finding| !finding.starts_with("warning unsuitable-network"));
        found.dedup();
        assert_eq!(
            found,
            [&format!("error permission-missing {role}"), "warning public-api aws_eks_cluster.main"]
        );
    }
}

#[test]
#[ignore = "needs OpenTofu and Terraform"]
fn the_old_eks_tutorial_blocks_webhooks_and_allows_anonymous_access() {
    let expected = [
        "error anonymous-access kubernetes_cluster_role_binding_v1.dashboard",
        "error flow-blocked aws_security_group.worker",
        "error open-to-world aws_security_group_rule.ssh",
        "error permission-missing aws_iam_role.worker",
        "error version-unsupported aws_eks_cluster.demo",
        "warning imdsv1 aws_launch_template.worker",
        "warning public-api aws_eks_cluster.demo",
    ];
    let [before, after] = assert_found_and_fixed("terraform", "eks-tutorial", &expected);
    assert_eq!(status(&before, "control plane", "nodes", "TCP 443"), "blocked");
    assert_eq!(status(&before, "control plane", "nodes", "TCP 10250"), "open");
    assert!(after["flows"].as_array().unwrap().iter().all(|flow| flow["status"] == "open"), "{after:#}");
    let blocked =
        before["diagnostics"].as_array().unwrap().iter().find(|found| found["code"] == "flow-blocked");
    assert_eq!((&blocked.unwrap()["file"], &blocked.unwrap()["line"]), (&"main.tf".into(), &69.into()));
}

#[test]
#[ignore = "needs OpenTofu and Terraform"]
fn a_cluster_with_no_egress_no_admin_and_nodes_that_cannot_join() {
    let expected = [
        "error admin-policy aws_iam_role_policy.just_for_now",
        "error cluster-tag-twice aws_security_group.extra",
        "error flow-blocked aws_route_table.private",
        "error no-admin aws_eks_cluster.main",
        "error nodes-locked-out aws_autoscaling_group.web",
        "error permission-missing aws_iam_role.cluster",
        "warning imdsv1 aws_launch_template.web",
        "warning public-api aws_eks_cluster.main",
        "warning version-aged aws_eks_cluster.main",
    ];
    let [before, _] = assert_found_and_fixed("tofu", "eks-inline", &expected);
    // Only the cluster security group allows this.
    assert_eq!(status(&before, "control plane", "nodes", "TCP 10250"), "open");
}

#[test]
#[ignore = "needs OpenTofu and Terraform"]
fn security_groups_are_traced_through_nested_modules() {
    let expected = ["error flow-blocked module.eks.aws_security_group.node[0]"];
    let [before, after] = assert_found_and_fixed("tofu", "eks-modules", &expected);
    assert_eq!(before["clusters"][0]["nodes"].as_array().unwrap().len(), 2);
    assert_eq!(status(&before, "control plane", "nodes", "TCP 10250"), "open");
    assert_eq!(status(&before, "control plane", "nodes", "TCP 10251"), "blocked");
    assert_ne!(status(&after, "control plane", "nodes", "TCP 10251"), "blocked");
    // The subnets are managed elsewhere.
    assert_eq!(status(&before, "nodes", "anywhere", "all"), "unknown");
}

#[test]
#[ignore = "needs OpenTofu and Terraform"]
fn calico_needs_more_than_tcp_udp_and_icmp() {
    let expected = [
        "error flow-blocked google_compute_network.main",
        "error open-to-world google_compute_firewall.external",
        "warning public-api google_compute_firewall.external",
    ];
    let [before, after] = assert_found_and_fixed("tofu", "gce-calico", &expected);
    assert_eq!(status(&before, "workers", "control plane", "IPIP"), "blocked");
    assert_eq!(status(&after, "workers", "control plane", "IPIP"), "open");
}

#[test]
#[ignore = "needs OpenTofu and Terraform"]
fn handwritten_security_groups_block_what_kops_requires() {
    let expected = [
        // One for each of kops's TCP rules from nodes, and two for the egress that the nodes' group lacks.
        &["error flow-blocked aws_security_group.masters"; 3][..],
        &["error flow-blocked aws_security_group.nodes"; 2],
        &["error kops-deletes aws_vpc.main", "error open-to-world aws_security_group.masters"],
    ];
    assert_found_and_fixed("tofu", "kops-by-hand", &expected.concat());
}

#[test]
#[ignore = "needs OpenTofu and Terraform"]
fn the_gce_example_is_clean_and_removing_any_rule_blocks_a_flow() {
    for spec in yaml_files("examples", "gce") {
        let (project, rendered) = (Project::empty(), Rendered::of_file(&spec));
        for (name, text) in rendered.project.files("out/infra") {
            project.write(&name, text);
        }
        project.write("token_override.tf", "provider \"google\" {\n  access_token = \"none\"\n}\n");
        engines::plan("tofu", &project);
        let audit = || project.run_json(&["audit", "plan.json", "--spec", spec.to_str().unwrap()]);
        assert_eq!(audit().exits(0).findings(), [""; 0]);
        assert_eq!(project.run_json(&["audit", "plan.json"]).exits(0).findings(), [""; 0]);

        let plan: Value = serde_json::from_str(&project.read("plan.json")).unwrap();
        let changes = plan["resource_changes"].as_array().unwrap().iter().enumerate();
        let rules: Vec<_> =
            changes.filter(|(_, change)| change["type"] == "google_compute_firewall").collect();
        assert!(rules.len() > 4);
        for (index, rule) in rules {
            let mut rest = plan.clone();
            rest["resource_changes"].as_array_mut().unwrap().remove(index);
            project.write("plan.json", rest.to_string());
            let found = findings(&audit().json());
            assert!(found.iter().any(|finding| finding.contains("flow-blocked")), "{}", rule["address"]);
        }
    }
}

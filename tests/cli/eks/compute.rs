//! Fargate, Auto Mode and Karpenter, and the resources that each adds or replaces.

use super::{CLUSTER, render, spec};
use crate::support::{Rendered, assert_has, assert_lacks};

const ON_FARGATE: &str = "fargate: {system: {selectors: [{namespace: kube-system}]}}";

fn addons(rendered: &Rendered) -> Vec<&str> {
    let mut names: Vec<&str> =
        rendered.all("infra/aws_eks_addon.").map(|it| it.get("addon_name").trim_matches('"')).collect();
    names.sort_unstable();
    names
}

#[test]
fn the_kind_of_compute_determines_the_default_addons() {
    let all = ["coredns", "eks-pod-identity-agent", "kube-proxy", "vpc-cni"];
    for (text, expected) in [
        (ON_FARGATE, &all[..1]),
        ("eks: {autoMode: true}", &[]),
        ("eks: {autoMode: true}\npools: {a: {}}", &all),
        ("pools: {}\naddons: {metrics-server: true}", &all[1..]),
    ] {
        let rendered = render(text);
        assert_eq!(addons(&rendered), expected, "{text}");
        assert_lacks(&rendered.terraform(), &["managed_default"]);
    }
}

#[test]
fn what_runs_on_fargate_waits_for_it_and_uses_irsa() {
    let rendered = render(&format!(
        "{ON_FARGATE}\naddons: {{ebs-csi: true, vpc-cni: true}}
serviceAccounts: [{{name: a, namespace: shop, permissions: [xray]}}]"
    ));
    let dns = rendered.block("infra/aws_eks_addon.coredns");
    assert_has(&dns.text, &["computeType = \"Fargate\"", "aws_eks_fargate_profile.system"]);
    assert_has(&rendered.block("infra/aws_iam_role.addon_ebs_csi").text, &["AssumeRoleWithWebIdentity"]);
    for elsewhere in ["addon_vpc_cni", "account_shop_a"] {
        assert_has(
            &rendered.block(&format!("infra/aws_iam_role.{elsewhere}")).text,
            &["pods.eks.amazonaws.com"],
        );
    }
    assert_has(&rendered.block("infra/aws_iam_role.fargate").text, &["account_id}:fargateprofile/demo/*"]);
}

#[test]
fn pools_and_fargate_or_auto_mode_reach_each_other() {
    let rules = ["eks_group_to_nodes_all", "nodes_to_eks_group_all"];
    for hidden in [ON_FARGATE, "eks: {autoMode: true}"] {
        assert_lacks(&render(hidden).terraform(), &rules);
        let both = render(&format!("{hidden}\npools: {{a: {{}}}}"));
        let [inward, outward] =
            rules.map(|rule| both.block(&format!("infra/aws_vpc_security_group_ingress_rule.{rule}")));
        assert_has(inward.get("referenced_security_group_id"), &["cluster_security_group_id"]);
        assert_has(outward.get("security_group_id"), &["cluster_security_group_id"]);
    }
}

#[test]
fn a_removed_setting_that_the_provider_would_keep_is_rendered_at_its_default() {
    let with = render(
        "eks: {autoMode: true, zonalShift: true, tier: xl}\npools: {a: {repair: true, maxUnavailable: 3}}",
    );
    with.block(CLUSTER).sets(&[("compute_config.node_pools", "[\"general-purpose\", \"system\"]")]);
    let without = with.then(&spec("pools: {a: {}}"));
    without.block(CLUSTER).sets(&[
        ("compute_config.enabled", "false"),
        ("storage_config.block_storage.enabled", "false"),
        ("kubernetes_network_config.elastic_load_balancing.enabled", "false"),
        ("zonal_shift_config.enabled", "false"),
        ("control_plane_scaling_config.tier", "\"standard\""),
    ]);
    let pool = without.block("infra/aws_eks_node_group.managed_a");
    pool.sets(&[("node_repair_config.enabled", "false"), ("update_config.max_unavailable", "1")]);
}

#[test]
fn a_removed_username_is_rendered_as_the_one_that_eks_assigns() {
    let access = |principal: &str, username: &str| {
        format!(
            "pools: {{a: {{}}}}\naccess: [{{principal: 'arn:aws:iam::123456789012:{principal}', role: admin{username}}}]"
        )
    };
    for (principal, entry, assigned) in [
        ("role/support", "role_support", "sts::123456789012:assumed-role/support/{{SessionName}}"),
        ("user/ada", "user_ada", "iam::123456789012:user/ada"),
    ] {
        assert_lacks(&render(&access(principal, "")).terraform(), &["user_name"]);
        let without = render(&access(principal, ", username: support")).then(&spec(&access(principal, "")));
        let entry = without.block(&format!("infra/aws_eks_access_entry.{entry}_123456789012"));
        entry.sets(&[("user_name", &format!("\"arn:aws:{assigned}\""))]);
    }
}

#[test]
fn karpenter_gets_no_more_replicas_than_it_has_nodes() {
    for (home, replicas) in [("size: 1", 1), ("size: 5", 2)] {
        let rendered = render(&format!("pools: {{home: {{{home}}}, apps: {{karpenter: true, spot: true}}}}"));
        let values = rendered.block("kubernetes/helm_release.karpenter").get("values");
        assert_has(values, &[&format!("replicas = {replicas}")]);
        // Karpenter handles interruptions itself, and its pool has no Auto Scaling group.
        assert_lacks(&rendered.terraform(), &["termination-handler", "aws_autoscaling_group"]);
    }
}

#[test]
fn aws_auth_maps_every_kind_of_node() {
    let rendered = render(&format!(
        "{ON_FARGATE}\neks: {{authentication: configMap}}\naddons: {{karpenter: true}}
access: [{{principal: 'arn:aws:iam::123456789012:role/path/theirs', nodes: true}}]"
    ));
    let nodes = rendered.block("infra/output.node_role_arns").get("value");
    assert_has(nodes, &["aws_iam_role.karpenter_nodes.arn", ":role/theirs"]);
    assert_has(&rendered.files["kubernetes/access.tf"], &["local.fargate_rows", "system:node-proxier"]);
    assert_lacks(&rendered.files["kubernetes/access.tf"], &["theirs"]);
}

#[test]
fn a_taint_for_karpenter_has_no_empty_value() {
    let rendered =
        render("pools: {home: {}, apps: {karpenter: true, taints: [{key: a, effect: NoSchedule}]}}");
    let values = rendered.block("kubernetes/helm_release.karpenter_pools").get("values");
    assert_has(values, &["NoSchedule"]);
    assert_lacks(values, &["\"\""]);
}

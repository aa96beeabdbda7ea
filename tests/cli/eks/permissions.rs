//! Ready-made permissions, statements, and access policies.

use super::render;
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_ready_made_set_is_what_the_addon_of_that_name_gets() {
    let rendered = render(
        "addons: {external-dns: true, ebs-csi: {permissions: [ebs-csi]}}
pools: {a: {permissions: [external-dns]}}
serviceAccounts: [{name: a, namespace: a, permissions: [external-dns, ebs-csi]}]",
    );
    let policy = |stem: &str| rendered.block(&format!("infra/aws_iam_role_policy.{stem}")).get("policy");
    assert_eq!([policy("managed_a"), policy("account_a_a")], [policy("addon_external_dns"); 2]);
    let attached =
        |stem: &str| rendered.block(&format!("infra/aws_iam_role_policy_attachment.{stem}")).get("for_each");
    assert_eq!(attached("account_a_a"), attached("addon_ebs_csi"));
}

#[test]
fn an_autoscaler_of_your_own_finds_the_pools_and_keeps_their_size() {
    let rendered = render(
        "serviceAccounts: [{name: a, namespace: a, permissions: [cluster-autoscaler]}]
pools: {a: {managed: false, size: {min: 1, desired: 2, max: 3}, scalingGroup: {tags: {k8s.io/cluster-autoscaler/demo: mine}}}}",
    );
    let group = rendered.block("infra/aws_autoscaling_group.pool_a");
    assert_has(
        &group.text,
        &["k8s.io/cluster-autoscaler/enabled", "\"mine\"", "ignore_changes = [desired_capacity]"],
    );
    assert_eq!(group.text.matches("k8s.io/cluster-autoscaler/demo").count(), 1);
}

#[test]
fn a_statement_can_deny_except_and_test() {
    let rendered = render(
        "pools: {a: {statements: [{description: Stays, effect: deny, exceptActions: ['iam:*'], exceptResources: ['arn:aws:s3:::a'],
  conditions: {StringLike: {'s3:prefix': ['${aws:username}/*', b]}, Bool: {'aws:SecureTransport': false}}}]}}",
    );
    let policy: String =
        rendered.block("infra/aws_iam_role_policy.managed_a").get("policy").split_whitespace().collect();
    let parts = [
        r#"Effect="Deny"NotAction="iam:*"NotResource="arn:aws:s3:::a""#,
        r#""s3:prefix"=["$${aws:username}/*","b"]"#,
        r#"Bool={"aws:SecureTransport"="false"}"#,
    ];
    assert_has(&policy, &parts);
}

#[test]
fn a_pattern_of_namespaces_is_granted_and_not_made() {
    let rendered = render(
        "eks: {authentication: both}
access: [{principal: 'arn:aws:iam::123456789012:role/a', role: view, policies: [AmazonEKSViewPolicy, AmazonEKSAdminViewPolicy], namespaces: ['dev-*']}]",
    );
    let associations: Vec<_> = rendered.all("infra/aws_eks_access_policy_association.").collect();
    assert_eq!(associations.len(), 2);
    for one in associations {
        one.sets(&[("access_scope.namespaces", "[\"dev-*\"]")]);
    }
    assert_lacks(&rendered.terraform(), &["kubernetes_namespace_v1", "role_binding"]);
}

#[test]
fn irsa_registers_the_issuer_before_anything_uses_it() {
    render("eks: {autoMode: true, identity: irsa}").block("infra/aws_iam_openid_connect_provider.cluster");
}

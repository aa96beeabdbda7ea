//! Access entries, aws-auth and RBAC.

use super::{CLUSTER, render};
use crate::support::{assert_has, assert_lacks};

const IAM: &str = "arn:aws:iam::123456789012";

#[test]
fn the_mode_decides_where_people_and_nodes_are_mapped() {
    let modes = [
        ("accessEntries", "API", 2, 0),
        ("both", "API_AND_CONFIG_MAP", 2, 1),
        ("configMap", "CONFIG_MAP", 0, 1),
    ];
    for (mode, name, entries, maps) in modes {
        let rendered =
            render(&format!("eks: {{authentication: {mode}}}\npools: {{a: {{}}, b: {{managed: false}}}}"));
        rendered.block(CLUSTER).sets(&[("access_config.authentication_mode", &format!("\"{name}\""))]);
        // EKS creates a managed pool's entry itself.
        assert_eq!(rendered.all("infra/aws_eks_access_entry.").count(), entries);
        assert_eq!(rendered.all("kubernetes/kubernetes_config_map_v1.").count(), maps);
    }
}

#[test]
fn the_creator_is_an_admin_only_if_none_is_named() {
    for (text, expected) in [("", "false"), ("access: []", "true"), ("eks: {creatorAdmin: true}", "true")] {
        render(text)
            .block(CLUSTER)
            .sets(&[("access_config.bootstrap_cluster_creator_admin_permissions", expected)]);
    }
}

#[test]
fn a_roles_path_is_kept_in_its_entry_and_stripped_in_aws_auth() {
    for path in ["teams", "aws-reserved/sso.amazonaws.com/eu-west-1"] {
        let rendered = render(&format!(
            "eks: {{authentication: both}}
pools: {{a: {{managed: false, role: '{IAM}:role/{path}/nodes'}}}}
access:
  - {{principal: '{IAM}:role/{path}/ops', role: admin}}
  - {{principal: '{IAM}:user/people/zoe', role: view}}
  - {{principal: {{terraform: local.role}}, role: view}}"
        ));
        assert_has(&rendered.files["infra/access.tf"], &[&format!("role/{path}/ops"), "= local.role"]);
        assert_has(&rendered.files["infra/pool-a.tf"], &[&format!("role/{path}/nodes")]);
        let aws_auth = [&rendered.files["kubernetes/access.tf"], &rendered.files["infra/outputs.tf"]];
        let aws_auth = aws_auth.map(String::as_str).concat();
        assert_has(
            &aws_auth,
            &[":role/ops\"", ":role/nodes\"", ":user/people/zoe\"", "replace(local.role, "],
        );
        assert_lacks(&aws_auth, &[path]);
    }
}

#[test]
fn aws_auth_lists_every_pool_including_managed_ones() {
    for mode in ["configMap", "both"] {
        let rendered =
            render(&format!("eks: {{authentication: {mode}}}\npools: {{a: {{}}, b: {{managed: false}}}}"));
        let roles = rendered.block("infra/output.node_role_arns").get("value");
        assert_has(roles, &["aws_iam_role.managed_a.arn", "aws_iam_role.pool_b.arn"]);
        let rows = ["local.infra.node_role_arns", "system:node:{{EC2PrivateDNSName}}", "system:nodes"];
        assert_has(&rendered.files["kubernetes/access.tf"], &rows);
    }
}

#[test]
fn pools_that_share_a_role_share_its_entry() {
    let pool = format!("{{managed: false, role: '{IAM}:role/nodes'}}");
    let rendered = render(&format!("pools: {{a: {pool}, b: {pool}}}"));
    assert_eq!(rendered.terraform().matches("EC2_LINUX").count(), 1);
}

#[test]
fn each_level_has_its_policy_and_its_binding() {
    let levels = [
        ("admin", "", "ClusterAdmin", "system:masters", None),
        ("edit", "", "Edit", "terrakeel:edit", Some("kubernetes_cluster_role_binding_v1.edit")),
        ("view", "", "View", "terrakeel:view", Some("kubernetes_cluster_role_binding_v1.view")),
        (
            "admin",
            "namespaces: [shop]",
            "Admin",
            "terrakeel:admin:shop",
            Some("kubernetes_role_binding_v1.admin_shop"),
        ),
        (
            "view",
            "namespaces: [shop]",
            "View",
            "terrakeel:view:shop",
            Some("kubernetes_role_binding_v1.view_shop"),
        ),
    ];
    for (level, scope, policy, group, binding) in levels {
        let rendered = render(&format!(
            "eks: {{authentication: both}}\naccess: [{{principal: '{IAM}:role/a', role: {level}, {scope}}}]"
        ));
        rendered.block("infra/aws_eks_access_policy_association.role_a_123456789012").sets(&[
            ("policy_arn", &format!("\"arn:aws:eks::aws:cluster-access-policy/AmazonEKS{policy}Policy\"")),
            ("access_scope.type", if scope.is_empty() { "\"cluster\"" } else { "\"namespace\"" }),
        ]);
        assert_has(&rendered.files["kubernetes/access.tf"], &[&format!("[\"{group}\"]")]);
        assert_eq!(rendered.terraform().matches("role_binding_v1").count(), usize::from(binding.is_some()));
        if let Some(binding) = binding {
            let names =
                [("role_ref.name", &*format!("\"{level}\"")), ("subject.name", &format!("\"{group}\""))];
            rendered.block(&format!("kubernetes/{binding}")).sets(&names);
        }
    }
}

#[test]
fn named_namespaces_are_created_unless_kubernetes_has_them() {
    let rendered = render(&format!(
        "access: [{{principal: '{IAM}:role/a', role: edit, namespaces: [default, kube-system, shop]}}]"
    ));
    assert_eq!(rendered.addresses("kubernetes/kubernetes_"), ["kubernetes/kubernetes_namespace_v1.shop"]);
}

#[test]
fn a_principal_has_one_entry_with_the_grants_of_all_its_lines_in_any_order() {
    let mut lines = ["role: view", "role: edit, namespaces: [a]", "role: edit, namespaces: [b]"]
        .map(|grant| format!("{{principal: '{IAM}:role/team', {grant}}}"));
    let spec = |lines: &[String]| {
        render(&format!("eks: {{authentication: both, creatorAdmin: true}}\naccess: [{}]", lines.join(", ")))
    };
    let rendered = spec(&lines);
    assert_eq!(rendered.all("infra/aws_eks_access_entry.").count(), 1);
    let strongest = "aws_eks_access_policy_association.role_team_123456789012";
    rendered.block(&format!("infra/{strongest}")).sets(&[("access_scope.namespaces", "[\"a\", \"b\"]")]);
    rendered
        .block(&format!("infra/{strongest}_amazoneksviewpolicy"))
        .sets(&[("access_scope.type", "\"cluster\""), ("depends_on", &format!("[{strongest}]"))]);
    let groups = "[\"terrakeel:edit:a\", \"terrakeel:edit:b\", \"terrakeel:view\"]";
    assert_has(&rendered.files["kubernetes/access.tf"], &[groups]);
    lines.reverse();
    assert_eq!(spec(&lines).terraform(), rendered.terraform());
}

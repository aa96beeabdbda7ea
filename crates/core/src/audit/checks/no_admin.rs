//! An EKS cluster that nobody can administer.

use crate::audit::aws::eks::{aws_auth_config_maps, aws_auth_entries};
use crate::audit::aws::{EksCluster, modules};
use crate::audit::{Check, Findings, Fix, InUp, Inventory, Resource, Target, Tracer, reference};
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Block, Object, code};
use crate::platform::aws::MASTERS;

pub const CHECK: Check = Check {
    code: Code::NoAdmin,
    description: "Nobody can administer the cluster. `check` and `up` also report this code if the spec or a \
                  plan leaves no admin.",
    remedy: "Grant at least one IAM role or user admin access. In a spec, keep an entry under `access` \
             with `role: admin` and no `namespaces`.",
    severity: Severity::Error,
    in_up: InUp::Omitted,
    find,
};

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in inventory.eks.iter().filter(|cluster| !may_have_admin(inventory, cluster)) {
        let message = "nobody is an admin\nThe creator is not one, and nothing here grants admin access.";
        findings.add(&cluster.resource.address, message, fix(&inventory.tracer, cluster.resource));
    }
}

fn may_have_admin<'d>(inventory: &Inventory<'d>, cluster: &EksCluster<'d>) -> bool {
    // In an `access_config` block, this defaults to false.
    const CREATOR: &str = "access_config.0.bootstrap_cluster_creator_admin_permissions";
    let grants_admin_policy = |association: &Resource| {
        association.text("policy_arn").is_none_or(|arn| arn.ends_with("/AmazonEKSClusterAdminPolicy"))
            && association.text("access_scope.0.type") != Some("namespace")
    };
    // RBAC may bind any of its groups to cluster-admin.
    let has_groups = |entry: &Resource| {
        entry.text("type").is_none_or(|kind| kind == "STANDARD")
            && !entry.texts("kubernetes_groups").is_empty()
    };
    let has_masters = |map: &Resource| {
        ["mapRoles", "mapUsers"]
            .iter()
            .any(|key| aws_auth_entries(map, key, MASTERS).is_none_or(|entries| !entries.is_empty()))
    };
    let children = |kinds| cluster.children(&inventory.tracer, kinds).into_iter();
    cluster.authentication_mode() == "CONFIG_MAP"
        || *cluster.resource.get(CREATOR) == true
        || cluster.resource.is_unknown(CREATOR)
        || children(&["aws_eks_access_policy_association"]).any(grants_admin_policy)
        || children(&["aws_eks_access_entry"]).any(has_groups)
        || aws_auth_config_maps(inventory.document).into_iter().any(has_masters)
}

fn fix(tracer: &Tracer, cluster: &Resource) -> Fix {
    const NOTE: &str = "Replace this with your own role.";
    const ROLE: &str = "arn:aws:iam::123456789012:role/admin";
    const POLICY: &str = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy";
    let grant =
        Object::new().set("policy_arn", POLICY).set("access_scope", Object::new().set("type", "cluster"));
    let entry = Object::new()
        .note(NOTE)
        .set("principal_arn", ROLE)
        .set("policy_associations", Object::new().set("admin", grant));
    if let Some(fix) = modules::merge(tracer, cluster, "", "access_entries", ("admin", entry.into())) {
        return fix;
    }
    let cluster_name = reference(&cluster.module, &Target::Resource(cluster), "name");
    let entry = Block::resource("aws_eks_access_entry", "admin")
        .set("cluster_name", cluster_name.clone())
        .note(NOTE)
        .set("principal_arn", ROLE);
    let association = Block::resource("aws_eks_access_policy_association", "admin")
        .set("cluster_name", cluster_name)
        .set("principal_arn", code("aws_eks_access_entry.admin.principal_arn"))
        .set("policy_arn", POLICY)
        .nest(Block::new("access_scope").set("type", "cluster"));
    Fix::add(&cluster.module, [entry, association])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    const NO_ADMIN: [&str; 1] = ["Error aws_eks_cluster.main"];

    fn cluster(creator_is_admin: bool) -> serde_json::Value {
        let access = json!({
            "authentication_mode": "API",
            "bootstrap_cluster_creator_admin_permissions": creator_is_admin,
        });
        eks(json!({ "aws_eks_cluster.main": { "access_config": [access] } }))
    }

    #[test]
    fn the_creator_counts_unless_access_config_excludes_it() {
        assert_eq!(findings(&audit_state(&CHECK, &eks(json!({})))), NONE);
        assert_eq!(findings(&audit_state(&CHECK, &cluster(true))), NONE);
        assert_eq!(findings(&audit_state(&CHECK, &cluster(false))), NO_ADMIN);
    }

    #[test]
    fn the_admin_policy_counts_only_with_cluster_scope() {
        for (scope, expected) in [("cluster", &NONE[..]), ("namespace", &NO_ADMIN)] {
            let association = json!({ "aws_eks_access_policy_association.ops": {
                "cluster_name": "demo",
                "policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
                "access_scope": [{ "type": scope }],
            } });
            assert_eq!(findings(&audit_state(&CHECK, &with(cluster(false), association))), expected);
        }
    }
}

//! Nodes that have administrator permissions in the cloud.

use crate::audit::aws::{Policy, modules};
use crate::audit::gce::GceCluster;
use crate::audit::{Answer, Check, Findings, Fix, InUp, Inventory, Link, SERVICE_ACCOUNT};
use crate::diagnostic::{Code, Severity};
use crate::hcl::Object;

pub const CHECK: Check = Check {
    code: Code::AdminPolicy,
    description: "The IAM role or service account of nodes has administrator permissions.",
    remedy: "Replace the administrator policy or role with the permissions that the nodes need, and give \
             pods roles of their own.",
    severity: Severity::Error,
    in_up: InUp::Warns,
    find,
};

fn find(inventory: &Inventory, findings: &mut Findings) {
    for group in
        inventory.eks.iter().flat_map(|cluster| &cluster.node_groups).chain(inventory.self_built_nodes())
    {
        on_aws(inventory, &group.role, findings);
    }
    for (_, role) in inventory.kops.iter().flat_map(|cluster| &cluster.roles) {
        on_aws(inventory, role, findings);
    }
    if let Some(cluster) = &inventory.gce {
        on_gce(inventory, cluster, findings);
    }
}

fn on_aws<'d>(inventory: &Inventory<'d>, roles: &Link<'d>, findings: &mut Findings) {
    let on_role = |(role, is_used): (_, &Answer)| {
        let is_used = *is_used;
        inventory.policies.on(role).map(move |attachment| (attachment, attachment.exists.and(is_used)))
    };
    for (attachment, applies) in roles.targets.iter().flat_map(on_role) {
        let (resource, policy) = (attachment.resource, &attachment.policy);
        match applies.and(Answer::from(policy.is_admin()).or_unknown_if(matches!(policy, Policy::Unknown))) {
            Answer::Yes => {}
            Answer::Unknown => {
                findings.add_unknown(format!("whether {} makes nodes administrators", resource.address));
                continue;
            }
            Answer::No => continue,
        }
        let grant =
            if let Policy::AwsManaged(name) = policy { name } else { "every action on every resource" };
        let fix = if resource.kind == "aws_iam_role" {
            let note = "# Attach only what nodes need, with aws_iam_role_policy_attachment.";
            Fix::set(&resource.address, &format!("{note}\nmanaged_policy_arns = null"))
        } else {
            let note = format!("Remove the entry {} and keep the others.", resource.key);
            let argument = modules::additional_policies(resource);
            let fix = modules::set(&inventory.tracer, resource, &note, &[(argument, Object::new().into())]);
            fix.unwrap_or_else(|| Fix::delete(resource))
        };
        findings.add(&resource.address, message(grant, "account"), fix);
    }
}

fn on_gce(Inventory { document, tracer, .. }: &Inventory, cluster: &GceCluster, findings: &mut Findings) {
    for grant in document.all("google_project_iam_member") {
        let Some(role @ ("roles/owner" | "roles/editor")) = grant.text("role") else { continue };
        let member = match grant.text("member") {
            Some(member) => {
                Link::to(tracer.look_up(member.trim_start_matches("serviceAccount:"), SERVICE_ACCOUNT))
            }
            None => tracer.follow(grant, "member", SERVICE_ACCOUNT),
        };
        let accounts = cluster.instances.iter().map(|instances| &instances.service_account);
        match Answer::any(accounts.map(|account| account.intersects(&member))) {
            Answer::Yes => findings.add(&grant.address, message(role, "project"), Fix::delete(grant)),
            Answer::Unknown => findings.add_unknown(format!("whether {} grants nodes {role}", grant.address)),
            Answer::No => {}
        }
    }
}

fn message(grant: &str, scope: &str) -> String {
    format!("nodes are granted {grant}\nAny pod that gets its node's credentials controls the {scope}.")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    #[test]
    fn an_admin_policy_is_reported_only_on_a_node_role() {
        for (role, policy, expected) in [
            ("nodes", "AdministratorAccess", 1),
            ("nodes", "AmazonEKSWorkerNodePolicy", 0),
            ("deployer", "AdministratorAccess", 0),
        ] {
            let attachment =
                json!({ "role": role, "policy_arn": format!("arn:aws:iam::aws:policy/{policy}") });
            let state = eks(json!({ "aws_iam_role_policy_attachment.a": attachment }));
            assert_eq!(audit_state(&CHECK, &state).findings.len(), expected, "{policy} on {role}");
        }
    }

    #[test]
    fn an_inline_policy_that_allows_everything_is_reported_on_kops() {
        let policy =
            json!({ "Statement": { "Effect": "Allow", "Action": "*", "Resource": "*" } }).to_string();
        let state = kops(json!({
            "aws_iam_instance_profile.nodes": { "role": "nodes" },
            "aws_iam_role_policy.all": { "role": "nodes", "policy": policy },
        }));
        assert_eq!(findings(&audit_state(&CHECK, &state)), ["Error aws_iam_role_policy.all"]);
    }

    #[test]
    fn the_owner_and_editor_roles_are_reported_on_compute_engine() {
        for (role, expected) in [("roles/owner", 1), ("roles/editor", 1), ("roles/viewer", 0)] {
            let grant = json!({ "role": role, "member": "serviceAccount:nodes@example.com" });
            let state = gce(json!({ "google_project_iam_member.nodes": grant }));
            assert_eq!(audit_state(&CHECK, &state).findings.len(), expected, "{role}");
        }
    }
}

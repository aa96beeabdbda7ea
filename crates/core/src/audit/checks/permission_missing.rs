//! IAM roles that lack a required action, or that cannot be assumed.

use serde_json::{Value, json};

use crate::audit::aws::{EksCluster, KopsCluster, Policy, modules};
use crate::audit::{
    Answer, Check, Findings, Fix, InUp, Inventory, Link, ROLE, Resource, Target, Tracer, reference, value,
};
use crate::cluster::{Peer, names};
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Block, Object, list};
use crate::platform::aws::render::iam;
use crate::platform::{eks, kops};
use crate::requirements::Role;
use crate::requirements::essentials::{self, Essential};
use crate::spec::Verdict;

pub const CHECK: Check = Check {
    code: Code::PermissionMissing,
    description: "An IAM role lacks an action that the cluster requires, or does not trust the service that \
                  assumes it. It is a warning if the cluster runs without the action.",
    remedy: "Add the statement, policy or trust that the finding shows. `terrakeel explain iam` says what \
             needs each permission.",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

const ASSUME: &str = "sts:AssumeRole";

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in &inventory.eks {
        on_eks(inventory, cluster, findings);
        for role in cluster.spec.into_iter().flat_map(eks::requirements::roles) {
            compare_with_spec(inventory, &role, findings);
        }
    }
    if let Some(KopsCluster { roles, spec, .. }) = &inventory.kops {
        for (peer, role) in roles {
            require_trust(role, "ec2", &[ASSUME], findings);
            if *peer == Peer::ControlPlane {
                require_actions(inventory, role, &essentials::KOPS_CONTROL_PLANE, findings);
            } else if spec.is_some() {
                require_actions(inventory, role, &essentials::KOPS_NODE, findings);
            } else if inventory.policies.allow(role, essentials::KOPS_NODE.actions[0]) != Answer::Yes {
                // It depends on the release of kops, the pod network and the instance types.
                let (role, action) =
                    (role.possible().next().map_or("a role", Target::name), essentials::KOPS_NODE.actions[0]);
                findings.add_unknown(format!("whether {role} needs {action}, which it may lack"));
            }
        }
        for role in spec.iter().flat_map(|spec| kops::requirements::roles(spec)) {
            compare_with_spec(inventory, &role, findings);
        }
    }
}

fn on_eks<'d>(inventory: &Inventory<'d>, cluster: &EksCluster<'d>, findings: &mut Findings) {
    let cluster_role = inventory.tracer.follow(cluster.resource, "role_arn", ROLE);
    let mut assumption = vec![ASSUME];
    if cluster.has_auto_mode() {
        assumption.push("sts:TagSession");
        for actions in [&essentials::AUTO_COMPUTE, &essentials::AUTO_NETWORKING] {
            require_actions(inventory, &cluster_role, actions, findings);
        }
        for actions in [&essentials::AUTO_STORAGE, &essentials::AUTO_BALANCING] {
            check_actions(inventory, &cluster_role, actions, Severity::Warning, findings);
        }
    }
    require_trust(&cluster_role, "eks", &assumption, findings);
    require_actions(inventory, &cluster_role, &essentials::CONTROL_PLANE, findings);

    let cni = if cluster.has_ipv6_pods() { &essentials::IPV6_CNI } else { &essentials::CNI };
    let mut node_actions = vec![&essentials::KUBELET, &essentials::IMAGES];
    if let Some(role) = own_cni_role(inventory) {
        require_actions(inventory, &role, cni, findings);
    } else if cni_needs_node_role(inventory, cluster, cni) {
        node_actions.push(cni);
    }
    for group in cluster.node_groups.iter().filter(|group| !group.role.is_empty()) {
        let (service, required) = if group.is_fargate() {
            ("eks-fargate-pods", &[&essentials::FARGATE_IMAGES][..])
        } else if group.is_auto_mode() {
            check_actions(
                inventory,
                &group.role,
                &essentials::AUTO_POD_IDENTITY,
                Severity::Warning,
                findings,
            );
            ("ec2", &[&essentials::IMAGES][..])
        } else {
            ("ec2", &node_actions[..])
        };
        require_trust(&group.role, service, &[ASSUME], findings);
        for actions in required {
            require_actions(inventory, &group.role, actions, findings);
        }
    }
}

fn cni_addon<'d>(inventory: &Inventory<'d>) -> Option<&'d Resource> {
    inventory.document.all("aws_eks_addon").find(|addon| addon.text("addon_name") == Some("vpc-cni"))
}

fn own_cni_role<'d>(inventory: &Inventory<'d>) -> Option<Link<'d>> {
    let mut associations = inventory.document.all("aws_eks_pod_identity_association");
    let association = associations.find(|one| one.text("service_account") == Some("aws-node"));
    let paths = ["service_account_role_arn", "pod_identity_association.0.role_arn", "role_arn"];
    let sources = cni_addon(inventory).into_iter().chain(association);
    sources.map(|source| inventory.tracer.follow_first(source, &paths, ROLE)).find(|role| !role.is_empty())
}

fn cni_needs_node_role(inventory: &Inventory, cluster: &EksCluster, cni: &Essential) -> bool {
    if cni_addon(inventory).is_none() && *cluster.resource.get("bootstrap_self_managed_addons") == false {
        return false;
    }
    // With IRSA, an annotation that no plan shows can give the CNI any other role that has its permissions.
    let node_roles: Link = cluster.node_groups.iter().map(|group| group.role.clone()).collect();
    let may_be_annotated = |role: Target| {
        node_roles.contains(&role) == Answer::No
            && inventory.policies.allow(&Link::to(role), cni.actions[0]) == Answer::Yes
    };
    !inventory.document.has("aws_iam_openid_connect_provider")
        || !inventory.document.all("aws_iam_role").map(Target::Resource).any(may_be_annotated)
}

fn require_actions(inventory: &Inventory, roles: &Link, required: &Essential, findings: &mut Findings) {
    check_actions(inventory, roles, required, Severity::Error, findings);
}

fn check_actions(
    inventory: &Inventory,
    roles: &Link,
    required: &Essential,
    severity: Severity,
    findings: &mut Findings,
) {
    let (mut missing, mut has_unknown) = (Vec::new(), false);
    for action in required.actions {
        match inventory.policies.allow(roles, action) {
            Answer::No => missing.push(*action),
            Answer::Unknown => has_unknown = true,
            Answer::Yes => {}
        }
    }
    let (component, consequence) = (required.purpose.component, required.purpose.without);
    let role = roles.first_certain().or(roles.possible().next());
    if let Some(role) = role
        && !missing.is_empty()
    {
        let fix = if required.policy.is_empty() {
            add_inline_policy(&inventory.tracer, role, component, &missing)
        } else {
            let partition =
                role.resource().and_then(|role| role.text("arn")?.split(':').nth(1)).unwrap_or("aws");
            attach_policy(
                &inventory.tracer,
                role,
                &format!("arn:{partition}:iam::aws:policy/{}", required.policy),
            )
        };
        let missing = missing.join(", ");
        let message = format!(
            "the role lacks actions that {component} requires: {missing}\nWithout them, {consequence}."
        );
        findings.add_as(severity, role.name(), message, fix);
    } else if has_unknown {
        let role = role.map_or("a role", Target::name);
        findings.add_unknown(format!("whether {role} has the permissions that {component} requires"));
    }
}

/// Warns of anything that the spec gives a rendered role and the document does not.
fn compare_with_spec(inventory: &Inventory, expected: &Role, findings: &mut Findings) {
    let role = inventory.document.root_resource(&format!("aws_iam_role.{}", expected.resource_name));
    let Some(role) = role.filter(|role| !findings.has_any_for(&role.address)) else { return };
    let (link, role) = (Link::to_resource(role), Target::Resource(role));
    let mut warn = |missing: &str, reason: &str, fix| {
        let message = format!("the role lacks {missing}\n{}.", reason.trim_end_matches('.'));
        findings.add_as(Severity::Warning, role.name(), message, fix);
    };
    for grant in
        expected.grants.iter().filter(|grant| grant.verdict == Verdict::Allow && !grant.excepts_actions)
    {
        let actions = grant.actions.iter().map(String::as_str);
        let missing: Vec<&str> =
            actions.filter(|action| inventory.policies.allow(&link, action) == Answer::No).collect();
        if let Some(first) = missing.first() {
            let fix = add_inline_policy(&inventory.tracer, &role, &first.replace(':', " "), &missing);
            warn(&missing.join(", "), &grant.reason, fix);
        }
    }
    for policy in &expected.policies {
        let Some(arn) = policy.arn.literal() else { continue };
        let Some(name) = Policy::aws_managed_name(arn) else { continue };
        let may_be_attached = inventory.policies.on(&role).any(|attachment| match &attachment.policy {
            Policy::AwsManaged(attached) => attached == name,
            Policy::Document(_) => false,
            Policy::Unknown => true,
        });
        if !may_be_attached {
            warn(arn, policy.reason, attach_policy(&inventory.tracer, &role, arn));
        }
    }
}

/// `service` is the first label of a service principal, such as `ec2`.
fn require_trust(roles: &Link, service: &str, actions: &[&str], findings: &mut Findings) {
    let trusts_service = |statement: &Value| {
        statement["Principal"] == "*"
            || value::texts(&statement["Principal"]["Service"])
                .any(|name| name.starts_with(&format!("{service}.")))
    };
    for role in roles.managed() {
        let trust = Policy::parse(role, "assume_role_policy");
        let statements: Vec<&Value> = trust.statements("Allow").filter(|one| trusts_service(one)).collect();
        let granted = Policy::Document(json!({ "Statement": statements }));
        let lacks = |action: &&&str| granted.allows(action) == Answer::No;
        let Some(action) = actions.iter().find(lacks).filter(|_| !matches!(trust, Policy::Unknown)) else {
            continue;
        };
        let principal = format!("{service}.amazonaws.com");
        let what = if *action == ASSUME { String::new() } else { format!(" with {action}") };
        let message = format!("the role does not trust {principal}{what}\nThat service cannot assume it.");
        let statement = Object::new()
            .set("Effect", "Allow")
            .set("Principal", Object::new().set("Service", principal))
            .set("Action", list(actions.iter().copied()));
        let fix =
            Fix::set(&role.address, &format!("assume_role_policy = {}", iam::document(list([statement]))));
        findings.add(&role.address, message, fix);
    }
}

fn attach_policy(tracer: &Tracer, role: &Target, arn: &str) -> Fix {
    let name = Policy::aws_managed_name(arn).unwrap_or(arn);
    if let Some(role) = role.managed()
        && let Some(fix) =
            modules::merge(tracer, role, "", modules::additional_policies(role), (name, arn.into()))
    {
        return fix;
    }
    Fix::add(role.module(), [block_for(role, "aws_iam_role_policy_attachment", name).set("policy_arn", arn)])
}

fn add_inline_policy(tracer: &Tracer, role: &Target, purpose: &str, actions: &[&str]) -> Fix {
    let in_module = Object::new().set("actions", list(actions.iter().copied())).set("resources", list(["*"]));
    if let Some(role) = role.managed()
        && let Some(fix) =
            modules::set(tracer, role, "", &[("iam_role_policy_statements", list([in_module]))])
    {
        return fix;
    }
    let statement = Object::new()
        .set("Effect", "Allow")
        .set("Action", list(actions.iter().copied()))
        .set("Resource", "*");
    let policy =
        block_for(role, "aws_iam_role_policy", purpose).set("policy", iam::document(list([statement])));
    Fix::add(role.module(), [policy])
}

fn block_for(role: &Target, kind: &str, purpose: &str) -> Block {
    let name = role.resource().map_or("role", |role| &role.name);
    Block::resource(kind, &names::identifier(&format!("{name} {purpose}")))
        .set("role", reference(role.module(), role, "name"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::testing::*;

    fn with_node_policy(statements: &Value) -> Value {
        let policy = json!({ "Statement": statements }).to_string();
        eks(json!({ "aws_iam_role_policy.nodes": { "role": "nodes", "policy": policy } }))
    }

    fn allow_all() -> Value {
        json!({ "Effect": "Allow", "Action": ["ec2:*", "ecr:*", "eks:*"], "Resource": "*" })
    }

    #[test]
    fn a_node_role_with_no_policies_gets_one_fix_for_each_component() {
        let report = audit_state(&CHECK, &eks(json!({})));
        assert_eq!(findings(&report), ["Error aws_iam_role.nodes"; 3]);
        assert!(report.findings[0].fix.hcl.contains("arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"));
        assert_eq!(findings(&audit_state(&CHECK, &with_node_policy(&allow_all()))), NONE);
    }

    #[test]
    fn only_an_unconditional_deny_overrides_an_allow() {
        let mut deny = json!({ "Effect": "Deny", "Action": "ecr:*", "Resource": "*" });
        let report = audit_state(&CHECK, &with_node_policy(&json!([allow_all(), deny])));
        assert_eq!(findings(&report), ["Error aws_iam_role.nodes"]);
        deny["Condition"] = json!({ "Bool": { "aws:SecureTransport": "false" } });
        assert_eq!(findings(&audit_state(&CHECK, &with_node_policy(&json!([allow_all(), deny])))), NONE);
    }

    #[test]
    fn a_node_role_must_trust_ec2() {
        for (service, expected) in [("ec2.amazonaws.com", 0), ("eks.amazonaws.com", 1)] {
            let trust = json!({ "Statement": { "Effect": "Allow", "Action": ASSUME, "Principal": { "Service": service } } });
            let role = json!({ "aws_iam_role.nodes": { "assume_role_policy": trust.to_string() } });
            let report = audit_state(&CHECK, &with(with_node_policy(&allow_all()), role));
            assert_eq!(report.findings.len(), expected, "{service}");
        }
    }

    #[test]
    fn a_policy_that_is_known_only_after_apply_gives_an_unknown() {
        let plan = eks(json!({ "aws_iam_role_policy.nodes": { "role": "nodes", "policy": UNKNOWN } }));
        let report = audit_plan(&CHECK, &plan);
        assert_eq!(findings(&report), NONE);
        assert!(report.unknowns.iter().any(|question| question.contains("aws_iam_role.nodes")));
    }

    #[test]
    fn auto_mode_needs_its_policies_and_tagged_sessions() {
        let audit = |policies: &[&str], actions: Value| {
            let trust = json!({ "Statement": { "Effect": "Allow", "Action": actions, "Principal": { "Service": "eks.amazonaws.com" } } });
            let arns: Vec<_> = policies
                .iter()
                .map(|name| format!("arn:aws:iam::aws:policy/AmazonEKS{name}Policy"))
                .collect();
            let changes = json!({
                "aws_eks_cluster.main": { "role_arn": "arn:c", "compute_config": [{ "enabled": true }] },
                "aws_iam_role.cluster": { "arn": "arn:c", "managed_policy_arns": arns, "assume_role_policy": trust.to_string() },
            });
            audit_state(&CHECK, &with(with_node_policy(&allow_all()), changes)).findings.len()
        };
        let all = ["Cluster", "Compute", "Networking", "BlockStorage", "LoadBalancing"];
        assert_eq!(audit(&all, json!([ASSUME, "sts:TagSession"])), 0);
        assert_eq!(audit(&all, json!(ASSUME)), 1);
        assert_eq!(audit(&all[..1], json!("sts:*")), 4);
    }

    #[test]
    fn a_new_role_is_found_by_an_arn_that_was_built_from_its_name() {
        let plan = eks(json!({ "aws_iam_role.nodes": { "arn": COMPUTED } }));
        assert_eq!(findings(&audit_plan(&CHECK, &plan)), ["Error aws_iam_role.nodes"; 3]);
    }

    #[test]
    fn what_kops_nodes_need_is_unknown_without_a_spec() {
        let role =
            json!({ "aws_iam_role.a": { "name": "a" }, "aws_iam_instance_profile.nodes": { "role": "a" } });
        let report = audit_state(&CHECK, &kops(role));
        assert_eq!((report.findings.len(), report.unknowns.len()), (0, 1));
    }
}

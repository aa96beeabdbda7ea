//! IAM roles and their policies.

use super::providers;
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::aws::{ACCOUNT, Arn, Base};
use crate::render::output;
use crate::requirements::{Grant, PodRole, Role, Trust};
use crate::spec::{Identity, Reference, Verdict};

const ATTACHMENT: &str = "aws_iam_role_policy_attachment";
const INLINE_POLICY: &str = "aws_iam_role_policy";
const MAX_POLICY_NAME: usize = 128;

pub fn blocks(cluster: &Base, role: &Role) -> Vec<Block> {
    let name = || code(format!("aws_iam_role.{}.name", role.resource_name));
    let pods = if let Trust::Pods(pods) = role.trust { Some(pods) } else { None };

    let boundary = pods.and_then(|pods| pods.boundary.as_ref());
    let tags = pods.filter(|pods| !pods.tags.is_empty()).map(|pods| pods.tags.iter().collect::<Object>());
    let definition = Block::resource("aws_iam_role", role.resource_name)
        .set("name", cluster.role_name(role))
        .set_some("path", cluster.iam.path.as_ref())
        .set_some("permissions_boundary", boundary.or(cluster.permissions_boundary.as_ref()))
        .set_some("tags", tags)
        .set("assume_role_policy", document(list([trust_statement(cluster, role.trust)])));
    let mut blocks = Vec::from_iter(matches!(role.trust, Trust::Fargate).then(providers::caller_identity));
    blocks.push(definition);
    if !role.policies.is_empty() {
        let policies = role.policies.iter().fold(Object::new(), |policies, policy| {
            policies.note(&format!("{}.", policy.reason)).set(&policy_key(&policy.arn), &policy.arn)
        });
        let attachments = Block::resource(ATTACHMENT, role.resource_name).set("for_each", policies);
        blocks.push(attachments.set("role", name()).set("policy_arn", code("each.value")));
    }
    if !role.grants.is_empty() {
        let label: String = role.resource_name.replace('_', "-").chars().take(MAX_POLICY_NAME).collect();
        let label = cluster.iam.name(&label, MAX_POLICY_NAME);
        let inline =
            Block::resource(INLINE_POLICY, role.resource_name).set("name", label).set("role", name());
        blocks.push(inline.set("policy", document(list(role.grants.iter().map(statement)))));
    }
    blocks
}

/// The resources that give the role its permissions.
pub fn permissions(role: &Role) -> Vec<String> {
    let kinds = [(ATTACHMENT, role.policies.is_empty()), (INLINE_POLICY, role.grants.is_empty())];
    let used = kinds.iter().filter(|(_, is_empty)| !is_empty);
    used.map(|(kind, _)| format!("{kind}.{}", role.resource_name)).collect()
}

/// `role` is the name of an existing role. Without it, the profile holds the new role of the same Terraform name.
pub fn instance_profile(cluster: &Base, resource_name: &str, role: Option<Expr>) -> Block {
    Block::resource("aws_iam_instance_profile", resource_name)
        .set("name", cluster.iam_name(resource_name))
        .set_some("path", cluster.iam.path.as_ref())
        .set("role", role.unwrap_or_else(|| code(format!("aws_iam_role.{resource_name}.name"))))
}

pub fn role_arn(existing: Option<&Reference>, resource_name: &str) -> Expr {
    existing.map_or_else(|| code(format!("aws_iam_role.{resource_name}.arn")), Expr::from)
}

pub fn arns_output(roles: &[Role]) -> Block {
    let arns: Object =
        roles.iter().map(|role| (role.resource_name, role_arn(None, role.resource_name))).collect();
    output("role_arns", "The IAM roles that are created here", arns)
}

pub fn pod_role_arn(role: &PodRole) -> Expr {
    role_arn(role.existing.as_ref(), &role.resource_name)
}

/// The last part of an ARN.
pub fn name_in(arn: &Reference) -> Expr {
    Arn::of(arn).map_or_else(|| call("basename", arn), |arn| arn.name().into())
}

/// STS reports a role without its path, and the authenticator compares ARNs as text.
pub fn without_path(arn: &Reference) -> Expr {
    match Arn::of(arn) {
        Some(arn) => arn.canonical().into(),
        None => code(format!("replace({arn}, \"/:role/.*//\", \":role/\")")),
    }
}

/// The same for a role that terrakeel creates.
pub fn own_role_without_path(cluster: &Base, resource_name: &str) -> Expr {
    let arn = role_arn(None, resource_name);
    if cluster.iam.path.is_some() { without_path(&Reference::Terraform(arn.to_string())) } else { arn }
}

pub fn document(statements: Expr) -> Expr {
    call("jsonencode", Object::new().set("Version", "2012-10-17").set("Statement", statements))
}

/// AWS managed policies are keyed by name, and the user's by path, so that the two cannot clash.
fn policy_key(policy: &Reference) -> String {
    match Arn::of(policy) {
        Some(arn) if arn.account == "aws" => arn.name().to_owned(),
        Some(arn) => arn.resource.to_owned(),
        None => policy.to_string(),
    }
}

fn statement(grant: &Grant) -> Object {
    Object::new()
        .note(&format!("{}.", grant.reason.trim_end().trim_end_matches('.')))
        .set("Effect", if grant.verdict == Verdict::Deny { "Deny" } else { "Allow" })
        .set(if grant.excepts_actions { "NotAction" } else { "Action" }, one_or_list(&grant.actions))
        .set(if grant.excepts_resources { "NotResource" } else { "Resource" }, one_or_list(&grant.resources))
        .set_some("Condition", grant.condition().as_ref())
}

fn one_or_list<T: Into<Expr>>(items: impl IntoIterator<Item = T>) -> Expr {
    let items: Vec<Expr> = items.into_iter().map(Into::into).collect();
    match &items[..] {
        [only] => only.clone(),
        _ => list(items),
    }
}

const EKS: &str = "eks.amazonaws.com";
const ASSUME: &[&str] = &["sts:AssumeRole"];
const WITH_TAGS: &[&str] = &["sts:AssumeRole", "sts:TagSession"];

/// Who may assume the role.
fn trust_statement(cluster: &Base, trust: Trust) -> Object {
    let ec2 = if cluster.partition() == "aws-cn" { "ec2.amazonaws.com.cn" } else { "ec2.amazonaws.com" };
    let service = |reason: &str, actions: &[&str], name: &str| allow(reason, actions, "Service", name);
    let instances = |who: &str| service(&format!("{who} run in this role."), ASSUME, ec2);
    match trust {
        Trust::ControlPlane => service("EKS runs the control plane in this role.", ASSUME, EKS),
        Trust::AutoMode => service("EKS runs the control plane and Auto Mode in this role.", WITH_TAGS, EKS),
        Trust::Nodes(pool) => instances(&format!("The instances of pool {pool}")),
        Trust::NodesOf(launcher) => instances(&format!("The instances that {launcher} launches")),
        Trust::JumpHost => instances("The jump host and its replacements"),
        Trust::ControlPlaneMachines => instances("The control plane nodes, and the add-ons on them,"),
        Trust::Capability => {
            service("EKS runs the capability in this role.", WITH_TAGS, "capabilities.eks.amazonaws.com")
        }
        Trust::HybridNodes => {
            service("Systems Manager gives this role to activated machines.", ASSUME, "ssm.amazonaws.com")
        }
        Trust::Fargate => {
            let (partition, name, region) = (cluster.partition(), &cluster.name, &cluster.region);
            let profiles = code(format!(
                "\"arn:{partition}:eks:{region}:${{{ACCOUNT}.account_id}}:fargateprofile/{name}/*\""
            ));
            let reason = "Fargate starts only this cluster's pods in this role.";
            service(reason, ASSUME, "eks-fargate-pods.amazonaws.com")
                .set("Condition", Object::new().set("ArnLike", Object::new().set("aws:SourceArn", profiles)))
        }
        Trust::Account => {
            let account =
                code(format!("\"arn:{}:iam::${{{ACCOUNT}.account_id}}:root\"", cluster.partition()));
            let reason = "Anyone in this account whose own policy allows assuming this role.";
            allow(reason, ASSUME, "AWS", account)
        }
        Trust::Pods(PodRole { namespace, service_account, identity: Identity::PodIdentity, .. }) => {
            let reason = format!("Pod Identity gives this role to {namespace}/{service_account}.");
            service(&reason, WITH_TAGS, "pods.eks.amazonaws.com")
        }
        Trust::Pods(PodRole { namespace, service_account, identity: Identity::Irsa, .. }) => {
            let subject = format!("system:serviceaccount:{namespace}:{service_account}");
            let claims = Object::new()
                .set_computed(&code("\"${local.oidc_issuer}:aud\""), "sts.amazonaws.com")
                .set_computed(&code("\"${local.oidc_issuer}:sub\""), subject);
            let reason = format!("Only {namespace}/{service_account} can exchange its token for this role.");
            let provider = code("aws_iam_openid_connect_provider.cluster.arn");
            allow(&reason, &["sts:AssumeRoleWithWebIdentity"], "Federated", provider)
                .set("Condition", Object::new().set("StringEquals", claims))
        }
    }
}

/// A statement that allows `actions` to a principal, given as its type and its name.
pub fn allow(reason: &str, actions: &[&str], kind: &str, principal: impl Into<Expr>) -> Object {
    Object::new()
        .note(reason)
        .set("Effect", "Allow")
        .set("Principal", Object::new().set(kind, principal))
        .set("Action", one_or_list(actions.iter().copied()))
}

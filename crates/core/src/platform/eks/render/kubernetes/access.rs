//! Service accounts, and aws-auth with the RBAC bindings that it relies on.

use crate::addons::infra_output;
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::aws::render::iam::without_path;
use crate::platform::aws::{Arn, Member};
use crate::platform::eks::render::references::tags;
use crate::platform::eks::{Cluster, ROLE_ANNOTATION};
use crate::render::rbac::{self, namespace};
use crate::requirements::PodRole;
use crate::requirements::essentials::{NODE_GROUPS, NODE_USERNAME};
use crate::spec::Identity;

pub const AWS_AUTH: &str = "kubernetes_config_map_v1.aws_auth";

pub(super) fn service_accounts(cluster: &Cluster) -> impl Iterator<Item = Block> {
    let created = cluster.namespaces();
    cluster.service_accounts.iter().filter(|account| account.create).map(move |account| {
        let role = &account.role;
        let own = account.annotations.iter().map(|(key, value)| (key.as_str(), Expr::from(value)));
        let irsa = (role.identity == Identity::Irsa).then(|| (ROLE_ANNOTATION, role_arn(role)));
        let annotations: Vec<_> = irsa.into_iter().chain(own).collect();
        let metadata = Block::new("metadata")
            .set("name", &role.service_account)
            .set("namespace", namespace(&created, &role.namespace))
            .set_some("labels", tags(&account.labels))
            .set_some("annotations", (!annotations.is_empty()).then(|| Object::from_iter(annotations)));
        Block::resource("kubernetes_service_account_v1", &role.resource_name).nest(metadata)
    })
}

pub(super) fn blocks(cluster: &Cluster) -> Vec<Block> {
    if !cluster.writes_aws_auth() {
        return Vec::new();
    }
    aws_auth(cluster).into_iter().chain(rbac::bindings(&cluster.members, &cluster.namespaces())).collect()
}

fn aws_auth(cluster: &Cluster) -> [Block; 2] {
    let for_each = |output: &str, username: &str, groups: &[&str]| {
        let row = Object::new()
            .set("rolearn", code("arn"))
            .set("username", username)
            .set("groups", list(groups.iter().copied()));
        code(format!("[for arn in {} : {}]", infra_output(output), Expr::from(row)))
    };
    let fargate = (!cluster.fargate.is_empty()).then(|| {
        let groups = [&NODE_GROUPS[..], &["system:node-proxier"]].concat();
        for_each("fargate_role_arns", "system:node:{{SessionName}}", &groups)
    });
    let more = if fargate.is_some() { "local.fargate_rows, " } else { "" };
    let rows = Block::new("locals")
        .note("A node joins only if its role is listed. This replaces EKS's own map, so it lists managed pools too.")
        .set("node_rows", for_each("node_role_arns", NODE_USERNAME, &NODE_GROUPS))
        .set_some("fargate_rows", fargate)
        .set("role_rows", rows_of(cluster, "role"))
        .set("user_rows", rows_of(cluster, "user"));
    let data = Object::new()
        .set("mapRoles", code(format!("yamlencode(concat(local.node_rows, {more}local.role_rows))")))
        .set("mapUsers", call("yamlencode", code("local.user_rows")));
    let map = Block::resource("kubernetes_config_map_v1", "aws_auth")
        .nest(Block::new("metadata").set("name", "aws-auth").set("namespace", "kube-system"))
        .set("data", data);
    [rows, map]
}

/// The rows of the members whose principal is of this kind: `role` or `user`.
fn rows_of(cluster: &Cluster, kind: &str) -> Expr {
    let key = format!("{kind}arn");
    let (mut known, mut computed) = (Vec::new(), Vec::new());
    for member in cluster.members.iter().filter(|member| !member.is_node) {
        match Arn::of(&member.principal) {
            Some(arn) if arn.kind() != kind => {}
            Some(_) if kind == "user" => {
                known.push(row(&key, (&member.principal).into(), (&member.principal).into(), member));
            }
            Some(arn) => {
                let session = format!("{}:{{{{SessionName}}}}", arn.canonical());
                known.push(row(&key, without_path(&member.principal), session.into(), member));
            }
            // Only Terraform can tell which kind it is.
            None => {
                let arn = infra_output(&format!("member_role_arns.{}", member.resource_name));
                let username = if kind == "user" { "arn" } else { "\"${arn}:{{SessionName}}\"" };
                let row = Expr::from(row(&key, code("arn"), code(username), member));
                computed.push(format!("[for arn in [{arn}] : {row} if strcontains(arn, \":{kind}/\")]"));
            }
        }
    }
    if computed.is_empty() {
        return list(known);
    }
    code(format!("concat(\n{},\n{},\n)", list(known), computed.join(",\n")))
}

fn row(key: &str, arn: Expr, default_username: Expr, member: &Member) -> Object {
    Object::new()
        .set(key, arn)
        .set("username", member.username.as_ref().map_or(default_username, Expr::from))
        .set("groups", list(rbac::groups(member)))
}

pub(super) fn role_arn(role: &PodRole) -> Expr {
    infra_output(&format!("pod_role_arns.{}", role.resource_name))
}

//! Whether a change of roles or policies takes permissions from pods that may be using them.

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::platform::aws::{CLUSTER_TAG, MAX_NAME_PREFIX};

use super::Effect;
use crate::resources::{RoleBinding, typed};

pub const TYPES: [&str; 10] = [
    "aws_eks_pod_identity_association",
    "aws_iam_instance_profile",
    "aws_iam_openid_connect_provider",
    "aws_iam_policy",
    "aws_iam_role",
    "aws_iam_role_policy",
    "aws_iam_role_policy_attachment",
    "google_project_iam_member",
    "google_service_account",
    "google_service_account_iam_member",
];
const REVOKES: Effect = Effect::outage("takes permissions from pods that may be using them");

/// The names of generated roles that no pod uses.
const OF_ADMINS: [&str; 5] = ["admin", "ansible", "ansible_as_", "bastion", "jump_host"];
/// The names of generated roles whose users restart, or go, when the role does. Only a loss of permissions counts.
const OF_COMPONENTS: [&str; 4] = ["addon_", "capability_", "cluster", "control_plane"];
/// The names of generated roles of nodes, which are deleted only after those nodes.
const OF_NODES: [&str; 6] = ["auto_mode_nodes", "fargate", "karpenter_nodes", "managed_", "nodes", "pool_"];

/// A long name ends in a hash, after more than this many of its own characters.
const UNSHORTENED: usize = 50;

fn is_any_of(prefixes: &[&str], change: &Change, plan: &Plan) -> bool {
    // A generated role shares its Terraform name with its policies and its instance profile.
    let mut namesakes = plan.changes.iter().filter(|other| {
        ["aws_iam_role", "aws_iam_instance_profile"].contains(&other.kind.as_str())
            && other.action != Action::Create
            && other.has_name_like(&change.name)
    });
    prefixes.iter().any(|prefix| change.has_name_like(prefix)) && namesakes.all(has_generated_name)
}

/// Whether its name in IAM is also the one that terrakeel would give it.
fn has_generated_name(change: &Change) -> bool {
    let (Some(name), Some(cluster)) =
        (change.before["name"].as_str(), change.before["tags_all"][CLUSTER_TAG].as_str())
    else {
        return false;
    };
    let start = format!("{cluster}-{}-", change.name.replace('_', "-"));
    // The plan does not say how long `aws.namePrefix` is.
    (0..=MAX_NAME_PREFIX).any(|prefix| {
        let start = start.get(..UNSHORTENED - prefix).unwrap_or(&start);
        name.get(prefix..).is_some_and(|rest| rest.starts_with(start))
    })
}

/// Whether it is a generated role or instance profile of the control plane or of nodes.
pub fn is_of_machines(change: &Change, plan: &Plan) -> bool {
    ["aws_iam_role", "aws_iam_instance_profile"].contains(&change.kind.as_str())
        && (is_any_of(&OF_NODES, change, plan) || is_any_of(&["cluster", "control_plane"], change, plan))
}

pub fn of_deletion(change: &Change, plan: &Plan) -> Effect {
    let is_deleted = change.action == Action::Delete;
    let is_harmless = match change.kind.as_str() {
        _ if is_any_of(&OF_ADMINS, change, plan) => true,
        "aws_iam_openid_connect_provider" => is_deleted && !is_trusted(change, plan),
        "aws_iam_role" | "aws_iam_instance_profile" => {
            is_deleted && (is_any_of(&OF_COMPONENTS, change, plan) || is_any_of(&OF_NODES, change, plan))
        }
        "aws_iam_role_policy" | "aws_iam_role_policy_attachment" => {
            is_deleted && (loses_its_role(change, plan) || goes_with_auto_mode(change, plan))
        }
        // The role's own deletion shows the loss.
        _ => is_any_of(&OF_COMPONENTS, change, plan) || (is_deleted && loses_its_role(change, plan)),
    };
    if is_harmless { Effect::NONE } else { REVOKES }
}

pub fn of_update(change: &Change, attribute: &str, plan: &Plan) -> Effect {
    let (before, after) = (&change.before[attribute], &change.after[attribute]);
    let is_harmless = match attribute {
        "permissions_boundary" => {
            after.as_str().is_none_or(str::is_empty) && change.after_unknown[attribute] != true
        }
        _ if is_any_of(&OF_ADMINS, change, plan) => true,
        _ if attribute != "policy" && is_any_of(&OF_COMPONENTS, change, plan) => true,
        "policy" | "assume_role_policy" => only_grants(before, after),
        "role" | "role_arn" | "target_role_arn" => false,
        "client_id_list" | "managed_policy_arns" | "inline_policy" => change.only_adds_to(attribute),
        _ => true,
    };
    if is_harmless { Effect::NONE } else { REVOKES }
}

/// People lose nothing that a workload could notice, but a service account's pods do.
pub fn of_binding(change: &Change) -> Result<Effect> {
    let subjects = typed::<RoleBinding>(change)?.before.subject;
    let is_for_pods = subjects
        .iter()
        .any(|subject| subject.kind == "ServiceAccount" || subject.name.starts_with("system:"));
    Ok(if is_for_pods { REVOKES } else { Effect::NONE })
}

fn loses_its_role(change: &Change, plan: &Plan) -> bool {
    let mut roles =
        plan.effective().filter(|role| role.kind == "aws_iam_role" && role.action == Action::Delete);
    roles.any(|role| {
        [("name", "role"), ("arn", "role_arn")]
            .iter()
            .any(|(own, other)| role.before[own].is_string() && role.before[own] == change.before[other])
    })
}

/// The cluster's own change shows that loss.
fn goes_with_auto_mode(change: &Change, plan: &Plan) -> bool {
    let turns_it_off = |cluster: &Change| {
        let [before, after] = [&cluster.before, &cluster.after].map(|it| &it["compute_config"][0]["enabled"]);
        cluster.kind == "aws_eks_cluster" && *before == true && *after != true
    };
    change.has_name_like("cluster") && plan.effective().any(turns_it_off)
}

/// The roles that stop trusting it show the loss. If the plan has none, they may be somewhere else.
fn is_trusted(provider: &Change, plan: &Plan) -> bool {
    let arn = provider.before["arn"].as_str().unwrap_or_default();
    let trusts = |role: &&Change| {
        role.before["assume_role_policy"].as_str().is_some_and(|policy| policy.contains(arn))
    };
    let roles: Vec<&Change> = plan.changes.iter().filter(trusts).collect();
    roles.is_empty() || roles.iter().any(|role| role.action == Action::Keep)
}

/// Whether the new policy allows all that the old one did. One that is unknown, or is not JSON, does not.
fn only_grants(before: &Value, after: &Value) -> bool {
    let (Some(old), Some(new)) = (grants(before), grants(after)) else { return false };
    let is_denial = |grant: &&Value| grant["Effect"] != "Allow";
    old.iter().filter(|grant| !is_denial(grant)).all(|grant| new.iter().any(|other| includes(other, grant)))
        && new.iter().filter(is_denial).all(|denial| old.contains(denial))
}

/// Of the wildcards, it knows only a final `*`.
fn includes(wider: &Value, grant: &Value) -> bool {
    let mut widened = grant.clone();
    for key in ["Action", "Resource"] {
        let prefix = wider[key].as_str().and_then(|pattern| pattern.strip_suffix('*'));
        if prefix.zip(grant[key].as_str()).is_some_and(|(prefix, own)| own.starts_with(prefix)) {
            widened[key] = wider[key].clone();
        }
    }
    widened == *wider
}

/// A policy's statements, split so that each has one action and one resource.
fn grants(policy: &Value) -> Option<Vec<Value>> {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let document: Value = serde_json::from_str(policy.as_str()?).ok()?;
    let mut grants = Vec::new();
    for mut statement in items(&document["Statement"]) {
        statement.as_object_mut()?.remove("Sid");
        for action in items(&statement["Action"]) {
            for resource in items(&statement["Resource"]) {
                let mut grant = statement.clone();
                (grant["Action"], grant["Resource"]) = (action.clone(), resource);
                grants.push(grant);
            }
        }
    }
    Some(grants)
}

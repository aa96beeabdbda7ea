//! The impact of updating a resource, by its type and the attribute.

#![expect(clippy::match_same_arms, reason = "the rows of one type stand together")]

use serde_json::Value;
use terrakeel_clients::terraform::{Change, Plan};
use terrakeel_core::diagnostic::Result;

use super::deletions::{HOLDS_NOTHING, UNDRAINED};
use super::{Effect, firewall, iam, objects, routes};
use crate::resources::{EksCluster, HelmRelease, LogGroup, ManagedGroup, typed};

const UNKNOWN_UPDATE: Effect = Effect::restart("may restart it: terrakeel does not know this attribute");
const NEW_NODES: Effect = Effect::restart("replaces its nodes");
const LEAVES_A_GROUP: Effect = Effect::outage("loses the traffic that one of its security groups allows");
pub const NEW_PODS: Effect = Effect::restart("may restart its pods");

/// For an update in which this top-level attribute changes, or becomes unknown.
pub fn effect_of_attribute(change: &Change, attribute: &str, plan: &Plan) -> Result<Effect> {
    Ok(match (change.kind.as_str(), attribute) {
        (_, "tags" | "tags_all" | "description" | "timeouts" | "id" | "arn") => Effect::NONE,
        (kind, "labels" | "effective_labels" | "terraform_labels" | "label_fingerprint")
            if kind.starts_with("google_") =>
        {
            Effect::NONE
        }

        ("aws_eks_cluster", _) => of_cluster_attribute(change, attribute)?,
        ("aws_launch_template", "vpc_security_group_ids" | "network_interfaces")
            if firewall::leaves_a_group(change)? =>
        {
            LEAVES_A_GROUP
        }
        ("aws_eks_node_group" | "aws_autoscaling_group", _) => of_group_attribute(change, attribute)?,

        ("aws_eks_addon", "pod_identity_association") if loses_its_role(change) => {
            Effect::outage("leaves its pods without their AWS credentials")
        }
        ("aws_eks_addon", "configuration_values") if leaves_a_pod_subnet(change, plan) => Effect::outage(
            "leaves the running pods in subnets that it no longer names, until you replace their nodes",
        ),
        (
            "aws_eks_addon",
            "addon_version"
            | "configuration_values"
            | "service_account_role_arn"
            | "pod_identity_association",
        ) => NEW_PODS,
        ("helm_release", "chart") => {
            // Without the path or the registry, which differ for a mirror's copy of the same chart.
            let release = typed::<HelmRelease>(change)?;
            if release.before.chart.rsplit('/').next() == release.after.chart.rsplit('/').next() {
                NEW_PODS
            } else {
                Effect::data_loss("installs another chart, and so deletes the old one's objects and volumes")
            }
        }
        ("helm_release", "timeout" | "atomic" | "wait" | "max_history" | "metadata" | "status") => {
            Effect::NONE
        }
        ("helm_release", "values") => of_new_values(change)?,
        ("helm_release", _) => NEW_PODS,
        ("kubernetes_labels", _) => objects::of_labels_update(change),
        ("kubernetes_role_binding_v1" | "kubernetes_cluster_role_binding_v1", "subject") => {
            if change.only_adds_to(attribute) { Effect::NONE } else { iam::of_binding(change)? }
        }
        ("kubernetes_config_map_v1", _) if change.has_name_like("aws_auth") => Effect::NONE,
        // The pods that run keep the role that they started with.
        ("kubernetes_service_account_v1", "metadata") => Effect::NONE,

        ("aws_cloudwatch_log_group", "retention_in_days") => {
            let group = typed::<LogGroup>(change)?;
            // Zero keeps logs for ever.
            let days = |group: &LogGroup| {
                if group.retention_in_days == 0 { u32::MAX } else { group.retention_in_days }
            };
            if days(&group.after) < days(&group.before) || change.after_unknown[attribute] == true {
                Effect::data_loss("shortens its retention, and so deletes the older logs")
            } else {
                Effect::NONE
            }
        }
        ("aws_kms_key", "is_enabled") if change.after[attribute] != true => {
            Effect::outage("makes all that it encrypts unreadable until it is enabled again")
        }
        ("aws_s3_bucket_lifecycle_configuration", _)
            if change.address != "aws_s3_bucket_lifecycle_configuration.kops" =>
        {
            Effect::data_loss("may expire objects that it has kept so far")
        }
        ("aws_vpc", "enable_dns_support" | "enable_dns_hostnames") if change.after[attribute] != true => {
            Effect::outage("stops DNS in the VPC")
        }

        (
            "google_compute_instance"
            | "google_compute_instance_group"
            | "google_compute_instance_group_manager"
            | "google_compute_region_backend_service",
            _,
        ) => of_google_attribute(change, attribute),

        (kind, _) if iam::TYPES.contains(&kind) => iam::of_update(change, attribute, plan),
        (kind, _) if firewall::TYPES.contains(&kind) => firewall::of_removal(change, plan)?,
        (kind, _) if routes::TYPES.contains(&kind) => routes::of_update(change, attribute, plan),
        ("aws_security_group", "ingress" | "egress") if !change.only_adds_to(attribute) => {
            firewall::CLOSES_PORT
        }
        (kind, _) if HOLDS_NOTHING.contains(&kind) || UPDATES_IN_PLACE.contains(&kind) => Effect::NONE,
        _ => UNKNOWN_UPDATE,
    })
}

/// Values that only the apply can tell still name the subnets that this root module keeps.
fn leaves_a_pod_subnet(change: &Change, plan: &Plan) -> bool {
    let text = |side: &Value| side["configuration_values"].as_str().map(str::to_owned);
    let (before, after) = (text(&change.before).unwrap_or_default(), text(&change.after));
    let is_kept = |id: &str| match &after {
        Some(after) => after.contains(id),
        None => plan.changes.iter().any(|other| other.kind == "aws_subnet" && other.after["id"] == id),
    };
    let mut ids =
        before.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|it| it.starts_with("subnet-"));
    before.contains("eniConfig") && !ids.all(is_kept)
}

fn of_new_values(change: &Change) -> Result<Effect> {
    let release = typed::<HelmRelease>(change)?;
    Ok(match release.before.manifest() {
        Some(before) => objects::of_manifest_update(&before, release.after.manifest().as_ref()),
        None => NEW_PODS,
    })
}

fn of_cluster_attribute(change: &Change, attribute: &str) -> Result<Effect> {
    let cluster = typed::<EksCluster>(change)?;
    Ok(match attribute {
        "version" => Effect::restart("restarts the API servers, one at a time"),
        "vpc_config" => {
            let [before, after] =
                [&cluster.before, &cluster.after].map(|it| it.vpc_config.endpoint_private_access);
            if before == Some(true) && after != Some(true) {
                Effect::outage("breaks the connections of nodes and pods to the private endpoint")
            } else if firewall::leaves_a_group(change)? {
                LEAVES_A_GROUP
            } else {
                Effect::NONE
            }
        }
        "compute_config" => {
            let (before, after) = (&cluster.before.compute_config, &cluster.after.compute_config);
            if before.enabled != Some(true) {
                Effect::NONE
            } else if after.enabled != Some(true) {
                Effect::data_loss(
                    "turns Auto Mode off, and so terminates its nodes and deletes its load balancers",
                )
            } else if before.node_pools.iter().all(|pool| after.node_pools.contains(pool)) {
                Effect::NONE
            } else {
                Effect::outage("terminates the nodes of a built-in pool of Auto Mode")
            }
        }
        _ => Effect::NONE,
    })
}

fn of_group_attribute(change: &Change, attribute: &str) -> Result<Effect> {
    Ok(match (change.kind.as_str(), attribute) {
        ("aws_eks_node_group", "launch_template" | "version" | "release_version") => {
            if typed::<ManagedGroup>(change)?.after.force_update_version {
                Effect::outage("replaces its nodes, whatever disruption budgets say")
            } else {
                NEW_NODES
            }
        }
        ("aws_eks_node_group", "taint") => {
            let group = typed::<ManagedGroup>(change)?;
            let mut added = group.after.taint.iter().filter(|taint| !group.before.taint.contains(taint));
            if added.any(|taint| taint.effect == "NO_EXECUTE") {
                Effect::outage(
                    "evicts the pods that lack a toleration at once, whatever disruption budgets say",
                )
            } else {
                Effect::NONE
            }
        }
        // With these, Auto Scaling replaces instances by itself.
        ("aws_autoscaling_group", "launch_template" | "mixed_instances_policy")
            if change.after["instance_refresh"].get(0).is_some() =>
        {
            UNDRAINED
        }
        ("aws_autoscaling_group", "max_instance_lifetime")
            if change.after[attribute].as_u64().is_some_and(|seconds| seconds > 0) =>
        {
            UNDRAINED
        }
        ("aws_autoscaling_group", "launch_template" | "mixed_instances_policy" | "vpc_zone_identifier") => {
            NEW_NODES
        }
        ("aws_eks_node_group", "scaling_config")
        | ("aws_autoscaling_group", "desired_capacity" | "max_size") => {
            Effect::restart("may terminate some of its nodes")
        }
        ("aws_autoscaling_group", "target_group_arns" | "load_balancers" | "traffic_source") => {
            if change.only_adds_to(attribute) {
                Effect::NONE
            } else {
                Effect::outage("takes its nodes out of a load balancer")
            }
        }
        _ => Effect::NONE,
    })
}

fn of_google_attribute(change: &Change, attribute: &str) -> Effect {
    match (change.kind.as_str(), attribute) {
        ("google_compute_instance", "metadata" | "metadata_fingerprint" | "allow_stopping_for_update") => {
            Effect::NONE
        }
        ("google_compute_instance", _) if change.has_name_like("bastion") => Effect::NONE,
        (
            "google_compute_instance",
            "machine_type" | "desired_status" | "service_account" | "min_cpu_platform",
        ) if change.after["allow_stopping_for_update"] == true || attribute == "desired_status" => {
            Effect::outage("stops the machine, without a drain and at the same time as any others")
        }
        ("google_compute_instance", _) => Effect::restart("may stop and start the machine"),
        ("google_compute_instance_group_manager", "version" | "update_policy")
            if change.after["update_policy"][0]["type"] == "PROACTIVE" =>
        {
            UNDRAINED
        }
        // The instances' own deletions show the loss.
        ("google_compute_instance_group", "instances") => Effect::NONE,
        ("google_compute_region_backend_service", "backend") => {
            let count = |attributes: &Value| attributes[attribute].as_array().map(Vec::len);
            if count(&change.after).is_some_and(|left| Some(left) < count(&change.before)) {
                Effect::outage("takes some of a load balancer's backends out of service")
            } else {
                Effect::NONE
            }
        }
        ("google_compute_instance_group_manager", _) => Effect::NONE,
        _ => UNKNOWN_UPDATE,
    }
}

/// No workload notices an update of these, except as the rows above say.
const UPDATES_IN_PLACE: [&str; 17] = [
    "aws_cloudwatch_event_rule",
    "aws_cloudwatch_event_target",
    "aws_cloudwatch_log_group",
    "aws_eip",
    "aws_eks_addon",
    "aws_eks_capability",
    "aws_eks_fargate_profile",
    "aws_kms_key",
    "aws_s3_bucket_policy",
    "aws_security_group",
    "aws_sqs_queue_policy",
    "aws_subnet",
    "aws_vpc",
    "google_compute_subnetwork",
    "kubernetes_cluster_role_binding_v1",
    "kubernetes_namespace_v1",
    "kubernetes_role_binding_v1",
];

/// The VPC CNI may use the nodes' role instead, and the audit checks that it has what it needs there.
fn loses_its_role(addon: &Change) -> bool {
    let has_association = |attributes: &Value| attributes["pod_identity_association"].get(0).is_some();
    let gets_irsa = addon.after_unknown["service_account_role_arn"] == true
        || addon.after["service_account_role_arn"].as_str().is_some_and(|arn| !arn.is_empty());
    addon.before["addon_name"] != "vpc-cni"
        && has_association(&addon.before)
        && !has_association(&addon.after)
        && !gets_irsa
}

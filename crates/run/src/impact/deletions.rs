//! The impact of deleting or replacing a resource, by its type.

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::addons::{efa_device_plugin, neuron_device_plugin};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::render::objects::NAMESPACE_CHART;

use super::{Effect, firewall, iam, objects, routes};
use crate::resources::{Access, EksAddon, GoogleAddress, HelmRelease, LogGroup, Manifest, typed};

const UNKNOWN_DELETION: Effect = Effect::data_loss("may lose what it holds");
pub const UNDRAINED: Effect = Effect::outage("terminates its nodes without evicting their pods");
const NO_API: Effect = Effect::outage("cuts nodes and clients off from the Kubernetes API");

pub fn of_deletion(change: &Change, plan: &Plan) -> Result<Effect> {
    let is_replaced = change.action == Action::Replace;
    Ok(match change.kind.as_str() {
        "aws_eks_cluster" => Effect::data_loss("loses everything in the cluster"),
        "aws_kms_key" | "google_kms_crypto_key" => Effect::data_loss("makes all that it encrypts unreadable"),
        "aws_cloudwatch_log_group" if typed::<LogGroup>(change)?.before.skip_destroy => Effect::NONE,
        "aws_cloudwatch_log_group" => Effect::data_loss("loses its logs"),

        "aws_eks_node_group" | "aws_autoscaling_group" => UNDRAINED,
        "google_compute_instance_group_manager" if is_replaced => UNDRAINED,
        "aws_eks_fargate_profile" if is_replaced => {
            Effect::outage("stops its pods for some minutes (under a new name, it would be created first)")
        }
        "aws_eks_fargate_profile" => Effect::outage("stops its pods, whatever disruption budgets say"),
        "google_compute_instance" if change.has_name_like("control_plane_") => {
            Effect::data_loss("loses its member of etcd")
        }
        "google_compute_instance" if change.has_name_like("bastion") => Effect::NONE,
        "aws_instance" if change.has_name_like("jump_host") => Effect::NONE,
        "google_compute_per_instance_config" if change.has_name_like("pool_") => {
            Effect::restart("drains and deletes its node")
        }
        // Its workers are resources of their own.
        "google_compute_instance_group_manager" if change.has_name_like("pool_") => Effect::NONE,
        "aws_autoscaling_attachment"
            if loses_its_group(change, plan)
                && keeps_targets(&change.before["lb_target_group_arn"], plan) =>
        {
            Effect::NONE
        }
        "aws_autoscaling_attachment" => Effect::outage("takes its nodes out of the load balancer"),

        "aws_eks_addon" => of_addon_deletion(&typed::<EksAddon>(change)?.before),
        "helm_release" => of_release_deletion(&typed::<HelmRelease>(change)?.before),
        "kubernetes_labels" => objects::LOSES_LABEL,
        "kubernetes_namespace" | "kubernetes_namespace_v1" => objects::of_deletion("v1", "Namespace"),
        "kubernetes_manifest" | "kubectl_manifest" => {
            let object = typed::<Manifest>(change)?.before;
            match &object.kind {
                Some(kind) => {
                    objects::of_deletion(change.before["api_version"].as_str().unwrap_or_default(), kind)
                }
                None => objects::of_manifest_deletion(&object.manifest),
            }
        }
        "kubernetes_service_account" | "kubernetes_service_account_v1" => {
            objects::of_deletion("v1", "ServiceAccount")
        }
        "kubernetes_role_binding_v1" | "kubernetes_cluster_role_binding_v1" => iam::of_binding(change)?,
        // The guard of aws-auth keeps the rows of running nodes.
        "kubernetes_config_map_v1" if change.has_name_like("aws_auth") => Effect::NONE,

        // A pool's entry goes after its nodes. No plan drains any other role's.
        "aws_eks_access_entry" if typed::<Access>(change)?.before.is_for_nodes() => {
            let is_of_pool = ["pool_", "nodes_", "karpenter_nodes", "auto_mode_nodes"]
                .iter()
                .any(|name| change.has_name_like(name));
            if is_of_pool && !is_replaced { Effect::NONE } else { NO_API }
        }
        "aws_eks_capability" if change.before["delete_propagation_policy"] == "RETAIN" => {
            Effect::outage("stops its controllers, and leaves their objects")
        }
        kind if iam::TYPES.contains(&kind) => iam::of_deletion(change, plan),
        kind if firewall::TYPES.contains(&kind) => firewall::of_removal(change, plan)?,
        kind if routes::TYPES.contains(&kind) => routes::of_deletion(change, plan)?,

        "google_compute_address" | "google_compute_global_address"
            if typed::<GoogleAddress>(change)?.before.address_type == "INTERNAL" =>
        {
            if is_replaced && (change.has_name_like("api") || change.has_name_like("api_")) {
                NO_API
            } else {
                Effect::NONE
            }
        }
        "aws_eip" | "google_compute_address" | "google_compute_global_address" => {
            Effect::data_loss("gives up a public address that others may have in an allow-list")
        }
        "google_compute_forwarding_rule"
        | "google_compute_region_backend_service"
        | "google_compute_region_health_check"
        | "google_compute_instance_group" => {
            Effect::outage("takes a load balancer, or some of its backends, out of service")
        }
        // The cloud refuses to delete one that is in use, but Terraform has removed its routes and rules by then.
        kind if NETWORKS.contains(&kind) && is_replaced => Effect::outage("cuts off whatever runs in it"),
        kind if NETWORKS.contains(&kind) => Effect::NONE,

        // Only Karpenter reads this queue, and its messages expire within minutes.
        "aws_sqs_queue"
        | "aws_sqs_queue_policy"
        | "aws_cloudwatch_event_rule"
        | "aws_cloudwatch_event_target"
            if change.has_name_like("karpenter") =>
        {
            Effect::NONE
        }
        "aws_dynamodb_table"
            if change.address == "aws_dynamodb_table.lock" && change.before["hash_key"] == "LockID" =>
        {
            Effect::NONE
        }
        kind if HOLDS_NOTHING.contains(&kind) => Effect::NONE,
        _ => UNKNOWN_DELETION,
    })
}

/// Settings that no running workload depends on, or whose dependents show the change themselves.
pub const HOLDS_NOTHING: [&str; 22] = [
    "aws_autoscaling_group_tag",
    "aws_ec2_tag",
    "aws_eks_access_entry",
    "aws_eks_access_policy_association",
    "aws_eks_identity_provider_config",
    "aws_key_pair",
    "aws_kms_alias",
    "aws_launch_template",
    "aws_placement_group",
    "aws_s3_bucket_lifecycle_configuration",
    "aws_s3_bucket_logging",
    "aws_s3_bucket_public_access_block",
    "aws_s3_bucket_server_side_encryption_configuration",
    "aws_s3_bucket_versioning",
    "google_compute_instance_template",
    "kubernetes_storage_class",
    "kubernetes_storage_class_v1",
    "local_file",
    "null_resource",
    "terraform_data",
    "time_sleep",
    "time_static",
];

fn loses_its_group(attachment: &Change, plan: &Plan) -> bool {
    let name = &attachment.before["autoscaling_group_name"];
    plan.effective().filter(|group| group.destroys()).any(|group| match group.kind.as_str() {
        "aws_autoscaling_group" => group.before["name"] == *name,
        "aws_eks_node_group" => group.before["resources"][0]["autoscaling_groups"][0]["name"] == *name,
        _ => false,
    })
}

/// Whether any group is in this target group once the plan is applied.
pub fn keeps_targets(arn: &Value, plan: &Plan) -> bool {
    plan.changes.iter().any(|change| match change.kind.as_str() {
        "aws_autoscaling_attachment" => change.after["lb_target_group_arn"] == *arn,
        "aws_autoscaling_group" => {
            change.after["target_group_arns"].as_array().is_some_and(|arns| arns.contains(arn))
        }
        _ => false,
    })
}

fn of_release_deletion(release: &HelmRelease) -> Effect {
    if never_ran(release) || release.is_of_local_chart(NAMESPACE_CHART) {
        return Effect::NONE;
    }
    // These charts have no CRD and no volume.
    if [efa_device_plugin::ADDON.package, neuron_device_plugin::ADDON.package]
        .contains(&release.chart.as_str())
    {
        return Effect::outage("keeps new pods from getting those devices");
    }
    match release.manifest() {
        Some(object) => objects::of_manifest_deletion(&object),
        None => Effect::data_loss("uninstalls it, with its volumes and the objects of its CRDs"),
    }
}

/// A first installation that failed is replaced by the retry.
fn never_ran(release: &HelmRelease) -> bool {
    ["failed", "pending-install"].contains(&release.status.as_str()) && release.metadata["revision"] == 1
}

fn of_addon_deletion(addon: &EksAddon) -> Effect {
    match addon.addon_name.as_str() {
        _ if addon.preserve => Effect::NONE,
        "coredns" => Effect::outage("stops DNS in the cluster"),
        "kube-proxy" => Effect::outage("cuts pods off from Services"),
        "vpc-cni" => Effect::outage("leaves new pods with no network"),
        "eks-pod-identity-agent" => Effect::outage("leaves pods without their AWS credentials"),
        name if name.ends_with("-csi-driver") => Effect::outage("keeps pods from mounting their volumes"),
        "metrics-server"
        | "kube-state-metrics"
        | "prometheus-node-exporter"
        | "eks-node-monitoring-agent"
        | "amazon-cloudwatch-observability" => Effect::restart("stops its own pods"),
        _ => Effect::data_loss("removes its CRDs, if it has any, with their objects"),
    }
}

const NETWORKS: [&str; 6] = [
    "aws_security_group",
    "aws_subnet",
    "aws_vpc",
    "aws_vpc_ipv4_cidr_block_association",
    "google_compute_network",
    "google_compute_subnetwork",
];

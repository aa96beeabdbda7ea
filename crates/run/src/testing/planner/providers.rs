//! How the providers plan: what they fill in, what replaces a resource, and what their data sources find.
//!
//! This follows the schemas and the source of hashicorp/aws 6, google 7, helm 3 and kubernetes 3, for the attributes
//! that terrakeel renders.

use serde_json::{Value, json};

use super::functions::text;
use super::unknown::{UNKNOWN, hide};
use crate::testing::cloud::{ACCOUNT, SECRET, parameter, zone_by_number};

const UNTAGGED: &str = "aws_autoscaling_attachment aws_autoscaling_group aws_autoscaling_group_tag aws_ec2_tag \
    aws_cloudwatch_event_target aws_eks_access_policy_association aws_iam_role_policy aws_iam_role_policy_attachment \
    aws_route aws_route_table_association aws_sqs_queue_policy aws_vpc_ipv4_cidr_block_association";

/// The attributes whose change replaces a resource, as JSON pointers.
fn forcing(kind: &str) -> &'static str {
    match kind {
        "aws_autoscaling_attachment" => "autoscaling_group_name lb_target_group_arn",
        "aws_autoscaling_group_tag" => "autoscaling_group_name tag/0/key",
        "aws_cloudwatch_event_target" => "rule",
        "aws_ec2_tag" => "resource_id key",
        "aws_egress_only_internet_gateway" | "aws_route_table" => "vpc_id",
        "aws_eks_access_entry" => "cluster_name principal_arn type",
        "aws_eks_access_policy_association" => "cluster_name principal_arn policy_arn access_scope",
        "aws_eks_addon" => "cluster_name addon_name",
        "aws_eks_capability" => {
            "cluster_name capability_name type configuration/0/argo_cd/0/namespace configuration/0/argo_cd/0/aws_idc"
        }
        "aws_eks_cluster" => {
            "name role_arn kubernetes_network_config/0/ip_family kubernetes_network_config/0/service_ipv4_cidr"
        }
        "aws_eks_fargate_profile" => {
            "cluster_name fargate_profile_name pod_execution_role_arn subnet_ids selector"
        }
        "aws_eks_identity_provider_config" => "cluster_name oidc",
        "aws_eks_node_group" => {
            "cluster_name node_group_name node_group_name_prefix node_role_arn ami_type instance_types capacity_type \
             subnet_ids launch_template/0/id"
        }
        "aws_eks_pod_identity_association" => "cluster_name namespace service_account",
        "aws_iam_openid_connect_provider" => "url",
        "aws_iam_instance_profile" | "aws_iam_role" => "name path",
        "aws_iam_role_policy" => "name role",
        "aws_iam_role_policy_attachment" => "role policy_arn",
        "aws_instance" => "ami subnet_id key_name associate_public_ip_address",
        "aws_key_pair" => "key_name public_key",
        "aws_nat_gateway" => "allocation_id subnet_id",
        "aws_route" => "route_table_id destination_cidr_block destination_ipv6_cidr_block",
        "aws_route_table_association" => "subnet_id",
        "aws_security_group" => "name description vpc_id",
        "aws_sqs_queue_policy" => "queue_url",
        "aws_subnet" => "vpc_id cidr_block availability_zone availability_zone_id",
        "aws_placement_group" => "name strategy",
        "aws_vpc" => "cidr_block",
        "aws_vpc_ipv4_cidr_block_association" => "vpc_id cidr_block",
        "aws_vpc_endpoint" => "vpc_id service_name vpc_endpoint_type",
        "aws_vpc_security_group_egress_rule" | "aws_vpc_security_group_ingress_rule" => "security_group_id",
        "aws_eip" | "aws_internet_gateway" | "aws_kms_key" => "",
        "aws_autoscaling_group"
        | "aws_cloudwatch_event_rule"
        | "aws_cloudwatch_log_group"
        | "aws_dynamodb_table"
        | "aws_launch_template"
        | "aws_sqs_queue" => "name",
        _ if kind.starts_with("aws_s3_bucket") => "bucket region",

        "google_compute_address" => "name address_type subnetwork",
        "google_compute_firewall" | "google_compute_router" => "name network",
        "google_compute_forwarding_rule" => "name load_balancing_scheme ip_address ports subnetwork",
        "google_compute_instance" => "name zone boot_disk",
        "google_compute_instance_group" | "google_compute_instance_group_manager" => "name zone",
        "google_compute_instance_template" => {
            "name_prefix machine_type disk network_interface service_account scheduling metadata labels \
             shielded_instance_config"
        }
        "google_compute_per_instance_config" => "name zone instance_group_manager",
        "google_compute_router_nat" => "name router",
        "google_compute_subnetwork" => "name network ip_cidr_range",
        "google_compute_network"
        | "google_compute_region_backend_service"
        | "google_compute_region_health_check" => "name",
        "google_project_iam_member" | "google_service_account_iam_member" => {
            "project service_account_id role member"
        }
        "google_secret_manager_secret" => "secret_id",
        "google_service_account" => "account_id",
        "google_storage_bucket" => "name location",

        "helm_release" => "name namespace",
        "terraform_data" => "triggers_replace",
        _ if kind.starts_with("kubernetes_") => "metadata/0/name metadata/0/namespace role_ref",
        _ => panic!("the fake Terraform does not know {kind}"),
    }
}

/// As a plan names them, such as `launch_template[0].id`.
pub fn replace_paths(kind: &str, before: &Value, after: &Value) -> Vec<String> {
    let sides = |path: &str| [before, after].map(|side| side.pointer(&format!("/{path}")));
    let mut paths: Vec<&str> =
        forcing(kind).split_whitespace().filter(|path| sides(path)[0] != sides(path)[1]).collect();
    if kind == "aws_eks_cluster" {
        if matches!(sides("encryption_config"), [Some(_), None]) {
            paths.push("encryption_config");
        }
        if matches!(sides("compute_config/0/node_role_arn"), [Some(old), Some(new)] if old != new) {
            paths.push("compute_config/0/node_role_arn");
        }
    }
    paths.iter().map(|path| path.replace("/0", "[0]").replace('/', ".")).collect()
}

/// Adds the defaults of the schema and of the `provider` block.
pub fn with_defaults(kind: &str, mut config: Value, provider: &Value) -> Value {
    let defaults = match kind {
        "aws_eks_access_entry" => json!({"type": "STANDARD"}),
        "aws_eks_cluster" => json!({"vpc_config": [{"endpoint_public_access": true}]}),
        "google_compute_address" => json!({"address_type": "EXTERNAL"}),
        _ => json!({}),
    };
    fill(&mut config, &defaults, &defaults);
    if kind.starts_with("google_") {
        let place = json!({"project": provider["project"], "region": provider["region"]});
        fill(&mut config, &place, &place);
    }
    if kind.starts_with("aws_")
        && !kind.starts_with("aws_s3_bucket_")
        && !UNTAGGED.split(' ').any(|it| it == kind)
    {
        let tags = [&provider["default_tags"][0]["tags"], &config["tags"]];
        config["tags_all"] =
            tags.into_iter().filter_map(Value::as_object).flatten().map(|(k, v)| (k, v.clone())).collect();
    }
    // Any other list of strings is a set.
    for (_, value) in config.as_object_mut().unwrap().iter_mut().filter(|(name, _)| *name != "values") {
        if let Some(items) = value.as_array_mut().filter(|items| items.iter().all(Value::is_string)) {
            items.sort_by_key(text);
        }
    }
    config
}

/// A resource as it is created. `id` is unique, or `None` in a plan.
pub fn created(kind: &str, config: &Value, provider: &Value, id: Option<&str>) -> Value {
    let computed = computed(kind, config, provider, id.unwrap_or_default());
    completed(config, &computed, &if id.is_some() { computed.clone() } else { hide(&computed) })
}

/// A resource as it is updated. A computed attribute keeps its value, even one that the configuration once set.
pub fn updated(kind: &str, before: &Value, config: &Value, is_planning: bool) -> Value {
    let mut after = completed(config, &computed(kind, config, &Value::Null, ""), before);
    if kind == "aws_launch_template" && after != *before {
        let data = |template: &Value| {
            let mut data = template.as_object().unwrap().clone();
            data.retain(|name, _| !name.starts_with("tags"));
            data
        };
        if is_planning {
            after["latest_version"] = UNKNOWN.into();
        } else if data(&after) != data(before) {
            after["latest_version"] = json!(before["latest_version"].as_u64().unwrap() + 1);
        }
    }
    after
}

fn completed(config: &Value, shape: &Value, source: &Value) -> Value {
    let mut all = config.clone();
    fill(&mut all, shape, source);
    all.as_object_mut()
        .unwrap()
        .retain(|name, value| !value.is_null() && (*value != json!([]) || shape.get(name).is_some()));
    versions_as_text(&mut all);
    all
}

/// A template's `latest_version` is a number, and the attributes that refer to it are strings.
fn versions_as_text(value: &mut Value) {
    let specification = "/mixed_instances_policy/0/launch_template/0/launch_template_specification/0/version";
    for pointer in ["/launch_template/0/version", specification] {
        if let Some(version) = value.pointer_mut(pointer) {
            *version = text(version).into();
        }
    }
}

/// Gives `value` each attribute of `shape` that it lacks, from `source`.
fn fill(value: &mut Value, shape: &Value, source: &Value) {
    for (name, inner) in shape.as_object().unwrap() {
        if value[name].is_null() {
            if !source[name].is_null() {
                value[name] = source[name].clone();
            }
        } else if inner[0].is_object() {
            fill(&mut value[name][0], &inner[0], &source[name][0]);
        }
    }
}

/// What the cloud chooses.
fn computed(kind: &str, config: &Value, provider: &Value, id: &str) -> Value {
    let (name, region) = (text(&config["name"]), text(&provider["region"]));
    let path = config["path"].as_str().unwrap_or("/");
    let arn = format!("arn:aws:service:{region}:{ACCOUNT}:{kind}/{id}");
    let mut all = match kind {
        "aws_autoscaling_group" => json!({"desired_capacity": config["min_size"], "target_group_arns": []}),
        "aws_eip" | "aws_instance" => json!({"public_ip": id}),
        "aws_eks_access_entry" => json!({"user_name": config["principal_arn"], "kubernetes_groups": []}),
        "aws_eks_addon" => json!({"addon_version": "v1.0.0-eksbuild.1", "configuration_values": ""}),
        "aws_eks_capability" if config["type"] == "ARGOCD" => {
            json!({"configuration": [{"argo_cd": [{"namespace": "argocd"}]}]})
        }
        "aws_eks_cluster" => json!({
            "endpoint": format!("https://{id}"), "certificate_authority": [{"data": "Y2E="}],
            "identity": [{"oidc": [{"issuer": format!("https://oidc/{id}")}]}],
            "kubernetes_network_config": [{"ip_family": "ipv4", "service_ipv4_cidr": "172.20.0.0/16", "service_ipv6_cidr": "fd00::/108"}],
            "control_plane_scaling_config": [{"tier": "standard"}],
            "vpc_config": [{"cluster_security_group_id": id, "vpc_id": "", "public_access_cidrs": ["0.0.0.0/0"]}],
        }),
        "aws_eks_node_group" => json!({
            "node_group_name": format!("{}{id}", text(&config["node_group_name_prefix"])),
            "resources": [{"autoscaling_groups": [{"name": format!("eks-{id}")}]}],
            "ami_type": "CUSTOM", "version": "", "release_version": "",
            "update_config": config["update_config"].is_null().then(|| json!([{"max_unavailable": 1}])),
            "node_repair_config": [{"enabled": false}],
        }),
        "aws_iam_instance_profile" => {
            json!({"arn": format!("arn:aws:iam::{ACCOUNT}:instance-profile{path}{name}")})
        }
        "aws_iam_role" => json!({"arn": format!("arn:aws:iam::{ACCOUNT}:role{path}{name}")}),
        "aws_launch_template" => json!({"latest_version": 1}),
        "aws_s3_bucket" => json!({"id": config["bucket"]}),
        "aws_sqs_queue" => json!({"url": id}),
        "aws_subnet" => json!({
            "availability_zone": zone_by_number(&text(&config["availability_zone_id"])),
            "private_dns_hostname_type_on_launch": "ip-name", "ipv6_cidr_block": "",
        }),
        "aws_vpc" => json!({"ipv6_cidr_block": "2001:db8::/56"}),
        "google_compute_address" => json!({"address": id, "self_link": id}),
        "google_compute_instance" => {
            json!({"self_link": id, "shielded_instance_config": [{"enable_secure_boot": false}]})
        }
        "google_service_account" => json!({"email": id, "member": id, "name": id, "unique_id": id}),
        "terraform_data" => json!({"output": config["input"]}),
        _ if kind.starts_with("google_") => json!({"self_link": id}),
        _ => json!({}),
    };
    let common = if kind.starts_with("aws_") { json!({"id": id, "arn": arn}) } else { json!({"id": id}) };
    fill(&mut all, &common, &common);
    all
}

/// Whatever a data source looks for exists.
pub fn read(kind: &str, mut config: Value) -> Value {
    let name = text(&config["name"]);
    let found = match kind {
        "aws_caller_identity" => json!({"account_id": ACCOUNT}),
        "aws_iam_instance_profile" => json!({"role_arn": format!("arn:aws:iam::{ACCOUNT}:role/{name}")}),
        "aws_kms_key" => json!({"arn": format!("arn:aws:kms:{}", text(&config["key_id"]))}),
        "aws_route53_zone" => json!({"zone_id": "Z0123456789"}),
        "aws_route_table" => json!({"id": format!("rtb-of-{}", text(&config["subnet_id"]))}),
        "aws_secretsmanager_secret_version" => json!({"secret_string": SECRET}),
        "aws_ssm_parameter" => json!({"insecure_value": parameter(&name), "value": name}),
        "aws_subnet" => {
            let zone = zone_by_number(&text(&config["id"]));
            json!({"vpc_id": "vpc-0a000000000000001", "cidr_block": "10.0.0.0/24", "availability_zone": zone})
        }
        "aws_vpc" => json!({"cidr_block": "10.0.0.0/16"}),
        "aws_vpc_endpoint_service" => json!({"service_name": config["filter"][0]["values"][0]}),
        "google_secret_manager_secret_version_access" => json!({"secret_data": SECRET}),
        "kubernetes_resources" => json!({"objects": []}),
        _ => json!({}),
    };
    fill(&mut config, &found, &found);
    config
}

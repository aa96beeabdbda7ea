//! `cluster.tf`: the control plane, its logs and its key.

use ipnet::Ipv4Net;

use super::firewall;
use super::network::egress;
use super::references::{cluster_attribute, cluster_resource, permissions, tags};
use crate::addons::cloudwatch;
use crate::cluster::{Peer, Pins};
use crate::hcl::{Block, call, code, list};
use crate::platform::aws::Subnet;
use crate::platform::aws::render::{iam, network};
use crate::platform::eks::requirements::AUTO_MODE_NODES;
use crate::platform::eks::{Cluster, HybridNodes, IdentityProvider, SecretsKey, Sticky};
use crate::render::ignore_changes;
use crate::requirements::Role;
use crate::requirements::flow::cidr_list;
use crate::spec::{Authentication, Capacity, Identity, Support, Tier};

pub struct LogGroup {
    /// Its resource's name in Terraform.
    pub resource_name: &'static str,
    pub address: String,
    pub name: String,
}

/// The log groups that `infra/` creates before EKS or the CloudWatch agents would.
pub fn log_groups(cluster: &Cluster) -> Vec<LogGroup> {
    let mut groups = Vec::new();
    if !cluster.control_plane.logs.is_empty() {
        let address = "aws_cloudwatch_log_group.cluster".to_owned();
        groups.push(LogGroup { resource_name: "cluster", address, name: log_group_name(cluster) });
    }
    if cluster.addon(&cloudwatch::ADDON).is_some() {
        for log_type in cloudwatch::LOG_TYPES {
            let address = format!("{}[\"{log_type}\"]", cloudwatch::LOG_GROUPS);
            let name = cloudwatch::log_group_name(&cluster.name, log_type);
            groups.push(LogGroup { resource_name: "containers", address, name });
        }
    }
    groups
}

fn log_group_name(cluster: &Cluster) -> String {
    format!("/aws/eks/{}/cluster", cluster.name)
}

pub fn blocks(cluster: &Cluster, pins: &Pins, roles: &[Role]) -> Vec<Block> {
    let settings = &cluster.control_plane;
    let (mut blocks, mut dependencies) = (Vec::new(), permissions(roles, "cluster"));
    if !settings.logs.is_empty() {
        let log_group = Block::resource("aws_cloudwatch_log_group", "cluster")
            .about("Created first, because the log group that EKS creates never expires.")
            .set("name", log_group_name(cluster));
        blocks.push(log_group.set("retention_in_days", settings.retention_days));
        dependencies.push("aws_cloudwatch_log_group.cluster".to_owned());
    }
    if matches!(settings.secrets_key, Some(SecretsKey::New)) {
        let key = Block::resource("aws_kms_key", "secrets")
            .about("The cluster cannot be recovered once this key is deleted.")
            .set("description", format!("Kubernetes secrets of {}", cluster.name));
        blocks.push(key.set("enable_key_rotation", true));
    }
    if cluster.auto_mode.is_some() {
        // Auto Mode launches nodes at once, and terminates them only when the cluster is deleted.
        dependencies.extend(permissions(roles, AUTO_MODE_NODES));
        dependencies.extend(egress(cluster, &cluster.network.subnets));
    }
    blocks.push(eks_cluster(cluster, pins, dependencies));
    if settings.identity == Identity::Irsa || cluster.uses(Identity::Irsa) {
        blocks.extend(oidc_provider(cluster));
    }
    blocks.extend(cluster.identity_provider.as_ref().map(identity_provider));
    blocks
}

fn eks_cluster(cluster: &Cluster, pins: &Pins, dependencies: Vec<String>) -> Block {
    let settings = &cluster.control_plane;
    let mode = match settings.authentication {
        Authentication::ConfigMap => "CONFIG_MAP",
        Authentication::Both => "API_AND_CONFIG_MAP",
        Authentication::AccessEntries => "API",
    };
    let access = Block::new("access_config")
        .set("authentication_mode", mode)
        .set("bootstrap_cluster_creator_admin_permissions", settings.creator_admin);
    let encryption = settings.secrets_key.as_ref().map(|key| {
        let arn = match key {
            SecretsKey::New => code("aws_kms_key.secrets.arn"),
            SecretsKey::Existing(arn) => arn.into(),
        };
        Block::new("encryption_config")
            .set("resources", list(["secrets"]))
            .nest(Block::new("provider").set("key_arn", arn))
    });
    let support = if settings.support == Support::Standard { "STANDARD" } else { "EXTENDED" };
    let zonal_shift = pins
        .was_set(Sticky::ZonalShift)
        .then(|| Block::new("zonal_shift_config").set("enabled", settings.zonal_shift));
    let prefix = if settings.capacity == Capacity::Standard { "" } else { "tier-" };
    let scaling = pins.was_set(Sticky::Tier).then(|| {
        Block::new("control_plane_scaling_config").set("tier", format!("{prefix}{}", settings.capacity))
    });
    let lifecycle = ignore_changes(
        &["access_config[0].bootstrap_cluster_creator_admin_permissions"],
        "This setting applies only at creation, and changing it would replace the cluster.",
    );
    // Protection and support are written even at their defaults: the provider keeps the last value of
    // an attribute that is left out.
    Block::resource("aws_eks_cluster", "main")
        .set("name", &cluster.name)
        .set("version", code("var.control_plane_version"))
        .set("role_arn", iam::role_arn(settings.role.as_ref(), "cluster"))
        .set("enabled_cluster_log_types", list(settings.logs.iter().map(ToString::to_string)))
        .set("deletion_protection", settings.deletion_protection)
        .set("bootstrap_self_managed_addons", false)
        .nest(vpc_config(cluster, pins))
        .nest(access)
        .nest_all(network_config(cluster, pins))
        .nest_all(auto_mode_compute_and_storage(cluster, pins))
        .nest_all(cluster.hybrid_nodes.as_ref().map(remote_networks))
        .nest_all(zonal_shift)
        .nest_all(scaling)
        .nest_all(encryption)
        .nest(Block::new("upgrade_policy").set("support_type", support))
        .nest(lifecycle.nest_all(preconditions(cluster, pins)))
        .depends_on(dependencies)
}

fn network_config(cluster: &Cluster, pins: &Pins) -> Option<Block> {
    let (is_ipv6, balancing) =
        (cluster.network.has_ipv6_pods(), auto_mode_switch("elastic_load_balancing", cluster, pins));
    (is_ipv6 || balancing.is_some() || cluster.service_cidr.is_some()).then(|| {
        Block::new("kubernetes_network_config")
            .set_some("ip_family", is_ipv6.then_some("ipv6"))
            .set_some("service_ipv4_cidr", cluster.service_cidr.map(|cidr| cidr.to_string()))
            .nest_all(balancing)
    })
}

fn subnets<'a>(cluster: &'a Cluster, pins: &Pins) -> Vec<&'a Subnet> {
    let all = &cluster.network.subnets;
    if let Some(chosen) = &cluster.control_plane.subnets {
        return chosen.iter().collect();
    }
    let private: Vec<&Subnet> = cluster.network.regional(Tier::Private).collect();
    if !all.iter().all(|subnet| subnet.zone.is_known()) {
        let regional = all.iter().filter(|subnet| !subnet.zone.is_local());
        let is_enough = private.len() > 1 || private.iter().any(|subnet| subnet.is_list);
        return if is_enough { private } else { regional.collect() };
    }
    let is_preferred = |subnet: &Subnet| {
        subnet.tier == Tier::Private || !private.iter().any(|other| other.zone == subnet.zone)
    };
    all.iter()
        .filter(|subnet| pins.control_plane_zones.contains(&subnet.zone) && is_preferred(subnet))
        .collect()
}

fn vpc_config(cluster: &Cluster, pins: &Pins) -> Block {
    let (api, net) = (&cluster.api, &cluster.network);
    let address = |subnet: &Subnet| code(format!("\"${{aws_eip.{}.public_ip}}/32\"", subnet.resource_name));
    let gateways = if api.allows_nat { net.nat_subnets(pins) } else { Vec::new() };
    let allowed = cidr_list(&api.public_cidrs, gateways.into_iter().map(address).collect());
    let config = Block::new("vpc_config")
        .set("subnet_ids", network::subnet_ids(subnets(cluster, pins)))
        .set("security_group_ids", list([firewall::firewall(cluster).group_id(&Peer::ControlPlane)]))
        .set("endpoint_private_access", api.private);
    if api.public_cidrs.is_empty() {
        return config.set("endpoint_public_access", false);
    }
    let note = "Nodes connect through NAT, since there is no private endpoint.";
    if api.allows_nat { config.note(note) } else { config }.set("public_access_cidrs", allowed)
}

/// What only a plan can find out about the lists that the spec gives as expressions.
fn preconditions(cluster: &Cluster, pins: &Pins) -> Vec<Block> {
    let mut conditions = Vec::new();
    if let [Peer::CidrList(all)] = &cluster.api.public_cidrs[..] {
        let message =
            "`api.allow` is empty, so EKS would open the API to every address. List at least one CIDR.";
        conditions.push((format!("length({all}) > 0"), message));
    }
    let subnets = subnets(cluster, pins);
    if subnets.iter().any(|subnet| subnet.is_list) {
        let zones = network::of_subnets(subnets, ".availability_zone");
        conditions
            .push((format!("length(distinct({zones})) > 1"), "EKS needs subnets in at least two zones."));
    }
    let block = |(condition, message): (String, &str)| {
        Block::new("precondition").set("condition", code(condition)).set("error_message", message)
    };
    conditions.into_iter().map(block).collect()
}

fn oidc_provider(cluster: &Cluster) -> Vec<Block> {
    let issuer = || cluster_attribute("identity[0].oidc[0].issuer");
    let provider = Block::resource("aws_iam_openid_connect_provider", "cluster")
        .about("Lets IAM trust the tokens of this cluster's service accounts (IRSA).")
        .set("url", issuer())
        .set("client_id_list", list(["sts.amazonaws.com"]));
    if !cluster.pod_roles().any(|role| role.identity == Identity::Irsa && role.existing.is_none()) {
        return vec![provider];
    }
    let host = call("trimprefix", code(format!("{}, \"https://\"", issuer())));
    vec![provider, Block::new("locals").set("oidc_issuer", host)]
}

fn identity_provider(provider: &IdentityProvider) -> Block {
    let oidc = Block::new("oidc")
        .set("identity_provider_config_name", &provider.name)
        .set("issuer_url", &provider.issuer)
        .set("client_id", &provider.client_id)
        .set_some("username_claim", provider.username_claim.as_ref())
        .set_some("username_prefix", provider.username_prefix.as_ref())
        .set_some("groups_claim", provider.groups_claim.as_ref())
        .set_some("groups_prefix", provider.groups_prefix.as_ref())
        .set_some("required_claims", tags(&provider.required_claims));
    cluster_resource("aws_eks_identity_provider_config", "main").nest(oidc)
}

/// EKS accepts Auto Mode's compute, storage and load balancing settings only together.
fn auto_mode_compute_and_storage(cluster: &Cluster, pins: &Pins) -> Vec<Block> {
    let Some(compute) = auto_mode_switch("compute_config", cluster, pins) else { return Vec::new() };
    let with_pools = cluster.auto_mode.as_ref().filter(|auto| !auto.pools.is_empty());
    let compute = compute
        .set_some("node_pools", with_pools.map(|auto| list(auto.pools.iter().map(ToString::to_string))))
        .set_some("node_role_arn", with_pools.map(|auto| iam::role_arn(auto.role.as_ref(), AUTO_MODE_NODES)));
    vec![compute, Block::new("storage_config").nest_all(auto_mode_switch("block_storage", cluster, pins))]
}

fn auto_mode_switch(name: &str, cluster: &Cluster, pins: &Pins) -> Option<Block> {
    pins.was_set(Sticky::AutoMode).then(|| Block::new(name).set("enabled", cluster.auto_mode.is_some()))
}

fn remote_networks(nodes: &HybridNodes) -> Block {
    let cidrs = |name: &str, cidrs: &[Ipv4Net]| {
        (!cidrs.is_empty())
            .then(|| Block::new(name).set("cidrs", list(cidrs.iter().map(ToString::to_string))))
    };
    Block::new("remote_network_config")
        .nest_all(cidrs("remote_node_networks", &nodes.node_ranges))
        .nest_all(cidrs("remote_pod_networks", &nodes.pod_ranges))
}
